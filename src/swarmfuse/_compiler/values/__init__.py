"""The proxies for numbers, arrays and containers while a function is traced."""
