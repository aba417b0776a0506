"""Mathematics and users' text, as LaTeX."""

import re
import unicodedata
from decimal import ROUND_DOWN, Decimal
from fractions import Fraction
from typing import Any

import sympy as sp
from sympy.printing.latex import LatexPrinter

from ..proofs.audit.constant import to_digits
from .words import printable

LONGEST_FRACTION, DIGITS = 10**7, 8
_ESCAPES = {"\\": "backslash", "^": "asciicircum", "~": "asciitilde", "<": "less", ">": "greater", "|": "bar"}
_GREEK_NAMES = "alpha|beta|gamma|delta|epsilon|eta|theta|kappa|lambda|mu|sigma|tau|Sigma"
# These names are set as a letter and a subscript. That leaves out p1 and its like, since p₁ is a probability.
_ONE_LETTER = re.compile(rf"(?![pPrR]\d)([A-Za-z]|{_GREEK_NAMES})\d*")


def escaped(text: str) -> str:
    """Make a user's text safe for LaTeX, in ASCII alone."""

    def replacement(match: re.Match[str]) -> str:
        character = match[0]
        if character.isascii():
            return rf"\text{_ESCAPES[character]}{{}}" if character in _ESCAPES else "\\" + character
        return rf"$\{letter}$" if (letter := _greek(character)) else f"U+{ord(character):04X}"

    return re.sub(r"[\\^~<>|#$%&_{}]|[^\x00-\x7f]", replacement, printable(text))


def breaking(text: str) -> str:
    """Escape the text, and add places at which a long line may break."""
    return r"\allowbreak{}".join(map(escaped, re.findall(r".{1,12}", text)))


def width(formula: str) -> int:
    """Estimate a formula's width in characters. Cases are set one above another, so only the widest counts."""
    visible = re.sub(
        r"\\(left|right|frac|operatorname|texttt|text[a-z]*|begin\{cases\}|end\{cases\})|[{}^_ $]", "", formula
    )
    return max(len(re.sub(r"\\[a-zA-Z]+", "xx", line)) for line in visible.split("\\\\"))


def typeset(expression: sp.Basic, may_shorten: bool = False) -> str:
    """Return LaTeX for math mode. If it `may_shorten`, a long fraction becomes a decimal that ends in dots."""
    return str((_Shortening if may_shorten else _TexPrinter)({"inv_trig_style": "full"}).doprint(expression))


def decimal(written: str) -> str:
    """Write a decimal's exponent, if it has one, as a power of 10."""
    return re.sub(r"(.*)e\+?(.*)", r"\1\\cdot10^{\2}", written)


def cut_short(value: Fraction) -> str:
    """Write a number's first digits, followed by dots unless those are all of it."""
    written = to_digits(value, DIGITS, ROUND_DOWN)
    if Fraction(written) == value:
        return decimal(written)
    if abs(value) >= 10**DIGITS:  # The zeros that fill out its whole part would be read as its digits.
        written = f"{Decimal(written).normalize():e}"
    digits, e, exponent = written.partition("e")
    point = "" if "." in digits else "."
    padding = "0" * (DIGITS - len(digits.replace(".", "").lstrip("-0")))
    return decimal(rf"{digits}{point}{padding}\ldots {e}{exponent}".strip())


def _greek(character: str) -> str | None:
    letter = unicodedata.name(character, "").removeprefix("GREEK SMALL LETTER ").lower().replace("lamda", "lambda")
    return letter if "α" <= character <= "ω" and character not in "ος" else None


class _TexPrinter(LatexPrinter):  # type: ignore[misc]
    def _print_Symbol(self, symbol: sp.Symbol, style: str = "plain") -> str:
        """sympy reads accents and fonts into longer names, so those are set as they are spelled."""
        name = symbol.name
        if len(name) == 1 and (letter := _greek(name)):
            return f"\\{letter}"
        if name == "e":  # An italic e is the base of the logarithm.
            return r"\mathtt{e}"
        if _ONE_LETTER.fullmatch(name):
            return str(super()._print_Symbol(symbol, style))
        return r"\mathit{" + re.sub(r"[^\x00-\x7f]", lambda x: f"U{ord(x[0]):04X}", name).replace("_", r"\_") + "}"

    def _print_Heaviside(self, step: sp.Heaviside, exp: str | None = None) -> str:
        """sympy writes θ, which here is a learner's threshold."""
        return str(super()._print_Heaviside(step, exp)).replace(r"\theta", r"\operatorname{H}", 1)

    def _print_And(self, tests: Any) -> str:
        """Print a name that lies between two ends as one chain, such as 1 < k < 2."""
        lows, highs = (
            {x.lhs: x for x in tests.args if getattr(x, "rel_op", "") in ops} for ops in ((">", ">="), ("<", "<="))
        )
        chained = {name: (lows[name], highs[name]) for name in sorted(lows.keys() & highs.keys(), key=str)}
        rest = [x for x in tests.args if not any(x in pair for pair in chained.values())]
        parts = [
            f"{self._print(low.reversed)} {self._print(high).removeprefix(self._print(name))}"
            for name, (low, high) in chained.items()
        ]
        parts += [rf"\left({self._print(x)}\right)" if isinstance(x, sp.Or) else self._print(x) for x in rest]
        return r" \wedge ".join(parts)


class _Shortening(_TexPrinter):
    def _print_Rational(self, number: sp.Rational) -> str:
        is_long = number.q > 1 and max(abs(number.p), number.q) > LONGEST_FRACTION
        return cut_short(Fraction(number.p, number.q)) if is_long else str(super()._print_Rational(number))

    def _print_Mul(self, product: sp.Mul) -> str:
        scale, rest = product.as_coeff_Mul()
        if not (scale.is_Rational and scale.q > LONGEST_FRACTION):
            return str(super()._print_Mul(product))
        return (
            rf"{self._print(scale)} \cdot "
            rf"{self.parenthesize(rest, sp.printing.precedence.PRECEDENCE['Mul'], strict=True)}"
        )
