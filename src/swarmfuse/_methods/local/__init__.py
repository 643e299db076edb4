"""Local solvers: L-BFGS, Levenberg-Marquardt and neighbourhood search, and the polish that uses them."""
