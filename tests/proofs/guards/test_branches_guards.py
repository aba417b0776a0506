"""Formulas with no value, and limits that the leading term does not give."""

from math import factorial

import pytest
from kernel_forgery import bare_kernel, cases, smooth, solving_kernel, working_precision  # noqa: F401
from propriety import InputError, Rule
from propriety.proofs.core.algebra import Unproved
from propriety.proofs.core.branches import Undefined, limit, resolve
from propriety.proofs.core.facts import Facts
from propriety.proofs.core.kernel import UNIT
from propriety.proofs.search.advisor import Search
from propriety.symbolic.functions import TRUE
from propriety.symbolic.parser import parse
from propriety.symbolic.terms import ONE, ZERO, P, node

NAUGHT = "(sin(p)^2 + cos(p)^2 - 1)"


@cases(
    ("undefined", "defined", "value"),
    {
        "infinity less infinity": ("oo - oo", "oo + oo", "oo"),
        "a function of infinity": ("0*sin(oo)", "0*oo", "0"),
        "the floor of infinity": ("floor(oo)", "floor(p)", "0"),
        "the root of a negative number": ("sqrt(-p)^2", "sqrt(p)^2", "p"),
        "zero over zero": (f"{NAUGHT}/{NAUGHT}", f"{NAUGHT}/p*0", "0"),
        "the logarithm of a negative number": ("log(-p)", f"log({NAUGHT})", "-oo"),
        "gamma at a pole": ("0*gamma(0)", "0*gamma(1)", "0"),
        "a beta integral that diverges": ("0*beta(1, -1/2)", "0*beta(1, 1/2)", "0"),
        "a beta integral that diverges at 0": ("0*betainc(0, 1, 0, p)", "0*betainc(1, 0, 0, p)", "0"),
        "a beta integral that diverges at both ends": ("0*betainc(0, 0, p, 1)", "0*betainc(0, 1, p, 1)", "0"),
        "asin above its domain": ("0*asin(p + 1)", "0*asin(p)", "0"),
        "asin below its domain": ("0*asin(-p - 1)", "asin(-1)", "-pi/2"),
        "betainc below its domain": ("0*betainc(2, 2, 0, -p)", "0*betainc(2, 2, 0, p)", "0"),
        "a Piecewise with no branch": ("Piecewise((1, p > 1))", "Piecewise((1, p < 1))", "1"),
    },
)
def test_a_formula_with_no_value_is_not_simplified_into_one(undefined, defined, value):
    assert smooth(defined) is smooth(value)
    with pytest.raises(Undefined):
        smooth(undefined)


@cases(
    "formula",
    {
        "a pole that cancels": "(p - 1/3)/(p - 1/3)",
        "a branch that changes inside the span": "Piecewise((1, p < 1/3), (0, True))",
        "a threshold at the sample": "Piecewise((1, Ne(p, 43/101)), (0, True))",
        "a maximum that changes sides": "Max(p, 1/3)",
        "a floor that steps": "floor(2*p)",
    },
)
def test_two_pieces_are_not_taken_for_one(formula):
    with pytest.raises(Unproved):
        smooth(formula)


@cases(
    "formula",
    {
        "an unknown function": node("zeta", P),
        "a number as a condition": node("Piecewise", ONE, P, ZERO, TRUE),
        "gamma of the report": parse("gamma(p)"),
        "a beta function whose shape is the report": parse("betainc(p, 2, 0, 1/2)"),
        "a constant too large to write down": parse("exp(20000)"),
    },
)
def test_what_the_prover_does_not_handle_is_refused(formula):
    with pytest.raises(InputError):
        resolve(solving_kernel(), formula, UNIT)


def at_zero(formula):
    return limit(solving_kernel(), smooth(formula), UNIT, ZERO)


@cases(
    ("formula", "value"),
    {
        "zero times infinity": ("log(1 + p)/p", "1"),
        "zero to the power zero": ("p^(1/log(p))", "E"),
        "infinity less infinity": ("log(2*p) - log(p)", "log(2)"),
        "leading terms that cancel do not lead": ("(exp(p) - 1 - p)/p^2", "1/2"),
        "a logarithm outgrows a constant": ("1/log(p)", "0"),
        "a pole keeps its sign": ("-1/p", "-oo"),
        "a beta integral that diverges is not continued": ("betainc(-1/2, 1/3, p, 1)", "oo"),
        "a beta integral diverges at one end only": ("betainc(1/3, -1/2, 0, p)", "0"),
    },
)
def test_a_limit_is_not_taken_by_putting_the_point_in(formula, value):
    assert at_zero(formula) is smooth(value)


@cases(
    "formula",
    {
        "an oscillation": "sin(1/p)",
        "growth past every power": "p*exp(1/p)",
        "growth below every logarithm": "p*log(-log(p))",
        "a slope whose integral is no power of p": "log(p)*sin(1/log(p))",
        "a zero of too high an order": f"(exp(p) - {' - '.join(f'p^{n}/{factorial(n)}' for n in range(70))})/p^70",
    },
)
def test_a_limit_with_no_leading_term_is_given_up(formula):
    with pytest.raises(Unproved):
        at_zero(formula)


def test_a_limit_that_needs_itself_is_given_up_at_once():
    kernel = bare_kernel()
    before = kernel.steps
    assert kernel.known_sign(smooth("sin(1/p)"), UNIT, ZERO) is None
    assert before - kernel.steps < 1000


@pytest.mark.parametrize(
    ("extra", "parameters"),
    [
        ("p/p - 5*0^p", None),
        ("p/p + Min(oo*p, 5)", None),
        ("p/p - 5*(log(p) <= 2*log(p) - 1)", None),
        ("p*log(p)^1 - p*log(p) - 5*0^p", None),
        ("-9*betainc(1 - 0^p, 1, 1/4, 1/2)", None),
        ("gamma(1 - 3/2*0^p)", None),
        ("(1 - 2*0^p)^a", "0<a<4"),
        ("(1 - 2*0^p)^sqrt(9)", None),
        ("betainc(1, 0, 0, 1/2 + 0^p*(c - 1/2))", "0<c<20"),
    ],
)
def test_a_limit_does_not_replace_a_jump(extra, parameters):
    def prove(formula, parameters):
        rule = Rule.of(f"(p - r)^2 + {formula}", "loss", parameters)
        with (facts := Facts(rule, rule.parameters, Search())).working():
            return facts.prove()

    assert prove("p/p + 5*0^(p + 1) + Min(oo*(p + 1), 5) + (log(p) < 1)", None) == "strictly proper"
    with pytest.raises((Unproved, Undefined)):
        prove(extra, parameters)


def test_a_negative_base_has_no_value_only_if_its_exponent_is_never_whole():
    with pytest.raises(Undefined):
        resolve(bare_kernel("1/4<a<3/4"), parse("(-1)^a"), UNIT)
    with pytest.raises(Unproved):
        resolve(bare_kernel("0<a<4"), parse("(-1)^a"), UNIT)


def test_a_floor_that_the_sample_misses_is_not_walked_to():
    assert bare_kernel().constant("floor(10^9*pi)") is smooth("3141592653")
    with pytest.raises(Unproved, match="too large to find"):
        bare_kernel().constant("floor(10^900*pi)")
