"""A function that the reader would misread is refused, and its harmless twin is read rightly."""

import pytest
from reading_reference import (
    assert_only_the_twin_is_read,
)

# Each source has a gap, with what makes it unreadable and then what makes it harmless.
TWINS = {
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
    "a mask inside a mask": (
        "def g(v, p):\n z = p.copy()\n z[p < 0.5] = {}\n return 1.0\ndef f(p, y):\n w, m = p.copy(), p > 0.5\n"
        " {}\n return np.mean(w - y)",
        ("v", "w[m] = g(p[m], p)"),
        ("0.5", "w[m] = 1.0"),
    ),
    "a type from one side of where": ("def f(p, y): return np.where(True, {}(p > 0.6), 0.0) - y", "", "float"),
    "a fixed tensor in a set": ("def f(p, y): return (p - y).mean() * ({}(torch.tensor(1)) in {{1}})", "", "int"),
    "a fixed array against None": ("def f(p, y): return (np.array([1, 2]) {} None) * p - y", "!=", "is not"),
    "an argument of a base": (
        "class f(torch.nn.modules.loss._Loss):\n def __init__(self):\n  d = {{'a': 'sum'}}\n"
        "  super().__init__(reduction=d.{}('a'))\n  self.k = len(d)\n def forward(self, p, y): return self.k * p - y",
        "pop",
        "get",
    ),
    "a decorator that is given a function": (
        "def g(h): return min\n@functools.lru_cache(maxsize={})\ndef f(p, y): return p - y",
        "g",
        "None",
    ),
    "a flag that is no type": ("def f(p, y): return (p.to(torch.float64{}) - y).mean()", ", True", ""),
    "a guard in a message's loop": (
        "def g(p):\n {}\ndef f(p, y):\n print([g(p) for _ in range(3) if p > 0.5])\n return (p - y)**2",
        "assert p > 0.5",
        "return p",
    ),
    "an item of one entry": (
        "def f(p, y): return ((np.ones((1, 1)).item() * (p - y)){}**2).mean()",
        ".mean(axis=0)",
        "",
    ),
    "a property that is only named": (
        "class f:\n def __init__(self):\n  self.k = 2\n  _ = self.g\n {}def g(self): self.k = 1\n"
        " def __call__(self, p, y): return abs(p - y)**self.k",
        "@property\n ",
        "",
    ),
    "a loop in a message that assigns": (
        "def f(p, y):\n print([0 for {} in [0.5]])\n return np.mean(p - y)",
        "p[:]",
        "q",
    ),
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
}


@pytest.mark.filterwarnings("ignore:To copy construct")
@pytest.mark.parametrize(("source", "unsafe", "safe"), TWINS.values(), ids=TWINS)
def test_only_the_harmless_twin_is_read(saved, source, unsafe, safe):
    assert_only_the_twin_is_read(saved, source, unsafe, safe)
