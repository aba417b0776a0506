"""Forged plans and certificates for rules over K outcomes. Each breaks one hypothesis, and is named for it."""

import copy
from functools import cache

import pytest
from claim_forgery import apply_changes
from flint import fmpq
from propriety import InputError, Rejected, Rule, Undecided, audit
from propriety.proofs.categories.core import certificate, hessian, slopes
from propriety.proofs.categories.core.parts import CHANCE, as_binary, as_function_of_power_sum, split
from propriety.proofs.categories.core.proof import mixability, prove
from propriety.proofs.categories.core.simplex import Simplex, vertex
from propriety.proofs.categories.core.smooth import divisors
from propriety.proofs.categories.core.sums import shifted_parts
from propriety.proofs.core.algebra import Unproved
from propriety.proofs.core.certificate import check_certificate
from propriety.proofs.core.workshop import Workshop
from propriety.proofs.search.advisor import Search
from propriety.symbolic.parameters import Parameter
from propriety.symbolic.parser import parse
from propriety.symbolic.printer import text
from propriety.symbolic.terms import log

BRIER, RPS, SPHERICAL = "Sum((p[i] - r[i])^2)", "Sum((P[i] - R[i])^2)", "-p[y]/sqrt(Sum(p[i]^2))"
EVERY_K = None
SUM, RANKED = ({"by": "sum", "vector": vector, "shift": "0"} for vector in "pP")
MERGED = {"by": "merged", "shift": "0"}
BINARY, SLOPES, HESSIAN, Z3 = ({"by": by} for by in ("binary", "slopes", "hessian", "z3"))


def simplex_of(formula, size, parameters=None):
    rule = Rule.of(formula, "loss", parameters, outcomes=size)
    k = Parameter.fixed("K", fmpq(size)) if size else Parameter("K", fmpq(2), None)
    return Simplex(rule, (*rule.parameters, k), Workshop(lambda label: Search()))


def proved(simplex, method):
    """The whole rule, as one part."""
    with simplex.working():
        return prove(simplex, [{"summands": list(range(len(split(simplex.loss))))} | method])


def with_weight(loss0, loss1):
    """A sum of alike binary losses in x."""
    return f"Sum((1 - r[i])*({loss0}) + r[i]*({loss1}))".replace("x", "p[i]")


LOG = "Sum(-r[i]*log(p[i]) + p[i])"
LOG_LESS_BRIER = "Sum(-r[i]*log(p[i]) + p[i] - {}*(p[i] - r[i])^2)"  # its weight is 1/x − 2c
HIDDEN_JUMP = f"{BRIER} + p[y]/p[y] - 5*0^p[y]"
PLANS = {
    # sums of binary rules
    "a summand in two coordinates is dropped": (f"{BRIER} + p[1]*p[2]", 3, SUM),
    "a pole is hidden by a coefficient that comes to 0": (f"{BRIER} + log(1)/(p[1] - p[2] - 1/1009)", 3, Z3),
    "an exponent of 1 keeps an infinity": (f"{BRIER} + Sum((1 - log(1 - 0^p[i]))^(K/5))", EVERY_K, SUM),
    "an outcome past the last is passed over": (f"{BRIER} + p[4]", 3, SUM),
    "a term in P[K] alone is infinite": (f"{RPS} - log(1 - P[K])", 3, RANKED),
    "an outcome that does not exist is passed over": (f"{BRIER} + p[-1]", EVERY_K, SUM),
    "the running sums are shifted as if they added to 1": ("Sum(-R[i]*log(P[i]))", 3, RANKED | {"shift": "1"}),
    "a part is infinite when certain and right": (f"{BRIER} + Sum(Piecewise((oo, p[i] >= 0), (0, True)))", 3, SUM),
    "a part is infinitely good at an end": (with_weight("log(x)", "(x*log(x) + 1)/x"), EVERY_K, SUM),
    "a part hides a jump in a limit": (HIDDEN_JUMP, 3, SUM),
    "a test changes where both of its sides are infinite": (
        f"{BRIER} + p[y]/p[y] + Piecewise((-5, log(p[y]) <= 2*log(p[y]) - 1), (0, True))",
        3,
        SUM,
    ),
    "a merged part hides a jump in a limit": (f"{LOG} + (1 - p[y])/(1 - p[y]) - 5*0^(1 - p[y])", 3, MERGED),
    "a factor of 0 gives a value to 0⁰": ("Sum((p[i] - r[i])^2 - (1 - r[i])*(r[i]/p[i])^p[i])", 3, SUM),
    "a factor of 0 gives a value to a test": ("Sum((p[i] - r[i])^2 - (1 - r[i])*(r[i]/p[i] + p[i] == 0))", 3, SUM),
    "a rounding hides in a limit": (f"{BRIER} + (1 - p[y])/(1 - p[y]) - floor(p[y])*5", 3, SUM),
    "∞ times 0 hides in a limit": (f"{BRIER} + p[y]/p[y] + Min(oo*p[y], 5)", 3, SUM),
    "running sums' limits are ∞ − ∞": ("Sum((P[i] - R[i])^2 + R[i]*log(P[i]) - R[i]*log(P[i]))", 3, RANKED),
    "the summands' limits are ∞ − ∞": (f"{BRIER} + 1/p[y] - 1/p[y]", 3, SUM),
    "merged summands' limits are ∞ − ∞": (f"{LOG} + 1/p[y] - 1/p[y]", 3, MERGED),
    "the term in P[K] is infinite": ("Sum((P[i] - R[i])^2 - log(K - i))", 3, RANKED),
    # merged sums
    "the parts are not alike": ("Sum((5 - 4*i)*(-r[i]*log(p[i]) + p[i]))", 3, MERGED),
    "x·w(x) rises": (with_weight("x^3/3 - x^2/8", "x^3/3 - 5*x^2/8 + x/4"), 3, MERGED),
    "w(x) + w(1 − x) is negative": (LOG_LESS_BRIER.format("1.01"), 3, MERGED),
    "only the first piece is proper": ("Sum(-r[i]*log(p[i]) + p[i] + Max(p[i] - 1/2, 0))", 3, MERGED),
    "a merged part jumps at an end": ("Sum(-r[i]*log(p[i]) + p[i] - 5*(p[i] == 1))", 3, MERGED),
    "honesty is not stationary in a merged part": ("Sum(-r[i]*log(p[i]) + p[i]^2)", 3, MERGED),
    "a merged part is infinitely good at an end": (with_weight("log(x)", "(x*log(x) + 1)/x"), EVERY_K, MERGED),
    # two outcomes
    "three outcomes are taken for two": ("(1 - p[y])^2", 3, BINARY),
    "the binary rule takes another limit": (HIDDEN_JUMP, 2, BINARY),
    # cross slopes
    "the part has more than p[y] and a power sum": (f"{SPHERICAL} + p[1]", 3, SLOPES),
    "the part has two power sums": ("-p[y]/sqrt(Sum(p[i]^2)) + Sum(p[i]^3) - Sum(p[i]^2)", 3, SLOPES),
    "the power sum leaves out an outcome": ("-p[y]/sqrt(Sum(p[i]^2, (i, 2, K)))", 3, SLOPES),
    "the part is infinite": ("oo + Sum(p[i]^2)*p[y]", 3, SLOPES),
    "the power sum is infinite on the boundary": ("(Sum(p[i]^-1) - Sum(p[i]^-1))*p[y]", 3, SLOPES),
    "the part is infinite at this K": (f"Piecewise((oo, K == 3), ({SPHERICAL}, True))", 3, SLOPES),
    "a table is longer than K": (f"(3 - Max(w))*{BRIER}", 2, SUM, "w=[1, 2, 9]"),
    "a jump in one summand's limit is undone by another": (f"{BRIER} + p[y]/p[y]*(1 - 0^p[y]) + 0^p[y]", 3, SUM),
    "the same, with two outcomes": (f"{BRIER} + p[y]/p[y]*(1 - 0^p[y]) + 0^p[y]", 2, BINARY),
    "the part jumps where p[y] is 0": (f"{SPHERICAL} - 5*0^p[y]", 3, SLOPES),
    "the part branches on the boundary": (f"{SPHERICAL} - 5*floor(p[y]/2 + 1/2)", 3, SLOPES),
    "the cross slopes are not symmetric": ("-p[y] + 0*Sum(p[i]^2) - p[y]*Sum(p[i]^2)/10", 3, SLOPES),
    "∞ times p[y] jumps where that is 0": ("Min(-log(0)*p[y]*Sum(p[i]^2), 1/100)", 3, SLOPES),
    "the cross slopes are negative": ("p[y]/sqrt(Sum(p[i]^2))", 3, SLOPES),
    # the Hessian
    "the Hessian is asked for every K": (BRIER, EVERY_K, HESSIAN),
    "the Hessian is past its limit": (BRIER, hessian.MOST_OUTCOMES + 1, HESSIAN),
    "a smooth loss is infinite": (f"{BRIER} + oo*y", 3, HESSIAN),
    "∞ times 0 jumps on a face": (f"{BRIER} + Min(oo*p[y], 1/100)", 3, HESSIAN),
    "honesty is not stationary": (f"{BRIER} + p[1]", 3, HESSIAN),
    "the loss jumps on a face": (f"{BRIER} - 5*0^p[y]", 3, HESSIAN),
    "the loss jumps on a face of a large simplex": (f"{BRIER} - 5*0^p[y]", hessian.MOST_WITH_FACES + 1, HESSIAN),
    "the loss is infinitely good on a face": (f"-2*log(p[y]) + log(p[y]^2*p[1]) - log(p[1]) + {BRIER}", 3, HESSIAN),
    "a zero pivot hides a saddle": ("(p[1] - r[1])*(p[2] - r[2])", 3, HESSIAN),
    "a pivot is positive at one point only": (f"-log(p[y]) - 1.01*{BRIER}", 2, HESSIAN),
    # z3
    "z3 finds a lie": ("1 - p[y]", 3, Z3),
    "z3 finds a tie": ("y != argmax(p)", 3, {"by": "z3, strictly"}),
    "z3 is asked for every K": (BRIER, EVERY_K, Z3),
    "z3 is past its limit": ("y + 0*p[1]", 9, Z3),
    "a coefficient is infinite": ("oo*(y != argmax(p))", 3, Z3),
    "a constant is infinite": ("Max(p[1], oo)*y", 3, Z3),
    "a quotient has no value at a vertex": ("y + Max(0, 1/p[1]) - Max(0, 1/p[1])", 3, Z3),
}


@pytest.mark.parametrize("forgery", PLANS)
def test_a_forged_plan_is_refused(forgery):
    formula, size, method, *parameters = PLANS[forgery]
    with pytest.raises((Unproved, InputError)):
        proved(simplex_of(formula, size, *parameters), method)


@pytest.mark.parametrize(
    ("formula", "size", "method", "is_strict"),
    [
        (BRIER, EVERY_K, SUM, True),
        ("Sum(r[i]*sqrt(1/p[i] - 1) + (1 - r[i])*sqrt(p[i]/(1 - p[i])) + (p[i] > 1/2)*(1/2 - r[i]))", 3, SUM, True),
        ("-log(p[y])", 3, SUM | {"shift": "1"}, True),
        ("(p[1] - r[1])^2 + (p[3] - r[3])^2", 3, SUM, True),
        ("(p[1] - r[1])^2 + (p[3] - r[3])^2", 4, SUM, False),
        ("Sum(Abs(i - 2)*(P[i] - R[i])^2)", 3, RANKED, False),
        ("Sum(Abs(i - 3)*(P[i] - R[i])^2)", 3, RANKED, True),
        (LOG_LESS_BRIER.format(1), 3, MERGED, True),
        ("Sum(r[i] + 0*p[i]^2)", 3, MERGED, False),
        ("(1 - p[y])^2", 2, BINARY, True),
        ("y != argmax(p)", 2, BINARY, False),
        (SPHERICAL, EVERY_K, SLOPES, True),
        ("p[y]*Sum(p[i]^2) - Sum(p[i]^2)*p[y]", 3, SLOPES, False),
        (f"-log(p[y]) - {BRIER}/2", 3, HESSIAN, True),
        ("(p[1] + p[2] - r[1] - r[2])^2", 3, HESSIAN, False),
        ("y != argmax(p)", 3, Z3, False),
        (BRIER, 3, {"by": "z3, strictly"}, True),
    ],
)
def test_a_true_plan_is_accepted_and_no_stricter_than_the_rule(formula, size, method, is_strict):
    assert [part.is_strict for part in proved(simplex_of(formula, size), method)] == [is_strict]


@pytest.mark.parametrize(
    "plan",
    [[SUM | {"summands": [0]}], [BINARY | {"summands": [0]}, BINARY | {"summands": [1]}]],
    ids=["a summand is left out", "a summand is taken for the whole rule"],
)
def test_the_parts_make_up_the_rule(plan):
    simplex = simplex_of(f"{BRIER} + p[1]" if len(plan) == 1 else f"2*{BRIER} - Sum((r[i] - p[i])^2)", 2)
    with simplex.working(), pytest.raises(Unproved):
        prove(simplex, plan)


@pytest.mark.parametrize(
    "summand",
    [
        "p[y] + p[y]^2",
        "Sum(p[i], (i, 1, y))",
        "Sum(p[j]*Sum(i*j), (j, 1, K))",
        "Sum(p[i]*y)",
        "p[1]*p[2]",
        "p[K - y]",
    ],
)
def test_what_is_not_one_binary_rule(summand):
    assert as_binary(parse(summand), "p") is None and as_binary(parse("Sum(i*p[i])"), "p") is not None


@pytest.mark.parametrize(
    "summand", ["p[y]", "Sum(p[i]^2)/Sum(p[i]^3)", "Sum(p[i]^y)", "Sum(p[j]^i, (j, 1, K))", "Sum(p[i]^2)*y"]
)
def test_what_is_not_a_function_of_a_power_sum(summand):
    assert as_function_of_power_sum(parse(summand)) is None and as_function_of_power_sum(parse(SPHERICAL))


def test_cross_slopes_take_no_sum_for_every_k():
    with pytest.raises(Unproved):
        proved(simplex_of(f"{SPHERICAL} + argmax(k)", EVERY_K, "k>0"), SLOPES)


def test_a_pivot_that_only_vanishes_to_all_appearances_is_not_multiplied_by():
    """Multiplying the rest by a pivot of 0 would hide the −1 behind it."""
    kernel = simplex_of(BRIER, 3).kernel
    kernel.is_zero = lambda term: False  # as when the algebra misses an identity
    with pytest.raises(Unproved):
        hessian._is_definite(kernel, [[parse("0"), parse("0")], [parse("0"), parse("-1")]])


def test_positive_coefficients_say_nothing_of_a_logarithm():
    face = hessian.Face(simplex_of(BRIER, 2), [1, 2])
    assert hessian._is_definite(face.kernel, [[face.variables[0] + 1]])
    with pytest.raises(Unproved):
        hessian._is_definite(face.kernel, [[log(face.variables[0])]])


def kappa(formula, size, method, edge, lower="parts", parts=None):
    simplex = simplex_of(formula, size)
    parts = proved(simplex, method) if parts is None else parts
    with simplex.working():
        bounds = mixability(simplex, parts, {"edge": edge, "lower": lower})
    return text(bounds.lower), text(bounds.upper)


ONLY_CERTAINTY_IS_SAFE = f"{BRIER} + Piecewise((oo*r[3] - (1 - r[3]), p[3] == 0), (0, True))"
EDGES = {
    "the edge of a part that has none": (BRIER, 3, HESSIAN, None),
    "an edge from an outcome to itself": (RPS, 3, RANKED, [1, 1]),
    "an edge to an outcome that does not exist": (BRIER, 3, SUM, [1, 4]),
    "the best edge is taken for the worst": (RPS, 3, RANKED, [1, 2], "2"),
    "a jump on a face is overlooked": (ONLY_CERTAINTY_IS_SAFE, 3, SUM, [1, 2], "1"),
    "an improper edge": ("1 - p[y]", 3, None, [1, 2], "parts", []),
}


@pytest.mark.parametrize("forgery", EDGES)
def test_a_forged_mixability_is_refused(forgery):
    with pytest.raises(Unproved):
        kappa(*EDGES[forgery])


def test_an_edge_is_the_worst_place_only_where_that_is_proved():
    assert kappa(RPS, 3, RANKED, [1, 3], "1") == kappa(BRIER, 3, SUM, None) == ("1", "1")
    assert kappa(SPHERICAL, 3, SLOPES, None)[0] != "0"
    assert kappa(LOG_LESS_BRIER.format("1/4"), 3, SUM, None)[0] == "0"  # x·w(x) falls
    assert kappa("p[y]*Sum(p[i]^(1/2)) - Sum(p[i]^(1/2))*p[y]", 3, SLOPES, None)[0] == "0"  # a power below 1


def test_cross_slopes_that_are_not_a_norms_give_no_mixability():
    with pytest.raises(Unproved):
        slopes._curvature(simplex_of(BRIER, 3), parse("2"), CHANCE + slopes.OTHER, parse("(p - r)^2"))


def test_an_edge_that_is_known_to_be_improper_has_no_mixability():
    simplex, loss = simplex_of(BRIER, 3), parse("Abs(p - r)")
    with simplex.workshop.binary(loss, []) as facts:
        facts.refute(fmpq(1, 3), fmpq(0))
    with pytest.raises(Unproved):
        simplex.mixability_of(loss)


@pytest.mark.parametrize(
    ("formula", "point"),
    [
        ("log(p[y])", "0 1 0"),
        ("y + p[1]/(p[1] + p[2])", "0 0 1"),
        ("y + (p[1] - 1/2)/(p[1] - 1/2)", "1/2 1/2 0"),
    ],
    ids=["infinitely good", "a limit that depends on the direction", "a limit inside"],
)
def test_a_loss_with_no_value_is_refused(formula, point):
    simplex = simplex_of(formula, 3)
    with simplex.working(), pytest.raises(InputError):
        simplex.loss_at(1, tuple(map(fmpq, point.split())))


def test_what_needs_one_k_an_outcome_or_fixed_shapes():
    with pytest.raises(Unproved):
        vertex(3, 4)
    with pytest.raises(Unproved):
        simplex_of(BRIER, EVERY_K).loss_at(1, vertex(3, 1))
    with pytest.raises(InputError, match="shapes"):
        simplex_of(f"{BRIER} + betainc(1 + p[y], 2, 0, 1/2)", 3)


@cache
def _made(formula, outcomes, parameters):
    data = audit(formula, "loss", parameters, outcomes=outcomes).certificate()
    if data.pop("gain", None):  # A forged verdict would break the claim about the gain too, and be rejected for that.
        del data["claims"]["largest_gain"]
        data["evidence"] = {}
    return data


def forged(formula, outcomes, changes, parameters=None):
    data = copy.deepcopy(_made(formula, outcomes, parameters))
    check_certificate(data, certificate.check_categories)
    apply_changes(data, changes)
    return data


LINEAR, ARGMAX, FAMILY = "1 - p[y]", "y != argmax(p)", f"k*{BRIER}"
NO_CONSTANT = {"claims.mixability": None, "mixability": {}, "evidence": {}}
NO_CONSTANT |= {"claims.exp_concavity": None, "claims.strong_properness": None}
CERTIFICATES = {
    "an unknown field": (BRIER, 3, {"claims.gamma": "1"}),
    "a binary rule": (LINEAR, 3, {"rule.formula": "r", "rule.outcomes": None, "claims": {"properness": "undecided"}}),
    "improper, with no witness": (LINEAR, 3, {"claims.witness": None}),
    "a plan for a case that is not claimed": (BRIER, 3, {"plans.K=4": []}),
    "an edge for a case that is not claimed": (BRIER, 3, {"mixability.K=4": {"edge": None, "lower": "parts"}}),
    "an improper rule's mixability": (LINEAR, 3, {"claims.mixability": {"exact": "1", "lower": None, "upper": None}}),
    "strict, with a tie": (ARGMAX, 3, {"claims.properness": "strictly proper", "claims.tie": None} | NO_CONSTANT),
    "the wrong mixability": (BRIER, 3, {"claims.mixability.exact": "2"}),
    "the wrong source": (BRIER, 3, {"claims.mixability.source": "Brier, 1950"}),
    "a witness outside the family": (FAMILY, 3, {"rule.parameters": ["k>0"]}, "k<0"),
    "a witness at another K": ("(1 - p[y])^2", 3, {"rule.outcomes": 2}),
    "honesty ties with itself": (ARGMAX, 3, {"claims.tie": {"belief": ["1", "0", "0"], "report": ["1", "0", "0"]}}),
    "a witness that does not pay": (LINEAR, 3, {"rule.formula": BRIER}),
    "a report for too many outcomes": (LINEAR, 2, {"claims.witness.report": ["1", "0", "0"]}),
    "a negative probability": (LINEAR, 2, {"claims.witness": {"belief": ["1", "0"], "report": ["2", "-1"]}}),
    "probabilities that add to 2": (LINEAR, 2, {"claims.witness.report": ["1", "1"]}),
}


@pytest.mark.parametrize("forgery", CERTIFICATES)
def test_a_forged_certificate_is_rejected(forgery):
    data = forged(*CERTIFICATES[forgery])
    with pytest.raises(Rejected):
        check_certificate(data, certificate.check_categories)


def test_too_many_cases_are_not_checked_in_part(monkeypatch):
    data = forged(BRIER, None, {"plans.K=2": None, "mixability.K=2": None})
    monkeypatch.setattr("propriety.proofs.core.certificate.MAX_CASES", 0)
    with pytest.raises(Undecided, match="more than"):
        certificate.check_categories(data)


def test_only_version_1_may_hold_evidence_for_the_last_running_sum():
    data = forged("Sum(i*(P[i] - R[i])^2)", 3, {"evidence.3*(p - r)**2 for rule": {"cuts": []}})
    assert check_certificate(data | {"version": 1}, certificate.check_categories).properness == "strictly proper"
    with pytest.raises(Rejected, match="no claim concerns"):
        check_certificate(data, certificate.check_categories)


ZERO_OVER_ZERO = "sin(1 - P[i])/sin(1 - P[i])"


@pytest.mark.parametrize(
    ("no_value", "size"),
    [
        ("1/(1 - p[2]) - p[2]/(1 - p[2])", 3),
        ("r[2]/p[2] - r[2]*(1 - p[2])/p[2] - r[2]", 3),
        ("Sum(1/(1 - p[i]) - p[i]/(1 - p[i]))", EVERY_K),
        ("Sum(Max(i - 20, 0)*(1/(1 - p[i]) - p[i]/(1 - p[i])))", EVERY_K),
        ("Sum((1/(1 - p[i]) - p[i]/(1 - p[i]))^(K/21))", EVERY_K),  # It falls into two summands at K = 21.
        ("Sum(((K - 21)*(p[i] - p[i]) + 1)*(1/(1 - p[i]) - p[i]/(1 - p[i])))", EVERY_K),
        ("Sum(((K/K - 1)*p[i] + 1)*(1/(1 - p[i]) - p[i]/(1 - p[i])))", EVERY_K),
    ],
)
def test_a_sum_with_no_value_somewhere_is_not_proved(no_value, size):
    assert proved(simplex_of(f"{BRIER} + Sum(K*(K*p[i])/(K*p[i]))", size), SUM)
    with pytest.raises(Unproved):
        proved(simplex_of(f"{BRIER} + {no_value}", size), SUM)


@pytest.mark.parametrize("size", [3, EVERY_K])
def test_the_last_running_sum_takes_no_limit(size):
    assert proved(simplex_of(f"{RPS} + Sum({ZERO_OVER_ZERO}, (i, 1, K - 1))", size), RANKED)
    with pytest.raises(InputError, match="divides by zero"):
        proved(simplex_of(f"{RPS} + Sum({ZERO_OVER_ZERO})", size), RANKED)


@pytest.mark.parametrize(
    "nothing",
    [
        "Sum(oo*((p[i] == 1/3) - (3*p[i] == 1)))",
        "Sum(Piecewise((oo, r[i] == 1), (p[i], True))*((p[i] == 1/3) - (3*p[i] == 1)))",
    ],
)
def test_an_infinite_factor_multiplies_the_whole_of_a_sum(nothing):
    simplex, even = simplex_of(f"{BRIER} + {nothing}", 3), (fmpq(1, 3),) * 3
    assert proved(simplex, SUM)
    with simplex.working():
        assert text(simplex.loss_at(1, even)) == "2/3"


def test_a_beta_integral_that_diverges_at_an_end_is_not_taken_to_be_continuous():
    kernel = simplex_of(BRIER, 3).kernel
    assert not list(divisors(kernel, parse("betainc(1, 1/2, 0, x)"), {"x"}))
    for diverging in "betainc(1, -1/2, 0, x)", "betainc(0, 1, x/2, x)":
        with pytest.raises(Unproved):
            list(divisors(kernel, parse(diverging), {"x"}))


@pytest.mark.parametrize("method", [SUM, BINARY])
@pytest.mark.parametrize("joined", ["Piecewise(({}, a > 0), (0, True))", "({})^(101*a/137)"])
def test_a_parameter_cannot_hide_infinity_less_infinity(joined, method):
    """With a number for a, the summand falls into two, which each take their own limit."""
    assert proved(simplex_of(f"{BRIER} + Sum(a*p[i]^a/p[i]^a + (p[i]/p[i])^a)", 2, "1<a<2"), method)
    with pytest.raises(Unproved, match="written alike"):
        proved(simplex_of(f"{BRIER} + Sum({joined.format('1/p[i] - (1 - p[i])/p[i]')})", 2, "1<a<2"), method)


def test_a_constant_factor_of_0_removes_its_product():
    simplex = simplex_of(f"{BRIER} + sin(0)*Sum((2*r[i] - 1)*log(p[i]))", 3)
    with simplex.working():
        assert text(simplex.loss_at(2, vertex(3, 1))) == "2"


def test_a_part_that_has_been_refuted_is_not_proper():
    simplex = simplex_of("Sum(Abs(p[i] - r[i]))", 3)
    with simplex.working():
        (loss,) = shifted_parts(simplex, split(simplex.loss), SUM).losses
        with simplex.workshop.binary(loss, []) as facts:
            facts.refute(fmpq(1, 3), fmpq(0))
    with pytest.raises(Unproved, match="each part is proper"):
        proved(simplex, SUM)


def test_a_table_is_no_number_in_a_claim():
    data = forged(f"w[1]*{BRIER}", 3, {"claims.mixability.exact": "1 + Max(w) - Min(w)"}, "w=[1, 2, 9]")
    with pytest.raises(Rejected):
        check_certificate(data, certificate.check_categories)


def test_an_exponent_of_1_is_read_alike_by_the_second_opinion():
    assert audit(f"{BRIER} + Sum((p[i]/p[i] - 5*0^p[i])^1)", "loss", outcomes=3).properness == "improper"


def test_an_edge_does_not_lose_a_jump_at_a_right_vertex():
    smooth = "Sum(-r[i]*log(p[i]) - (1 - r[i])*log(1 - p[i]) + p[i]/p[i]{})"
    assert audit(smooth.format(""), "loss", outcomes=2).constant("exp_concavity").formula == "1/2"
    with pytest.raises(Undecided):
        audit(smooth.format(" - r[i]*0^(1 - p[i])/10^30"), "loss", outcomes=2).constant("exp_concavity")


def test_an_index_is_not_also_a_table():
    with pytest.raises(InputError, match="cannot be the index"):
        simplex_of("Sum(Max(w)*(p[w] - r[w])^2, (w, 1, K)) + w[y]", 3, "w=[-1, -2, -3]")


def test_a_rule_with_two_outcomes_has_its_binary_rules_values_at_the_vertices():
    simplex = simplex_of(BRIER, 2)
    assert proved(simplex, BINARY)
    simplex.loss_at = lambda outcome, point: parse("-5")
    with pytest.raises(Unproved, match="same limits"):
        proved(simplex, BINARY)
