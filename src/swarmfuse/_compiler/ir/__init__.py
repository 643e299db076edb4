"""A pure, typed expression graph with structured loops, and its printer."""
