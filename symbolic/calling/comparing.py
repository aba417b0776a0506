"""Set a live function against the formula that was read from its source, on a few calls.

The reader may be mistaken, and a file that was edited after it was imported gives the wrong source.
"""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from flint import fmpq

from ...common.errors import InputError
from ..legal import DECISIONS, RANGE
from ..parameters import Parameter, Table
from ..rule import Rule
from ..source import Source
from .caller import Caller, Report
from .findings import Chances, Request
from .formulas import legal_range, loss_at
from .layouts import layouts_of, libraries_of
from .loading import CallFailed, load
from .probes import as_report, with_quoted_decisions
from .rounding import rounding_at

_SHARES = [Fraction(k, 10**4) for k in (1372, 5813, 9147)]  # These shares of the legal range avoid the usual jumps.
_SIZE = 3  # A rule for any number of outcomes is compared on this many.
_RELATIVE, _ABSOLUTE, _ROUNDINGS_ALLOWED = 1e-4, 1e-6, 4


def require_agreement(
    code: object, rule: Rule, source: Source, given: Sequence[Parameter], literals: Mapping[str, object]
) -> None:
    """Call the code with the shapes that it was read with, in the first library whose arrays it takes."""
    member, values = [each.usual for each in given], python_values(given)
    request = Request(code, {**values, **literals}, None, source.report, source.outcome, source.scale)
    request = replace(
        request, shapes=source.shapes, are_decisions=bool(rule.reports and rule.reports.form == DECISIONS)
    )
    left = {each.name for each in rule.parameters}
    rule = replace(rule, kind="loss", parameters=tuple(each for each in member if each.name in left))
    function, failures = load(request), []
    if rule.reports and rule.reports.form != RANGE:
        request = with_quoted_decisions(function, replace(request, listed=rule.reports.names))
    else:
        request = replace(request, legal=legal_range(rule.reports))
    for library in libraries_of(function, request):
        for layouts in layouts_of(function, request, library, rule.is_categorical):
            for layout in layouts:
                size = (rule.outcomes or _SIZE) if rule.is_categorical else 2
                try:
                    with warnings.catch_warnings(action="ignore"):
                        return _compare(Caller(function, request, layout, size, source.scale), rule)
                except CallFailed as failure:
                    failures.append(failure)
    raise InputError(
        f"{source.name} reads as {source.formula}, but could not be called to confirm that. Given {source.convention}, "
        f"it {failures[0] if failures else 'cannot be called'}. To read it without calling it, give FILE.py:NAME"
    )


def _compare(caller: Caller, rule: Rule) -> None:
    for chances, report in _reports(caller, rule):
        for outcome in sorted({0, 1, caller.size - 1}):
            real, read = float(caller.value(report, outcome)), loss_at(rule, chances, outcome)
            if math.isnan(real) and math.isfinite(read) and all(0 < chance < 1 for chance in chances):
                raise InputError(f"{caller.shown(report, outcome)}, though its formula has a value there")
            if not math.isfinite(real + read) or math.isclose(real, read, rel_tol=_RELATIVE, abs_tol=_ABSOLUTE):
                continue
            is_listed = rule.reports and rule.reports.form != RANGE
            rounding = 0 if is_listed else rounding_at(caller, list(map(float, chances)), outcome)
            if abs(real - read) > _ROUNDINGS_ALLOWED * rounding:
                raise InputError(
                    f"{caller.shown(report, outcome)}, but its source reads as a formula that gives {read:.6g}. To "
                    "search it instead, add run=True"
                )


def _reports(caller: Caller, rule: Rule) -> Iterator[tuple[Chances, Report]]:
    """Yield a few legal reports, each as the formula takes it and as the code does."""
    if (legal := rule.reports) and legal.form != RANGE:
        for place in (int(share * len(legal.values)) for share in _SHARES):
            p = Fraction(legal.values[place])
            yield (1 - p, p), as_report(legal.names[place], caller.request)
        return
    low, high = caller.request.legal
    rest = range(2, caller.size + 1)
    for last in (low + (high - low) * share for share in _SHARES):
        chances = (*((1 - last) * weight / sum(rest) for weight in rest), last)
        yield chances, caller.in_units(chances)


def python_values(parameters: Sequence[Parameter]) -> dict[str, object]:
    """Return what code is given for each parameter. One that has a range gets its usual value."""
    return {each.name: _in_python(each.table or each.usual.value) for each in parameters}


def _in_python(value: Table | fmpq) -> object:
    if isinstance(value, tuple):
        return list(map(_in_python, value))
    try:
        return int(value) if value.q == 1 else float(value)
    except OverflowError:
        raise InputError("a parameter is too large for a float") from None
