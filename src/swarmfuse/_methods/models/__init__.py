"""Model-based search for costly objectives. It runs in Python on the host, and `portfolio.py` directs it."""
