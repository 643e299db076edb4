"""Cuckoo search."""
