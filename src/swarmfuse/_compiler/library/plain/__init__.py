"""Library functions written in plain Python and NumPy. They are traced, never run."""
