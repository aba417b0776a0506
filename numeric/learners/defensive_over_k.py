"""Defensive forecasting over K outcomes. The terms, and how they are updated, are those of the binary learner.

With weights that sum to 1, the experts' mixed gain under the outcome y is Σ wᵢ·exp(−ℓ_y(pᵢ)). A forecast whose own gain
is at least that, under every y, keeps the supermartingale from growing. The logarithm of the largest ratio between the
two is the round's slack. It is measured in every round, so regret ≤ (ln(1/prior) + Σ slack₊)/κ whatever κ is.
"""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ...common.errors import InputError, Undecided
from ...proofs.audit.constant import Constant
from ..arithmetic.base import Arithmetic, Real, compilable, compilable_apart
from ..arithmetic.floats import FLOATS, NEGLIGIBLE
from ..losses.interpreted_vectors import interpreted_rule
from ..losses.loss_vectors import GENERAL, VectorLosses, categorical_audit, vector_losses
from ..options import LearnerOptions
from ..settings import Settings
from . import defensive
from .algorithm import Bound, Rates
from .game import Totals
from .link_inverse import flatness, tabulate
from .terms import Terms, leading_regret, true_term
from .vector_game import Room, Vector, VectorGame
from .vector_substitution import substitute

if TYPE_CHECKING:
    from ...proofs.audit.categorical import CategoricalAudit

_NEARLY_ONE = 1 + 1e-9  # Below this, x − 1 stands in for ln x. It is quicker, and is never less.


@compilable
def predict(game: Any, terms: Terms, round: Any) -> Any:
    """Mix the experts' gains under each outcome, and return the forecast that best covers them all."""
    numbers, room = game.numbers, game.constants
    total, least = numbers.zero, numbers.infinity
    for y in range(len(room.mixed)):
        total = mixed = numbers.zero
        for j in range(len(round.experts)):
            weight = terms.weight[round.experts[j]]
            total, mixed = total + weight, mixed + weight * round.gains[y, j]
        room.mixed[y], least = mixed, min(least, mixed)
    if not (room.brier > 0 or room.log == 1):
        _start_from_mean(game, terms, round)
    if not least > 0 or numbers.is_tiny(least):
        total = _mix_with_care(game, terms, round)
    if len(round.experts):
        for y in range(len(room.mixed)):
            room.mixed[y] /= total
        substitute(game)
    return Vector(room.forecast)


@compilable
def _start_from_mean(game: VectorGame, terms: Terms, round: Any) -> None:
    """Put the experts' weighted sum in the forecast, as a start for a rule that has no closed form."""
    for y in range(len(game.constants.forecast)):
        chance = game.numbers.zero
        for j, i in enumerate(round.experts):
            chance += terms.weight[i] * round.forecasts[j, y]
        game.constants.forecast[y] = chance


@compilable_apart
def _mix_with_care(game: VectorGame, terms: Terms, round: Any) -> Real:
    """Mix the gains and the forecasts again, with weights renewed from the regrets, and return the total weight.

    This is for a round in which a sum may have underflowed. No outcome that a remaining expert allows is left at 0,
    since the learner could then lose infinitely much. With nobody present, the forecast is uniform.
    """
    numbers, room = game.numbers, game.constants
    leader, total = leading_regret(numbers, terms, round), numbers.zero
    floor = NEGLIGIBLE if numbers.is_tiny(numbers.zero) else numbers.zero  # Only floats can underflow.
    start = numbers.zero if len(round.experts) else numbers.one / len(room.mixed)
    for y in range(len(room.mixed)):
        room.mixed[y], room.forecast[y] = numbers.zero, start
    for j, i in enumerate(round.experts):
        weight = true_term(numbers, terms, i, leader)
        total += weight
        for y in range(len(room.mixed)):
            gain, chance = weight * round.gains[y, j], weight * round.forecasts[j, y]
            if weight > 0 and round.forecasts[j, y] > 0:
                gain, chance = max(gain, floor), max(chance, floor)
            room.mixed[y] += gain
            room.forecast[y] += chance
    return total


@compilable
def update(game: Any, terms: Terms, round: Any, score: Any, totals: Totals) -> None:
    """Measure the round's slack from the forecast's own losses, and then update the terms as with two outcomes."""
    numbers, room, ratio = game.numbers, game.constants, game.numbers.one
    if room.log != 1:
        game.evaluate(score.forecast.chances)
    for y in range(len(room.mixed)):
        gain = score.forecast.chances[y] if room.log == 1 else numbers.exp(-room.losses[y])
        if room.mixed[y] > ratio * gain:
            ratio = room.mixed[y] / gain if gain > 0 else numbers.infinity
    totals.slack += ratio - 1 if ratio < _NEARLY_ONE else numbers.log(ratio)
    defensive.update(game, terms, round, score, totals)


def bound(settings: Settings) -> Bound:
    """Regret ≤ ln(1/prior)/κ. The measured slack is added unless κ is proved to be within the mixability constant."""
    kappa, ends = settings.kappa or Fraction(0), _mixability(categorical_audit(settings.rule))
    return defensive.regret_bound(kappa)._replace(has_slack=not defensive.is_proved_safe(kappa, ends))


def rates(options: LearnerOptions, audited: Any, experts: int) -> Rates:
    """Choose κ. If the mixability constant is not proved, take that of the worst edge, which may be too high."""
    label, kappa = audited.rule.label, defensive.given_kappa(options, audited)
    if options.arithmetic == "exact" or options.selfish:
        raise InputError(
            "exact arithmetic and selfish experts are for two outcomes. With K, give a precision, for mpmath"
        )
    ends = _mixability(audited)
    if ends is None or ends.upper == 0:
        if kappa is None:
            fault = "is not mixable" if ends else "has a mixability constant that could not be estimated"
            raise InputError(f"{label} {fault}, so it has no default rate. Give kappa, for a bound with measured slack")
        return Rates(kappa=kappa)
    safe = defensive.safe_kappa(label, ends)
    best = safe if ends.exact is not None else Fraction(ends.upper)
    return Rates(kappa=defensive.checked_kappa(options, label, kappa, best, Fraction(ends.upper)))


def _mixability(audited: "CategoricalAudit") -> Constant | None:
    """Return an enclosure of the mixability constant, however wide, or None if not even that was proved."""
    with suppress(Undecided):
        return audited.mixability_ends
    return None


def _room(settings: Settings, numbers: Arithmetic) -> Room:
    """Return the rule's constants in this arithmetic, and new columns to work in."""
    losses, kind = vector_losses(settings.rule, settings.kappa), float if numbers is FLOATS else object
    numbers_of_form = map(numbers.constant, (losses.power, losses.brier, losses.log))
    offsets, odds, links = _constant_columns(losses, numbers)
    columns: list[Any] = [np.array(each, kind) for each in (offsets, odds, links)]
    working = np.zeros((len(Room._fields[Room._fields.index("forecast") :]), len(losses.offsets)), kind)
    return Room._make([losses.form, *numbers_of_form, numbers.one * flatness(odds, links), *columns, *working])


@lru_cache(maxsize=64)
def _constant_columns(losses: VectorLosses, numbers: Arithmetic) -> tuple[list[Real], ...]:
    """Return the offsets, and the table of the link. The table is empty unless the solver inverts the link."""
    offsets = list(map(numbers.constant, losses.offsets))
    if losses.form == GENERAL or losses.brier > 0 or losses.log == 1:
        return offsets, [], []
    return offsets, *tabulate(numbers, interpreted_rule(losses, numbers).link, list(map(numbers.constant, losses.cuts)))


ALGORITHM = replace(
    defensive.ALGORITHM,
    rates=rates,
    curves=lambda settings: vector_losses(settings.rule, settings.kappa),
    constants=_room,
    predict=predict,
    update=update,
    bound=bound,
    game=VectorGame,
)
