"""What the weighted-majority learners share (Roughgarden and Schrijvers, Definition 2).

After the outcome r, each weight is multiplied by 1 − η·ℓ_r(p). The learners differ in how they predict from the
weighted mean report b, or from the weighted mean losses A₀ and A₁.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from decimal import ROUND_CEILING
from fractions import Fraction
from functools import lru_cache
from typing import Any

from ...common.errors import InputError, Undecided
from ...proofs.audit import Audit, audit, binary_audit
from ...proofs.audit.binary import MajorityBound
from ...proofs.audit.constant import to_digits
from ...symbolic.rule import Rule
from ..arithmetic.base import Real, compilable
from ..forecasts.cells import whole
from ..losses.scaling import in_unit_range
from ..options import LearnerOptions
from ..rates import default_rate, read_rate
from ..settings import Settings
from .algorithm import Algorithm, Bound, Rates
from .game import Game, Round, Score, Totals
from .metrics import ABSOLUTE_LOSS
from .weights import Weights, is_valid, join, mean_of, rebalance, true_weights


@compilable
def update(game: Game[Any], weights: Weights, round: Round, score: Score, totals: Totals) -> None:
    """Multiply each weight by 1 − η·ℓ.

    An absent expert is charged the mean loss A. Dividing the weights of those present by 1 − η·A comes to the same.
    """
    losses, scale = round.losses[score.outcome], game.numbers.one
    if not round.has_everyone:
        scale = 1 / (1 - round.eta * mean_of(game, weights, round, losses).value())
    rate = scale * round.eta
    for j in range(len(round.experts)):
        weights.weight[round.expert(j)] *= scale - rate * losses[j]
    totals.drift += 2 * round.eta


def bound(settings: Settings) -> Bound | str:
    """The learner loses at most C·(B·(1 + η)·m + ln(1/prior)/η), where m is an expert's loss and the audit certifies
    B and C."""
    eta = settings.eta
    if not isinstance(eta, Fraction):
        return "The bound is proved for a constant eta only."
    if not (audit(settings.rule).is_proper or settings.selfish):
        return "The rule is not proved proper, so the reports need not be the beliefs that a bound would be about."
    try:
        proved = certified(settings.rule, settings.learner, settings.theta)
    except Undecided as error:
        return f"The bound's constants could not be certified: {error}"
    if math.inf in (proved.B, proved.C):
        return f"{settings.learner} has no finite worst-case ratio with this rule. Its audit shows which learners do."
    ratio, unit = proved.C * proved.B * (1 + eta), proved.C / eta
    multiple, constant = (to_digits(each, 6, ROUND_CEILING) for each in (ratio, unit))
    return Bound(float(ratio), float(unit), f"loss ≤ {multiple}·(the expert's) + {constant}·{{}}")


@lru_cache(maxsize=256)
def certified(rule: Rule, learner: str, theta: Fraction | None = None) -> MajorityBound:
    return binary_audit(rule).majority(learner, theta)


def rates(options: LearnerOptions, audited: Audit, experts: int) -> Rates:
    label, learner = audited.rule.label, options.learner
    if not audited.is_proper and not (options.reports_given or (options.selfish and audited.witness)):
        fault = f"is improper: {audited.witness}" if audited.witness else "could not be proved proper"
        raise InputError(
            f"{label} {fault.rstrip('.')}. Use a proper rule such as brier, or say that the forecasts are selfish "
            "experts' beliefs (--selfish, or selfish=True), or reports that are already given "
            "(--reports-given, or reports_given=True)"
        )
    if not binary_audit(audited).bounded:
        raise InputError(
            f"{label} is unbounded, so {learner}'s factor 1 − η·loss could be negative. "
            "Use a bounded rule such as brier or spherical, or the learner defensive"
        )
    if options.eta is not None:
        return Rates(read_rate(options.eta))
    if options.horizon is None:
        raise InputError(f"{learner} needs its rate eta, or a horizon (the number of rounds expected) to choose it by")
    return Rates(default_rate(experts, whole("horizon", options.horizon, 1, 10**18)))


def algorithm(predict: Callable[[Game[Any], Weights, Round], Real], **changes: Any) -> Algorithm[Any, Weights]:
    """Declare the majority learner that predicts in this way. `changes` replace any other fields."""
    shared = Algorithm(
        metric=ABSOLUTE_LOSS,
        bound=bound,
        options=("eta",),
        rates=rates,
        curves=lambda settings: in_unit_range(settings.rule, settings.selfish),
        constants=lambda settings, numbers: None,
        columns=Weights,
        start=lambda prior: Weights._make([prior, 0 * prior]),
        weights=true_weights,
        join=join,
        is_valid=is_valid,
        predict=predict,
        update=update,
        tidy=rebalance,
        reads_both_losses=False,
    )
    return replace(shared, **changes)
