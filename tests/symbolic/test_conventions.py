"""A function is read under one calling convention, which is printed. What that leaves open is refused."""

import math
from pathlib import Path

import numpy as np
import pytest
from propriety import InputError, Rule, audit
from propriety.testing import assert_proper
from reading_reference import CHANCES, LABELS, OUTCOMES, ROWS, assert_agrees, defined, maker

IMPORTS = {
    "numpy": "import math\nimport numpy as np\nimport scipy.special\n",
    "torch": "import torch\nimport torch.nn\nimport torch.nn as nn\nimport torch.nn.functional as F\n",
    "jax": "import jax\nimport jax.numpy as jnp\n",
}
FLAT = "probabilities of shape (N,), and outcomes 0 or 1 of shape (N,)"
LOGITS = "logits of shape (N, K), and integer labels of shape (N,)"
ONE_HOT = "probabilities of shape (N, K), and one-hot labels of shape (N, K)"
LOG_PROBABILITIES = "log-probabilities of shape (N, K), and integer labels of shape (N,)"
ARGUMENTS = {
    FLAT: (CHANCES, OUTCOMES),
    FLAT.replace("probabilities", "logits"): (np.log(CHANCES / (1 - CHANCES)), 1.0 * OUTCOMES),
    FLAT.replace("prob", "log-prob"): (np.log(CHANCES), OUTCOMES),
    LOGITS: (np.log(ROWS) + 3 * CHANCES[:, None], LABELS),
    LOGITS.replace("logits", "probabilities"): (ROWS, LABELS),
    LOG_PROBABILITIES: (np.log(ROWS), LABELS),
    ONE_HOT: (ROWS, np.eye(3)[LABELS]),
}


@pytest.fixture
def saved(tmp_path):
    def save(source, name="f"):
        """`source` may leave out `def f`. The imports are those of the library that it uses."""
        source = f"def {name}{source}" if source.startswith("(") else source
        (tmp_path / "code.py").write_text(IMPORTS[library_of(source)] + source, "utf-8")
        return f"{tmp_path / 'code.py'}:{name}"

    return save


def library_of(source):
    return "jax" if "jax" in source else "torch" if any(x in source for x in ("torch", "F.", "nn.")) else "numpy"


@pytest.mark.parametrize(
    ("source", "options", "convention"),
    [
        ("(logits, labels): return F.cross_entropy(logits, labels)", {}, LOGITS),
        ("(x, target): return nn.CrossEntropyLoss(label_smoothing=0.1)(x, target)", {}, LOGITS),
        ("(probs, y): return F.cross_entropy(probs, y)", {"scale": 1}, LOGITS.replace("logits", "probabilities")),
        ("(log_probs, labels): return F.nll_loss(log_probs, labels)", {}, LOG_PROBABILITIES),
        ("(output, labels): return F.nll_loss(output, labels)", {}, LOG_PROBABILITIES),
        ("(p, y): return F.cross_entropy(p, y)", {"scale": "log"}, LOG_PROBABILITIES),
        ("(logits, labels): return F.cross_entropy(logits / 2, labels)", {}, LOGITS),
        (
            "(logits, y):\n assert (y != -100).all() and not (y < 0).any()\n keep = y != -100\n"
            " return (logits.logsumexp(1) - logits[torch.arange(len(y)), y])[keep].sum() / keep.sum()",
            {},
            LOGITS,
        ),
        (
            "(logits, y):\n z = logits - logits.max(axis=1, keepdims=True)\n"
            " return np.mean(np.log(np.exp(z).sum(axis=1)) - z[np.arange(len(y)), y])",
            {},
            LOGITS,
        ),
        (
            "(logits, y): return -jnp.sum(jax.nn.one_hot(y, 3) * jax.nn.log_softmax(logits)) / logits.shape[0]",
            {"outcomes": 3},
            LOGITS,
        ),
        (
            "(p, y):\n hot = np.zeros_like(p)\n hot[np.arange(len(y)), y] = 0.9\n return ((p - hot)**2).sum(1)",
            {},
            LOGITS.replace("logits", "probabilities"),
        ),
        (
            "(probs, y): return sum(-math.log(row[k]) for row, k in zip(probs, y)) / len(y)",
            {},
            LOGITS.replace("logits", "probabilities"),
        ),
        ("(p, y): return (p**2).sum() / p.size - 2 * (p * y).sum() / len(p)", {"shapes": "(N,K),(N,K)"}, ONE_HOT),
        ("(p, y): return np.mean((p - y)**2, axis=-1)", {"outcomes": "any"}, ONE_HOT),
        ("(p, y): return torch.abs(p * (-y).type_as(p > 0))", {"shapes": "(N,),(N,)"}, FLAT),
        ("(p, y): return np.mean((p - y)**2, axis=-1)", {"shapes": "(N,),(N,)"}, FLAT),
        ("(p, y):\n assert p.shape[1] == 3\n return ((p - y)**2).sum(1)", {"outcomes": 3}, ONE_HOT),
        ("(p, y): return ((10 * p).to(p.device, torch.long) / 10 - y)**2", {}, FLAT),
        ("(p, y):\n w = np.ones_like(p)\n w[y == 0] = 1.5\n return w * (p - y)**2", {}, FLAT),
        ("(p, y): return ((p - y.detach())**2).mean().item()", {"shapes": "(N,),(N,)"}, FLAT),
        ("(pred, y): return F.binary_cross_entropy_with_logits(pred, y)", {}, FLAT.replace("probabilities", "logits")),
        ("(logp, y): return np.mean((np.exp(logp) - y)**2)", {}, FLAT.replace("prob", "log-prob")),
    ],
    ids=lambda value: str(value)[:50],
)
def test_code_gives_what_was_read_when_it_is_called_as_printed(saved, source, options, convention):
    rule = Rule.of(place := saved(source), **options)
    assert rule.source.convention == convention
    make = maker("torch" if "detach" in source else library_of(source))
    assert_agrees(rule, defined(place)(*map(make, ARGUMENTS[convention])))


@pytest.mark.parametrize(
    ("source", "convention"),
    [
        ("(confidence: float, correct: bool): return -(confidence - correct)**2", "one probability, and an outcome"),
        ("(p, y):\n parts = [p**2, 1 - 2 * p if y else 0]\n return sum(parts)", "one probability"),
        ("(p, y):\n t = np.zeros(len(p))\n t[y] = 1\n return np.sum((p - t)**2)", "probabilities of shape (K,)"),
        (
            "def nll_loss(a, b): return -math.log(a if b else 1 - a)\ndef f(pred, y): return nll_loss(pred, y)",
            "one probability",
        ),
        ("(percent, won): return -(percent - 100 * won)**2", "one number out of 100"),
        ("(probs, y): return sum((a - b)**2 for a, b in zip(probs, y))", "a list of probabilities"),
        ("(p, y): return sum((q - (i == y))**2 for i, q in enumerate(p))", "probabilities of shape (K,)"),
        ("(p, y): return -math.log(p[y])", "probabilities of shape (K,), and an integer label"),
    ],
)
def test_the_convention_is_in_every_report(saved, propriety_command, source, convention):
    place = saved(source)
    assert f"is taken to get {convention}" in propriety_command("audit", place, "--html", "page.html").out
    assert convention in Path("page.html").read_text("utf-8")
    done = propriety_command("audit", place, "--json", "--verdict-only")
    assert done.json["convention"].startswith(convention) and done.json["properness"] == "strictly proper"


@pytest.mark.parametrize(
    ("source", "options", "reason"),
    [
        ("(probs, y): return F.cross_entropy(probs, y)", {}, "--scale logit"),
        ("(confidence, correct): return -(confidence - 100 * correct)**2", {}, "--scale 100"),
        ("(p, y): return (100 - p)**2 if y else p**2", {}, "--scale 100"),
        ("(p, y): return y if p > 50 else 1 - y", {}, "--scale 100"),
        ("(p, y): return np.mean((p - y)**2, axis=-1)", {}, "--outcomes any or --shapes"),
        ("(logits, y): return -np.sum(y * np.log(scipy.special.softmax(logits)))", {}, "over the batch"),
        ("(logits, y): return -(y * F.log_softmax(logits, dim=0)).sum(1)", {}, "over the batch"),
        ("(p, y): return -np.sum(p * y) / np.linalg.norm(p)", {"outcomes": 3}, "over the batch"),
        ("(p, y): return -np.sum(y * np.log(p / np.sum(p)))", {"outcomes": 3}, "rest of its batch"),
        ("(p, y): return np.mean(np.argmax(p) != y)", {}, "over the batch"),
        ("(p, y): return ((p.unsqueeze(1).squeeze(0) - y)**2).mean()", {}, "do not line up"),
        ("(p, y): return ((p * y).sum(1) / (p * p).sum(1, True).sqrt()).mean()", {}, "do not line up"),
        ("(p, y): return jnp.mean((jax.lax.max(p, 0.0) - y)**2)", {}, "jax.lax.max"),
        ("from sklearn.metrics import brier_score_loss as b\ndef f(p, y): return b(y, p)", {}, "brier_score_loss"),
        ("@np.vectorize\ndef f(p, y): return 0 if p < 0.1 else (p - y)**2", {}, "decorator"),
        ("(p, y): return np.dot(p > 0.5, y == 0)", {}, "arrays of numbers"),
        ("(p, y): return np.mean(np.maximum(p > 0.5, y == 0) + (p > 0.7))", {}, "truth values"),
        ("(p, y):\n w = p > 0.5\n w += y\n return np.mean(w * p)", {}, "truth values"),
        ("(p, y): return np.mean((300 * p).astype(np.int8) * y)", {}, "at least 32 bits"),
        ("(p, y): return F.mse_loss(p.to(torch.float16), y)", {}, "at least 32 bits"),
        ("(p, y): return F.mse_loss(p.type_as(y), y)", {}, "fixed by the source"),
        ("(p, y):\n w = np.where(y == 1, 1, 0)\n w[y == 0] = 1.5\n return w * p", {}, "whole numbers"),
        ("(p, y):\n t = F.one_hot(y, p.shape[1])\n t[t == 1] = 0.9\n return (t * p).sum(1)", {}, "whole numbers"),
        ("(p, y):\n w = 1 + y\n w[y == 0] = np.sqrt(2)\n return w * p", {}, "whole numbers"),
        ("(percent, y):\n w = np.ones_like(percent)\n w[y == 0] = 1.5\n return w * percent", {}, "whole numbers"),
        ("(p, y): return p[y] + np.ones((len(p), len(p))).sum()", {}, "do not line up"),
        ("(p, y): return F.mse_loss(p.type_as(y.sum()), y)", {}, "fixed by the source"),
        ("(p, y): return np.mean(np.round(p > 0.5) * y)", {}, "truth values"),
        ("(p, y):\n w = np.array(0.5)\n v = w\n v *= 2\n return w * p * y", {}, "another name"),
        ("(pred, y): return np.sum(y * np.exp(pred - pred.max(axis=1, keepdims=True)), axis=1)", {}, "--scale logit"),
        ("(p, y): return ((p / 100 - y)**2).sum(1)", {}, "--scale 100"),
        ("(p, y): return ((p - 100 * y)**2).sum(1)", {}, "--scale 100"),
        ("(p, y): return p[()] * y", {}, "can be indexed only"),
        ("(p, y): return (F.one_hot(y) * p).sum(1)", {}, "number of classes"),
        ("(p, y): return (F.one_hot(y, 4) * p).sum(1)", {"outcomes": 3}, "--outcomes 4"),
        ("(p, y):\n if y.shape != p.shape:\n  y = y / 2\n return np.mean((p - y)**2)", {}, "Give --shapes"),
        ("(p, y): return np.mean((p - y)**2 if p.dtype == float else p * y)", {}, "cannot read 'p.dtype == float'"),
        ("(p, y):\n assert p.shape[1] == 3\n return ((p - y)**2).sum(1)", {}, "give that with --outcomes"),
        ("(p, y):\n assert p.shape[1] == 3\n return ((p - y)**2).sum(1)", {"outcomes": 4}, "raises an exception"),
        ("(logits, y):\n assert (logits < 5).all()\n return F.cross_entropy(logits, y)", {}, "raises an exception"),
        ("(logits, y): return F.cross_entropy(logits, y, ignore_index=0)", {}, "not modelled"),
        ("(logits, y): return F.cross_entropy(logits, y, weight=torch.ones(3))", {"outcomes": 3}, "not modelled"),
        ("(logits, y): return F.cross_entropy(logits, y) + (logits**2).mean()", {}, "only through softmax"),
        ("(p, y): return np.average((p - y)**2, weights=1 + y)", {}, "not modelled"),
        ("(p, y): return F.mse_loss(p, y) + (p.detach() * p).mean()", {}, "stops a gradient"),
        ("(p, y): return F.mse_loss(p * p.data, y)", {}, "stops a gradient"),
        ("(p, y): return F.mse_loss(p, y) + p.mean().item()", {}, "stops that part's gradient"),
        ("(p, y): return F.mse_loss(p, y) + float(p.mean())", {}, "stops that part's gradient"),
        ("(p, y): return F.mse_loss(p * torch.tensor(p), y)", {}, "stops that part's gradient"),
        ("(p, y):\n with torch.no_grad():\n  w = 1 - p\n return w * (p - y)**2", {}, "cannot read 'with torch.no_grad"),
        ("@torch.no_grad()\ndef g(p): return p\ndef f(p, y): return g(p) * (p - y)**2", {}, "its gradient"),
        ("(p, y): return jax.lax.stop_gradient(p) * (p - y)**2", {}, "stops a gradient"),
        ("(p, y): return (p - y)**2", {"shapes": "(N,),(K,)"}, "--shapes gives"),
    ],
    ids=lambda value: str(value)[:50],
)
def test_what_is_left_open_is_refused(saved, source, options, reason):
    with pytest.raises(InputError, match=reason):
        Rule.of(saved(source), **options)


def test_shapes_settle_one_forecast_and_a_branch(saved):
    place = saved("(p, y): return -np.sum(p * y) / np.linalg.norm(p)")
    assert audit(place, outcomes=3, shapes="(K,),(K,)").properness == "strictly proper"
    place = saved("(p, y):\n if p.ndim == 2:\n  return np.abs(p - y)\n return (p - y)**2")
    verdicts = [audit(place, shapes=shapes).properness for shapes in ("(N,),(N,)", "(N,1),(N,1)")]
    assert verdicts == ["strictly proper", "improper"]


def test_an_option_wins_over_a_name(saved):
    place = saved("(logits, labels): return F.cross_entropy(logits, labels)", "reward")
    verdicts = [audit(place, "loss", outcomes=3, scale=scale).properness for scale in (None, "log", 1)]
    assert verdicts == ["strictly proper", "strictly proper", "improper"]
    assert audit(Rule.of(place, outcomes=3), "loss").properness == "strictly proper"


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("brier_reward", "score"),
        ("reward_fn", "score"),
        ("log_loss_reward", "score"),
        ("reward_with_penalty", "score"),
        ("neg_log_loss", None),
        ("brier_score_loss", "loss"),
        ("BCELoss", "loss"),
        ("negative_log_likelihood_loss", "loss"),
        ("error_cost", "loss"),
        ("brier_score", None),
        ("ranked_probability_score", None),
        ("cost_weighted_score", None),
        ("negative_sampling_loss", None),
        ("glossary", None),
        ("reward_brier", "score"),
        ("reward_mse", None),
        ("reward_after_penalty", None),
        ("_neg_loss", None),
        ("loss_improvement", None),
    ],
)
def test_a_name_gives_the_direction(saved, name, kind):
    assert Rule.of(saved("(p, y): return (p - y)**2", name)).kind == kind


def test_a_reward_with_the_wrong_sign_fails(saved):
    assert_proper(saved("(p, y): return -(p - y)**2", "my_reward"))
    place = saved("(p, y): return (p - y)**2", "my_reward")
    with pytest.raises(AssertionError, match="improper"):
        assert_proper(place)
    assert "(higher is better), going by its name" in str(audit(place))
    assert "its name" not in str(audit(place, "score"))


def test_a_typed_sum_runs_over_a_batch():
    assert audit("np.sum((p - r)**2)").properness == "strictly proper"
    with pytest.raises(InputError, match="each forecast on its own"):
        audit("np.sum(p*r)/np.sum(p + r)")


def test_logarithms_as_reports(propriety_command):
    options = "--report", "z", "--scale", "log", "--verdict-only"
    assert propriety_command("audit", "(exp(z) - r)^2", *options).status == 0
    assert "reporting z = log(" in propriety_command("audit", "(exp(2*z) - r)^2", *options).out
    assert Rule.of("(exp(z) - r)^2", report="z", scale="log", reports="-2..0").reports.values == ("exp(-2)", "1")
    assert propriety_command("audit", "(exp(z) - r)^2", *options, "--reports=-1..1").status == 2


SWITCHES = """(p, y, squared=False, mode='sum', cap=1, unused=0):
    error = (p - y)**2 if squared else abs(p - y)
    return error if mode == 'plain' and cap is None else error * (1 + y)
"""


@pytest.mark.parametrize(
    ("settings", "status"),
    [("squared=True mode=plain cap=None", 0), ("squared=True mode='plain' cap=2", 1), ("mode=plain cap=None", 1)],
)
def test_a_parameter_may_be_true_none_or_a_word(saved, propriety_command, settings, status):
    options = [part for each in settings.split() for part in ("--param", each)]
    assert propriety_command("audit", saved(SWITCHES), "--verdict-only", *options).status == status


def test_a_parameter_that_has_no_effect_is_named(saved):
    found = audit(saved(SWITCHES), parameters={"squared": True, "mode": "plain", "cap": None, "unused": 3})
    assert found.is_proper and "Giving unused had no effect" in str(found)


def test_a_static_method_needs_no_object(saved):
    code = "class f:\n def __init__(self, k): pass\n @staticmethod\n def g(p, y): return (p - y)**2\n"
    place = saved(code + " def h(self, p, y): return self.k * p * y")
    assert audit(f"{place}.g").properness == "strictly proper"
    with pytest.raises(InputError, match=r"\.k is not known"):
        audit(f"{place}.h")


@pytest.mark.parametrize(
    ("body", "written"),
    [
        ("(1.0 if correct else 0.0) * p", "p*correct"),
        ("-math.log(p if correct else 1 - p)", "-log(p if correct else 1 - p)"),
        ("abs(np.clip(p, 0.1, 0.9) - correct)", "abs(clip(p, 0.1, 0.9) - correct)"),
        ("(p if p > 0.5 and not correct else 2) * 3", "3*(p if (p > 0.5) and (not correct) else 2)"),
        ("-math.log([1 - p, p][correct])", "-log(p if correct else 1 - p)"),
        ("float(p > 0.5) - correct", "float(p > 0.5) - correct"),
    ],
)
def test_the_formula_is_shown_as_code_that_computes_it(saved, body, written):
    place = saved(f"(p, correct): return {body}")
    shown = Rule.of(place).source.formula
    assert shown == written
    names = {"log": math.log, "clip": np.clip}
    for p, correct in zip(CHANCES, OUTCOMES, strict=True):
        assert eval(shown, names | {"p": p, "correct": correct}) == pytest.approx(defined(place)(p, correct))
