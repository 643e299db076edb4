"""Plans the launches, drives them, stops, and builds the result."""
