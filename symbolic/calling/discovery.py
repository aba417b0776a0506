"""Find how to call a function: the first convention that passes its trials. If two disagree, neither is taken."""

import math
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from itertools import product
from typing import NamedTuple

from ...common.errors import InputError
from ..categories import leaning
from ..names import kind_in_name, names_a_probability
from .batches import DependsOnBatch, depends_on_grouping
from .caller import JAX, NUMPY, PYTHON, TORCH, Caller, Report, SeveralResults, written
from .findings import Request
from .layouts import layouts_of, libraries_named_by, libraries_of, regroupings
from .loading import CallFailed, LoadedFunction
from .probes import backing, milder
from .scales import named_scale, require_units_of_reports, shown_scale
from .trials import (
    SAME_RESULT,
    SAME_RULE,
    NoSoftmax,
    OtherLabels,
    Unusable,
    direction_of,
    is_yes_or_no,
    repeatable_value,
    tested,
)

_SIZES = 3, 2, 4, 5, 10  # These K are tried in turn, if the code is not binary and no K is given.
_MANY_OUTCOMES = 100
_OPTIONS = (
    "To say how it is called, give --report, --outcome, --scale, --outcomes, --shapes or --text, or write an adapter "
    "that takes just a report and an outcome."
)
_TEXT_OPTIONS = (
    "--text passes only the number, such as '0.35'. If the code takes a whole completion or a right answer, write an "
    "adapter(confidence, correct) that builds them. If it reads whole percentages, give --scale 100 --step 1."
)


class Failure(NamedTuple):
    """A convention that did not pass."""

    why: Exception
    caller: Caller


class Found(NamedTuple):
    """The convention that works, and whether the code is a loss or a score."""

    caller: Caller
    kind: str
    kind_source: str
    is_scale_settled: bool  # The scale came from an option, a name or the code's behaviour, and is not a default.


def discover(function: LoadedFunction, request: Request) -> Found:
    """Find the convention, the report's scale and which way is better, or raise an `InputError` that says why not."""
    scale = "" if request.are_decisions else request.scale or named_scale(function)
    kind = request.kind or named_kind(function)
    require_units_of_reports(function, request, scale)
    attempt = partial(_Attempt, function, request, "1" if scale is None else scale, bool(kind))
    frameworks, caller = _frameworks_of(function, request), attempt().convention()
    if _frameworks_of(function, request) != frameworks:  # The code imports one only when it is called.
        caller = attempt().convention()
    if not (caller.has_classes or function.annotation(function.outcome) in ("int", "float")):
        caller = _with_truth_values(caller)
    if scale is None and not request.listed and (scale := shown_scale(caller)):
        require_units_of_reports(function, request, scale)
        caller = attempt().on_scale(caller, scale)
    if caller.layout.is_batch and caller.layout.library != PYTHON and not request.shapes:
        _refuse_if_grouping_matters(caller)
    inferred = "loss" if direction_of(caller, bool(kind)) > 0 else "score"
    caller.sign = 1 if (kind or inferred) == "loss" else -1
    source = "option" if request.kind else "name" if kind else "values"
    is_named = caller.has_classes and names_a_probability(function.report)
    is_settled = scale is not None or is_named or not request.has_every_report
    return Found(caller, kind or inferred, source, is_settled)


def _frameworks_of(function: LoadedFunction, request: Request) -> set[str]:
    return {TORCH, JAX} & set(libraries_of(function, request))


def named_kind(function: LoadedFunction) -> str | None:
    """Return the direction that the code's own name gives. Only `forward` goes by the name of its class."""
    return kind_in_name(function.title.removesuffix(".forward").rpartition(".")[2])


@dataclass
class _Attempt:
    """One search for a convention, with those that have failed so far."""

    function: LoadedFunction
    request: Request
    scale: str
    is_kind_known: bool
    failures: list[Failure] = field(default_factory=list)
    advice: str = ""

    def convention(self) -> Caller:
        """Return the first convention that passes, unless it has one-hot labels that binary code merely runs on."""
        found = self._first_that_passes()
        mixed = [each.caller for each in self.failures if isinstance(each.why, DependsOnBatch)]
        one_hot = next((each for each in ([found] if found else mixed) if "K" in each.layout.outcome_shape), None)
        if one_hot and not self.request.has_classes:
            if found and found.layout.is_batch and not found.layout.is_image:
                _refuse_if_binary(found)
            # Code for two outcomes that fails on a batch of one may take each cell for a forecast.
            binary = (x for callers in self._callers(one_hot.layout.library, None, False) for x in callers)
            found = replace(self, failures=[])._passing(binary, needs_ballast=True) or found
        if not found:
            raise InputError(_why_none_works(self.failures) + self.advice)
        return found

    def on_scale(self, caller: Caller, scale: str) -> Caller:
        """Repeat the trials on another scale. Probabilities that were taken for logits were all near an even report."""
        if found := self._passing([replace(caller, scale=scale, ballast=None, weights=None)], bool(caller.ballast)):
            return found
        raise InputError(_why_none_works(self.failures))

    def _first_that_passes(self) -> Caller | None:
        """Try two outcomes before K, single forecasts before those that need a ballast beside them, and images last."""
        sizes: list[int | None] = [] if self.request.has_classes else [None]
        if self.request.has_every_report and not self.request.is_text:
            sizes += [self.request.size] if self.request.size else _SIZES
        for are_images, needs_ballast, size in product((False, True), (False, True), sizes):
            working = self._all_that_pass(size, are_images, needs_ballast)
            # Code that is wrong on a batch may be right on one forecast, which is not how it is used.
            is_mixed = any(isinstance(why, DependsOnBatch) for why, _ in self.failures)
            unusable = [caller for why, caller in self.failures if isinstance(why, Unusable)]
            is_doubtful = any(each.layout.is_batch and each.has_classes for each in unusable)
            if any(map(_shows_everything, working)) or (working and not (is_mixed or is_doubtful)):
                return _agreed(working)
            if working:
                self.advice = f' If it is meant for one forecast at a time, give --shapes "{_shapes_of(working[0])}"'
            if is_mixed and (size or len(sizes) == 1):
                break
        return None

    def _all_that_pass(self, size: int | None, are_images: bool, needs_ballast: bool) -> list[Caller]:
        """Return a caller for each pair of shapes that passes, in each library until one shows everything."""
        working: list[Caller] = []
        for library in libraries_of(self.function, self.request):
            if library == NUMPY and working and NUMPY not in sys.modules:
                continue  # The code works without NumPy, and does not use it.
            for callers in self._callers(library, size, are_images):
                working += filter(None, [self._passing(callers, needs_ballast)])
                if working and (size or 0) > _MANY_OUTCOMES:
                    break  # Labels of a wrong shape would broadcast, and fill the memory.
                if working and library == PYTHON and size is None:
                    break  # Code for one forecast may return on lists too, but only because `if [0]` is true.
            if any(map(_shows_everything, working)):
                break
        return working

    def _callers(self, library: str, size: int | None, are_images: bool) -> Iterable[list[Caller]]:
        for layouts in layouts_of(self.function, self.request, library, size is not None, are_images):
            yield [Caller(self.function, self.request, layout, size or 2, self.scale) for layout in layouts]

    def _passing(self, callers: Iterable[Caller], needs_ballast: bool) -> Caller | None:
        """Return the first caller that passes its trials. Those before it are added to the failures."""
        for caller in callers:
            if any(isinstance(why, DependsOnBatch) and _have_same_shapes(caller, x) for why, x in self.failures):
                continue  # That trial is slow, and another library or type of number would only repeat it.
            try:
                return tested(caller, self.is_kind_known, needs_ballast)
            except (CallFailed, Unusable, DependsOnBatch) as why:
                self.failures.append(Failure(why, caller))
        return None


def _shows_everything(caller: Caller) -> bool:
    """Tell whether a convention would show both a dependence on the batch and the code's gradient."""
    return caller.layout.is_batch and not hides_its_gradient(caller)


def hides_its_gradient(caller: Caller) -> bool:
    """PyTorch and JAX code may take other arrays too, but shows its gradient only on its own."""
    return caller.layout.library not in (TORCH, JAX) and bool(caller.framework(backing(caller)[0]))


def _have_same_shapes(one: Caller, other: Caller) -> bool:
    first, second = ((x.layout.report_shape, x.layout.outcome_shape, x.size) for x in (one, other))
    return first == second


def _refuse_if_binary(caller: Caller) -> None:
    """Refuse code that pools all its cells, as Dice does, although it ran on one-hot labels.

    Such code is meant for binary forecasts, where it depends on its batch. One-hot rows hide that, since each has a
    single 1. It is recognised by giving the same result when the cells of two rows are laid out in one column.
    """
    reports = backing(caller)
    rows = [(reports[0], 0), (reports[0], 1)]
    cells = [(x, int(i == y)) for report, y in rows if isinstance(report, list) for i, x in enumerate(report)]
    column = caller.layout._replace(report_shape=("N", "1"), outcome_shape=("N", "1"))
    binary = Caller(caller.function, caller.request, column, 2, caller.scale)
    try:
        as_rows, as_column = caller.results(rows), binary.results(cells)
        if len(as_column) == 1 and math.isclose(as_rows[0], as_column[0], rel_tol=SAME_RESULT):
            tested(binary, is_kind_known=False, needs_ballast=True)
    except DependsOnBatch as failure:
        reason = _why_none_works([Failure(failure, binary)])
        raise InputError(f"{reason} If it is meant for one-hot labels, give --outcomes K") from None
    except (CallFailed, Unusable):
        return


def _refuse_if_grouping_matters(caller: Caller) -> None:
    """Refuse code that weighs or picks among the pixels of an image, if the convention had just one, or the reverse."""
    reports = [*backing(caller)[:2], *milder(caller)]
    batch = list(zip(reports, (0, 1, 0, 0, 1, caller.size - 1), strict=True))
    others = (replace(caller, layout=layout).results for layout in regroupings(caller.layout))
    if depends_on_grouping(caller.results, others, batch):
        grouping = "many images" if caller.layout.is_image else "one image or sequence"
        raise InputError(
            f"given its forecasts as {grouping}, what each earns depends on the others. If it only ever takes "
            f'{caller}, give --shapes "{_shapes_of(caller)}"'
        )


def _shapes_of(caller: Caller) -> str:
    return f"{written(caller.layout.report_shape)},{written(caller.layout.outcome_shape)}"


def _with_truth_values(caller: Caller) -> Caller:
    """Return a caller that passes True and False, if only they make the code a scoring rule, and otherwise this one.

    Code such as `correct is True` or `~correct` takes 0 and 1 without an error, and misreads them.
    """
    other = replace(caller, layout=caller.layout._replace(outcome_type=bool))
    examples = list(product(backing(caller), (0, 1)))
    try:
        if all(math.isclose(caller.value(*x), other.value(*x), rel_tol=SAME_RESULT) for x in examples):
            return caller
        tested(other, is_kind_known=False, needs_ballast=bool(caller.ballast))
    except (CallFailed, Unusable, DependsOnBatch):
        return caller
    try:
        direction_of(caller, is_kind_known=False)
    except Unusable:
        return other
    if not (is_yes_or_no(caller) or caller.request.are_decisions):
        return caller  # An array that is made like the labels differs too, but labels are seldom truth values.
    raise InputError(
        f"it gives one rule if {caller.function.outcome} is 0 or 1, and another if it is True or False. Say which, by "
        "annotating it as int or bool"
    )


def _agreed(working: list[Caller]) -> Caller:
    """Return one of the callers, if all give one rule up to its scale. Tensors come first, for their gradient."""
    chosen = min(working, key=lambda each: (each.layout.library not in (TORCH, JAX), working.index(each)))
    reports = backing(chosen)[:2]
    if not chosen.request.listed:
        low, high = chosen.request.legal
        lead = low + (high - low) * Fraction(2, 3)
        reports.append(chosen.in_units(leaning(lead, chosen.size)))
    if chosen.weights:  # One forecast alone cannot show class weights that are divided out again.
        working = [each for each in working if each.layout.is_batch]
    first, *others = [_profile(each, reports) for each in (chosen, *working)]
    for other, caller in zip(others, working, strict=True):
        if any(abs(a - b) > SAME_RULE for a, b in zip(first, other, strict=True)):
            raise InputError(f"it gives one rule on {chosen}, and another on {caller}. Say which, with --shapes")
    return chosen


def _profile(caller: Caller, reports: Sequence[Report]) -> list[float]:
    """Return the values on those reports, less the first under each outcome, and scaled so that the largest is 1."""
    rows = [[repeatable_value(caller, report, y) for report in reports] for y in (0, caller.size - 1)]
    changes = [value - row[0] for row in rows for value in row]
    return [change / (max(map(abs, changes)) or 1) for change in changes]


def _why_none_works(failures: Sequence[Failure]) -> str:
    """Explain the failure that got furthest through the tests, and say what would help."""
    if not failures:
        return f"no way of calling it fits those options. {_OPTIONS}"
    ranks = {DependsOnBatch: 0, NoSoftmax: 1, OtherLabels: 2, Unusable: 2, SeveralResults: 3, CallFailed: 4}
    failure, caller = min(failures, key=lambda each: (ranks[type(each.why)], _is_unlikely(each.caller)))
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
    advice = _TEXT_OPTIONS if caller.request.is_text else _OPTIONS
    if isinstance(failure, OtherLabels):
        advice = f"If its labels are ±1 or begin at 1, write an adapter that converts them. {advice}"
    return f"no way of calling it was found. Given {caller}, it {failure}. {advice}"


def _is_unlikely(caller: Caller) -> bool:
    """Whether plain numbers were given to code that uses arrays, so that its failure says little."""
    return bool(libraries_named_by(caller.function)) and caller.layout.library == PYTHON and not caller.request.is_text
