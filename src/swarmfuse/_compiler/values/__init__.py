"""What stands in for numbers, arrays and containers while a function is traced."""
