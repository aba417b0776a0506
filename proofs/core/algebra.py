"""A normal form: a term as a quotient of polynomials in generators such as p, √2, log(1 − p) and pᵏ.

This is how the kernel proves identities, and finds factors. A generator is treated as a variable, apart from a few
known relations such as (√p)² = p and sin² = 1 − cos².

Every rewrite is an identity on the interval in question, so a numerator of zero proves that the term is zero. The
converse may fail, since generators can have relations that are not known here.
"""

from collections.abc import Callable
from functools import reduce
from typing import Protocol

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from ...common.errors import Undecided
from ...symbolic.terms import HALF, ONE, PI, ZERO, Term, add, exp, log, mul, node, number, split_coefficient, subterms
from . import effort
from .identities import rewrite

Quotient = tuple[fmpq_mpoly, fmpq_mpoly]

# Limits on size, past which FLINT's time could not be bounded.
SLOTS = 40  # the most generators in one term
MAX_MULTIPLE = 60  # of one unit, as p^(5/6) is five of p^(1/6). Beyond it a power is a generator of its own.
MAX_TERMS = 20_000
MAX_FACTORED_DEGREE, MAX_FACTORED_TERMS = 200, 1000  # a larger polynomial is only split into squarefree parts
MAX_FACTORED_BITS = 2000  # a longer integer is left whole under a logarithm

_CONTEXT = fmpq_mpoly_ctx.get(("g", SLOTS), "lex")
_UNIT = _CONTEXT.constant(1)


class SignProver(Protocol):
    """What the algebra needs of a kernel, on one interval. `sign` is proved, while `looks_negative` is a guess.

    A guess only chooses between two forms that are equal, such as x·y and (−x)·(−y).
    """

    def sign(self, term: Term) -> int: ...
    def looks_negative(self, term: Term) -> bool: ...
    def spend(self, steps: int) -> None: ...


class _FinerUnit(Exception):
    """A generator such as √p must give way to a finer one such as p^(1/6), so the work starts again."""


class Algebra:
    """The normal form `top`/`bottom` of one smooth term.

    `slots` gives each generator its variable in FLINT's ring. `relations` holds, for a slot whose generator g has gⁿ
    equal to some polynomial, that n and gⁿ less the polynomial. `units` holds the amounts of which others are whole
    multiples: if p^(1/2) and p^(1/3) both appear, the unit of p's exponent is 1/6.
    """

    def __init__(self, signs: SignProver, term: Term) -> None:
        self.signs = signs
        self.units: dict[tuple[str, Term], list[fmpq]] = {}
        while True:
            # Later generators take lower slots, which rank higher: each relation then rewrites its own generator.
            self.slots: dict[Term, int] = {}
            self.relations: dict[int, tuple[int, fmpq_mpoly]] = {}
            self.done: dict[Term, Quotient] = {}
            try:
                self.top, self.bottom = self.convert(term)
                return
            except _FinerUnit:
                continue

    def factors(self) -> tuple[fmpq, list[tuple[Term, int]]]:
        """Return the term as a rational, and factors with their exponents. Those of the denominator are negative."""
        return self._factors(self.top, self.bottom)

    def product(self) -> Term:
        """Return the term as a product of its factors."""
        return self._product(self.top, self.bottom)

    def sum(self) -> Term:
        """Return the term as a sum, with one part for each product of generators other than symbols.

        Each part cancels its own factors, so this form shows best how the term behaves at a singular end.
        """
        plain = {slot for term, slot in self.slots.items() if term.op == "sym"}
        groups: dict[tuple[int, ...], dict[tuple[int, ...], fmpq]] = {}
        for powers, coefficient in self.top.terms():
            groups.setdefault(tuple(n for i, n in enumerate(powers) if i not in plain), {})[powers] = coefficient
        return add(*[self._product(_CONTEXT.from_dict(group), self.bottom) for group in groups.values()])

    def convert(self, term: Term) -> Quotient:
        """Return the numerator and the denominator of any term, in this algebra's generators."""
        if term not in self.done:
            self.done[term] = self._convert(term)
        return self.done[term]

    def _convert(self, term: Term) -> Quotient:
        op, args = term.op, term.args
        if not args:
            return (_CONTEXT.constant(term.value), _UNIT) if op == "num" else self._generator(term)
        if op in ("add", "mul"):
            return reduce(self._add if op == "add" else self._multiply, map(self.convert, args))
        if op == "pow" and args[1].is_integer:
            return self._raise(self.convert(args[0]), int(args[1].value))
        if op in ("pow", "exp"):
            return self._exponential(args[0] if op == "exp" else args[1] * log(args[0]))
        if op == "log":
            return self._logarithm(args[0])
        if op in ("sin", "cos"):
            return self._circular(op, args[0])
        if op in ("asin", "atan") and (angle := self._undone(op, args[0])):
            return self.convert(angle)
        plain = node(op, *map(self._canonical, args))
        simpler = rewrite(plain, self._canonical, self.signs.looks_negative, self._is_positive)
        return self._generator(plain) if simpler is plain else self.convert(simpler)

    def _generator(self, term: Term, degree: int = 0, power: Term = ONE) -> Quotient:
        """Return the variable that stands for a term. A `degree` records that the term to that power is `power`."""
        if term not in self.slots:
            value = self.convert(power)
            if len(self.slots) == SLOTS:
                raise TooLarge(f"a formula has more than {SLOTS} distinct radicals, logarithms and the like")
            slot = self.slots.setdefault(term, SLOTS - 1 - len(self.slots))
            if degree and value[1].is_constant():
                self.relations[slot] = degree, _CONTEXT.gen(slot) ** degree - value[0] / value[1]
        return _CONTEXT.gen(self.slots[term]), _UNIT

    def _logarithm(self, x: Term) -> Quotient:
        """Convert log(x) to the sum of log|f| over the factors f of x. Each f is proved to keep one sign."""
        scale, factors = self._factors(*self.convert(x))
        parts = []
        for integer, direction in ((abs(scale.p), 1), (scale.q, -1)):
            is_short = integer.bit_length() < MAX_FACTORED_BITS
            primes = integer.factor_smooth(proved=0) if is_short else [(integer, 1)]
            parts += [log(number(prime)) * int(count * direction) for prime, count in primes]
        for factor, count in factors:
            is_power = factor.op == "pow"
            parts.append(count * (factor.args[1] * log(factor.args[0]) if is_power else log(self._size(factor))))
        return self._generator(log(x)) if (total := add(*parts)) is log(x) else self.convert(total)

    def _exponential(self, exponent: Term) -> Quotient:
        """Convert exp of a sum to a product over its monomials. A monomial c·log(b) gives the radical b^c."""
        parts = [(_UNIT, _UNIT)]
        for coefficient, monomial in self._monomials(exponent):
            if monomial.op == "log":
                base, whole = monomial.args[0], int(coefficient.floor())
                parts.append(self._raise(self.convert(base), whole))
                if coefficient != whole:
                    unit, count = self._multiple(("exp", monomial), coefficient - whole, [fmpq(1)])
                    root = self._generator(
                        base ** number(unit), int(unit.q) if unit.p == 1 and unit.q <= MAX_MULTIPLE else 0, base
                    )
                    parts.append(self._raise(root, count))
            else:
                unit, count = self._multiple(("exp", monomial), coefficient, [])
                logs = [factor for factor in split_coefficient(monomial)[1] if factor.op == "log"]
                step = monomial * number(unit)
                generator = self._generator(logs[0].args[0] ** (step / logs[0]) if logs else exp(step))
                parts.append(self._raise(generator, count))
        return reduce(self._multiply, parts)

    def _circular(self, op: str, angle: Term) -> Quotient:
        """Convert a sine or a cosine by the addition formulas, down to those of one unit of each monomial.

        The point (cosine, sine) starts at the angle 0, and is turned `count` times by the step (across, up). Multiples
        of 15° have exact values, and so need no generator of their own.
        """
        cosine, sine, parts = _UNIT, _UNIT * 0, []
        for coefficient, monomial in self._monomials(angle):
            turns = fmpq((2 * coefficient).round(), 2) if monomial is PI else fmpq()  # quarter turns come out first
            parts += [(part, monomial) for part in (turns, coefficient - turns) if part]
        for coefficient, monomial in parts:
            if monomial is PI and 12 % coefficient.q == 0:
                fifteen_degrees = [(number(6) ** HALF + sign * number(2) ** HALF) / 4 for sign in (1, -1)]
                quarter_turn = coefficient.q <= 2
                across, up = (self.convert(x)[0] for x in ((ZERO, ONE) if quarter_turn else fifteen_degrees))
                count = int(coefficient * 2) % 4 if quarter_turn else int(coefficient * 12) % 24
            else:
                unit, count = self._multiple(("cos", monomial), coefficient, [])
                step = monomial * number(unit)
                across = self._generator(node("cos", step))[0]
                self.done.setdefault(node("cos", step), (across, _UNIT))
                up = self._generator(node("sin", step), 2, 1 - node("cos", step) ** 2)[0] * (1 if count > 0 else -1)
            for _ in range(abs(count)):
                turned = self._times(cosine, across) - sine * up, self._times(sine, across) + cosine * up
                cosine, sine = map(self._rewrite, turned)
        return cosine if op == "cos" else sine, _UNIT

    def _undone(self, op: str, x: Term) -> Term | None:
        """Return u if asin(x) is asin(sin u), or atan(x) is atan(tan u), for an angle u inside x. Otherwise None.

        Those equal u only while −π/2 < u < π/2, so that is proved first. There cos u is not 0.
        """
        for sine in (part for part in subterms(x) if part.op == "sin"):
            angle = sine.args[0]
            if self._is_positive(PI / 2 - angle) and self._is_positive(PI / 2 + angle):
                for side in (1, -1):
                    if self.convert(x * side - (sine if op == "asin" else sine / node("cos", angle)))[0].is_zero():
                        return angle * side
        return None

    def _multiple(self, key: tuple[str, Term], amount: fmpq, first: list[fmpq]) -> tuple[fmpq, int]:
        """Return a unit and a small whole number whose product is `amount`. `first` lists the units to start from.

        Raises `_FinerUnit` if a unit that is already in use has had to be divided.
        """
        units = self.units.setdefault(key, first)
        for i, unit in enumerate(units):
            finer = unit.gcd(amount)
            if max(unit, abs(amount)) <= MAX_MULTIPLE * finer:
                if finer == unit:
                    return unit, int(amount / unit)
                units[i] = finer
                raise _FinerUnit
        units.append(abs(amount))
        return abs(amount), 1 if amount > 0 else -1

    def _monomials(self, term: Term) -> list[tuple[fmpq, Term]]:
        """Return pairs of a rational and a term whose products add up to this term."""
        top, bottom = self.convert(term)
        whole, rest = divmod(top, bottom)
        divisor = self._term(bottom)
        return [(c, self._monomial(powers)) for powers, c in whole.terms()] + [
            (c, self._monomial(powers) / divisor) for powers, c in rest.terms()
        ]

    def _add(self, x: Quotient, y: Quotient) -> Quotient:
        left, right = self._cancel(x[1], y[1])
        return self._reduce(self._times(x[0], right) + self._times(y[0], left), self._times(x[1], right))

    def _multiply(self, x: Quotient, y: Quotient) -> Quotient:
        return self._reduce(self._times(x[0], y[0]), self._times(x[1], y[1]))

    def _cancel(self, a: fmpq_mpoly, b: fmpq_mpoly) -> Quotient:
        """Return two polynomials without their common factor."""
        if a.is_constant() or b.is_constant():
            return a, b
        self.signs.spend(effort.gcd_cost(len(a) + len(b), int(max(a.total_degree(), b.total_degree()))))
        common = a.gcd(b)
        return a / common, b / common

    def _times(self, a: fmpq_mpoly, b: fmpq_mpoly) -> fmpq_mpoly:
        """Multiply two polynomials, and charge for it first."""
        if a.is_zero() or b.is_zero() or a.is_one() or b.is_one():
            return a * b
        bits = sum(c.height_bits() for f in (a, b) for c in (f.coefficient(0), f.coefficient(len(f) - 1)))
        self.signs.spend(effort.product_cost(len(a) * len(b), bits))
        if len(product := a * b) > MAX_TERMS:
            raise TooLarge("a formula is too large once it is multiplied out")
        return product

    def _raise(self, base: Quotient, count: int) -> Quotient:
        """Return a quotient to a whole power, by repeated squaring."""
        top, bottom = _UNIT, _UNIT
        above, below = base if count > 0 else (base[1], self._pull_radicals(base[0]))
        for bit in f"{abs(count):b}":
            top, bottom = self._rewrite(self._times(top, top)), self._times(bottom, bottom)
            if bit == "1":
                top, bottom = self._times(top, above), self._times(bottom, below)
        return self._reduce(top, bottom)

    def _relations_for(self, polynomial: fmpq_mpoly) -> list[tuple[int, tuple[int, fmpq_mpoly]]]:
        """Return the relations that may apply to a polynomial, by slot. None applies to a number, which saves time."""
        return [] if polynomial.is_constant() else sorted(self.relations.items())

    def _rewrite(self, polynomial: fmpq_mpoly) -> fmpq_mpoly:
        """Apply the relations, so that no generator keeps a power that its relation can lower."""
        for slot, (degree, relation) in self._relations_for(polynomial):
            if (excess := polynomial.degrees()[slot] // degree) > 0:
                self.signs.spend(effort.product_cost(int(len(polynomial) * len(relation) * excess**2), 0))
                polynomial %= relation
        return polynomial

    def _pull_radicals(self, polynomial: fmpq_mpoly) -> fmpq_mpoly:
        """Return an equal polynomial that shows the radicals that divide it, as p + √p is √p·(√p + 1).

        For a generator g with gⁿ = base, a polynomial g·A + base·B is g·(A + gⁿ⁻¹·B).
        """
        outside = _UNIT
        for slot, (degree, relation) in self._relations_for(polynomial):
            generator = _CONTEXT.gen(slot)
            base = generator**degree - relation
            while polynomial.degrees()[slot] > 0 and not base.is_constant():
                multiple, free = divmod(polynomial, generator)
                quotient, rest = divmod(free, base)
                if not rest.is_zero():
                    break
                polynomial, outside = multiple + quotient * generator ** (degree - 1), outside * generator
        return outside * polynomial

    def _reduce(self, top: fmpq_mpoly, bottom: fmpq_mpoly) -> Quotient:
        """Return the quotient in lowest terms, with the relations applied to its numerator.

        In a denominator the relations would hide factors. So only a radical that divides the whole denominator is
        moved, as 1/√p becomes √p/p.
        """
        if bottom.is_zero():
            raise Unproved("a formula divides by zero")
        if bottom.is_one():
            return self._rewrite(top), bottom
        top, bottom = self._cancel(top, bottom)
        for slot, (degree, relation) in self._relations_for(bottom):
            if count := bottom.term_content().degrees()[slot]:  # It divides the denominator, so it is not zero.
                generator, wholes = _CONTEXT.gen(slot), -(-count // degree)
                top *= generator ** (wholes * degree - count)
                bottom = self._times(bottom / generator**count, (generator**degree - relation) ** wholes)
        if self.relations:
            top, bottom = self._cancel(self._rewrite(top), bottom)
        if top.is_zero():
            return top, _UNIT
        return top / bottom.leading_coefficient(), bottom / bottom.leading_coefficient()

    def _factors(self, top: fmpq_mpoly, bottom: fmpq_mpoly) -> tuple[fmpq, list[tuple[Term, int]]]:
        """Factor a quotient. Each factor is turned so that it looks positive, and the rational takes up the sign."""
        scale, found = fmpq(1), []
        for polynomial, direction in ((self._pull_radicals(top), 1), (bottom, -1)):
            if polynomial.is_one():
                continue
            degree = int(max(polynomial.total_degree(), 0))
            self.signs.spend(effort.factoring_cost(len(polynomial), degree))
            small = degree <= MAX_FACTORED_DEGREE and len(polynomial) <= MAX_FACTORED_TERMS
            content, factors = polynomial.factor() if small else polynomial.factor_squarefree()
            scale *= content**direction
            for factor, count in factors:
                term = self._term(factor)
                flip = -1 if term.op == "add" and self.signs.looks_negative(term) else 1
                scale *= flip ** int(count)
                found.append((term * flip, int(count) * direction))
        return scale, found

    def _product(self, top: fmpq_mpoly, bottom: fmpq_mpoly) -> Term:
        scale, factors = self._factors(top, bottom)
        return mul(number(scale), *[factor**count for factor, count in factors])

    def _monomial(self, powers: tuple[int, ...]) -> Term:
        return mul(*[term ** int(powers[slot]) for term, slot in self.slots.items() if powers[slot]])

    def _term(self, polynomial: fmpq_mpoly) -> Term:
        self.signs.spend(effort.MONOMIAL * len(polynomial))
        return add(*[self._monomial(powers) * number(coefficient) for powers, coefficient in polynomial.terms()])

    def _canonical(self, term: Term) -> Term:
        return self._product(*self.convert(term))

    def _size(self, term: Term) -> Term:
        """Return |term|, which needs the term to have one sign throughout."""
        return term * self.signs.sign(term)

    def _is_positive(self, term: Term) -> bool:
        return proves(lambda: self.signs.sign(term) > 0)


class Unproved(Undecided):
    """One obligation was not met. Unlike a spent budget, it leaves other routes worth trying."""


class TooLarge(Unproved):
    """An obligation was past a limit of size, which says nothing against it."""


def proves(attempt: Callable[[], object]) -> bool:
    """Run an attempt at a proof. Return False if it raises `Unproved` or returns False, and otherwise True."""
    try:
        return attempt() is not False
    except Unproved:
        return False
