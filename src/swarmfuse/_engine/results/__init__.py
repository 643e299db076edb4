"""Gathers what the searches found, and turns it into a `Result`."""
