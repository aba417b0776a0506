"""Find how to call a function.

A wrong convention looks like a lie, so it is not enough that a call returns. Backing the outcome that happens must pay,
the same call must give the same value, and a forecast must earn the same alone as in a batch. If two conventions pass
those tests and disagree, neither is taken.
"""

import inspect
import math
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import cycle, islice, pairwise, product
from typing import Any, NamedTuple, TypeAlias, cast

from ...common.errors import InputError
from ..categories import leaning
from ..names import LOG, LOGIT, kind_in_name, listed_value, names_a_probability, quoted_in, scale_in_name, words_in
from .batches import ERRORS_IN_A_BATCH, DependsOnBatch, ballast_for, require_independence
from .caller import JAX, NUMPY, PYTHON, TORCH, Caller, Layout, Report, SeveralResults, require_same, written
from .findings import Request
from .loading import CallFailed, LoadedFunction
from .rounding import usual_rounding

_SIZES = 3, 2, 4, 5, 10  # These K are tried in turn, if the code is not binary and no K is given.
_BINARY_SHAPES = [((), ()), (("N",), ("N",)), (("N", "1"), ("N", "1")), (("N", "1"), ("N",))]
_CLASS_SHAPES = [(("N", "K"), each) for each in (("N",), ("N", "K"), ("N", "1"))] + [(("K",), ()), (("K",), ("K",))]
# Segmentation code takes images. The forecasts are the pixels of a single one, so that any dependence among them shows.
_MASK, _CHANNEL, _CHANNELS = ("1", "N", "1"), ("1", "1", "N", "1"), ("1", "K", "N", "1")
_BINARY_IMAGE_SHAPES = [(_CHANNEL, _CHANNEL), (_CHANNEL, _MASK), (_MASK, _MASK)]
_CLASS_IMAGE_SHAPES = [(_CHANNELS, each) for each in (_MASK, _CHANNELS, _CHANNEL)]
_DOUBT = Fraction(1, 50)  # A report that backs one outcome leaves this probability to the others.
_MILDER = [Fraction(k, 20) for k in (3, 8, 11, 16)]  # shares of the legal range
_FLOAT_TYPES = {TORCH: ("float64", "float32"), JAX: ("float32",), NUMPY: ("float64",)}
_REPEATS = 5
_SHIFT = 3  # This is taken from every logit, to see whether the code notices.
_SMALL_SHIFTS = -0.25, 0.25
_SAME_RULE = 0.03  # Two conventions agree if their values differ by at most this share of their spread.
_SAME_RESULT = 1e-5  # Two sums of the same float32 cells differ by less than this share.
_YES_OR_NO = re.compile(r"correct|right|won|win|happened|hit|success|^is_")  # outcomes that can only be 0 or 1
_OPTIONS = (
    "To say how it is called, give --report, --outcome, --scale, --outcomes, --shapes or --text, or write an adapter "
    "that takes just a report and an outcome."
)
_TEXT_OPTIONS = (
    "--text passes only the number, such as '0.35'. If the code takes a whole completion or a right answer, write an "
    "adapter(confidence, correct) that builds them. If it reads whole percentages, give --scale 100 --step 1."
)


Failure: TypeAlias = tuple[Exception, Caller]


class Found(NamedTuple):
    """The convention that works, and whether the code is a loss or a score."""

    caller: Caller
    kind: str
    kind_source: str
    is_scale_settled: bool  # The scale came from an option, a name or the code's behaviour, and is not a default.


class Unusable(Exception):
    """The code returns numbers under a convention, but not those of a scoring rule."""


class OtherLabels(Unusable):
    """Backing an outcome does not pay on labels counted from 0, so the code may want labels of another kind."""


class NoSoftmax(Unusable):
    """The code takes a logit for each class, but not through a softmax, so they are no single forecast."""


def discover(function: LoadedFunction, request: Request) -> Found:
    """Find the convention, the report's scale and which way is better, or raise an `InputError` that says why not."""
    scale = "" if request.are_decisions else request.scale or _named_scale(function)
    kind = request.kind or named_kind(function)
    _require_units_of_reports(function, request, scale)
    libraries = libraries_of(function, request)
    caller = _first_that_works(function, request, "1" if scale is None else scale, kind is not None)
    if {TORCH, JAX} & set(libraries_of(function, request)) - set(libraries):  # It imports that only when it is called.
        caller = _first_that_works(function, request, caller.scale, kind is not None)
    if caller.layout.outcome_shape == ("N", "K") and not request.has_classes:
        _refuse_if_binary(caller, request)
    if "K" in caller.layout.outcome_shape and not request.has_classes:
        caller = _binary_beside_a_ballast(caller, request, kind is not None) or caller
    if not (caller.has_classes or function.annotation(function.outcome) in ("int", "float")):
        caller = _with_truth_values(caller, request)
    if scale is None and not request.listed and (scale := _shown_scale(caller)):
        _require_units_of_reports(function, request, scale)
        caller = _tested_again(replace(caller, scale=scale), request, kind is not None)
    inferred = "loss" if direction_of(caller, request, kind is not None) > 0 else "score"
    caller.sign = 1 if (kind or inferred) == "loss" else -1
    source = "values"
    if kind:
        source = "option" if request.kind else "name"
    is_named = caller.has_classes and names_a_probability(function.report)
    is_settled = scale is not None or is_named or not request.has_every_report
    return Found(caller, kind or inferred, source, is_settled)


def _tested_again(caller: Caller, request: Request, is_kind_known: bool) -> Caller:
    """Repeat the tests on another scale. Probabilities that were taken for logits were all near an even report."""
    failures: list[Failure] = []
    afresh = replace(caller, ballast=None, weights=None)
    if found := next(_passing([afresh], request, is_kind_known, bool(caller.ballast), failures), None):
        return found
    raise InputError(_why_none_works(failures))


def _require_units_of_reports(function: LoadedFunction, request: Request, scale: str | None) -> None:
    """With no --scale, the legal reports were taken for probabilities. Refuse code that shows another scale."""
    if scale and not request.scale and not request.has_every_report:
        raise InputError(
            f"{function.report} may not be a probability. Give --reports in its own units with --scale {scale}, or "
            "--scale 1 if it is one"
        )


def named_kind(function: LoadedFunction) -> str | None:
    """Return the direction that the code's own name gives. Only `forward` goes by the name of its class."""
    return kind_in_name(function.title.removesuffix(".forward").rpartition(".")[2])


def _named_scale(function: LoadedFunction) -> str | None:
    """Return the scale that the report's name gives or, if that name says nothing, the function's."""
    if (scale := scale_in_name(function.report)) or names_a_probability(function.report):
        return scale
    words = words_in(function.title)
    if {"logit", "logits"} & set(words):
        return LOGIT
    return LOG if words[:1] == ["nll"] else None


def _first_that_works(function: LoadedFunction, request: Request, scale: str, is_kind_known: bool) -> Caller:
    """Return the first convention that passes every test.

    Two outcomes are tried before K, single forecasts before those that need a ballast beside them, and images last.
    """
    failures: list[Failure] = []
    advice = ""
    sizes: list[int | None] = [] if request.has_classes else [None]
    if request.has_every_report and not request.is_text:
        sizes += [request.size] if request.size else _SIZES
    for are_images, needs_ballast, size in product((False, True), (False, True), sizes):
        working: list[Caller] = []
        for library in libraries_of(function, request):
            if library == NUMPY and working and NUMPY not in sys.modules:
                continue  # The code works without NumPy, and does not use it.
            for layouts in layouts_of(function, request, library, size is not None, are_images):
                callers = [
                    Caller(function, layout, size or 2, scale, request.is_text, request.legal) for layout in layouts
                ]
                working += islice(_passing(callers, request, is_kind_known, needs_ballast, failures), 1)
                if working and library == PYTHON and size is None:
                    break  # Code for one forecast may return on lists too, but only because `if [0]` is true.
            if any(each.layout.is_batch and not hides_its_gradient(each, request) for each in working):
                return _agreed(working, request)
        # Code that is wrong on a batch may be right on one forecast, which is not how it is used.
        is_mixed = any(isinstance(error, DependsOnBatch) for error, _ in failures)
        is_doubtful = any(isinstance(error, Unusable) and x.layout.is_batch and x.has_classes for error, x in failures)
        if working and not (is_mixed or is_doubtful):
            return _agreed(working, request)
        if working:
            shapes = ",".join(map(written, (working[0].layout.report_shape, working[0].layout.outcome_shape)))
            advice = f' If it is meant for one forecast at a time, give --shapes "{shapes}"'
        if is_mixed and (size or len(sizes) == 1):
            break
    one_hot = next(
        (x for why, x in failures if isinstance(why, DependsOnBatch) and "K" in x.layout.outcome_shape), None
    )
    if one_hot and not request.has_classes and (binary := _binary_beside_a_ballast(one_hot, request, is_kind_known)):
        return binary
    raise InputError(_why_none_works(failures) + advice)


def _binary_beside_a_ballast(caller: Caller, request: Request, is_kind_known: bool) -> Caller | None:
    """Code for two outcomes that fails on a batch of one may run on one-hot labels, as if each cell were a forecast."""
    layouts = [x for each in layouts_of(caller.function, request, caller.layout.library, False) for x in each]
    callers = [Caller(caller.function, layout, 2, caller.scale) for layout in layouts]
    return next(_passing(callers, request, is_kind_known, needs_ballast=True, failures=[]), None)


def _refuse_if_binary(caller: Caller, request: Request) -> None:
    """Refuse code that pools all its cells, as Dice does, although it ran on one-hot labels.

    Such code is meant for binary forecasts, where it depends on its batch. One-hot rows hide that, since each has a
    single 1. It is recognised by giving the same result when the cells of two rows are laid out in one column.
    """
    reports = backing(caller, request)
    rows = [(reports[0], 0), (reports[0], 1)]
    cells = [(x, int(i == y)) for report, y in rows if isinstance(report, list) for i, x in enumerate(report)]
    column = caller.layout._replace(report_shape=("N", "1"), outcome_shape=("N", "1"))
    binary = Caller(caller.function, column, 2, caller.scale)
    try:
        as_rows, as_column = caller.results(rows), binary.results(cells)
        if len(as_column) == 1 and math.isclose(as_rows[0], as_column[0], rel_tol=_SAME_RESULT):
            _tested(binary, request, is_kind_known=False, needs_ballast=True)
    except DependsOnBatch as failure:
        reason = _why_none_works([(failure, binary)])
        raise InputError(f"{reason} If it is meant for one-hot labels, give --outcomes K") from None
    except (CallFailed, Unusable):
        return


def _with_truth_values(caller: Caller, request: Request) -> Caller:
    """Return a caller that passes True and False, if only they make the code a scoring rule, and otherwise this one.

    Code such as `correct is True` or `~correct` takes 0 and 1 without an error, and misreads them.
    """
    other = replace(caller, layout=caller.layout._replace(outcome_type=bool))
    examples = list(product(backing(caller, request), (0, 1)))
    try:
        if all(math.isclose(caller.value(*x), other.value(*x), rel_tol=_SAME_RESULT) for x in examples):
            return caller
        _tested(other, request, is_kind_known=False, needs_ballast=bool(caller.ballast))
    except (CallFailed, Unusable, DependsOnBatch):
        return caller
    try:
        direction_of(caller, request, is_kind_known=False)
    except Unusable:
        return other
    if not _YES_OR_NO.search(caller.function.outcome.lower()):
        return caller  # An array that is made like the labels differs too, but labels are seldom truth values.
    raise InputError(
        f"it gives one rule if {caller.function.outcome} is 0 or 1, and another if it is True or False. Say which, by "
        "annotating it as int or bool"
    )


def hides_its_gradient(caller: Caller, request: Request) -> bool:
    """PyTorch and JAX code may take other arrays too, but shows its gradient only on its own."""
    return caller.layout.library not in (TORCH, JAX) and bool(caller.framework(backing(caller, request)[0]))


def _passing(
    callers: Sequence[Caller], request: Request, is_kind_known: bool, needs_ballast: bool, failures: list[Failure]
) -> Iterator[Caller]:
    """Yield the callers that pass every test. The others are added to `failures`."""
    for caller in callers:
        if any(isinstance(why, DependsOnBatch) and _have_same_shapes(caller, x) for why, x in failures):
            continue  # That test is slow, and another library or type of number would only repeat it.
        try:
            yield _tested(caller, request, is_kind_known, needs_ballast)
        except (CallFailed, Unusable, DependsOnBatch) as error:
            failures.append((error, caller))


def _have_same_shapes(one: Caller, other: Caller) -> bool:
    first, second = ((x.layout.report_shape, x.layout.outcome_shape, x.size) for x in (one, other))
    return first == second


def libraries_of(function: LoadedFunction, request: Request) -> list[str]:
    """List the libraries whose arrays to try: plain Python, those that the code names, and then any that is loaded."""
    if request.is_text or request.are_decisions:
        return [PYTHON]
    loaded = [library for library in (TORCH, JAX, NUMPY) if library in sys.modules]
    return list(dict.fromkeys([PYTHON, *libraries_named_by(function), NUMPY, *loaded]))


def libraries_named_by(function: LoadedFunction) -> list[str]:
    """List the libraries of arrays that the code itself names, and then those that its file does."""
    code = _function_behind(function.code)
    scope = getattr(code, "__globals__", {})
    own = {name: scope.get(name) for name in getattr(getattr(code, "__code__", None), "co_names", ())}
    return [x for names in (own, scope) for x in (TORCH, JAX, NUMPY) if x in map(_package_of, names.values())]


def _function_behind(code: Any) -> object:
    """Return the function that runs when a module, an object, a partial or a decorated function is called."""
    while isinstance(code := inspect.unwrap(code), partial):
        code = code.func
    return code if inspect.isroutine(code) else inspect.unwrap(getattr(code, "forward", code.__call__))


def uses_a_framework(function: LoadedFunction) -> bool:
    return bool({TORCH, JAX} & set(libraries_named_by(function)))


def _package_of(value: object) -> str:
    home = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
    return str(home).partition(".")[0]


def layouts_of(
    function: LoadedFunction, request: Request, library: str, has_classes: bool, are_images: bool = False
) -> Iterator[list[Layout]]:
    """Yield a list of layouts for each pair of shapes. Those in one list differ in their types of number."""
    pairs: Sequence[tuple[tuple[str, ...], tuple[str, ...]]] = _CLASS_SHAPES if has_classes else _BINARY_SHAPES
    if are_images:
        if library == PYTHON:
            return
        pairs = _CLASS_IMAGE_SHAPES if has_classes else _BINARY_IMAGE_SHAPES
    wants_bool = "bool" in function.annotation(function.outcome).lower()
    for shapes in pairs:
        if request.shapes and _bare("".join(map(written, shapes))) != _bare(request.shapes):
            continue
        is_index = has_classes and "K" not in shapes[1]
        outcome_types: list[type] = [int] if is_index else [bool] if wants_bool else [float, int]
        if not (has_classes or are_images or wants_bool):
            outcome_types.append(bool)
        if library == PYTHON:
            # Arrays come first where the code may well take both, since only they can show its gradient.
            if not shapes[0] or not any(each in sys.modules for each in (TORCH, JAX, NUMPY)) or request.is_text:
                yield [Layout(library, *shapes, outcome_type=x) for x in outcome_types if x is not float]
        elif shapes[0] and function.annotation(function.report) not in ("float", "int"):
            yield [Layout(library, *shapes, *types) for types in product(_FLOAT_TYPES[library], outcome_types)]


def _bare(shapes: str) -> str:
    return re.sub(r"[ ,]", "", shapes.upper())


def _tested(caller: Caller, request: Request, is_kind_known: bool, needs_ballast: bool) -> Caller:
    reports = backing(caller, request)
    if needs_ballast:
        caller.ballast = ballast_for(caller, reports)
    _repeatable_value(caller, reports[0], 0, _REPEATS)
    if labels := None if request.are_decisions or request.is_text else _other_labels(caller, reports):
        raise InputError(f"its labels seem to {labels}. Write an adapter whose labels begin at 0")
    direction_of(caller, request, is_kind_known)
    if caller.layout.is_batch:
        require_independence(caller, reports, _milder(caller, request), is_continuous=not request.listed)
    if caller.has_classes and caller.scale == LOGIT:
        _require_a_softmax(caller, reports, _milder(caller, request)[1])
    return caller


def _require_a_softmax(caller: Caller, reports: Sequence[Report], milder: Report) -> None:
    """The logits that are passed for K outcomes are log-probabilities. They stand for a report only under a softmax.

    A slight penalty on their shift, such as z-loss, is allowed if a model cannot gain by shifting them.
    """

    def shifted(logits: Report, shift: float) -> float:
        assert isinstance(logits, list)
        return float(caller.value([z + shift for z in logits], 0))

    right, wrong = shifted(reports[0], 0), shifted(reports[1], 0)
    unshifted = shifted(milder, 0)
    gain = max((unshifted - shifted(milder, x)) * math.copysign(1, wrong - right) for x in _SMALL_SHIFTS)
    pays = gain > _SAME_RESULT**2 * abs(wrong - right) and gain > ERRORS_IN_A_BATCH * usual_rounding(caller)
    if pays or abs(shifted(reports[0], -_SHIFT) - right) > _SAME_RULE * abs(wrong - right):
        raise NoSoftmax("changed when one number was added to every logit, which a softmax would not notice")


def _other_labels(caller: Caller, reports: Sequence[Report]) -> str | None:
    """Say how the code numbers its outcomes, if plainly not from 0. Another convention might then fit by luck."""
    if caller.size > 2:  # Each label singles out the class before it.
        rows = ([float(caller.value(reports[(y + i) % caller.size], y)) for i in (-1, 0, 1)] for y in range(3))
        return "begin at 1" if all(abs(own - b) < _SAME_RULE * abs(own - a) for a, own, b in rows) else None
    if caller.has_classes or caller.value(reports[0], 0) != caller.value(reports[1], 0):
        return None
    try:  # A margin loss depends on label × report alone. Unlike a loss for one-hot labels, it is not linear in it.
        right, wrong, mirrored, blank = (caller.value(z, y) for z, y in ((3.0, 1), (3.0, -1), (-3.0, -1), (3.0, 0)))
    except CallFailed:
        return None
    return "be −1 and 1" if right == mirrored != wrong and abs(right + wrong - 2 * blank) > _SAME_RULE else None


def _repeatable_value(caller: Caller, report: Report, outcome: int, calls: int = 2) -> float:
    values = [float(caller.value(report, outcome)) for _ in range(calls)]
    require_same(caller, report, outcome, values)
    return values[0]


def backing(caller: Caller, request: Request) -> list[Report]:
    """Return a confident legal report for each outcome. A list's ends are avoided, as they are often special."""
    if listed := request.listed:
        inset = 1 if len(listed) > 3 and not request.are_decisions else 0
        return [as_report(name, request) for name in (listed[inset], listed[-1 - inset])]
    if not caller.has_classes:
        low, high = request.legal
        return [caller.in_units((1 - p, p)) for p in (low + (high - low) * x for x in (_DOUBT, 1 - _DOUBT))]
    backed, other = map(caller.one_in_units, (1 - _DOUBT, _DOUBT / (caller.size - 1)))
    return [[other] * y + [backed] + [other] * (caller.size - 1 - y) for y in range(caller.size)]


def _milder(caller: Caller, request: Request) -> list[Report]:
    """Return a few legal reports of differing confidence."""
    if listed := request.listed:
        return [as_report(listed[int(share * len(listed))], request) for share in _MILDER]
    low, high = request.legal
    leads = [low + (high - low) * share for share in _MILDER]
    return [caller.in_units(leaning(lead, caller.size)) for lead in leads]


def with_quoted_decisions(function: LoadedFunction, request: Request) -> Request:
    """Among words, a decision such as 1 or True is text if the code's file quotes one, as it is for the reader."""
    if request.are_decisions and request.has_words:
        with suppress(OSError, TypeError):
            source = "".join(inspect.findsource(cast(Any, _function_behind(function.code)))[0])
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


def direction_of(caller: Caller, request: Request, is_kind_known: bool) -> int:
    """Return 1 if backing the outcome that happens gives the lower value, and −1 if the higher."""
    if request.are_decisions:
        return 0
    reports, signs = backing(caller, request), []
    if request.listed and all(caller.value(reports[0], y) == caller.value(reports[1], y) for y in (0, 1)):
        reports = [as_report(request.listed[end], request) for end in (0, -1)]  # Only the ends may differ.
    outcomes = list(dict.fromkeys((0, 1, caller.size - 1)))
    for outcome in outcomes:
        values = {backed: float(caller.value(reports[backed], outcome)) for backed in outcomes}
        if any(map(math.isnan, values.values())):
            raise Unusable("returned NaN")
        right = values[outcome]
        signs.append({1 if value > right else -1 for value in values.values() if value != right})
    seen = set().union(*signs)
    if not seen:
        raise Unusable("gave the same value to a high report and a low one")
    # An outcome with a name like `correct` cannot be misread, so the rule may be as odd as it likes.
    is_plainly_binary = not caller.has_classes and _YES_OR_NO.search(caller.function.outcome.lower())
    is_contradictory = len(seen) > 1 and not (is_plainly_binary and is_kind_known)
    ignores_an_outcome = not all(signs) and not is_plainly_binary
    if is_contradictory or ignores_an_outcome:
        raise OtherLabels("did not reward backing each outcome that happened")
    return max(seen)


def _agreed(working: list[Caller], request: Request) -> Caller:
    """Return one of the callers, if all give one rule up to its scale. Tensors come first, for their gradient."""
    chosen = min(working, key=lambda each: (each.layout.library not in (TORCH, JAX), working.index(each)))
    reports = backing(chosen, request)[:2]
    if not request.listed:
        low, high = request.legal
        lead = low + (high - low) * Fraction(2, 3)
        reports.append(chosen.in_units(leaning(lead, chosen.size)))
    if chosen.weights:  # One forecast alone cannot show class weights that are divided out again.
        working = [each for each in working if each.layout.is_batch]
    first, *others = [_profile(each, reports) for each in (chosen, *working)]
    for other, caller in zip(others, working, strict=True):
        if any(abs(a - b) > _SAME_RULE for a, b in zip(first, other, strict=True)):
            raise InputError(f"it gives one rule on {chosen}, and another on {caller}. Say which, with --shapes")
    return chosen


def _profile(caller: Caller, reports: Sequence[Report]) -> list[float]:
    """Return the values on those reports, less the first under each outcome, and scaled so that the largest is 1."""
    rows = [[_repeatable_value(caller, report, y) for report in reports] for y in (0, caller.size - 1)]
    changes = [value - row[0] for row in rows for value in row]
    return [change / (max(map(abs, changes)) or 1) for change in changes]


def _shown_scale(caller: Caller) -> str | None:
    """Return "logit" if the code plainly takes logits. Refuse it if it may take percentages."""
    if caller.has_classes:
        return LOGIT if not names_a_probability(caller.function.report) and ignores_a_shift(caller) else None
    try:
        if _levels_off(caller, 1, (1, 3, 8)) and _levels_off(caller, 0, (0, -2, -7)):
            return None if names_a_probability(caller.function.report) else LOGIT
        changes = [_changes(caller, outcome, (1, 34, 67, 100)) for outcome in (0, 1)]
    except CallFailed:
        return None
    is_curved = any(not math.isclose(row[0], row[-1], rel_tol=_SAME_RULE) for row in changes)
    if is_curved and all(a * b < 0 for a, b in product(*changes)):
        raise InputError(f"{caller.function.report} may be a percentage. Give --scale 100, or --scale 1 if it is not")
    return None


def ignores_a_shift(caller: Caller) -> bool:
    """Whether adding one number to every class's report changes nothing, which is the mark of a softmax."""
    logits = list(islice(cycle([0.7, 0.1, 0.2]), caller.size))
    try:
        base, shifted, other = (
            float(caller.value(x, 0)) for x in (logits, [z - _SHIFT for z in logits], [0.1, *logits[1:]])
        )
    except CallFailed:
        return False
    return abs(shifted - base) < _SAME_RULE * abs(other - base)


def _changes(caller: Caller, outcome: int, reports: Sequence[float]) -> list[float]:
    """Return how the value changes from each of these reports to the next."""
    values = [float(caller.value(repr(x) if caller.is_text else float(x), outcome)) for x in reports]
    return [b - a for a, b in pairwise(values)]


def _levels_off(caller: Caller, outcome: int, reports: Sequence[float]) -> bool:
    """Whether the value goes on improving beyond [0, 1], ever more slowly, as it does through a sigmoid."""
    (inside,), (first, second) = _changes(caller, outcome, (1 - outcome, outcome)), _changes(caller, outcome, reports)
    (behind,) = _changes(caller, outcome, (4 - 7 * outcome, 1 - outcome))  # A logarithm has no slope there.
    return behind * inside > 0 and first * inside > 0 and second * inside >= 0 and abs(second) < abs(first)


def _why_none_works(failures: Sequence[Failure]) -> str:
    """Explain the failure that got furthest through the tests, and say what would help."""
    if not failures:
        return f"no way of calling it fits those options. {_OPTIONS}"
    ranks = {DependsOnBatch: 0, NoSoftmax: 1, OtherLabels: 2, Unusable: 2, SeveralResults: 3, CallFailed: 4}
    failure, caller = min(failures, key=lambda each: (ranks[type(each[0])], _is_unlikely(each[1])))
    if isinstance(failure, DependsOnBatch):
        return (
            "what a forecast earns depends on the rest of its batch, so it is not a scoring rule. "
            f"Given {caller}, {failure}."
        )
    if isinstance(failure, SeveralResults):
        return f"given {caller}, it {failure}."
    if isinstance(failure, NoSoftmax):
        advice = "Leave out any penalty on the logits. If each class has its own sigmoid, audit one class alone."
        return f"given {caller}, it {failure}. {advice}"
    advice = _TEXT_OPTIONS if caller.is_text else _OPTIONS
    if isinstance(failure, OtherLabels):
        advice = f"If its labels are ±1 or begin at 1, write an adapter that converts them. {advice}"
    return f"no way of calling it was found. Given {caller}, it {failure}. {advice}"


def _is_unlikely(caller: Caller) -> bool:
    """Whether plain numbers were given to code that uses arrays, so that its failure says little."""
    return bool(libraries_named_by(caller.function)) and caller.layout.library == PYTHON and not caller.is_text
