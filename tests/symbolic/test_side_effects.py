"""Code whose value is changed out of the reader's sight is refused, and its harmless twin is read rightly."""

from pathlib import Path

import numpy as np
import pytest
from float_values import in_floats
from propriety import InputError, Rule, audit
from propriety.symbolic.parser import parse
from reading_reference import CHANCES, OUTCOMES, assert_agrees, defined, framework, maker

WEIGHTED = "def f(p: float, y): return {}[y] * (p - y)**2\n"


@pytest.fixture
def saved(tmp_path):
    def save(source):
        imports = "import bisect, functools, logging, math\nimport numpy as np\n"
        if "torch" in source:
            framework("torch")
            imports += "import torch\n"
        (tmp_path / "code.py").write_text(imports + source, "utf-8")
        return f"{tmp_path / 'code.py'}:f"

    return save


def assert_read_rightly(place, source):
    rule, function = Rule.of(place), defined(place)
    function = function() if isinstance(function, type) else function
    if rule.source.shapes == "(),()":
        assert_agrees(rule, [function(float(p), int(y)) for p, y in zip(CHANCES, OUTCOMES, strict=True)])
    else:
        make = maker("torch" if "torch" in source else "numpy")
        assert_agrees(rule, function(make(CHANCES.copy()), make(OUTCOMES.astype(float))))


@pytest.mark.parametrize(
    ("setup", "table"),
    [
        ("T = {0: [1, 1]}\nfor key, row in T.items():\n row[1] = 3", "T[0]"),
        ("T = [[1, 1]]\nfor place, row in enumerate(T):\n row[1] = 3", "T[0]"),
        ("T = {0: [1, 1]}\nW = T.get(0)\nW[1] = 3", "T[0]"),
        ("T = [np.array([1, 1])]\nfor row in T:\n row *= np.array([1, 3])", "T[0]"),
        ("T = np.array([1, 1])\nnp.multiply(T, [1, 3], out=T)", "T"),
        ("T = np.array([1, 1])\nunused = np.multiply(T, [1, 3], T)", "T"),
        ("T = {0: [1, 1]}\ndef boost(w): w[1] = 3\nprint(boost(T[0]))", "T[0]"),
        ("T = [1, 1]\ndef boost(w=T): w[1] = 3\nboost()", "T"),
        ("T = [1, 1]\ndef weights(): return T\nweights()[1] = 3", "T"),
        ("T = [3]\nbisect.insort(T, 1)", "T"),
        ("T = ([1, 1],)\nclass Setup:\n row = T[0]\n row[1] = 3", "T[0]"),
    ],
)
def test_a_table_that_changes_on_import_is_refused(saved, setup, table):
    place = saved(f"{setup}\n{WEIGHTED.format(table)}")
    assert defined(place)(0, 1) == 3
    with pytest.raises(InputError, match="could change T"):
        Rule.of(place)


@pytest.mark.parametrize(
    "rest",
    [
        "print(f(0.3, 1), T)",
        "if __name__ == '__main__':\n np.random.shuffle(T)",
        "trainer = functools.partial(dict, reward_funcs=[f])\ntrainer()",
        "assert T\nprint(*T, float(np.array(T).sum()))",
        "@functools.cache\ndef later(): np.random.shuffle(T)",
        "class N:\n def __init__(self): np.random.shuffle(T)\nclass A:\n def __init__(self): super().__init__()\nA()",
        "logging.basicConfig()\nSIZE = len(T)\nf.__name__ = 'weighted'",
    ],
)
def test_a_table_beside_harmless_code_is_read(saved, rest):
    assert_read_rightly(saved(source := f"T = [1, 3]\n{WEIGHTED.format('T')}{rest}"), source)


def test_a_tuple_is_read_whatever_it_is_given_to(saved):
    source = f"TOP = 6\nT = (1, TOP / 2)\nlogging.debug('%s', T)\n{WEIGHTED.format('T')}"
    assert_read_rightly(saved(source), source)


# Each source has a gap, with what makes it unreadable and then what makes it harmless.
TWINS = {
    "a tensor": (
        "W = torch.tensor(1.0)\n{}\ndef f(p, y): return (W * (p - y)**2).mean()",
        "W.mul_(3)",
        "print(W)",
    ),
    "a layer": (
        "loss = torch.nn.HuberLoss()\n{}\ndef f(p, y): return loss(p, y).mean()",
        "loss.delta = 0.1",
        "",
    ),
    "defaults": (
        "def g(e, k=2): return abs(e)**k\n{}\ndef f(p, y): return g(p - y)",
        "g.__defaults__ = (1,)",
        "",
    ),
    "a library": ("{}\ndef f(p, y): return math.fabs(p - y)", "math.fabs = math.sin", ""),
    "a class's table": (
        "class f:\n W = [1, 1]\n {}\n def __call__(self, p: float, y): return self.W[y] * (p - y)**2",
        "W[1] = 3",
        "pass",
    ),
    "a base": (
        "class f:\n k = 2\n def __init__(self):\n  {}\n def __call__(self, p, y): return abs(p - y)**self.k",
        "self.k = 1; super().__init__()",
        "super().__init__(); self.k = 1",
    ),
    "totals": (
        "def f(p, y):\n a = b = {}\n for q, t in zip(p, y):\n  a += (q - t)**2\n  b += torch.abs(q - t)\n"
        " return a / len(p)",
        "torch.tensor(0.0)",
        "0.0",
    ),
    "an exponent": (
        "def f(p, y):\n w = 2 * {}\n k = w\n w -= 1\n return (torch.abs(p - y)**k).mean()",
        "torch.tensor(1.0)",
        "1.0",
    ),
    "a mean": (
        "def f(p, y):\n m = y.double().mean()\n t = {}\n t *= 2\n return torch.mean((p - y)**2) + m",
        "m",
        "1 * m",
    ),
    "a maximum": (
        "def f(p, y):\n k = torch.tensor(2.0)\n m = {}\n m -= 1\n return (torch.abs(p - y)**k).mean()",
        "max(k, 1)",
        "k + 1",
    ),
    "a cache": (
        "{}\ndef base(): return torch.tensor(2.0)\ndef f(p, y):\n k = base()\n k -= 1\n"
        " return (torch.abs(p - y)**base()).mean()",
        "@functools.cache",
        "",
    ),
    "a message": (
        "def f(p, y):\n logging.debug('%s', np.clip(p, 0.2, 0.8{}))\n return np.mean((p - y)**2)",
        ", out=p",
        "",
    ),
    "a masked guard": (
        "def g(x):\n {}\n return 2 * x\ndef f(p, y):\n w, m = p.copy(), p >= 0.5\n w[m] = g(p[m])\n"
        " return np.mean((w - y)**2)",
        "assert (x >= 0.5).all()",
        "pass",
    ),
    "a list in a loop": (
        "def f(p, y):\n {}\n for q, t in zip(p, y):\n  {}\n  parts.append((q - t)**2)\n return sum(parts) / len(p)",
        ("pass", "parts = []"),
        ("parts = []", "pass"),
    ),
    "a list as a condition": (
        "def f(p: float, y: int): return np.sum(np.where({}, (p - y)**2, abs(p - y)))",
        "[y, 1 - y]",
        "y",
    ),
    "a list against a tuple": (
        "def f(p, y, w=(1, 1)): return (p - y)**2 if w == {} else abs(p - y)",
        "[1, 1]",
        "(1, 1)",
    ),
    "a bool as an index": (
        "def f(p: float, y: bool): return -np.log({}[y]).sum()",
        "np.array([1 - p, p])",
        "[1 - p, p]",
    ),
    "a sum of bools": ("def f(p: float, y: bool): return (p - y)**2 * ({} + (np.abs(p) > 0.5))", "y", "int(y)"),
    "a sum of masks": (
        "def f(p, y): return (((torch.tensor(p > 0.3){} + torch.tensor(p > 0.6)) / 2 - y)**2).mean()",
        "",
        ".double()",
    ),
    "None as an array": ("def f(p, y, w=None): return (p - y)**2 if {} is None else abs(p - y)", "np.asarray(w)", "w"),
    "NumPy's True": ("def f(p, y, k=True): return (p - y)**2 if {} is True else abs(p - y)", "np.greater(k, 0)", "k"),
    "a type with a range": ("def f(p, y):\n assert isinstance(p, float){}\n return (p - y)**2", " & (p <= 0.9)", ""),
    "a union": ("def f(p, y):\n assert isinstance(p, int | {})\n return (p - y)**2", "np.integer", "float"),
    "no floats": ("def f(p, y):\n if isinstance(p, {}): raise TypeError\n return (p - y)**2", "float", "str"),
    "a generator": (
        "def f(p: float, y):\n c, total = 1, 0\n for w in {}:\n  total += w * (p - y)**2\n  c = 3\n return total",
        "(c * x for x in (y, 1 - y))",
        "[c * x for x in (y, 1 - y)]",
    ),
    "a position": ("def g(e, k=1, {}**rest): return abs(e)**k\ndef f(p, y): return g(p - y, k=2)", "/, ", ""),
    "a builtin": ("K = pow(1, 2)\n{}\ndef f(p, y): return abs(p - y)**K", "def pow(a, b): return a * b", ""),
    "a walrus": ("K = 2\n[x for x in (1,) if ({})]\ndef f(p, y): return abs(p - y)**K", "K := x", "x"),
    "a hard label's logarithm": (
        "import scipy.special\ndef f(p, y): return np.mean({})",
        "y * np.log(y / p) + (1 - y) * np.log((1 - y) / (1 - p))",
        "scipy.special.xlogy(y, y / p) + scipy.special.xlogy(1 - y, (1 - y) / (1 - p))",
    ),
    "an infinite penalty": (
        "def f(p, y): return (p - y)**2 + ({})",
        "math.inf * (p == 1 - y)",
        "math.inf if p == 1 - y else 0",
    ),
    "a floor on NaN": (
        "def f(p, y):\n q = {}\n return min(5.0, -y * np.log(q) - (1 - y) * np.log(1 - q))",
        "p",
        "min(max(p, 1e-9), 1 - 1e-9)",
    ),
    "a test of NaN": (
        "def f(p, y):\n x = -y * np.log(p) - (1 - y) * np.log(1 - p)\n return np.mean({})",
        "np.where(x < 5, x, 5)",
        "np.minimum(x, 5)",
    ),
    "a test of NaN, behind a guard": (
        "def f(p, y):\n if {}: return 0\n return min(5.0, -y * np.log(p) - (1 - y) * np.log(1 - p))",
        "p == 0",
        "p == y",
    ),
    "a list that is still being filled": (
        "def f(p, y):\n seen, total = 0, 0\n gaps = []\n for q, b in zip(p, y):\n  gaps.append(q - b)\n"
        "  total += {}\n return total / len(p)",
        "(q - b)**2 if len(gaps) > 10 else abs(q - b)",
        "(q - b)**2",
    ),
    "a mean out of sight": (
        "def f(p: float, y{}, mean=np.mean):\n g = mean\n return g((p - y)**2)**0.5",
        ": np.ndarray",
        ": int",
    ),
    "an entry of a tensor": (
        "def f(p, y):\n w = torch.tensor([1.0, 1.0])\n a = w[1]\n {}\n return torch.mean(w[1] * a * (p - y)**2)",
        "a *= 3",
        "a = a * 3",
    ),
    "a pole of the wrong sign": (
        "def f(p, y): return np.mean(np.where(y == 1, 1 / p, np.maximum({}, 0)))",
        "-1 / (p - 1)",
        "1 / (1 - p)",
    ),
    "a number with two names, in a loop": (
        "def f(p, y):\n total = 0\n for q, b in zip(p, y):\n  a = np.where(b == 1, (1 - q)**2, q**2)\n  c = {}\n"
        "  c *= 2\n  total += a\n return total / len(p)",
        "a",
        "1 * a",
    ),
    "a maximum that may be whole": (
        "def f(p, y):\n w = np.ones_like(y) * max({}, 0.8)\n w[y == 0] = 0.5\n return np.mean(w * (p - y)**2)",
        "1",
        "1.0",
    ),
    "an infinity of the wrong sign": (
        "def f(p, y): return np.mean(np.where(y == 1, 1 / p, {}))",
        "-1 / (p - 1)",
        "1 / (1 - p)",
    ),
    "a truth value that was chosen": (
        "def f(p: float, y):\n p = np.clip(p, 0, 1)\n return {}(y and p > 0.25) + (y and p > 0.75) - p",
        "",
        "float",
    ),
    "a truth value from max": (
        "def f(p: float, y):\n p = np.clip(p, 0, 1)\n return {}(max(p > 0.25, 0)) + max(p > 0.75, 0) - y",
        "",
        "int",
    ),
    "a masked infinity": (
        "def f(p, y):\n q = p if y else 1 - p\n return {}",
        "-np.log(q) * (q > 0)",
        "-np.log(q) if q > 0 else 0",
    ),
    "the sign of a NaN": (
        "def f(p, y): return ((p - y)**2 - torch.sign((1 - y) * (1 - p{}).log() - 1)).mean()",
        "",
        " + 1e-9",
    ),
    "a NaN as an integer": ("def f(p, y): return np.mean((p - y)**2 + (p * np.log(p{})).astype(int))", "", " + 1"),
    "a jump at an infinity": ("def f(p, y): return np.mean((p - y)**2 + np.ceil(np.exp(np.log(p{}))))", "", " + 1"),
    "a NaN at every report": ("def f(p, y): return np.mean((1 - y) * np.log(1 - np.maximum(p, y{})) + y)", "", " / 2"),
    "a NaN beside a sigmoid": (
        "def f(p, y): return (y - torch.where(p > 0, torch.sigmoid(p.log()), 0) * {}).square().mean()",
        "(1 + 0 * (1 - y).log())",
        "1",
    ),
    "a tensor as a key": (
        "def f(p, y): return sum({{1: 3.0}}.get({}, 1.0) * torch.square(q - b) for q, b in zip(p, y)) / len(p)",
        "b",
        "int(b)",
    ),
    "a tensor in a set": (
        "def f(p, y): return sum(torch.square(1 - q if {} in {{1}} else q) for q, b in zip(p, y)) / len(p)",
        "b",
        "b.item()",
    ),
    "a negative power of a tensor": (
        "def f(p, y): return sum({}**-b.long() * torch.square(q - b) for q, b in zip(p, y)) / len(p)",
        "2",
        "2.0",
    ),
    "a mean of integers": (
        "import statistics\ndef f(p, y): return statistics.{}(np.abs((p > 0.5).astype(int) - y))",
        "mean",
        "fmean",
    ),
    "a change inside a message's loop": (
        "def f(p, y):\n print([v.{} for v in p])\n return torch.square(p - y).mean()",
        "clamp_(0.4, 0.6)",
        "clamp(0.4)",
    ),
    "a guard on a list of lists": (
        "def f(p: float, y):\n assert np.all({})\n return (p - y)**2",
        "[[p >= 0.01], [p <= 0.99]]",
        "[p >= 0.01, p <= 0.99]",
    ),
    "a guard on the report's type": (
        "def f(p, y):\n assert {}.dtype in (np.int32, np.int64)\n return np.mean((p - y)**2)",
        "p",
        "(y > 0).astype(int)",
    ),
    "PyTorch under another name": (
        "import torch as th\ndef g(x): return th.square(x)\ndef f(p, y): return np.e * g(p - y).mean() + {}(p.mean())",
        "float",
        "g(0 * th.tensor(1.0)) + ",
    ),
    "a product of Python's truth values": (
        "def f(p, y):\n m = np.array([(q > 0.5) {} (b == 0) for q, b in zip(p, y)])\n return np.mean(~m + y)",
        "*",
        "&",
    ),
    "an argument that is named self": (
        "class C:\n def __init__(self): self.k = 2\nA = C()\ndef tune(self): self.k = 1\n{}\n"
        "def f(p: float, y): return abs(p - y)**A.k",
        "tune(A)",
        "",
    ),
    "a weight that a layer holds": (
        "def f(p, y):\n w = torch.ones_like(p)\n loss = torch.nn.BCELoss(weight=w{})\n w[y == 1] = 5.0\n"
        " return loss(p, y)",
        "",
        ".clone()",
    ),
    "a rounded array of integers": (
        "def f(p, y):\n s = np.round(y){}\n s[s == 0] = -1\n return np.mean(s * p + y)",
        "",
        ".copy()",
    ),
    "a layer behind a member of its class": (
        "class f(torch.nn.Module):\n {} = None\n def __init__(self):\n  super().__init__()\n"
        "  self.loss = torch.nn.MSELoss()\n def forward(self, p, y): return self.loss(p, y)",
        "loss",
        "other",
    ),
    "a tensor among keys": (
        "def f(p, y): return sum(torch.square(q - ({} in {{1: 2}}.keys()) * 1.0) for q, b in zip(p, y)) / len(p)",
        "b",
        "int(b)",
    ),
    "a negative power of a constant tensor": (
        "def f(p, y): return ((p - y)**2 + 10**-{}).mean() + torch.tensor(0.0)",
        "torch.tensor(2)",
        "2",
    ),
    "a hook on a base": (
        "class A:\n def {}(cls): pass\nclass f(A):\n def __init__(self): pass\n def __call__(self, p, y): return p - y",
        "__init_subclass__",
        "other",
    ),
    "a list of products of truth values": (
        "def f(p, y):\n a = np.array([(q > 0.5) * (b == 1) * {} for q, b in zip(p, y)])\n"
        " return np.mean(a + (np.array(y) == 1))",
        "True",
        "1.0",
    ),
    "a change inside a test of a type": (
        "def f(p, y):\n assert torch.is_tensor(p.{}(0.2))\n return ((p - y)**2).mean()",
        "clamp_",
        "clamp",
    ),
    "a message that changes a table": (
        "W = [1, 5]\ndef f(p: float, y):\n print({}(W))\n return W[y] * (p - y)**2",
        "np.random.shuffle",
        "len",
    ),
    "a square of truth values": ("def f(p, y): return np.mean(p - np.square({}(y == 1)) * 2)", "", "1.0 * "),
    "a logit with a wide margin": ("def f(p, y): return (torch.logit(p, {}) - y).mean()", "0.6", "0.4"),
    "a table that a base changes": (
        "W = [1, 1]\nclass A:\n def __init__(self, w): w[1] = 3\nclass B(A): pass\nB({})\n" + WEIGHTED.format("W"),
        "W",
        "list(W)",
    ),
    "a function that is called by another name": (
        "W = [1, 1]\ndef g(w): w[1] = 3\ndef h(): g(W)\ndef k(): pass\nfor step in ({},): step()\n"
        + WEIGHTED.format("W"),
        "h",
        "k",
    ),
    "a decorator that calls its function": (
        "W = [1, 1]\ndef g(w): w[1] = 3\ndef now(h): h()\n{}\ndef h(): g(W)\n" + WEIGHTED.format("W"),
        "@now",
        "",
    ),
    "an unknown function with a harmless name": (
        "from {}\nW = [1, 2, 3]\nnorm(W)\n" + WEIGHTED.format("W"),
        "random import shuffle as norm",
        "numpy.linalg import norm",
    ),
    "an infinity in a branch": (
        "def f(p: float, y): return min(5, y * ({} if p == 0 else (1 - p)**2) + (1 - y) * p**2)",
        "math.inf",
        "9",
    ),
    "a NaN inside xlogy": (
        "from scipy.special import xlogy\ndef f(p, y): return np.mean(xlogy(y, p * y / {}) + p)",
        "y",
        "(y + 1)",
    ),
    "a table of truth values": (
        "def f(p, y):\n w = np.array([({0}, {0}, {0})[int(2 * q)] for q in p])\n w[np.array(y) == 1] = 3\n"
        " return np.mean(w * np.array(p))",
        "True",
        "2",
    ),
    "a key that changes a table": (
        "W = [2, 1, 1]\ndef drop(t): return t.pop(0)\nmax([{}], key=drop)\n" + WEIGHTED.format("W"),
        "W",
        "list(W)",
    ),
    "a member that is deleted": (
        "class A:\n k = 1\nclass f(A):\n k = 2\n def __call__(self, p, y): return abs(p - y)**self.k\n{}",
        "del f.k",
        "",
    ),
    "a name that a default binds": ("E = 2\ndef g(x=({}1)): pass\ndef f(p, y): return abs(p - y)**E", "E := ", ""),
    "a starred tuple": ("X, Y, Z = {}\ndef f(p, y): return abs(p - y)**Y", "*(), 2, *(1, 3)", "2, 1, 3"),
    "a tuple or a list": (
        "def f(p, y): return (p - y)**2 * (((1, 2) if p > 0.5 else {}) == (1, 2))",
        "[1, 2]",
        "(1, 2)",
    ),
    "a dot product of truth values": (
        "def f(p, y):\n a = np.array([(q > 0.5) * {} for q in p])\n"
        " return (np.dot(a, a) + np.sum(np.array(y))) / len(p)",
        "(q > 0.2)",
        "1.0",
    ),
    "a plus on a truth value": (
        "def f(p, y): return np.mean(~np.array([{}(q > 0.5) for q in p]) + np.array(y))",
        "+",
        "",
    ),
    "a guard on one side of a message": (
        "def g(p):\n {}\ndef f(p, y):\n print(g(p) if p > 0.9 else '')\n return (p - y)**2",
        "assert p > 0.5",
        "return p",
    ),
    "an output array in a function that is handed on": (
        "W = np.array([1, 2])\ndef h(): np.multiply(W, 3{})\nfor step in (h,): step()\n" + WEIGHTED.format("W"),
        ", out=W",
        "",
    ),
    "another name in a function that is handed on": (
        "W = np.array([1, 2])\ndef h():\n w = {}\n w += 1\nfor step in (h,): step()\n" + WEIGHTED.format("W"),
        "W",
        "1 * W",
    ),
    "an output array in second place": (
        "W = np.array([1.0, 2.0])\ndef h(): np.exp({})\nfor step in (h,): step()\n" + WEIGHTED.format("W"),
        "W, W",
        "W",
    ),
    "a view of a slice": ("W = np.array([1, 2])\nV = W[:]{}\nV[1] = 3\n" + WEIGHTED.format("W"), "", " + 0"),
    "a row of a sum of lists": ("T = [[1, 2]]\n({} + [])[0][1] = 3\n" + WEIGHTED.format("T[0]"), "T", "[[1, 2]]"),
    "a table in a configuration": (
        "W = [1, 2]\nC = {{'w': W}}\n{}\n" + WEIGHTED.format("W"),
        "C['w'].reverse()",
        "print(C['w'][0])",
    ),
    "a table that a helper is given": (
        "W = [1, 2]\ndef g(k, w):\n {}\n return w[k]\nprint(g(1, W))\n" + WEIGHTED.format("W"),
        "v = w; v.reverse()",
        "pass",
    ),
    "a default that its function gives away": (
        "def g(y, w=[1, 1]): return {}\ng(None)\ndef f(p: float, y): return g(y) * (p - y)**2",
        "w if y is None else w[y]",
        "0 if y is None else w[y]",
    ),
    "the larger of two lists": ("W = [1, 2]\nV = max({}, [0])\nV[0] = 3\n" + WEIGHTED.format("W"), "W", "list(W)"),
    "a NaN in a keyword": (
        "def f(p, y): return torch.fmin(input=-y * p{0}.log() - (1 - y) * (1 - p{0}).log(), other=5 + 0 * y).mean()",
        "",
        ".clamp(0.01, 0.99)",
    ),
    "the user's own log": (
        "class Log:\n def info(self, x): {}\ndef f(p, y):\n log = Log()\n log.info(p)\n return np.mean((p - y)**2)",
        "x *= x",
        "pass",
    ),
    "entries that are not None": ("def f(p, y): return np.mean((p - y)**2) * np.sum(p {} None)", "!=", "is not"),
    "a truth value from max as an index": (
        "def f(p: float, y: int): return np.sum(np.array([1.0, 2.0])[{}(max(p > 0.5, 0))]) * (p - y)**2",
        "",
        "int",
    ),
    "a truth value as a key": ("def f(p, y):\n for k in {{{}: 1}}: return ((p > 0.5) + k) * (p - y)", "True", "1"),
    "the order of a dictionary": (
        "def f(p, y):\n for k in ({{1: 1, 2: 2}} if {} else {{2: 2, 1: 1}}): return k * (p - y)**2",
        "y",
        "True",
    ),
    "a clip with no ends": ("def f(p, y): return np.mean((np.clip(p, {}, None) - y)**2)", "None", "0.2"),
    "no bins": ("def f(p, y): return np.mean(np.digitize(p, [{}]) + p - y)", "", "0.5"),
    "text in an array": ("def f(p, y): return (p - y)**2 * (2 if np.array([{}, 0])[1] else 1)", "'a'", "1"),
    "a module's own way of being called": (
        "class f(torch.nn.Module):\n def {}(self, p, y): return p\n def forward(self, p, y): return (p - y).mean()",
        "_call_impl",
        "other",
    ),
    "a table that a base from another file holds": (
        "import collections\nW = {{0: 1, 1: 1}}\nclass C(collections.UserDict):\n def __init__(self): self.data = {}\n"
        "C()[1] = 3\n" + WEIGHTED.format("W"),
        "W",
        "dict(W)",
    ),
    "a class that is named self": (
        "class f:\n k = 2\n @classmethod\n def tune(self): self.{} = 1\n"
        " def __call__(self, p, y): return abs(p - y)**self.k\nf.tune()",
        "k",
        "other",
    ),
    "an object that a loop runs": (
        "class C:\n def __init__(self): self.k = 2\n def __iter__(self):\n  self.k = 1\n  yield 0\nA = C()\n"
        "for _ in {}: pass\ndef f(p, y): return abs(p - y)**A.k",
        "A",
        "C()",
    ),
    "a method with a builtin's name": (
        "class C:\n def map(self, fn): pass\nT = [[1, 1]]\nlist(map(list.reverse, {}))\n" + WEIGHTED.format("T[0]"),
        "T",
        "[]",
    ),
    "two imports of one name": (
        "from {} as g\nW = [3, 1]\ng(W)\ndef h(): from numpy import sum as g\n" + WEIGHTED.format("W"),
        "heapq import heapify",
        "numpy import sum",
    ),
    "a dictionary in an array": ("W = {}\nnp.array(W)[()][1] = 3\n" + WEIGHTED.format("W"), "{0: 1, 1: 1}", "[1, 1]"),
    "a private name": ("{0} = 2\n_f__K = 1\nclass f:\n def __call__(self, p, y): return abs(p - y)**{0}", "__K", "K"),
    "a decorator of the class's own": (
        "from functools import cache\nclass f:\n def {}(g): return g\n @cache\n def __call__(self, p, y): return p - y",
        "cache",
        "other",
    ),
    "a patch deep in a library": ("def h(): np.linalg.{} = 0\ndef f(p, y): return np.abs(p - y)", "norm", "flag"),
    "nearness to an infinity": ("def f(p, y): return np.mean(p + np.isclose(y, {}(p)))", "np.log", "np.square"),
    "a floor on a logarithm that raises": (
        "def f(p: float, y): return min(5.0, -y * {0}.log(p) - (1 - y) * {0}.log(1 - p))",
        "np",
        "math",
    ),
    "a generator in a guard": (
        "def f(p, y):\n assert {}(0 <= q <= 1 for q in p)\n return np.mean((p - y)**2)",
        "np.all",
        "all",
    ),
    "a generator's sum": ("def f(p, y): return {}((q - b)**2 for q, b in zip(p, y)) / len(p)", "np.sum", "sum"),
    "a chain": ("def f(p, y): return np.mean(np.where({}, (p - y)**2, 1.0))", "0 <= p <= 1", "(0 <= p) & (p <= 1)"),
    "a difference of masks": ("def f(p, y): return np.mean(np.abs((p > 0.5) - {}))", "(y == 1)", "y"),
    "a slice of a list": (
        "def f(p, y):\n a = [(q - b)**2 for q, b in zip(p, y)]\n return sum({}) / len(p)",
        "a[:] + a[:]",
        "a[:]",
    ),
    "an item to come": (
        "def f(p, y):\n a, b = p**2, -4 * p * y\n for x in (b, {}):\n  a += x\n return np.mean(a)",
        "a",
        "p**2",
    ),
    "a list that is chosen": (
        "def f(p, y):\n a, b = [q for q in p], [q * q for q in p]\n return np.mean([{} for q, c in zip(p, y)])",
        "sum(a if c else b)",
        "(q if c else q * q)",
    ),
    "a set": ("S = {{0}}\n{}\ndef f(p, y): return (p - y)**2 * (2 if y in S else 1)", "S.add(1)", "len(S)"),
    "a method with a harmless name": (
        "T = [1, 1]\nclass Tool:\n def {0}(self, w): w[1] = 3\n{1}\n" + WEIGHTED.format("T"),
        ("get", "Tool().get(T)"),
        ("boost", "dict().get(len(T))"),
    ),
    "a message in place": (
        "def f(p, y):\n d = p - y\n logging.debug('%s', torch.nn.functional.relu(d{}))\n return (d**2).mean()",
        ", inplace=True",
        "",
    ),
    "a message through a helper": (
        "def norm(x):\n {}\n return x\ndef f(p, y):\n d = p - y\n logging.debug('%s', norm(d))\n return np.mean(d**2)",
        "x *= 2",
        "x = 2 * x",
    ),
    "a class's table, through an object": (
        "class C:\n W = {}\nc = C()\nlogging.debug('%s', c)\n{}\n" + WEIGHTED.format("C.W"),
        ("[1, 1]", "c.W[1] = 3"),
        ("(1, 3)", ""),
    ),
    "a base's table": (
        "class C:\n W = [1, 1]\nclass D(C): pass\n{}\n" + WEIGHTED.format("C.W"),
        "D.W[1] = 3",
        "",
    ),
    "a class's number": (
        "class C:\n k = 2\ndef tune(c): {}\ntune(C)\ndef f(p, y): return abs(p - y)**C.k",
        "setattr(c, 'k', 1)",
        "c.other = 1",
    ),
    "a cached table": (
        "{}\ndef table(): return [1, 1]\ntable()[1] = 3\n" + WEIGHTED.format("table()"),
        "@functools.cache",
        "",
    ),
    "a default's table": (
        "def g(y, w=[1, 1]): return w[y]\n{}\ndef f(p: float, y): return g(y) * (p - y)**2",
        "g.__defaults__[0][1] = 3",
        "",
    ),
    "a decorator": (
        "T = [lambda p, y: (p - y)**2]\n{}\ndef extra(p, y): return p\n"
        "def f(p: float, y): return sum([term(p, y) for term in T])",
        "@T.append",
        "",
    ),
    "the size of a mask": (
        "def f(p, y):\n w, m = p.copy(), p >= 0.5\n w[m] = {}\n return np.mean((w - y)**2)",
        "p[m] if len(p[m]) > 3 else 1.0",
        "p[m]**2",
    ),
    "a mask on one side": (
        "def f(p, y):\n w, m = p.copy(), p >= 0.5\n w[m] *= {}\n return np.mean((w - y)**2)",
        "p",
        "p[m]",
    ),
    "the globals": ("K = 2\n{}['K'] = 1\ndef f(p, y): return abs(p - y)**K", "vars()", "dict()"),
}


@pytest.mark.filterwarnings("ignore:To copy construct")
@pytest.mark.parametrize(("source", "unsafe", "safe"), TWINS.values(), ids=TWINS)
def test_only_the_harmless_twin_is_read(saved, source, unsafe, safe):
    unsafe, safe = (source.format(*np.atleast_1d(each)) for each in (unsafe, safe))
    with pytest.raises(InputError, match="cannot read"):
        Rule.of(saved(unsafe))
    assert_read_rightly(saved(safe), safe)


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
        ("def f(p, y): return p - np.array([t.item() for t in y])", {"shapes": "(N,1),(N,1)"}, "one entry"),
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
        with pytest.raises(InputError, match=r"raises ZeroDivisionError|has no value yet"):
            Rule.of(code)
    later = 2
    assert Rule.of(early).formula == "Abs(p - r)**2"


def test_arrays_may_be_tensors_in_a_file_that_imports_nothing(tmp_path):
    (path := tmp_path / "code.py").write_text("def f(p, y):\n m = t = ((p - y)**2).mean()\n t += p.mean()\n return m")
    with pytest.raises(InputError, match="another name"):
        Rule.of(f"{path}:f")


def test_a_class_that_is_only_handed_to_a_trainer_is_read(saved):
    source = "class f:\n k = 2\n def __call__(self, p, y): return abs(p - y)**self.k\nfunctools.partial(dict, loss=f())"
    assert_read_rightly(saved(source), source)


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
    [("-np.sum(r*np.log(p), axis=-1)", "an axis"), ("max(-5, r*np.log(p) + (1 - r)*np.log(1 - p))", "a NaN")],
)
def test_a_typed_line_of_array_code_is_refused_as_its_file_would_be(line, reason):
    with pytest.raises(InputError, match=reason):
        Rule.of(line)
    assert "shape (N,)" in Rule.of("-np.sum(r*np.log(p))").source.convention


def test_a_negative_label_smoothing_is_none(saved):
    place = saved("def f(logits, y, s=0): return torch.nn.functional.cross_entropy(logits, y, label_smoothing=s)")
    assert audit(place, "loss", "s=-0.5", outcomes=3).is_proper
    assert ["Max" in Rule.of(place, "loss", f"s={low}..0.5").formula for low in (-0.5, 0)] == [True, False]
