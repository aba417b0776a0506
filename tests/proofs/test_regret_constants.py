"""Exp-concavity, strong properness, the Lipschitz constant and the transforms, against known and computed answers."""

import json
import random
from fractions import Fraction
from pathlib import Path

import mpmath
import pytest
import sympy as sp
from claim_forgery import BRIER, LOG, losses
from propriety import InputError, Rule, Undecided, audit, bounds, check
from propriety.common.errors import FaultWarning, Withdrawn
from propriety.proofs.core.transforms import TRANSFORMS
from propriety.reports.audit.tables import regret_section
from propriety.reports.proof.whole import written_proof
from propriety.reports.text import plain_text

NAMES = "exp_concavity", "strong_properness", "lipschitz"
p, r, b, x = sp.symbols("p r b x")
PEAK = (1 + sp.sqrt(17)) / 8
THRESHOLD = "Piecewise((r, p < 1/2), (1 - r, True))"


def is_same(formula, wanted):
    """Compare two formulas at a point with no special form."""
    gap = sp.sympify(formula) - sp.sympify(wanted)
    point = {name: sp.Rational(3 + 2 * i, 17) for i, name in enumerate(sorted(gap.free_symbols, key=str))}
    return sp.sympify(formula) == sp.sympify(wanted) or abs(gap.subs(point).evalf(50)) < 1e-40


@pytest.mark.parametrize(
    ("rule", "values"),
    [
        ("brier", ("1/2", 2, 2)),
        ("log", (1, 4, "oo")),
        ("spherical", (0, 1, PEAK / (PEAK**2 + (1 - PEAK) ** 2) ** sp.Rational(3, 2))),
        ("boosting", (0, 4, "oo")),
        ("r + 0*p", ("oo", 0, 0)),
        (f"{BRIER} + {THRESHOLD}", (0, 2, "oo")),
        (f"{BRIER} + 5*r*(p == 0)", ("1/2", 2, "oo")),  # an upward jump at an end
        (f"{BRIER} + Piecewise((oo, (p == 1) & (r == 0)), (0, True))", ("1/2", 2, "oo")),
        (f"{LOG} - (1 - r)*(p == 0)", (0, 4, "oo")),  # a downward one
        (losses("log(p)", "1/p + log(p)"), (0, 1, "oo")),  # an infinite gain
    ],
    ids=str,
)
def test_known_values(rule, values):
    found = audit(rule, "loss" if "(" in rule or "*" in rule else None)
    assert [is_same(found.constant(name).formula, value) for name, value in zip(NAMES, values, strict=True)] == [
        True
    ] * 3
    assert check(found.certificate()).properness == found.properness


@pytest.mark.parametrize(
    ("weight", "values"),
    [
        ("1 + Abs(p - 1/2)", ("10/9", 1, "3/2")),  # w has a kink, but no jump
        ("Piecewise((1, p < 1/2), (1001/1000, True))", (0, 1, "1001/1000")),
        ("(p - 1/3)^2", (0, 0, "4/9")),
        ("Max(0, p - 1/2)", (0, 0, "1/2")),
        ("1 + p/2", ("1/2", 1, "3/2")),  # The outcome 1 decides one, and the outcome 0 another.
        ("2 - p/2", ("4/9", "3/2", 2)),
    ],
)
def test_known_values_by_weight(weight, values):
    found = audit(Rule.from_weight(weight))
    assert [found.constant(name).formula for name in NAMES] == list(map(str, values))


def test_a_weight_that_vanishes_at_a_point_with_no_closed_form_is_only_enclosed():
    least = audit(Rule.from_weight("(p^3 + p - 1)^2")).constant("strong_properness")
    assert (least.formula, least.lower) == (None, 0) and least.upper < 1e-60 and str(least).startswith("from 0 to ")


def test_an_improper_rule_has_none():
    found = audit("absolute")
    assert not any(found.certified([*NAMES, *found.transforms()]).values()) and not found.undecided_among(NAMES)


@pytest.mark.parametrize(
    ("rule", "parameters", "wanted"),
    [
        ("brier", None, ("2*p - 1", "(p - b)**2", "x**2/4")),
        (
            "log",
            None,
            (
                "log(p/(1 - p))",
                "b*log(b/p) + (1 - b)*log((1 - b)/(1 - p))",
                "((1 + x)*log(1 + x) + (1 - x)*log(1 - x))/2",
            ),
        ),
        ("boosting", None, ("(2*p - 1)/sqrt(p*(1 - p))", None, "1 - sqrt(1 - x**2)")),
        ("power", "k>1", ("k*(p**(k - 1) - (1 - p)**(k - 1))", None, "((1 + x)**k + (1 - x)**k - 2)/2**k")),
        (f"b*x*{BRIER}", ["b>0", "x>0"], ("b*x*(2*p - 1)", "b*x*(p - belief)**2", "b*x*excess**2/4")),
        ("cost-weighted", "c=1/3", ("Piecewise((-2/3, p <= 1/3), (1/3, True))", None, "0")),
    ],
)
def test_known_transforms(rule, parameters, wanted):
    found = audit(rule, None, parameters)
    for (name, own), formula in zip(found.transforms().items(), wanted, strict=True):
        assert is_same(own.formula, formula or own.formula)
        assert f"{name} = {own.formula}{TRANSFORMS[name].scope}" in check(found.certificate()).established


def test_where_the_two_sides_cross_a_parabola_lies_below_both():
    crossing = Rule.from_weight("2 + 8*(p - 1/2)*((p - 1/2)^2 - 1/25)")
    found = audit(crossing)
    psi, least = found.transform("surrogate_regret").exact, found.constant("strong_properness").exact
    assert sp.simplify(psi.subs(next(iter(psi.free_symbols)), x) - least * x**2 / 8) == 0
    assert "on every piece" in written_proof(found, constants=["surrogate_regret"]).as_markdown()
    flat = audit(Rule.from_weight("(p - 1/4)^2*(p - 3/5)^2"))
    assert flat.undecided_among(flat.transforms()) == ["surrogate_regret"]


def test_constants_are_formulas_over_a_family():
    scaled, winkler = audit(f"a*{BRIER}", None, "a>0"), audit("winkler")
    assert [scaled.constant(name).formula for name in NAMES] == ["1/(2*a)", "2*a", "2*a"]
    rate, (c,) = (found := winkler.constant("exp_concavity").exact), found.free_symbols
    assert [rate.subs(c, sp.Rational(k, 4)) for k in (1, 2, 3)] == [0, sp.Rational(1, 8), 0]


def test_a_family_is_split_where_its_weight_becomes_unbounded():
    formula = audit("beta").constant("lipschitz").formula
    for first, second in ("1/2", "3"), ("1", "1"), ("1", "3"), ("2", "5"), ("3", "1/3"):
        member = audit("beta", parameters=[f"a={first}", f"b={second}"]).constant("lipschitz")
        assert is_same(sp.sympify(formula).subs({"a": sp.Rational(first), "b": sp.Rational(second)}), member.formula)


def random_rule(seed):
    """Return a proper loss by Savage's construction, from a random convex function. Half are near to Brier's."""
    generator = random.Random(seed)

    def fraction():
        return sp.Rational(generator.randint(1, 12), generator.randint(2, 9))

    convex = [
        sp.exp(fraction() * p / 2),
        sp.exp(-fraction() * p / 2),
        (p - fraction() / 6) ** 4,
        -sp.log(p + fraction()),
        -sp.sqrt(1 + fraction() - p),
        sp.sqrt(fraction() + p**2),
        p * sp.log(p) + (1 - p) * sp.log(1 - p),
        1 / (p + fraction()),
    ]
    function = sum(fraction() * each for each in generator.sample(convex, 2)) + seed % 2 * 20 * p**2
    return -sp.expand_mul(function + (r - p) * function.diff(p))


def least_of(expression):
    """Minimise over (0, 1) on a grid, and then by ternary search around the best point."""
    function, edge = sp.lambdify(p, expression, "mpmath"), mpmath.mpf(10) ** -25
    grid = [edge, *(mpmath.mpf(k) / 64 for k in range(1, 64)), 1 - edge]
    best = min(range(len(grid)), key=lambda i: function(grid[i]))
    low, high = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    for _ in range(50):
        left, right = (2 * low + high) / 3, (low + 2 * high) / 3
        low, high = (low, right) if function(left) < function(right) else (left, high)
    return min(function(low), function(high))


@pytest.mark.parametrize("seed", range(10))
def test_a_random_proper_rule_agrees_with_the_definitions(seed):
    loss = random_rule(seed)
    found, sides = audit(str(loss), "loss"), [loss.subs(r, outcome) for outcome in (0, 1)]
    risk = (1 - b) * sides[0] + b * sides[1]
    regret = risk - risk.subs(p, b)
    with mpmath.workdps(100):
        steepest = -min(least_of(-abs(side.diff(p))) for side in sides)
        computed = (
            max(0, min(least_of(side.diff(p, 2) / side.diff(p) ** 2) for side in sides)),
            least_of(risk.diff(p, 2).subs(b, p)),
            mpmath.inf if steepest > 1e20 else steepest,
        )
    assert [float(found.constant(name)) for name in NAMES] == pytest.approx(list(map(float, computed)), rel=1e-13)
    link, divergence, psi = (sp.sympify(each.formula) for each in found.transforms().values())
    assert is_same(link, sides[0] - sides[1]) and is_same(divergence, regret)
    for share in sp.Rational(1, 10), sp.Rational(2, 3), sp.Rational(99, 100):
        halves = [regret.subs({p: sp.Rational(1, 2), b: (1 + sign * share) / 2}).evalf(50) for sign in (1, -1)]
        assert 0 < psi.subs(x, share).evalf(50) <= min(halves) + 1e-40 and psi.diff(x, 2).subs(x, share).evalf() > 0


@pytest.mark.parametrize(
    ("name", "true", "false"),
    [
        ("canonical_link", "2*p - 1", "2*p"),
        ("divergence", "(p - b)^2", "(p - b)^2*1.001"),
        ("surrogate_regret", "x^2/4", "x^2/3.99"),
    ],
)
def test_the_second_opinion_withdraws_a_wrong_transform(name, true, false):
    opinion = audit("brier")._opinion
    opinion.on_transform(name, true)
    with pytest.warns(FaultWarning), pytest.raises(Withdrawn):
        opinion.on_transform(name, false)


def test_each_is_shown_with_its_bound_and_its_source(propriety_command):
    data = propriety_command("audit", "brier", "--json").json
    assert (data["canonical_link"], data["divergence"], data["surrogate_regret"]) == ("2*p - 1", "(p - b)**2", "x**2/4")
    assert [data["constants"][name]["exact"] for name in NAMES] == ["1/2", "2", "2"]
    shown = propriety_command("audit", "brier", "--constants", "--html", "a.html").out
    for words in "ln(n)/α*", "2/λ*", "G·√T", "Agarwal, 2014", "ψ(excess 0–1 risk)":
        assert words in shown and words in Path("a.html").read_text("utf-8")
    assert "feeds no bound" in propriety_command("audit", "log", "--constants").out


def test_the_text_of_an_audit_proves_none_of_them():
    found = audit(f"7*{BRIER}/5")
    assert "mixability" in str(found) and not found._results.keys() & {*NAMES, "divergence"}


@pytest.mark.parametrize("form", ["text", "markdown", "csv", "latex", "json", "python"])
def test_a_table_has_them(form, propriety_command):
    done = propriety_command("bounds", "brier", "absolute", "--columns", "lipschitz,canonical_link", "--format", form)
    assert done.status == 0 and ("2 p - 1" if form == "latex" else "2*p - 1") in done.out.replace("\\*", "*")
    if form == "json":
        assert [row["canonical_link"] for row in json.loads(done.out)["rows"]] == ["2*p - 1", None]
    assert bounds("log").rows[0].constants["strong_properness"].lower == Fraction(4)


def test_the_user_chooses_what_a_proof_writes_out(propriety_command):
    def headings(*options):
        assert propriety_command("audit", "spherical", "--proof", "p.md", *options).status == 0
        lines = Path("p.md").read_text("utf-8").splitlines()
        return [line.split("**")[1] for line in lines if line.startswith("**The ")]

    assert headings("--proof-constants", "divergence, wm,lipschitz") == [
        "The Lipschitz constant.",
        "The ratio of wm.",
        "The divergence.",
    ]
    assert headings("--proof-constants", "none") == [] and len(headings()) > 20
    for rule, names in ("brier", "kappa"), ("log", "gamma"), ("rps", "lipschitz"), ("brier", ""):
        done = propriety_command("audit", rule, "--proof", "q.md", "--proof-constants", names)
        assert done.status == 2 and not Path("q.md").exists()
    assert propriety_command("audit", "brier", "--proof-constants", "wm").status == 2
    with pytest.raises(InputError, match="no transform"):
        audit("brier").transform("link")
    with pytest.raises(Undecided, match="no single value"):
        float(audit("brier").transform("divergence"))


VECTOR_BRIER = "Sum((p[i] - r[i])^2)"


@pytest.mark.parametrize(
    ("rule", "size", "values"),
    [
        *(("brier", size, ("1/4", "2")) for size in (2, 3, "any")),
        *(("log", size, ("1", "2")) for size in (2, 40, "any")),
        ("spherical", "any", ("0", "1/K")),
        ("rps", "any", ("1/(2*(K - 1))", "1/(1 + cos(pi/K))")),
        ("rps", 3, ("1/4", "2/3")),
        ("3*Sum(p[i]^2) - 6*p[y] + 1", 4, ("1/12", "6")),
        (f"-log(p[y]) - 3/4*{VECTOR_BRIER}", 4, ("0", "1/2")),
    ],
)
def test_known_values_over_k_outcomes(rule, size, values):
    found = audit(rule, "loss" if "[" in rule else None, outcomes=size)
    assert [is_same(found.constant(name).formula, x) for name, x in zip(NAMES, values, strict=False)] == [True] * 2
    assert sum(line.startswith(NAMES) for line in check(found.certificate()).established) == 2


@pytest.mark.parametrize(
    ("rule", "loss"),
    [
        (f"{VECTOR_BRIER} - log(p[y])", lambda q, y: sum(x**2 for x in q) - 2 * q[y] - sp.log(q[y])),
        ("Sum(i*(p[i] - r[i])^2)", lambda q, y: sum((i + 1) * (x - int(i == y)) ** 2 for i, x in enumerate(q))),
        ("Sum(i*(P[i] - R[i])^2)", lambda q, y: sum(i * (sum(q[:i]) - int(y < i)) ** 2 for i in (1, 2))),
        ("Sum(p[i]^(3/2)) - 3*sqrt(p[y])", lambda q, y: sum(x * sp.sqrt(x) for x in q) - 3 * sp.sqrt(q[y])),
    ],
)
def test_an_enclosure_over_three_outcomes_holds_what_the_derivatives_show(rule, loss):
    u, v, s, t = sp.symbols("u v s t")
    losses_, shares = [loss((u, v, 1 - u - v), y) for y in range(3)], [1e-9, *(k / 12 for k in range(1, 12)), 1 - 1e-9]
    slopes = [s * each.diff(u) + t * each.diff(v) for each in losses_]
    bends = [s * each.diff(u) + t * each.diff(v) for each in slopes]
    strength = (u * bends[0] + v * bends[1] + (1 - u - v) * bends[2]) / (s**2 + t**2 + (s + t) ** 2)
    rates = [bend / slope**2 for bend, slope in zip(bends, slopes, strict=True)]
    moves = [(mpmath.cos(angle), mpmath.sin(angle)) for angle in mpmath.linspace(0.001, 3.1, 16)]
    points = [(a, (1 - mpmath.mpf(a)) * share, *move) for a in shares for share in shares[::3] for move in moves]
    found = audit(rule, "loss", outcomes=3)
    for name, quantities in ("exp_concavity", rates), ("strong_properness", [strength]):
        function = sp.lambdify((u, v, s, t), quantities, "mpmath")
        with mpmath.workdps(50):
            least = float(min(min(function(*map(mpmath.mpf, point))) for point in points))
        assert 0 < found.constant(name).lower <= least * (1 + 1e-9) and least < 1.1 * found.constant(name).upper


def test_a_loose_enclosure_is_called_one(propriety_command):
    rule = f"{VECTOR_BRIER} - log(p[y])"
    assert "from 0.26954 to 0.401692" in propriety_command("audit", rule, "--outcomes", "3", "--constants").out
    assert "exp_concavity may be far from" in propriety_command("bounds", rule, "--outcomes", "3").out
    assert "may be far from" not in propriety_command("bounds", "brier", "--outcomes", "3").out
    unknown = "bounds", "power", "--param", "k=3", "--outcomes", "3"
    assert propriety_command(*unknown, "--columns", "exp_concavity").status == 3
    assert propriety_command(*unknown).status == 0


@pytest.mark.parametrize(("rule", "values"), [("brier", ("1/4", "2")), ("log", ("1", "2")), ("rps", ("1/4", "2/3"))])
def test_the_second_opinion_tries_them_over_k_outcomes(rule, values):
    opinion = audit(rule, outcomes=3)._opinion
    for name, value in zip(NAMES, values, strict=False):
        opinion.on_claims({name: {"exact": value, "lower": None, "upper": None}})
        with pytest.warns(FaultWarning), pytest.raises(Withdrawn):
            opinion.on_claims({name: {"exact": f"1.3*{value}", "lower": None, "upper": None}})


def test_a_parameter_is_not_taken_for_a_transforms_variable():
    def said(name):
        return plain_text(regret_section(audit(f"{name}*(p - r)^2", "loss", f"{name}>0")).blocks)

    assert "b is your parameter, this formula writes belief instead" in said("b")
    assert "your parameter" not in said("k")
