"""Look at single members of a family, to see where something changes along one of its parameters."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise

from flint import arb, fmpq

from ...symbolic.parameters import Parameter
from ...symbolic.terms import Term, symbol
from ..core.kernel import Kernel
from .numerics import rounded, simplest_between

Member = Mapping[Term, fmpq]
_EVEN, _HALVINGS = 12, 44
_NEAR_AN_END, _AT_AN_END, _FAR = fmpq(1, 2**20), fmpq(1, 2**50), 2**14
_LONGEST_CUT, _BRACKET = 10, fmpq(1, 10**6)  # bits of a simple fraction, and a relative width


def usual(kernel: Kernel) -> dict[Term, fmpq]:
    return {symbol(each.name): each.inside() for each in kernel.ranges}


def known(member: Member) -> dict[Term, arb]:
    return {name: arb(value) for name, value in member.items()}


def along(each: Parameter) -> list[fmpq]:
    """Rising values that come close to both ends of an open range, or go far out."""
    low, high, middle = each.lower, each.upper, each.inside()
    shares = [_NEAR_AN_END, *(fmpq(7 * k + 3, 7 * _EVEN) for k in range(_EVEN)), 1 - _NEAR_AN_END]
    if low is not None and high is not None:
        return [low + (high - low) * share for share in shares]
    distances = [_NEAR_AN_END, *(fmpq(23, 29) * fmpq(2) ** k for k in range(-3, 8)), fmpq(_FAR)]
    below = [(middle if high is None else high) - x for x in reversed(distances)] if low is None else []
    return below + ([(middle if low is None else low) + x for x in distances] if high is None else [])


def spread(kernel: Kernel) -> Iterator[tuple[Parameter, list[Member]]]:
    """Lines of members, each along one parameter. The others are at a usual value, and then near their own ends."""
    for each in kernel.ranges:
        others = [other for other in kernel.ranges if other is not each]
        ends = [{symbol(x.name): x.lower + _AT_AN_END} for x in others if x.lower is not None]
        ends += [{symbol(x.name): x.upper - _AT_AN_END} for x in others if x.upper is not None]
        for rest in [{}, *ends]:
            yield each, [usual(kernel) | rest | {symbol(each.name): x} for x in along(each)]


def changes(kernel: Kernel, state: Callable[[Member], object]) -> list[tuple[str, fmpq]]:
    """Where the state changes: at a simple fraction if there is one, and otherwise at two that bracket the place.

    A state of None is not known. Only the first parameter along which it changes is cut.
    """
    for each in kernel.ranges:
        at_usual, *at_ends = (_changes_along(each, line, state) for own, line in spread(kernel) if own is each)
        # A place that moves with the other parameters is of use only at their ends.
        elsewhere = {symbol(x.name): along(x)[3] for x in kernel.ranges}
        if len(kernel.ranges) > 1:
            at_usual &= _changes_along(each, [elsewhere | {symbol(each.name): x} for x in along(each)], state)
        if found := at_usual.union(*at_ends):
            return [(each.name, x) for x in sorted(found)]
    return []


def _changes_along(each: Parameter, line: Sequence[Member], state: Callable[[Member], object]) -> set[fmpq]:
    name, found = symbol(each.name), set()
    states = [(member, x) for member in line if (x := state(member)) is not None]
    for (left, before), (right, after) in pairwise(states):
        if before == after:
            continue
        low, high = left[name], right[name]
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            low, high = (middle, high) if state({**left, name: middle}) == before else (low, middle)
        found |= {x for x in _cuts_at(low) if x in each}
    return found


def _cuts_at(value: fmpq) -> list[fmpq]:
    width = max(abs(value), fmpq(1)) * _BRACKET
    if (simple := simplest_between(value - width / 200, value + width / 200)).height_bits() <= _LONGEST_CUT:
        return [simple]
    return [rounded(arb(value + side * width), 8) for side in (-1, 1)]
