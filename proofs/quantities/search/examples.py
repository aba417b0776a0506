"""Look for a lie that pays, or for a tie. Floats and z3 suggest them, and the core confirms each exactly."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain, islice, pairwise, product
from typing import Any

import numpy as np
from flint import fmpq

from ....common.arrays import Floats
from ....common.errors import InputError, Undecided
from ....symbolic.floats import in_floats
from ....symbolic.quantities.beliefs import FiniteBelief, beliefs_around, honest_report, simple_beliefs
from ....symbolic.quantities.lies import COARSE, FINE, Mover
from ....symbolic.quantities.rule import ADD_POSITIVE
from ....symbolic.terms import Term, node, number, subterms
from ...core import smt
from ...core.branches import Undefined
from ...search.lemmas import LAST_RESORT
from ..core import two_points
from ..core.problem import Problem, ReportPair
from ..core.slopes import part_in

_ROUNDING = 1e-14  # A gain below this share of the losses may be only rounding.
_MOST_CONFIRMED = 60  # Floats can mislead, as where a formula cancels. After so many false leads the search moves on.
_TINY, _MOST_TINY_STEPS = fmpq(1, 10**40), 200  # a move that floats cannot see, and how many of those are tried
_MOST_CONSTANTS = 12  # So many of the formula's numbers serve as landmarks, and so many cuts on each side of 0.
_LARGEST_LANDMARK = 10**300  # The search works in floats.
_MOVES_PER_BELIEF, _BELIEFS_FOR_TINY_STEPS = 2, 3
_SCALES = [fmpq(1), fmpq(10), fmpq(1, 10)]
_FAR_SCALES = [fmpq(10) ** k for k in (2, -2, 3, -3, 6, -6)]


class ExampleFinder:
    """A finder looks for examples against one rule, whose parameters each have one value.

    Making one raises `InputError` if the formula is seen to have no value somewhere.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, self.rule, self.target = problem, problem.rule, problem.settled(problem.rule.target)
        self._require_values()

    def _require_values(self) -> None:
        """Raise `InputError` if the formula has no value at one of some simple points. Positive ones come first."""
        values = [fmpq(x) for x in (1, 2, 0, -1, -2)] + self._landmarks
        for report, outcome in sorted(product(values, repeat=2), key=lambda point: min(point) <= 0):
            reports = [report if report in self.rule.ranges[name] else fmpq(1) for name in self.rule.reports]
            estimate = self._losses(self.problem.loss, list(map(float, reports)), float(outcome))
            if outcome in self.rule.ranges[self.rule.outcome] and not math.isfinite(estimate):
                try:
                    self.problem.loss_at(list(map(number, reports)), outcome)
                except Undefined as reason:
                    cause = ", as where code raises" if "Piecewise" in str(reason) and self.rule.title else ""
                    advice = "" if min(*reports, outcome) > 0 else ADD_POSITIVE
                    raise InputError(f"{reason}{cause}{advice}") from None
                except InputError:  # It has a value, which is only too large to write down.
                    continue

    def example(self, places: Sequence[int], advantage: int) -> ReportPair | None:
        """Return a lie that pays if `advantage` is 1, or a tie if it is 0. Only the reports in `places` are moved."""
        leads = chain(
            islice(self._from_floats(places, advantage), _MOST_CONFIRMED),
            self._from_z3(advantage),
            islice(self._by_tiny_steps(places), _MOST_TINY_STEPS) if advantage else (),
        )
        for example in leads:
            with suppress(Undecided, InputError):
                if self.problem.advantage(example) == advantage:
                    return example
        return None

    def _from_floats(self, places: Sequence[int], advantage: int) -> Iterator[ReportPair]:
        """Yield the moves that pay in floats or, for a tie, that lose no more than rounding. A quick pass is first."""
        least_gain = _ROUNDING if advantage else -_ROUNDING
        for is_thorough, place in product((False, True), places):
            own = node("add", *part_in(self.problem, self.problem.loss, self.problem.reports[place]))
            shares, landmarks = (COARSE + FINE, self._landmarks) if is_thorough else (COARSE, [])
            mover = Mover(self.target, self.rule.is_positive, partial(self._losses, own), shares, landmarks)
            for belief in self._beliefs(self.target.levels_at(place), is_thorough):
                for move in islice(mover.moves(belief, place, least_gain), _MOVES_PER_BELIEF):
                    yield ReportPair(*belief, move.honest, move.report)

    def _by_tiny_steps(self, places: Sequence[int]) -> Iterator[ReportPair]:
        """Yield moves that are too small for floats. One pays wherever the expected loss slopes at an honest report."""
        for place in places:
            levels, is_positive = self.target.levels_at(place), self.rule.is_positive
            simple = islice(simple_beliefs(levels, is_positive, fmpq(1), is_thorough=False), _BELIEFS_FOR_TINY_STEPS)
            near = (belief for x in self._landmarks for belief in islice(beliefs_around(x, levels, is_positive), 1))
            for belief, side in product(chain(simple, near), (1, -1)):
                if honest := honest_report(self.target, belief):
                    moved = [*honest[:place], honest[place] + number(side * _TINY), *honest[place + 1 :]]
                    yield ReportPair(belief.outcomes, belief.chances, honest, moved)

    def _beliefs(self, levels: list[fmpq], is_thorough: bool) -> Iterator[FiniteBelief]:
        """Yield beliefs to try. A flaw may show only at the scale of one of the formula's constants, or near one."""
        sizes = [_power_of_ten(size) for x in self._landmarks if x for size in (abs(x), 1 / abs(x))]
        for scale in dict.fromkeys([*sizes, *_SCALES, *_FAR_SCALES]) if is_thorough else _SCALES:
            yield from simple_beliefs(levels, self.rule.is_positive, scale, is_thorough)
        if is_thorough:
            yield from chain(*(beliefs_around(x, levels, self.rule.is_positive) for x in self._landmarks))

    def _losses(self, loss: Term, reports: Sequence[Floats | float], outcomes: Floats | float) -> Any:
        names = dict(zip([*self.rule.reports, self.rule.outcome], [*reports, outcomes], strict=True))
        return in_floats(loss, {name: np.asarray(value) for name, value in names.items()})

    @cached_property
    def _landmarks(self) -> list[fmpq]:
        """The places at which a branch changes, places between and beyond those, and the formula's own numbers."""
        space = self.problem.space(self.problem.loss)
        for report in *self.problem.reports, None:
            with suppress(Undecided, Undefined):
                space.pieces(*part_in(self.problem, self.problem.loss, report))
        constants = [x for line in space.lines for x in (line.args if line.op == "add" else ()) if x.op == "num"]
        cuts = sorted({side * x.value for x in constants for side in (1, -1)})[: _MOST_CONSTANTS * 2]
        numbers = [part.value for part in subterms(self.problem.loss) if part.op == "num"]
        oddest = sorted(numbers, key=lambda x: -x.height_bits())[:_MOST_CONSTANTS]
        between = [(a + b) / 2 for a, b in pairwise([2 * cuts[0], *cuts, 2 * cuts[-1]])] if cuts else []
        return [x for x in dict.fromkeys([*cuts, *between, *oddest]) if abs(x) < _LARGEST_LANDMARK]

    def _from_z3(self, advantage: int) -> Iterator[ReportPair]:
        """Yield z3's own example, if the loss is polynomial in pieces. It may have rounded the honest report."""
        with suppress(Undecided):
            solver = smt.solver_for(two_points.query(self.problem, not advantage), LAST_RESORT)
            if str(solver.check()) == smt.SAT:
                named = *two_points.OUTCOMES, two_points.CHANCE, two_points.HONEST, two_points.REPORT
                first, second, chance, honest, report = (smt.value_of(solver, each.name) for each in named)
                belief = FiniteBelief(*zip(*sorted([(first, chance), (second, 1 - chance)]), strict=True))
                yield ReportPair(*belief, [number(honest)], [number(report)])
                if exact := honest_report(self.target, belief):
                    yield ReportPair(*belief, exact, [number(report)])


def _power_of_ten(size: fmpq) -> fmpq:
    """Return a power of ten near a positive size, by counting digits, since the size may be too large for a float."""
    return fmpq(10) ** (len(str(size.p)) - len(str(size.q)))
