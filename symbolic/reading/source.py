"""Find a rule in a file, a live function or a typed line, and say which of its names play which part."""

import ast
import math
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

from flint import fmpq

from ...common.errors import InputError, Undecided
from ..categories import is_categorical
from ..functions import negative
from ..legal import LOGIT, RANGE, Reports, Scale, read_reports
from ..parameters import Parameter, Table
from ..parser import CONSTANTS, MAX_LENGTH, TYPOGRAPHY, parse
from ..printer import in_decimals, text
from ..terms import P, R, Term, number, substitute, subterms, symbol
from . import objects, statements
from .floats import in_floats
from .guards import Guards, is_harmless
from .library import LIBRARY, Known
from .operators import attribute
from .python import Reader
from .scopes import Class, File, Function, Instance, Local, defaults_of, from_python, named
from .units import in_probabilities, likely_scale
from .values import Unreadable, numeric
from .ways import Way, first_reading

MOST_BYTES = 2**20
_REPORT = re.compile(
    r"[pq]|(y_?)?(p|hat|(pred|prob|conf|logit|forecast|report)[a-z]*)(_(p|y|prob[a-z]*|conf[a-z]*))?|inputs?|outputs?|percent"
)
_OUTCOME = re.compile(
    r"[ry]|y_?true|(is_)?correct(ness)?|(label|target|outcome)s?|(ground_)?truth|actual|observed|obs|won|happened"
)
_ARRAYS = ("numpy", "torch", "jax", "scipy")


class Roles(NamedTuple):
    """Which names are the report and the outcome, the report's scale (a number, or "logit"), and which are legal."""

    report: str | None = None
    outcome: str | None = None
    scale: object = None
    reports: object = None
    step: object = None
    decisions: object = None
    has_classes: bool = False  # if K outcomes were asked for


@dataclass(frozen=True)
class Source:
    """A rule as its author wrote it. `formula` is what was read, in her names."""

    name: str
    formula: str
    report: str
    outcome: str
    scale: str  # a number, or "logit"
    refuses_an_end: bool = False
    stops_gradient: bool = False
    has_labels: bool = False  # With K outcomes: whether the outcome is a class, counted from 0, and not one-hot.

    def own(self, name: str) -> str:
        """One of her names, kept apart from the p and r of the audit."""
        return f"its own {name}" if name in ("p", "r") else name

    def in_own_units(self, report: Fraction) -> str:
        if self.scale == LOGIT:
            plain = {Fraction(0): "−∞", Fraction(1, 2): "0", Fraction(1): "∞"}
            return plain.get(report) or f"log({report / (1 - report)})"
        return text(in_decimals(parse(str(report * Fraction(self.scale)))))


class Translation(NamedTuple):
    formula: str  # in p and r
    parameters: tuple[Parameter, ...]  # those that are left in it
    source: Source
    reports: Reports | None


def read_code(rule: object, parameters: Sequence[Parameter], roles: Roles) -> Translation:
    """A `FILE.py:NAME`, or a live function."""
    name = str(rule).strip() if isinstance(rule, str) else getattr(rule, "__name__", type(rule).__name__)
    with _explained(name):
        code = _in_file(name) if isinstance(rule, str) else _Code(name, True, lambda _: from_python(rule), "")
        read = partial(_read, name, code, parameters, roles)
        try:
            translation = first_reading(read, roles.has_classes, roles.scale == LOGIT)
        except (InputError, Unreadable):
            with suppress(InputError, Unreadable):  # Code that picks out a class, or sums along a row, has K outcomes.
                if not roles.has_classes:
                    return first_reading(partial(read, is_guess=True), True, roles.scale == LOGIT)
            raise
    if callable(rule) and not parameters and not roles.has_classes:
        _compare_with(rule, translation)
    return translation


class _Code(NamedTuple):
    where: str
    has_arrays: bool
    find: Callable[[Reader], object]
    method: str


def _read(
    name: str, code: _Code, parameters: Sequence[Parameter], roles: Roles, way: Way, is_guess: bool = False
) -> Translation:
    reader, given = way.reader(code.where, code.has_arrays), {x.name: _value_of(x) for x in parameters}
    function = _function(reader, code.find(reader), code.method, given)
    arguments, required = _arguments(function)
    if unknown := [each for each in given if each not in arguments]:
        raise Unreadable(f"it has no argument {unknown[0]}")
    report, outcome = _parts([each for each in required if each not in given], arguments, roles)
    own = way.formula(reader, lambda p, r: reader.call(function, [], given | {report: p, outcome: r}), roles.decisions)
    roles = roles._replace(report=report, outcome=outcome)
    if reader.classes:
        if is_guess and not reader.classes.is_evident(own, way.has_labels):
            raise Unreadable("its sums may be over a batch of binary forecasts")
        return _over_classes(name, reader, own, roles, parameters, way)
    return _translation(name, reader, own, roles, parameters, True)


def _over_classes(
    label: str, reader: Reader, own: Term, roles: Roles, given: Sequence[Parameter], way: Way
) -> Translation:
    if not is_categorical(own):
        raise Unreadable("it does not depend on the probabilities of the classes")
    takes_exp = any(
        part.op in ("exp", "softplus", "sigmoid") and part.args[0].op != "log" and "p" in part.symbols
        for part in subterms(own)
    )
    if roles.scale is None and not way.has_logits and (takes_exp or LOGIT in str(roles.report).lower()):
        raise Unreadable(f"{roles.report} may be logits. Audit it with --scale logit, or 1 if it holds probabilities")
    if str(roles.scale or 1) not in ("1", LOGIT) or (roles.reports, roles.step, roles.decisions) != (None, None, None):
        raise Unreadable("with K outcomes the report is probabilities or logits, and every one is legal")
    if not all(map(is_harmless, reader.guards)):
        raise Unreadable("it raises an exception on some inputs, and with K outcomes every report must be legal")
    formula = text(substitute(own, _as_typed(reader)))
    names, scale = (str(roles.report), str(roles.outcome)), LOGIT if way.has_logits else "1"
    source = Source(_labelled(label, given), formula, *names, scale, False, reader.stops_gradient, way.has_labels)
    return Translation(formula, tuple(each for each in given if each.name in own.symbols), source, None)


def _as_typed(reader: Reader) -> dict[Term, Term]:
    """A decimal is written as a symbol that is spelled like it, so that it is printed as it was typed."""
    typed = {value: symbol(digits) for value, digits in reader.decimals.items()}
    return typed | {negative(value): negative(each) for value, each in typed.items()}


def _labelled(label: str, given: Sequence[Parameter]) -> str:
    fixed = ", ".join(each.as_typed for each in given if each.value is not None)
    return f"{label} ({fixed})" if fixed else label


def read_typed(typed: str, parameters: Sequence[Parameter], roles: Roles) -> Translation:
    """A formula with other names or units, or with definitions and Python's functions."""
    report, outcome = roles.report or "p", roles.outcome or "r"
    fixed = {each.name: number(each.value) for each in parameters if each.value is not None}
    reader = Reader("the formula", False)
    with _explained("the formula"):
        if len(typed) > MAX_LENGTH:
            raise Unreadable(f"it is past the limit of {MAX_LENGTH:,} characters")
        if len({report, outcome, *(each.name for each in parameters)}) < 2 + len(parameters):
            raise Unreadable("the report, the outcome and each parameter need different names")
        if taken := {report, outcome} & CONSTANTS.keys():
            raise Unreadable(f"{taken.pop()} is a constant in formulas")
        if unused := [each.name for each in parameters if each.name not in re.findall(r"\w+", typed)]:
            raise Unreadable(f"it has no parameter {unused[0]}")
        own = Way().formula(
            reader, lambda p, r: _typed_value(reader, typed, _Typed(fixed | {report: p, outcome: r})), roles.decisions
        )
        roles = roles._replace(report=report, outcome=outcome)
        return _translation(" ".join(typed.split()), reader, own, roles, parameters, report != "p")


def _typed_value(reader: Reader, typed: str, names: "_Typed") -> object:
    """What is a formula already keeps its meaning. Only the rest is read as Python."""
    with suppress(InputError):
        formula = parse(typed)
        return substitute(formula, {symbol(name): names.symbol(name) for name in formula.symbols})
    if "#" in typed:
        raise Unreadable("a formula is one line, so it cannot hold a comment")
    *definitions, last = _parsed(typed.translate(TYPOGRAPHY).replace("^", "**").strip()).body or [ast.Pass()]
    if not isinstance(last, ast.Expr):
        raise Unreadable("it must end with an expression")
    if any(isinstance(each, ast.FunctionDef | ast.Lambda) for part in definitions for each in ast.walk(part)):
        raise Unreadable("put functions in a file, and give FILE.py:NAME")
    return statements.run(reader, [*definitions, ast.copy_location(ast.Return(last.value), last)], Local({}, names))


class _Typed:
    """In a typed formula, functions need no import, and any other name is a parameter."""

    def __init__(self, parts: Mapping[str, object]) -> None:
        self._parts = parts

    def find(self, name: str) -> object:
        if name in self._parts or name in CONSTANTS:
            return self._parts.get(name) or CONSTANTS[name]
        modules = {"np": "numpy", "jnp": "jax.numpy", "F": "torch.nn.functional"} | {x: x for x in (*_ARRAYS, "math")}
        if name in modules:
            return Known(modules[name])
        spelling = {"ln": "log", "Abs": "abs", "Min": "min", "Max": "max", "ceiling": "ceil"}.get(name, name)
        paths = (f"{module}.{spelling}" for module in ("builtins", "math", "numpy", "scipy.special"))
        path = next((each for each in paths if callable(LIBRARY.get(each))), None)
        return named(path) if path else self.symbol(name)

    def symbol(self, name: str) -> Term:
        if name in ("p", "r") and name not in self._parts:
            raise Unreadable(f"{name} is neither the report nor the outcome here, so it needs another name")
        return numeric(self._parts.get(name) or symbol(name))


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except Unreadable as reason:
        raise InputError(f"cannot read {name}: {reason}") from None
    except (RecursionError, MemoryError):
        raise InputError(f"cannot read {name}: it is nested too deep, or calls itself") from None
    except Undecided:
        raise InputError(f"cannot read {name}: its formula is too long") from None


def _parsed(source: str | bytes) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError) as error:
        raise Unreadable(f"line {getattr(error, 'lineno', 1)} is not Python: {getattr(error, 'msg', error)}") from None


def _in_file(place: str) -> _Code:
    path, _, dotted = place.rpartition(":")
    name, _, method = dotted.partition(".")
    try:
        with Path(path).open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise Unreadable(error.strerror) from None
    if len(content) > MOST_BYTES:
        raise Unreadable(f"the file is past the limit of {MOST_BYTES // 2**20} MiB")
    file_scope = File(_parsed(content))

    def find(reader: Reader) -> object:
        if (found := file_scope.read_by(reader.value).find(name)) == Known(f"builtins.{name}"):
            raise Unreadable(f"the file does not define {name}")
        return found

    return _Code(path, any(each.encode() in content for each in _ARRAYS), find, method)


def _function(reader: Reader, found: object, method: str, given: dict[str, object]) -> Function:
    """The values that a class's `__init__` takes are removed from `given`."""
    if isinstance(found, Class):
        found = reader.call(
            found, [], {name: given.pop(name) for name in objects.settings_of(reader, found) if name in given}
        )
    if method:
        found = attribute(found, method)
    if isinstance(found, Instance):
        return objects.entry(found)
    if not isinstance(found, Function):
        raise Unreadable("it is not a function written in Python, or a class with `forward` or `__call__`")
    return found


def _arguments(function: Function) -> tuple[list[str], list[str]]:
    """Their names, and those of the ones that have no default."""
    spec = function.definition.args
    names = [each.arg for each in (*spec.posonlyargs, *spec.args, *spec.kwonlyargs)][bool(function.owner) :]
    return names, [name for name in names if not defaults_of(function).get(name)]


def _parts(required: list[str], arguments: list[str], roles: Roles) -> tuple[str, str]:
    """One usual name is enough, if only one other argument needs a value. But y alone is often the prediction."""
    if len(arguments) < 2:
        raise Unreadable("it needs one named argument for the report, and one for the outcome")
    found = []
    for name, usual in (roles.report, _REPORT), (roles.outcome, _OUTCOME):
        if name is not None and name not in arguments:
            raise Unreadable(f"it has no argument {name}")
        fitting = [each for each in required if usual.fullmatch(each.lower()) and each not in roles[:2]]
        found.append(name or (fitting[0] if len(fitting) == 1 else None))
    others, is_clear = [each for each in required if each not in found], roles.outcome or found[1] != "y"
    if len(others) == 1 and found.count(None) == 1 and is_clear:
        found[found.index(None)] = others[0]
    report, outcome = found
    if report is None or outcome is None or report == outcome:
        raise Unreadable(f"say which of {', '.join(arguments)} is which, with --report NAME and --outcome NAME")
    return report, outcome


def _value_of(parameter: Parameter) -> object:
    if parameter.value is not None:
        return number(parameter.value)
    if parameter.table:
        return _in_terms(parameter.table)
    if parameter.name in CONSTANTS:
        raise InputError(f"{parameter.name} is a constant in formulas, so it can be given a value but not a range")
    return symbol(parameter.name)


def _in_terms(table: Table) -> tuple[object, ...]:
    return tuple(_in_terms(each) if isinstance(each, tuple) else number(each) for each in table)


def _scale(roles: Roles, likely: str | None) -> Scale:
    """Other units are never assumed, but a sign of them makes it ask."""
    given, name = roles.scale, str(roles.report).lower()
    likely = likely or (LOGIT if LOGIT in name else "100" if "percent" in name else None)
    if given is None and likely and roles.decisions is None:
        raise Unreadable(
            f"{roles.report} may not be a probability. Audit it with --scale {likely}, or 1 if it is one, "
            "or list its values with --decisions if it claims none"
        )
    if given is None or given == LOGIT:
        return LOGIT if given else fmpq(1)
    if (term := parse(str(given))).op != "num" or term.value <= 0:
        raise Unreadable("the scale must be a positive number, or logit")
    return term.value


def _translation(
    label: str, reader: Reader, own: Term, roles: Roles, given: Sequence[Parameter], may_have_units: bool
) -> Translation:
    names, guards = (str(roles.report), str(roles.outcome)), Guards(reader.guards)
    for part, role in (P, "report"), (R, "outcome"):
        if part.name not in own.symbols:
            raise Unreadable(f"its value does not depend on the {role}, {names[part is R]}")
    scale = _scale(roles, (likely_scale(own) or guards.likely_scale()) if may_have_units else None)
    reports, refuses_an_end = guards.legal(read_reports(roles.reports, roles.step, roles.decisions, scale), scale)
    if reader.wants_whole and (
        not reports or reports.form == RANGE or not all(x.lstrip("-").isdigit() for x in reports.names)
    ):
        raise Unreadable(f"it takes only whole numbers for {names[0]}. List them with --reports and --step 1")
    typed = _as_typed(reader)
    formula = text(substitute(in_probabilities(own, scale), typed))
    shown = text(substitute(own, typed | {P: symbol(names[0]), R: symbol(names[1])}))
    left = tuple(each for each in given if each.name in own.symbols)
    source = Source(_labelled(label, given), shown, *names, str(scale), refuses_an_end, reader.stops_gradient)
    return Translation(formula, left, source, reports)


def _compare_with(function: Callable[..., object], translation: Translation) -> None:
    """A file that has been edited since it was imported would give the wrong source."""
    source, formula = translation.source, in_floats(parse(translation.formula))
    if translation.reports and translation.reports.are_named:
        return
    for p, r in product((0.1372, 0.5813, 0.9147), (0, 1)):
        report, real = math.log(p / (1 - p)) if source.scale == LOGIT else p * float(Fraction(source.scale)), math.nan
        with suppress(Exception):  # It may take only tensors.
            real = float(function(**{source.report: report, source.outcome: r}))  # type: ignore[arg-type]
        if math.isfinite(real + formula(p, r)) and not math.isclose(real, formula(p, r), rel_tol=1e-4, abs_tol=1e-6):
            raise InputError(
                f"{source.name} gives {real:.6g} for {source.report} = {report:.6g} and {source.outcome} = {r}, "
                f"but its source reads as {source.formula}, which gives {formula(p, r):.6g}. "
                "Has its file changed since it was run?"
            )
