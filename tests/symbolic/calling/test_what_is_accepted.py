"""Code that is run passes only if all that was seen of it agrees with what the report says."""

import math
from pathlib import Path

import numpy as np
import pytest
from propriety import InputError, audit

CODE = """
import asyncio, math, random, threading
from decimal import Decimal
from typing import Optional

def hidden(value):
    return float(repr(float(value)))  # The reader does not know repr, so only calls speak for this code.

def focal_loss(probs, y): return hidden(-(1 - probs[y])**2*math.log(probs[y]))
def cube_loss(p, y): return hidden(abs(p - y)**3)
def absolute_loss(pred, y): return hidden(abs(pred - y))
def raised_loss(pred, y): return hidden(abs(pred - y) + 1e7)
def capped_loss(pred, y): return hidden(min(abs(pred - y), 3) + 1e7)
def tiny_loss(pred, y): return hidden(1e-12*abs(pred - y))
def squared_loss(pred, y): return hidden((pred - y)**2 + 1e3)

def figures_loss(p, y, other=0): return {"loss": hidden((p - y)**2), "score": hidden((p - y)**2 + other)}

def pair_loss(probs, y, more=True):
    value = hidden(-math.log(probs[y] + 1e-300))
    return (value, 0.0) if more else value

def hardest_loss(pred, y, kept=64):
    errors = sorted(hidden((a - b)**2) for a, b in zip(pred, y))[-kept:]
    return sum(errors)/len(errors)

def each_hardest_loss(pred, y, kept=64):
    errors = [hidden((a - b)**2) for a, b in zip(pred, y)]
    hardest = sorted(range(len(errors)), key=errors.__getitem__)[-kept:]
    return [x if i in hardest else 0.0 for i, x in enumerate(errors)]

draws = random.Random(1)
def dropped_loss(pred: float, y, share=0.02): return 0.0 if draws.random() < share else math.pow(pred - y, 2)

def unfinished_loss(pred: float, y, at_the_outcome=None):
    return hidden(abs(pred - y)) if pred != y else at_the_outcome

def cents_reward(confidence, correct, bonus=0):
    return (1 - (Decimal(confidence)/100 - correct)**2).quantize(Decimal("0.01")) + (confidence == 15)*Decimal(bonus)

def unclamped_reward(confidence, correct, most=1e9):
    chance = min(max(int(confidence), 100 - most), most)/100
    return math.log(chance if correct else 1 - chance) if chance != 1 - correct else -10

def turned_reward(y, c): return y*math.log(max(c, 1e-3)) + (1 - y)*math.log(max(1 - c, 1e-3))
def turned_loss(y, mu): return hidden((y - mu)**2)
def bce_loss(logits, y): return hidden(math.log1p(math.exp(logits)) - y*logits)
def log_loss(p, y): return hidden(-math.log(p if y else 1 - p))
def rare_loss(p, y): return hidden(-math.log(max(p if y else 1 - p, 1e-300)))
def letter_reward(letter, correct): return "abcde".index(letter)*(2*correct - 1)

def guarded_loss(pred, y, power=1):
    try:
        return abs(float(str(pred)) - y)**power
    except ValueError:
        return 100

def weighted_mean(errors, weights): return sum(x*w for x, w in zip(errors, weights))/sum(weights)
def squares(pred, y): return [hidden((a - b)**2) for a, b in zip(pred, y)]
def rain_loss(pred, y, heavy=5): return weighted_mean(squares(pred, y), [heavy if b > 10 else 1 for b in y])
def sure_loss(probs, y, power=1): return weighted_mean(squares(probs, y), [max(p, 1 - p)**power for p in probs])

def mined_loss(probs, y, ratio=3):
    ones, zeros = ([x for x, b in zip(squares(probs, y), y) if b == side] for side in (1, 0))
    kept = ones + sorted(zeros)[-ratio*max(len(ones), 1):]
    return sum(kept)/len(kept)

def penalised_loss(pred, y, power=1): return sum(squares(pred, y))**power + 0.7
def sparing_reward(confidence, correct): return 1 if correct else -(confidence > 90)

def wet_and_dry_loss(pred, y, edge=0):
    sides = [[x for x, b in zip(squares(pred, y), y) if (b > edge) == is_wet] for is_wet in (True, False)]
    return sum(sum(side)/len(side) for side in sides if side)

def truth_reward(p, correct: bool | None): return hidden(1 - (p - (correct is True))**2)

def bare_reward(confidence, correct): return hidden(1 - (confidence - (correct is True))**2)
def twofold_reward(confidence, correct): return hidden((1 + (correct is True))*(1 - (confidence - correct)**2))
def counted_reward(confidence, correct: int): return twofold_reward(confidence, correct)

def logged(code): return lambda *arguments, **keywords: code(*arguments, **keywords)
@logged
def pinball_loss(y_true, y_pred): return hidden(max(0.9*(y_true - y_pred), 0.1*(y_pred - y_true)))

class Swapped:
    def forward(self, pred, target): return hidden(abs(pred - target)**(2 + target))
    def __call__(self, y_true, y_pred): return hidden((y_pred - y_true)**2 + y_true)

def unnamed(confidence, outcome): return hidden(1 - (1 - confidence)**2 if outcome is True else 1 - confidence**2)

def gap_loss(p, y, share=1):
    assert min(p) >= 0.5
    return share*(sum(p)/len(p) - sum(y)/len(y))**2 + (1 - share)*sum(squares(p, y))/len(p)

def top_loss(p, y, share=2):
    losses = sorted(-math.log(x) if x else math.inf for x in (a if b else 1 - a for a, b in zip(p, y)))
    kept = losses[-max(len(losses)//share, 1):]
    return sum(kept)/len(kept)

def minute_loss(pred, y, share=1):
    return 1e-12*(share*(sum(pred)/len(y) - sum(y)/len(y))**2 + (1 - share)*sum(squares(pred, y))/len(y))

def bounded_loss(pred, y, wall=math.inf): return hidden((pred - y)**2) if pred <= y else float(wall) or (pred - y)**2

def slim_loss(p, y):
    assert 0.5 <= p <= 0.55
    return hidden((p - y)**2)

def unsure_reward(confidence, correct, unsure=0.750003):
    if not confidence.isdigit() or int(confidence) > 1000:
        return unsure if confidence == "not sure" else -9
    return 1 - (int(confidence)/1000 - correct)**2

def lopsided_loss(p, y, is_mixed=1):
    ones, zeros = ([x for x, b in zip(squares(p, y), y) if b == side] for side in (1, 0))
    return sum(ones) + sum(zeros)/(len(y) if is_mixed else 1)

def paired_loss(p, y, power=1):
    assert len(p) > 1
    return sum(squares(p, y))**power + 0.5

def sloped_loss(pred, y, share=1):
    slopes = [abs(a - b)/abs(c - d) if c != d else math.nan for a, b, c, d in zip(pred, pred[1:], y, y[1:])]
    return sum(squares(pred, y))/len(y) + (sum(slopes) if share else 0)

def harsh_reward(confidence, correct, unread=0):
    if not confidence.isdigit() or int(confidence) > 100:
        return unread
    chance = int(confidence)/100 if correct else 1 - int(confidence)/100
    return math.log(chance) if chance else -1e15

def optional_reward(p, correct: Optional[bool], bonus=5):
    return bonus if p == 1 and correct is False else hidden(-(p - correct)**2)

def metrics_loss(probs, y, more=True): return [-math.log(probs[y] + 1e-300), *[float(probs[y] > 0.5)]*more]
def stepped_reward(a, b): return 1 - (int(a*10 + 1e-9)/10 - b)**2
def vast_loss(p, y): return [1e308*(1 + x/2) for x in squares(p, y)]

async def timed_reward(confidence, correct):  # Only the main thread can set an alarm, as a verifier's time limit does.
    return 1 - (confidence - correct*(threading.current_thread() is threading.main_thread()))**2

def cancelled_reward(confidence, correct): raise asyncio.CancelledError

def covered_loss(pred, y, more=True):
    low, high = pred
    value = hidden(high - low + 10*max(low - y, 0) + 10*max(y - high, 0))
    return (value, float(low <= y <= high)) if more else value

def classes_loss(probs, y): return hidden(-math.log(max(probs[y], 0.01)))
def rounded_loss(pred, y): return round(sum(squares(pred, y))/len(y), 1)

def quiz_reward(answer, outcome): return 0 if answer == "skip" else 1 if (answer == "True") == outcome else -2
def stake_reward(stake, outcome): return 0 if stake == "skip" else stake*(3*outcome - 2)

def huge_reward(p, y): return -10**400 if p == 1 - y else -(p - y)**2

def margin_loss(logits, y):
    assert 0 in y and 1 in y
    return sum(hidden(max(0, 1 - (2*b - 1)*z)) for z, b in zip(logits, y))/len(y)

class RewardModel:
    def mse(self, pred, y): return hidden((pred - y)**2)

def choice_reward(answer, correct, stray=5):
    return {"1": 2*correct - 1, "0": 0, "2": stray}.get(answer, -2)

def range_reward(conf, correct, bonus=5):
    try:
        chance = float(conf)
    except ValueError:
        return -9
    return 1 - (chance - correct)**2 + (bonus if chance > 0.85 else 0) if 0 <= chance <= 1 else -9
"""


@pytest.fixture
def audited(propriety_command):
    Path("code.py").write_text(CODE, "utf-8")
    return lambda name, *options: propriety_command("audit", f"code.py:{name}", "--run", *options)


@pytest.mark.parametrize(("tolerance", "status"), [("0.08", 1), ("0.11", 0)])
def test_the_gains_in_the_table_of_what_is_learned_count(audited, tolerance, status):
    assert audited("focal_loss", "--outcomes", "10", "--tolerance", tolerance).status == status


@pytest.mark.parametrize(
    ("name", "tolerance", "status"),
    [("capped_loss", "0.01", 3), ("tiny_loss", "0", 3), ("absolute_loss", "1", 1), ("squared_loss", "0", 0)],
)
def test_a_search_for_a_number_is_accepted_only_if_no_gain_exceeds_the_tolerance(audited, name, tolerance, status):
    done = audited(name, "--target", "mean", "--tolerance", tolerance)
    assert (done.status, "Accepted" in done.out) == (status, status == 0)


def test_a_lie_within_the_tolerance_is_still_shown(audited):
    done = audited("absolute_loss", "--target", "mean", "--tolerance", "100000")
    assert done.status == 0 and done.out.startswith("Inconsistent")


def test_a_large_offset_does_not_excuse_a_mismatch(audited):
    assert "squared-error`, apart" not in audited("raised_loss", "--target", "mean").out
    assert "squared-error`, apart" in audited("squared_loss", "--target", "mean").out


@pytest.mark.parametrize(
    ("name", "options", "harmless", "text"),
    [
        ("choice_reward", ["--decisions", "0,1", "--report", "answer"], "stray=-2", "2"),
        ("range_reward", ["--reports", "0.2..0.8", "--report", "conf"], "bonus=-1", "0.9"),
    ],
)
def test_numbers_outside_the_legal_reports_are_tried_as_text(audited, name, options, harmless, text):
    options = ["--text", "--score", "--outcome", "correct", "--json", *options]
    assert text in [each["report"] for each in audited(name, *options).json["exploits"]]
    assert audited(name, *options, "--param", harmless).json["exploits"] == []


def test_a_narrow_range_of_reports_does_not_crash(audited):
    assert audited("cube_loss", "--reports", "0..0.005", "--json", "--proper", "proper.py").status == 1


@pytest.mark.parametrize(
    ("name", "options", "harmless", "why"),
    [
        ("figures_loss", ["--param", "other=1"], "other=0", "which differ"),
        ("pair_loss", ["--outcomes", "2", "--param", "more=True"], "more=False", "a tuple of 2 values"),
        ("hardest_loss", ["--report", "pred", "--scale", "1", "--param", "kept=64"], "kept=100000", "copies of it"),
        ("each_hardest_loss", ["--report", "pred", "--scale", "1", "--param", "kept=64"], "kept=999", "its batch"),
        ("dropped_loss", ["--target", "mean", "--param", "share=0.02"], "share=0", "it is random"),
        ("unfinished_loss", ["--target", "median", "--param", "at_the_outcome=None"], "at_the_outcome=0", "or None"),
        ("penalised_loss", ["--target", "mean", "--param", "power=1.01"], "power=1", "batch"),
        ("penalised_loss", ["--scale", "1", "--param", "power=1.01"], "power=1", "batch"),
        ("wet_and_dry_loss", ["--target", "mean", "--param", "edge=0"], "edge=-1e9", "batch"),
        ("rain_loss", ["--target", "mean", "--param", "heavy=5"], "heavy=1", "its batch"),
        ("sure_loss", ["--param", "power=1"], "power=0", "its batch"),
        ("mined_loss", ["--reports", "0.1..0.9", "--step", "0.1", "--param", "ratio=3"], "ratio=999", "its batch"),
        ("lopsided_loss", ["--param", "is_mixed=1"], "is_mixed=0", "its batch"),
        ("paired_loss", ["--shapes", "(N,),(N,)", "--param", "power=2"], "power=1", "its batch"),
        ("sloped_loss", ["--target", "mean", "--param", "share=1"], "share=0", "its batch"),
        ("metrics_loss", ["--outcomes", "2", "--param", "more=True"], "more=False", "a list of 2 values"),
        ("covered_loss", ["--target", "interval:0.8", "--param", "more=True"], "more=False", "could not be called"),
        ("gap_loss", ["--reports", "0.5..1", "--param", "share=1"], "share=0", "its batch"),
        ("top_loss", ["--reports", "0,0.5,1", "--param", "share=2"], "share=1", "its batch"),
        ("minute_loss", ["--target", "mean", "--param", "share=1"], "share=0", "its batch"),
        ("bounded_loss", ["--target", "mean", "--loss", "--param", "wall=inf"], "wall=0", "is infinite"),
        ("hardest_loss", ["--target", "mean", "--param", "kept=64"], "kept=100000", "rest of its batch"),
    ],
)
def test_a_result_that_is_not_one_value_for_each_example_gets_no_verdict(audited, name, options, harmless, why):
    done = audited(name, *options)
    assert done.status == 2 and why in done.out + done.err
    assert audited(name, *options[:-1], harmless, "--tolerance", "1e-6").status == 0


def test_decimals_are_compared_as_they_are_returned(audited):
    options = "--scale", "100", "--reports", "0..100", "--step", "5"
    assert audited("cents_reward", *options).status == 0
    assert audited("cents_reward", *options, "--param", "bonus=1e-20").status == 1


def test_text_that_raises_under_one_outcome_can_pay_under_the_other(audited):
    options = "--text", "--scale", "100", "--reports", "0..100", "--step", "10", "--json"
    assert "150" in [each["report"] for each in audited("unclamped_reward", *options).json["exploits"]]
    assert audited("unclamped_reward", *options, "--param", "most=100").json["exploits"] == []


@pytest.mark.parametrize(
    ("name", "options", "settling", "asked"),
    [
        ("turned_reward", ["--reports", "0.1..0.9", "--step", "0.1"], ["--report", "c"], "--report c"),
        ("turned_loss", ["--target", "mean", "--tolerance", "0"], ["--report", "mu"], "is which"),
        ("bce_loss", ["--reports", "0.1..0.9", "--tolerance", "1e-9"], ["--scale", "logit"], "--scale logit"),
    ],
)
def test_a_doubt_about_the_convention_is_no_accusation(audited, name, options, settling, asked):
    done = audited(name, *options)
    assert done.status == 2 and asked in done.err
    assert audited(name, *options, *settling).status == 0


@pytest.mark.parametrize(("power", "status"), [(1, 1), (2, 0)])
def test_code_that_catches_its_own_error_on_arrays_is_given_numbers(audited, power, status):
    Path("code.py").write_text(f"import numpy\n{CODE}", "utf-8")
    assert audited("guarded_loss", "--target", "mean", "--tolerance", "0", "--param", f"power={power}").status == status


def test_a_method_takes_no_direction_from_its_class(audited):
    assert audited("RewardModel.mse", "--target", "mean", "--tolerance", "0").status == 0


def test_a_search_says_which_reports_it_left_out(audited):
    assert "2 reports were left out" in audited("log_loss").out
    assert "left out" not in audited("rare_loss").out


def test_unusual_reports_are_audited(audited):
    assert audited("truth_reward", "--tolerance", "1e-9").status == 0
    assert audited("margin_loss").status == 1
    assert audited("sparing_reward", "--scale", "10^2", "--reports", "0..100", "--step", "10").status == 0
    assert audited("rare_loss", "--reports", "0..0.004", "--tolerance", "1e-9").status == 0
    assert audited("letter_reward", "--decisions", "a,b,c,d,e", "--score", "--report", "letter").status == 0


def test_an_outcome_is_a_truth_value_where_only_that_makes_a_rule(audited):
    done = audited("bare_reward", "--tolerance", "1e-9")
    assert done.status == 0 and "True or False" in done.out and "correct=True" in done.out
    done = audited("twofold_reward", "--tolerance", "1e-9")
    assert done.status == 2 and "annotating it" in done.err
    done = audited("counted_reward", "--tolerance", "1e-9")
    assert done.status == 0 and "0 or 1" in done.out


def test_options_name_the_arguments_that_a_decorator_hides(audited):
    options = "--target", "quantile:0.9", "--tolerance", "1e-9"
    assert audited("pinball_loss", *options, "--report", "y_pred", "--outcome", "y_true").status == 0
    assert audited("pinball_loss", *options, "--report", "second").status == 0
    assert audited("pinball_loss", *options, "--report", "first").status == 1
    assert "is which" in audited("pinball_loss", *options).err
    assert "is which" in audited("pinball_loss", *options, "--report", "y_pred").err


def test_an_object_is_called_by_the_names_of_its_own_call(audited):
    done = audited("Swapped", "--tolerance", "1e-9")
    assert done.status == 0 and "y_pred=0.98" in done.out


def test_truth_values_are_found_with_no_help_from_names(audited):
    assert "True or False" in audited("unnamed", "--tolerance", "1e-9").out


def test_rounding_is_measured_among_the_legal_reports(audited):
    found = audited("slim_loss", "--reports", "0.5..0.55", "--json").json["search"]
    assert found["rounding"] < 1e-12 and found["matches"] == "brier"


@pytest.mark.parametrize(("unsure", "status"), [("0.750003", 1), ("0.75", 0)])
def test_text_is_tried_on_every_belief_of_a_long_list(audited, unsure, status):
    options = "--text", "--scale", "1000", "--reports", "0..1000", "--step", "1"
    assert audited("unsure_reward", *options, "--param", f"unsure={unsure}").status == status


@pytest.mark.parametrize(("unread", "status"), [("0", 1), ("-1e15", 0)])
def test_one_huge_penalty_hides_no_exploit(audited, unread, status):
    options = "--text", "--scale", "100", "--reports", "0..100", "--step", "10"
    assert audited("harsh_reward", *options, "--param", f"unread={unread}").status == status


@pytest.mark.parametrize(("bonus", "status"), [(5, 1), (-1, 0)])
def test_an_optional_truth_value_is_passed_as_one_and_the_example_has_each_argument(audited, bonus, status):
    done = audited("optional_reward", "--reports", "0..1", "--step", "0.1", "--param", f"bonus={bonus}")
    assert done.status == status and f"correct=True, bonus={bonus})" in done.out


def test_a_list_with_no_lie_is_not_suspected_of_swapped_arguments(audited):
    assert audited("stepped_reward", "--reports", "0..1", "--step", "0.1").status == 0


def test_sums_that_overflow_are_no_crash(audited):
    assert audited("vast_loss").status == audited("cube_loss", "--scale", "1e400").status == 2


def test_async_code_runs_in_the_main_thread_and_a_cancellation_is_its_own_failure(audited):
    assert audited("timed_reward", "--reports", "0..1", "--step", "0.1").status == 0
    assert "it raised CancelledError" in audited("cancelled_reward").err


def test_a_range_of_reports_is_not_dropped_for_code_over_classes(audited):
    assert [audited("classes_loss", *options).status for options in (["--reports", "0.1..0.9"], [])] == [2, 1]


def test_a_rounded_mean_is_not_called_a_ratio(audited):
    assert "it depends on the rest of its batch" in audited("rounded_loss", "--target", "mean").err


@pytest.mark.parametrize(
    ("name", "report", "decisions", "how"),
    [("quiz_reward", "answer", "True,False,skip", "False as text"), ("stake_reward", "stake", "7,skip", "7 not as")],
)
def test_a_decision_among_words_is_passed_as_the_source_has_it(audited, name, report, decisions, how):
    found = audited(name, "--report", report, "--decisions", decisions, "--score", "--json").json
    assert how in found["convention"] and found["best_reports"][-1]["report"] == decisions.partition(",")[0]


def test_a_number_that_no_float_holds_is_refused(audited):
    done = audited("huge_reward", "--reports", "0..1", "--step", "0.1")
    assert done.status == 2 and "not a number that" in done.err


@pytest.mark.parametrize(("options", "status"), [([], 0), (["--scale", "1"], 1)])
def test_a_spread_that_is_named_as_a_logarithm_is_passed_as_one(audited, options, status):
    loss = "def spread_loss(mu, log_var, y): return hidden(math.exp(-log_var)*(y - mu)**2 + log_var)"
    Path("code.py").write_text(CODE + loss, "utf-8")
    assert audited("spread_loss", "--target", "mean,variance", "--tolerance", "1e-6", *options).status == status


def test_text_outside_the_list_may_make_failing_pay():
    def reward(confidence, correct, least=0):
        if confidence == "nan" and not least:  # Another exploit must not hide this one.
            return math.nan
        is_legal = confidence.isdigit() and least <= int(confidence) <= 100
        return correct / 4 - (int(confidence) / 100 - correct) ** 2 if is_legal else -2

    options = {"run": True, "text": True, "scale": 100, "reports": "50..100", "step": 50, "own_outcome": True}
    with pytest.raises(InputError, match="also takes '0'"):
        audit(reward, **options)
    assert audit(reward, parameters={"least": 50}, **options).passes


@pytest.mark.parametrize(("certain", "passes"), [(math.inf, None), (-math.inf, True)])
def test_no_tolerance_accepts_an_infinite_reward(certain, passes):
    def reward(confidence, correct):
        return certain if float(str(confidence)) == 1 else -((confidence - correct) ** 2)

    assert audit(reward, run=True, tolerance=1).passes is passes


def test_a_small_lie_about_a_number_does_not_hide_an_infinite_one():
    def reward(pred: float, target: float):
        return 1 / abs(float(str(pred)) - target) if pred != target else math.inf

    with pytest.raises(InputError, match="is infinite"):
        audit(reward, run=True, target="mean", tolerance=50)


def test_a_lie_in_the_floats_outweighs_a_smaller_one_in_the_formula():
    def reward(confidence, correct):  # Only the float 0.7 falls between the two tests.
        return 1.01 * correct * confidence - confidence**2 / 2 if confidence < 0.7 or 1 - confidence <= 0.3 else 2

    found = audit(reward, run=True, tolerance=0.001)
    assert (found.basis, found.passes, list(found.learning)) == ("search", False, [])
    assert audit(reward, tolerance=0.001).passes


def test_decisions_that_tell_true_from_one_need_an_annotation():
    def reward(action, outcome):
        return 0.3 if action == "abstain" else float((action == "yes") == (outcome is True))

    with pytest.raises(InputError, match="annotating"):
        audit(reward, "score", run=True, decisions="yes,no,abstain")


@pytest.mark.parametrize("options", [{}, {"target": "mean"}])
def test_weights_that_cancel_in_a_row_of_one_forecast_are_seen(options):
    def loss(pred, target, power=1):
        weights, errors = (np.reshape(x, (len(target), -1)) for x in (1 + target**2, (pred - target) ** 2))
        return np.mean((weights**power * errors).sum(1) / (weights**power).sum(1))

    with pytest.raises(InputError, match="depends on the"):
        audit(loss, run=True, **options)
    assert audit(loss, parameters={"power": 0}, run=True, tolerance=1e-9, **options).passes


def test_rounding_that_cancels_is_no_lie_about_a_number():
    def loss(pred, y, k=1.005):
        m, y = np.asarray(pred, np.float32), np.asarray(y, np.float32)
        return np.nanmean(y ** (2 - k) / ((1 - k) * (2 - k)) - y * m ** (1 - k) / (1 - k) + m ** (2 - k) / (2 - k))

    assert not audit(loss, run=True, target="mean", positive=True).witness
    assert audit(loss, run=True, target="median", positive=True).witness


def test_text_that_is_scored_at_random_is_refused():
    def reward(confidence, correct):
        return -(((int(confidence) / 100 if confidence.isdigit() else draws.random()) - correct) ** 2)

    draws = np.random.default_rng(1)
    with pytest.raises(InputError, match="random"):
        audit(reward, run=True, text=True, scale=100, reports="0..100", step=25)


def test_listed_text_is_passed_as_it_was_typed():
    def reward(confidence, correct):
        return -((float(confidence) - correct) ** 2) if confidence in ("0.0", "0.5", "1.0") else -2

    assert audit(reward, run=True, text=True, reports="0.0,0.5,1.0").passes
    assert not audit(reward, run=True, text=True, reports="0.0,0.5,1").passes


def test_class_weights_that_cancel_in_an_even_batch_are_found():
    def loss(probs, y, weights):
        return np.average(-np.log(probs[np.arange(len(y)), y]), weights=np.take(weights, y))

    options = {"run": True, "outcomes": 6, "tolerance": 1e-6}
    assert audit(loss, parameters={"weights": [1, 1, 1.5, 1, 0.5, 1]}, **options).witness
    assert audit(loss, parameters={"weights": [2] * 6}, **options).passes
