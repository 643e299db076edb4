"""Reads Python: finds syntax trees, interprets them, and guards what they capture."""
