"""Set a learner's proved bound beside what it measured, or say why it has none."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.errors import Undecided
from ..proofs.audit import audit
from ..proofs.exact import compare
from .engine import Engine
from .formulas import rational
from .ledger import BROKEN_ROUND, LOG_PRIOR, REGRET
from .result import Floats, Guarantee, RegretCertificate
from .scaling import constants_for
from .settings import Settings
from .standing import Standing


@dataclass(frozen=True)
class Bound:
    """Over the rounds in which an expert is present, the learner loses at most ratio·(her loss) + unit·ln(1/prior)."""

    ratio: float
    unit: float
    surprises: Floats  # ln(1/prior), for each expert
    inequality: str

    def on_regrets(self, standing: Standing) -> Floats:
        growing = (self.ratio - 1) * standing.expert_losses if self.ratio != 1 else np.zeros_like(standing.regrets)
        bounds: Floats = growing + self.unit * self.surprises
        return bounds

    def tightest(self, standing: Standing) -> NDArray[np.intp]:
        return leading(standing.regrets - self.on_regrets(standing), standing)

    def check(self, standing: Standing, names: tuple[str, ...]) -> Guarantee:
        """At the last moment of a standing in floats."""
        regrets, bounds, i = standing.regrets[-1], self.on_regrets(standing)[-1], self.tightest(standing)[-1]
        rounding = 1e-9 * bounds + 1e-13 * standing.rounds[-1] * (self.unit if self.ratio == 1 else 1)
        loss, regret, bound = float(standing.expert_losses[-1, i]), float(regrets[i]), float(bounds[i])
        holds, own = bool((regrets <= bounds + rounding).all()), loss + regret if math.isfinite(regret) else math.inf
        return Guarantee(holds, self.inequality, names[i], own, loss + bound, regret, bound, self.ratio)


def leading(values: Floats, standing: Standing) -> NDArray[np.intp]:
    """At each moment, the expert with the largest value among those who have been present."""
    ranks = np.where(standing.expert_rounds > 0, np.maximum(values, np.finfo(float).min), -np.inf)
    found: NDArray[np.intp] = ranks.argmax(axis=1)
    return found


def bound_for(settings: Settings) -> Bound | str:
    """The proved bound, or a sentence that says why there is none."""
    facts, prior, eta = audit(settings.rule), settings.prior, settings.eta
    surprises = -np.log([share.numerator / share.denominator for share in prior])
    surprise = f"ln({len(prior)})" if (surprises == surprises[0]).all() else "ln(1/prior)"
    try:
        if (kappa := settings.kappa) is not None:
            _check_mixable(facts.constant("mixability"), kappa)
            premise = ", if the second-guessing experts are continuous" if settings.second_guessers else ""
            return Bound(1, float(1 / kappa), surprises, f"regret ≤ {surprise}/{float(kappa):.10g}{premise}")
        if settings.learner == "wsu":
            return "No bound is proved for wsu's absolute loss."
        if not isinstance(eta, Fraction):
            return "The bound is proved for a constant eta only."
        if not (facts.is_proper or settings.selfish):
            return "The rule is not proved proper, so the reports need not be the beliefs that a bound would be about."
        proved = constants_for(settings.rule, settings.learner, settings.theta)
    except Undecided as error:
        return f"The bound's constants could not be certified: {error}"
    if math.inf in (proved.B, proved.C):
        return f"{settings.learner} has no finite worst-case ratio with this rule. Its audit shows which learners do."
    ratio, unit = float(proved.C * proved.B * (1 + eta)), float(proved.C / eta)
    return Bound(ratio, unit, surprises, f"loss ≤ {ratio:.6g}·(the expert's) + {unit:.6g}·{surprise}")


def _check_mixable(mixability: Any, kappa: Fraction) -> None:
    if kappa > mixability.lower and (mixability.exact is None or compare(rational(kappa), mixability.exact) > 0):
        raise Undecided(f"kappa = {kappa} is not proved to be within the mixability constant")


def certificate_of(engine: Engine) -> RegretCertificate | None:
    """Each round multiplies Σ priorᵢ·exp(κ·regretᵢ) by e^F, so the sum itself gives ΣF."""
    kappa, count = engine.settings.kappa, len(engine.settings.prior)
    if kappa is None:
        return None
    log_prior, regrets = np.asarray(engine.book[[LOG_PRIOR, REGRET], :count], dtype=float)
    growth = float(np.logaddexp.reduce(log_prior + regrets))
    return RegretCertificate(growth, float((growth - log_prior.min()) / kappa), int(engine.tally[BROKEN_ROUND]) or None)
