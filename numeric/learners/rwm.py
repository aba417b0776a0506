"""Randomized Weighted Majority: predict the weighted mean report b."""

from ..arithmetic.base import Real, compilable
from . import majority
from .algorithm import Game, Round
from .majority import Weights, mean_of


@compilable
def predict(game: Game[None], weights: Weights, round: Round) -> Real:
    b = mean_of(game.numbers, weights, round.experts, round.reports)
    return b.total / b.mass


ALGORITHM = majority.algorithm(predict, majority.no_constants)
