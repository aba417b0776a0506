"""Set a learner's proved bound beside what it measured."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.arrays import Floats, Indices
from ..learners.algorithm import Bound
from ..result import Guarantee, History, RegretCertificate
from ..settings import Settings

RELATIVE_ROUNDING, ROUNDING_A_ROUND = 1e-9, 1e-12


class Standing(NamedTuple):
    """Each field has a row for each moment. All but the first four have a column for each expert."""

    rounds: NDArray[Any]
    learner_loss: NDArray[Any]
    average_loss: NDArray[Any]
    slack: NDArray[Any]
    expert_rounds: NDArray[Any]
    expert_losses: NDArray[Any]
    regrets: NDArray[Any]  # of the forecasts issued
    covered_regrets: NDArray[Any]  # of those that the theorem covers
    delays: NDArray[Any]
    weights: NDArray[Any]

    def in_floats(self) -> "Standing":
        return Standing(*(np.asarray(field, dtype=float) for field in self))


def check(bound: Bound, settings: Settings, standing: Standing) -> Guarantee:
    """At the last moment of a standing in floats."""
    limits, prior = _limits(bound, settings, standing), settings.float_prior
    i = _leading(standing.covered_regrets - limits, standing)[-1]
    rounding = RELATIVE_ROUNDING * limits[-1] + ROUNDING_A_ROUND * standing.rounds[-1] * (
        bound.unit if bound.ratio == 1 else 1
    )
    holds = bool((standing.covered_regrets[-1] <= limits[-1] + rounding).all())
    hers, regret, limit, delay = (
        float(x[-1, i]) for x in (standing.expert_losses, standing.regrets, limits, standing.delays)
    )
    inequality = bound.inequality.format(f"ln({len(prior)})" if prior.min() == prior.max() else "ln(1/prior)")
    own = hers + regret if math.isfinite(regret) else math.inf
    return Guarantee(
        holds,
        inequality,
        settings.names[i],
        own,
        hers + limit,
        regret,
        limit,
        bound.ratio,
        delay,
        float(standing.slack[-1]) if bound.has_slack else None,
    )


def history_of(bound: Bound | str, settings: Settings, past: Standing) -> History:
    limits = None if isinstance(bound, str) else _limits(bound, settings, past)
    against = (
        np.arange(len(past.rounds)),
        _leading(past.regrets if limits is None else past.covered_regrets - limits, past),
    )
    return History(
        rounds=past.rounds.astype(np.int64),
        learner_loss=past.learner_loss,
        regret=past.regrets[against],
        regret_bound=None if limits is None else limits[against],
        expert_losses=past.expert_losses,
        weights=past.weights,
        cost_of_delay=past.delays[against],
    )


def certificate_of(settings: Settings, standing: Standing, broken_round: int) -> RegretCertificate | None:
    """Each round multiplies Σ priorᵢ·exp(κ·regretᵢ) by e^F, so the sum itself gives ΣF."""
    if settings.kappa is None:
        return None
    kappa, log_prior = float(settings.kappa), np.log(settings.float_prior)
    terms = log_prior + kappa * standing.covered_regrets[-1]
    growth = float(terms.max() + np.log(np.exp(terms - terms.max()).sum()))
    return RegretCertificate(
        growth,
        float(((growth - log_prior) / kappa + standing.delays[-1]).max()),
        broken_round or None,
        float(standing.slack[-1]) if settings.categories else None,
    )


def _limits(bound: Bound, settings: Settings, standing: Standing) -> Floats:
    """On each expert's regret."""
    growing = (bound.ratio - 1) * standing.expert_losses if bound.ratio != 1 else np.zeros_like(standing.regrets)
    limits: Floats = growing - bound.unit * np.log(settings.float_prior)
    return limits + standing.slack[:, None] if bound.has_slack else limits


def _leading(values: Floats, standing: Standing) -> Indices:
    """At each moment, the expert with the largest value among those who have been present."""
    ranks = np.where(standing.expert_rounds > 0, np.maximum(values, np.finfo(float).min), -np.inf)
    found: Indices = ranks.argmax(axis=1)
    return found
