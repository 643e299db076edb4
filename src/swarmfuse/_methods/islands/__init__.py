"""Several swarms that exchange particles, and their hybrid with a genetic algorithm."""
