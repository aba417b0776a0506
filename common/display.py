"""How a result shows itself, when it is printed or appears in a notebook."""

import codecs
import sys
import unicodedata
from collections.abc import Callable
from importlib import import_module
from typing import TypeVar

Result = TypeVar("Result")
SPELL_OUT = "propriety.spell_out"  # the name of a handler of encoding errors, for wherever Python takes `errors=`
_SIGNS = {"−": "-", "·": "*", "≤": "<=", "≥": ">=", "≠": "!=", "≈": "~", "±": "+/-", "∞": "oo", "√": "sqrt "}
_SIGNS |= {"²": "^2", "½": "1/2", "⌈": "ceil(", "⌉": ")", "–": "-", "—": "-", "…": "...", "ℓ": "l", "₀": "0", "₁": "1"}
_SIGNS |= {"₂": "2", "ᵢ": "_i"}


def displayed(result: object, report: str) -> str:
    """Return a report on the result. `report` names a function in `reports`, as "audit.audit_text" does.

    This is the only way in which a lower layer reaches up to `reports`.
    """
    module, _, function = report.rpartition(".")
    return str(getattr(import_module(f"..reports.{module}", __package__), function)(result))


def for_any_encoding(words: Callable[[Result], str]) -> Callable[[Result], str]:
    """Decorate a `__str__`, so that `print` succeeds where standard output cannot encode symbols such as κ."""

    def spelled_out(result: Result) -> str:
        if getattr(sys.stdout, "errors", None) == SPELL_OUT:  # The command's own stream, so files keep their symbols.
            return words(result)
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        return words(result).encode(encoding, SPELL_OUT).decode(encoding)

    return spelled_out


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    """Replace one character that an encoding lacks: a sign by ASCII, a Greek letter by name, any other by its code."""
    if not isinstance(error, UnicodeEncodeError):
        raise error
    character = error.object[error.start]
    match unicodedata.name(character, "").split():
        case ["GREEK", case, "LETTER", name]:
            return name.title() if case == "CAPITAL" else name.lower(), error.start + 1
    return _SIGNS.get(character, ascii(character)[1:-1]), error.start + 1


codecs.register_error(SPELL_OUT, _spell_out)
