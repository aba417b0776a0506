"""Losses for a number that are given as code: read from their source, or run."""

import math
from pathlib import Path

import numpy as np
import pytest
from propriety import InputError, audit
from propriety.symbolic.reading.library import LIBRARY
from reading_reference import framework

STRICT, NOT = "strictly consistent", "inconsistent"
SOURCE = """
import numpy as np
import torch

def pinball(pred, target, q=0.9):
    error = target - pred
    return torch.max(q * error, (q - 1) * error).mean()

def tilted(pred, target, q=0.9):
    return (q * (target - pred).abs()).mean()

def truthy(x, y):
    return (x - y) ** 2 if y else x

def truncated(x, y):
    return (x - int(y)) ** 2

def limited(x, y):
    if y > 100:
        raise ValueError
    return (x - y) ** 2

def deviance(y_true, y_pred, p=1.5):
    if (y_pred <= 0).any():
        raise ValueError
    return np.mean(y_pred ** (2 - p) / (2 - p) - y_true * y_pred ** (1 - p) / (1 - p))

def interval(y, upper, lower, alpha=0.2):
    score = upper - lower
    if y < lower:
        score += 2 / alpha * (lower - y)
    elif y > upper:
        score += 2 / alpha * (y - upper)
    return score

def logged(mu, log_var, target):
    return (torch.exp(-log_var) * (target - mu) ** 2 + log_var).mean()

def looped(preds, targets):
    return sum(abs(a - b) for a, b in zip(preds, targets)) / len(preds)

def switched(x, y, K=1):
    return abs(x - y) if K > 1 else (x - y) ** 2

def greek(x, y, π=1):
    return π * (x - y) ** 2

def unweighted(x, y, w=0):
    return (x - y) ** 2 - w * np.log(x)

def whole(x, y):
    assert isinstance(y, int)
    return (x - y) ** 2

def smooth(x, y, beta=1.0):
    return torch.nn.functional.smooth_l1_loss(x, y, beta=beta)

def rmse(y_true, y_pred):
    return np.mean((y_true - y_pred) ** 2) ** 0.5

def wape(y_true, y_pred):
    return np.sum(np.abs(y_true - y_pred)) / np.sum(np.abs(y_true))
"""


@pytest.fixture
def read(tmp_path):
    (tmp_path / "losses.py").write_text(SOURCE)
    return lambda name, target, **options: audit(f"{tmp_path / 'losses.py'}:{name}", target=target, **options)


@pytest.mark.parametrize(
    ("name", "target", "options", "verdict"),
    [
        ("pinball", "quantile:0.9", {}, STRICT),
        ("pinball", "quantile:0.9", {"parameters": {"q": 0.8}}, NOT),
        ("pinball", "quantile:q", {"parameters": "0<q<1"}, STRICT),
        ("pinball", "quantile:q", {}, STRICT),
        ("logged", "mean,variance", {}, STRICT),
        ("logged", "mean,variance", {"scale": 1}, NOT),
        ("logged", "mean,variance", {"scale": "log"}, STRICT),
        ("tilted", "quantile:0.9", {}, NOT),
        ("truthy", "mean", {}, NOT),
        ("truthy", "mean", {"positive": True}, STRICT),
        ("truncated", "mean", {}, NOT),
        ("deviance", "mean", {"positive": True, "parameters": "1<p<2"}, STRICT),
        ("interval", "interval:0.8", {}, STRICT),
        ("interval", "interval:0.8", {"report": "upper,lower", "kind": "loss"}, NOT),
        ("switched", "mean", {"parameters": "K=1/2"}, STRICT),
        ("smooth", "median", {"parameters": "beta=0..1"}, NOT),
        ("looped", "median", {}, STRICT),
    ],
)
def test_the_reader_takes_the_outcome_for_any_number(read, name, target, options, verdict):
    assert read(name, target, **options).consistency == verdict


@pytest.mark.parametrize(
    ("name", "reason"),
    [("limited", "y = 1.*code raises"), ("deviance", "--positive"), ("rmse", "a root over"), ("wape", "a ratio over")],
)
def test_the_reader_names_what_stops_it(read, name, reason):
    with pytest.raises(InputError, match=reason):
        read(name, "mean")


@pytest.mark.parametrize(
    ("name", "parameters", "reason"),
    [
        ("switched", "0<K<1", "another name"),
        ("greek", "-2<π<-1", "another name"),
        ("unweighted", None, "no value"),
        ("whole", None, "whole numbers"),
    ],
)
def test_the_reader_does_not_answer_for_another_function(read, name, parameters, reason):
    with pytest.raises(InputError, match=reason):
        read(name, "mean", kind="loss", parameters=parameters)


def opaque(function):
    """The same function, with no source that can be read."""
    return eval("lambda y_pred, y_true: function(y_pred, y_true)", {"function": function})


@pytest.mark.parametrize(
    ("function", "target", "lies"),
    [
        (lambda x, y: np.mean((x - y) ** 2), "mean", False),
        (lambda x, y: np.mean((x - y) ** 2), "median", True),
        (lambda x, y: np.sum(np.abs(x - y)), "median", False),
        (lambda x, y: -math.fabs(x - y), "mean", True),
        (lambda x, y: max(0.9 * (y - x), 0.1 * (x - y)), "quantile:0.9", False),
        (lambda x, y: max(0.89 * (y - x), 0.11 * (x - y)), "quantile:0.9", True),
        (lambda x, y: np.float32(x) ** 2 - 2 * np.float32(x) * np.float32(y), "mean", False),
    ],
)
def test_a_search_finds_a_lie_or_proves_nothing(function, target, lies):
    found = audit(opaque(function), target=target, run=True)
    assert (found.basis, found.consistency, found.rewards) == ("search", NOT if lies else "undecided", None)
    assert audit(opaque(function), target=target, run=True, tolerance=0).passes is not lies
    with pytest.raises(InputError, match="no certificate"):
        found.certificate()


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x, y: np.sqrt(np.mean((x - y) ** 2)), "a root over the batch"),
        (lambda x, y: np.sum(abs(x - y)) / np.sum(y), "a ratio over the batch"),
        (lambda x, y: 1 - np.sum((x - y) ** 2) / np.sum((y - y.mean()) ** 2), "a ratio over the batch"),
        (lambda x, y: np.max(abs(x - y)), "the rest of its batch"),
        (lambda x, y: np.median(abs(x - y)), "the rest of its batch"),
        (lambda x, y: (x - y) ** 2 + np.random.default_rng().random(), "random"),
        (lambda x, y: y / x - np.log(y / x), "NaN.*--positive"),
        (lambda x, y: "high", "not a number"),
    ],
)
def test_code_that_cannot_be_searched_is_refused(function, reason):
    with pytest.raises(InputError, match=reason):
        audit(opaque(function), target="mean", run=True)


@pytest.mark.parametrize(
    "stacked",
    [
        lambda x, y: np.maximum([0.1, 0.9] * (y[:, None] - x), [-0.9, -0.1] * (y[:, None] - x)),
        lambda x, y: np.maximum([0.1, 0.9] * (y - x), [-0.9, -0.1] * (y - x)).mean(),
    ],
)
def test_quantiles_may_be_the_columns_of_one_array(stacked):
    assert audit(opaque(stacked), target="interval:0.8", run=True, tolerance=0).passes
    assert "y_pred[0] = " in str(audit(opaque(stacked), target="interval:0.6", run=True))
    with pytest.raises(InputError, match="takes 2 of the names"):
        audit(opaque(stacked), target="interval:0.8", run=True, report="a,b,c")


def test_a_constant_in_float32_is_not_taken_for_a_lie():
    level = float(np.float32(0.9))
    tied = opaque(lambda x, y: np.abs(level - (y < x)) * np.abs(x - y) * (np.abs(x - y) > 0))
    assert audit(tied, target="quantile:0.9", run=True, tolerance=0).passes


def test_a_search_says_what_the_calls_match():
    words = str(audit(opaque(lambda x, y: 100 * abs(x - y) / y + y), target="median", run=True, positive=True))
    assert "matches `mape`" in words and "That formula is proved to reward the median, weighted by 1/y" in words
    assert "matches" not in str(
        audit(opaque(lambda x, y: abs(x - y) / y**1.1), target="median", run=True, positive=True)
    )


def test_a_live_function_must_agree_with_its_source(monkeypatch):
    def loss(x, y):
        return abs(x - y)

    assert audit(loss, target="median").consistency == STRICT
    monkeypatch.setitem(LIBRARY, "builtins.abs", LIBRARY["numpy.square"])  # The reader is now mistaken.
    with pytest.raises(InputError, match="does not return what its source reads as"):
        audit(loss, target="mean")
    assert audit(loss, target="mean", run=True).consistency == NOT


def test_a_call_that_fails_does_not_agree_with_the_formula():
    def loss(x, y):
        unused = math.log(y)  # noqa: F841
        return (x - y) ** 2

    assert audit(loss, target="mean", positive=True).consistency == STRICT
    with pytest.raises(InputError, match="raises"):
        audit(loss, target="mean", run=True)


def test_a_file_is_run_only_when_asked(propriety_command):
    Path("loss.py").write_text("open('ran', 'w')\nimport math\ndef loss(x, y):\n    return math.dist([x], [y])\n")
    assert propriety_command("audit", "loss.py:loss", "--target", "mean").status == 2
    assert not Path("ran").exists()
    done = propriety_command("audit", "loss.py:loss", "--target", "mean", "--run", "--json")
    assert (done.status, done.json["basis"], done.json["witness"]["honest"]) == (1, "search", ["2/3"])


@pytest.mark.parametrize(
    ("name", "target", "options", "passes"),
    [
        ("MSELoss", "mean", {}, True),
        ("L1Loss", "mean", {}, False),
        ("HuberLoss", "median", {}, False),
        ("PoissonNLLLoss", "mean", {"positive": True, "scale": 1}, False),
        ("PoissonNLLLoss", "mean", {"positive": True, "scale": 1, "parameters": {"log_input": False}}, True),
        ("PoissonNLLLoss", "mean", {"positive": True, "scale": "log"}, True),
        ("GaussianNLLLoss", "mean,variance", {}, True),
        ("GaussianNLLLoss", "mean,sd", {"report": "input,var"}, False),
    ],
)
def test_pytorchs_losses_go_in_unedited(name, target, options, passes):
    layer = getattr(framework("torch").nn, name)
    assert audit(layer, target=target, run=True, tolerance=0, **options).passes is passes


def test_a_single_report_that_may_be_a_logarithm_is_asked_about():
    with pytest.raises(InputError, match="may be a logarithm"):
        audit("exp(log_rate) - y*log_rate", target="mean", report="log_rate", positive=True)


@pytest.mark.parametrize(("share", "trains"), [(0.5, True), (1, False)])
def test_a_stopped_gradient_is_judged_by_where_training_rests(share, trains):
    framework("torch")

    def loss(mean, var, target):
        return ((var.log() / 2 + share * (target - mean) ** 2 / var) * var.detach().sqrt()).mean()

    found = audit(loss, target="mean,variance", run=True, tolerance=0)
    assert (found.consistency, found.rule.calls.trains_to_truth, found.passes) == ("undecided", trains, trains)


@pytest.mark.parametrize(
    ("name", "target", "options", "passes"),
    [
        ("mean_squared_error", "median", {}, False),
        ("mean_absolute_percentage_error", "median", {"positive": True}, False),
        ("mean_pinball_loss", "quantile:0.9", {}, False),
        ("mean_poisson_deviance", "mean", {"positive": True}, True),
    ],
)
def test_scikit_learns_losses_go_in_unedited(name, target, options, passes):
    metric = getattr(framework("sklearn.metrics"), name)
    assert audit(metric, target=target, run=True, tolerance=0, **options).passes is passes
