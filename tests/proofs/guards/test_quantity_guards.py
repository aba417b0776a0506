"""Forged evidence about losses for a number. Each forgery breaks one hypothesis, and is named for it."""

import copy
from functools import cache

import pytest
from claim_forgery import apply_changes
from flint import fmpq
from kernel_forgery import working_precision  # noqa: F401
from propriety import InputError, Rejected, Undecided, audit
from propriety.proofs.core import smt
from propriety.proofs.core.algebra import Unproved
from propriety.proofs.core.branches import Undefined
from propriety.proofs.core.certificate import check_certificate, derived
from propriety.proofs.core.workshop import Workshop
from propriety.proofs.quantities.core import cells, certificate
from propriety.proofs.quantities.core.certificate import BY_SLOPES, BY_Z3, problems_of, prove
from propriety.proofs.quantities.core.problem import Problem, ReportPair
from propriety.proofs.quantities.core.rewards import leaning, prove_reward
from propriety.proofs.quantities.search.advisor import QuantitySearch
from propriety.symbolic.parameters import Parameter
from propriety.symbolic.parser import parse
from propriety.symbolic.quantities.making import quantity_rule
from propriety.symbolic.quantities.reward import Reward
from propriety.symbolic.quantities.target import Target

POSITIVE = {"positive": True}
PINBALL = "Max(9/10*(y - x), (x - y)/10)"


class Liar(QuantitySearch):
    """It answers some topics with fixed evidence, and searches honestly for the rest."""

    def __init__(self, answers):
        super().__init__()
        self.answers = answers

    def propose(self, kernel, name, topic, *context):
        return [self.answers[topic]] if topic in self.answers else super().propose(kernel, name, topic, *context)


def problem_of(formula, target, options=None, **answers):
    rule = quantity_rule(formula, target, "loss", **options or {})
    return Problem(rule, rule.parameters, Workshop(lambda label: Liar(answers)))


# For each forgery: a loss that must not be proved, its target, and its near twin that must.
SLOPES = {
    "h depends on the outcome": ("y*(x - y)^2", "mean", "(x - y)^2", POSITIVE),
    "h is negative": ("-(x - y)^2", "mean", "(x - y)^2"),
    "h differs on the two sides of the outcome": ("Max(9/10*(x - y), (y - x)/10)", "quantile:0.9", PINBALL),
    "h differs on one outcome": ("(x - y)^2*(1 + (y == 7))", "mean", "(x - y)^2 + (y == 7)"),
    "the slope is wrong on one outcome": ("(x - y)^2 + x*(y == 7)", "mean", "(x - y)^2 + y*(y == 7)"),
    "the loss jumps at a report": ("(x - y)^2 - (x > 3)", "mean", "(x - y)^2 - (y > 3)"),
    "the loss is off at one report": ("(x - y)^2 - (x == 3)", "mean", "(x - y)^2 - 0*(x == 3)"),
    "the loss is off where it is right": ("Abs(x - y) + (x == y)", "median", "Abs(x - y) + (x - y)*(x == y)"),
    "the loss runs to a pole": (
        "Piecewise((0, x == 0), (y/x + log(Abs(x)), True))",
        "mean",
        "Piecewise((0, x == 0), (x^2 - 2*x*y, True))",
    ),
    "a summand in the outcome has no value": ("(x - y)^2 + 1/y", "mean", "(x - y)^2 + 1/(1 + y^2)"),
    "an infinity is hidden by a factor of 0": ("(x - y)^2 + y*log(Abs(y))", "mean", "(x - y)^2 + y*log(1 + Abs(y))"),
    "a factor of 0 hides one with no value": ("(x - y)^2 + 0*x*log(-1 - y^2)", "mean", "(x - y)^2 + 0*x*log(1 + y^2)"),
    "a test has a constant factor": (
        "(x - y)^2 - Max(0, sqrt(2)*(x - 74))",
        "mean",
        "(x - y)^2 - Max(0, sqrt(2)*(y - 74))",
    ),
    "the second report is wrong": ("log(v) + (y - m)^2/(2*v)", "mean,variance", "log(v) + (y - m)^2/v"),
    "a rounding has endless pieces": ("(x - y)^2 + 0*floor(x)", "mean", "(x - y)^2 + 0*x"),
}


@pytest.mark.parametrize("forgery", SLOPES)
def test_slopes_do_not_prove_a_near_miss(forgery):
    false, target, true, *options = SLOPES[forgery]
    prove(problem_of(true, target, *options), BY_SLOPES, is_strict=True)
    with pytest.raises((Unproved, Undefined), match="finitely" if "floor" in false else None) as caught:
        prove(problem_of(false, target, *options), BY_SLOPES, is_strict=False)
    assert "at most" not in str(caught.value)


def test_a_cell_outside_the_ranges_is_dropped():
    prove(problem_of("Abs(x + 1) - x + y/x + log(x)", "mean", POSITIVE), BY_SLOPES, is_strict=True)
    prove(problem_of("huber", "huber:1"), BY_SLOPES, is_strict=True)  # Its outer pieces meet only one crossing each.


def test_h_must_give_the_slope():
    prove(problem_of("(x - y)^2", "mean", weight="2"), BY_SLOPES, is_strict=True)
    with pytest.raises(Unproved, match="times V"):
        prove(problem_of("(x - y)^4", "mean", weight="2"), BY_SLOPES, is_strict=False)


@pytest.mark.parametrize("method", [BY_SLOPES, BY_Z3])
@pytest.mark.parametrize(
    ("formula", "target", "options"),
    [
        ("Abs(Max(x, 5) - Max(y, 5))", "median", {}),
        ("a^2*(x - y)^2", "mean", {"parameters": "-1<a<1"}),
        ("(a - 1)^2*(x - y)^2", "mean", {"parameters": "a>0"}),
    ],
)
def test_a_flat_stretch_or_member_is_not_strict(formula, target, options, method):
    prove(problem_of(formula, target, options), method, is_strict=False)
    with pytest.raises(Unproved):
        prove(problem_of(formula, target, options), method, is_strict=True)


TWO_POINTS = {
    "a lie pays": ("Abs(x - y)", "mean", "(x - y)^2"),
    "a lie pays only on negative outcomes": ("Abs(x^2 - y^2)", "median", "Abs(x - y)"),
    "the loss has no value somewhere": ("(x - y)^2 + 0*y/y", "mean", "(x - y)^2 + 0*y"),
    "a constant hides an infinity": ("(x - y)^2 + 0*log(0)", "mean", "(x - y)^2 + 0*log(1)"),
    "the loss is infinite": ("(x - y)^2 + oo", "mean", "(x - y)^2 + 1"),
}


@pytest.mark.parametrize("forgery", TWO_POINTS)
def test_two_points_do_not_prove_a_near_miss(forgery):
    false, target, true = TWO_POINTS[forgery]
    prove(problem_of(true, target), BY_Z3, is_strict=True)
    with pytest.raises(Unproved):
        prove(problem_of(false, target), BY_Z3, is_strict=False)


def test_two_points_are_enough_for_one_report_only():
    with pytest.raises(Unproved, match="one report"):
        prove(problem_of("(m - y)^2 + v", "mean,variance"), BY_Z3, is_strict=False)


def test_an_unknown_from_z3_proves_nothing(monkeypatch):
    monkeypatch.setattr(smt, "answer", lambda *_: smt.UNKNOWN)
    with pytest.raises(Undecided, match="z3"):
        prove(problem_of("Abs(Max(x, 5) - Max(y, 5))", "median"), BY_SLOPES, is_strict=False)


def test_too_many_cells_are_not_checked_in_part(monkeypatch):
    monkeypatch.setattr(cells, "MOST_CELLS", 2)
    with pytest.raises(Undecided, match="at most"):
        prove(problem_of("Abs(x - y)", "median"), BY_SLOPES, is_strict=False)


def root(written, variable="x", rises=True):
    return {"variable": variable, "root": written, "rises": rises}


ROOTS = {
    "no such variable": ("exp(x) - 1", root("0", "z"), None),
    "the root is not a line": ("x^3 - y^6", root("y^2"), None),
    "the term is not 0 there": ("exp(x) - 1", root("1"), None),
    "the term falls": ("exp(x) - 1", root("0", rises=False), None),
    "the term turns": ("x^2 - 2", root("sqrt(2)"), None),
    "the root is out of range": ("x^2 - 2", root("-sqrt(2)"), fmpq(0)),
    "the term has a pole on the way": ("1 - 1/x", root("1"), None),
    "the term has no value on the way": ("log(-x)", root("1"), fmpq(0)),
    "the term is flat for one outcome": ("y^2*(exp(x) - 1)", root("0"), None),
}


@pytest.mark.parametrize("forgery", ROOTS)
def test_a_test_is_not_taken_for_the_wrong_line(forgery):
    def line(term, evidence, lower):
        kernel = Workshop(lambda label: QuantitySearch()).kernel([Parameter(name, lower, None) for name in "xy"])
        return cells._line_through_root(kernel, parse(term), evidence)

    assert line("x^2 - 2", root("sqrt(2)"), fmpq(0)).symbols == {"x"}
    with pytest.raises(Unproved):
        line(*ROOTS[forgery])


def example(outcomes, chances, honest, report):
    numbers = (list(map(fmpq, each.split())) for each in (outcomes, chances))
    return ReportPair(*numbers, *(list(map(parse, each.split())) for each in (honest, report)))


INTERVAL, GAUSSIAN = "u - l + 5*Max(l - y, 0) + 5*Max(y - u, 0)", "log(s^2) + (y - m)^2/s^2"
EXAMPLES = {
    "a negative chance": ("Abs(x - y)", "mean", ("0 3", "-1/3 4/3", "4", "3")),
    "chances that add to 2": ("Abs(x - y)", "mean", ("0 3", "2/3 4/3", "2", "3")),
    "an outcome that cannot happen": ("Abs(x - y)", "mean", ("0 3", "1/3 2/3", "2", "3"), POSITIVE),
    "a report that is not legal": ("Abs(x + y)", "mean", ("1 4", "2/3 1/3", "2", "-1"), POSITIVE),
    "a negative spread": (GAUSSIAN, "mean,sd", ("0 2", "1/2 1/2", "1 1", "1 -2")),
    "quantiles out of order": (INTERVAL, "interval:0.8", ("0 1", "1/2 1/2", "0 1", "1 0")),
    "a mean that is not honest": ("(x - y)^2", "mean", ("0 3", "1/3 2/3", "1", "3/2")),
    "a quantile that is too low": ("Abs(x - y)", "median", ("0 1 2", "1/5 1/5 3/5", "0", "1")),
    "a quantile that is too high": ("Abs(x - y)", "median", ("0 1 2", "3/5 1/5 1/5", "2", "1")),
    "a tie between two medians": ("Abs(x - y)", "median", ("0 1", "1/2 1/2", "0", "1")),
}


@pytest.mark.parametrize("forgery", EXAMPLES)
def test_a_forged_example_shows_nothing(forgery):
    assert problem_of("Abs(x - y)", "mean").advantage(example("0 3", "1/3 2/3", "2", "3")) == 1
    formula, target, parts, *options = EXAMPLES[forgery]
    with pytest.raises(Unproved):
        problem_of(formula, target, *options).advantage(example(*parts))


def test_an_example_needs_values():
    with pytest.raises(Undefined, match="y = 0"):
        problem_of("Abs(x - y)/y", "mean").advantage(example("0 3", "1/3 2/3", "2", "3"))


@pytest.mark.parametrize("levels", ["0<t<2", "-1<t<1"])
def test_every_level_lies_between_0_and_1(levels):
    with pytest.raises(InputError, match="between 0 and 1"):
        prove(problem_of("Max(t*(y - x), (t - 1)*(y - x))", "quantile:t", {"parameters": levels}), BY_SLOPES, False)


def reward(target, links="x", transform="y", weight="1"):
    return Reward(Target.read(target), tuple(map(parse, links.split(","))), parse(transform), parse(weight))


REWARDS = {
    "a negative weight turns the loss over": ("-(x - y)^2", "any", reward("mean", weight="-1")),
    "the weight depends on the report": ("(x - y)^3/3 + (x - y)^2", "any", reward("mean", weight="(x - y)^2 + 1")),
    "the link falls": ("-(x + y)^2", "any", reward("mean", links="-x")),
    "the transform falls": ("(x + y)^2", "any", reward("mean", transform="-y")),
    "the link depends on the outcome": ("(x - y)^2", "any", reward("mean", links="x + y", transform="2*y")),
    "the transform has no value": ("(x - y)^2", "any", reward("mean", transform="y + 0*log(-1)")),
    "it is not strictly rewarded": ("Abs(Max(x, 5) - Max(y, 5))", "any", reward("median")),
    "the level depends on the report": (
        "Piecewise(((x - y)^2/2, Abs(x - y) <= 1), (Abs(x - y) - 1/2, True))",
        "any",
        reward("huber:1 + x*x"),
    ),
    "another target": ("Abs(x - y)", "any", reward("quantile:0.9")),
    "a standard deviation may be negative": (
        "(m - y)^2*(1 - s/2) + (s - 1)^3/3 + (m - y)^2*s/2 + 0*s",
        "mean,sd",
        reward("mean,sd", links="m,s - 1"),
    ),
    "reports in order are not free to move in turn": (
        "exp(-u)*((y - l)^2 - u - 1)",
        "interval:0.8",
        reward("mean,variance", links="l,u"),
    ),
}


@pytest.mark.parametrize("forgery", REWARDS)
def test_a_forged_reward_is_not_proved(forgery):
    assert prove_reward(problem_of("y*(x - y)^2", "any", POSITIVE), reward("mean", weight="y"))
    formula, target, claimed = REWARDS[forgery]
    reason = {"a standard": "positive", "the weight": "only on", "the level ": "only on"}.get(forgery[:10])
    with pytest.raises(Unproved, match=reason):
        prove_reward(problem_of(formula, target), claimed)


@pytest.mark.parametrize(
    ("asked", "rewarded", "side"),
    [
        ("median", reward("median", weight="1/y"), -1),
        ("mean", reward("expectile:0.8"), 1),
        ("mean", reward("mean", "log(x)", "log(y)"), -1),
        ("mean", reward("mean", "x + 1"), -1),
        ("median", reward("median", "log(x)", "log(y)", "y"), 1),
        ("median", reward("quantile:0.9", weight="1/y"), 0),
        ("median", reward("mean", weight="y"), 0),
        ("median", reward("median", weight="1 + (y - 1)^2"), 0),
        ("median", reward("median", weight="Max(y, 1/y)"), 0),
        ("mean", reward("huber:1", weight="y"), 0),
        ("mean", reward("mean", "x^2", "y^2", "1/y"), 0),
    ],
)
def test_a_leaning_needs_every_pull_to_agree(asked, rewarded, side):
    assert leaning(problem_of("(x - y)^2", asked, POSITIVE), rewarded) == side


@cache
def _made(formula, target, parameters):
    return audit(formula, "loss", parameters, target=target).certificate()


SQUARED, ABSOLUTE, FLAT = ("(x - y)^2", "mean"), ("Abs(x - y)", "mean"), ("Abs(Max(x, 5) - Max(y, 5))", "median")
HIGH = PINBALL, "median"
CERTIFICATES = {
    "an unknown field": (*SQUARED, {"claims.gamma": "1"}),
    "inconsistent, with no witness": (*ABSOLUTE, {"claims.witness": None}),
    "merely consistent, with no tie": (*SQUARED, {"claims.consistency": "consistent"}),
    "strict, though it is flat": (*FLAT, {"claims.consistency": "strictly consistent", "claims.tie": None}),
    "another formula": (*SQUARED, {"rule.formula": "(x - y)^4", "evidence": {}}),
    "a method for a case that is not claimed": (*SQUARED, {"methods.k=1": "slopes"}),
    "a witness that does not pay": (*ABSOLUTE, {"claims.witness.report": ["-5"]}),
    "a tie that does worse": (*FLAT, {"claims.tie.report": ["9"]}),
    "consistent for nothing in particular": ("(x - y)^4", "any", {"claims.consistency": "strictly consistent"}),
    "the wrong reward": (*HIGH, {"claims.rewards.target": "quantile:0.8"}),
    "the wrong leaning": (*HIGH, {"claims.rewards.leaning": "low"}),
}


@pytest.mark.parametrize("forgery", CERTIFICATES)
def test_a_forged_certificate_is_rejected(forgery):
    formula, target, changes = CERTIFICATES[forgery]
    data = copy.deepcopy(_made(formula, target, None))
    check_certificate(data, certificate.check_quantity)
    apply_changes(data, changes)
    with pytest.raises(Rejected):
        derived(data, certificate.check_quantity)  # This lets evidence go unused, so only the claims can fail.


def test_too_many_cases_are_not_checked_in_part(monkeypatch):
    monkeypatch.setattr("propriety.proofs.core.certificate.MAX_CASES", 2)
    rule = quantity_rule("a*(x - y)^2", "mean", "loss", "a=1..2")
    with pytest.raises(Undecided, match="more than"):
        list(problems_of(rule, Workshop(lambda label: QuantitySearch())))
