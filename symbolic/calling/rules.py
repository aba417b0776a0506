"""Make a `Rule` from code by running it.

On a list of reports, the rule is the table of what the calls returned. Otherwise it is the formula that the reader
finds in the source, if the calls agree with that. Failing both, it has no formula, and only a search speaks for it.
"""

import ast
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

from flint import fmpq

from ...common.errors import InputError
from ..legal import DECISIONS, LIST, LOG, LOGIT, RANGE, Reports, listed_items, read_reports
from ..names import PYTHON_VALUES, listed_value, title_of
from ..parameters import ParameterSpec
from ..parser import parse
from ..rule import NO_FORMULA, Rule
from ..source import Source
from .findings import Request
from .formulas import legal_range, likeness, points_of_agreement
from .measuring import measure


def rule_by_running(
    code: object, kind: str | None, parameters: ParameterSpec, size: int | None, is_text: bool, options: dict[str, Any]
) -> Rule:
    """Run the code, and return it as a rule. `options` are those of `Rule.of`, and `size` is the number of outcomes."""
    values, reading = literal_parameters(parameters), None
    names_each_report = bool(options["reports"]) and ".." not in str(options["reports"])
    is_listed = names_each_report or options["step"] is not None or options["decisions"] is not None
    if not (is_text or is_listed):
        with suppress(InputError):
            reading = Rule.of(code, kind, parameters, **options)
    request, legal = _request(code, kind, values, size, is_text, options, reading)
    calls = measure(replace(request, beliefs=()) if reading else request)  # A formula will show what is learned.
    if reading and calls.search and not calls.training and reading.is_categorical == bool(calls.size):
        reading = replace(reading, kind=calls.kind, outcomes=reading.outcomes and calls.size)
        if count := points_of_agreement(reading, calls.search):
            return replace(reading, calls=replace(calls, agreed=count))
    if calls.search and not calls.search.largest:
        calls = replace(calls, likeness=likeness(calls.search, calls.size))
    name = code.strip() if isinstance(code, str) else title_of(code)
    settings = ", ".join(f"{key}={value!r}" for key, value in values.items())
    source = Source(
        f"{name} ({settings})" if settings else name, "", calls.report, calls.outcome, calls.scale, calls.convention
    )
    source = replace(source, has_labels=calls.has_labels, has_outcome_first=calls.has_outcome_first)
    source = replace(source, is_kind_named=calls.kind_source == "name")
    legal = legal and replace(legal, table=calls.table)
    return Rule(NO_FORMULA, calls.kind, source=source, reports=legal, outcomes=calls.size, calls=calls)


def _request(
    code: object,
    kind: str | None,
    values: Mapping[str, object],
    size: int | None,
    is_text: bool,
    options: dict[str, Any],
    reading: Rule | None,
) -> tuple[Request, Reports | None]:
    """Return the request for the calls, and the legal reports.

    What the options leave out is taken from the reading, if there is one, so that the two can be compared.
    """
    scale = None if options["scale"] is None else str(_units(str(options["scale"])))
    if reading and reading.source:
        scale, legal = scale or (None if reading.source.scale == "1" else reading.source.scale), reading.reports
    else:
        legal = read_reports(options["reports"], options["step"], options["decisions"], _units(scale or "1"))
    has_classes = options["outcomes"] is not None or bool(reading and reading.is_categorical)
    if has_classes and (legal or is_text):
        raise InputError("legal reports, decisions and --text are for rules with two outcomes")
    request = Request(
        code,
        values,
        kind,
        options["report"],
        options["outcome"],
        scale,
        has_classes or "K" in str(options["shapes"]).upper(),
        size,
        options["shapes"],
        is_text,
    )
    if legal and legal.form == RANGE:
        return replace(request, legal=legal_range(legal)), legal
    if legal and legal.form == DECISIONS and kind is None:
        raise InputError("decisions are not right or wrong in themselves, so say --loss or --score")
    if not legal:
        return request, legal
    is_spelled = is_text and legal.form == LIST and options["step"] is None  # Text is passed just as it was typed.
    spellings = {listed_value(each): each for each in listed_items(options["reports"])} if is_spelled else {}
    names = tuple(spellings.get(listed_value(name), name) for name in legal.names)
    return replace(request, listed=names, are_decisions=legal.form == DECISIONS), legal


def _units(scale: str) -> fmpq | str:
    if scale in (LOGIT, LOG):
        return scale
    if (term := parse(scale)).op != "num" or term.value <= 0:
        raise InputError("the scale must be a positive number, logit or log")
    return term.value


def literal_parameters(parameters: ParameterSpec) -> dict[str, object]:
    """Return the parameters as Python values.

    A mapping's values are passed to the code as they are. In NAME=VALUE, the value is a Python literal or a word.

    >>> literal_parameters(["w=[1, 2.5]", "eps=1/4", "reduction=mean", "axis=None"])
    {'w': [1, 2.5], 'eps': 0.25, 'reduction': 'mean', 'axis': None}
    """
    if isinstance(parameters, Mapping):
        return dict(parameters)
    found: dict[str, object] = {}
    for each in [parameters] if isinstance(parameters, str) else map(str, parameters or ()):
        name, _, written = (part.strip() for part in each.partition("="))
        if not name.isidentifier() or ".." in written or name in found:
            raise InputError(f"code that is run takes one value for each parameter, as NAME=VALUE, and not {each}")
        found[name] = PYTHON_VALUES.get(written, written)
        with suppress(ValueError, ZeroDivisionError, OverflowError):
            found[name] = float(Fraction(written)) if "/" in written else found[name]
        with suppress(ValueError, SyntaxError, MemoryError, RecursionError):
            found[name] = ast.literal_eval(written)
    return found
