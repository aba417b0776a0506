"""What a loss rewards, and targets in words."""

from typing import Any, NamedTuple

from ..parser import parse
from ..printer import as_decimal, in_decimals, text
from ..terms import HALF, ONE, ZERO, Term, build, node, partial_derivative, substitute, subterms, symbol
from .rule import QuantityRule
from .target import DEVIATION, EXPECTILE, HUBER, MEAN, QUANTILE, SD, SHORTFALL, VARIANCE, Statistic, Target

_NAMES = {
    MEAN: "the mean",
    QUANTILE: "the {} quantile",
    EXPECTILE: "the {} expectile",
    HUBER: "the Huber mean with threshold {}",
    SD: "the standard deviation",
    VARIANCE: "the variance",
    DEVIATION: "the mean absolute deviation",
    SHORTFALL: "the expected shortfall above the {} quantile",
}
_MOST_EXTRA_DIGITS = 10  # that decimals may take, beyond what fractions would
LOW, HIGH = "low", "high"


class Reward(NamedTuple):
    """A target of a distorted belief.

    A report is honest if its link is that statistic of the transformed outcome, once the outcomes are reweighted.
    """

    target: Target
    links: tuple[Term, ...]  # a rising function of each report
    transform: Term  # a rising function of the outcome
    weight: Term  # a positive function of the outcome
    leaning: str | None = None  # LOW or HIGH, if it is proved never to be on the other side of what was asked for

    def to_json(self) -> dict[str, Any]:
        data = {"target": self.target.text, "links": list(map(text, self.links)), "leaning": self.leaning}
        return data | {"transform": text(self.transform), "weight": text(self.weight)}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Reward":
        links, transform, weight = tuple(map(parse, data["links"])), parse(data["transform"]), parse(data["weight"])
        return cls(Target.read(data["target"]), links, transform, weight, data["leaning"])

    @property
    def identifications(self) -> list[Term]:
        """The V of each report."""
        return [node("mul", self.weight, each) for each in self.target.identifications(self.links, self.transform)]

    def in_words(self, rule: QuantityRule) -> str:
        """Return a phrase such as "the median, weighted by 1/y, so forecasts will run low"."""
        links, transform = self.links, self.transform
        if self.target.text == MEAN and text(transform).startswith("-"):  # A mean allows both sides to be negated.
            links, transform = (-links[0],), -transform
        subject = "" if transform is symbol(rule.outcome) else f" of {_shown(transform)}"
        if links == tuple(map(symbol, rule.reports)):
            words = target_in_words(self.target) + subject
        else:
            parts = zip(self.target.statistics, links, rule.reports, strict=True)
            words = ", and ".join(_through(link, name, _name_of(each) + subject) for each, link, name in parts)
        if self.weight.symbols:
            words += f", {'' if len(self.links) == 1 else 'with outcomes '}weighted by {_shown(self.weight)}"
        if not self._is_always_legal(rule):
            words += ", wherever that is a legal report"
        return f"{words}, so forecasts will run {self.leaning}" if self.leaning else words

    def _is_always_legal(self, rule: QuantityRule) -> bool:
        """Tell whether each link is the transform itself or, where reports need no order, a multiple of its report."""
        y, transform = symbol(rule.outcome), substitute(self.transform, {}, build)
        for written, x in zip(self.links, map(symbol, rule.reports), strict=True):
            link = substitute(written, {}, build)
            is_multiple = transform is y and not (link / x).symbols and not rule.target.are_ordered
            if not (is_multiple or (link is substitute(transform, {y: x}, build) and not self.target.has_spread)):
                return False
        return self.target.has_spread == rule.target.has_spread


def target_in_words(target: Target) -> str:
    """Return a phrase such as "the central 80% interval".

    >>> target_in_words(Target.read("quantile:0.975,shortfall"))
    'the 0.975 quantile and the expected shortfall above the 0.975 quantile'
    """
    levels = [each.level for each in target.statistics]
    if not target.are_ordered:
        return " and ".join(map(_name_of, target.statistics))
    if len(levels) == 2 and levels[0] + levels[1] is ONE:
        share = levels[1] - levels[0]
        if share.op == "num" and (percent := as_decimal(share.value * 100)):
            return f"the central {percent}% interval"
        return f"the central interval of chance {_shown(share)}"
    return f"the {', '.join(map(_shown, levels[:-1]))} and {_shown(levels[-1])} quantiles"


def _name_of(statistic: Statistic) -> str:
    if statistic == (QUANTILE, HALF):
        return "the median"
    return _NAMES[statistic.name].format(_bracketed(statistic.level))


def _through(link: Term, report: str, statistic: str) -> str:
    """Say which report has a link that is equal to the statistic."""
    x, parts = symbol(report), [part.op for part in subterms(link) if report in part.symbols]
    plain = substitute(link, {}, build)  # The link is proved to have a value, so simplifying loses nothing.
    slope = partial_derivative(plain, x) if {*parts} <= {"sym", "add", "mul"} else x
    if slope.symbols or (shift := x - plain / slope).op != "num":
        return f"the {report} at which {_shown(link)} is {statistic}"
    if " of " in statistic or "threshold" in statistic:  # Otherwise a scale or a shift could seem to be part of it.
        statistic = statistic if slope is ONE and shift is ZERO else f"({statistic})"
    words = statistic if slope is ONE else f"{_bracketed(1 / slope)} times {statistic}"
    if shift is ZERO:
        return words
    return f"{words} plus {_shown(shift)}" if shift.value > 0 else f"{words} less {_shown(-shift)}"


def _bracketed(term: Term) -> str:
    return f"({_shown(term)})" if " " in _shown(term) else _shown(term)


def _shown(term: Term) -> str:
    decimals, fractions = text(in_decimals(term)), text(term)
    return decimals if len(decimals) <= len(fractions) + _MOST_EXTRA_DIGITS else fractions
