"""The decoder, which turns the outputs of a model that was trained on an improper rule back into probabilities.

A report q inside the simplex is best on the belief b only if the expected loss is level there. Let the rule be a sum
of binary rules, with the slopes ℓ₀′ and ℓ₁′ and the weight w = ℓ₀′ − ℓ₁′. Then ℓ₀′(qᵢ) − bᵢ·w(qᵢ) is the same for every
i, so bᵢ = ℓ₀′(qᵢ)/w(qᵢ) + c/w(qᵢ), where c makes the bᵢ add up to 1. With two outcomes, b = ℓ₀′(q)/w(q).

A level report need not be best, so a decoder is given only if it undoes the table of what a model learns.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import ROUND_CEILING, ROUND_FLOOR
from fractions import Fraction
from functools import cache
from itertools import combinations

from flint import arb, fmpq

from ...common.errors import InputError, Undecided
from ...symbolic.calling.findings import Chances
from ...symbolic.categories import INDEX, K, folded, leaning
from ...symbolic.evaluator import Evaluator
from ...symbolic.parameters import Parameter
from ...symbolic.rule import Rule
from ...symbolic.terms import HALF, ONE, ZERO, P, R, Term, build, derivative, number, substitute, subterms, symbol
from ..categories.core.parts import CHANCE, HIT, as_binary, split
from ..categories.core.simplex import Simplex, vertex
from ..core.enclosure import precision, rational
from ..core.facts import Facts
from ..core.kernel import Span
from ..core.workshop import Workshop
from ..search.advisor import Search
from ..search.forms import closed_form
from ..search.numerics import ball
from .constant import as_fmpq, fraction, to_digits
from .learning import SLIGHT, Learned

_UNDONE = 4 * SLIGHT  # A row is undone if its decoded output is this near to its true chance.
_SAME_OUTPUT, _WELL_INSIDE, _BITS = 1e-7, 1e-3, 256
_DIGITS, _STEPS_FOR_SIGN = 12, 20_000
_LEAST_RANGE = 0.75  # of the outputs that a decoder's one formula must cover
_EACH_CLASS = "weight"  # the name of a constant that differs from one outcome to the next


class NoDecoder(Exception):
    """The message says why there is none, as a sentence."""


@dataclass(frozen=True)
class Decoder:
    """Each term is in p, which is one outcome's output. They hold for outputs from `lowest` to `highest`.

    With two outcomes the chance is `offset`, and `share` is its odds. With K, each outcome gets its `offset`, and what
    is left is divided in proportion to `share`.
    """

    offset: Term
    share: Term
    has_classes: bool
    lowest: Fraction = Fraction(0)
    highest: Fraction = Fraction(1)
    may_stall: bool = False  # whether the weight may be 0 at some output, on which many beliefs could then land
    by_class: Mapping[str, tuple[fmpq, ...]] = field(default_factory=dict)  # the values of its symbols, for each class

    @property
    def scope(self) -> str:
        """The outputs for which it holds, in words. The ends are rounded inward."""
        low, high = to_digits(self.lowest, _DIGITS, ROUND_CEILING), to_digits(self.highest, _DIGITS, ROUND_FLOOR)
        exception = ", except any at which both outcomes' losses have the same slope" if self.may_stall else ""
        return f"strictly between {low} and {high}{exception}"

    def __call__(self, report: Sequence[fmpq]) -> list[float]:
        """Decode a chance for each outcome, in ball arithmetic. The result is NaN where the terms have no value."""
        evaluate, size = Evaluator(False), fmpq(len(report))

        @cache  # With many outcomes, most outputs are often equal.
        def value(term: Term, p: fmpq, *own: fmpq) -> arb:
            return arb(evaluate(term, {"p": p, "K": size, **dict(zip(self.by_class, own, strict=True))}))

        def values(term: Term) -> list[arb]:
            return [value(term, *each) for each in zip(report, *self.by_class.values(), strict=True)]

        with precision(_BITS):
            offsets = values(self.offset)
            if not self.has_classes:
                return [float(1 - offsets[1]), float(offsets[1])]
            shares = values(self.share)
            level = (1 - sum(offsets)) / sum(shares)
            return [float(offset + share * level) for offset, share in zip(offsets, shares, strict=True)]


def identity(has_classes: bool) -> Decoder:
    """The decoder of a strictly proper rule, whose outputs are already the chances."""
    return Decoder(ZERO, P, True) if has_classes else Decoder(P, P / (1 - P), False)


def of_binary_rule(facts: Facts, has_classes: bool = False) -> Decoder:
    """Derive the decoder from the piece of the rule that holds the report 1/2, or begins there."""
    with facts.working():
        kernel, shape = facts.kernel, facts.shape
        span, row = next(x for x in zip(shape.spans, shape.pieces, strict=True) if kernel.sign(x[0].upper - HALF) > 0)
        if kernel.is_zero(row.weight, span):
            raise Undecided("the rule is flat there")
        slope0, slope1 = derivative(row.loss0), derivative(row.loss1)
        if not has_classes and any(kernel.is_zero(slope, span) for slope in (slope0, slope1)):
            raise Undecided("each outcome's loss moves with the report")
        offset = closed_form(kernel, kernel.algebra(slope0 / row.weight, span).product(), span)
        share = kernel.algebra(ONE / row.weight if has_classes else -slope0 / slope1, span).product()
        lowest, highest = (end.value if end.op == "num" else rational(ball(end).mid()) for end in span)
        may_stall = True
        with suppress(Undecided), kernel.reserving(kernel.steps - min(kernel.steps, _STEPS_FOR_SIGN)):
            may_stall = not kernel.sign(row.weight, span)
        return Decoder(offset, share, has_classes, fraction(lowest), fraction(highest), may_stall)


def of_sum(simplex: Simplex) -> Decoder:
    """Derive the decoder of a rule over K outcomes that is a sum of binary rules, one for each p[i]."""
    parts = [found for summand in split(simplex.loss) if (found := as_binary(summand, "p")) is not None]
    if len(parts) < len(split(simplex.loss)):
        raise Undecided("the rule is not a sum over the outcomes")
    loss, by_class = folded("add", parts), dict[str, tuple[fmpq, ...]]()
    # What depends on i alone, such as a class weight, becomes a parameter with a value for each class.
    while own := [x for x in subterms(loss) if INDEX.name in x.symbols and not x.symbols & {CHANCE.name, HIT.name}]:
        largest = max(own, key=lambda part: len(subterms(part)))
        values = [simplex.expansion(largest, {INDEX.name: number(i + 1)}) for i in range(simplex.size or 1)]
        if not all(value.op == "num" and value.value * values[0].value > 0 for value in values):
            raise Undecided("the classes' constants are numbers of one sign")
        by_class[name := f"{_EACH_CLASS}{len(by_class) + 1 if by_class else ''}"] = tuple(abs(x.value) for x in values)
        loss = substitute(loss, {largest: symbol(name) if values[0].value > 0 else -symbol(name)})
    loss = substitute(loss, {CHANCE: P, HIT: R} | ({K: number(simplex.size)} if simplex.size else {}))
    ranges = [*simplex.ranges, *(Parameter(name, fmpq(0), None) for name in by_class)]
    with simplex.workshop.binary(loss, ranges) as facts:
        return replace(of_binary_rule(facts, has_classes=True), by_class=by_class)


def for_every_size(simplices: Sequence[Simplex]) -> Decoder:
    """Derive the decoder of the first case, once it is proved to be that of the others, each of which has one K."""
    decoders = []
    for simplex in simplices:
        with simplex.working():
            decoders.append(of_sum(simplex))
    first, *others = decoders
    for simplex, other in zip(simplices[1:], others, strict=True):
        with simplex.working():
            span = Span(*(number(as_fmpq(end)) for end in (first.lowest, first.highest)))
            pairs = (first.offset, other.offset), (first.share, other.share)
            gaps = [substitute(general, simplex.values, build) - own for general, own in pairs]
            is_covered = other.lowest <= first.lowest and other.highest >= first.highest
            if not (is_covered and all(simplex.kernel.is_zero(gap, span) for gap in gaps)):
                raise Undecided("one decoder serves every K")
    return replace(first, may_stall=any(each.may_stall for each in decoders))


def of_fitted_rule(rule: Rule, has_classes: bool) -> Decoder:
    """Derive the decoder of a rule at one K. Binary code is fitted with K = 2, and has one output."""
    case = *rule.parameters, Parameter.fixed("K", fmpq(rule.outcomes or 2))
    with (simplex := Simplex(rule, case, Workshop(lambda label: Search()))).working():
        if has_classes:
            return of_sum(simplex)
        with simplex.workshop.binary(simplex.on_segment(vertex(2, 1), vertex(2, 2)), []) as facts:
            return of_binary_rule(facts)


def undone(decoder: Decoder, row: Learned) -> bool:
    """Whether the decoder turns this row's output back into its true chances."""
    try:
        decoded = decoder([fmpq(*output.as_integer_ratio()) for output in row.report])
    except InputError:
        return False
    return all(abs(a - b) < _UNDONE for a, b in zip(decoded, row.belief, strict=True))


def require_undoing(
    decoder: Decoder | None, rows: Sequence[Learned], learned_on: Callable[[list[Chances]], list[Learned]]
) -> Decoder:
    """Return the decoder if it undoes each output that is well inside its range, and there is one. Else say why not."""
    if decoder and decoder.highest - decoder.lowest > _LEAST_RANGE:
        inside = [row for row in rows if _is_telling(decoder, row)]
        # A very steep rule sends each of the table's chances near an end, so one that should land inside is tried.
        inside = inside or [
            row for row in learned_on(_near_even(decoder, len(rows[0].belief))) if _is_telling(decoder, row)
        ]
        if inside and all(undone(decoder, row) for row in inside):
            return decoder
    for a, b in reversed(list(combinations(rows, 2))):
        if all(abs(x - y) < _SAME_OUTPUT for x, y in zip(a.report, b.report, strict=True)):
            raise NoDecoder(
                f"The chance cannot be recovered from the output, as measured to six decimals: {a.belief[-1]:g} and "
                f"{b.belief[-1]:g} {'can ' if a.may_tie or b.may_tie else ''}both train to {a.report[-1]:.3f}."
            )
    raise NoDecoder(
        "No decoder was derived. That takes one smooth formula over most of the reports. With K outcomes it must be a "
        "sum over them, and class weights need --outcomes."
    )


def _is_telling(decoder: Decoder, row: Learned) -> bool:
    """Whether the output is well inside the decoder's range. Nearly any rule leaves an even belief as it is."""
    margin = _WELL_INSIDE / len(row.report)
    is_inside = decoder.lowest + margin < min(row.report) <= max(row.report) < decoder.highest - margin
    return is_inside and max(row.belief) - min(row.belief) > _SAME_OUTPUT


def _near_even(decoder: Decoder, size: int) -> list[Chances]:
    """Return, in a list, the belief that an ordinary output decodes to. The list is empty if that is no belief."""
    decoded = decoder([as_fmpq(chance) for chance in leaning(Fraction(2, 3), size)])
    if not all(0 < chance < 1 for chance in decoded):
        return []
    belief = [Fraction(chance).limit_denominator(10**6) for chance in decoded]
    return [tuple(chance / sum(belief) for chance in belief)]
