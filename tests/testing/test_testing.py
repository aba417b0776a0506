import json
import math
import os
import re
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import learner_reference as reference
import numpy as np
import propriety
import pytest
from propriety import InputError
from propriety.numeric.options import LEARNERS
from propriety.testing import (
    UPDATE_VARIABLE,
    assert_constant,
    assert_golden,
    assert_learner_conforms,
    assert_proper,
    assert_replays,
    assert_rule_conforms,
)

STORED = Path(__file__).parents[1] / "stored"
ROWS, OUTCOMES = reference.sample(2, rounds=8, absence=0)[0], [0, 1, 1, None, 0, 1, 0, 1]


def test_assert_proper():
    assert_proper("power", parameters={"k": "2..10"}, strictly=True)
    assert_proper("cost-weighted", parameters={"c": "1/3"})
    with pytest.raises(AssertionError, match="not strictly"):
        assert_proper("cost-weighted", parameters={"c": "1/3"}, strictly=True)
    with pytest.raises(AssertionError, match=r"improper: believing .*, reporting"):
        assert_proper("(p - r)^2 + p/1000")


def test_assert_constant():
    assert_constant("brier", "gamma", Fraction(1, 4))
    assert_constant("brier", "rwm", math.inf)
    assert_constant("spherical", "wm", "2/(2 - sqrt(2))")
    for rule, name, wrong in (("spherical", "wm", "3.41421356237309505"), ("brier", "rwm", 4), ("brier", "wm", "oo")):
        with pytest.raises(AssertionError, match=f"{name} of {rule} is .*, not"):
            assert_constant(rule, name, wrong)
    with pytest.raises(AssertionError, match="does not apply"):
        assert_constant("log", "gamma", 0)


def test_an_expected_constant_is_taken_as_written():
    assert_constant("brier", "gamma", "sqrt(2)^2 - 7/4")
    with pytest.raises(InputError, match="negative"):
        assert_constant("brier", "gamma", "sqrt(-2)^2 + 9/4")  # which sympy makes 1/4


def test_a_constant_with_no_closed_form_equals_nothing():
    lower = propriety.audit("spherical").constant("theta-rwm").lower
    with pytest.raises(AssertionError, match="could not be proved equal"):
        assert_constant("spherical", "theta-rwm", lower)
    for outside in (lower - Fraction(1, 10**30), 3, math.inf):
        with pytest.raises(AssertionError, match=r"is ≈ 2\.3387.*, not"):
            assert_constant("spherical", "theta-rwm", outside)


@pytest.mark.parametrize(
    ("function", "rule", "message"),
    [
        (
            lambda p, r: -r * np.log(p) - (1 - r) * np.log(1 - p),
            "log",
            "endpoint, p = 0.0, r = 0: expected 0.0, got nan",
        ),
        (lambda p, r: -math.log(p if r else 1 - p), "log", "raised ValueError"),
        (lambda p, r: -np.log(abs(p + r - 1)), "log", "tiny probability, p = 1e-300"),
        (lambda p, r: -np.log(np.clip(p if r else 1 - p, 1e-15, 1)), "log", "expected inf"),
        (lambda p, r: 0.3 * (1 - r) if p >= 0.3 else 0.7 * r, "Piecewise((0.3*(1-r), p > 0.3), (0.7*r, True))", "cut"),
    ],
)
def test_a_faulty_rule_is_caught(function, rule, message):
    with np.errstate(all="ignore"), pytest.raises(AssertionError, match=message):
        assert_rule_conforms(function, rule)


class Majority:
    """Brier wm with η = 1/2, as a user might write it."""

    def __init__(self, experts):
        self.logs = np.zeros(experts)

    def margin(self, row):
        return np.exp(self.logs - self.logs.max()) @ (np.array(row) - 0.5)

    def predict(self, row):
        return self.margin(row) >= 0

    def update(self, row, outcome):
        self.logs += np.log1p(-0.5 * (np.array(row) - outcome) ** 2)


class FlippedTie(Majority):
    def predict(self, row):
        return self.margin(row) > 0


class Exponential(Majority):
    def update(self, row, outcome):
        self.logs -= 0.5 * (np.array(row) - outcome) ** 2


class Underflowing(Majority):
    def update(self, row, outcome):
        super().update(row, outcome)
        self.logs = np.log(np.exp(self.logs - self.logs.max()))


class Mixture(Majority):
    def predict(self, row):
        return np.average(row, weights=np.exp(self.logs - self.logs.max()))

    def update(self, row, outcome):
        self.logs += np.log(row if outcome else 1 - np.array(row))


class ZeroLogZero(Mixture):
    def update(self, row, outcome):
        self.logs += outcome * np.log(row) + (1 - outcome) * np.log(1 - np.array(row))


def failed_scenarios(make, *arguments, **options):
    try:
        with np.errstate(all="ignore"):
            assert_learner_conforms(make, *arguments, **options)
    except AssertionError as failure:
        return re.findall(r"^  (\w+), ", str(failure), re.MULTILINE)
    return []


def test_planted_faults_are_caught_where_they_lie():
    assert failed_scenarios(Majority, "wm", eta=0.5) == failed_scenarios(Mixture, rule="log") == []
    assert failed_scenarios(FlippedTie, "wm", eta=0.5) == ["ties"]
    assert failed_scenarios(FlippedTie, "wm", eta=0.5, skip=["ties", "underflow"]) == []
    assert failed_scenarios(Underflowing, "wm", eta=0.5, skip=["ties"]) == ["underflow"]
    assert failed_scenarios(Exponential, "wm", eta=0.5) == ["ordinary"]
    assert failed_scenarios(ZeroLogZero, rule="log") == ["endpoints"]
    assert failed_scenarios(Mixture, rule="log", absent=True) == ["absent", "nobody"]


@pytest.mark.parametrize(
    ("make", "learner", "options", "hints"),
    [
        (Majority, "defensive", {}, []),
        (Exponential, "wm", {"eta": 0.5}, ["multiplied each weight by exp(−η·ℓ)"]),
        (Mixture, "wsu", {"eta": 0.5}, []),
        (FlippedTie, "wm", {"eta": 0.5}, ["predicted 0 at a tie, where wm predicts 1"]),
        (Majority, "rwm", {"eta": 0.5}, []),  # It could be wm or pooled-wm, which agree under Brier.
        (Majority, "rwm", {"eta": 0.5, "skip": ["ordinary", "underflow"]}, []),
    ],
)
def test_a_hint_is_true_of_the_port_that_is_checked(make, learner, options, hints):
    with np.errstate(all="ignore"), pytest.raises(AssertionError) as failure:
        assert_learner_conforms(make, learner, **options)
    assert re.findall(r"Hint: it predicts as the reference would if it (.*)\.", str(failure.value)) == hints


@pytest.mark.parametrize(
    ("learner", "rule"),
    [*((each, "brier") for each in LEARNERS), ("wm", "spherical"), ("defensive", "spherical"), ("defensive", "log")],
)
def test_our_compiled_learners_conform(learner, rule):
    options = {
        "rule": rule,
        "eta": None if learner == "defensive" else 0.5,
        "theta": 0.375 if "theta" in learner else None,
    }
    assert_learner_conforms(lambda n: propriety.learner(learner, experts=n, **options), learner, absent=True, **options)


def test_a_golden_trace_shows_the_first_round_that_differs(tmp_path, monkeypatch):
    monkeypatch.delenv(UPDATE_VARIABLE, raising=False)
    path, options = tmp_path / "golden" / "trace.json", {"learner": "rwm", "eta": 0.5}
    with pytest.raises(AssertionError, match=r"no golden trace.*--update-golden"):
        assert_golden(path, ROWS, OUTCOMES, **options)
    assert_golden(path, ROWS, OUTCOMES, update=True, **options)
    assert_golden(path, ROWS, OUTCOMES, **options)
    with pytest.raises(AssertionError, match=r"round 5 is the first.*\n +outcome: recorded 0, now 1\n +weight of 1"):
        assert_golden(path, ROWS, [*OUTCOMES[:4], 1, *OUTCOMES[5:]], **options)
    with pytest.raises(AssertionError, match=r"eta: recorded 1/2, now 1/4\n +round 1"):
        assert_golden(path, ROWS, OUTCOMES, learner="rwm", eta=0.25)
    with pytest.raises(AssertionError, match="recorded 8 rounds, now 7"):
        assert_golden(path, ROWS[:7], OUTCOMES[:7], **options)
    document = json.loads(path.read_text())
    document["rounds"][2]["prediction"] = str(Fraction(document["rounds"][2]["prediction"]) + Fraction(1, 10**60))
    path.write_text(json.dumps(document))
    with pytest.raises(AssertionError, match="round 3 is the first"):
        assert_golden(path, ROWS, OUTCOMES, **options)
    path.write_text(json.dumps(document | {"rounds": [{}]}))
    with pytest.raises(InputError, match="damaged"):
        assert_golden(path, ROWS, OUTCOMES, **options)


def test_version_1_traces_still_open():
    assert_golden(STORED / "trace-1-rational.json", ROWS, OUTCOMES, learner="wm", eta=0.5, update=False)
    assert_golden(STORED / "trace-1-enclosed.json", ROWS, OUTCOMES, update=False)
    assert_replays(STORED / "trace-1-rational.json", Majority)
    assert_replays(STORED / "trace-1-enclosed.json", lambda n: propriety.learner(experts=n))
    with np.errstate(all="ignore"), pytest.raises(AssertionError, match="in round 2, forecasts"):
        assert_replays(STORED / "trace-1-enclosed.json", Mixture)


def test_the_pytest_flag_records_a_trace(tmp_path):
    test = "from propriety.testing import *\ndef test(): assert_golden('trace.json', [[0.2, 0.9]], [1])"
    (tmp_path / "test_user.py").write_text(test)
    command = [sys.executable, "-m", "pytest", "-p", "propriety.testing.plugin", "--update-golden"]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True)
    assert_golden(tmp_path / "trace.json", [[0.2, 0.9]], [1], update=False)


def test_a_crash_is_told_from_a_wrong_answer():
    class Crashing(Majority):
        def update(self, row, outcome):
            return 1 / 0

    class Silent(Majority):
        def predict(self, row):
            return None

    with pytest.raises(AssertionError, match=r"update raised ZeroDivisionError.*test_testing.py:\d+, in update\)$"):
        assert_learner_conforms(Crashing, "wm", eta=0.5)
    with pytest.raises(AssertionError, match=r"from predict, expected .*, got None, which is not a number$"):
        assert_learner_conforms(Silent, "wm", eta=0.5)


def test_replaying_a_missing_trace_says_where_it_looked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path in "trace.json", tmp_path / "trace.json":
        with pytest.raises(AssertionError, match="--update-golden") as caught:
            assert_replays(path, Majority)
        assert str(tmp_path) in str(caught.value)
        assert ("__file__" in str(caught.value)) == isinstance(path, str)


def test_an_audit_keeps_its_options_when_it_is_given_another():
    with pytest.raises(AssertionError, match="failing on purpose"):
        assert_proper(propriety.audit("brier", own_outcome=True), tolerance=1e-9)
    assert_proper(propriety.audit("Abs(p - r)", tolerance=1), kind="loss")


def test_a_rule_in_other_units_is_said_to_be_compared_on_probabilities():
    with pytest.raises(AssertionError, match="turned into the probability"):
        assert_rule_conforms(lambda p, r: (p - 100 * r) ** 2, propriety.Rule.of("(p - 100*r)^2", scale=100))


def test_a_rule_that_outgrows_the_floats_is_compared_elsewhere():
    rule = "r/p^2 + (1 - r)*p"
    assert_rule_conforms(lambda p, r: (1 / p**2 if p else float("inf")) if r else p, rule)
    with pytest.raises(AssertionError, match="expected"):
        assert_rule_conforms(lambda p, r: (1 / p if p else float("inf")) if r else p, rule)
