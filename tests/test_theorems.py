"""Each theorem is proved, each erratum refuted, and each near miss rejected."""

import pytest
from propriety.proofs.core.smt import joined
from propriety.proofs.theorems import THEOREMS
from propriety.proofs.theorems.defensive import _LEMMA_4
from propriety.proofs.theorems.logic import Calculus, Exact, Step, Theorem, induction, verify
from second_solver import cvc5_answers


@pytest.mark.parametrize("theorem", THEOREMS, ids=lambda theorem: theorem.name)
def test_it_holds_and_its_near_miss_does_not(theorem):
    assert verify(theorem).status == ("refuted" if theorem.is_erratum else "proved")
    assert verify(theorem.altered()).status == "undecided"


def status(*steps):
    return verify(Theorem("", "", steps, ("", ""))).status


def test_contradictory_premises_prove_nothing():
    assert status(Step("", "x > 1", ("x > 2",))) == "proved"
    assert status(Step("", "x > 1", ("x > 2", "x < 0"))) == "undecided"


def test_a_false_lemma_fails_whatever_uses_it():
    assert status(Step("", "y^3 >= 0", (), (Step("", "x >= 0")(x="y"),))) == "undecided"


def test_a_lemma_is_used_only_where_its_premises_hold():
    lemma = Exact("", "sqrt(x^2) == x", ("x>0",))
    assert status(Step("", "sqrt(y^2) == y", ("y > 0",), (lemma(x="y"),))) == "proved"
    assert status(Step("", "sqrt(y^2) == y", ("y != 0",), (lemma(x="y"),))) == "undecided"


@pytest.mark.parametrize(
    ("start", "step", "expected"), [("0", "1", "proved"), ("-1", "1", "undecided"), ("0", "-1", "undecided")]
)
def test_induction_needs_its_base_and_its_step(start, step, expected):
    assert status(*induction("", "x >= 0", {"x": start}, {"x": f"x + {step}"})) == expected


@pytest.mark.parametrize(
    "step",
    [
        Calculus("across a pole", "1/x^2 >= 1", over="-2<x<=1", centre={"x": "1"}),
        Calculus("from a centre outside the range", "x^3 - 3*x >= 0", over="x>=1", centre={"x": "0"}),
        Calculus("across a hole", "x^2*(x^2 - 2) >= 0", ("x == 0 or x > 1",), over="x>=0", centre={"x": "0"}),
        Step("with a function replaced", "1 > 0", (), (_LEMMA_4(l1="-99"),)),
    ],
    ids=lambda step: step.label,
)
def test_calculus_is_not_misapplied(step):
    assert status(step) == "undecided"


def test_assumptions_are_general_principles_and_are_inherited():
    outcomes = {theorem.name: verify(theorem) for theorem in THEOREMS}
    principles = {each.partition(" (")[0] for outcome in outcomes.values() for each in outcome.assumed}
    assert principles == {"induction", "the mean value theorem", "the intermediate value theorem", "passing to a limit"}
    assert set(outcomes["Vovk Lemma 1"].assumed) < set(outcomes["Vovk Theorem 1"].assumed)


def test_cvc5_never_disagrees_and_solves_most_obligations_again():
    answers = cvc5_answers(joined(dict.fromkeys(query for theorem in THEOREMS for query in verify(theorem).queries)))
    assert "sat" not in answers
    assert answers.count("unsat") > 0.9 * len(answers)
