"""A metric is what a learner is judged by: absolute loss, or the loss of its own rule.

The runtime charges every round through the learner's metric, and works out the regret from those charges. A learner
only names its metric, so it cannot report a wrong regret.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import sympy as sp

from ...common.arrays import Floats, Indices
from ...common.errors import InputError
from ...symbolic.rule import Rule
from ..arithmetic.base import Column, Real, compilable
from ..losses.curves import Scale
from .game import Game, Round, Score, Totals

ArrayLoss = Callable[[Floats, Indices], Floats]  # from forecasts and their outcomes to their losses


class Accounts(NamedTuple):
    """The runtime's accounts of each expert, over the rounds in which she was present, on the learner's scale.

    `zeros`, `ones` and `learner_loss` leave out the rounds with everyone present, which `Totals` counts just once.
    """

    loss: Column
    delay: Column  # the loss of the forecasts issued, less the loss of those that the theorem covers
    zeros: Column  # how many rounds had the first outcome
    ones: Column  # how many rounds had any other
    learner_loss: Column  # Absolute loss keeps the learner's loss, and subtracts hers at the end.
    regret: Column  # A rule's loss can be infinite, so its regret is added up round by round.


@dataclass(frozen=True, kw_only=True)
class Metric:
    accounts: tuple[str, ...]  # the fields of `Accounts` that a state holds
    loss: Callable[[Game[Any], int, Real], Real]  # the loss of one forecast under an outcome
    charge: Callable[[Game[Any], Accounts, Totals, Round, Score], None]  # enters a round in the accounts
    regrets: Callable[[Mapping[str, Floats], Mapping[str, Any]], Floats]  # reads them off the accounts and totals
    scale: Callable[[Scale | None], Scale]  # picks the way back to the user's units, given that of the rule's curves
    array_loss: Callable[[ArrayLoss], ArrayLoss]  # picks the loss of many forecasts, given the rule's
    words: Callable[[Rule], str]  # what reports call the loss
    rewards_extremes: bool  # whether rounding a calibrated forecast to 0 or 1 lowers its loss


@compilable
def _absolute_loss(game: Game[Any], outcome: int, forecast: Real) -> Real:
    return abs(forecast - outcome)


@compilable
def _charge_absolute_loss(game: Game[Any], accounts: Accounts, totals: Totals, round: Round, score: Score) -> None:
    total, count = game.numbers.zero, len(round.forecasts)
    for j in range(len(round.experts)):
        loss = abs(round.forecasts[j] - score.outcome)
        accounts.loss[round.expert(j)] += loss
        total += loss
    totals.average_loss += total / count if count else game.numbers.half  # The mean forecast loses the mean loss.
    if round.has_everyone:
        totals.common_loss += score.loss
    else:
        for i in round.experts:
            accounts.learner_loss[i] += score.loss


@compilable
def _rule_loss(game: Game[Any], outcome: int, forecast: Real) -> Real:
    return game.loss(outcome, forecast)


@compilable
def _charge_rule_loss(game: Game[Any], accounts: Accounts, totals: Totals, round: Round, score: Score) -> None:
    losses, infinity = round.losses[score.outcome], game.numbers.infinity
    totals.average_loss += game.loss(score.outcome, game.mean(round.forecasts))
    for j in range(len(round.experts)):
        i = round.expert(j)
        accounts.loss[i] += losses[j]
        accounts.regret[i] = with_difference(accounts.regret[i], score.loss, losses[j], infinity)


@compilable
def with_difference(total: Real, loss: Real, other: Real, infinity: Real) -> Real:
    """Return total + (loss − other). Two infinite losses count as level, and an infinite total stays as it is."""
    if isinstance(total, float):  # In floats, just those cases give NaN, and one test is quicker than three.
        moved = total + (loss - other)
        return moved if moved == moved else total
    is_defined = (loss < infinity or other < infinity) and abs(total) < infinity
    return total + (loss - other) if is_defined else total


def _rule_scale(scale: Scale | None) -> Scale:
    if scale is None:
        raise InputError("a learner that is judged by its rule cannot take selfish experts: give their reports")
    return scale


ABSOLUTE_LOSS = Metric(
    accounts=("loss", "delay", "learner_loss", "zeros", "ones"),
    loss=_absolute_loss,
    charge=_charge_absolute_loss,
    regrets=lambda accounts, totals: totals["common_loss"] + accounts["learner_loss"] - accounts["loss"],
    scale=lambda _: Scale(sp.S.One, (sp.S.Zero, sp.S.Zero), (sp.S.Zero, sp.S.Zero)),
    array_loss=lambda _: lambda forecasts, outcomes: abs(forecasts - outcomes),
    words=lambda rule: "expected absolute loss",
    rewards_extremes=True,
)
RULE_LOSS = Metric(
    accounts=(*ABSOLUTE_LOSS.accounts, "regret"),
    loss=_rule_loss,
    charge=_charge_rule_loss,
    regrets=lambda accounts, totals: accounts["regret"],
    scale=_rule_scale,
    array_loss=lambda by_rule: by_rule,
    words=lambda rule: "loss" if rule.kind == "loss" else "loss (minus the score)",
    rewards_extremes=False,
)
