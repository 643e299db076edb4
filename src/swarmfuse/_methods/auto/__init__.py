"""The default method: a portfolio of the others in a box, and restarts of the genetic algorithm elsewhere."""
