"""Choose the few legal reports on which a convention is tried, and write them as the code takes them."""

import inspect
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any, cast

from ..categories import leaning
from ..names import listed_value, quoted_in
from .caller import Caller, Report
from .findings import Request
from .layouts import function_behind
from .loading import LoadedFunction

_DOUBT = Fraction(1, 50)  # A report that backs one outcome leaves this probability to the others.
_MILDER = [Fraction(k, 20) for k in (3, 8, 11, 16)]  # shares of the legal range


def backing(caller: Caller) -> list[Report]:
    """Return a confident legal report for each outcome. A list's ends are avoided, as they are often special."""
    if listed := caller.request.listed:
        inset = 1 if len(listed) > 3 and not caller.request.are_decisions else 0
        return [as_report(name, caller.request) for name in (listed[inset], listed[-1 - inset])]
    if not caller.has_classes:
        low, high = caller.request.legal
        return [caller.in_units((1 - p, p)) for p in (low + (high - low) * x for x in (_DOUBT, 1 - _DOUBT))]
    backed, other = map(caller.one_in_units, (1 - _DOUBT, _DOUBT / (caller.size - 1)))
    return [[other] * y + [backed] + [other] * (caller.size - 1 - y) for y in range(caller.size)]


def milder(caller: Caller) -> list[Report]:
    """Return a few legal reports of differing confidence."""
    if listed := caller.request.listed:
        return [as_report(listed[int(share * len(listed))], caller.request) for share in _MILDER]
    low, high = caller.request.legal
    leads = [low + (high - low) * share for share in _MILDER]
    return [caller.in_units(leaning(lead, caller.size)) for lead in leads]


def with_quoted_decisions(function: LoadedFunction, request: Request) -> Request:
    """Among words, a decision such as 1 or True is text if the code's file quotes one, as it is for the reader."""
    if request.are_decisions and request.has_words:
        with suppress(OSError, TypeError):
            source = "".join(inspect.findsource(cast(Any, function_behind(function.code)))[0])
            return replace(request, texts=quoted_in(source, request.listed))
    return request


def as_report(name: str, request: Request) -> Report:
    """Write a listed report as the code takes it. A whole number becomes an int, unless it is a probability."""
    if request.is_text or name in request.texts:
        return name
    if not isinstance(number := listed_value(name), Fraction):
        return number
    is_whole = number.denominator == 1 and (request.are_decisions or request.scale not in (None, "1"))
    return int(number) if is_whole else float(number)
