"""Certificates that are sound in all but one respect, beside true twins."""

import pytest
from claim_forgery import ABSOLUTE, BRIER, LOG, certificate, established, legal, losses, stored_rule, table
from propriety.common.errors import Undecided
from propriety.proofs.core.algebra import TooLarge
from propriety.proofs.core.certificate import (
    MAX_CASES,
    MAX_RESPONSES,
    Stored,
    check_binary,
    check_certificate,
    read_member,
)
from propriety.proofs.core.fields import Rejected
from propriety.proofs.core.kernel import Kernel
from propriety.symbolic.parameters import read_parameters

SMOOTH = {"cuts": []}
STRICT = "strictly proper"
SCALED = stored_rule(f"k*{BRIER}", "k>0")
OVER_K = "Sum((p[i] - r[i])^2)"
LINEAR = "p*(1 - r) + (1 - p)*r"
LIE = {"belief": "1/4", "report": "0"}
EXTREMES = {"cuts": ["1/2"], "pieces": [{"report": "0"}, {"report": "1"}], "points": ["0", "0", "1"]}
NEAR_ZERO = {"lower": "0", "best": "0", "upper": "1/10", "margin": "1/100", "tight": []}
TWO_REPORTS = stored_rule(BRIER, reports=legal("list", "0", "1"))


def number(exact=None, lower=None, upper=None, **source):
    return {"exact": exact, "lower": lower, "upper": upper} | source


def smooth(rule, *cases, **claims):
    """For a rule that needs no evidence but that it has no breakpoint."""
    return certificate(rule, dict.fromkeys(cases or ["rule"], SMOOTH), **claims)


def gamma(claim, rule=BRIER):
    return smooth(rule, constants={"gamma": claim})


def witness(rule, lie, case="rule"):
    return smooth(rule, case, properness="improper", witness=lie)


def selfish(**claims):
    evidence = {"rule": SMOOTH | {"response": EXTREMES}}
    return certificate(ABSOLUTE, evidence, properness="improper", witness=LIE, **claims)


def best_report(belief, claim):
    evidence = {"rule": SMOOTH | {f"response to {belief}": NEAR_ZERO}}
    return certificate(ABSOLUTE, evidence, responses={belief: claim})


def standard_form(rule, original):
    return certificate(rule, {"decisions": SMOOTH}, standard_form_of={"rule": original, "lower": "0", "upper": "1"})


def composite(formula, loss, inverse_link, lower="0", upper="1", **link):
    """That the formula is the standard form of the loss, by its inverse link."""
    claim = {"rule": stored_rule(loss), "lower": lower, "upper": upper, "inverse_link": inverse_link} | link
    return certificate(formula, standard_form_of=claim)


def split(claim, by_name):
    return smooth(SCALED, "k>0", properness=STRICT, splits={claim: by_name})


def best_on(report, lower, upper, **source):
    return {"report": report, "from": number(lower, **source), "to": number(upper)}


def failing_under_brier(claim):
    return certificate(BRIER, {"rule": SMOOTH | {"sandbagging": {"lower": "1", "upper": "1"}}}, sandbagging=claim)


ALWAYS = {"accuracy": number("1"), "bonus": number("1")}
# Failing pays at every accuracy under these two decisions, whose slopes are equal by an identity that is not known.
# It would never pay if other values of p were allowed.
TIED_DECISIONS = "Piecewise((2 + r*(1 + atan(1/2) + atan(1/3) - pi/4), p == 1/4), (2 + r, p == 3/4), (1 - r, True))"

TRUE = {
    "verdict": (smooth(BRIER, properness=STRICT), STRICT),
    "family": (split("properness", {"k": []}), STRICT),
    "witness": (witness(ABSOLUTE, LIE), "improper: believing 1/4, reporting 0 pays"),
    "witness in a family": (
        witness(stored_rule(f"k*{BRIER}", "k<0"), LIE | {"parameters": {"k": "-1"}}, "k=-1"),
        "improper when k=-1: believing 1/4, reporting 0 pays",
    ),
    "members": (smooth(SCALED, "k>0", members={"k>0": STRICT}), "strictly proper whenever k>0"),
    "symmetry": (smooth(BRIER, symmetry="symmetric"), "symmetric"),
    "closed form": (gamma(number("1/4")), "gamma = 1/4"),
    "enclosure": (gamma(number(None, "0.2", "0.3")), "0.2 <= gamma <= 0.3"),
    "best report": (
        best_report("1/4", number(None, "0", "1/10")),
        "every best report on the belief 1/4 is between 0 and 1/10",
    ),
    "gaming": (selfish(gaming="extremise", best_response=EXTREMES), "selfish forecasters extremise"),
    "standard form by its inverse link": (composite(BRIER, "(p/2 - r)^2", "p/2", upper="2"), "it is the standard"),
    "standard form by its link": (composite(BRIER, "(p/2 - r)^2", "p/2", upper="2", link="2*p"), "it is the standard"),
    "standard form": (standard_form(BRIER, stored_rule(BRIER)), f"it is the standard form of the loss {BRIER}"),
    "range": (certificate(TWO_REPORTS, range=number("1")), "range = 1"),
    "failing pays": (failing_under_brier(ALWAYS), "least bonus that cures it = 1"),
    "failing never pays": (smooth(f"{BRIER} - r", sandbagging=None), "failing on purpose never pays"),
    "best reports": (
        certificate(TWO_REPORTS, best_reports=[best_on("0", "0", "1/2"), best_on("1", "1/2", "1")]),
        "upper end of the beliefs on which 0 is best = 1/2",
    ),
}

FALSE = {
    "an improper rule is proper": smooth(ABSOLUTE, properness="proper"),
    "a constant rule is strictly proper": smooth("r + 0*p", properness=STRICT),
    "a proper rule is improper, with no witness": certificate(BRIER, properness="improper"),
    "a proper rule is improper, by a lie that loses": witness(BRIER, LIE),
    "a proper family is improper, by an outsider": witness(SCALED, LIE | {"parameters": {"k": "-1"}}, "k=-1"),
    "proper members are improper": smooth(SCALED, "k>0", members={"k>0": "improper"}),
    "constant members are strictly proper": smooth(stored_rule("k*r + 0*p", "k>0"), "k>0", members={"k>0": STRICT}),
    "members that were never looked at are proper": smooth(SCALED, "k>0", members={"k>0": STRICT, "k<0": STRICT}),
    "an asymmetric rule is symmetric": smooth(f"{BRIER} + r", symmetry="symmetric"),
    "a constant has another closed form": gamma(number("1/5")),
    "a constant is above its value": gamma(number(None, "0.26", "0.3")),
    "a constant is below its value": gamma(number(None, "0.2", "0.24")),
    "a constant has no lower end": gamma(number(None, None, "0.3")),
    "a constant has no upper end": gamma(number(None, "0.2", None)),
    "an unbounded rule has a gap": gamma(number("1/4"), LOG),
    "a constant is credited to another source": gamma(number("1/4", source="Vovk")),
    "a gap is a learner's ratio": smooth(BRIER, ratios={"gamma": number("1/4")}),
    "the best report is elsewhere": best_report("1/4", number(None, "1/2", "1")),
    "a best report is exactly its lower bound": best_report("1/4", number("0")),
    "a best report is exactly its upper bound": best_report("1/4", number("1/10")),
    "a negative belief has a best report": best_report("-1", number(None, "0", "1/10")),
    "forecasters who extremise hedge": selfish(gaming="hedge", best_response=EXTREMES),
    "figures hold however a tie is broken": selfish(gaming="extremise"),
    "figures hold for another way to break a tie": selfish(best_response=EXTREMES | {"points": ["0", "1", "1"]}),
    "another rule is the standard form": standard_form(f"2*{BRIER}", stored_rule(BRIER)),
    "an improper rule is its own standard form": standard_form(ABSOLUTE, stored_rule(ABSOLUTE)),
    "the standard form for k=3 is that for k=2": standard_form(
        stored_rule(f"k*{BRIER}", "k=2"), stored_rule(f"k*{BRIER}", "k=3")
    ),
    "the standard form inside a range is that at its end": standard_form(
        BRIER, stored_rule(f"Piecewise(({BRIER}, k > 0), (p, True))", "k>=0")
    ),
    "an improper rule is its own standard form, by an inverse link": composite(LINEAR, LINEAR, "p"),
    "another rule is the standard form, by an inverse link": composite(f"2*{BRIER}", BRIER, "p"),
    "another rule is the standard form, by a link": composite(f"2*{BRIER}", BRIER, "p", link="p"),
    "decisions that stop short of 1 reach it": composite(BRIER, BRIER, "p", upper="1/2"),
    "decisions that stop short of 0 reach it": composite(BRIER, BRIER, "p", lower="1/2"),
    "the worst decision is the best": composite(f"-{BRIER}", f"-{BRIER}", "p"),
    "a jump at the first decision is no matter": composite(BRIER, f"Piecewise((-1, p == 0), ({BRIER}, True))", "p"),
    "a standard form may jump at 0": composite(f"Piecewise((-1, p == 0), ({BRIER}, True))", BRIER, "p", link="p"),
    "a link need not invert the inverse link": composite("(p^2 - r)^2", BRIER, "p", link="p^2"),
    "a link may leave the decisions": composite(
        f"{BRIER} + 1",
        f"Piecewise(((p - 3 - r)^2 + 1, p > 2), ({BRIER}, True))",
        "Piecewise((p - 3, p > 2), (p, True))",
        link="p + 3",
    ),
    "the standard form of all decisions is that of two": standard_form(BRIER, TWO_REPORTS),
    "two reports are symmetric because all are": smooth(
        stored_rule(BRIER, reports=legal("list", "0", "1/4")), symmetry="symmetric"
    ),
    "the range is another": certificate(TWO_REPORTS, range=number("2")),
    "an empty range of reports has a range of values": certificate(
        stored_rule(BRIER, reports=legal("range", "3/4", "1/4")), {"rule": {"cuts": ["3/4"]}}, range=number("1/2")
    ),
    "failing never pays, where it does": failing_under_brier(None),
    "failing pays, where it never does": smooth(f"{BRIER} - r", sandbagging=ALWAYS),
    "failing never pays, thanks to a decision that is not legal": certificate(
        stored_rule(TIED_DECISIONS, reports=legal("decisions", "1/4", "3/4")),
        {"rule": {"cuts": ["1/4", "3/4"]}},
        sandbagging=None,
    ),
    "only one of two reports is ever best": certificate(TWO_REPORTS, best_reports=[best_on("0", "0", "1/2")]),
    "no report is ever best": certificate(BRIER, best_reports=[]),
    "a formula is the catalogue's": smooth(stored_rule(losses("p^2", "2 - 2*p"), name="brier"), symmetry="asymmetric"),
}

# Nothing false follows from these, but a reader would take it that every part of them had been checked.
UNCHECKED = {
    "a link with no inverse": certificate(
        BRIER,
        {"decisions": SMOOTH},
        standard_form_of={"rule": stored_rule(BRIER), "lower": "0", "upper": "1", "link": "1"},
    ),
    "an unknown claim": smooth(BRIER, properness=STRICT, calibrated="yes"),
    "evidence for no case": certificate(BRIER, {"rule": SMOOTH, "k=1": {}}, properness=STRICT),
    "evidence for no claim": certificate(BRIER, {"rule": SMOOTH | {"theta": {"theta": "1"}}}, properness=STRICT),
    "evidence of the wrong form": certificate(BRIER, {"rule": {"cuts": ""}}, properness=STRICT),
    "a rule over K outcomes": certificate(OVER_K),
    "a boundary with no members": certificate(SCALED, boundary={"parameter": "k", "value": "0"}),
    "a split for no claim": split("calibration", {"k": ["1"]}),
    "a split outside the range": split("properness", {"k": ["-1"]}),
    "a split of no parameter": split("properness", {"a": []}),
    "a witness to a proper rule": smooth(BRIER, properness=STRICT, witness=LIE),
    "a witness with a parameter too many": witness(ABSOLUTE, LIE | {"parameters": {"k": "1"}}),
    "an irrational witness": witness(ABSOLUTE, LIE | {"belief": "1/pi"}),
    "a source for a best report": best_report("1/4", number(None, "0", "1/10", source="Vovk")),
    "a source for a range": certificate(TWO_REPORTS, range=number("1", source="Vovk")),
    "a claim of one rule, made of a family": smooth(stored_rule(f"{BRIER} - r + k", "k>0"), "k>0", sandbagging=None),
}

# A later step would stop these too, but in words that do not name the fault.
EXPLAINED = {
    "an unknown constant": (smooth(BRIER, constants={"zeta": number("1")}), "not one of the constants"),
    "a standard form over K outcomes": (standard_form(BRIER, stored_rule(OVER_K)), "of a single rule"),
    "a best response to a proper rule": (smooth(BRIER, best_response=EXTREMES), "not the one stated"),
}


@pytest.mark.parametrize(("data", "sentence"), **table(TRUE))
def test_a_true_claim_is_established(data, sentence):
    assert any(each.startswith(sentence) for each in established(data))


@pytest.mark.parametrize("data", **table(FALSE | UNCHECKED))
def test_a_forgery_is_rejected(data):
    with pytest.raises(Rejected):
        established(data)


@pytest.mark.parametrize(("data", "words"), **table(EXPLAINED))
def test_a_rejection_names_the_fault(data, words):
    with pytest.raises(Rejected, match=words):
        established(data)


def test_an_undecided_member_establishes_nothing():
    assert established(certificate(SCALED, members={"k>0": "undecided"})) == []


def test_wrong_evidence_is_rejected_even_where_another_route_would_do():
    data = certificate(ABSOLUTE, {"rule": SMOOTH | {"response": EXTREMES | {"points": ["1", "0", "1"]}}})
    data["claims"] |= {"properness": "improper", "witness": LIE, "sandbagging": None}
    with pytest.raises(Rejected, match="does not prove"):
        established(data)


@pytest.mark.parametrize("reason", [Undecided("the work budget is spent"), TooLarge("too many terms")])
def test_a_limit_that_is_met_in_checking_evidence_says_nothing_against_it(reason):
    def check(evidence):
        raise reason

    with pytest.raises(Undecided) as stop:
        Kernel(Stored(SMOOTH)).establish("cuts", "cuts", check)
    assert type(stop.value) is Undecided  # and not `Unproved`, after which other routes are tried


def many_members():
    points = range(1, MAX_CASES // 2 + 1)
    cases = [f"k={k}" for k in points] + [f"{k - 1}<k<{k}" for k in points] + [f"k>{points[-1]}"]
    splits = {"members": {"k": list(map(str, points))}}
    return certificate(SCALED, splits=splits, members=dict.fromkeys(cases, "undecided"))


def many_responses():
    return certificate(ABSOLUTE, responses={f"1/{k + 1}": number(None, "0", "1") for k in range(MAX_RESPONSES + 1)})


@pytest.mark.parametrize("make", [many_members, many_responses])
def test_no_file_keeps_the_checker_for_long(make):
    with pytest.raises(Undecided, match="more than"):
        established(make())


def test_an_example_gives_a_value_to_each_range_and_to_nothing_else():
    family = read_parameters("k>0")
    assert str(*read_member(family, {"parameters": {"k": "1"}})) == "k=1"
    with pytest.raises(Rejected):
        read_member(family, {"parameters": {"k": "1", "a": "1"}})


def test_a_boundary_is_finite():
    def members(value):
        rule = stored_rule("Piecewise(((p - r)^2, a > -oo), (Abs(p - r), True))", "a>-oo")
        evidence = {"from the boundary: a>-oo": {"cuts": []}}
        return certificate(
            rule, evidence, members={"a>-oo": "strictly proper"}, boundary={"parameter": "a", "value": value}
        )

    assert check_certificate(members("5"), check_binary).established
    with pytest.raises(Rejected, match="finite"):
        check_certificate(members("oo"), check_binary)


def test_the_choice_at_a_belief_where_reports_tie_is_stated():
    response = {"cuts": ["1/2"], "pieces": [{"report": "0"}, {"report": "1"}], "points": ["0", "1/4", "1"]}
    data = certificate(
        "Piecewise((r, p <= 1/4), (1 - r, p >= 3/4), (2, True))",
        {"rule": {"cuts": ["1/4", "3/4"], "response": response}},
        properness="improper",
        witness={"belief": "1/2", "report": "0"},
        best_response=response,
    )
    assert "for the belief 1/2, no report beats 1/4, the selfish choice here" in established(data)


@pytest.mark.parametrize("claim", [number(None, "0", "7 > 0"), number(None, "1 > 7", "1")])
def test_a_comparison_cannot_stand_for_a_number(claim):
    assert established(gamma(number(None, "0", "1")))
    with pytest.raises(Rejected, match="malformed"):
        established(gamma(claim))


def test_a_claim_that_outruns_the_stack_is_undecided():
    def endless(data):
        return endless(data)

    with pytest.raises(Undecided, match="nested too deep"):
        check_certificate({}, endless)
