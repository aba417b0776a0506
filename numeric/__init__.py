"""Run audited rules: learners, adversaries and simulations, in floats or exactly."""
