"""Proposals for K outcomes. A fault here can only leave a rule undecided."""
