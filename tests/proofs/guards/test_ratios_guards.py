"""Evidence for a learner's C that is not the true one."""

import pytest
from claim_forgery import BRIER, ends, facts_of, losses, table
from flint import fmpq
from propriety.proofs.core.algebra import Unproved
from propriety.proofs.core.constants import DECLARATIONS
from propriety.symbolic.terms import INFINITY, number

# Its Bayes risk peaks at 5/8, with the value 25/64, and has a kink at 3/4, with the value 24/64.
KINKED = f"{BRIER} + Piecewise((r/4, p < 3/4), (3*(1 - r)/4, True))"
LOPSIDED = losses("p^3/3", "1/6 - p^2/2 + p^3/3")  # the weight p


def site(p, piece=0):
    return {"piece": piece, "p": p}


def tangent(p, slope):
    """At the report p. Under the outcome 1, the slope is against 1 - p."""
    return {"chord": [site(p), site(p)], "slope": slope, "floor": None, "tight": []}


def link(mean, *envelopes):
    return {"link": {"mean": mean, "envelopes": list(envelopes)}}


def peak(left, right):
    return {"peak": {"chord": [left, right]}}


def constant(rule, name, forged):
    with facts_of(rule, forged) as facts:
        return DECLARATIONS[name].bounds(facts)


@pytest.mark.parametrize(
    ("rule", "name", "evidence", "value"),
    [
        (BRIER, "C link-rwm", link("1/2", tangent("1/2", "1"), tangent("1/2", "1")), "2"),
        (BRIER, "C pooled-wm", peak(site("1/2"), site("1/2")), "4"),
        (KINKED, "C pooled-wm", peak(site("5/8"), site("5/8")), "112/25"),
    ],
)
def test_true_evidence_gives_the_constant(rule, name, evidence, value):
    assert ends(constant(rule, name, evidence)) == (value, value)


FORGED = {
    "lines whose sum is not constant": (BRIER, "C link-rwm", link("1/4", tangent("1/4", "1/2"), tangent("1/4", "3/2"))),
    "one line for both outcomes, away from 1/2": (BRIER, "C link-rwm", link("1/4", *[tangent("1/4", "1/2")] * 2)),
    "one line for both outcomes, without symmetry": (LOPSIDED, "C link-rwm", link("1/2", *[tangent("1/2", "1/4")] * 2)),
    "a second line that is never read": (BRIER, "C link-rwm", link("1/2", tangent("1/2", "1"), tangent("1/2", "9"))),
    "a peak from two reports before it": (BRIER, "C pooled-wm", peak(site("1/4"), site("1/3"))),
    "a peak from two reports after it": (KINKED, "C pooled-wm", peak(site("3/4"), site("3/4", piece=1))),
    "a threshold above 1/2": (BRIER, "C theta-rwm", {"theta": {"theta": "3/4"}}),
}


@pytest.mark.parametrize(("rule", "name", "evidence"), **table(FORGED))
def test_forged_evidence_is_refused(rule, name, evidence):
    with pytest.raises(Unproved):
        constant(rule, name, evidence)


@pytest.mark.parametrize(("rule", "response"), [("(p - 1/2 - r/2)^2", "1/2 + p/2"), ("(p - r/2)^2", "p/2")])
def test_wm_has_no_ratio_if_a_certain_expert_does_not_cross_one_half(rule, response):
    points = [response.replace("p", end) for end in "01"]
    evidence = {"cuts": [], "pieces": [{"report": response, "piece": 0}], "points": points}
    with facts_of(rule, {"response": evidence}, improper=True) as facts:
        assert DECLARATIONS["wm"].bounds(facts).lower is INFINITY


@pytest.mark.parametrize(("name", "value"), [("B", "1"), ("v1", "1/8")])
def test_without_symmetry_the_outcome_1_is_looked_at(name, value):
    assert ends(constant(losses("p^2/2 - p^3/3", "(1 - p)^3/3"), name, {})) == (value, value)


def test_evidence_that_is_only_near_the_best_gives_no_exact_value():
    assert ends(constant(BRIER, "C pooled-wm", peak(site("1/4"), site("3/4")))) == ("16/5", "16/3")
    assert ends(constant(BRIER, "theta", {"theta": {"theta": "1/4"}})) == ("1/4", "2/3")


def test_a_true_threshold_gives_both_terms():
    with facts_of(BRIER) as facts:
        assert list(map(ends, facts.ratios.theta_terms(number(fmpq(1, 4))))) == [("4", "4"), ("16/9", "16/9")]


def test_a_negative_threshold_is_refused_before_an_envelope_is_sought_beyond_1():
    with facts_of(BRIER, {"envelope 0 at 5/4": None}) as facts, pytest.raises(Unproved, match="-1/4 >= 0"):
        facts.ratios.theta_terms(number(fmpq(-1, 4)))


def test_no_theta_is_best_unless_some_c_is_finite():
    def level(piece, p):
        return {"chord": [site(p, piece)] * 2, "slope": "0", "floor": None, "tight": []}

    forged = {"cuts": ["9/10"], "theta": {"theta": "1/20"}}
    forged |= {"envelope 0 at 1/20": level(0, "1/20"), "envelope 1 at 1/20": level(1, "19/20")}
    forged["envelope 0 at 19/20"] = level(0, "0") | {"chord": [site("9/10"), {"cut": 2}], "slope": "90"}
    forged["envelope 1 at 19/20"] = level(0, "0") | {"chord": [site("9/10", 1), {"cut": 0}], "slope": "10/9"}
    rule = "Piecewise((9*(1 - r), p > 9/10), (r, True))"
    assert constant(rule, "C theta-rwm", forged).upper is INFINITY
    with pytest.raises(Unproved, match="finite C"):
        constant(rule, "theta", forged)
