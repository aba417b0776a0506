"""Defensive forecasting (Vovk, 2007): choose each forecast so that S = Σ priorᵢ·exp(κ·regretᵢ) cannot grow.

S starts at 1. If it never grows then no term exceeds 1, which says that regretᵢ ≤ ln(1/priorᵢ)/κ for every expert i.
The losses here are already multiplied by κ, and a *gain* is exp(−loss). A round goes like this:

1. `predict` adds up the experts' gains under each outcome, weighted by their terms of S, and picks the forecast.
2. The outcome comes, and `update` multiplies each expert's term by her gain over the learner's.
3. The runtime enters the losses and the regrets in its accounts (`metrics.py`).

`runs/loop.py` calls the three in turn, and `runs/summary.py` divides the regrets by κ again to report them.

An absent expert is taken to agree with the learner, so her term stands still. One with an infinite loss drops out for
good. `terms.py` keeps underflow out of all this, and `substitution.py` solves the equation in `predict`.
"""

import math
from decimal import ROUND_FLOOR
from fractions import Fraction
from functools import lru_cache
from typing import Any

from ...common.errors import InputError, Undecided
from ...proofs.audit import Audit, audit, binary_audit
from ...proofs.audit.comparing import compare
from ...proofs.audit.constant import Constant, to_digits
from ..arithmetic.base import Real, compilable
from ..forecasts.cells import read_number, shown
from ..losses.curves import rational
from ..losses.scaling import times_kappa
from ..options import LearnerOptions
from ..rates import LEAST_RATE
from ..settings import Settings, digits_of
from .algorithm import Algorithm, Bound, Rates
from .game import Game, Round, Score, Totals
from .metrics import RULE_LOSS
from .substitution import Form, form_of, substitute
from .terms import Terms, is_valid, join, learners_gain, needs_care, predict_with_care, renew, true_terms

# A forecast loses a digit for each power of ten that κ is below the mixability constant. It must keep this many.
_DIGITS_KEPT = 7


@compilable
def predict(game: Game[Form], terms: Terms, round: Round) -> Real:
    """Return the forecast p at which S would change alike under both outcomes.

    After the forecast p, S becomes no/gain₀(p) if the outcome is 0, and yes/gain₁(p) if it is 1. Those are equal where
    ℓ₀(p) − ℓ₁(p) = ln(yes/no). The rule is κ-mixable, which is to say that at this p neither is above the old S.
    """
    no = yes = game.numbers.zero
    for j in range(len(round.experts)):
        i = round.expert(j)
        no += terms.weight[i] * round.gains[0][j]
        yes += terms.weight[i] * round.gains[1][j]
    if needs_care(game, round, no, yes):
        return predict_with_care(game, terms, round)
    return substitute(game, no, yes, game.numbers.zero, game.numbers.one)


@compilable
def update(game: Game[Form], terms: Terms, round: Round, score: Score, totals: Totals) -> None:
    """Multiply each expert's term by her gain over the learner's.

    The learner's loss is infinite only if all who remain, and are present, were as certain and as wrong. Such a round
    changes no term, so someone always remains.
    """
    if score.loss < game.numbers.infinity:
        gains, scale = round.gains[score.outcome], 1 / learners_gain(game, round, score, totals)
        for j in range(len(round.experts)):
            terms.weight[round.expert(j)] *= gains[j] if round.has_everyone else gains[j] * scale


def bound(settings: Settings) -> Bound | str:
    """Regret ≤ ln(1/prior)/κ, for κ up to the mixability constant (Theorem 3)."""
    kappa = settings.kappa or Fraction(0)
    try:
        audited = audit(settings.rule)
        safe, _ = _mixability(audited)
        if kappa > safe and not is_proved_safe(kappa, audited.constant("mixability")):
            raise Undecided(f"kappa = {kappa} is not proved to be within the mixability constant")
    except Undecided as error:
        return f"The bound's constants could not be certified: {error}"
    premise = ", if the second-guessing experts are continuous" if settings.second_guessers else ""
    return regret_bound(kappa, premise)


def regret_bound(kappa: Fraction, premise: str = "") -> Bound:
    return Bound(1, float(1 / kappa), f"regret ≤ {{}}/{to_digits(kappa, 10, ROUND_FLOOR)}{premise}")


def is_proved_safe(kappa: Fraction, mixability: Constant | None) -> bool:
    """Return whether κ is proved to be at most the mixability constant."""
    if mixability is None:
        return False
    exact = mixability.exact
    return kappa <= mixability.lower or (exact is not None and compare(rational(kappa), exact) <= 0)


def safe_kappa(label: str, mixability: Constant | None) -> Fraction:
    """Return the greatest rate that is proved safe: the mixability constant, rounded down unless it is rational."""
    if mixability is None or mixability.upper == math.inf:
        raise InputError(f"{label} gives every report the same loss, so there is nothing to learn. Try brier")
    if (exact := mixability.exact) is not None and exact.is_Rational:
        return Fraction(int(exact.p), int(exact.q))
    return Fraction(mixability.lower)


def rates(options: LearnerOptions, audited: Audit, experts: int) -> Rates:
    kappa = given_kappa(options, audited)
    try:
        best, at_most = _mixability(audited)
    except Undecided as error:
        if kappa is None:
            raise Undecided(f"{error}. Give kappa to run without a guarantee") from None
        return Rates(kappa=kappa)
    return Rates(kappa=checked_kappa(options, audited.rule.label, kappa, best, at_most))


def given_kappa(options: LearnerOptions, audited: Audit) -> Fraction | None:
    """Check that the rule is proper, and return the κ that the user gave, if any."""
    if not audited.is_proper:
        fault = f"is improper: {audited.witness}" if audited.witness else "could not be proved proper"
        other = "brier" if audited.rule.is_categorical else "its standard form, or brier"
        raise InputError(f"{audited.rule.label} {fault.rstrip('.')}. defensive needs a proper rule: try {other}")
    if options.eta is not None and options.kappa is not None:
        raise InputError("defensive has one rate: give kappa or eta, not both")
    given = options.kappa if options.eta is None else options.eta
    kappa = None if given is None else read_number(given)
    if given is not None and (kappa is None or not LEAST_RATE <= kappa <= 1 / LEAST_RATE):
        raise InputError(f"kappa must be above 0, and from 1e-300 to 1e300, not {shown(given)}")
    return kappa


def checked_kappa(
    options: LearnerOptions, label: str, kappa: Fraction | None, best: Fraction, at_most: Fraction
) -> Fraction:
    """Return the κ that was given, once it is seen to be usable, or else the `best` one."""
    given = shown(options.kappa if options.eta is None else options.eta)
    if kappa is None and not LEAST_RATE <= best <= 1 / LEAST_RATE:
        raise InputError(f"the mixability constant of {label} is not from 1e-300 to 1e300: rescale the rule")
    if kappa is not None and kappa > at_most:
        raise InputError(f"kappa is {given}, above the mixability constant {float(at_most):.10g} of {label}")
    if kappa is not None and options.arithmetic != "exact" and kappa * 10 ** (digits_of(options) - _DIGITS_KEPT) < best:
        raise InputError(
            f"kappa is {given}, so small that rounding would decide the forecasts: raise it, or the precision"
        )
    return kappa or best


@lru_cache(maxsize=256)
def _mixability(audited: Audit) -> tuple[Fraction, Fraction]:
    """Return the mixability constant twice: rounded down unless it is rational, and rounded up."""
    label, mixability = audited.rule.label, audited.constant("mixability")
    safe = safe_kappa(label, mixability)
    if mixability is None or mixability.upper == 0:
        other = "the learner link-rwm" if binary_audit(audited).bounded else "the rule log"
        raise InputError(f"{label} is not mixable, so defensive has no rate at which it is safe. Try {other}")
    if not binary_audit(audited).continuous:
        raise InputError(
            f"{label} charges extra for a report of exactly 0 or 1, and defensive needs a loss with no jump. "
            "Leave that single point out of the formula, or try the learner link-rwm"
        )
    if safe == 0:
        raise Undecided(f"{label} could not be proved mixable")
    return safe, Fraction(mixability.upper)


ALGORITHM = Algorithm[Any, Terms](
    metric=RULE_LOSS,
    bound=bound,
    options=("eta", "kappa"),
    rates=rates,
    curves=lambda settings: times_kappa(settings.rule, settings.kappa),
    constants=lambda settings, numbers: form_of(times_kappa(settings.rule, settings.kappa), numbers),
    columns=Terms,
    start=lambda prior: Terms._make([prior, prior, 0 * prior]),
    weights=true_terms,
    join=join,
    is_valid=is_valid,
    predict=predict,
    update=update,
    tidy=renew,
    shared_accounts=("regret",),
    has_supermartingale=True,
)
