"""Orders a graph and prints it as C."""
