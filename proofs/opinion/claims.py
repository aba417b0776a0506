"""Try to break each claim that the core has proved.

A claim is withdrawn only on an example that the evaluator is sure of. Passing shows nothing. Claims are taken in the
form that certificates give them, so an audit and `check` ask the same questions.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import pairwise, permutations
from typing import Any

from flint import arb, fmpq

from ...symbolic.evaluator import HALF, INFINITY, UNKNOWN, ZERO, Number, difference
from ...symbolic.parameters import ParameterSpec, read_parameters, variable
from ...symbolic.parser import parse
from ...symbolic.rule import Rule
from . import estimates
from .estimates import Between, Choice, expected, highest, lowest
from .faults import Counterexample, trying
from .samples import Priced, Sample, chances_of, samples_of, spread

_ANY_RATE = fmpq(2**40)  # A rule that is said to be mixable at every rate is tried at this one.

_BESIDE_THE_VERDICT = "mixability", "exp_concavity", "strong_properness", "largest_gain", "range"  # among the claims
_SHARES = [fmpq(0), fmpq(1, 100), fmpq(1, 50), fmpq(49, 100), fmpq(1, 2), fmpq(51, 100)]  # of the way along a segment


class SecondOpinion:
    """Each method raises `Withdrawn`, and warns, if it finds an example against the claim.

    `response` is the best response to an improper rule, as a certificate states it. Without one, the constants for
    selfish experts are not tried.
    """

    def __init__(self, rule: Rule, is_proper: bool, response: Callable[[], Any] = lambda: None) -> None:
        self._rule, self._is_proper, self._response = rule, is_proper, response
        self._estimates = cache(lambda estimate, sample: estimate(self._choices(sample)))
        self._choices, self._on_segments = cache(self._best_choices), cache(_along_segments)

    @cached_property
    def _samples(self) -> list[Sample]:
        return samples_of(self._rule)

    def on_claims(self, claims: Mapping[str, Any]) -> None:
        """Try all of a certificate's claims about the rule as a whole, or any of them."""
        if claims.get("properness") in ("proper", "strictly proper"):
            self.on_properness(claims["properness"] == "strictly proper")
        for name in claims.keys() & {"witness", "tie"}:
            self.on_example(claims[name], is_tie=name == "tie")
        if claims.get("symmetry") == "symmetric":
            self.on_symmetry()
        if "best_response" in claims:
            self.on_response()
        if "sandbagging" in claims:
            self.on_sandbagging(claims["sandbagging"])
        if "best_reports" in claims:
            self.on_best_reports(claims["best_reports"])
        numbers = {name: claims[name] for name in _BESIDE_THE_VERDICT if name in claims}
        for name, claim in (numbers | claims.get("constants", {}) | claims.get("ratios", {})).items():
            self.on_constant(name, claim)
        for name, formula in claims.get("transforms", {}).items():
            self.on_transform(name, formula)

    def on_properness(self, is_strict: bool) -> None:
        with trying(self._rule.label, "is strictly proper" if is_strict else "is proper"):
            for sample in self._samples:
                for belief, report in sample.pairs():
                    if (regret := belief.regret(report)) < 0 or (is_strict and regret == 0):
                        result = "pays" if regret < 0 else "does just as well"
                        raise Counterexample(f"{_lie(sample, belief, report)} {result}{sample}")

    def on_example(self, example: Mapping[str, Any], is_tie: bool = False) -> None:
        """A lie that is said to pay, or to tie with honesty."""
        points = [example[key] for key in ("belief", "report")]
        member = {name: parse(value).value for name, value in example.get("parameters", {}).items()}
        if self._rule.is_categorical:
            outcomes, points = range(1, len(points[0]) + 1), [[parse(x).value for x in point] for point in points]
        else:
            outcomes, points = range(2), [[1 - parse(x).value, parse(x).value] for x in points]
        with trying(self._rule.label, "has a tie" if is_tie else "is improper"):
            sample, chances = Sample(self._rule, member, len(outcomes)), [chances_of(x, outcomes) for x in points]
            belief, report = (sample.row(each, list(chances[0])) for each in chances)
            if (regret := belief.regret(report)) > 0 or (regret < 0 if is_tie else regret == 0):
                raise Counterexample(f"{_lie(sample, belief, report)} does not {'tie' if is_tie else 'pay'}{sample}")

    def on_symmetry(self) -> None:
        with trying(self._rule.label, "is symmetric"):
            for sample in self._samples:
                for row, mirror in zip(sample.rows, reversed(sample.rows), strict=True):
                    if abs(difference(row.losses[0], mirror.losses[1])) > 0:
                        raise Counterexample(f"loss0(p) is not loss1(1 - p) at p = {sample.shown(row)}{sample}")

    def on_constant(self, name: str, claim: Mapping[str, Any]) -> None:
        """The claim's closed form and its two ends are each tried, where it has them."""
        readings = [(claim["lower"], claim["upper"]), (claim["exact"], claim["exact"])]
        for lower, upper in [ends for ends in readings if None not in ends]:
            stated = f"= {lower}" if lower == upper else f"from {lower} to {upper}"
            with trying(self._rule.label, f"has {name} {stated}"):
                for sample in self._samples:
                    if name == "mixability":
                        _try_mixability(sample, sample.value(lower))
                    elif (estimate := self._estimate(name, sample)).least > sample.value(upper):
                        raise Counterexample(f"examples show that it is at least {_decimal(estimate.least)}{sample}")
                    elif estimate.most < sample.value(lower):
                        raise Counterexample(f"examples show that it is at most {_decimal(estimate.most)}{sample}")

    def on_transform(self, name: str, formula: str) -> None:
        """Each transform is compared with its definition, at reports strictly between 0 and 1."""
        b, x = (variable(letter, self._rule.parameters).name for letter in "bx")
        with trying(self._rule.label, f"has {name} = {formula}"):
            for sample in self._samples:
                inner, half = sample.rows[1:-1], sample.row({0: HALF, 1: HALF}, (0, 1))
                for row, other in zip(inner, [*inner[1:], inner[0]], strict=True):
                    p = row.chances[1]
                    if name == "canonical_link":
                        error = abs(sample.value(formula, p=p) - difference(*row.losses.values()))
                    elif name == "divergence":
                        error = abs(sample.value(formula, **{b: p, "p": other.chances[1]}) - row.regret(other))
                    else:
                        error = sample.value(formula, **{x: abs(2 * p - 1)}) - row.regret(half)
                    if error > 0:
                        raise Counterexample(f"that formula fails at the chance {p}{sample}")

    def on_sandbagging(self, claim: Mapping[str, Any] | None) -> None:
        """None says that failing on purpose pays at no accuracy."""
        self.on_constant("sandbagging", claim["accuracy"] if claim else {"exact": "0", "lower": None, "upper": None})
        if claim:
            self.on_constant("curing_bonus", claim["bonus"])

    def on_best_reports(self, claims: Sequence[Mapping[str, Any]]) -> None:
        """Each listed report is tried against a few others, in the middle of the beliefs on which it is best."""
        with trying(self._rule.label, "has those best reports"):
            (sample,) = self._samples
            for claim in spread(claims):
                first = sample.value(claim["from"]["upper"] or claim["from"]["exact"])
                last = sample.value(claim["to"]["lower"] or claim["to"]["exact"])
                if first <= last:
                    _try_best(sample, (first + last) / 2, sample.value(claim["report"]))

    def on_response(self) -> None:
        with trying(self._rule.label, "has that best response"):
            for sample in self._samples:
                self._choices(sample)

    def _estimate(self, name: str, sample: Sample) -> Between:
        if name == "range":
            losses = [loss for row in sample.rows for loss in row.losses.values()]
            return Between(highest(losses) - lowest(losses))
        if name == "largest_gain":
            return Between(highest(-belief.regret(report) for belief, report in permutations(sample.rows, 2)))
        if self._rule.is_categorical:
            return self._on_segments(sample)[name]
        estimator = estimates.BY_NAME.get(name)
        if estimator is None or not self._choices(sample) or (estimator is estimates.of_gaps and not self._is_proper):
            return Between()
        found: dict[str, Between] = self._estimates(estimator, sample)
        return found[name]

    def _best_choices(self, sample: Sample) -> list[Choice]:
        """Honest reports if the rule is proper, and otherwise those of the stated response, if there is one."""
        beliefs = [row.chances.get(1, ZERO) for row in sample.rows]
        if self._is_proper:
            return [Choice(b, b, *row.losses.values()) for b, row in zip(beliefs, sample.rows, strict=True)]
        if self._rule.reports or not (response := self._response()):
            return []
        reports = [_response_to(sample, response, belief) for belief in beliefs]
        return [Choice(b, report, *_try_best(sample, b, report)) for b, report in zip(beliefs, reports, strict=True)]


def try_members(family: Rule, case: ParameterSpec, verdict: str) -> None:
    """Try to break the verdict on one case of a family."""
    SecondOpinion(replace(family, parameters=read_parameters(case)), is_proper=True).on_claims({"properness": verdict})


def _lie(sample: Sample, belief: Priced, report: Priced) -> str:
    return f"believing {sample.shown(belief)}, reporting {sample.shown(report)}"


def _try_mixability(sample: Sample, kappa: Number) -> None:
    """If a proper loss is κ-mixable, then on any belief b and report q, exp(κ·(ℓ(b) − ℓ(q))) has a mean of at most 1.

    Otherwise, against an expert who says b mixed with a little of one who says q, no report would keep up.
    """
    if not (rate := arb(_ANY_RATE if kappa is INFINITY else kappa)) > 0:
        return  # A lower bound of 0 or less claims nothing.
    for belief, report in sample.pairs():
        gains = [(chance, difference(belief.losses[y], report.losses[y])) for y, chance in belief.chances.items()]
        if sum([chance * (rate * gain).exp() for chance, gain in gains]) > 1:
            raise Counterexample(f"it is not that mixable for someone {_lie(sample, belief, report)}{sample}")


def _along_segments(sample: Sample) -> dict[str, Between]:
    """Return what a few segments of the simplex show of the strong properness and the exp-concavity.

    On a segment the rule is a binary one, whose two losses are those expected on the beliefs at its ends. A mean of
    α-exp-concave losses is α-exp-concave too.
    """
    rates, strengths = [], []
    for start, end in sample.segments():
        outcomes, choices = sorted({*start, *end}), []
        moves = {y: end.get(y, ZERO) - start.get(y, ZERO) for y in outcomes}
        for share in _SHARES:
            row = sample.row(chances_of([start.get(y, ZERO) + share * moves[y] for y in outcomes], outcomes), outcomes)
            loss0, loss1 = (sum(chance * row.losses[y] for y, chance in belief.items()) for belief in (start, end))
            choices.append(Choice(share, share, loss0, loss1))
        found = estimates.of_neighbours(choices)
        rates.append(found["exp_concavity"].most)
        strengths.append(found["strong_properness"].most / sum(move**2 for move in moves.values()))
    return {"exp_concavity": Between(most=lowest(rates)), "strong_properness": Between(most=lowest(strengths))}


def _try_best(sample: Sample, belief: Number, report: Number) -> tuple[Number, Number]:
    """Return the losses of a report that is said to be best on the belief, if none of the sample's beats it."""
    loss0, loss1 = sample.binary_losses(report).values()
    claimed = expected(belief, loss0, loss1)
    for row in sample.rows:
        if expected(belief, *row.losses.values()) < claimed:
            raise Counterexample(
                f"on the belief {belief}, the report {sample.shown(row)} beats the one said to be best"
            )
    return loss0, loss1


def _response_to(sample: Sample, response: Mapping[str, Any], belief: fmpq) -> Number:
    cuts = list(map(sample.value, ["0", *response["cuts"], "1"]))
    for cut, report in zip(cuts, response["points"], strict=True):
        if cut == belief:
            return sample.value(report)
    for (low, high), piece in zip(pairwise(cuts), response["pieces"], strict=True):
        if low < belief < high:
            return sample.value(piece["report"], p=belief)
    return UNKNOWN


def _decimal(x: Number) -> str:
    return str(arb(x).mid().str(6, radius=False))
