"""A lie that pays, checked exactly."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Generic, TypeVar

from flint import arb

from ...common.errors import Undecided
from ...symbolic.categories import shown
from ...symbolic.printer import as_decimal, in_decimals, text
from ...symbolic.rule import Rule
from ...symbolic.terms import Term, number
from ..core.enclosure import precision
from ..core.facts import Facts
from ..core.kernel import Kernel
from ..search.numerics import ball
from ..search.witness import find_witness
from .constant import as_fmpq, fraction

Forecast = TypeVar("Forecast", Fraction, tuple[Fraction, ...])
_LONGEST_DENOMINATOR = 1000
_PLAIN = 10**7  # Below this, a float holds all the decimals that are shown.


@dataclass(frozen=True)
class Witness(Generic[Forecast]):
    """A witness is a belief, and a report that does better on it than honesty or, in a tie, just as well.

    With two outcomes the belief and the report are probabilities. With K, each is a tuple of K probabilities.
    """

    belief: Forecast
    report: Forecast
    lie: str  # the report's expectation, with enough digits to tell it from honesty's. Both are empty in a tie.
    honesty: str
    kind: str
    parameters: dict[str, Fraction] = field(default_factory=dict, hash=False)

    def __str__(self) -> str:
        if isinstance(self.belief, tuple):
            return self._worded(_in_words(self.belief), _in_words(self.report), f"{len(self.belief)} outcomes")
        return self._worded(str(self.belief), str(self.report))

    def told(self, rule: Rule) -> str:
        """Return the sentence that `str` gives, in the units and the style of the rule's author."""
        if isinstance(self.belief, tuple):
            return str(self)
        source = rule.source if rule.source and rule.source.scale != "1" else None
        is_long = max(self.belief.denominator, self.report.denominator) > _LONGEST_DENOMINATOR
        terms = [number(*x.as_integer_ratio()) for x in (self.belief, self.report)]
        belief, report = map(text, map(in_decimals, terms) if source or is_long or rule.has_decimals else terms)
        if source:
            report = f"{source.report} = {source.in_own_units(self.report)} (a probability of {report})"
        return self._worded(belief, report)

    def _worded(self, belief: str, report: str, *size: str) -> str:
        verb = "loses" if self.kind == "loss" else "scores"
        setting = " and ".join([*size, *(f"{name} = {value}" for name, value in self.parameters.items())])
        result = f"{verb} {self.lie} where honesty {verb} {self.honesty}" if self.lie else "does just as well"
        return (f"with {setting}, " if setting else "") + f"believing {belief}, reporting {report} {result}"

    def to_json(self) -> dict[str, Any]:
        points = {"belief": self.belief, "report": self.report}
        data: dict[str, Any] = {key: list(map(str, x)) if isinstance(x, tuple) else str(x) for key, x in points.items()}
        if self.parameters:
            data["parameters"] = {name: str(value) for name, value in self.parameters.items()}
        return data


def _in_words(point: tuple[Fraction, ...]) -> str:
    """Write a chance for each outcome. Long fractions are easier to read as decimals, where those are exact."""
    is_long = max(chance.denominator for chance in point) > _LONGEST_DENOMINATOR
    return shown([(is_long and as_decimal(as_fmpq(chance))) or chance for chance in point])


VectorWitness = Witness[tuple[Fraction, ...]]


def refute(facts: Facts, rule: Rule) -> Witness[Fraction] | None:
    """Return a witness against a single rule, if the search finds one that the core accepts."""
    kind = str(rule.kind)
    with facts.working():
        try:
            if not (pair := find_witness(facts, rule)):
                return None
            risks = facts.refute(*pair)
        except Undecided:
            return None
        lie, honesty = apart(facts.kernel, *risks, kind)
    values = {name.name: fraction(value.value) for name, value in facts.values.items()}
    return Witness(fraction(pair[0]), fraction(pair[1]), lie, honesty, kind, values)


def apart(kernel: Kernel, lie: Term, honesty: Term, kind: str) -> tuple[str, str]:
    """Return two expected losses that differ, with enough digits to tell them apart. A score keeps its own sign."""
    with precision(8 * kernel.bits):
        return told_apart(*[ball(risk if kind == "loss" else -risk) for risk in (lie, honesty)])


def told_apart(lie: arb, honesty: arb) -> tuple[str, str]:
    """Write both numbers out if a few decimals tell them apart. Otherwise write the lie as its gap from honesty."""

    def written(x: arb) -> str:
        if not x.is_finite():
            return "∞" if x > 0 else "-∞"
        return f"{float(x):.{places}f}" if abs(x) < _PLAIN else str(x.str(6, radius=False))

    gap = abs(lie - honesty)
    places = 2 if not gap.is_finite() or gap > 0.05 else 1 - int(float(gap.mid().log_base(10)) // 1)
    if not gap.is_finite() or (places <= 8 and abs(honesty) < _PLAIN and abs(lie) < _PLAIN):
        return written(lie), written(honesty)
    direction = "less" if lie < honesty else "more"
    return f"{gap.mid().str(2, radius=False)} {direction},", honesty.str(6, radius=False)
