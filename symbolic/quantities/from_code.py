"""Make a `QuantityRule` from code: by reading its source, or by running it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from ...common.errors import InputError
from ..parameters import Parameter, ParameterSpec, read_parameters, values_of
from ..parser import parse
from ..printer import text
from ..reading.quantities import read_function
from ..reading.source import name_of
from ..rule import apart_from_literals, refuse_an_import, with_advice_to_run
from ..terms import substitute
from .asked import Asked, as_given, renamed_in
from .rule import QuantityRule

if TYPE_CHECKING:
    from ..calling.quantities import NumberCalls


def by_reading(code: object, asked: Asked, parameters: ParameterSpec) -> QuantityRule:
    """Read the code. A live function is also called a few times, since its file may have changed."""
    refuse_an_import(code)
    try:
        read = _read(code, asked, parameters)
    except InputError as reason:
        raise InputError(with_advice_to_run(code, reason)) from None
    if callable(code):
        from ..calling.comparing import python_values

        given, literals = _given(parameters, asked)
        values = {as_given(name): value for name, value in python_values(given).items()} | literals
        if not _called(code, asked, values, read, may_search=False).agrees:
            raise InputError(f"{read.title} does not return what its source reads as. To search it, add run=True")
    return read


def by_running(code: object, asked: Asked, parameters: ParameterSpec) -> QuantityRule:
    """Call the code. If the calls agree with what its source reads as, that is the rule. Otherwise it is searched."""
    from ..calling.rules import literal_parameters

    if asked.target.symbols:
        raise InputError("code that is run needs a number for each of the target's levels")
    values, read = literal_parameters(parameters), None
    with suppress(InputError):
        refuse_an_import(code)
        read = _read(code, asked, parameters)
    calls = _called(code, asked, values, read, may_search=True)
    if read and calls.agrees:
        untested = calls.untested_gradient and f" Its gradient was not tested. {calls.untested_gradient}"
        return replace(read, notes=(*read.notes, f"Calls of the code agreed with it.{untested}"))
    made = replace(asked, kind=calls.kind).rule("", (calls.reports, calls.outcome), ())
    return replace(made, title=_title(code, [f"{x}={y!r}" for x, y in values.items()]), calls=calls)


def _read(code: object, asked: Asked, parameters: ParameterSpec) -> QuantityRule:
    given, literals = _given(parameters, asked)
    found = read_function(code, given, literals, asked)
    used = parse(found.formula).symbols | asked.target.symbols
    made = asked.rule(found.formula, found.roles, [each for each in given if each.name in used])
    settings = [each.as_typed for each in given if each.name not in used] + [f"{x}={y!r}" for x, y in literals.items()]
    notes = [f"The formula read is {found.shown}, and the verdict is about that, over the reals."]
    notes.append(f"The code is taken to get floats{', in a batch of shape (N,)' if found.is_batch else ''}.")
    if found.kind and not asked.kind:
        notes.append(f"Its name makes it a {found.kind}.")
    if len(made.reports) > 1:
        notes.append(f"The reports are taken in the order {', '.join(made.reports)}.")
    return replace(made, kind=asked.kind or found.kind, title=_title(code, settings), notes=(*notes, *made.notes))


def _called(
    code: object, asked: Asked, values: Mapping[str, object], read: QuantityRule | None, may_search: bool
) -> "NumberCalls":
    from ..calling.findings import Request
    from ..calling.quantities import Question, measure

    formula = text(substitute(parse(read.formula), values_of(x.usual for x in read.parameters))) if read else ""
    symbols = (*read.reports, read.outcome) if read else ()
    question = Question(asked, formula, symbols, may_search)
    return measure(Request(code, values, asked.kind), question)


def _given(parameters: ParameterSpec, asked: Asked) -> tuple[tuple[Parameter, ...], dict[str, object]]:
    """Return the parameters that are numbers, the target's levels among them, and those that only code takes."""
    numbers, literals = apart_from_literals(parameters)
    if taken := [name for name in re.findall(r"\w+", " ".join(map(str, numbers))) if as_given(name) != name]:
        raise InputError(f"{taken[0]} is how a formula writes the code's {as_given(taken[0])}, so it is no parameter")
    return asked.with_levels(read_parameters([renamed_in(str(each)) for each in numbers])), literals


def _title(code: object, settings: list[str]) -> str:
    return f"{name_of(code)} ({', '.join(settings)})" if settings else name_of(code)
