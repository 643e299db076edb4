"""The default method: a portfolio of the others in a box, and annealing with the genetic algorithm elsewhere."""
