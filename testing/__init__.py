"""Regression tests for other people's rules and learners."""
