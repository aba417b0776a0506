from fractions import Fraction

import learner_reference as reference
import mpmath
import propriety
import pytest
from propriety import Enclosure, run
from propriety.common.errors import Undecided


def between(enclosure, number):
    return enclosure.lower <= Fraction(str(number)) <= enclosure.upper


@pytest.mark.parametrize(
    ("rule", "ceiling", "ratio"), [("brier", 4, Fraction(9, 4)), ("spherical", 5, Fraction(11, 5))]
)
def test_lemma_20_gives_its_exact_ratio(rule, ceiling, ratio):
    rows, outcomes = reference.lemma_20(ceiling, blocks=40)
    result = run(rows, outcomes, learner="wm", rule=rule, eta="1/100", arithmetic="exact")
    assert result.learner_loss / min(result.expert_losses.values()) == ratio
    for compiled in (False, True):
        floats = run(rows, outcomes, learner="wm", rule=rule, eta="1/100", compiled=compiled)
        assert floats.predictions.tolist() == result.predictions


@pytest.mark.parametrize("learner", ["wm", "pooled-wm"])
def test_ties_between_irrational_weights_are_proved(learner):
    rows = [["0.1", "0.9"], ["0.1", "0.9"], ["0.3", "0.7"], ["0.3", "0.7"]] * 15
    result = run(rows, [0, 1] * 30, learner=learner, rule="spherical", eta="1/3", arithmetic="exact")
    assert result.predictions == [1, 0] * 30


def test_a_tie_is_proved_through_an_absence():
    rows = [["0.1", "0.8", None, None], [None, None, "0.3", "0.7"], [None, None, "0.3", "0.7"], [None, None, 0, 1]]
    assert run(rows, [0, 0, 1, 0], learner="wm", rule="spherical", arithmetic="exact").predictions == [0, 1, 0, 1]


@pytest.mark.parametrize("sign", [1, -1])
def test_precision_rises_for_a_near_tie(sign):
    rows = [["0.1", "0.9"], ["0.2", "0.8"]] * 20
    rows[-1] = [Fraction("0.2") + sign * Fraction(1, 10**200), "0.8"]
    outcomes = [0] * 20 + [1] * 20
    result = run([*rows, [1, 0]], [*outcomes, None], learner="wm", rule="spherical", eta="1/3", arithmetic="exact")
    assert result.predictions[-1] == (sign > 0)


def test_a_decision_that_cannot_be_settled_is_reported_and_changes_nothing():
    live = propriety.learner("wm", rule="spherical", experts=2, eta="1/3", arithmetic="exact")
    for _ in range(30):
        live.update([Fraction(1, 5), Fraction(1, 5) + Fraction(1, 2**40_000)], 1)
    with pytest.raises(Undecided, match="too close to the threshold"):
        live.update([1, 0], 1)
    assert live.rounds == 30 and live.predict([1, "0.1"]) == 1


def test_enclosures_hold_the_true_values_to_the_digits_asked():
    result = run([["0.1", "0.7"], ["0.2", "0.9"]], [1, 0], arithmetic="exact", precision=60)
    with mpmath.workdps(150):
        yes, no = (sum(mpmath.exp(-2 * (mpmath.mpf(x) - r) ** 2) for x in ("0.1", "0.7")) for r in (1, 0))
        truth = mpmath.log(yes / no) / 4 + 0.5
        assert between(result.predictions[0], truth) and not between(result.predictions[0], truth + 1e-59)
        rounded = run([["0.1", "0.7"]], [1], arithmetic="mpmath", precision=100).predictions[0]
        assert abs(rounded - truth) < 1e-98
    assert mpmath.mp.dps == 15


def test_a_root_without_a_closed_form_is_enclosed():
    rows, outcomes = reference.sample(7, rounds=25)
    exact = run(rows, outcomes, rule="spherical", arithmetic="exact").predictions
    fine = run(rows, outcomes, rule="spherical", arithmetic="mpmath", precision=120).predictions
    pairs = [(each, close) for each, close in zip(exact, fine, strict=True) if isinstance(each, Enclosure)]
    with mpmath.workdps(120):
        assert len(pairs) > 15 and all(between(*pair) for pair in pairs)


def test_log_loss_predicts_the_bayes_mixture_in_rationals():
    result = run([["0.1", "0.7"], ["0.2", "1"], ["0.3", "0.9"]], [1, 0, 1], rule="log", arithmetic="exact")
    assert result.predictions == [Fraction(2, 5), Fraction(9, 10), Fraction(3, 10)]
    assert result.expert_losses["2"] == float("inf") and result.weights == {"1": 1, "2": 0}


def test_rationals_that_double_in_length_go_on_as_enclosures():
    rows, _ = reference.sample(8, rounds=40, absence=0)
    result = run(rows, [0, 1] * 20, learner="wsu", eta="1/3", arithmetic="exact")
    assert isinstance(result.predictions[5], Fraction) and isinstance(result.predictions[-1], Enclosure)
    assert float(result.predictions[-1]) == pytest.approx(
        run(rows, [0, 1] * 20, learner="wsu", eta="1/3").predictions[-1]
    )
    assert "wsu" in repr(result)
