"""Basin hopping on exact gradients: a descent in each particle (`descent.h`), and their chains (`hopping.h`)."""
