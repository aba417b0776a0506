"""Each printed sentence keeps the conditions under which it is true. A near miss shows that none is always added."""

import html
import math
import runpy
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from propriety import InputError, audit, check, run
from propriety.reports.checked import checked_text
from propriety.reports.mathml import typeset_if_short
from propriety.reports.tex import cut_short
from propriety.symbolic.parser import parse
from propriety.symbolic.printer import in_decimals
from propriety.testing import assert_consistent, assert_proper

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


TEMPERED = """import math
def tempered_loss(logit, y):
    p = 1/(1 + math.exp(-logit/{}))
    return -(y*math.log(p) + (1 - y)*math.log(1 - p))
"""


def test_no_decoder_is_written_whose_clipping_merges_chances(propriety_command, tmp_path):
    for temperature in (2, 20):
        (tmp_path / "t.py").write_text(TEMPERED.format(temperature))
        propriety_command("audit", "t.py:tempered_loss", "--scale", "logit", "--decoder", f"d{temperature}.py")
    propriety_command("audit", "(p^(1/10) - r)^2", "--decoder", "root.py")
    assert runpy.run_path("d2.py")["decode"]([2 * math.log(99)]) == pytest.approx(0.99)
    assert "nearer than" in Path("d2.py").read_text()
    assert not Path("d20.py").exists() and not Path("root.py").exists()


def test_a_decoder_in_json_has_its_range(propriety_command):
    found = propriety_command("audit", "(1 + r)*(Min(p, 0.9) - r)^2", "--loss", "--json").json
    assert found["decoder"]["holds_for_outputs"] == "strictly between 0 and 0.9"


@pytest.mark.parametrize(
    ("value", "written"),
    [
        (Fraction(10**9, 3), r"3.3333333\ldots \cdot10^{8}"),
        (Fraction(-(10**10) - 1), r"-1.0000000\ldots \cdot10^{10}"),
        (Fraction(10**8, 3), r"33333333.\ldots"),
    ],
)
def test_a_number_that_is_cut_short_shows_only_its_own_digits(value, written):
    assert cut_short(value) == written


def test_a_fix_for_a_number_has_the_authors_names_and_units(said):
    assert "`(exp(x) - y)**2`" in said("(x - y)^2", "--target", "mean", "--positive", "--scale", "log")
    assert "`(y - x)**2`" in said("Abs(x - y)", "--target", "mean", "--report", "y", "--outcome", "x")


def test_no_finite_gain_is_measured_where_a_lie_gains_without_limit(said):
    assert "best lies found" not in said("r*log(p) + (1 - r)*log(1 - p)", "--loss")
    assert "best lies found" not in said("log(p[y])", "--loss", "--outcomes", "3")
    assert "best lies found" in said("-(0.05 + 0.9*r)*log(p) - (0.95 - 0.9*r)*log(1 - p)")


@pytest.mark.parametrize("rule", ["1 - p[y] + 10^18", "(1 - p[y])/10^400", "10^400*(1 - p[y])"])
def test_no_table_is_measured_where_floats_lose_the_rule(rule):
    assert not audit(rule, kind="loss", outcomes=3).learning
    assert audit("1 - p[y] + 1000", kind="loss", outcomes=3).learning


def test_a_fitted_decoder_claims_only_the_outputs_on_which_the_fit_held(propriety_command):
    def scope(clip):
        body = f"q = min(max(p if y else 1 - p, {clip}), 1 - {clip})\n return float(repr(1 - q**0.7))"
        Path("code.py").write_text(f"def gce_loss(p, y):\n {body}", "utf-8")
        found = propriety_command("audit", "code.py:gce_loss", "--run", "--json", "--decoder", "decoder.py").json
        assert found["decoder"]["is_fitted"] and "not proved" in Path("decoder.py").read_text("utf-8")
        return found["decoder"]["holds_for_outputs"]

    assert scope(1e-3) == "strictly between 0.001 and 0.999"
    assert scope(1e-9) == "strictly between 0.00001 and 0.99999"


@pytest.mark.parametrize(("formula", "dots"), [("100*(1 - 0.5*(p - r)^2)", 1), ("3*0.5^p", 1), ("0.5*(p - r)^2", 0)])
def test_two_numbers_in_a_product_do_not_run_together(formula, dots):
    assert typeset_if_short(in_decimals(parse(formula))).count("⋅") == dots


def test_an_exponential_that_is_raised_to_a_power_has_brackets():
    assert [">(<" in typeset_if_short(parse(x)) for x in ("exp(sqrt(p))^k", "k*exp(sqrt(p))")] == [True, False]


def test_a_table_names_the_variable_of_a_formula_and_says_how_rules_were_read(propriety_command):
    def table(*arguments):
        return propriety_command("bounds", *arguments).out

    options = "--columns", "divergence", "--format", "latex"
    assert r"(\mathit{belief}, p)" in table("b*(p - r)^2", "--param", "b=2", *options)
    assert "(b, p)" in table("a*(p - r)^2", "--param", "a=2", *options)
    assert "some as scores" in table("k*(p - r)^2", "--param", "k=-1,1", "--columns", "B")
    assert "some as scores" not in table("k*(p - r)^2", "--param", "k=1,2", "--columns", "B")
    assert "as a probability" in table("(p/100 - r)^2", "--scale", "100", "--columns", "B")


def test_a_constant_whose_terms_nearly_cancel_does_not_crash(propriety_command):
    done = propriety_command("audit", "(1/(1 + exp(-1000*(p - 1/2))) - r)^2", "--loss", "--reports", "0,0.1,0.9,1")
    assert done.status == 0 and done.out.startswith("Strictly proper")


@pytest.mark.parametrize(
    ("rule", "options", "tied", "alone"),
    [
        ("log(1 + 10*(p - r)^2)", {}, "0.5", "0.6"),
        ("Min(-log(p[y]), 1)", {"kind": "loss", "outcomes": 3}, "0.4,0.4,0.2", "0.5,0.3,0.2"),
    ],
)
def test_a_measured_report_may_tie_with_its_mirror_image(rule, options, tied, alone):
    found = audit(rule, **options)
    assert found.best_report(tied).may_tie
    assert not found.best_report(alone).may_tie


def test_a_measured_report_is_a_certain_one_if_the_loss_jumps_down_there():
    rule = "Sum((p[i] - r[i])^2) + p[1]/10 - {}*(p[3] == 1)"
    outputs = [audit(rule.format(drop), "loss", outcomes=3).best_report("0.3,0.3,0.4").report[2] for drop in (5, 0.1)]
    assert outputs[0] == 1 and outputs[1] < 0.5


def test_a_gain_is_not_said_to_exceed_the_range(said):
    assert "gains up to 1 a forecast" in said("(4*p*(1 - p) - r)^2", "--loss")


@pytest.mark.parametrize(("weights", "is_said"), [("w=[2,1,1.5]", True), ("w=[1,1,1.0001]", False)])
def test_outputs_that_are_right_for_one_outcome_only_are_called_so(said, weights, is_said):
    assert ("last outcome only" in said("-log(p[y])*w[y]", "--param", weights, "--outcomes", "3")) == is_said


@pytest.mark.parametrize("rule", ["Abs(argmax(p) - argmax(r))", "1 - p[argmax(r)]", "Max(r) - p[y]*argmax(R)"])
def test_the_outcomes_own_vector_has_extremes_in_floats(said, rule):
    assert "trained output" in said(rule, "--outcomes", "3", "--loss")


def test_a_double_sum_is_not_typeset_as_a_single_one():
    assert typeset_if_short(parse("Sum(Sum(p[i]*p[j], (j, 1, K)))")) is None
    assert "∑" in html.unescape(typeset_if_short(parse("Sum(p[i]^2)")))


def test_a_decoder_of_logits_keeps_its_digits_in_float32(propriety_command):
    loss = "np.mean(np.sum(np.abs(softmax(logits, axis=1) - one_hot)**1.2, axis=1))"
    imports = "import numpy as np\nfrom scipy.special import softmax\n"
    Path("code.py").write_text(f"{imports}def lp_loss(logits, one_hot): return {loss}", "utf-8")
    propriety_command("audit", "code.py:lp_loss", "--outcomes", "3", "--decoder", "decoder.py")
    decoded = runpy.run_path("decoder.py")["decode"](np.array([[17, 0, 0], [0, 0, 0]], np.float32))
    assert decoded[:, 0] == pytest.approx([0.9539, 1 / 3], abs=1e-4)


@pytest.mark.parametrize("rule", ["(1 - r)*p^2", "r*(1 - p)^2", "Max(0, Abs(p - r) - 1/2)^2"])
def test_a_loss_that_ignores_the_report_under_one_outcome_has_no_decoder(rule):
    assert "decode its outputs" not in str(audit(rule, "loss"))


@pytest.mark.parametrize(
    ("rule", "options", "mended"),
    [
        ("s*r*(1 - p)^2 + s{}(1 - r)*p^2", {"parameters": "s=2"}, {}),
        ("k*(p - r)^2", {"parameters": "k=1...5"}, {"parameters": "k=1..5"}),
        ("(p - r)^2", {"reports": "0...1"}, {"reports": "0..1"}),
    ],
)
def test_a_slip_of_the_pen_is_not_given_another_meaning(rule, options, mended):
    with pytest.raises(InputError, match=r"needs its sign|two dots"):
        audit(rule.format(""), "loss", **options)
    assert audit(rule.format("*"), "loss", **options | mended).is_proper


@pytest.mark.parametrize("rule", ["-w[y]*log(p[y])/10^8", "1000000 - w[y]*log(p[y])"])
def test_a_measured_table_does_not_depend_on_a_scale_or_an_offset(rule):
    row = audit(rule, "loss", "w=[1, 3, 10]", outcomes=3).learning[2]
    assert row.report == pytest.approx(np.array([0.35, 1.05, 3]) / 4.4, abs=1e-3) and not row.may_tie


@pytest.mark.parametrize(("floor", "size", "chance", "output"), [(0.01, 100, 0.1, 0.297), (0.1, 4, 0.3, 0.391)])
def test_a_clipped_loss_may_teach_a_model_to_drop_some_classes(floor, size, chance, output):
    rows = audit(f"-log(Max(p[y], {floor}))", "loss", outcomes=size).learning
    row = next(row for row in rows if row.belief[-1] == chance)
    assert row.report[-1] == pytest.approx(output, abs=5e-3) and row.may_tie


def test_a_logarithm_of_zero_and_a_double_underscore_are_typeset_as_what_they_are():
    assert "100" in typeset_if_short(parse("Max(-100, log(0))*r"))
    assert "msup" not in typeset_if_short(parse("a__b*p"))


def test_a_formula_with_a_minus_sign_and_an_h_is_no_request_for_help(propriety_command):
    assert propriety_command("audit", "-alpha*r*log(p) - (1 - r)*log(1 - p)", "--param", "alpha=2").status == 1
    assert propriety_command("audit", "-h").out.startswith("Usage")


@pytest.mark.parametrize(("floor", "is_noise"), [("1e-12", True), ("1e-2", False)])
def test_rounding_is_not_printed_as_a_gain(said, floor, is_noise):
    assert ("more than rounding" in said(f"-log(p[y] + {floor})")) == is_noise


@pytest.mark.parametrize(("scale", "is_written"), [("1e40", False), ("1e20", True)])
def test_no_proper_loss_is_written_that_float32_cannot_hold(propriety_command, scale, is_written):
    propriety_command("audit", f"{scale}*Abs(p - r)^3", "--loss", "--verdict-only", "--proper", "proper.py")
    assert Path("proper.py").exists() == is_written


@pytest.mark.parametrize(("scale", "words"), [("logit", "beliefs with logits from 0"), ("1", "beliefs from 0")])
def test_a_range_of_logits_is_not_called_a_range_of_beliefs(said, scale, words):
    assert words in said("(sigmoid(p) - r)^2", "--scale", scale, "--reports", "0..0.5", "--verdict-only")


def test_decisions_may_be_labels_of_bins_or_none(said):
    rule = "r if p == '1-2' else 0.25 if p is None else 1 - r"
    assert "1-2 " in (out := said(rule, "--score", "--decisions", "1-2,3-7,None")) and "Never" in out.title()


def test_an_assertion_of_the_wrong_kind_is_refused():
    with pytest.raises(InputError, match="assert_consistent"):
        assert_proper("(x - y)^2", target="mean")
    with pytest.raises(InputError, match="needs a target"):
        assert_consistent("(p - r)^2", None)
