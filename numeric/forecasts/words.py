"""Words that tables and their options share. Every command loads this file, so it imports no NumPy."""

import unicodedata
from typing import Literal

Keep = Literal["first", "last"]  # which of an expert's repeated forecasts of one event counts


def folded(name: str) -> str:
    """Return a name as people compare it: without regard to letter case, spacing or how accents are stored."""
    if name.isascii() and name.isalnum():
        return name.lower()
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
