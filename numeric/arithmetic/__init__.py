"""The numbers that a learner computes with: floats, mpmath, and exact rationals and balls."""
