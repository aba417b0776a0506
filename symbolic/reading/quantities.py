"""Read a loss for forecasts of a number, from a function or from a typed line of Python.

The reader takes the symbol r to be 0 or 1. So here the outcome and the reports go in as entries of r and of p, of which
it knows only that they vary from one example to the next.
"""

from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

from ..categories import at, folded
from ..functions import FALSE, ROUNDINGS
from ..parameters import Parameter
from ..printer import as_code, text
from ..quantities.asked import Asked, Roles, as_given, renamed
from ..terms import ONE, ZERO, Term, node, number, substitute, subterms, symbol
from .convention import Options
from .library import as_list, attached
from .python import Reader
from .source import TypedScope, explained, find_code, name_of, term_of, typed_reader, typed_value, values_for
from .units import in_probabilities
from .values import Array, Shape, Unreadable


class Reading(NamedTuple):
    formula: str
    shown: str  # the formula as its author would write it
    roles: Roles  # as the code names them
    kind: str | None  # "loss" or "score", if the function's name says which
    is_batch: bool = False  # whether the function was read as taking a batch


def read_function(
    rule: object, parameters: Sequence[Parameter], literals: Mapping[str, object], asked: Asked
) -> Reading:
    """Read `FILE.py:NAME`, or a live function. The `parameters` have been `renamed`."""
    with explained(name := name_of(rule)):
        given = {as_given(each): value for each, value in values_for(parameters, literals).items()}
        code = find_code(rule, name, given, options := Options(scale=1, is_number=True))
        reports, outcome = roles = asked.roles(code.required)
        if unknown := [each for each in (*reports, outcome) if each not in code.arguments]:
            raise Unreadable(f"it has no argument {unknown[0]}")
        convention = code.settled(reports[0], outcome, options)
        arguments = _arguments(roles, convention.report_shape)
        if convention.has_lists:
            arguments = {each: as_list(value) for each, value in arguments.items()}
        result = code.reader.call(code.function, [], code.given | arguments)
        return _reading(code.reader, result, roles, convention.kind)._replace(is_batch=bool(convention.report_shape))


def read_line(typed: str, roles: Roles, parameters: Set[str]) -> Reading:
    """Read a typed line that uses definitions or Python's functions. Any name without a role is a parameter."""
    reader, shape = typed_reader(typed)
    with explained("the formula"):
        scope = TypedScope(_arguments(roles, shape), parameters)
        return _reading(reader, typed_value(reader, typed, scope), roles, None)


def _entries(roles: Roles) -> dict[str, Term]:
    reports, outcome = roles
    return {name: at("p", number(place)) for place, name in enumerate(reports)} | {outcome: at("r", ZERO)}


def _arguments(roles: Roles, shape: Shape) -> dict[str, object]:
    return {name: Array(entry, shape, is_float=True) for name, entry in _entries(roles).items()}


def _reading(reader: Reader, result: object, roles: Roles, kind: str | None) -> Reading:
    """A guard becomes a summand that is 0, and has no value where the code raises. So the prover answers for it."""
    if reader.wants_whole or any(part.op in ROUNDINGS for guard in reader.guards for part in subterms(guard)):
        raise Unreadable("it may take only whole numbers, and a verdict is about every real one")
    names = {entry: symbol(renamed(name)) for name, entry in _entries(roles).items()}
    own = substitute(term_of(result), names)
    formula = in_probabilities(own, ONE.value)  # This only writes out sigmoid and softplus.
    if (raises := folded("or", [substitute(attached(each), names) for each in reader.guards])) is not FALSE:
        formula = node("add", formula, node("Piecewise", ZERO, node("not", in_probabilities(raises, ONE.value))))
    typed = {value: symbol(digits) for value, digits in reader.decimals.items()}
    return Reading(text(formula), as_code(substitute(own, typed)), roles, kind)
