"""Small helpers for wording, which every kind of report uses."""

from collections.abc import Sequence
from fractions import Fraction

from flint import fmpq

from ..symbolic.printer import as_decimal

LONGEST_NAME = 40


def printable(line: str) -> str:
    """Replace each control character by "?", so that a user's text cannot command a terminal."""
    return "".join(character if character.isprintable() else "?" for character in line)


def short(name: str, longest: int = LONGEST_NAME) -> str:
    """Return the name, with its middle cut out if it is too long."""
    text = printable(name)
    return text if len(text) <= longest else f"{text[: longest // 2]}…{text[-(longest // 2 - 1) :]}"


def in_words(names: Sequence[str]) -> str:
    """Join names as a sentence lists them: "a, b and c"."""
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]


def exactly(value: Fraction) -> str:
    """Write a number that a claim depends on, with no rounding: as a decimal if it has one, and else as a fraction."""
    return as_decimal(fmpq(value.numerator, value.denominator)) or str(value)


def aligned(rows: Sequence[Sequence[str]], indent: str = "  ") -> list[str]:
    """Return a line for each row, with the cells padded into columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [(indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows]
