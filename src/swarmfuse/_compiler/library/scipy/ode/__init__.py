"""`solve_ivp` and `odeint`. docs/internals/ode.md explains the design.

The solvers run at compile time and build their loops directly. Only the user's functions, and the objects of
`solution.py`, are traced.
"""

from . import interface  # noqa: F401
