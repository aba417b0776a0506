"""Legal reports, the largest gain and failing on purpose, each against brute force and against a near miss."""

import copy
import json
import math
from fractions import Fraction
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from float_values import in_floats
from hypothesis import given, settings
from hypothesis import strategies as st
from propriety import InputError, Rejected, Rule, audit, bounds, check, run
from propriety.symbolic.parser import parse
from propriety.testing import assert_proper

REWARDS = Path(__file__).parents[2] / "examples" / "rewards.py"
HIT = "(r*p + (1 - r)*(1 - p))"
FOCAL = f"-(1 - {HIT})^2*log({HIT})"


def expected_losses(formula, reports):
    """Rows are beliefs, and columns are reports."""
    loss = in_floats(parse(formula))
    zero, one = (np.array([loss(x, r) for x in reports]) for r in (0, 1))
    return np.outer(1 - reports, zero) + np.outer(reports, one)


@pytest.mark.parametrize(
    ("formula", "low", "high", "method"),
    [
        ("(1 + 3*r)*(p - r)^2", 0, 1, "response"),
        ("(1 + 3*r)*(p - r)^2", 0.5, 0.9, "response"),
        (FOCAL, 0, 1, "chords"),
        (FOCAL, 0.3, 0.6, "chords"),
        ("((p + floor(3*p)/3)/2 - r)^2", 0, 1, "chords"),
        ("(floor(10*p)/10 - r)^2", 0, 1, None),
    ],
)
def test_the_largest_gain_is_that_of_brute_force(formula, low, high, method):
    found = audit(formula, reports=f"{low}..{high}" if low else None)
    risks = expected_losses(formula, np.linspace(low + 1e-9, high - 1e-9, 2001))
    seen, gain = (risks.diagonal() - risks.min(axis=1)).max(), found.largest_gain
    assert gain.lower * 0.99 <= seen <= gain.upper <= gain.lower * 1.01
    assert low <= found.witness.belief <= high and low <= found.witness.report <= high
    certificate = found.certificate()
    assert certificate["evidence"]["rule"].get("gain", {}).get("by") == method
    assert any("largest gain" in line for line in check(certificate).established)


def test_a_gain_may_be_negligible_or_infinite():
    assert 0 < audit(f"-log({HIT} + 1e-12) + (p - r)^2").largest_gain.upper < 1e-12
    assert audit(f"-Max(log({HIT}), -100)").largest_gain.upper < 1e-40
    assert audit("-(0.9*r + 0.05)*log(p) - (0.95 - 0.9*r)*log(1 - p)").largest_gain.lower == math.inf
    assert audit("brier").largest_gain is None
    assert (audit("(1 + 3*r)*(p - r)^2").range.formula, audit(FOCAL).range.lower) == ("4", math.inf)


@pytest.mark.parametrize(("tolerance", "status"), [("0.125", 0), ("0.124999", 1), ("-1", 2), ("lots", 2)])
def test_a_tolerance_changes_the_status_and_not_the_verdict(propriety_command, tolerance, status):
    done = propriety_command("audit", "absolute", "--json", f"--tolerance={tolerance}")
    assert done.status == status
    if status < 2:
        data = json.loads(done.out)
        assert (data["properness"], data["within_tolerance"]) == ("improper", status == 0)


def test_assertions_take_a_tolerance_and_test_for_failing_on_purpose():
    assert_proper(f"{REWARDS}:guarded_log_loss", tolerance=1e-9)
    with pytest.raises(AssertionError, match="largest gain from a lie is between"):
        assert_proper(f"{REWARDS}:guarded_log_loss", tolerance=1e-14)
    assert_proper(f"{REWARDS}:answer_reward", own_outcome=True, parameters={"bonus": 2})
    with pytest.raises(AssertionError, match="failing on purpose"):
        assert_proper(f"{REWARDS}:answer_reward", own_outcome=True, parameters={"bonus": 1.999})


@pytest.mark.parametrize(
    "score", ["r - 2*(p - r)^2", f"r + log({HIT} + 1e-3)", f"r/2 + (1 - {HIT})^2*log(Max({HIT}, 0.01))"]
)
def test_failing_pays_below_the_threshold_until_the_bonus_cures_it(score):
    found, beliefs = audit(score, own_outcome=True), np.linspace(0, 1, 1001)
    best = expected_losses(score, beliefs).max(axis=1)
    assert beliefs[best < best[0]].max() == pytest.approx(float(found.sandbagging.accuracy), abs=2e-3)
    bonus = found.sandbagging.bonus
    assert audit(f"{score} + r*{bonus.upper}", own_outcome=True).sandbagging is None
    assert audit(f"{score} + r*{bonus.lower - Fraction(1, 100)}", own_outcome=True).sandbagging
    assert "least bonus" in check(found.certificate()).established[-1]


def test_no_bonus_cures_a_log_score():
    assert audit(f"10*r + log({HIT})", own_outcome=True).sandbagging.bonus.lower == math.inf


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=2, max_size=5), st.booleans())
def test_a_table_of_losses_agrees_with_fractions(table, is_sorted):
    if is_sorted:
        table = list(zip(sorted(x for x, _ in table), sorted((x for _, x in table), reverse=True), strict=True))
    reports = [Fraction(k, len(table) - 1) for k in range(len(table))]
    cases = ", ".join(f"({zero} + {one - zero}*r, p == {x})" for x, (zero, one) in zip(reports, table, strict=True))
    found = audit(f"Piecewise({cases})", "loss", reports=reports, own_outcome=True)

    def risks(belief):
        return [(1 - belief) * zero + belief * one for zero, one in table]

    gain = max(risks(b)[i] - min(risks(b)) for i, b in enumerate(reports))
    ties = any(risks(b).count(risks(b)[i]) > 1 for i, b in enumerate(reports))
    assert found.properness == ("improper" if gain else "proper" if ties else "strictly proper")
    assert not gain or Fraction(found.largest_gain.formula) == gain
    beliefs = sorted({Fraction(k, n) for n, k in product(range(1, 13), range(13)) if k <= n})  # every crossing
    best = {Fraction(row.value): row for row in found.standings.best}
    for i, x in enumerate(reports):
        on = [b for b in beliefs if risks(b)[i] == min(risks(b))]
        assert (x in best) == (len(on) > 1)
        assert (x in map(Fraction, found.standings.never)) == (not on)
        assert x not in best or [Fraction(best[x].lower.formula), Fraction(best[x].upper.formula)] == [on[0], on[-1]]
    assert bool(found.sandbagging) == any(min(risks(b)) > min(risks(0)) for b in (*beliefs, Fraction(1, 100)))
    assert check(found.certificate()).properness == found.properness


def test_only_legal_reports_count():
    capped = f"Min(log({HIT}), log(0.9))"
    assert [audit(capped, reports=x).properness for x in (None, "0.1..0.9", "0.1..0.91")] == [
        "improper",
        "strictly proper",
        "improper",
    ]
    assert audit("(Min(p, 0.8) - r)^2", reports="0..0.8").properness == "strictly proper"
    assert audit("(Min(p, 0.8) - r)^2", reports="0..0.81").properness == "proper"
    assert audit("softplus(-(2*r - 1)*p)", scale="logit", reports="-4..4").properness == "strictly proper"


def test_decisions_may_be_words(propriety_command):
    words = ["--report", "certainty", "--decisions", "low,medium,high,reckless", "--json"]
    assert "--loss or --score" in propriety_command("audit", f"{REWARDS}:exam_mark", *words).err
    data = json.loads(propriety_command("audit", f"{REWARDS}:exam_mark", "--score", *words).out)
    rows = [(row["report"], row["to"]["exact"]) for row in data["best_reports"]]
    assert rows == [("low", "2/3"), ("medium", "4/5"), ("high", "1")]
    assert (data["properness"], data["best_on_one_belief"]) == ("not applicable", ["reckless"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reports": "0..100"}, "--scale"),
        ({"reports": "0.9..0.1"}, "no report"),
        ({"reports": "0..1", "step": "0.3"}, "do not lead"),
        ({"step": "1e-9"}, "2,001"),
        ({"reports": "0.5"}, "from 2"),
        ({"reports": "0.1,,0.2"}, "empty"),
        ({"reports": "0.1,0.2", "step": "0.1"}, "range"),
        ({"decisions": "1,1.0"}, "twice"),
        ({"decisions": "a,b"}, "numbers"),
    ],
)
def test_bad_reports_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        audit("brier", **options)


def test_learners_clip_to_a_range_and_refuse_a_list():
    capped, clipped = Rule.of("log", reports="0.1..0.9"), f"-log(Min(0.9, Max(0.1, {HIT})))"
    losses = [run([[0.99, 0.3], [0.01, 0.6]], [0, 1], rule=rule).learner_loss for rule in (capped, clipped)]
    assert losses[0] == pytest.approx(losses[1])
    assert bounds([capped], columns=["mixability"]).rows[0].constants["mixability"].formula == "1"
    with pytest.raises(InputError, match="only a list"):
        run([[0.5]], [1], rule=Rule.of("log", step="0.5"))


def changed(data, path, value):
    data = part = copy.deepcopy(data)
    for step in path[:-1]:
        part = part[step]
    part[path[-1]] = value
    return data


GAIN = "evidence", "rule", "gain"
NUMBER = {"exact": None, "lower": "0", "upper": "0.01"}


@pytest.mark.parametrize(
    ("rule", "options", "path", "value"),
    [
        (FOCAL, {}, ("claims", "largest_gain", "upper"), "0.1"),
        (FOCAL, {}, ("claims", "largest_gain", "lower"), "0.101"),
        (FOCAL, {}, (*GAIN, "ceiling"), "0.1007"),
        (FOCAL, {}, (*GAIN, "floors", 1), "0.5"),
        (FOCAL, {}, (*GAIN, "by"), "response"),
        (f"-log({HIT} + 1e-12)", {}, (*GAIN, "pieces", 0, "shift"), "1e-13"),
        (f"-log({HIT} + 1e-12)", {}, (*GAIN, "pieces", 0, "slope"), "1/2"),
        ("absolute", {}, ("claims", "range"), NUMBER),
        ("r - 2*(p - r)^2", {"own_outcome": True}, ("claims", "sandbagging"), None),
        ("r - 2*(p - r)^2", {"own_outcome": True}, ("claims", "sandbagging", "bonus"), NUMBER),
        ("r - 2*(p - r)^2", {"own_outcome": True}, ("evidence", "rule", "sandbagging", "upper"), "0.49"),
        ("r - (p - r)^2", {"own_outcome": True}, ("claims", "sandbagging"), {"accuracy": NUMBER, "bonus": NUMBER}),
        ("brier", {"step": "0.25"}, ("claims", "best_reports", 0, "to"), NUMBER),
        ("brier", {"step": "0.25"}, ("claims", "best_reports", 0, "report"), "1/4"),
        ("brier", {"step": "0.25"}, ("claims", "properness"), "not applicable"),
        ("absolute", {"step": "0.25"}, ("claims", "witness", "report"), "1/10"),
        ("absolute", {"reports": "0.2..0.8"}, ("claims", "witness", "report"), "0"),
        ("(Min(p, 0.8) - r)^2", {"reports": "0..0.8"}, ("rule", "reports", "values", 1), "1"),
    ],
)
def test_a_changed_certificate_is_rejected(rule, options, path, value):
    certificate = audit(rule, **options).certificate()
    with pytest.raises(Rejected):
        check(changed(certificate, path, value))


def test_the_report_leads_with_the_verdict_the_stakes_and_the_fix():
    lines = str(audit("(1 + 0.5*r)*(p - r)^2")).splitlines()
    starts = ["Improper:", "For", "How", "Forecasters", "A", "true", "trained", "Each", "Fix:", "It", "Fix:"]
    assert [line.split()[0] for line in lines[:11]] == starts
    assert audit(lines[11].strip()).properness == "strictly proper"


def test_typed_decimals_stay_decimals():
    assert "(c=0.3)" in str(audit("winkler", parameters={"c": 0.3}))
    assert "p < 0.3" in str(audit("winkler", parameters={"c": 0.3}))
    assert "p < 3/10" in str(audit("winkler", parameters={"c": "3/10"}))
