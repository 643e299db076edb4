"""Saves a search, matches a saved one to its problem, and resumes it."""
