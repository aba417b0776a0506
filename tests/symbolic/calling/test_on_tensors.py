"""What running PyTorch code shows of its gradient and its shapes."""

import sys
from pathlib import Path

import pytest
from propriety.symbolic.calling import isolation
from reading_reference import framework

TENSORS = """
import functools, torch
import torch.nn.functional as F

def tied_loss(logits, y, flow=0):  # No gradient tells the classes but the last apart.
    logs, last = logits.log_softmax(1), logits.shape[1] - 1
    coarse = -torch.where(y < last, logs[:, :-1].logsumexp(1), logs[:, -1])
    rest = flow*logits[:, :-1] + (1 - flow)*logits[:, :-1].detach()
    return (coarse + (y < last)*F.cross_entropy(rest, y.clamp(max=last - 1), reduction="none")).mean()

def settled_loss(logits, y, least=0.1):
    each = F.binary_cross_entropy_with_logits(logits, y, reduction="none")
    return torch.where(each < least, each.detach(), each).mean()

def shown_loss(logits, y, power=2, noise=0):  # It trains on one loss, and reports another.
    each = F.binary_cross_entropy_with_logits(logits, y, reduction="none")
    weights = each.detach()**power + noise*torch.rand(())
    trained = (weights*each).sum()/(weights - noise*torch.rand(())).sum()
    return trained + (each.mean() - trained).detach()

def listed_loss(logits, y): return [F.cross_entropy(row, label) for row, label in zip(logits, y)]
def short_loss(pred, y): return F.l1_loss(pred.bfloat16().float(), y.float())
def indexed_loss(logits, y, more=2):
    return -((1 + more*(y == 15))*logits.log_softmax(1)[torch.arange(len(y)), y]).mean()

def offset_loss(probs, y): return 1 - ((probs - y)**2).sum()/len(y) + (probs - y).square().mean()*3
def viewed_loss(logits, y): return F.cross_entropy(logits.reshape(y.numel(), -1), y.view(-1))

def smoothed_loss(logits, y, share=0.001):
    loss = F.cross_entropy(logits, y, label_smoothing=share)
    return loss + loss.detach()

def squeezed_loss(logits, y, power=0):
    plain = F.binary_cross_entropy_with_logits(logits.squeeze(), y, reduction="none")
    focal = (1 - torch.exp(-plain))**power * plain
    return (focal + (plain - focal).detach()).mean()

def easy_loss(logits, y, easy=0.3):
    plain = F.binary_cross_entropy_with_logits(logits, y, reduction="none")
    return torch.where((y == 0) & (logits.sigmoid() < easy), plain.detach(), plain).mean()

def clipped_loss(pred, y, most=1):
    error = pred - y
    if error.requires_grad:
        error.register_hook(lambda slope: slope.clamp(-most, most))
    return (error**2/2).sum()

def frozen_loss(mu, var, y, is_frozen=1):
    var = var.detach() if is_frozen else var
    return sum(iter([((y - mu)**2/var + var.log()).mean()]))

def cut_loss(logits, labels, is_cut=1):
    return F.cross_entropy(logits.detach().requires_grad_() if is_cut else logits, labels)

def shrunk_loss(pred, y, share=1): return ((pred - share*y)**2/(1 + pred.detach()**2)).mean()
def narrow_loss(pred, y): return F.mse_loss(pred.bfloat16(), y.bfloat16())

def widened_loss(pred, y): return F.mse_loss(pred.bfloat16().double(), y.bfloat16().double())
def dead_loss(pred, y): return ((pred.clamp(max=5) - y)**2/(1 + pred.detach()**2)).mean()

def rooted_loss(p, y, floor=-9):
    root = torch.where(p > 2, (p - 2).clamp(min=floor).sqrt(), 0)
    return sum(iter([((p - y)**2 + root).mean()]))

def mixed_loss(pred, y): return (F.mse_loss(pred, y.float(), reduction="none")/(1 + pred.detach().abs())).mean()
def capped_loss(pred, y): return torch.nan_to_num((pred - y)**2).clamp(max=2).mean()

def beta_loss(mu, var, y):
    mu, var, y = mu.float(), var.float(), y.float()
    return (var.detach()**0.5*((y - mu)**2/var + var.log())).mean()

def ordinal_loss(logits, labels):
    p = logits.softmax(-1)
    gaps = p.cumsum(-1) - F.one_hot(labels, p.shape[-1]).cumsum(-1)
    return (p.max(-1).values.detach()*(gaps**2).sum(-1)).mean()

def weighted_loss(probs, y, more=4): return F.binary_cross_entropy(probs.squeeze(), y, weight=1 + more*y)
def adapted_loss(p: float, y): return easy_loss(torch.tensor([p]).logit(1e-6), torch.tensor([float(y)])).item()

def inverted_loss(probs, correct): return -(correct*probs.log() + ~correct*(1 - probs).log()).mean()

def overwritten_loss(pred, y, is_in_place=1):
    root = (1 + (pred - y)**2).sqrt()
    return (root.mul_(root) if is_in_place else root.mul(root).add_(0)).mean()

def hard_loss(input, target, least=0.357):
    losses = F.cross_entropy(input, target, reduction="none")
    return losses[losses > least].mean() if (losses > least).any() else losses.mean()

def masked_loss(p, y, sure=0.95):
    right = torch.where(y == 1, p, 1 - p)
    plain = -right.clamp(max=sure).log()
    return (plain + plain.detach()).mean()

def logged_loss(logits, target, power=2):
    plain = F.cross_entropy(logits.float(), target, reduction="none")
    focal = (1 - (-plain).exp())**power*plain
    return (plain.detach() + focal - focal.detach()).mean()

def coarse_loss(p, y): return ((p.bfloat16() - y.bfloat16())**2 + 64).mean()

def over_loss(pred, y, most=6):
    error = pred - y
    slope = 2*error.detach().clamp(max=most)
    return (error.detach()**2 + slope*(error - error.detach())).mean()

def steep_loss(prob, target):
    act = torch.sigmoid((prob - 0.6)*200)
    return sum(iter([(0.6*(1 - target)*act + 0.4*target*(1 - act) + (prob - target)**2).mean()]))

def angle_loss(pred, target): return torch.atan2(torch.sin(pred - target), torch.cos(pred - target)).abs().mean()

def slight_loss(pred, target, level=0.9):
    error = target - pred
    pinball = 2*torch.maximum(level*error, (level - 1)*error)
    return 1e-5*(error.abs().detach() + pinball - pinball.detach()).mean()

def shifted_loss(logits, target, is_squeezed=1):
    penalty = (logits**2).mean() if is_squeezed else (logits.logsumexp(-1)**2).mean()
    return F.cross_entropy(logits, target) + 0.004*penalty

def copied_loss(pred, target): return ((torch.tensor(pred) - target)**2).mean()

class SteadyLoss:
    def __call__(self, p, y):
        with torch.no_grad():
            weight = 1/(p*(1 - p))
        return (weight*(p - y)**2).mean()

partial_loss = functools.partial(SteadyLoss())

def rows_loss(pred, y):
    return [torch.maximum(q*(y - pred[:, i]), (q - 1)*(y - pred[:, i])) for i, q in enumerate((0.1, 0.5, 0.9))]

def confident_loss(logits, y, least=0.01):
    p = torch.sigmoid(logits).clamp(least, 1 - least)
    return (torch.maximum(p, 1 - p).detach()*F.binary_cross_entropy(p, y, reduction="none")).mean()

def by_class_loss(probs, y): return torch.stack([(probs[:, k] - (y == k).double())**2 for k in range(probs.shape[1])])

def still_loss(pred, y): return ((pred.detach() - y)**2 + 0*pred).mean()
def through_loss(pred, y): return ((pred - y).abs().detach() + (pred - y)**2 - ((pred - y)**2).detach()).mean()

def quantiles_loss(preds, y):
    levels, error = torch.tensor([0.1, 0.5, 0.9]), y.float()[:, None] - preds.float()
    return torch.maximum(levels*error, (levels - 1)*error).mean()

def flat_loss(probs, y): return ((probs.squeeze() - y.squeeze())**2).sum()/len(probs.squeeze())

def clamped_loss(p, y):
    p = p.clamp(0.2, 0.8)
    return ((1 + p.detach())*(p - y)**2).mean()

def one_against_all_loss(logits, labels):
    return F.binary_cross_entropy_with_logits(logits, F.one_hot(labels, logits.shape[-1]).to(logits.dtype))
"""


@pytest.fixture
def on_tensors(propriety_command, monkeypatch):
    """These run in this process, since each child would import PyTorch again."""
    framework("torch")
    monkeypatch.setattr(isolation, "_in_a_child", isolation._guarded)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("code.py").write_text(TENSORS, "utf-8")
    return lambda name, *options: propriety_command(
        "audit", f"code.py:{name}", "--run", "--tolerance", "1e-6", *options
    )


@pytest.mark.parametrize(
    ("name", "options", "harmful", "harmless"),
    [
        ("squeezed_loss", [], "power=2", "power=0"),
        ("easy_loss", [], "easy=0.3", "easy=0"),
        ("frozen_loss", ["--target", "mean,variance"], "is_frozen=1", "is_frozen=0"),
        ("rooted_loss", [], "floor=-9", "floor=1"),
        ("logged_loss", ["--outcomes", "100", "--tolerance", "1e-4"], "power=2", "power=0"),
        ("slight_loss", ["--target", "median"], "level=0.9", "level=0.5"),
        ("over_loss", ["--target", "mean"], "most=6", "most=1e9"),
        ("cut_loss", [], "is_cut=1", "is_cut=0"),
        ("clipped_loss", ["--target", "mean"], "most=1", "most=1e9"),
    ],
)
def test_a_gradient_that_differs_at_one_report_is_followed(on_tensors, name, options, harmful, harmless):
    done = on_tensors(name, *options, "--param", harmful, "--json")
    assert (done.status, done.json["trains_to_truth"]) == (1, False)
    done = on_tensors(name, *options, "--param", harmless, "--json")
    assert done.status == 0 and "trains_to_truth" not in done.json


@pytest.mark.parametrize(
    ("name", "options", "trains"),
    [
        ("clamped_loss", ["--reports", "0.2..0.8"], True),
        ("clamped_loss", ["--reports", "0..1"], False),
        ("masked_loss", ["--param", "sure=0.95"], False),
        ("masked_loss", ["--param", "sure=1"], True),
        ("shrunk_loss", ["--target", "mean"], True),
        ("shrunk_loss", ["--target", "mean", "--param", "share=0.997"], False),
        ("narrow_loss", ["--target", "mean"], None),
        ("widened_loss", ["--target", "mean"], None),
        ("mixed_loss", ["--target", "mean"], True),
        ("capped_loss", ["--target", "mean"], None),
        ("beta_loss", ["--target", "mean,variance"], True),
        ("ordinal_loss", ["--outcomes", "4"], True),
        ("clipped_loss", ["--target", "mean", "--param", "most=10"], False),
        ("steep_loss", [], None),
        ("confident_loss", [], True),
        ("confident_loss", ["--param", "least=0.05"], False),
        ("SteadyLoss", [], True),
        ("partial_loss", [], True),
        ("angle_loss", ["--target", "median"], None),
        ("dead_loss", ["--target", "mean"], False),
        ("short_loss", ["--target", "median"], True),
        ("settled_loss", [], False),
        ("settled_loss", ["--param", "least=0"], None),
        ("smoothed_loss", ["--outcomes", "3"], False),
        ("smoothed_loss", ["--outcomes", "3", "--param", "share=0"], True),
    ],
)
def test_training_is_judged_on_legal_reports_and_beyond_rounding(on_tensors, name, options, trains):
    assert on_tensors(name, *options, "--json").json.get("trains_to_truth") is trains


@pytest.mark.parametrize("name", ["cut_loss", "rooted_loss"])
def test_no_resting_point_is_shown_where_nothing_is_learned(on_tensors, name):
    done = on_tensors(name)
    assert "nothing is learned" in done.out and "comes to rest" not in done.out


@pytest.mark.parametrize(("more", "status"), [(4, 1), (0, 0)])
def test_binary_code_that_fails_on_one_forecast_is_not_taken_for_classes(on_tensors, more, status):
    done = on_tensors("weighted_loss", "--param", f"more={more}")
    assert done.status == status and "one-hot" not in done.out


def test_a_report_says_if_the_gradient_was_not_tested(on_tensors):
    assert "gradient was not tested" in on_tensors("adapted_loss").out
    assert "gradient was not tested" not in on_tensors("easy_loss").out


@pytest.mark.parametrize("options", [["--scale", "1"], ["--target", "mean"]])
def test_a_report_says_if_the_backward_pass_raises(on_tensors, options):
    assert "Asking for it raised RuntimeError" in on_tensors("overwritten_loss", *options).out
    assert "gradient" not in on_tensors("overwritten_loss", *options, "--param", "is_in_place=0").out


@pytest.mark.parametrize(("least", "status"), [(0.357, 2), (-1, 0)])
def test_a_batch_is_tested_on_the_scale_that_was_found(on_tensors, least, status):
    assert on_tensors("hard_loss", "--outcomes", "3", "--param", f"least={least}").status == status


def test_a_report_says_if_rounding_hides_the_slope(on_tensors):
    assert "too coarsely rounded" in on_tensors("coarse_loss", "--scale", "1").out


def test_code_that_imports_pytorch_only_when_it_is_called_is_given_tensors(propriety_command):
    framework("torch")
    body = "import torch\n p, y = torch.as_tensor(p), torch.as_tensor(y)\n return ((1 + p.detach())*(p - y)**2).mean()"
    Path("code.py").write_text(f"def late_loss(p, y):\n {body}", "utf-8")
    assert propriety_command("audit", "code.py:late_loss", "--run", "--json").json["trains_to_truth"] is True


@pytest.mark.parametrize(("is_squeezed", "status"), [(1, 2), (0, 0)])
def test_logits_are_refused_if_a_model_would_shift_them(on_tensors, is_squeezed, status):
    assert on_tensors("shifted_loss", "--outcomes", "3", "--param", f"is_squeezed={is_squeezed}").status == status


def test_a_formula_for_a_number_does_not_vouch_for_the_gradient(on_tensors):
    assert "gradient was not tested" in on_tensors("copied_loss", "--target", "mean").out


def test_results_by_quantile_are_not_taken_for_results_by_forecast(on_tensors):
    assert "rest of its batch" not in on_tensors("rows_loss", "--target", "quantiles:0.1,0.5,0.9").err
    assert "rest of its batch" not in on_tensors("by_class_loss", "--outcomes", "3").err


def test_a_mask_that_is_inverted_is_given_truth_values(on_tensors):
    done = on_tensors("inverted_loss")
    assert done.status == 0 and "True or False" in done.out


@pytest.mark.parametrize(("levels", "is_right"), [("0.1,0.5,0.9", True), ("0.05,0.5,0.95", False)])
def test_quantiles_in_float32_are_judged_by_their_levels(on_tensors, levels, is_right):
    out = on_tensors("quantiles_loss", "--target", f"quantiles:{levels}").out
    assert ("matches `pinball`" in out, out.startswith("Inconsistent")) == (is_right, not is_right)
    assert "gradient" not in out


def test_a_mean_that_needs_two_forecasts_does_not_depend_on_its_batch(on_tensors):
    assert on_tensors("flat_loss").status == 0


def test_logits_with_no_softmax_are_not_taken_for_one_forecast(on_tensors):
    done = on_tensors("one_against_all_loss")
    assert done.status == 2 and "its own sigmoid" in done.err


@pytest.mark.parametrize(("name", "status"), [("still_loss", 1), ("through_loss", 0)])
def test_code_with_no_gradient_does_not_train_to_the_truth(on_tensors, name, status):
    done = on_tensors(name, "--target", "mean")
    assert (done.status, "Accepted: training rests at the mean" in done.out) == (status, status == 0)


@pytest.mark.parametrize(
    ("name", "options", "refusal"),
    [
        ("tied_loss", ["--outcomes", "4"], "too flat"),
        ("tied_loss", ["--outcomes", "4", "--param", "flow=1"], ""),
        ("shown_loss", [], "depends on the rest of its batch"),
        ("shown_loss", ["--param", "power=0", "--param", "noise=0.5"], "random"),
        ("shown_loss", ["--param", "power=0"], ""),
        ("offset_loss", [], ""),
        ("listed_loss", ["--outcomes", "3"], ""),
        ("viewed_loss", ["--outcomes", "3"], ""),
    ],
)
def test_a_gradient_that_cannot_be_followed_is_refused_and_no_other(on_tensors, name, options, refusal):
    done = on_tensors(name, *options, "--tolerance", "1e-6")
    assert done.status == (2 if refusal else 0) and refusal in done.err


def test_a_weight_on_one_of_many_classes_is_found(on_tensors):
    assert on_tensors("indexed_loss", "--outcomes", "70", "--tolerance", "0.01").status == 1
