"""The table, the largest gain over K outcomes, and the decoder, against answers worked out by hand."""

import re
from fractions import Fraction

import numpy as np
import pytest
from propriety import InputError, Rule, audit, check, standard_form
from propriety.proofs.audit.decoder import NoDecoder
from propriety.proofs.audit.learning import style_of
from propriety.reports.audit.learning import best_report_in_words
from propriety.symbolic.calling.formulas import loss_at
from propriety.symbolic.floats import losses_in_floats
from propriety.testing import assert_proper

SMOOTHED = "-0.9*log(p[y]) - 0.1/K*Sum(log(p[i]))"
BELIEF = np.array([0.7, 0.2, 0.1])


@pytest.mark.parametrize(
    ("formula", "parameters", "weights", "style"),
    [
        (SMOOTHED, None, 0.9 * BELIEF + 0.1 / 3, "too timid"),
        ("-w[y]*log(p[y])", "w=[1,2,5]", BELIEF * [1, 2, 5], "biased high"),
        ("-w[y]*log(p[y])", "w=[5,2,1]", BELIEF * [5, 2, 1], "biased low"),
        ("1 - p[y]^0.5", None, BELIEF**2, "too sure"),
        ("1 - p[y]", None, np.array([1, 0, 0]), "too sure"),
        ("-log(p[y] + 1e-8)", None, BELIEF, "close"),
    ],
)
def test_the_best_report_over_three_outcomes(formula, parameters, weights, style):
    found = audit(formula, "loss", parameters, outcomes=3)
    best = found.best_report("0.7,0.2,0.1")
    assert best.report == pytest.approx(weights / weights.sum(), abs=1e-4)
    assert not best.is_proved
    assert style_of(found.learning) == style


def test_the_search_is_not_stuck_at_a_vertex_that_is_nearly_best():
    places = np.linspace(3, 4, 1001)  # The loss is that of a point between the last two outcomes.
    best = places[np.argmin(np.abs(places[:, None] - [1, 2, 3, 4]) ** 1.5 @ [0.4 / 3, 0.4 / 3, 0.4 / 3, 0.6])]
    found = audit("Sum(Abs(P[i] - R[i]))^1.5", outcomes=4).best_report("2/15,2/15,2/15,3/5")
    assert found.report == pytest.approx([0, 0, 4 - best, best - 3], abs=2e-3)


def test_a_standard_form_says_nothing_of_the_decisions_that_a_model_learns():
    found = audit(standard_form("log(1 + exp(-(2*r - 1)*p))", "-oo", "oo").rule)
    with pytest.raises(NoDecoder):
        found.decoder()
    with pytest.raises(InputError):
        found.best_report(0.7)


def test_a_loss_that_rewards_certainty_picks_one_of_two_equal_outcomes():
    assert sorted(audit("1 - p[y]^2", outcomes=3).best_report([0.45, 0.45, 0.1]).report) == pytest.approx(
        [0, 0, 1], abs=1e-6
    )


@pytest.mark.parametrize(
    ("rule", "options", "belief", "report"),
    [
        ("-3*r*log(p) - (1 - r)*log(1 - p)", {}, 0.25, 0.5),
        ("Abs(p - r)^3", {}, 0.8, 2 / 3),
        ("absolute", {"reports": "0.1..0.8"}, 0.99, 0.8),
        ("absolute", {"reports": "0.2,0.5,0.7"}, 0.6, 0.7),
        ("brier", {"reports": "0.1..0.8"}, 0.99, 0.8),
        ("brier", {}, 0.99, 0.99),
    ],
)
def test_the_best_report_with_two_outcomes_is_proved(rule, options, belief, report):
    best = audit(rule, **options).best_report(belief)
    assert (best.report[1], best.is_proved) == (pytest.approx(report, abs=5e-4), True)


@pytest.mark.parametrize(
    ("rule", "belief"), [("absolute", "1.2"), ("absolute", "0.5,0.5"), (SMOOTHED, "0.5,0.2"), (SMOOTHED, "1")]
)
def test_a_belief_that_is_not_one_is_refused(rule, belief):
    with pytest.raises(InputError, match="belief"):
        audit(rule).best_report(belief)


@pytest.mark.parametrize(
    "formula",
    [
        "Sum((P[i] - R[i])^2, (i, 1, K - 1)) + Max(p) - Min(p)",
        "Sum(Sum(Abs(i - j)*p[i]*p[j], (j, 1, i)))/2 + erf(p[y]) + Piecewise((1, Eq(argmax(p), y)), (0, True))",
        "betainc(2, 3, 0, p[y])*tanh(p[1]) + Sum(p[j]^2, (j, y, K))",
    ],
)
def test_floats_agree_with_the_evaluator(formula):
    rule, report = Rule.of(formula, "score"), tuple(Fraction(k, 10) for k in (2, 4, 1, 3))
    found = losses_in_floats(rule)(np.array(report, float), range(4))
    assert found == pytest.approx([loss_at(rule, report, y) for y in range(4)])


def test_the_gain_of_the_linear_score_is_a_sixth():
    gain = audit("1 - p[y]", outcomes=3).largest_gain
    assert 0.166 < gain.lower <= Fraction(1, 6) <= gain.upper <= Fraction(3, 16)
    assert audit("1 - p[y]").largest_gain.upper == float("inf")  # It grows with K, and no K is given.


def test_a_guard_passes_a_tolerance_and_a_larger_one_fails():
    assert_proper("-log(p[y] + 1e-8)", outcomes=10, tolerance=1e-6)
    assert_proper("-log(Max(p[y], 1e-9))", outcomes=4, tolerance=1e-6)
    for rule, outcomes in ("-log(p[y] + 1e-2)", 10), ("-log(p[y] + 1e-8)", None), ("1 - p[y]", 3):
        with pytest.raises(AssertionError, match="improper"):
            assert_proper(rule, outcomes=outcomes, tolerance=1e-6)


@pytest.mark.parametrize(
    "formula", ["-(1 - p[y])^2*log(p[y])", "Sum(Abs(P[i] - R[i]))", "y*(1 - p[y])^2", "1 - sqrt(p[y])"]
)
def test_no_random_lie_gains_more_than_the_upper_end(formula):
    found, draws = audit(formula, "loss", outcomes=3), np.random.default_rng(3)
    reports = draws.dirichlet([0.5] * 3, 300)
    risks = reports @ np.array([losses_in_floats(found.rule)(each, range(3)) for each in reports]).T
    seen = (risks.diagonal()[:, None] - risks).max()
    assert seen / 2 < found.largest_gain.lower
    assert seen <= found.largest_gain.upper < float("inf")
    assert any("largest gain" in claim for claim in check(found.certificate()).established)


def test_an_ordinary_lie_comes_before_one_with_an_infinite_loss():
    witness = audit(SMOOTHED, outcomes=4).witness
    assert min(witness.belief) > 0
    assert "∞" not in str(witness)
    for rule, outcomes in (SMOOTHED, 50), ("-(0.05 + 0.9*r)*log(p) - (0.95 - 0.9*r)*log(1 - p)", None):
        report = str(audit(rule, outcomes=outcomes))
        assert report.index("best lies found gain up to about") < report.index("no limit")
        assert "∞" not in report.partition("true chance")[0]


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        ("1 - p[y]", "cannot be recovered"),
        ("1 - p[y]^2", "cannot be recovered"),  # Its level reports are the worst ones.
        ("absolute", "cannot be recovered"),
        ("-log(p[y]) + Sum(p[i]^2)^2", "No decoder was derived"),
    ],
)
def test_the_reason_that_there_is_no_decoder(rule, reason):
    with pytest.raises(NoDecoder, match=reason):
        audit(rule, "loss").decoder()


def test_a_steep_loss_still_has_its_decoder():
    assert audit("1 - p[y]^0.99", outcomes=3).decoder()


def test_the_command_line(propriety_command, tmp_path):
    done = propriety_command(
        "audit", "1 - p[y]", "--outcomes", "3", "--belief", "0.2,0.7,0.1", "--json", "--decoder", "d.py"
    )
    assert done.json["best_report"] == pytest.approx([0, 1, 0], abs=1e-6)
    assert (done.status, done.json["decoder"], (tmp_path / "d.py").exists()) == (1, None, False)
    assert "cannot be recovered" in done.err
    done = propriety_command("audit", "--param", "g=2", "--html", "a.html", "--", "-(1 - p[y])^g*log(p[y])")
    assert "With g=0, it is strictly proper." in done.out
    assert "Calibration" in (tmp_path / "a.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--belief", "70%,20%,10%"], "write 0.7 for 70%"),
        (["--belief", "0.7,0.2,0.1", "--outcomes", "4"], "needs 4 chances, one for each outcome, .* It has 3"),
        (["--tolerance", "1%"], "in the rule's own units"),
    ],
)
def test_a_slip_is_explained_and_writes_nothing(options, message, propriety_command, tmp_path):
    done = propriety_command("audit", "1 - p[y]", "--proper", "new.py", *options)
    assert (done.status, (tmp_path / "new.py").exists()) == (2, False)
    assert re.search(message, done.err)


def test_class_weights_in_code_are_read_plainly_and_ask_for_the_number_of_classes(tmp_path):
    (path := tmp_path / "weighted.py").write_text(
        "import torch\n"
        "def loss(logits, target):\n"
        "    each = torch.nn.functional.cross_entropy(logits, target, reduction='none')\n"
        "    return (torch.tensor([1.0, 2.0, 5.0])[target] * each).mean()\n"
    )
    found = audit(f"{path}:loss")
    assert "False" not in found.rule.source.formula
    with pytest.raises(NoDecoder, match="class weights need --outcomes"):
        found.decoder()
    assert list(audit(f"{path}:loss", outcomes=3).decoder().by_class.values()) == [(1, 2, 5)]


def test_running_is_suggested_only_for_a_file_that_exists(propriety_command, tmp_path):
    assert "--run" not in propriety_command("audit", "mine.py:loss").err
    (tmp_path / "mine.py").write_text("def loss(p, r):\n    while p:\n        pass\n")
    assert "--run" in propriety_command("audit", "mine.py:loss").err


@pytest.mark.parametrize(
    ("formula", "belief", "step"),
    [("Piecewise((1 - r, p > 0.7), (r, True))", 0.6, (0.7, 1)), ("(floor(10*p)/10 - r)^2", 0.58, (0.6, 0.7))],
)
def test_the_best_report_under_a_rule_with_steps_is_on_the_best_step(formula, belief, step):
    found = audit(formula, "loss")
    learned = found.best_report(belief)
    assert learned.is_proved
    assert step[0] < learned.report[1] < step[1]
    assert "A model trained on it to the optimum may be" in str(found)


@pytest.mark.parametrize(
    ("rule", "options", "belief", "may_tie"),
    [
        ("absolute", {}, 0.5, True),
        ("absolute", {}, 0.51, False),
        ("cost-weighted", {"parameters": "c=1/3"}, 0.9, True),
        ("brier", {}, 0.9, False),
        ("brier", {"reports": "0,0.5,1"}, 0.25, True),
        ("brier", {"reports": "0,0.5,1"}, 0.26, False),
        ("brier", {"reports": "0.2..0.8"}, 0.1, False),
        ("(Max(p, 0.2) - r)^2*(1 + r)", {}, 0.1, True),
        ("(Max(p, 0.2) - r)^2*(1 + r)", {}, 0.3, False),
    ],
)
def test_a_model_is_not_said_to_learn_one_of_several_best_reports(rule, options, belief, may_tie):
    learned = (found := audit(rule, **options)).best_report(belief)
    words = best_report_in_words(found, belief)
    assert (learned.is_proved, learned.may_tie, "Other reports may be as good" in words) == (True, may_tie, may_tie)
    assert ("a model learns" in words) == (not may_tie and not found.facts().listed)


@pytest.mark.parametrize(
    ("test", "belief", "is_attained"), [(">", 0.6, False), (">=", 0.6, True), ("<", 0.7, False), ("<=", 0.7, True)]
)
def test_a_best_report_that_is_only_approached_is_not_proved(test, belief, is_attained):
    learned = audit(f"(p - r)^2 + Piecewise((0, p {test} 0.65), (1, True))", "loss").best_report(belief)
    assert learned.is_proved == is_attained
    assert (learned.report[1], learned.gain) == pytest.approx((0.65, 1 - 0.05**2))


def test_a_proper_rule_is_decoded_only_where_its_outputs_are_the_chances():
    with pytest.raises(NoDecoder, match="one of a list"):
        audit("brier", reports="0,0.5,1").decoder()
    decoder = audit("brier", reports="0.2..0.8").decoder()
    assert (decoder.lowest, decoder.highest) == (Fraction(1, 5), Fraction(4, 5))


def test_no_table_comes_of_a_descent_that_could_miss_a_step():
    assert not audit("Sum((p[i] - r[i])^2) - (p[y] > 0.5)/20", outcomes=3).learning
    assert audit("Sum((p[i] - r[i])^2) - p[y]/20", outcomes=3).learning
