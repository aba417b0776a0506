"""A proved rule, on the scale that a learner needs, as functions made by `sympy.lambdify`."""
