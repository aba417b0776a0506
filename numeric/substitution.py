"""Find the defensive forecast against ordinary experts: the Aggregating Algorithm's substitution.

With `yes` and `no` the weighted sums of e^(−κℓ₁) and e^(−κℓ₀), it is the p at which κ(ℓ₀ − ℓ₁)(p) = ln(yes/no). The
left side rises with slope κ·w(p), and the solution lies between the lowest and the highest forecast.
"""

from dataclasses import dataclass
from fractions import Fraction

import sympy as sp

from ..symbolic.piecewise import Pieces, p
from .arithmetic import Arithmetic, Routine
from .formulas import mapped
from .ledger import Real

NEWTON_STEPS = 24  # After these, every other step halves the bracket.


@dataclass(frozen=True)
class Game:
    """A mixable proper loss with its offsets removed, times κ; and κ times its Schervish weight on each piece."""

    losses: tuple[Pieces, Pieces]
    slopes: tuple[sp.Expr, ...]

    @property
    def gains(self) -> tuple[Pieces, Pieces]:
        """What a weight is multiplied by under each outcome."""
        return mapped(_exp_of_minus, self.losses[0]), mapped(_exp_of_minus, self.losses[1])


def _exp_of_minus(loss: sp.Expr) -> sp.Expr:
    if loss in (0, sp.oo):
        return sp.exp(-loss)
    terms = [term.as_coeff_Mul() for term in sp.Add.make_args(loss)]
    if all(times.is_Integer and isinstance(term, sp.log) for times, term in terms):
        return sp.Mul(*(term.args[0] ** -times for times, term in terms))
    # Left as it is, the loss is computed once for both uses, and sympy takes no powers with long exponents.
    return sp.exp(sp.Mul(-1, loss, evaluate=False), evaluate=False)


def substitution(numbers: Arithmetic, game: Game) -> Routine:
    """(yes, no, lowest, highest, mean) ↦ the forecast. Quadratic and logarithmic losses have closed forms."""
    exp, log = numbers.exp, numbers.log
    linear, logistic = _constant(game.slopes, sp.S.One), _constant(game.slopes, p * (1 - p))
    if linear is not None:
        start, reach = numbers.constant(game.losses[1].values[0] / linear), numbers.constant(1 / linear)
        return numbers.routine(lambda yes, no, lowest, highest, mean: start + reach * log(yes / no))
    if logistic == 1:
        return numbers.routine(lambda yes, no, lowest, highest, mean: yes / (yes + no))
    if logistic is not None:
        power = numbers.constant(1 / logistic)
        return numbers.routine(lambda yes, no, lowest, highest, mean: 1 / (1 + exp(power * log(no / yes))))
    solve = _newton(numbers, game)
    return numbers.routine(lambda yes, no, lowest, highest, mean: solve(log(yes / no), lowest, highest, mean))


def _constant(slopes: tuple[sp.Expr, ...], factor: sp.Expr) -> sp.Expr | None:
    """The value of slope·factor, if it is plainly the same number everywhere."""
    if not all(slope.is_rational_function(p) for slope in slopes):
        return None
    first, *others = {sp.cancel(slope * factor) for slope in slopes}
    return None if others or first.has(p) else first


def _newton(numbers: Arithmetic, game: Game) -> Routine:
    cuts = game.losses[0].cuts
    loss0, loss1 = map(numbers.function, game.losses)
    slope = numbers.function(Pieces(cuts, game.slopes, (sp.S.Zero,) * len(cuts)))  # At a cut, the step is a halving.
    point, noise, most_steps = numbers.point, 2 * numbers.epsilon, 2 * (numbers.bits + 1100)
    small = numbers.number(Fraction(1, 2 ** (numbers.bits // 2 + 3)))  # The next step would be its square.
    rising = numbers.routine(lambda x: loss0(x) - loss1(x))

    def search(target: Real, low: Real, high: Real, start: Real) -> Real:
        x = min(max(point(start), low), high)
        for step in range(most_steps):
            excess, steepness = point(rising(x) - target), point(slope(x))
            if abs(excess) <= noise:
                break
            low, high = (low, x) if excess > 0 else (x, high)
            better = point(x - excess / steepness) if steepness > 0 and (step < NEWTON_STEPS or step % 2) else x - 2
            if not low <= better <= high:
                better = (low + high) / 2
            elif abs(better - x) <= small * min(x, 1 - x):
                return better
            if better == x:
                break
            x = better
        return x

    return numbers.root(rising, numbers.routine(search))
