"""Code and options that leave the rule open are refused, and those beside them are read."""

import random
from pathlib import Path

import numpy as np
import pytest
from float_values import in_floats
from propriety import InputError, Rule, audit
from propriety.symbolic.parser import parse
from reading_reference import assert_read_rightly, framework


@pytest.mark.parametrize(
    ("source", "options", "reason"),
    [
        ("def f(log_prob, y): return 0 if math.isinf(log_prob) else (math.exp(log_prob) - y)**2", {}, "is infinite"),
        (
            "def f(logits, y): return torch.nn.functional.cross_entropy(logits.unsqueeze(0), y.unsqueeze(0))",
            {"shapes": "(N,K),(N,K)"},
            "second for the classes",
        ),
        (
            "def f(p, y):\n q = p[:-1]\n w, m = q.copy(), q > 0.3\n w[m] = q[m].sum()\n return np.sum(w) - p[y]",
            {"outcomes": 3},
            "mask",
        ),
        (
            "def f(p, y):\n q = p.copy() if y == 0 else p\n q *= 2\n return np.sum(p**2) - 2 * p[y]",
            {"outcomes": 3},
            "another name",
        ),
        (
            "def f(p, y):\n w = np.ones_like(p)\n w[y == 1] = 0.5\n return np.mean(w * (p - 3 * y)**2)",
            {"decisions": "1,2,3"},
            "whole numbers",
        ),
        ("def f(p, y): return torch.max(p, torch.tensor(0))[0] - p[y]", {"outcomes": 3}, "may be an axis"),
        ("C = np.array([[0, 5], [1, 7]])\ndef f(p, y): return np.mean((p - C[y][0])**2)", {}, "a number is needed"),
        ("def f(probs, onehot): return np.sum(onehot * np.log(onehot / probs), axis=1)", {}, "can give NaN"),
        ("def f(probs, onehot): return np.sum((1 - onehot) * np.log(1 - 2 * onehot) + probs**2, 1)", {}, "give NaN"),
        (
            "def f(p, y): return sum(np.array([0.0, p[k]])[y].mean() for k in range(len(p)))",
            {"shapes": "(K,),(K,)"},
            "inside a loop",
        ),
        ("def f(log_prob, y): return -9 if log_prob == -math.inf else (math.exp(log_prob) - y)**2", {}, "is infinite"),
        ("def f(p, y):\n for () in enumerate(p): pass\n return p - y", {}, "can be assigned"),
        ("def f(p, y): return -np.log(p[y])", {"outcomes": 1}, "from 2 to"),
        ("def f(p, y): return np.mean(np.log(p) * y)", {"scale": "10^400"}, "too large"),
        (
            "def f(p, y):\n assert y.dtype == torch.bool\n w = torch.ones_like(y)\n w[y > 0] = 5\n return w * p",
            {},
            "only whole numbers",
        ),
        ("def f(p, y, P=1): return -P * np.log(p[y])", {"parameters": "P=1..2"}, "another name"),
        ("def f(p, y, v='1'): return abs(p - y)**{'2': 1}.get(v, 2)", {"parameters": {"v": "2"}}, "in quotes"),
        ("def f(p, y, v=None): return abs(p - y)**(1 if v == 'true' else 2)", {"parameters": "v=true"}, "in quotes"),
        ("def f(p, y): return (p - y)**2", {"reports": "oo..0.5"}, "a decimal or a fraction"),
        ("import jax\n@jax.jit\ndef f(p: float, y, k=2): return (p - y)**2 + 10**-k", {}, "negative power"),
        (
            "def f(p, y): return np.mean((p[:, :-1].squeeze() - y[:, :-1])**2)",
            {"shapes": "(N,K),(N,K)"},
            "with two outcomes",
        ),
        (
            "def f(p, y): return sum(sum(row * 2) + k for row, k in zip(list([[q for q in r] for r in p]), y))",
            {"shapes": "(N,K),(N,)"},
            "a number is needed",
        ),
        ("def f(p, y):\n n = False\n for q in p: n += q >= 0\n return n * p[y]", {}, "a total must start"),
        ("def f(p, y):\n assert p.dtype in [np.int32, 'uint8']\n return np.mean(p - y)", {}, "whole numbers"),
        (
            "def f(p, y): return max(-5, y * np.log(p / 20) + (1 - y) * np.log(1 - p / 20))",
            {"scale": 20, "reports": "1..20"},
            "at the report 20",
        ),
        ("def f(p, y):\n a = p * 1\n q = +a\n q -= y\n return torch.mean(a * q)", {}, "another name"),
        ("G = '1'\ndef f(p, y): return {1: 2}.get(p, 0) * y", {"decisions": "0,1,pass"}, "text that spells one"),
        ("def f(p, y): return y * np.log(y) - np.log(p[y])", {}, "can give NaN"),
        ("def f(probs, onehot): return np.sum(onehot * (onehot - probs)**1.5, axis=1)", {}, "can give NaN"),
        ("def f(probs, onehot): return max(-5, np.sum(onehot * np.log(probs)))", {"shapes": "(K,),(K,)"}, "a NaN"),
        (
            "def f(p, y):\n a, b = [-q for q in p], [q for q in p]\n"
            " return sum(sum(a if i == y else b) for i in range(len(p)))",
            {"outcomes": 3},
            "a whole list",
        ),
        ("def f(log_prob, y): return max(-30, y * log_prob + (1 - y) * np.log1p(-np.exp(log_prob)))", {}, "a NaN"),
        ("def f(p, y): return (y * p.log() + (1 - y) * (1 - p).log()).fmax(-9 + 0 * p).mean()", {}, "a NaN"),
        (
            "def f(probs, onehot): return np.sum((probs - onehot)**2 + 0 * np.log(onehot / probs), axis=1)",
            {},
            "can give NaN",
        ),
        (
            "class Worst:\n def __init__(self, p, y):\n  self.x = 0\n  for q, b in zip(p, y):\n"
            "   self.x = max(self.x, (q - b)**2)\ndef f(p, y): return Worst(p, y).x",
            {"shapes": "(N,),(N,)"},
            "one turn of the loop",
        ),
        (
            "E = np.eye(3)\ndef f(p, y: int):\n d = E[y]\n d -= p\n return np.sum(d**2)",
            {"outcomes": 3},
            "another name",
        ),
        ("def f(p, y: int):\n s = [q * q for q in p]\n return np.sum([s for _ in p]) - p[y]", {}, "do not line up"),
        (
            "def f(p, y, beta=0.0): return min(1.0, 2 * p[y] - np.sum(p**2) - beta * np.sum(p * np.log(p)))",
            {"outcomes": 3},
            "a NaN",
        ),
        ("def f(p, y): return -np.log(p[y]) + 0 / (np.max(p) - np.min(p))", {"shapes": "(K,),()"}, "can give NaN"),
        (
            "def f(p, y):\n a, b = [np.take_along_axis(p > x, y[:, None], axis=1) for x in (0.25, 0.75)]\n"
            " return np.mean(a + b)",
            {"outcomes": 3},
            "truth values",
        ),
        ("def f(probs, onehot): return np.sum(onehot * np.sqrt(onehot - probs), axis=1)", {}, "can give NaN"),
        ("def f(p, y): return np.mean((int(p > 0.5) - y)**2)", {}, "only one number"),
        ("def f(p: torch.Tensor, y: int): return sum(x.item()**2 for x in p) - 2 * p[y]", {}, "gradient"),
        ("def f(p: torch.Tensor, y: int): return sum(p.max(axis=0, keepdims=True)) * p[y]", {}, "the places"),
        ("def f(p, y): return np.mean([(r + r)[k] for r, k in zip(p.tolist(), y)])", {"shapes": "(N,K),(N,)"}, "flat"),
        ("def f(p, y): return p[None, np.arange(len(p)), None, 0].sum(0)[:, 0] - y", {"shapes": "(N,K),(N,)"}, "index"),
        (
            "def f(p, y):\n hit = np.take_along_axis(p > 0.5, y[:, None], 1)[:, 0]\n return np.ones_like(hit) + hit",
            {"shapes": "(N,K),(N,)"},
            "truth values",
        ),
        (
            "def g(n, k):\n w = np.zeros(k)\n return [w for _ in range(n)]\ndef f(p, y):\n t = 0\n"
            " for w, q, k in zip(g(len(p), p.shape[1]), p, y):\n  w -= q\n  t += w[k]\n return t",
            {"shapes": "(N,K),(N,)"},
            "another name",
        ),
        ("def f(p, y):\n assert p == -1 or 0 <= p <= 1\n return (p - y)**2 if p >= 0 else 0.1", {}, "report -1"),
        ("def f(p, y):\n assert p in (0.5, 1, 1.5)\n return (p - y)**2", {}, "report 3/2"),
        ("def f(pct, onehot): return np.sum((pct - onehot)**2, axis=1)", {"report": "pct"}, "only its name"),
        ("def f(p, y): return p - np.array([1.0 * t for t in y])", {"shapes": "(N,1),(N,1)"}, "one entry"),
        ("def f(p, y, w=1):\n out = w * y\n out[y > 0] = p[y > 0]\n return out", {"parameters": "w=1..5"}, "whole"),
        (
            "def f(p, y):\n t = 0\n for row, b in zip(p, y):\n  d = row.squeeze()\n  d -= b[0]\n  t += row[0]\n"
            " return t",
            {"shapes": "(N,1),(N,1)"},
            "another name",
        ),
        ("def f(p, y):\n print(torch.nn.functional.relu(p, 1))\n return (p - y).mean()", {}, "these arguments"),
        ("def f(p, y):\n print(y.std(0, None, p))\n return (p - y).mean()", {}, "std is not known"),
        ("def f(p, y): return p - np.equal((y, 1), (1, 1))", {}, "a number is needed"),
        ("def f(p, y): return np.mean(p * (1 in np.array([y, y])))", {}, "entry by entry"),
        ("def f(p, y): return -math.log(p if y else 1 - p) * ((p if y else 1 - p) > 0)", {}, "by a condition"),
        ("def f(p, y): return max(-5, y * p - abs(p) * np.log(abs(p)))", {"decisions": "-1,0,1"}, "a NaN"),
        ("def f(p, y):\n if p == 0x" + "f" * 4000 + ": pass\n return p - y", {}, "cannot read"),
        ("def f(p, y): return -np.log(({}.get(0, [x for x in p]) * 2)[y])", {"shapes": "(K,),()"}, "a number is"),
        ("def f(p, y): return np.sum((p - np.eye(3)[3])**2) - p[y]", {"outcomes": 3}, "no class with"),
        ("import numba\n@numba.njit\ndef f(p, y): return np.mean((p - np.clip(y, 0.05, 0.95))**2)", {}, "decorator"),
        ("@torch.jit.script\ndef f(p, y, w: float = 2.0): return ((w or 1.0) * y * p).mean()", {}, "decorator"),
        ("import jax\n@jax.jit\ndef g(t): return t[1]\ndef f(p, y): return g({1: 2, 0: 1}) * p - y", {}, "JAX sorts"),
        (
            "@functools.cache\ndef g(x): return (x**2).mean()\ndef f(p, y):\n d = p - y\n g(d)\n d += 1\n return g(d)",
            {"shapes": "(N,),(N,)"},
            "another name",
        ),
        ("def f(p, y): return torch.max(p, 0 if y else -1)[0] - p[y]", {"shapes": "(K,),()"}, "may be an axis"),
        ("def f(p, y):\n assert not p.is_floating_point()\n return torch.mean(p - y)", {}, "whole numbers"),
        ("def f(p, y):\n assert p.dtype == np.int64\n return -p[y]", {"scale": 100}, "whole numbers"),
        ("def f(p, y): return sum(t * (p == 'yes') for t in y)", {"decisions": "yes,no"}, "one at a time"),
        ("def f(p, y): return p[y] * np.arange(len(p))[3]", {"outcomes": 3}, "no class with"),
        ("def f(p, y):\n p[:, 0] += np.arange(p.shape[1])\n return (p - y).sum(1)", {}, "do not line up"),
        ("from mine import softmax\ndef f(p, y):\n print(softmax(p))\n return p - y", {"shapes": "(),()"}, "mine"),
        ("def f(p, y):\n assert y.dtype == np.uint8\n return np.mean(p - y)", {}, "under 32 bits"),
        ("@functools.cache\ndef g(a, b): return a * b\ndef f(p, y): return g(2, 1) * p - g(2.0, 1) * y", {}, "cache"),
        ("def f(win_pct, won): return (win_pct - won)**2", {}, "only its name"),
        ("def f(p, y, T=0): return ((p - y)**2).sum(axis=1) / T", {}, "divides by zero"),
        (
            "def f(p, y, e=0): return max(-5, y * np.log(p + e) + (1 - y) * np.log(1 - p + e))",
            {"parameters": "e=0..0.1"},
            "a NaN",
        ),
    ],
)
def test_what_depends_on_more_than_the_source_is_refused(saved, source, options, reason):
    with pytest.raises(InputError, match=reason):
        Rule.of(saved(source), **options)


def test_a_later_part_of_a_chain_is_guarded_only_where_it_is_reached(saved):
    place = saved("def g(x):\n assert x > 0.5\n return 2\ndef f(p, y): return (p - y)**2 if 0.5 < p < g(p) else p * y")
    assert (rule := Rule.of(place)).reports is None and not rule.source.refuses_an_end


def test_a_live_object_that_cannot_give_a_value_is_refused():
    class Broken:
        k = property(lambda self: 1 // 0)

        def __call__(self, p, y):
            return abs(p - y) ** self.k

    def early(p, y):
        return abs(p - y) ** later

    for code in Broken(), early:
        with pytest.raises(InputError, match=r"cannot read|has no value yet"):
            Rule.of(code)
    later = 2
    assert Rule.of(early).formula == "Abs(p - r)**2"


def test_arrays_may_be_tensors_in_a_file_that_imports_nothing(tmp_path):
    (path := tmp_path / "code.py").write_text("def f(p, y):\n m = t = ((p - y)**2).mean()\n t += p.mean()\n return m")
    with pytest.raises(InputError, match="another name"):
        Rule.of(f"{path}:f")


def test_plain_python_can_make_a_nan_from_its_own_infinity(tmp_path):
    source = "import math\ndef log(x): return math.log(x) if x > 0 else {}\n"
    source += "def f(p, y): return max(-5, y * log(p) + (1 - y) * log(1 - p))"
    (path := tmp_path / "code.py").write_text(source.format("-math.inf"))
    with pytest.raises(InputError, match="a NaN"):
        Rule.of(f"{path}:f")
    path.write_text(source.format("-99"))
    assert "99" in Rule.of(f"{path}:f").formula


@pytest.mark.parametrize("run", [False, True])
@pytest.mark.parametrize(("flag", "status"), [("true", 0), ("false", 1)])
def test_a_flag_may_be_typed_in_lower_case(propriety_command, run, flag, status):
    Path("code.py").write_text("def loss(p, y, square=True): return (p - y)**2 if square else abs(p - y)")
    assert propriety_command("audit", "code.py:loss", "--param", f"square={flag}", *["--run"] * run).status == status


def test_a_row_of_a_new_identity_may_be_changed(saved):
    source = "def f(p, y: int):\n d = np.eye(len(p))[y]\n d -= p\n return np.sum(d**2)"
    assert Rule.of(saved(source), outcomes=3).formula == "Sum((r[i] - p[i])**2)"


def test_a_message_that_cannot_be_read_decides_no_later_test(saved):
    source = (
        "def f(p: float, y):\n print((f'{p}' if y == 1 else 'no').format(p))\n return (3 if y == 1 else 1) * (p - y)**2"
    )
    assert_read_rightly(saved(source), source)


def test_a_row_of_a_list_is_still_a_view(saved):
    source = "def f(p, y):\n t = 0\n for row, k in zip(list(p), y):\n  {}\n  t += row[k]\n return t + (p**2).sum()"
    with pytest.raises(InputError, match="another name"):
        Rule.of(saved(source.format("row *= row")), shapes="(N,K),(N,)")
    assert Rule.of(saved(source.format("row = row * row")), shapes="(N,K),(N,)").formula.count("**2") >= 1


def test_jax_has_no_class_before_the_first(tmp_path):
    source = "import jax\ndef f(p, y): return ((p - y)**2 * (1 + jax.nn.one_hot({}, p.shape[1]))).sum(1)"
    (path := tmp_path / "code.py").write_text(source.format(-1))
    with pytest.raises(InputError, match="negative label"):
        Rule.of(f"{path}:f")
    path.write_text(source.format(0))
    assert "i == 1" in Rule.of(f"{path}:f").source.formula


def test_a_report_named_pi_is_told_from_the_constant(saved):
    rule = Rule.of(saved("def f(pi, y): return math.pi * (pi - y)**2"), report="pi")
    assert rule.source.formula == "math.pi*(pi - y)**2"


@pytest.mark.parametrize(
    ("options", "reason"), [({"scale": 100}, "made of probabilities"), ({"parameters": "K=1"}, "another name")]
)
def test_a_typed_sum_over_classes_is_not_rewritten_as_a_binary_formula(options, reason):
    line, names = "Sum(x[i]^2) - 2*Sum(x[i]*o[i]) + K", {"report": "x", "outcome": "o"}
    with pytest.raises(InputError, match=reason):
        Rule.of(line, **names, **options)
    assert Rule.of(line, **names).is_categorical


@pytest.mark.parametrize(
    ("body", "decisions", "values"),
    [
        ("0 if d == 'pass' else y - 1 if d == 1 else 3 * y", "pass,1,2", [0, -1, 0]),
        ("0 if d == 'pass' else y - 1 if d == '1' else 3 * y", "pass,1,2", [0, -1, 0]),
        ("5 if d is None else y + 1 if d else y + 2", "True,False,None", [1, 2, 5]),
        ("5 if d is None else y + 1 if d else y + 2", "true,false,None", [1, 2, 5]),
    ],
)
def test_a_decision_among_words_is_the_value_that_the_source_expects(saved, body, decisions, values):
    rule = Rule.of(saved(f"def f(d, y): return {body}"), "score", report="d", decisions=decisions)
    assert [in_floats(parse(rule.formula))(place, 0) for place in (1, 2, 3)] == values
    assert ("1, 2 as text" in rule.source.convention) == ("'1'" in body)


def test_an_entry_of_one_forecast_may_be_a_tensor(tmp_path):
    source = "def f(p, y):\n a = -p[y].log()\n b = {}\n b += p[y]\n return a"
    (path := tmp_path / "code.py").write_text(source.format("a"))
    with pytest.raises(InputError, match="another name"):
        Rule.of(f"{path}:f")
    path.write_text(source.format("1 * a"))
    assert Rule.of(f"{path}:f").formula == "-log(p[y])"


def test_legal_reports_are_not_dropped_for_more_outcomes():
    with pytest.raises(InputError, match="--outcomes"):
        Rule.of(Rule.of("log", reports="0.1..0.9"), outcomes=3)


def test_a_typed_sum_over_classes_is_shown_in_the_names_that_the_report_explains():
    assert Rule.of("-Sum(p[i]*log(r[i]))", report="r", outcome="p").source.formula == "-Sum(r[i]*log(p[i]))"


def test_a_guard_that_rounds_is_refused_for_a_number(saved):
    source = "def f(pred, y):\n if {}: raise ValueError\n return abs(pred - y)"
    with pytest.raises(InputError, match="whole numbers"):
        audit(saved(source.format("y != int(y)")), target="mean", positive=True)
    assert audit(saved(source.format("y < 0")), target="mean", positive=True).witness


@pytest.mark.parametrize(
    ("line", "options", "reason", "harmless"),
    [
        ("(q - r)^2/(pi*(1 - pi))", {"report": "q", "parameters": "pi=0.3"}, "a constant", {"parameters": None}),
        ("k = 2; (1 + k*r)*(p - r)^2", {"parameters": "k=0"}, "defines k itself", {"parameters": None}),
        ("k, m = 2, 1; (1 + k*r)*(p - r)^2", {"parameters": "k=0"}, "defines k itself", {"parameters": None}),
        ("t = 0.9; (t*(y - x))^2", {"target": "quantile:t"}, "defines t itself", {"target": "mean"}),
        ("F.l1_loss(p, r)**{}", {}, "over the batch", {}),
        ("np.mean ((x - y)**2)**{}", {"target": "mean"}, "over the batch", {}),
    ],
)
def test_a_typed_line_keeps_its_parameters_and_its_batch(line, options, reason, harmless):
    with pytest.raises(InputError, match=reason):
        audit(line.format(2), "loss", **options)
    assert audit(line.replace("**{}", ""), "loss", **options | harmless).rule.formula


def test_text_in_quotes_stays_text_and_a_word_that_matches_nothing_is_idle(saved):
    place = saved("def f(p, y, v='1'): return abs(p - y)**(1 if v == '2' else 2)")
    quoted, mistyped = (Rule.of(place, parameters={"v": each}) for each in ("'2'", "two"))
    assert (quoted.formula, quoted.source.idle) == ("Abs(p - r)", ())
    assert (mistyped.formula, mistyped.source.idle) == ("Abs(p - r)**2", ("v",))


def test_a_parameter_is_not_taken_for_a_renamed_one(saved):
    place = saved("def f(x, y, p=0.5, p_=0.5): return np.maximum(p_ * (y - x), (p - 1) * (y - x))")
    with pytest.raises(InputError, match="no parameter"):
        audit(place, "loss", "p_=0.9", target="median")
    assert not audit(place, "loss", "p=0.9", target="median").is_consistent


def test_the_first_part_of_an_or_is_worked_out_once(saved):
    source = "class f:\n def __init__(self):\n  self.k = 0\n  self.n = self.more() or 1\n"
    source += " def more(self):\n  self.k = self.k + 1\n  return self.k\n"
    source += " def __call__(self, p, y): return abs(p - y)**self.k"
    assert_read_rightly(saved(source), source)


def test_the_users_own_function_is_read_whatever_its_name(saved):
    source = "def is_tensor(p): return p >= 0.2\ndef f(p, y):\n assert is_tensor(p)\n return (p - y)**2"
    assert Rule.of(saved(source)).reports.names == ("0.2", "1")
    source = "class f:\n k = 1\n def __init__(self): self.register_buffer('k', 2)\n"
    source += " def register_buffer(self, a, b): pass\n def __call__(self, p, y): return abs(p - y)**self.k"
    assert_read_rightly(saved(source), source)


@pytest.mark.parametrize(
    "source",
    [
        "def f(logits, y):\n p = 1 / (1 + np.exp(-logits / 0.05))\n return -y * np.log(p) - (1 - y) * np.log(1 - p)",
        "import jax\nE, F = 1e-7, 10**-7\n@jax.jit\ndef f(p: float, y): return (p - y)**2 + E + F\njax.grad(f)",
        "W = [1, 2]\ndef f(p, y):\n t = 0\n t += W[y] * np.clip(p, 0, 1)\n return t\nlogging.Handler(f)",
        "import jax\n@jax.jit\ndef f(p: float, y): return (p - y)**2 + 10**-7",
        "import pytest\nW = [1, 2]\ndef f(p, y): return W[y] * p\n@pytest.mark.slow\ndef test(): check(f(0, 1))",
        "W = {0: 1, 1: 2}\nBEST = max(W, key=W.get)\ndef f(p, y): return W[y] * p",
        "def f(p, y):\n print([round(x, 2) for x in p], np.max(p, 0))\n return np.mean(p - y)",
        "def f(p, y): return (1 - np.exp(0.1 * np.log(p if y else 1 - p))) / 0.1",
        "def f(p, y):\n assert p.dtype != np.float16\n return np.mean((p - y)**2)",
        "M, W = 'got {}', np.array([1, 2])\ndef f(p, y):\n print(M.format(p), W.sum())\n return (p - y)**2",
        "def f(p, y):\n assert 0 < p < 1\n q = p if y else 1 - p\n return -math.log(1e-12 if q < 1e-12 else q)",
        "def f(p, y):\n assert 0 < p < 1\n return (1 + (p > 0.9)) * (p if y else 1 - p)**0.1",
        "@functools.cache\ndef g(x): return x * x\ndef f(p, y): return g(p) - 2 * p * y + g(y)",
        "def f(p, y):\n assert p.dim() in {1, 2}\n return torch.square(p - y).mean()",
    ],
)
def test_everyday_code_near_a_refusal_is_read(saved, source):
    assert {"p", "r"} <= parse(Rule.of(saved(source)).formula).symbols


def test_the_object_of_a_method_with_only_positional_arguments_is_bound(saved):
    source = "class B:\n k = 1\nself = B()\nclass f:\n k = 2\n def __call__(self, p, y, /): return abs(p - y)**self.k"
    assert Rule.of(saved(source)).formula == "Abs(p - r)**2"


def test_legal_reports_may_be_an_array(saved):
    assert len(Rule.of(saved("def f(p, y): return (p - y)**2"), reports=np.arange(1025) / 1024).reports.values) == 1025


def test_an_outcome_that_marks_a_wrong_answer_is_not_taken_for_a_right_one(saved):
    source = "def f(confidence, {0}): return 2 * {0} - (confidence - {0})**2"
    with pytest.raises(InputError, match="seems to mark a wrong one"):
        audit(saved(source.format("is_incorrect")), "score", own_outcome=True)
    assert "takes correct = 1 to be a right" in str(audit(saved(source.format("correct")), "score", own_outcome=True))


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("-np.sum(r*np.log(p), axis=-1)", "an axis"),
        ("int(p > 0.5) ^ r", "exclusive or"),
        ("max(-5, r*np.log(p) + (1 - r)*np.log(1 - p))", "a NaN"),
    ],
)
def test_a_typed_line_of_array_code_is_refused_as_its_file_would_be(line, reason):
    with pytest.raises(InputError, match=reason):
        Rule.of(line)
    assert "shape (N,)" in Rule.of("-np.sum(r*np.log(p))").source.convention


def test_a_negative_label_smoothing_is_none(saved):
    place = saved("def f(logits, y, s=0): return torch.nn.functional.cross_entropy(logits, y, label_smoothing=s)")
    assert audit(place, "loss", "s=-0.5", outcomes=3).is_proper
    assert ["Max" in Rule.of(place, "loss", f"s={low}..0.5").formula for low in (-0.5, 0)] == [True, False]


def test_a_family_that_was_read_takes_no_value_beyond_its_range(saved):
    family = Rule.of(saved("def f(p, y, k=0.0): return (p - y)**2 + max(k, 0) * p"), "loss", "k>0")
    for wider in "k=-1", "k>=0", "k<5":
        with pytest.raises(InputError, match="made for other values"):
            Rule.of(family, parameters=wider)
    assert audit(family, parameters="k=2").witness


def test_the_order_of_typed_reports_is_said_or_asked_for():
    line = "u - {0} + 10*Max({0} - y, 0) + 10*Max(y - u, 0)"
    assert "in the order l, u" in str(audit(line.format("l"), "loss", target="interval:0.8"))
    with pytest.raises(InputError, match="which"):
        audit(line.format("v"), "loss", target="interval:0.8")


def test_a_live_property_is_read_and_not_sampled():
    class Steady:
        @property
        def weight(self):
            return 3

        def __call__(self, p: float, y: int):
            return self.weight * (p - y) ** 2

    class Drawn(Steady):
        @property
        def weight(self):
            return random.choice([3, 3])

    class Configured:
        def __getattr__(self, name):
            return {"weight": 3}[name]

        __call__ = Steady.__call__

    assert Rule.of(Steady()).formula == "3*(p - r)**2"
    for code in Drawn(), Configured():
        with pytest.raises(InputError, match="cannot read"):
            Rule.of(code)


def test_a_live_module_with_a_hook_is_refused():
    class Loss(framework("torch").nn.Module):
        def forward(self, p: float, y: int):
            return (p - y) ** 2

    module = Loss()
    assert Rule.of(module).formula == "(p - r)**2"
    module.register_forward_hook(lambda module, given, result: min(result, 0.9))
    with pytest.raises(InputError, match="has a hook"):
        Rule.of(module)


def test_a_live_value_that_does_not_behave_as_it_seems_is_refused():
    class Shifted(dict):
        def __getitem__(self, key):
            return super().__getitem__(key) + 1e-9

    class Settings(dict):
        __getattr__ = dict.__getitem__

    class Rebound:
        def __init__(self):
            self.__call__ = floored(Settings(eps=0))

        def __call__(self, p: float, y: int):
            return (max(p, 1e-9) - y) ** 2

    def floored(table):
        return lambda p, y: (max(p, table["eps"]) - y) ** 2

    assert Rule.of(floored(Settings(eps=0))).formula == "(Max(p, 0) - r)**2"
    for code in floored(Shifted(eps=0)), Rebound():
        with pytest.raises(InputError, match="of its own"):
            Rule.of(code)


def test_a_list_of_one_number_stays_a_list(saved):
    place = saved("def f(p, y, w): return (p - y)**2 if w else abs(p - y)")
    assert [Rule.of(place, parameters={"w": w}).formula for w in ([0], 0)] == ["(p - r)**2", "Abs(p - r)"]


def test_a_guard_in_a_helper_that_is_never_called_limits_no_report(saved):
    source = "def g(p):\n assert np.all(p >= 0.05)\n return p\n"
    source += "def f(p, y, strict=False):\n if strict and g(p).std() == 0: raise ValueError\n return np.mean(p - y)"
    assert Rule.of(saved(source)).reports is None


def test_a_typed_line_with_a_constant_that_is_not_given_asks_for_it():
    with pytest.raises(InputError, match="--param eps"):
        Rule.of("-(r*np.log(p + eps) + (1 - r)*np.log(1 - p + eps))")


def test_a_guard_counts_against_the_decision_that_meets_it(saved):
    with pytest.raises(InputError, match="on the report hi"):
        Rule.of(saved("def f(p, y):\n assert p != 'hi' or y\n return y * (p == 'hi')"), decisions="lo,hi")


@pytest.mark.parametrize(
    ("missed", "kept", "step"),
    [
        ("int(p / 0.1) / 10", "int(p * 10) / 10", "0.1"),
        ("p // 0.1 / 10", "p // 0.25 / 4", "0.25"),
        ("round(p, 1)", "round(p, 2)", "0.05"),
        ("(1 - p <= 0.3) * p", "(p >= 0.7) * p", "0.1"),
    ],
)
def test_a_listed_report_that_floats_put_beyond_a_step_is_refused(saved, missed, kept, step):
    source, listed = "def f(p, y): return ({} - y)**2", {"reports": "0..1", "step": step}
    with pytest.raises(InputError, match="other side of a step"):
        Rule.of(saved(source.format(missed)), **listed)
    assert Rule.of(saved(source.format(kept)), **listed).reports


def test_an_update_of_the_outcomes_entry_is_still_proved(saved):
    assert audit(saved("def f(p, y):\n d = p.copy()\n d[y] -= 1\n return (d**2).sum()")).is_proper


def test_a_jump_at_an_end_that_the_code_refuses_is_not_counted(saved):
    source = "def f(p, y):\n assert 0 <= p < 1\n return ({} - y)**2"
    with pytest.raises(InputError, match="where its formula jumps"):
        Rule.of(saved(source.format("int(p * 4) / 4")))
    assert Rule.of(saved(source.format("min(int(p * 4), 3) / 4"))).source.refuses_an_end


def test_a_word_that_ends_in_log_names_no_scale():
    names = "dialog_prob", "predlogprob"
    assert [Rule.of(f"({x} - y)^2", report=x, outcome="y").source.scale for x in names] == ["1", "log"]
