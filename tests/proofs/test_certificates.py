"""The checker accepts what the audit proves, and rejects every way of claiming more."""

import copy
import json
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

import pytest
from flint import fmpq
from hypothesis import given, settings
from hypothesis import strategies as st
from propriety import InputError, Rejected, Undecided, audit, check, standard_form
from propriety.proofs import certificates
from propriety.proofs.audit.comparing import compare_terms
from propriety.proofs.core import effort, smt
from propriety.proofs.core.certificate import VERSION, Stored
from propriety.proofs.core.constants import DECLARATIONS
from propriety.proofs.core.facts import Facts
from propriety.proofs.search.advisor import Search
from propriety.symbolic.parser import parse
from second_solver import cvc5_answers

STORED = sorted((Path(__file__).parents[1] / "stored").glob("certificate-*.json"))


@cache
def _made(rule):
    return audit(rule, "loss" if rule.endswith("0*r") else None).certificate()


def certificate(rule):
    return copy.deepcopy(_made(rule))


def lemmas(data):
    return [each for each in data["evidence"]["rule"].values() if isinstance(each, dict) and "cells" in each]


def subdivision(data):
    """The cells of the longest proof by enclosures."""
    return max((each["cells"] for each in lemmas(data)), key=len)


@pytest.mark.parametrize("rule", ["spherical", "ln2", "log", "absolute", "winkler", "beta", "exp(-(p - r)^2/2)"])
def test_a_certificate_checks_without_the_search(rule, monkeypatch):
    data = certificate(rule)
    monkeypatch.setattr(Search, "propose", pytest.fail)
    checked = check(data)
    assert checked.properness == audit(rule).properness
    assert len(checked.established) > len(data["claims"]["constants"]) + len(data["claims"]["ratios"])


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.name)
def test_a_stored_certificate_still_checks(path):
    checked, claims = check(path), json.loads(path.read_text("utf-8"))["claims"]
    assert (checked.consistency or checked.properness) == (claims.get("consistency") or claims["properness"])


def test_certificates_are_stored_for_this_version():
    assert len([path for path in STORED if path.name.startswith(f"certificate-{VERSION}-")]) >= 3


def change(path, value):
    def apply(data):
        *steps, last = path.split("/")
        for step in steps:
            data = data[step]
        data[last] = value(data[last]) if callable(value) else value

    return apply


MUTATIONS = {
    "a changed rule": ("spherical", change("rule/formula", lambda formula: formula + " + 1e-30*p")),
    "a rescaled rule": ("brier", change("rule/formula", "1.0000001*(p - r)^2")),
    "a hidden pole": ("brier", change("rule/formula", "(p - r)^2*(3*p - 1)/(3*p - 1)")),
    "a reversed rule": ("brier", change("rule/kind", "score")),
    "a wider family": ("power", change("rule/parameters", ["k>0.99"])),
    "a family's weakest member left out": ("power", change("rule/parameters", ["k>=1"])),
    "a tighter upper end": ("spherical", change("claims/ratios/theta-rwm/upper", "2.338708994")),
    "a tighter lower end": ("spherical", change("claims/constants/mixability/lower", "1.414213562373096")),
    "a wrong closed form": ("spherical", change("claims/constants/gamma/exact", "sqrt(2)/2 - 1/2 + 1e-40")),
    "an unproved closed form": ("spherical", change("claims/ratios/theta-rwm/exact", "2.338708995")),
    "a wrong formula": ("pseudo-spherical", change("claims/constants/gamma/exact", "2**(1/k)/2 - 1/2 + (k > 99)")),
    "a finite ratio for rwm": ("brier", change("claims/ratios/rwm", {"exact": None, "lower": "1", "upper": "1e99"})),
    "a constant that does not apply": (
        "log",
        change("claims/constants/gamma", {"exact": "0", "lower": "0", "upper": "0"}),
    ),
    "a stronger verdict": ("cost-weighted", change("claims/properness", "strictly proper")),
    "a weaker verdict": ("brier", change("claims/properness", "proper")),
    "a wrong symmetry": ("(p - r)^2 + r", change("claims/symmetry", "symmetric")),
    "an unknown claim": ("brier", change("claims/optimal", True)),
    "a dropped piece": ("ln2", change("evidence/rule/cuts", [])),
    "a moved breakpoint": ("ln2", change("evidence/rule/cuts", ["0.5000001"])),
    "a gap in a subdivision": ("spherical", lambda data: subdivision(data).pop(1)),
    "a subdivision that stops short": ("spherical", lambda data: subdivision(data).pop()),
    "one cell for everything": (
        "spherical",
        lambda data: subdivision(data).__setitem__(
            slice(None), [{"from": "start", "to": "end", "anchor": "to", "order": 0}]
        ),
    ),
    "a lower ceiling": ("spherical", change("evidence/rule/curvature/ceiling", "0.7071")),
    "an honest witness": ("absolute", change("claims/witness/report", "1/3")),
    "a witness out of range": ("absolute", change("claims/witness/report", "-1")),
    "a wrong style": ("absolute", change("claims/gaming", "hedge")),
    "an unstated choice of response": ("absolute", lambda data: data["claims"].pop("best_response")),
    "a witness beside no verdict": ("absolute", change("claims/properness", "undecided")),
    "an edited source": ("brier", change("claims/constants/gamma/source", "Euclid")),
    "another lemma as the source": (
        "brier",
        change("claims/constants/paper_lower_bound/source", lambda s: s[:-1] + "3"),
    ),
    "a name that is not earned": ("(p - r)^2", change("rule/name", "spherical")),
    "a ratio among the constants": ("brier", lambda data: data["claims"]["constants"].update(data["claims"]["ratios"])),
    "an unknown learner": (
        "brier",
        lambda data: data["claims"]["ratios"].update(new=data["claims"]["ratios"]["theta-rwm"]),
    ),
    "an unknown style": ("absolute", change("claims/gaming", "cheat")),
    "a witness's stray parameter": ("absolute", change("claims/witness/parameters", {"k": "1"})),
    "a split of no parameter": ("brier", change("splits/gamma", {"k": ["1"]})),
    "evidence for nothing": ("brier", change("evidence/rule/spare", {"theta": "1/2"})),
    "evidence for another case": ("brier", change("evidence/k=2", {})),
    "a lemma that says something else": ("spherical", lambda data: lemmas(data)[0].update(claim="1 >= 2")),
    "a lemma by an unknown method": ("spherical", lambda data: lemmas(data)[0].update(by="authority")),
    "hedging that overshoots": ("(1 - p - r)^2 + 0*r", change("claims/gaming", "hedge")),
    "a reversal in which all report 1/2": ("(p - 1/2)^2 + r + 0*r", change("claims/gaming", "reverse")),
    "a varying report in no piece": (
        "(1 + r)*(p - r)^2",
        lambda data: data["evidence"]["rule"]["response"]["pieces"][0].update(piece=None),
    ),
    "a shifted enclosure": ("exp(-(p - r)^2/2)", lambda data: data["claims"]["responses"]["3/10"].update(lower="0.26")),
}


@pytest.mark.parametrize("name", MUTATIONS)
def test_a_mutated_certificate_is_rejected(name):
    rule, mutate = MUTATIONS[name]
    check(data := certificate(rule))
    mutate(data)
    with pytest.raises(Rejected):
        check(data)


def forged(loss, witness, claims, evidence):
    claims = {"properness": "improper", "witness": dict(zip(("belief", "report"), witness, strict=True)), **claims}
    return certificate("brier") | {
        "rule": {"formula": loss, "kind": "loss", "parameters": []},
        "claims": claims,
        "evidence": {"rule": evidence},
    }


def test_a_response_that_skips_better_reports_is_rejected():
    loss = "Piecewise((oo*r, p == 0), ((1 - r)/2 + r*25/16, p < 1/4), (1 + (p - r)^2, True))"
    response = {
        "cuts": ["1/4"],
        "pieces": [{"report": "1/4"}, {"report": "p", "piece": 1}],
        "points": ["0", "1/4", "1"],
    }
    check(forged(loss, ("1/2", "1/5"), {}, {"cuts": ["1/4"]}))
    with pytest.raises(Rejected, match="equally good"):
        check(forged(loss, ("1/2", "1/5"), {"best_response": response}, {"cuts": ["1/4"], "response": response}))


def test_a_style_must_hold_for_beliefs_whose_report_is_an_end():
    check(forged("((1 + p)/2 - r)^2", ("1/2", "0"), {"gaming": "lean low"}, {"cuts": []}))
    with pytest.raises(Rejected):
        check(forged("((1 + p)/2 - r)^2", ("1/2", "0"), {"gaming": "hedge"}, {"cuts": []}))


def leaves(data):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        yield data, key
        if isinstance(value, dict | list):
            yield from leaves(value)


JUNK = st.sampled_from(
    [None, -1, 10**9, 0.5, True, "", "oo", "1/0", "9^9^9", "p", "1/3", "end", [], {}, [[]], {"cut": 7}]
)


@settings(max_examples=250)
@given(st.sampled_from(["log", "absolute", "cost-weighted", "brier"]), st.integers(0, 10**6), JUNK)
def test_a_damaged_certificate_is_refused_or_still_true(rule, place, junk):
    data = certificate(rule)
    places = list(leaves(data))
    holder, key = places[place % len(places)]
    holder[key] = junk
    try:
        checked = check(data)
    except (Rejected, InputError, Undecided):
        return
    assert checked.properness == audit(checked.rule).properness


@pytest.mark.parametrize("rule", ["spherical", "absolute", "winkler", "exp(-(p - r)^2/2)"])
def test_no_field_can_be_added_anywhere(rule):
    data = certificate(rule)
    holders = {id(holder): holder for holder, _ in leaves(data) if isinstance(holder, dict)}
    for holder in list(holders.values())[:: 1 + len(holders) // 25]:
        holder["remark"] = "1"
        with pytest.raises(Rejected):
            check(data)
        del holder["remark"]


STEP = "Piecewise((1/4, (p >= 0.4) & (p <= 0.6)), (Abs(p - r), True))"
ZEROS = ["10^80*(sqrt(8) - 2*sqrt(2))", "10^70*(log(6) - log(2) - log(3))"]


@pytest.mark.parametrize("rule", [STEP, "brier"])
def test_evidence_that_is_equal_but_ill_conditioned_establishes_nothing_false(rule):
    """Each number in the evidence in turn is written so that its enclosure is useless."""
    data = certificate(rule)
    true = data["claims"]["constants"] | data["claims"]["ratios"]
    numbers = [(holder, key) for holder, key in leaves(data["evidence"]) if re.fullmatch(r"[\d/]+", str(holder[key]))]
    for i, (holder, key) in enumerate([place for place in numbers if isinstance(place[0][place[1]], str)]):
        plain, holder[key] = holder[key], f"{holder[key]} + {ZEROS[i % 2]}"
        facts = Facts(audit(rule).rule, (), Stored(data["evidence"]["rule"]))
        with suppress(Rejected, Undecided), facts.working():
            if witness := audit(rule).witness:
                facts.refute(*[fmpq(*x.as_integer_ratio()) for x in (witness.belief, witness.report)])
            for name, claim in true.items():
                with suppress(Rejected, Undecided):
                    bounds = DECLARATIONS[name].bounds(facts)
                    low, high = (parse(claim[end]) for end in ("lower", "upper"))
                    assert compare_terms(bounds.lower, high) <= 0 <= compare_terms(bounds.upper, low), name
        holder[key] = plain


def test_a_line_below_zero_cannot_pass_for_one_at_zero():
    line = {"chord": [{"cut": 1}, {"cut": 1}], "slope": "2", "floor": None, "tight": []}
    data = certificate("brier")
    data["claims"]["ratios"]["link-rwm"] = {"exact": "1", "lower": "1", "upper": "1"}
    data["evidence"]["rule"]["link"] = {"mean": "1", "envelopes": [line, line | {"floor": "-1"}]}
    del data["claims"]["constants"]["C link-rwm"]
    with pytest.raises(Rejected, match="'link' does not prove: -1 >= 0"):
        check(data)


def test_the_forged_theta_is_rejected_even_without_spare_evidence():
    with pytest.raises(Rejected, match="claim about theta"):
        check((Path(__file__).parents[1] / "stored") / "forged-theta.json")


def test_a_spent_budget_is_undecided_and_not_a_rejection(monkeypatch):
    data = certificate("spherical")
    with monkeypatch.context() as patch:
        patch.setattr(effort, "BUDGET", 50)
        with pytest.raises(Undecided, match="budget"):
            check(data)
    monkeypatch.setattr(smt, "answer", lambda *_: smt.UNKNOWN)
    with pytest.raises(Undecided, match="z3"):
        check(data)


def test_a_certificate_proves_whose_standard_form_it_is():
    data = audit(standard_form("(1 + r)*(p - 100*r)^2", 0, 100).rule).certificate()
    assert "standard form of the loss (1 + r)*(p - 100*r)^2" in check(data).established[0]
    for mutate in (
        change("claims/standard_form_of/upper", "50"),
        change("claims/standard_form_of/rule/formula", "(p - r)^2"),
    ):
        mutate(changed := copy.deepcopy(data))
        with pytest.raises(Rejected):
            check(changed)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"{", "not JSON"),
        (b"\xff\xfe\x00", "not JSON"),
        (b"[" * 10**5, "not JSON"),
        (b"[]", "not a Propriety"),
        (b'{"a": 1, "a": 2}', "twice"),
    ],
    ids=["cut short", "binary", "deep", "other", "repeated"],
)
def test_a_file_that_is_no_certificate_is_bad_input(content, message, tmp_path):
    (path := tmp_path / "c.json").write_bytes(content)
    with pytest.raises(InputError, match=message):
        check(path)


def test_a_later_version_and_an_oversized_file_are_refused(monkeypatch):
    with pytest.raises(InputError, match="version 4"):
        check(certificate("log") | {"version": 4})
    monkeypatch.setattr(certificates, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="past the limit"):
        check(STORED[0])


@pytest.mark.parametrize("rule", ["spherical", "(p - r)^2 + 9*(p^4 - 4*r*p^3/3)", "(1 + r)*(p - r)^2"])
def test_cvc5_solves_the_exported_obligations_again(rule):
    checked = check(certificate(rule))
    assert checked.queries
    assert cvc5_answers(checked.smtlib) == ["unsat"] * len(checked.queries)
    assert cvc5_answers(re.sub(r"\(assert \(not (.*)\)\)", r"(assert \1)", checked.queries[0])) == ["sat"]


def test_a_parabola_below_the_surrogate_regret_is_not_said_to_equal_it():
    data = certificate("brier") | {"evidence": {"rule": {"cuts": []}}}
    said = {}
    for formula in "x**2/4", "x**2/100":
        data["claims"] = {"properness": "undecided", "transforms": {"surrogate_regret": formula}}
        (said[formula],) = check(data).established
    assert said["x**2/4"] == "surrogate_regret = x**2/4"
    assert said["x**2/100"].startswith("surrogate_regret may be taken as x**2/100, which is at most")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("lower", ["-1", "0"])
def test_a_loose_lower_bound_on_mixability_raises_no_alarm(lower):
    data = certificate("brier")
    data["claims"]["constants"]["mixability"] |= {"exact": None, "lower": lower}
    assert any(line.startswith(f"{lower} <= mixability") for line in check(data).established)


def test_only_a_list_with_equal_steps_is_shortened_with_dots():
    even, uneven = ([f"{k}/100" for k in range(30)] + [last] for last in ("3/10", "1"))
    assert str(audit("brier", reports=even).rule.reports) == "among 0, 0.01, 0.02, …, 0.3"
    assert str(audit("brier", reports=uneven).rule.reports).startswith("among 31 listed values")
