"""Branches and loops whose course depends on the point."""
