"""The search for evidence. It may be wrong, because `core` checks everything that it proposes."""
