"""A value that the rest of its file could change is refused, and its harmless twin is read rightly."""

import pytest
from propriety import InputError, Rule
from reading_reference import (
    assert_only_the_twin_is_read,
    assert_read_rightly,
    defined,
)

WEIGHTED = "def f(p: float, y): return {}[y] * (p - y)**2\n"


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
        "print('{}'.format(T))",
        "U: list = T\nfor i, w in enumerate(U, 1): print(i, w)",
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


def test_a_class_that_is_only_handed_to_a_trainer_is_read(saved):
    source = "class f:\n k = 2\n def __call__(self, p, y): return abs(p - y)**self.k\nfunctools.partial(dict, loss=f())"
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
    "a builtin": ("K = pow(1, 2)\n{}\ndef f(p, y): return abs(p - y)**K", "def pow(a, b): return a * b", ""),
    "a walrus": ("K = 2\n[x for x in (1,) if ({})]\ndef f(p, y): return abs(p - y)**K", "K := x", "x"),
    "an argument that is named self": (
        "class C:\n def __init__(self): self.k = 2\nA = C()\ndef tune(self): self.k = 1\n{}\n"
        "def f(p: float, y): return abs(p - y)**A.k",
        "tune(A)",
        "",
    ),
    "a hook on a base": (
        "class A:\n def {}(cls): pass\nclass f(A):\n def __init__(self): pass\n def __call__(self, p, y): return p - y",
        "__init_subclass__",
        "other",
    ),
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
        "class f:\n def {}(g): return g\n @staticmethod\n def __call__(p, y): return p - y",
        "staticmethod",
        "other",
    ),
    "a patch deep in a library": ("def h(): np.linalg.{} = 0\ndef f(p, y): return np.abs(p - y)", "norm", "flag"),
    "a decorator that is built": (
        "W = [2, 1]\ndef now(h, n): h()\n@functools.{}\ndef h(): np.random.shuffle(W)\n" + WEIGHTED.format("W"),
        "partial(now, n=1)",
        "lru_cache(maxsize=1)",
    ),
    "a layer that is narrowed": (
        "L = torch.nn.BCELoss({})\nL.to(torch.bfloat16)\ndef f(p, y): return L(p, y)",
        "weight=torch.tensor(1.003)",
        "",
    ),
    "an enumeration": (
        "import enum\nW = [2, 1]\nclass E({}):\n a = 1\n def __init__(self, x): np.random.shuffle(W)\n"
        + WEIGHTED.format("W"),
        "enum.Enum",
        "",
    ),
    "another name in a class": (
        "W = np.array([1, 2])\nclass C:\n if True: w = {}\nC.w *= 4\n" + WEIGHTED.format("W"),
        "W",
        "1 * W",
    ),
    "a cached method": (
        "class C:\n @staticmethod\n {}def g(): return [1, 1]\nC.g().reverse()\n" + WEIGHTED.format("C.g()"),
        "@functools.cache\n ",
        "",
    ),
    "an object's own dictionary": (
        "class f:\n def __init__(self):\n  self.k = 2\n  self.{} = {{'k': 1}}\n"
        " def __call__(self, p, y): return abs(p - y)**self.k",
        "__dict__",
        "other",
    ),
    "a property that is added": (
        "class f:\n def __init__(self): self.k = 2\n def __call__(self, p, y): return abs(p - y)**self.k\n"
        "for c in [f]: c.{} = property(lambda s: 1, lambda s, v: None)",
        "k",
        "other",
    ),
    "a class's table, in an object that is handed on": (
        "class f:\n W = [1, 2]\n def __call__(self, p: float, y): return self.W[y] * p\n def g(self): {}\nprint(f())",
        "np.random.shuffle(self.W)",
        "print(self.W)",
    ),
    "a NumPy number": ("C = np.{}(2.0)\ndef f(p, y): return min(C, p - y)\nprint(f(0, 1))", "array", "log"),
    "a name that spells an exponent": ("def e(): return [1, 1]\nW = e()\n{}\n" + WEIGHTED.format("W"), "W[0] = 5", ""),
    "a base that is not known": (
        "import collections\nW = [2, 1]\nclass E({}):\n def g(self): np.random.shuffle(W)\n" + WEIGHTED.format("W"),
        "collections.UserDict",
        "dict",
    ),
    "a cache around another function": (
        "W = [2, 1]\ndef now(h): h()\n@functools.cache{}\ndef h(): np.random.shuffle(W)\n" + WEIGHTED.format("W"),
        "(now)",
        "",
    ),
    "another object that is named self": (
        "class C:\n k = 2\nclass T:\n def __init__(self):\n  {} = C\n  self.k = 1\nT()\n"
        "def f(p, y): return abs(p - y)**C.k",
        "self",
        "other",
    ),
    "a table in an assertion's message": ("W = [1, 2]\nassert len(W), {}\n" + WEIGHTED.format("W"), "W", "str(W)"),
    "a table in a class, under its own name": (
        "W = [1, 2]\nclass C:\n W = {}\nw = C.W\nw[1] = 3\n" + WEIGHTED.format("W"),
        "W",
        "list(W)",
    ),
    "a list that a layer keeps": (
        "W = [1, 2]\nm = torch.nn.Softmax({})\ndef f(p, y): return W[1] * (p - y).mean()",
        "W",
        "len(W)",
    ),
    "a set": ("S = {{0}}\n{}\ndef f(p, y): return (p - y)**2 * (2 if y in S else 1)", "S.add(1)", "len(S)"),
    "a method with a harmless name": (
        "T = [1, 1]\nclass Tool:\n def {0}(self, w): w[1] = 3\n{1}\n" + WEIGHTED.format("T"),
        ("get", "Tool().get(T)"),
        ("boost", "dict().get(len(T))"),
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
    "the globals": ("K = 2\n{}['K'] = 1\ndef f(p, y): return abs(p - y)**K", "vars()", "dict()"),
}


@pytest.mark.filterwarnings("ignore:To copy construct")
@pytest.mark.parametrize(("source", "unsafe", "safe"), TWINS.values(), ids=TWINS)
def test_only_the_harmless_twin_is_read(saved, source, unsafe, safe):
    assert_only_the_twin_is_read(saved, source, unsafe, safe)
