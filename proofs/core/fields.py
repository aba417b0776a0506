"""The fields that a certificate may have, and the form of each. Anything else in a certificate is rejected.

Forms are checked before any mathematics, so the rest of the core can read evidence without testing its types.
"""

from dataclasses import dataclass

from ...symbolic.parser import is_comparison


class Rejected(Exception):
    """`check` raises this when a certificate is malformed, or its evidence does not show what it claims.

    A claim that is only too hard to confirm raises `Undecided` instead.

    >>> from propriety import Rejected, audit, check
    >>> forged = audit("brier").certificate()
    >>> forged["claims"]["properness"] = "proper"
    >>> try:
    ...     check(forged)
    ... except Rejected as reason:
    ...     print(reason)
    the verdict on the rule is not 'proper'
    """


@dataclass(frozen=True)
class Each:
    """The form of a list, or of a mapping from any names, whose members all have one form."""

    container: type
    member: object


FORMULA, INDEX = "a formula", "a whole number"
# A form says what a value in the JSON must look like:
#   FORMULA, INDEX, str, None   text that parses as a number, an integer from 0 up, any text, and null
#   bool                        true or false
#   object                      anything
#   a set                       one of those words
#   a dictionary                just those keys, each with its form. A key that ends in ? may be left out.
#   a list                      that many values, each with its form
#   a tuple                     any one of those forms
#   an Each                     any number of values of one form
_FORMULAS = Each(list, FORMULA)
_PAIR = [FORMULA, FORMULA]
_SITE = {"cut": INDEX}, {"piece": INDEX, "p": FORMULA}
_SUPREMUM = {"site": _SITE, "ceiling": (FORMULA, None), "tight": _FORMULAS}
_ENVELOPE = {"chord": [_SITE, _SITE], "slope": FORMULA, "floor": (FORMULA, None), "tight": _FORMULAS}
_CELL = {"from": FORMULA, "to": FORMULA, "anchor": str, "order": INDEX, "slices?": INDEX}
_RESPONSE = {"cuts": _FORMULAS, "pieces": Each(list, {"report": FORMULA, "piece?": (INDEX, None)}), "points": _FORMULAS}
# The form of each topic's evidence. The topics are those that are passed to `Kernel.establish`.
EVIDENCE = {
    "cuts": _FORMULAS,
    "lemma": (
        {"claim": str, "by": {"z3"}},
        {"claim": str, "by": {"enclosures"}, "cells": Each(list, _CELL)},
        {"claim": str, "by": {"slopes"}, "least": FORMULA},
        {"claim": str, "by": {"parts"}, "parts": _FORMULAS},
    ),
    "flaw": (
        {"by": {"drift", "weight"}, "piece": INDEX, "p": FORMULA},
        {"by": {"rise", "fall", "balance"}, "step": INDEX},
    ),
    "supremum": _SUPREMUM,
    "infimum": ({"site": _SITE}, _SUPREMUM),
    "envelope": _ENVELOPE,
    "theta": {"theta": FORMULA},
    "link": {"mean": FORMULA, "envelopes": [_ENVELOPE, _ENVELOPE]},
    "peak": {"chord": [_SITE, _SITE]},
    "response": _RESPONSE,
    "best report": {"lower": FORMULA, "best": FORMULA, "upper": FORMULA, "margin": FORMULA, "tight": _FORMULAS},
    "gain": (
        {"by": {"response"}},
        {
            "by": {"chords"},
            "lie": _PAIR,
            "cuts": _FORMULAS,
            "floors": _FORMULAS,
            "ceiling": FORMULA,
            "tight": _FORMULAS,
        },
        {"by": {"drift"}, "lie": _PAIR, "pieces": Each(list, {"slope": FORMULA, "shift": (FORMULA, None)})},
    ),
    "sandbagging": {"lower": FORMULA, "upper": FORMULA},
    "root": {"variable": str, "root": FORMULA, "rises": bool},
    "weight": FORMULA,
}

RULE = {
    "formula": str,  # It is parsed as the rule is read. A rule that is a table has none.
    "kind": {"loss", "score"},
    "parameters": Each(list, str),
    "name?": (str, None),
    "outcomes?": INDEX,
    "reports?": (
        {"form": {"range"}, "values": _PAIR},
        {"form": {"list", "decisions"}, "values": _FORMULAS, "table?": Each(list, _PAIR)},
    ),
}
NUMBER = {"exact": (FORMULA, None), "lower": (FORMULA, None), "upper": (FORMULA, None), "source?": str}
CERTIFICATE = {
    "format": str,
    "version": INDEX,
    "rule": RULE,
    "claims": {
        "properness": {"strictly proper", "proper", "improper", "undecided", "not applicable"},
        "witness?": {"belief": FORMULA, "report": FORMULA, "parameters?": Each(dict, FORMULA)},
        "members?": Each(dict, {"strictly proper", "proper", "improper", "undecided"}),
        "boundary?": {"parameter": str, "value": FORMULA},
        "symmetry?": str,
        "constants?": Each(dict, NUMBER),
        "ratios?": Each(dict, NUMBER),
        "transforms?": Each(dict, FORMULA),
        "responses?": Each(dict, NUMBER),
        "gaming?": str,
        "best_response?": _RESPONSE,
        "largest_gain?": NUMBER,
        "range?": NUMBER,
        "sandbagging?": ({"accuracy": NUMBER, "bonus": NUMBER}, None),
        "best_reports?": Each(list, {"report": FORMULA, "from": NUMBER, "to": NUMBER}),
        "standard_form_of?": {
            "rule": RULE,
            "lower": FORMULA,
            "upper": FORMULA,
            "inverse_link?": FORMULA,
            "link?": str,
            "layout?": {"rational"},
        },
    },
    "splits": Each(dict, Each(dict, _FORMULAS)),
    "evidence": Each(dict, Each(dict, object)),  # each is held to its own form when it is used
}


def require_form(value: object, form: object, where: str) -> None:
    """Raise `Rejected` unless the value has the form. `where` is the value's path, for the message."""
    if isinstance(form, tuple):
        _require_one_of(value, form, where)
    elif isinstance(form, dict) and isinstance(value, dict):
        forms = {key.removesuffix("?"): inner for key, inner in form.items()}
        if unknown := [key for key in value if key not in forms]:
            raise Rejected(f"{where} has the unknown field {unknown[0]!r}")
        if missing := [key for key in form if not key.endswith("?") and key not in value]:
            raise Rejected(f"{where} lacks the field {missing[0]!r}")
        for key, inner in value.items():
            require_form(inner, forms[key], f"{where}/{key}")
    elif isinstance(form, list) and isinstance(value, list) and len(value) == len(form):
        for i, (inner, inner_form) in enumerate(zip(value, form, strict=True)):
            require_form(inner, inner_form, f"{where}/{i}")
    elif isinstance(form, Each) and isinstance(value, dict | list) and isinstance(value, form.container):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            require_form(inner, form.member, f"{where}/{key}")
    elif not _is_plain(value, form):
        raise Rejected(f"{where} is malformed")


def _require_one_of(value: object, forms: tuple[object, ...], where: str) -> None:
    for form in forms:
        try:
            return require_form(value, form, where)
        except Rejected:
            continue
    raise Rejected(f"{where} is malformed")


def _is_plain(value: object, form: object) -> bool:
    """Return whether the value fits a form that has no parts. A formula that cannot be read raises `InputError`."""
    if isinstance(value, str):
        if form == FORMULA and is_comparison(value):  # It would be checked as 1 or 0, but printed as "κ = 7 > 0".
            return False
        return form in (FORMULA, str, object) or (isinstance(form, set) and value in form)
    if type(value) is bool:
        return form in (object, bool)
    if type(value) is int:
        return form is object or (form == INDEX and value >= 0)
    return form is object or (form is None and value is None)
