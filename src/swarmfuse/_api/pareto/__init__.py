"""`pareto`: the trade-offs between several objectives."""
