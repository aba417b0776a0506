"""Translate Python source into a rule. This is trusted, so it refuses whatever it does not know."""
