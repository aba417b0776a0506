"""Pooled WM: predict 1 if the weighted mean loss A₀ is at least A₁, and otherwise 0."""

from ..arithmetic.base import Poll, Real, compilable
from . import majority
from .algorithm import Game, Round
from .majority import Weights, mean_of


@compilable
def predict(game: Game[None], weights: Weights, round: Round) -> Real:
    numbers, experts, losses = game.numbers, round.experts, round.losses
    a0, a1 = mean_of(numbers, weights, experts, losses[0]), mean_of(numbers, weights, experts, losses[1])
    margin = a0.total - a1.total
    if not numbers.is_clear(margin, a0.mass):
        margin = numbers.settle(weights.weight, weights.debt, Poll(experts, losses[0], losses[1], numbers.half))
    return numbers.if_positive(-margin, 0 * numbers.one, numbers.one)


ALGORITHM = majority.algorithm(predict, majority.no_constants, reads_both_losses=True)
