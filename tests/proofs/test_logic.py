"""The logic makes no false fact, however its rules are used."""

import dataclasses

import pytest
from conditions import parse_condition
from propriety import Undecided
from propriety.proofs.search.advisor import Search
from propriety.proofs.theorems.logic import rules
from propriety.proofs.theorems.logic.goal import Proposition
from propriety.proofs.theorems.logic.sorts import IllFormed
from propriety.proofs.theorems.logic.syntax import read_condition, read_value
from propriety.proofs.theorems.tactics import (
    Known,
    add_up,
    continuous,
    crossing,
    have,
    identity,
    induction,
    release,
    rising,
    suppose,
)
from propriety.proofs.theorems.theorem import Theorem, theorem


def status(claim, proof, given=None, define=()):
    """Of the proof alone, with no example."""
    try:
        _ = theorem("", "", claim=claim, given=given, define=define)(proof).fact
    except Undecided:
        return "undecided"
    return "proved"


def test_only_a_rule_makes_a_fact():
    false, true = read_condition("0 == 1"), have("0 == 0").facts[0]
    with pytest.raises(IllFormed):
        rules.Fact(object(), false, frozenset(), (), "", "", "")
    with pytest.raises(ValueError, match="seal"):
        dataclasses.replace(true, claim=false)


def test_a_theorem_needs_a_proof():
    with pytest.raises(TypeError):
        Theorem("", "", Proposition({}, (), "x >= 0"))
    assert status("log(x) <= x", lambda given: Known.of(), {"positive": "x > 0"}) == "undecided"


def test_a_proof_may_assume_only_what_is_given():
    assert status("x > 1", lambda given: given.large, {"large": "x > 2"}) == "proved"
    assert status("x > 1", lambda given: suppose("x > 2")) == "undecided"
    assert status("y > 1", lambda given: given.large(x="y"), {"large": "x > 2"}) == "undecided"


def test_a_variable_that_something_is_assumed_of_is_not_arbitrary():
    assert status("forall(x, x > 1)", lambda given: given.large, {"large": "x > 2"}) == "undecided"
    assert status("t < 1", lambda given: induction("t", "t < 1", suppose("t + 1 < 1"))) == "undecided"


@pytest.mark.parametrize(
    ("start", "step", "expected"), [("0", "1", "proved"), ("-1", "1", "undecided"), ("0", "-1", "undecided")]
)
def test_induction_needs_its_base_and_its_step(start, step, expected):
    define = [f"u(0) = {start}; u(t + 1) = u(t) + {step}"]
    assert status("u(T) >= 0", lambda given: induction("t", "u(t) >= 0", given.u)(t="T"), define=define) == expected


def test_induction_is_over_naturals_only():
    assert status("k == 0 or k >= 1", lambda given: induction("k", "k == 0 or k >= 1")) == "proved"
    assert status("x == 0 or x >= 1", lambda given: induction("x", "x == 0 or x >= 1")) == "undecided"
    for value in ("x", "1/2", "k - 1", "f(k)"):
        with pytest.raises(IllFormed):
            have("k == 0 or k >= 1")(k=value)


def test_a_binder_captures_nothing():
    constant = add_up("sum(c for i in range(n)) == n*c")
    assert constant(c="j").facts
    with pytest.raises(IllFormed, match="captured"):
        constant(c="i")
    with pytest.raises(IllFormed, match="function"):
        read_condition("forall(f, f(0) > 0)")


@pytest.mark.parametrize(
    "define",
    [
        ["c = c + 1"],
        ["c = d + 1", "d = c"],
        ["f(x) = f(x) + 1"],
        ["f(t) = g(t) + 1", "g(t) = f(t)"],
        ["f(0) = f(0) + 1; f(t + 1) = 0"],
        ["f(0) = 0; f(t + 1) = f(t + 1) + 1"],
        ["f(0) = 0; f(t + 1) = g(t)", "g(t) = f(t + 1) + 1"],
        ["f(0) = 0; f(t + 1) = c", "c = f(1) + 1"],
        ["f(0) = 0; f(t + 1) = 1 + sum(f(t) for t in range(t + 2))"],
        ["f(0, y) = 0; f(t + 1, y) = g(y, t)", "g(x, y) = f(x, y) + 1"],
        ["f(x) = 0", "f(y) = 1"],
        ["f(x) = 0; f(y) = 1"],
        ["f(0) = 0; g(t + 1) = 1"],
        ["f(0*x) = x"],
        ["f(x, x) = x"],
        ["n = 1/2"],
        ["exp(x) = -1"],
        ["1 = 2"],
    ],
    ids="; ".join,
)
def test_a_definition_that_could_be_contradictory_is_refused(define):
    with pytest.raises(IllFormed):
        Proposition({}, define, "0 == 1")


@pytest.mark.parametrize(
    ("true", "false"),
    [
        (("x^2", "0", "a"), ("-x^2", "0", "a")),
        (("-1/x", "1", "2"), ("-1/x", "-1", "2")),
        (("log(x)", "1", "2"), ("log(x^2) + 9*x", "-2", "0")),
        (("x^3 - 3*x", "1", "3"), ("x^3 - 3*x", "-3", "1")),
        (("x - x/2", "0", "1"), ("b*(x/b) - x/2", "0", "1")),
    ],
)
def test_the_mean_value_theorem_needs_a_slope_of_one_sign_all_the_way(true, false):
    assert rising(*true).facts
    with pytest.raises(Undecided):
        rising(*false)


def test_a_premise_cannot_split_the_interval():
    with pytest.raises(IllFormed, match="arbitrary"):
        rising("x^2*(x^2 - 2)", "0", "a", suppose("a >= 0 and (x == 0 or x > 1)"))
    for function in ("abs(x)", "f(x)", "x if x > 0 else 9", "sqrt(x)"):
        with pytest.raises(IllFormed, match="derivative"):
            rising(function, "-1", "1")


def test_a_root_needs_continuity():
    def root(function):
        known = crossing(function) + continuous(function, function)
        return have(f"exists(x, 0 <= x <= 1 and {function} == 0)", known)

    assert root("1 - 2*x^2").facts
    for function in ("(1 if x < 1/2 else -1)", "1/(1 - 2*x)"):
        with pytest.raises(Undecided):
            root(function)


def test_a_composition_is_continuous_only_where_its_outer_function_is():
    outer = suppose("continuous(x, f(x))")
    assert release(outer, continuous("f(x/2)", "f(x/2)", outer)).facts
    with pytest.raises(Undecided):
        continuous("f(2*x)", "f(2*x)", outer)


@pytest.mark.parametrize("equation", ["log(a*b) == log(a) + log(b)", "log(0) == log(0) + 1", "exp(a) == 1 + a"])
def test_an_identity_must_hold_and_be_defined(equation):
    with pytest.raises(Undecided):
        identity(equation)


@pytest.mark.parametrize("claim", ["1/0 == 0", "x/x == 1", "sqrt(x)^2 == x", "log(x) == log(-x)", "f(x) == f(y)"])
def test_nothing_is_known_of_an_undefined_value(claim):
    with pytest.raises(Undecided):
        have(claim)


@pytest.mark.parametrize(
    "text", ["x > 0", "x^y", "x^0.5", "sum(x for x in range(n))", "sum(i for i in range(x))", "log(x, 2)"]
)
def test_what_is_outside_the_language_is_refused(text):
    with pytest.raises(IllFormed):
        read_value(text)


@pytest.mark.parametrize(
    "claim",
    ["1.00000000000000001 == 1", "1e-400 == 0", "9007199254740993.0 == 9007199254740992", "0 == 0 # and 0 == 1"],
)
def test_every_character_of_a_claim_counts(claim):
    with pytest.raises((Undecided, IllFormed)):
        have(claim)


def test_a_term_from_outside_the_language_is_refused():
    with pytest.raises(IllFormed):
        rules.conclude(parse_condition("x^y > 0"), [])


def test_an_identity_assumes_only_what_it_records():
    equation = read_condition("exp(log(xy)) == xy")
    assert rules.identity(equation, ["xy"], Search())
    with pytest.raises(Undecided):
        rules.identity(equation, "xy", Search())


def test_numerals_side_by_side_are_not_one_number():
    with pytest.raises(IllFormed):
        read_condition("2 1/2 > 10")


def test_a_numeral_after_a_name_is_no_call():
    assert read_condition("f(2) == 1")
    with pytest.raises(IllFormed):
        read_condition("f 2 == 1")


def test_a_quotient_by_zero_is_some_number():
    assert rules.conclude(read_condition("f(1) + f((1/0)*(1/0)) == f((1/0)*(1/0)) + f(1)"), [])
    with pytest.raises(Undecided):
        rules.conclude(read_condition("f(1) == f((1/0)*(1/0))"), [])
