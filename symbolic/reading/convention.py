"""Settle how a function is called, before its body is read: by options, then names, then signs in the source."""

import ast
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from flint import fmpq

from ...common.errors import InputError
from ..categories import K
from ..legal import LOG, LOGIT, Scale, read_reports
from ..names import kind_in_name, names_a_probability, quoted_in, scale_in_name, words_in
from ..parser import parse
from ..terms import ONE, P, R, node, number
from . import objects
from .axes import LABEL, ONE_HOT, PROBABILITY
from .library import as_list
from .python import Reader
from .scopes import Function, Instance, Local
from .signs import Sign, Signs
from .values import BATCH, CLASS, LOGITS, NO_MEMORY, Array, Named, Shape, Unreadable

_AXES = {"N": BATCH, "K": K, "1": ONE}
_BINARY_SHAPES = ((), (BATCH,), (BATCH, ONE))
_FRAMEWORKS = {"torch": Sign.PYTORCH, "jax": Sign.JAX}
_UNAMBIGUOUS = ("sigmoid", "softmax", "logsoftmax")  # An author's own `cross_entropy` may take anything.


class Options(NamedTuple):
    """What the user said about a rule, under the names that `Rule.of` gives them."""

    report: str | None = None
    outcome: str | None = None
    scale: object = None
    reports: object = None
    step: object = None
    decisions: object = None
    shapes: object = None
    has_classes: bool = False  # whether K outcomes were asked for
    size: int | None = None  # K, if it was given
    is_number: bool = False  # whether the forecast is of a number, and so has no classes

    @property
    def limits_reports(self) -> bool:
        return any(each is not None for each in (self.reports, self.step, self.decisions))


@dataclass(frozen=True)
class Convention:
    """How a function is taken to be called: which arguments are the report and the outcome, and in what form.

    It prints as words, such as "logits of shape (N, K), and integer labels of shape (N,)".
    """

    report: str  # the names of the two arguments
    outcome: str
    report_shape: Shape
    outcome_shape: Shape
    scale: Scale
    is_scale_known: bool  # If not, the report is taken to be a probability, and any sign against that is a refusal.
    has_lists: bool = False  # whether the arguments are Python lists, and not arrays
    is_outcome_bool: bool = False
    kind: str | None = None  # "loss" or "score", if the function's name says which
    has_decisions: bool = False  # whether the report is a decision, which claims no probability
    library: str = ""  # "torch" or "jax", if the code is written for one of those
    has_outcome_first: bool = False
    texts: tuple[str, ...] = ()  # decisions such as 1 or True that are passed as text

    @property
    def has_classes(self) -> bool:
        return K in self.report_shape

    @property
    def has_labels(self) -> bool:
        """Whether the outcome is one of K classes, counted from 0, and not one-hot."""
        return self.has_classes and K not in self.outcome_shape

    @property
    def shapes(self) -> str:
        return f"{_shape_text(self.report_shape)},{_shape_text(self.outcome_shape)}"

    def arguments(self, has_libraries: bool) -> dict[str, object]:
        """Return the values that the function is read with. With two outcomes, p is in the author's units."""
        report, outcome = P, R
        if self.has_classes:
            logarithms = {LOGIT: node("at", LOGITS, CLASS), LOG: node("log", PROBABILITY)}
            report = logarithms[self.scale] if isinstance(self.scale, str) else number(self.scale) * PROBABILITY
            outcome = LABEL if self.has_labels else ONE_HOT
        elif self.is_outcome_bool and has_libraries:  # To a library, a sum of two bools is their `or`.
            outcome = node("==", R, ONE)
        is_float = self.scale in (1, LOG, LOGIT) and not self.has_decisions  # Any other report may be an integer.
        given = {self.report: Array(report, self.report_shape, is_float)}
        given[self.outcome] = Array(outcome, self.outcome_shape)
        if not has_libraries and (self.has_lists or not self.report_shape):
            given = {name: replace(each, memory=NO_MEMORY) for name, each in given.items()}
        return {name: as_list(each) if self.has_lists else each for name, each in given.items()}

    def __str__(self) -> str:
        units = {LOGIT: "logit", LOG: "log-probability", "1": "probability"}.get(str(self.scale), "number")
        units = "decision" if self.has_decisions else units
        out_of = f" out of {self.scale}" if units == "number" else ""
        outcome = "True or False" if self.is_outcome_bool else "0 or 1"
        out_of += f" (with {', '.join(self.texts)} as text)" if self.texts else ""
        if not self.report_shape:
            return f"one {units}{out_of}, and an outcome that is {outcome}"
        reports = f"{units.replace('ty', 'tie')}s{out_of}"
        if self.has_lists:
            return f"a list of {reports}, and a list of outcomes that are {outcome}"
        outcomes = (
            "integer labels" if self.has_labels else "one-hot labels" if self.has_classes else f"outcomes {outcome}"
        )
        labels = f"{outcomes} of shape {_shape_text(self.outcome_shape)}" if self.outcome_shape else "an integer label"
        return f"{reports} of shape {_shape_text(self.report_shape)}, and {labels}"


def settle(reader: Reader, function: Function, title: str, report: str, outcome: str, options: Options) -> Convention:
    """Return a function's calling convention. `title` is the name that it was given by, such as FocalLoss.forward."""
    words = words_in(title)
    signs, body = Signs(report, outcome), function.definition.body
    report_hint, outcome_hint = function.annotation(report), function.annotation(outcome)
    found = _signs_in(reader, function, signs, [])
    if options.shapes is not None:
        shapes = _read_shapes(str(options.shapes), options.has_classes)
    elif _has_classes(options, words, report_hint, found):
        shapes = _shapes_over_classes(words, outcome, outcome_hint, found)
    else:
        is_batch = re.search(r"(?i)tensor|array|list|sequence", report_hint) or found & {Sign.ARRAYS, Sign.LOOP}
        shapes = ((BATCH,), (BATCH,)) if is_batch and report_hint not in ("float", "int") else ((), ())
    has_lists = shapes == ((BATCH,), (BATCH,)) and Sign.LOOP in found and Sign.ARITHMETIC not in found
    scale = scale_of(options, report, signs.scale(body, lambda call: _callee_of(reader, function, call).name))
    insists = rf"assert {outcome}\.dtype == [\w.]*bool|if {outcome}\.dtype != [\w.]*bool_?:\s*raise"
    is_bool = outcome_hint == "bool" and shapes == ((), ())
    is_bool |= K not in shapes[0] and bool(re.search(insists, ast.unparse(function.definition)))
    units, has_decisions = (scale or fmpq(1), bool(scale)), options.decisions is not None
    kind, library = kind_in_name(title), "jax" if Sign.JAX in found else "torch" if Sign.PYTORCH in found else ""
    return Convention(report, outcome, *shapes, *units, has_lists, is_bool, kind, has_decisions, library)


def quoted_decisions(source: str, options: Options) -> tuple[str, ...]:
    """Return the decisions such as 1 or True, in a list that also has words, if the source quotes any of them."""
    decisions = read_reports(None, None, options.decisions, ONE.value)
    return quoted_in(source, decisions.names) if decisions and decisions.are_named else ()


def _has_classes(options: Options, words: list[str], report_hint: str, found: set[Sign]) -> bool:
    """Decide between K outcomes and two."""
    if options.has_classes or options.is_number or options.limits_reports:
        return options.has_classes
    if {"binary", "bce", "sigmoid"} & set(words) or report_hint in ("float", "int"):
        return False
    if {"categorical", "multiclass", "softmax"} & set(words) or Sign.CLASSES in found:
        return True
    if Sign.LAST_AXIS in found:
        raise Unreadable(
            'its last axis may hold the classes or the batch. Say which, with --outcomes any or --shapes "(N,),(N,)"'
        )
    return False


def _shapes_over_classes(words: list[str], outcome: str, hint: str, found: set[Sign]) -> tuple[Shape, Shape]:
    """Return the shapes of the report and the outcome, for K outcomes.

    An outcome that never picks a class is one-hot. The arrays are a batch, unless the code takes the report as flat.
    """
    picks_class = Sign.INDEX in found and Sign.ONE_HOT not in found
    is_label = not re.search("one_?hot", outcome.lower()) and ("sparse" in words or hint == "int" or picks_class)
    has_rows = Sign.ROWS in found or (is_label and Sign.LOOP_OVER_OUTCOMES in found)
    rows = () if hint == "int" or (found & {Sign.SINGLE, Sign.LOOP} and not has_rows) else (BATCH,)
    return (*rows, K), rows if is_label else (*rows, K)


def scale_of(options: Options, report: str, shown: str | None = None) -> Scale | None:
    """Return the report's units: from the option, its name, or else what the source has `shown`. None is unknown."""
    if options.scale in (LOGIT, LOG):
        return str(options.scale)
    if options.scale is not None:
        if (term := parse(str(options.scale))).op != "num" or term.value <= 0:
            raise Unreadable("the scale must be a positive number, logit or log")
        return term.value
    if options.decisions is not None:
        return fmpq(1)
    if named := scale_in_name(report):
        return named if named in (LOGIT, LOG) else fmpq(named)
    # A name such as `probs` on what is then taken for logits is a contradiction, which only an option settles.
    return None if names_a_probability(report) else shown


def _read_shapes(written: str, has_classes: bool) -> tuple[Shape, Shape]:
    """Read the option --shapes."""
    if found := re.fullmatch(r"\(([NK1,]*)\),?\(([NK1,]*)\)", written.replace(" ", "").upper()):
        report, outcome = (tuple(_AXES[x] for x in each if x != ",") for each in found.groups())
        is_binary = report in _BINARY_SHAPES and outcome in _BINARY_SHAPES and bool(report) == bool(outcome)
        is_over_classes = report in ((K,), (BATCH, K)) and outcome in (report, report[:-1], (*report[:-1], ONE))
        if is_over_classes or (is_binary and not has_classes):
            return report, outcome
    raise InputError(
        '--shapes gives the report\'s and the outcome\'s: "(),()" or "(N,),(N,)" for two outcomes, and with --outcomes '
        '"(K,),()", "(K,),(K,)", "(N,K),(N,)" or "(N,K),(N,K)". In place of (N,) there may be (N,1)'
    )


def _shape_text(shape: Shape) -> str:
    return f"({shape[0].name},)" if len(shape) == 1 else f"({', '.join(axis.name for axis in shape)})"


def _signs_in(reader: Reader, function: Function, signs: Signs, seen: list[ast.AST]) -> set[Sign]:
    """Return the signs in a function, and in the functions that it calls."""
    seen.append(function.definition)
    tree = ast.Module(function.definition.body, [])
    calls = {part: _callee_of(reader, function, part) for part in ast.walk(tree) if isinstance(part, ast.Call)}
    found = signs.in_code(tree, lambda call: calls[call].name)
    found |= {_FRAMEWORKS[each.package] for each in calls.values() if each.package in _FRAMEWORKS}
    for call, (_, helper, _) in calls.items():
        if helper and helper.definition not in seen:
            for parameter, value in zip(helper.arguments, call.args, strict=False):
                signs.rename(parameter.arg, value)
            found |= _signs_in(reader, helper, signs, seen)
    return found


class _Callee(NamedTuple):
    name: str  # in the form that `signs` matches
    helper: Function | None = None  # its source, if the user wrote it
    package: str = ""  # or else its library, under whatever name that was imported


def _callee_of(reader: Reader, function: Function, call: ast.Call) -> _Callee:
    """Return the function that a call reaches. A layer may have been built on an earlier line."""
    built = {ast.unparse(x.targets[0]): x.value for x in ast.walk(function.definition) if isinstance(x, ast.Assign)}
    callee = built.get(ast.unparse(call.func), call.func)
    callee, found = callee.func if isinstance(callee, ast.Call) else callee, None
    if all(isinstance(part, ast.Name | ast.Attribute | ast.Load) for part in ast.walk(callee)):
        with suppress(InputError, Unreadable):
            found = reader.callee(callee, Local({"self": function.owner}, function.scope))
            found = objects.called_method(found) if isinstance(found, Instance) else found
    name = (found.path if isinstance(found, Named) else ast.unparse(callee)).rpartition(".")[2].lower().replace("_", "")
    if not isinstance(found, Function):
        return _Callee(name, package=found.path.partition(".")[0] if isinstance(found, Named) else "")
    return _Callee(name if name in _UNAMBIGUOUS else "", found)
