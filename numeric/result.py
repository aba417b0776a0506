"""What a run returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import ROUND_CEILING
from fractions import Fraction
from functools import cached_property
from textwrap import shorten
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..common.arrays import Floats
from ..common.display import displayed, for_any_encoding
from ..proofs.audit.constant import to_digits
from ..symbolic.rule import Rule
from .arithmetic.exact import Enclosure as Enclosure
from .forecasts.record.events import Record
from .learners import algorithm_of
from .learners.metrics import Metric
from .state import State

_ROUNDING = 1e-12  # A cost of delay below this is not worth a sentence.


# In mpmath, an `mpf` stands in for the float. In exact arithmetic, the only float is `math.inf`. `float()` takes all.
Number = float | Fraction | Enclosure


@dataclass(frozen=True)
class Guarantee:
    """A proved bound beside what was measured. `str()` says it in a sentence.

    There is one bound for each expert, over the rounds in which she was present. `holds` covers them all, and the
    figures are those for `expert`, whose bound is nearest to being reached. The theorem is about real numbers, so
    `holds` allows a relative 1e-9 for rounding.

    The theorem covers forecasts that are made from the record as it now stands, with every earlier outcome known.
    `cost_of_delay` is what the forecasts that were really issued lost beyond those. So `holds` says that
    regret ≤ `regret_bound` + `cost_of_delay`.
    """

    holds: bool
    inequality: str  # the theorem with this run's constants, such as "regret ≤ ln(4)/2"
    expert: str
    loss: float  # the learner's, on the forecasts that it issued
    bound: float  # on `loss`
    regret: float  # `loss` less the expert's
    regret_bound: float
    ratio: float  # the multiple of the expert's loss in the bound; 1 for `defensive`
    cost_of_delay: float = 0.0  # measured, not promised
    slack: float | None = None  # measured too, and part of both bounds, with K outcomes, where it is not known to be 0

    @for_any_encoding
    def __str__(self) -> str:
        measured = f"regret {self.regret:.6g}" if self.ratio == 1 else f"loss {self.loss:.6g}"
        limit = self.regret_bound if self.ratio == 1 else self.bound
        verdict = "is within" if self.holds else "EXCEEDS"
        terms, caveat = self.inequality, ""
        if self.slack is not None:
            terms += f" + a slack of {self.slack:.3g}"
            caveat = " The slack is measured, not promised."
        claim = f"Against {self.expert}, the learner's {measured} {verdict} the bound {limit:.6g} ({terms})"
        if abs(self.cost_of_delay) <= _ROUNDING * max(1, self.regret_bound):
            return f"{claim}.{caveat}"
        return (
            f"{claim} plus a cost of delay of {self.cost_of_delay:.6g}. That cost is measured, not promised: "
            f"some forecasts were issued before earlier outcomes, or corrections, were known.{caveat}"
        )


@dataclass(frozen=True)
class RegretCertificate:
    """What a defensive run shows about itself, with no premise: root-finding error and rounding are in it.

    `growth` is the logarithm of the supermartingale's final value, Σ priorᵢ·exp(κ·regretᵢ). Regret against an expert is
    at most (ln(1/her prior) + growth)/κ plus the cost of delay, and `regret_bound` is the largest of those. The theorem
    says that growth ≤ 0.
    `broken_round`, counted from 1, is the first round in which no forecast was found that stops the growth under both
    outcomes, which means that a second-guessing expert is discontinuous.
    `slack`, with K outcomes, adds up the most by which each round's forecast could have raised growth/κ.
    """

    growth: float
    regret_bound: float
    broken_round: int | None
    slack: float | None = None

    @for_any_encoding
    def __str__(self) -> str:
        certified = f"The run itself certifies regret ≤ {to_digits(self.regret_bound, 6, ROUND_CEILING)}."
        if self.broken_round is None:
            return certified
        return f"{certified} A premise broke in round {self.broken_round}: a second-guessing expert is discontinuous."


@dataclass(frozen=True)
class History:
    """The run at its checkpoints, in floats: one entry, or one row of experts, for each.

    `regret`, `regret_bound` and `cost_of_delay` are against the expert whose bound is nearest at that checkpoint.
    With no guarantee, `regret_bound` is None and `regret` is the largest.
    """

    rounds: NDArray[np.int64]  # how many rounds had been learned from
    learner_loss: Floats
    regret: Floats
    regret_bound: Floats | None
    expert_losses: Floats
    weights: Floats
    cost_of_delay: Floats


class Published(NamedTuple):
    """A run's whole record, with each event's published forecast and draw. The reports cover all of it."""

    record: Record
    predictions: Any
    draws: NDArray[np.int8] | None


class Summary(NamedTuple):
    """A summary has the parts of a `Run` that are worked out from its accounts. `Run` says what each one is."""

    learner_loss: Number
    average_loss: Number | None
    regret: Number
    guarantee: Guarantee | str  # or the reason why there is none
    certificate: RegretCertificate | None
    history: History | None
    columns: Mapping[str, NDArray[Any]]  # the figures for each expert, as arrays. Naming many experts is slow.


@dataclass(frozen=True, repr=False, eq=False)
class Run:
    """A learner's record. After a resumed run, the totals cover the earlier rounds too.

    Losses are in the learner's `metric`: for `defensive` its rule's loss as typed (a score is negated), and for the
    others expected absolute loss.
    An expert's loss and the regret against her cover the rounds in which she was present.
    """

    learner: str
    rule: Rule
    arithmetic: str
    eta: Fraction | str | None  # text when it is a formula in the round t
    theta: Fraction | None
    kappa: Fraction | None
    experts: tuple[str, ...]
    categories: tuple[str, ...] | None  # With K outcomes, each prediction has a probability for each of these.
    rounds: int  # the rounds learned from. Rows without an outcome do not count.
    state: State
    # One for each row given: an array of floats, or a list in the other arithmetics. NaN where the row was skipped.
    predictions: Any
    # In floats the summary waits until it is wanted, since a guarantee may need constants that are slow to prove.
    _summarised: Summary | Callable[[], Summary]
    skipped: int = 0  # rows that the state had already learned from
    resumed_after: int = 0  # how many of `rounds` came from the state
    draws: NDArray[np.int8] | None = None  # with a seed, 0 or 1 for each row; −1 where it was skipped
    corrections: tuple[str, ...] = ()  # a sentence for each event that this run corrected
    _published: Published | None = None  # if the run had keys or dates

    @property
    def learner_loss(self) -> Number:
        return self._summary.learner_loss

    @property
    def average_loss(self) -> Number | None:
        """The loss of the plain mean of those present, or None after a state that did not record it."""
        return self._summary.average_loss

    @property
    def regret(self) -> Number:
        """The largest of `regrets`, among experts who were ever present."""
        return self._summary.regret

    @property
    def guarantee(self) -> Guarantee | None:
        """The proved bound beside what was measured, or None where nothing is proved."""
        return None if isinstance(found := self._summary.guarantee, str) else found

    @property
    def why_no_guarantee(self) -> str | None:
        """A sentence, when `guarantee` is None."""
        return found if isinstance(found := self._summary.guarantee, str) else None

    @property
    def certificate(self) -> RegretCertificate | None:
        """What the run shows about itself. Only `defensive` has one."""
        return self._summary.certificate

    @property
    def history(self) -> History | None:
        """The run at its checkpoints, if `history` was asked for."""
        return self._summary.history

    @property
    def metric(self) -> Metric:
        """What the learner is judged by. `metric.words(rule)` names it."""
        return algorithm_of(self.state.settings).metric

    @cached_property
    def expert_losses(self) -> dict[str, Number]:
        return self._by_name("expert_losses")

    @cached_property
    def weights(self) -> dict[str, Number]:
        """Each expert's share of the weight. The shares sum to 1."""
        return self._by_name("weights")

    @cached_property
    def regrets(self) -> dict[str, Number]:
        return self._by_name("regrets")

    @cached_property
    def expert_rounds(self) -> dict[str, int]:
        """The number of rounds in which each expert was present."""
        return self._by_name("expert_rounds")

    @cached_property
    def _summary(self) -> Summary:
        return self._summarised() if callable(self._summarised) else self._summarised

    def _by_name(self, column: str) -> dict[str, Any]:
        return dict(zip(self.experts, self._summary.columns[column].tolist(), strict=True))

    def __repr__(self) -> str:
        figures = f"loss {float(self.learner_loss):.6g}, regret {float(self.regret):.6g}"
        rounds = "1 round" if self.rounds == 1 else f"{self.rounds} rounds"
        return f"<Run of {self.learner} with {shorten(self.rule.label, 60)}: {rounds}, {figures}>"

    @for_any_encoding
    def __str__(self) -> str:
        return displayed(self, "run.wording.run_text")

    def _repr_html_(self) -> str:
        return displayed(self, "run.page.run_in_notebook")
