"""Variables, constraints and argument checks."""
