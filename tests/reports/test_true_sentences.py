"""Each printed sentence keeps the conditions under which it is true. A near miss shows that none is always added."""

import math
import runpy
import sys
from fractions import Fraction
from pathlib import Path

import pytest
from propriety import InputError, audit, check, run
from propriety.reports.checked import checked_text

FLAT_START = "(Max(p, 1/30)/2 + 1/4 - r)^2"  # Every report up to 1/30 loses alike.
CLAMPED_SUM = "Sum(Max(p[i], 1/2)^2 - 2*r[i]*Max(p[i], 1/2))"  # It is strictly proper only at K = 2.


@pytest.fixture
def said(propriety_command):
    return lambda *arguments: propriety_command("audit", *arguments).out


@pytest.mark.parametrize(
    ("arguments", "words", "near_miss"),
    [
        (
            ["k*((p - r)^2 + Max(p - 0.9, 0))", "--loss", "--param", "k=0..1", "--reports", "0.1..0.9"],
            "not always strictly, for reports and beliefs from 0.1 to 0.9",
            ["k*(p - r)^2", "--loss", "--param", "k=0..1"],
        ),
        ([CLAMPED_SUM, "--loss"], "but not always strictly", [CLAMPED_SUM, "--loss", "--outcomes", "3"]),
        (
            ["a*(x - y)^2", "--loss", "--target", "mean", "--param", "a=0..1"],
            "but not always strictly",
            ["0*(x - y)^2", "--loss", "--target", "mean"],
        ),
        (
            ["(1 - p[y])^k", "--loss", "--param", "k>0"],
            "with some number of outcomes",
            ["(1 - p[y])^k", "--loss", "--param", "k>0", "--outcomes", "3"],
        ),
        ([FLAT_START, "--loss"], "that is for one choice among them", ["(1 + r)*(p - r)^2"]),
        ([FLAT_START, "--loss"], "strictly between 0.0333333333334 and 1.", ["(1 + r)*(p - r)^2"]),
        (
            ["(p - r)^2 - Piecewise((0.001, p == 1), (0, True))"],
            "too sure, on some of these chances",
            ["Abs(p - r)^(3/2)"],
        ),
        (
            ["Abs(p[1] - r[1])", "--outcomes", "3"],
            "Other reports may be as good",
            ["-(1 - p[y])^2*log(p[y])", "--outcomes", "3"],
        ),
        (
            ["Abs(p - r) - Piecewise((10^-20*(1 - r), p == 1/2), (0, True))", "--loss"],
            "suit this rule best, to the digits shown",
            ["(1 + r)*(p - r)^2"],
        ),
        (["2*Abs(p - r)/3", "--tolerance", "1/12"], "the tolerance, 1/12.", ["Abs(p - r)", "--tolerance", "1/8"]),
    ],
)
def test_a_sentence_has_its_condition(said, arguments, words, near_miss):
    assert words in said(*arguments)
    assert (other := said(*near_miss)) and words not in other


@pytest.mark.parametrize(("belief", "report"), [("0.33333", 0), ("0.33334", 1)])
def test_a_belief_beside_a_threshold_is_not_rounded(said, belief, report):
    words = said("Abs(p - r)*(1 + r)", "--belief", belief, "--verdict-only")
    assert f"If the true chance is {belief}, a model learns the probability {report}. This is proved" in words


def test_outputs_that_only_nearly_agree_are_said_to_be_measured(said):
    assert "recovered from the output, as measured to six decimals" in said("(p - r)^2 + 10^9*(p - 1/2)^2", "--loss")


@pytest.mark.parametrize(
    ("arguments", "answer"),
    [(["--param", "k=1"], True), (["--param", "k=9"], False), (["--param", "k=0..1"], None)],
)
def test_a_tolerance_is_exceeded_only_if_a_lie_shows_it(propriety_command, arguments, answer):
    done = propriety_command("audit", "k*Abs(p - r)", "--loss", "--tolerance", "1", "--json", *arguments)
    assert done.json["within_tolerance"] is answer


def test_a_decoder_excepts_an_output_on_which_many_beliefs_land():
    turning = audit("(0.995*(1 - (1 - p/0.8)^2) - r)^2", kind="loss")
    assert turning.best_report(0.999).report[1] == pytest.approx(0.8)
    assert "except" in turning.decoder().scope and "except" not in audit("(1 + r)*(p - r)^2").decoder().scope


def test_a_decoder_for_every_size_must_serve_two_outcomes(propriety_command):
    propriety_command("audit", "-log(p[y]) + p[y]*(K == 2)", "--loss", "--decoder", "odd.py")
    propriety_command("audit", "-log(p[y]) + p[y]/K", "--loss", "--decoder", "even.py")
    assert (Path("odd.py").exists(), Path("even.py").exists()) == (False, True)


def test_a_best_report_is_claimed_between_its_ends(said):
    assert "is best on beliefs between" in said("log", "--reports", "0,0.5,1")  # On the belief 0, the report 0 wins.


def test_a_proof_does_not_capture_a_parameter_named_z(propriety_command):
    propriety_command("audit", "z*(p - r)^2", "--loss", "--decisions", "0..1", "--param", "z=1..2", "--proof", "z.md")
    assert r"\phi_r(z)" not in (proof := Path("z.md").read_text("utf-8")) and "decision}" in proof


def test_a_constant_past_the_largest_float_is_still_rounded_down(propriety_command):
    code = propriety_command("bounds", "10^-400*(p - r)^2", "--columns", "mixability", "--format", "python").out
    Path("table.py").write_text(code, "utf-8")
    [row] = runpy.run_path("table.py")["BOUNDS"].values()
    assert row["mixability"] == sys.float_info.max


@pytest.mark.parametrize(
    "arguments",
    [
        ["10^400*Abs(p - r)^3", "--proper", "proper.py"],
        ["10^400*(1 - p[y])", "--outcomes", "3"],
        ["k*(1 - p[y])", "--outcomes", "3", "--param", "k=1e400"],
    ],
)
def test_a_rule_past_the_largest_float_is_still_refuted(propriety_command, arguments):
    assert propriety_command("audit", *arguments).status == 1


def test_a_loss_for_a_number_past_the_largest_float_does_not_crash(propriety_command):
    assert propriety_command("audit", "10^400*Abs(x - y)", "--target", "mean", "--loss").status in (1, 3)


def test_a_rule_with_one_best_report_is_not_called_constant():
    with pytest.raises(InputError, match="the best reports on all beliefs the same loss"):
        run([[0.2, 0.7]], [1], learner="wm", rule=audit("p*(1 + r)", kind="loss"), selfish=True)


def test_check_says_which_reports_of_a_number_are_covered():
    found = audit("(y - m)^2/(2*s^2) + log(Abs(s))", target="mean,sd", report="m,s")
    assert "while s is above 0" in checked_text(check(found.certificate()))


def test_a_guarantee_rounds_its_inequality_outward():
    result = run([[0.2, 0.7]], [1], learner="pooled-rwm", eta=Fraction(3, 7))
    assert "4.66667·ln(2)" in result.guarantee.inequality
    result = run([[0.2, 0.7]], [1], kappa=Fraction(2, 3))
    assert result.guarantee.inequality == "regret ≤ ln(2)/0.6666666666"
    assert float(str(result.certificate).split()[-1].rstrip(".")) >= result.certificate.regret_bound > -math.inf
