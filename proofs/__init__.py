"""Decide claims about rules, and write and check their certificates."""
