"""Reads columns of numbers from text files and workbooks."""
