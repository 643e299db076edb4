"""The intermediate representation: a pure, typed expression graph with structured loops."""
