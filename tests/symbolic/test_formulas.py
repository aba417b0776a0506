"""From text, sympy, weights and Bayes risks to a rule."""

import math
import pickle
from dataclasses import FrozenInstanceError

import pytest
import sympy as sp
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from propriety import InputError, Rule, audit
from propriety.proofs.audit import construction
from propriety.proofs.audit.weights import on_pieces
from propriety.symbolic.bridge import to_sympy
from propriety.symbolic.parameters import Parameter, read_parameters
from propriety.symbolic.parser import MAX_DEPTH, MAX_LENGTH, parse, parse_expression
from propriety.symbolic.printer import text
from propriety.symbolic.rule import formula_text
from propriety.symbolic.terms import P
from rule_reference import p, r


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("1-p^2", 1 - p**2),
        ("-p**2", -(p**2)),
        ("2^-p", 2**-p),
        ("p^2^3", p**8),
        ("1/2*p", p / 2),
        ("0.1*p + 1e-30", p / 10 + sp.Rational(1, 10**30)),
        (".5 − p²", sp.S.Half - p**2),
        ("ln(p) + LOG(p, 2)", sp.log(p) + sp.log(p) / sp.log(2)),
        ("max(abs(p), Rational(1, 3))", sp.Max(abs(p), sp.Rational(1, 3))),
        ("Piecewise((p, r == 1), (0, True))", sp.Piecewise((p, sp.Eq(r, 1)), (0, True))),
        ("(0.2 < p <= 0.4)*3", 3 * sp.Piecewise((1, (p > sp.Rational(1, 5)) & (p <= sp.Rational(2, 5))), (0, True))),
    ],
)
def test_a_formula_means_what_it_says(written, meant):
    assert parse_expression(written, ("p", "r")) == meant


def test_names_that_sympy_has_taken_can_be_parameters():
    assert parse("beta*gamma + gamma(2)").symbols == {"beta", "gamma"}


@pytest.mark.parametrize(
    ("written", "problem", "column"),
    [
        ("(p-r^2", "is missing", 7),
        ("2p", "operator such as *", 2),
        ("p + foo(p)", "unknown function 'foo'", 5),
        ("p +", "ends too soon", 4),
        ("sqrt(p, r)", "cannot take 2", 1),
        ("Piecewise((p, 1))", "condition", 15),
        ("np.log(p)", "unexpected '.'", 3),
        ("p + 9^9^9^9", "too large", 11),
        ("p + 1e99999999", "digits", 5),
    ],
)
def test_an_error_is_pointed_at(written, problem, column):
    with pytest.raises(InputError) as error:
        parse(written)
    message, _, pointer = str(error.value).splitlines()
    assert problem in message
    assert pointer.index("^") - 1 == column


def test_a_formula_is_never_executed(tmp_path):
    with pytest.raises(InputError):
        audit(f"__import__('pathlib').Path({str(tmp_path / 'ran')!r}).touch()")
    assert not list(tmp_path.iterdir())


def test_size_limits_are_just_where_they_are_stated():
    assert parse("(" * MAX_DEPTH + "p" + ")" * MAX_DEPTH).name == "p"
    assert parse("p".ljust(MAX_LENGTH)).name == "p"
    for oversized in ("(" * (MAX_DEPTH + 1) + "p" + ")" * (MAX_DEPTH + 1), "-" * 5000 + "p", "p".ljust(MAX_LENGTH + 1)):
        with pytest.raises(InputError, match=r"nested|limit"):
            parse(oversized)


@pytest.mark.parametrize(
    "huge", ["((p^1000)^1000)^1000", "exp(exp(exp(exp(9))))", "(9 + r)^(9999*9999 + r)", "pi^pi^pi^pi"]
)
def test_huge_numbers_are_refused(huge):
    with pytest.raises(InputError, match="too large"):
        audit(f"(p - r)^2 + {huge}", "loss")


TOKENS = [*"pr()+-*/^,<>&|~.e019 ", "==", "**", "log(", "sqrt(", "Max(", "Piecewise((", "True", "oo", "1e9", "π", "\0"]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(TOKENS), max_size=14).map("".join) | st.text(max_size=12))
def test_any_text_is_refused_or_survives_printing(written):
    try:
        term = parse(written)
    except InputError:
        return
    assert parse(text(term)).symbols == term.symbols


ARITHMETIC = st.recursive(
    st.sampled_from(["p", "r", "2", "-3", "1/3", "-0.7"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                *("{} + {}", "{} - ({})", "-({})*({})", "({})/({})", "1/({})/({})", "({})^2", "({})^-3", "2^({})"),
                *(
                    "Abs({})^(-1/2)",
                    "exp(-({}))",
                    "Min({}, {})",
                    "Piecewise(({0}, {1} < {0} or not p != r), ({1}, True))",
                ),
            ]
        ),
        inner,
        inner,
    ),
    max_leaves=6,
)


@settings(max_examples=300)
@given(ARITHMETIC)
def test_printing_and_sympy_keep_a_formulas_value(written):
    python = written.replace("^", "**").replace("Abs", "abs").replace("Min", "min")
    names = {"p": 0.37, "r": 1.0, "exp": math.exp, "Piecewise": lambda *pairs: next(x for x, test in pairs if test)}
    try:
        expected = eval(python, names)
    except ArithmeticError:
        assume(False)
    assume(abs(expected) < 1e6)
    for again in (text(parse(written)), formula_text(parse_expression(written, None))):
        value = parse_expression(again, None).subs({p: sp.Rational(37, 100), r: 1})
        assert float(value) == pytest.approx(expected, abs=1e-9)


def test_a_sympy_expression_is_the_same_rule_whatever_its_symbols_assume():
    x, y = sp.symbols("p r", positive=True)
    assert audit((x - y) ** 2 * 0.1).constant("mixability").formula == "20"
    with pytest.raises(InputError, match="LambertW"):
        audit(sp.LambertW(x) + y)


def test_a_rule_is_immutable_and_can_be_stored():
    rule = Rule.of("Pseudo Spherical", parameters={"k": 2.5})
    assert rule.label == "pseudo-spherical (k=5/2)"
    assert pickle.loads(pickle.dumps(rule)) == Rule.from_json(rule.to_json()) == rule
    with pytest.raises(FrozenInstanceError):
        rule.kind = "loss"


def test_a_stored_name_must_match_its_formula():
    assert Rule.from_json(Rule.of("brier").to_json() | {"formula": "Abs(p - r)"}).name is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("breir",), "Did you mean brier"),
        (("k*(p - r)^2",), "--param k="),
        (("brier", "score"), "is a loss"),
        (("brier", None, ["k=2"]), "no parameter k"),
        (("power", None, ["k=3..2"]), "no value of k"),
        (("power", None, ["k=pi"]), "decimal or a fraction"),
        (("power", None, ["k=2", "k=3"]), "given twice"),
        (("(1 - (p - r)/10)^2",), "--loss or --score"),
    ],
)
def test_a_request_that_cannot_be_read_says_why(arguments, message):
    with pytest.raises(InputError, match=message):
        audit(*arguments)


@pytest.mark.parametrize(
    ("written", "inside", "outside"),
    [("k=3", 3, 4), ("k=2..10", 10, 11), ("k>1", 2, 1), ("1<=k", 1, 0), ("3>k>=-1", -1, 3), ("k<0", -9, 0)],
)
def test_parameter_ranges(written, inside, outside):
    parameter = Parameter.read(written)
    assert inside in parameter
    assert outside not in parameter
    assert Parameter.read(str(parameter)) == parameter


def test_two_limits_make_one_range():
    assert read_parameters(["k<=5", "k>1"]) == (Parameter.read("1<k<=5"),)


@pytest.mark.parametrize(
    ("weight", "verdict"),
    [
        ("exp(p)", "strictly proper"),
        ("1/(p*(1 - p))", "strictly proper"),
        ("1/sqrt(p - p^2)", "strictly proper"),
        ("(p*(1 - p))^(-3/2)", "strictly proper"),
        ("(tan(3*p) > 0)", "proper"),
        ("1 + (sin(5*pi*p) > 0)", "strictly proper"),
        ("(p > 1/2)/(p*(1 - p))", "proper"),
        ("Piecewise((1/(0.6 - p), p < 0.5), (1, True))", "strictly proper"),
        ("sqrt(p) + 1", "strictly proper"),
        ("Min(1/p, 1/(1 - p))", "strictly proper"),
        ("Abs(sin(3*pi*p))", "strictly proper"),
        ("sign(sin(5*pi*p)) + 1", "proper"),
        ("p - 1/100", "improper"),
    ],
)
def test_a_rule_made_from_a_weight_has_that_weight(weight, verdict):
    found = audit(Rule.from_weight(weight))
    assert found.properness == verdict
    cuts = found.losses[0].cuts
    for low, high, derived in zip(cuts, cuts[1:], found.weight, strict=False):
        assert abs((derived - parse_expression(weight)).subs(p, (2 * low + high) / 3).evalf(30)) < 1e-25


@pytest.mark.parametrize(
    ("risk", "verdict"),
    [
        ("-p*log(p) - (1 - p)*log(1 - p)", "strictly proper"),
        ("Min(p, 1 - p)", "proper"),
        ("sin(1.01*pi*p)", "improper"),
    ],
)
def test_a_rule_made_from_a_bayes_risk_has_that_risk(risk, verdict):
    found = audit(Rule.from_bayes_risk(risk))
    assert found.properness == verdict
    _, first_piece = on_pieces(found.family(), "bayes_risk")[0]
    assert abs((to_sympy(first_piece) - parse_expression(risk)).subs(p, sp.Rational(1, 5)).evalf(30)) < 1e-25


@pytest.mark.parametrize(
    ("made", "same_as"),
    [
        (lambda: Rule.from_bayes_risk("Max(0, p*(1 - p))"), "brier"),
        (
            lambda: Rule.from_bayes_risk("Piecewise((0, p <= 0), (0, p >= 1), (-p*log(p) - (1 - p)*log(1 - p), True))"),
            "log",
        ),
        (lambda: Rule.from_bayes_risk("Piecewise((1/4, p == 1/2), (p - p^2, True))"), "brier"),
        (lambda: Rule.from_weight("p^(a - 1)*(1 - p)^(b - 1)", {"a": 0, "b": 0}), "log"),
        (lambda: Rule.from_weight("1/(2*p^2 - 2*p + 1)^(3/2)"), "spherical"),
    ],
)
def test_a_known_rule_is_recovered_from_its_weight_or_risk(made, same_as):
    found, known = audit(made()), audit(same_as)
    assert found.properness == "strictly proper"
    assert found.constant("mixability") == known.constant("mixability")


@pytest.mark.parametrize(
    ("made", "verdict"),
    [
        (lambda: Rule.from_weight("p^(a - 1)", ["a>-1"]), "strictly proper"),
        (lambda: Rule.from_weight("p^(a - 1)*(1 - p)^(b - 1)", ["a>0", "b>0"]), "strictly proper"),
        (lambda: Rule.from_bayes_risk("Piecewise((-1, p == 0), (p*(1 - p), True))"), "strictly proper"),
        (lambda: Rule.from_bayes_risk("Piecewise((1, p == 0), (p*(1 - p), True))"), "improper"),
        (lambda: Rule.from_bayes_risk("Piecewise((0, p == 1/2), (p*(1 - p), True))"), "improper"),
    ],
)
def test_families_and_values_at_single_points_count(made, verdict):
    assert audit(made()).properness == verdict


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Rule.from_weight("p^p"), "no closed form"),
        (lambda: Rule.from_bayes_risk("max(p, sqrt(-1))"), "Bayes risk has no real value"),
        (lambda: Rule.from_weight("1/Abs(p - 0.5)"), "no finite integral across p = 1/2"),
        (lambda: Rule.from_bayes_risk("-sqrt(Abs(p - 1/2))"), "no finite slope"),
    ],
)
def test_a_construction_that_fails_is_bad_input(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_a_wrong_integral_is_never_taken(monkeypatch):
    monkeypatch.setattr(construction, "_integral", lambda kernel, slope, span: slope * P)
    with pytest.raises(InputError, match="no loss could be proved to have this weight"):
        Rule.from_weight("2")


@pytest.mark.parametrize(
    ("formula", "parameters", "message"),
    [
        ("100*log2(2*p)", None, "outcome is missing"),
        ("1 - (p - y)^2", None, "outcome is missing"),
        ("1 - (p - y)^2", {"y": 2}, "outcome is missing"),
        ("(q - r)^2", {"q": 0.5}, "report is missing"),
        ("(p - r)^2 + 100*p*(r == 2)", None, "r is 0 or 1"),
        ("Piecewise((p^2, r < 0), ((1 - p)^2, True))", None, "r is 0 or 1"),
        ("(p - r)^2 + p*(2*r - 1 == k)", {"k": 0}, "r is 0 or 1"),
        ("e^((p - r)^2)", None, "written E"),
    ],
)
def test_a_formula_that_cannot_mean_what_was_meant_is_bad_input(formula, parameters, message):
    with pytest.raises(InputError, match=message) as error:
        audit(formula, "loss", parameters)
    assert "--param" not in str(error.value)


def test_roles_and_parameters_may_be_named_by_symbols():
    q, y, k = sp.symbols("q y k")
    assert audit(k * (q - y) ** 2, report=q, outcome=y, parameters={k: ">0"}).properness == "strictly proper"
    assert audit((q - y) ** 2, report=q, outcome=y, target="mean").is_consistent
