"""What every layer shares: the two kinds of failure, and safe files."""
