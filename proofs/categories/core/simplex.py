"""A rule over K outcomes, for one case of its parameters: its losses on the closed simplex, and its lies and ties."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cache, cached_property
from itertools import accumulate

from flint import fmpq

from ....common.errors import InputError
from ....symbolic.categories import Expansion, coordinate, coordinates_in, folded, shown, summands
from ....symbolic.functions import TRUE, negative
from ....symbolic.parameters import Parameter, values_of
from ....symbolic.parser import CONDITIONS, parse
from ....symbolic.rule import Rule
from ....symbolic.terms import INFINITY, ZERO, P, R, Term, add, node, number, substitute, subterms, symbol
from ...core import effort
from ...core.algebra import Unproved
from ...core.bounds import Bounds
from ...core.branches import Undefined, apply, resolve, side_of_infinity, signed
from ...core.constants import MIXABILITY, Declaration
from ...core.enclosure import proving_with
from ...core.facts import Case, Facts, case_label
from ...core.kernel import UNIT, Kernel
from ...core.shape import row_at
from ...core.workshop import Workshop
from .parts import shortened

Point = tuple[fmpq, ...]  # a probability for each outcome
EVERY_SIZE = Parameter("K", fmpq(2), None, has_lower=True)
_HAVE_SHAPES = "gamma", "beta", "betainc", "betainc_regularized"


class Simplex:
    """One case of a rule over K outcomes. It is to that rule what `Facts` is to a binary one.

    `case` may include K, as one number or as a range, and `size` is K or else None. Ask for facts only inside `with
    simplex.working():`.
    """

    def __init__(self, rule: Rule, case: Case, workshop: Workshop) -> None:
        self.case, self.workshop = case, workshop
        self.ranges = [each for each in case if each.is_range]
        numbers = {each.name: number(each.value) for each in case if each.value is not None}
        self.values = values_of(case)
        self._values = numbers | {each.name: each.table for each in case if each.table}
        self.size = int(numbers["K"].value) if "K" in numbers else None
        formula = substitute(parse(rule.formula), {symbol(name): x for name, x in numbers.items() if name != "K"})
        _require_fixed_shapes(formula)
        self.loss = negative(formula) if rule.kind == "score" else formula
        self._shortened = shortened(self.loss)
        self.summands, self.loss_at = cache(self._summands), cache(self._loss_at)

    def working(self) -> AbstractContextManager[None]:
        return proving_with(effort.bits_for(self.loss))

    @property
    def kernel(self) -> Kernel:
        return self.workshop.kernel(self.ranges)

    @cached_property
    def expansion(self) -> Expansion:
        """The function that writes sums and tables out in the coordinates, which needs a single K."""
        if self.size is None:
            raise Unproved("this part of the rule for every K. Give one with --outcomes")
        return Expansion(self.size, self._values)

    def _summands(self, loss: Term, outcome: int) -> list[tuple[Term, Term]]:
        """Return the loss under one outcome, as pairs of a coefficient and a term in the coordinates."""
        return list(summands(self.expansion(loss, {"y": number(outcome)}), coordinates_in))

    def _loss_at(self, outcome: int, point: Point) -> Term:
        """Return the loss of one report under one outcome."""
        kernel, values = self.kernel, coordinates_of(list(map(number, point)))
        written = self.expansion(self._shortened, {"y": number(outcome)})
        try:
            if (loss := self._value(kernel, written, values)) is -INFINITY:
                raise Undefined("it is infinitely good")
        except Undefined as reason:
            place = f"at p = {shown(point)} when y = {outcome}, with {case_label(self.case)}"
            raise Undefined(f"the formula has no value {place}: {reason}") from None
        return loss

    def _value(self, kernel: Kernel, written: Term, values: Mapping[Term, Term]) -> Term:
        def limit_of(summand: Term, variable: Term) -> Term:
            with self.workshop.binary(substitute(summand, {variable: P}), self.ranges) as facts:
                return row_at(facts.kernel, facts.loss, values[variable], facts.known_cuts).loss0

        return by_summands(kernel, written, values, limit_of)

    def written_out(self, outcome: int) -> Term:
        """Return the loss under one outcome, in the coordinates.

        A summand in one coordinate may have only a limit at 0 or 1, as x·log x does. So unless it is a polynomial, its
        values there are written in as cases of their own.
        """
        parts = []
        for coefficient, part in self.summands(self.loss, outcome):
            variables = list(map(symbol, coordinates_in(part)))
            if len(variables) == 1 and not is_polynomial(part):
                ends = [(self._value(self.kernel, part, {variables[0]: x}), node("==", variables[0], x)) for x in UNIT]
                part = node("Piecewise", *ends[0], *ends[1], part, TRUE)
            parts.append(folded("mul", [resolve(self.kernel, coefficient, UNIT), part]))
        return folded("add", parts)

    def risk(self, belief: Point, report: Point) -> Term:
        """Return a report's expected loss on a belief. An outcome that is believed impossible costs nothing."""
        for point in belief, report:
            if len(point) != self.size or min(point) < 0 or sum(point) != 1:
                raise Unproved(f"{shown(point)} is a probability for each of the outcomes")
        losses = [(self.loss_at(y, report), number(chance)) for y, chance in enumerate(belief, 1) if chance]
        return INFINITY if any(loss is INFINITY for loss, _ in losses) else add(*[a * b for a, b in losses])

    def advantage(self, belief: Point, report: Point) -> int:
        """Return 1 if the report beats honesty, 0 if it ties, and −1 if it does worse."""
        return self.kernel.compare(self.risk(belief, belief), self.risk(belief, report))

    def mixability_of(self, loss: Term) -> Bounds:
        """Return bounds on the mixability of a binary loss, which must be proper."""
        return self.of_binary(MIXABILITY, loss)

    def of_binary(self, constant: Declaration, loss: Term) -> Bounds:
        """Return bounds on a constant of a binary loss, which must be proper."""
        with self.workshop.binary(loss, self.ranges) as facts:
            return of_proper_part(constant, facts)

    def curvature(self, loss: Term) -> Term:
        """Return an upper bound on 1/κ, where κ is the mixability of a proper binary loss."""
        return self.mixability_of(loss).reciprocal(self.kernel).upper

    def on_segment(self, start: Point, end: Point) -> Term:
        """Return the binary loss whose beliefs and reports run from `start`, at p = 0, to `end`.

        Its loss under r = 0 is the expected loss on the belief `start`, and under r = 1 on `end`. So it is proper if
        the whole rule is.
        """
        line = [add(number(a), number(b - a) * P) for a, b in zip(start, end, strict=True)]
        values, branches = coordinates_of(line), []
        for point in start, end:
            parts = Counter(
                (number(chance), coefficient, substitute(part, values, lambda op, *args: folded(op, args)))
                for y, chance in enumerate(point, 1)
                if chance
                for coefficient, part in self.summands(self.loss, y)
            )
            branches.append(folded("add", [folded("mul", [number(count), *each]) for each, count in parts.items()]))
        return node("Piecewise", branches[0], node("==", R, ZERO), branches[1], TRUE)


def of_proper_part(constant: Declaration, facts: Facts) -> Bounds:
    """Return bounds on a constant that every proper binary rule has."""
    if (found := constant.bounds(facts)) is None:
        raise Unproved("a binary part is proper")
    return found


def by_summands(
    kernel: Kernel, written: Term, values: Mapping[Term, Term], limit_of: Callable[[Term, Term], Term]
) -> Term:
    """Return the value of a loss that is written out in coordinates. This defines a rule over K outcomes.

    The loss is taken apart at each sum and each constant factor, and a factor of 0 removes its product. A summand that
    is left has its value as written. If it has none, and is in one coordinate that is 0 or 1, then `limit_of`
    gives its limit in that coordinate.
    """
    moving = [arg for arg in written.args if coordinates_in(arg)]
    constants = (resolve(kernel, arg, UNIT) for arg in written.args if arg not in moving)
    if written.op == "mul" and moving and any(not side_of_infinity(x) and kernel.is_zero(x) for x in constants):
        return ZERO
    if (written.op == "add" and moving) or (written.op == "mul" and len(moving) == 1):
        return apply(kernel, written.op, [by_summands(kernel, arg, values, limit_of) for arg in written.args], UNIT)
    try:
        return resolve(kernel, written, UNIT, values)
    except Undefined:
        variables = list(map(symbol, coordinates_in(written)))
        if len(variables) != 1 or values[variables[0]] not in UNIT:
            raise
    _require_one_summand(kernel, written, values)
    return limit_of(written, variables[0])


def _require_one_summand(kernel: Kernel, summand: Term, values: Mapping[Term, Term]) -> None:
    """Prove that a summand that takes a limit is written alike for every value of i, K and the parameters.

    Numbers in their place can change it only through a factor of 0, an exponent of 1, or a test that they settle.
    """
    for piece in filter(coordinates_in, subterms(summand)):
        for arg in (each for each in piece.args if each.symbols and not coordinates_in(each)):
            if piece.op == "mul":
                is_alike = bool(signed(kernel, resolve(kernel, arg, UNIT), UNIT))
            elif piece.op == "pow" and arg is piece.args[1]:  # A finite base keeps its value, whole or split.
                is_alike = _is_finite(kernel, piece.args[0], values) or bool(
                    kernel.known_sign(resolve(kernel, arg, UNIT) - 1)
                )
            else:
                is_alike = arg.op not in CONDITIONS
            if not is_alike:
                raise Unproved("a summand that takes a limit is written alike for every i, K and parameter")


def _is_finite(kernel: Kernel, term: Term, values: Mapping[Term, Term]) -> bool:
    try:
        resolve(kernel, term, UNIT, values, is_finite=True)
    except Undefined:
        return False
    return True


def _require_fixed_shapes(formula: Term) -> None:
    for part in subterms(formula):
        shapes = part.args[:2] if part.op in _HAVE_SHAPES else ()
        if any(shape.symbols & {"p", "P"} for shape in shapes):
            raise InputError("gamma, beta and betainc are known only with shapes that do not depend on p")


def is_polynomial(term: Term, *also: str) -> bool:
    """Return whether the term is a polynomial in the coordinates. `also` names other operations that it may use."""
    if not (term.args and coordinates_in(term)):
        return True
    is_power = term.op == "pow" and term.args[1].is_integer and term.args[1].value > 0
    return (is_power or term.op in ("add", "mul", *also)) and all(is_polynomial(arg, *also) for arg in term.args)


def coordinates_of(point: Sequence[Term]) -> dict[Term, Term]:
    """Return the value of each p[i] and P[i] at this point."""
    vectors = {"p": point, "P": list(accumulate(point))}
    return {coordinate(name, i): x for name, vector in vectors.items() for i, x in enumerate(vector, 1)}


def vertex(size: int, outcome: int) -> Point:
    """Return the report that is certain of one outcome. Outcomes are numbered from 1."""
    if not 1 <= outcome <= size:
        raise Unproved(f"there is an outcome {outcome}")
    return tuple(fmpq(1 if y == outcome else 0) for y in range(1, size + 1))
