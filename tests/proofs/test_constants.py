"""Certified constants and ratios, and what is derived about improper rules."""

import math
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from propriety import InputError, Undecided, audit, standard_form
from propriety.symbolic.parser import parse_expression
from rule_reference import CASES, HIT, p, r


@pytest.mark.parametrize("case", [case for case in CASES if "constants" in case], ids=lambda case: case["name"])
def test_known_values(case):
    found = audit(case["rule"], case["kind"])
    assert found.symmetry == case.get("symmetry", found.symmetry)
    assert not found.undecided
    for name, expected in (case["constants"] | case.get("ratios", {})).items():
        constant = found.constant(name)
        if expected in (None, "inf"):
            assert (constant and constant.lower) == (expected and math.inf)
            continue
        assert float(constant) == pytest.approx(expected, rel=1e-6, abs=1e-9)
        assert 0 <= constant.upper - constant.lower <= Fraction(1, 10**9) * max(1, expected)
        assert constant.exact is None or constant.lower <= Fraction(str(constant.exact.evalf(40))) + Fraction(1, 10**35)
        assert constant.exact is None or Fraction(str(constant.exact.evalf(40))) <= constant.upper + Fraction(1, 10**35)


@pytest.mark.parametrize(
    ("rule", "name", "formula"),
    [
        ("spherical", "gamma", "sqrt(2)/2 - 1/2"),
        (f"{HIT}/sqrt(p^2 + (1 - p)^2)", "paper_lower_bound", "11/5"),
        ("spherical", "mixability", "sqrt(2)"),
        ("spherical", "wm", "2 + sqrt(2)"),
        ("brier", "theta-rwm", "(3 + sqrt(5))/2"),
        ("brier", "theta", "(3 - sqrt(5))/2"),
        ("ln2", "pooled-rwm", "1/log(2)"),
        ("betainc(3/2, 1/2, 0, Abs(p - r))", "gamma", "1/pi"),
    ],
)
def test_closed_forms(rule, name, formula):
    assert sp.simplify(audit(rule).constant(name).exact - sp.sympify(formula)) == 0


def test_an_optimum_with_no_closed_form_claims_none():
    assert audit("spherical").constant("theta-rwm").exact is None


@pytest.mark.parametrize(("nudge", "bound"), [("0", "9/4"), ("1e-40", "11/5")])
def test_the_ceiling_of_one_over_gamma_is_exact(nudge, bound):
    assert audit(f"(p - r)^2 + {nudge}*Heaviside(Abs(p - r) - 1/2)").constant("paper_lower_bound").formula == bound


@pytest.mark.parametrize(
    ("rule", "symmetry"),
    [
        ("(p - r)^2", "symmetric"),
        ("(p - r)^2 + 1e-30*r", "asymmetric"),
        ("(p - r)^2 + 1e-30*Piecewise((1 - r, p > 1/2), (r, True))", "semi-symmetric"),
    ],
)
def test_symmetry_is_exact(rule, symmetry):
    assert audit(rule).symmetry == symmetry


def test_constants_that_do_not_apply_are_none():
    assert audit("log").constant("gamma") is None
    assert audit("log").constant("wm") is None
    assert audit("absolute").constant("mixability") is None
    assert audit("(Min(p, 0.9) - r)^2").constant("paper_lower_bound") is None
    with pytest.raises(InputError, match="no constant"):
        audit("brier").constant("delta")


def test_a_spike_that_no_grid_would_see_still_sets_the_mixability():
    spiked = "(p - r)^2 + 99*(Min(Max(p, 0.3), 0.300000001) - r)^2"
    assert float(audit(spiked).constant("mixability")) == pytest.approx(1 / (0.21 * 200), rel=1e-8)


def test_a_better_value_at_an_infinite_end_spoils_mixability():
    assert audit(f"-log({HIT}) - (p == 0)*(1 - r)").constant("mixability").formula == "0"


def test_a_scale_too_small_to_write_down_is_undecided():
    found = audit("(p - r)^2*exp(-10^12)")
    assert found.is_proper
    assert "mixability" in found.undecided
    with pytest.raises(Undecided):
        found.constant("mixability")


def test_the_normalised_rule_runs_from_0_to_1():
    score = audit("3*(p - r)^2 + r").normalised.expression
    assert sorted(score.subs({p: x, r: y}) for x in (0, 1) for y in (0, 1)) == [
        0,
        sp.Rational(1, 4),
        sp.Rational(3, 4),
        1,
    ]


@pytest.mark.parametrize(
    ("family", "member"),
    [
        ("power", {"k": "7/2"}),
        ("pseudo-spherical", {"k": "3"}),
        ("beta", {"a": "2", "b": "1/2"}),
        ("symmetric-beta", {"a": "3/10"}),
        ("winkler", {"c": "1/4"}),
        ("winkler", {"c": "9/10"}),
    ],
)
def test_a_familys_formulas_give_each_members_constants(family, member):
    values = {sp.Symbol(name, real=True): sp.Rational(value) for name, value in member.items()}
    whole, single = audit(family), audit(family, parameters=member)
    for name in ("gamma", "mu", "c", "d"):
        formula = whole.constant(name)
        assert (formula is None) is (single.constant(name) is None)
        assert formula is None or float(formula.exact.subs(values).evalf(30)) == pytest.approx(
            float(single.constant(name))
        )


def test_the_standard_rule_gets_4_and_2():
    found = audit("absolute")
    assert (found.constant("wm").formula, found.constant("rwm").formula) == ("4", "2")


@pytest.mark.parametrize(
    ("rule", "style", "source", "bound"),
    [
        ("absolute", "extremise", "Lemma 28", "5/2"),
        ("hedge", "extremise", "Lemma 28", "5/2"),
        ("Abs(p - r)^3", "hedge", "Theorem 30", "7/3"),
        ("(1 + 8*r)*(p - r)^2", "lean high", "Proposition 29", "12/5"),
        ("(p - r/3)^2", "lean low", "Proposition 29", "oo"),
        ("exp(-(p - r)^2/2)", "extremise", "Theorem 30", "11/5"),
    ],
)
def test_how_a_rule_is_gamed(rule, style, source, bound):
    found = audit(rule, "loss" if "r/3" in rule else None)
    assert found.gaming.style == style
    assert found.constant("paper_lower_bound").source.endswith(source)
    assert found.constant("paper_lower_bound").formula == bound


@pytest.mark.parametrize(
    "loss",
    [
        "Abs(p - r)^3",
        "(1 + 8*r)*(p - r)^2",
        "(p - r)^2 + p*(1 - p)/2",
        "Max(0.3*(r - p), 0.7*(p - r))",
        "(sqrt(p) - sqrt(r))^2",
        "log(cosh(p - r))",
        f"Min(-log({HIT}), 2)",
    ],
)
def test_the_best_response_agrees_with_a_grid(loss):
    found, reports = audit(loss, "loss"), np.linspace(1e-9, 1 - 1e-9, 20_001)
    zero, one = (sp.lambdify(p, found.rule.expression.subs(r, k), "numpy")(reports) for k in (0, 1))
    formula = found.gaming.best_response and parse_expression(found.gaming.best_response)
    claims = (
        {Fraction(k, 9): formula.subs(p, sp.Rational(k, 9)) for k in range(1, 9)} if formula else found.gaming.responses
    )
    assert len(claims) >= 3
    for belief, report in claims.items():
        assert float(report) == pytest.approx(reports[np.argmin(zero + float(belief) * (one - zero))], abs=1e-4)
    if formula:
        assert audit(found.gaming.repair).properness == found.gaming.repair_properness
        shift = max(abs(float(report - belief)) for belief, report in claims.items())
        assert shift <= found.constant("worst_shift").upper + 1e-12


@pytest.mark.parametrize(
    "score",
    [
        f"log(Max({HIT}, 0.01))",
        "100 - 100*(p - r)^2 + 10*(r*(p > 0.5) + (1 - r)*(p < 0.5))",
        "25 - 100*(p - r)^2 + 5*(Abs(p - r) < 0.1)",
    ],
)
def test_without_a_closed_form_the_repair_still_pays_what_gaming_did(score):
    found, reports = audit(score), np.linspace(1e-9, 1 - 1e-9, 200_001)
    repair = found.gaming.repair
    assert (found.gaming.best_response, repair.kind, audit(repair).is_proper) == (None, "score", True)
    zero, one = (sp.lambdify(p, found.rule.expression.subs(r, k), "numpy")(reports) for k in (0, 1))
    for belief in (0.005, 0.02, 0.12, 0.5, 0.7, 0.99):
        honest = sum(
            chance * repair.expression.subs({p: belief, r: k}) for k, chance in enumerate((1 - belief, belief))
        )
        assert float(honest) == pytest.approx((zero + belief * (one - zero)).max(), abs=1e-4)


@pytest.mark.parametrize(("rule", "kind"), [("(p - r)^2", "score"), ("(p - r/3)^2", "loss"), ("Abs(p - r)", "score")])
def test_a_best_response_that_votes_the_wrong_way_has_no_finite_ratio(rule, kind):
    assert audit(rule, kind).constant("wm").lower == math.inf


@pytest.mark.parametrize(
    ("loss", "same_as", "decision", "mixability"),
    [
        ("log(1 + exp(-(2*r - 1)*p))", "log", math.log(1 / 4), "1"),
        ("exp(-(2*r - 1)*p)", "boosting", math.log(1 / 4) / 2, "0"),
        ("(p - r)^2", "brier", 1 / 5, "2"),
        ("Max(0, 1 - (2*r - 1)*p)", "2*Heaviside(Abs(p - r) - 1/2)", -1, "0"),
    ],
)
def test_standard_forms_on_the_real_line(loss, same_as, decision, mixability):
    form, belief = standard_form(loss), {p: sp.Rational(1, 5)}
    for outcome in (0, 1):
        assert sp.simplify((form.rule.expression - audit(same_as).rule.expression).subs(belief | {r: outcome})) == 0
    assert float(form.decision.formulas[0].subs(belief)) == pytest.approx(decision)
    assert audit(form.rule).constant("mixability").formula == mixability


def test_a_standard_form_keeps_to_its_interval():
    clipped = standard_form("(p - r)^2", "1/4", "oo")
    assert clipped.decision.formulas == (sp.Rational(1, 4), p)
    with pytest.raises(InputError, match="no decision"):
        standard_form("(p - r)^2", 1, 0)
