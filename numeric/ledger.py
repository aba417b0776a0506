"""Where a learner keeps its numbers: `book` has a row for each name below and a column for each expert.

Two plain arrays are what compiled and interpreted code can both update in place.
"""

from typing import Any, TypeAlias

# Whatever the arithmetic in use computes with: a float, four floats at once, an mpmath number, a rational or a ball.
Real: TypeAlias = Any
Array: TypeAlias = Any

WEIGHT = 0
DEBT = 1  # In floats, a majority learner's true weight is WEIGHT·2^−DEBT.
REGRET = 2  # κ times the regret against her. Defensive forecasting's true weight is exp(LOG_PRIOR + REGRET).
LOSS = 3
MISSED = 4  # a majority learner's loss in the rounds she missed
ABSENT = 5  # rounds missed with outcome 0; the next row counts those with outcome 1
LOG_PRIOR = 7
# The rest describe the current round only.
SHARE = 8  # weights rescaled among those present
NO = 9  # what a unit of her weight gives to outcome 0; the next row is for outcome 1
YES = 10
CHARGE = 11  # the rule's loss
FORECAST = 12
ROWS = 13

# The entries of `tally`.
ROUNDS, ONES, OWN_LOSS, BROKEN_ROUND = range(4)

PENDING = -1  # an outcome that is not known yet
FINISHED = -1  # A kernel returns this, or else the row at which it met a value that it cannot use.
