"""Rules over K outcomes, as a layer on the one-variable core: `core/` checks, and `search/` proposes."""
