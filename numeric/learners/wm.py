"""Weighted Majority: predict 1 if the weighted mean report b is at least 1/2, and otherwise 0."""

from ..arithmetic.base import Real, compilable
from . import majority
from .algorithm import Game, Round
from .majority import Weights, excess, mean_of


@compilable
def predict(game: Game[None], weights: Weights, round: Round) -> Real:
    numbers = game.numbers
    b = mean_of(numbers, weights, round.experts, round.reports)
    return numbers.if_positive(-excess(numbers, weights, round, b, numbers.half), 0 * numbers.one, numbers.one)


ALGORITHM = majority.algorithm(predict, majority.no_constants)
