"""Answer the core's requests for evidence by searching."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import Any

from flint import fmpq

from ...common.errors import Undecided
from ...symbolic.terms import Term
from ..core.algebra import proves
from ..core.kernel import Goal, Kernel
from ..core.ratios import Ratios
from ..core.shape import Shape
from .cuts import find_cuts
from .envelopes import propose_envelope, propose_link, propose_peak, propose_theta
from .families import Generaliser
from .flaws import propose_flaw
from .hull import Hull
from .lemmas import propose_lemma
from .response import propose_near_response, propose_response
from .scan import Scan, propose_best_report, propose_supremum
from .stakes import propose_gain, propose_sandbagging

_ROUNDS = 8  # each samples more closely where the last one's proposal turned out false


class Search:
    """One search serves one kernel."""

    def __init__(self) -> None:
        self.violations: list[fmpq] = []
        self._extra: tuple[fmpq, ...] = ()
        self._tried: set[str | tuple[Goal, tuple[Term, ...]]] = set()  # and failed
        self._memory: dict[Term, Any] = {}
        self._scan = cache(lambda kernel, shape, extra: Scan(kernel, shape, extra, self._memory))
        self.generaliser = cache(lambda kernel: Generaliser(kernel, Search))
        self._hull = cache(lambda scan: Hull(scan, lambda row: row.report, lambda row: row.loss0))

    def scan(self, kernel: Kernel, shape: Shape) -> Scan:
        return self._scan(kernel, shape, self._extra)

    def hull(self, kernel: Kernel, shape: Shape) -> Hull:
        return self._hull(self.scan(kernel, shape))

    def propose(self, kernel: Kernel, name: str, topic: str, *context: Any) -> Iterable[Any]:
        if topic == "cuts":
            return [find_cuts(kernel, *context)]
        if topic == "lemma":
            return self._lemma(kernel, *context)
        if topic == "flaw":
            return propose_flaw(kernel, *context)
        if kernel.ranges:
            return self.generaliser(kernel).propose(name, topic, *context)

        def hulls(ratios: Ratios) -> list[Hull]:
            return [self.hull(kernel, view) for view in ratios.views[: 1 if ratios.is_symmetric else 2]]

        searches: dict[str, Callable[..., Iterator[Any]]] = {
            "supremum": lambda shape, quotient: propose_supremum(self.scan(kernel, shape), quotient),
            "envelope": lambda shape, x: propose_envelope(self.hull(kernel, shape), x),
            "theta": lambda ratios: self._settled(propose_theta(hulls(ratios)), ratios),
            "link": lambda ratios: propose_link(hulls(ratios)),
            "peak": lambda ratios: propose_peak(self.scan(kernel, ratios.shape)),
            "response": lambda shape: propose_response(self.scan(kernel, shape)),
            "near response": lambda shape: propose_near_response(self.scan(kernel, shape)),
            "best report": lambda shape, belief: propose_best_report(self.scan(kernel, shape), belief),
            "gain": lambda shape, legal: propose_gain(self.scan(kernel, shape), legal),
            "sandbagging": lambda shape, *rest: propose_sandbagging(self.scan(kernel, shape), *rest),
        }
        return () if name in self._tried else self._persist(kernel, name, lambda: searches[topic](*context))

    def refused(self, name: str, reason: Undecided) -> None:
        """A proposal that fails just makes way for the next."""

    def _settled(self, proposals: Iterator[Any], ratios: Ratios) -> Iterator[Any]:
        """A θ found on hulls that turn out to be wrong still gives true bounds, but loose ones, so it is dropped."""
        for evidence in proposals:
            extra = self._extra
            proves(partial(ratios.theta_terms, ratios.kernel.constant(evidence["theta"])))
            if self._extra != extra:
                return
            yield evidence

    def _lemma(self, kernel: Kernel, goal: Goal, tight: Iterable[Term]) -> Iterator[Any]:
        if (key := (goal, tuple(tight))) not in self._tried:
            yield from propose_lemma(kernel, *key, self.violations)
            kernel.spend(0)  # a goal that merely ran out of budget may be tried again
            self._tried.add(key)

    def _persist(self, kernel: Kernel, name: str, search: Callable[[], Iterator[Any]]) -> Iterator[Any]:
        for _ in range(_ROUNDS):
            seen, extra = len(self.violations), self._extra
            for evidence in search():
                with kernel.reserving(kernel.steps // 3):  # so that a hard proposal leaves something for an easier one
                    yield evidence
            self._extra += tuple(sorted(set(self.violations[seen:][-2:]) - set(self._extra)))
            if self._extra == extra:
                break
        self._tried.add(name)
