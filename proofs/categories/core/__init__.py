"""The checks for K outcomes. Everything here is trusted."""
