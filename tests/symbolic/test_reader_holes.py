"""Code that a plain reading would get wrong is refused. Each case is called, to show that it would."""

import ast
import linecache
import runpy

import numpy as np
import pytest
from propriety import InputError, Rule
from reading_reference import CHANCES, LABELS, OUTCOMES, ROWS, assert_agrees, defined, framework

ONE_FORECAST, MANY_FORECASTS = ("(K,),()", (ROWS[2], 0)), ("(N,K),(N,)", (ROWS, LABELS))
BINARY = "(N,),(N,)", (CHANCES, OUTCOMES)


@pytest.fixture
def saved(tmp_path):
    def save(source, imports="import math\nimport numpy as np\n"):
        (tmp_path / "code.py").write_text(imports + source, "utf-8")
        return f"{tmp_path / 'code.py'}:f"

    return save


@pytest.mark.parametrize(
    ("source", "call", "plain_reading", "reason"),
    [
        (
            "def f(p, y):\n t = p.copy()\n t[p > 0.1] = p[p > 0.1] / p[p > 0.1].sum()\n return t[y]",
            ONE_FORECAST,
            lambda p, y: p[y],
            "mask",
        ),
        (
            "def f(p, y):\n found = []\n for row, k in zip(p, y):\n  for q in row:\n   found.append((q - row[k])**2)\n"
            " return math.sqrt(sum(found))",
            MANY_FORECASTS,
            lambda p, y: np.linalg.norm(p - p[np.arange(len(y)), y, None], axis=1).sum(),
            "one number for each",
        ),
        (
            "def f(p, y):\n hit = p[np.arange(len(y)), y]\n t = hit\n for k in range(p.shape[1]):\n  t += p[:, k]**2\n"
            " return t - 3 * hit",
            MANY_FORECASTS,
            lambda p, y: (p**2).sum(1) - 2 * p[np.arange(len(y)), y],
            "fixed number",
        ),
        (
            "def f(p, y):\n w = np.ones_like(p)\n def g(): return w * (p - y)**2\n w[y == 1] = 2\n return g()",
            BINARY,
            lambda p, y: (p - y) ** 2,
            "kind of statement",
        ),
        (
            "def f(p, y):\n a = p**2\n b = a if y == 0 else 2 * p\n b *= 2\n return a.sum() - 2 * p[y]",
            ONE_FORECAST,
            lambda p, y: (p**2).sum() - 2 * p[y],
            "another name",
        ),
        (
            "class A:\n def __init__(self): self.k = 2\n @property\n def k(self): return self.half\n @k.setter\n"
            " def k(self, k): self.half = k / 2\ndef f(p, y): return abs(p - y)**A().k",
            BINARY,
            lambda p, y: (p - y) ** 2,
            "not simply a method",
        ),
    ],
    ids=["a sum under a mask", "a flattened list", "a shared total", "a closure", "a chosen array", "a property"],
)
def test_hidden_sharing_is_refused(saved, source, call, plain_reading, reason):
    place, (shapes, arguments) = saved(source), call
    assert defined(place)(*arguments) != pytest.approx(plain_reading(*arguments))
    with pytest.raises(InputError, match=reason):
        Rule.of(place, shapes=shapes)


@pytest.mark.parametrize(
    "source",
    [
        "T = [[1], [1]]\nfor row in T: row[0] = 2\ndef f(p, y): return abs(p - y)**T[y][0]",
        "T = [1, 1]\nU = {'a': T}\nU['a'][1] = 2\ndef f(p, y): return abs(p - y)**T[y]",
        "T = [1, 1]\nU, V = T, T\nU[1] = 2\ndef f(p, y): return abs(p - y)**T[y]",
        "T = {'a': [2, 1]}\nU = T['a']\nU.reverse()\ndef f(p, y): return abs(p - y)**T['a'][y]",
        "W = np.array(1.0)\ndef g(): return W\ndef f(p, y):\n w = g()\n w *= 2\n return abs(p - y)**W",
        "def f(p, y, k=1):\n print(k := 2)\n return abs(p - y)**k",
        "def f(p, y): return abs(p - y)**(1 if np.array([0]) else 2)",
        "def f(p, y): return abs(p - y)**(3 - (np.array([False, True])[y] + (np.abs(p) > 0)))",
    ],
)
def test_an_exponent_that_only_looks_like_1_is_refused(saved, source):
    place = saved(source)
    assert defined(place)(0.25, 1) == 0.75**2
    with pytest.raises(InputError, match="cannot read"):
        Rule.of(place)


def test_a_table_may_be_looked_at_under_another_name(saved):
    place = saved("T = {'k': 2}\nK = T['k']\ndef f(p, y): return pow(p - y, K)")
    assert Rule.of(place).formula == "(p - r)**2"


def test_a_demonstration_at_the_end_of_a_file_changes_nothing(saved):
    source = "T = [2, 2]\nclass f:\n def __call__(self, p, y): return abs(p - y)**T[y]\n"
    place = saved(source + "if __name__ == '__main__':\n loss = f()\n loss.__call__(T[0], 1)")
    assert_agrees(Rule.of(place), (CHANCES - OUTCOMES) ** 2)


def test_a_parameter_has_an_effect_if_giving_it_at_all_has_one(saved):
    place = saved("def f(p, y, cap=None, unused=0): return (p - y)**2 if cap is None else abs(p - y)")
    assert Rule.of(place, parameters={"cap": 3, "unused": 3}).source.idle == ("unused",)


def test_a_forward_that_init_replaces_is_refused(saved):
    place = saved(
        "class f(torch.nn.Module):\n def __init__(self):\n  super().__init__()\n  self.forward = self.other\n"
        " def forward(self, p, y): return (p - y)**2\n def other(self, p, y): return abs(p - y)",
        "import torch\n",
    )
    with pytest.raises(InputError, match="which is a method"):
        Rule.of(place)
    framework("torch")
    assert defined(place)()(0.25, 1) == 0.75


def test_a_live_object_is_read_from_what_calling_it_runs():
    class Aliased:
        def forward(self, p, y):
            return (p - y) ** 2

        def other(self, p, y):
            return abs(p - y)

        __call__ = other

    assert_agrees(Rule.of(Aliased()), Aliased()(CHANCES, OUTCOMES))


@pytest.mark.parametrize("hit", ["float(p[y])", "math.sqrt(p[y]**2)", "p[y].item()", "torch.tensor([p[y], 0])[0]"])
@pytest.mark.filterwarnings("ignore:Converting a tensor")
def test_a_plain_number_made_of_a_tensor_is_a_stopped_gradient(saved, hit):
    source, imports = "def f(p, y): return (p**2).sum() - 2 * {}", "import math\nimport torch\n"
    assert Rule.of(saved(source.format("p[y]"), imports)).is_categorical
    with pytest.raises(InputError, match="gradient"):
        Rule.of(place := saved(source.format(hit), imports))
    p = framework("torch").tensor(ROWS[0], requires_grad=True)
    defined(place)(p, 0).backward()
    assert p.grad.numpy() == pytest.approx(2 * ROWS[0])  # The outcome has no part in it.


def test_plain_numbers_are_harmless_without_tensors(saved):
    imports = "import math\nimport numpy as np\nimport torch\n"
    assert Rule.of(saved("def f(p, y): return float(np.sum(p**2)) - 2 * p[y]", imports)).is_categorical
    source = "def f(p, y): return {}(p - y) + float(p)"
    assert Rule.of(saved(source.format("abs"), imports)).source.convention.startswith("one probability")
    with pytest.raises(InputError, match="gradient"):
        Rule.of(saved(source.format("torch.abs"), imports))


def test_code_is_not_said_to_take_arrays_that_it_cannot_take(saved):
    place = saved("def f(p, y): return np.sum(y * math.log(p))")
    with pytest.raises(TypeError):
        defined(place)(CHANCES, OUTCOMES)
    with pytest.raises(InputError, match="only one number"):
        Rule.of(place)
    assert Rule.of("np.sum(r*log(p))").formula == "r*log(p)"


def test_one_hot_code_must_say_whether_it_takes_a_batch_if_that_changes_the_rule(saved):
    place = saved("def f(p, y): return np.mean(p**2) - 2 * np.sum(p * y) / len(p)")
    with pytest.raises(InputError, match="one forecast or a batch"):
        Rule.of(place, outcomes=3)
    function, hot = defined(place), np.eye(3)[LABELS]
    assert_agrees(Rule.of(place, outcomes=3, shapes="(N,K),(N,K)"), function(ROWS, hot))
    assert_agrees(Rule.of(place, outcomes=3, shapes="(K,),(K,)"), list(map(function, ROWS, hot)))
    assert Rule.of(saved("def f(p, y): return -np.sum(y * np.log(p)) / len(y)"), outcomes=3).is_categorical


@pytest.mark.parametrize(("old", "new"), [("2 *", "3 *"), ("1 - q", "q - 1"), ("+ 0", "- 0"), ("q > 0", "q < 0")])
def test_a_live_function_must_be_what_its_file_now_says(tmp_path, old, new):
    source = "def g(q): return 2 * (1 - q) + 0 if q > 0 else 2\ndef f(p, y): return sum(q**2 for q in p) + g(p[y])\n"
    (path := tmp_path / "edited.py").write_text(source, "utf-8")
    function = runpy.run_path(str(path))["f"]
    assert Rule.of(function).is_categorical
    path.write_text(source.replace(old, new), "utf-8")
    linecache.clearcache()
    with pytest.raises(InputError, match="changed since"):
        Rule.of(function)


def test_an_assertion_that_pytest_has_rewritten_is_no_change():
    def guarded(p, y):
        assert 0.25 <= p <= 0.75
        return (p - y) ** 2

    assert str(Rule.of(guarded).reports) == "from 0.25 to 0.75"


def test_a_function_from_a_notebook_is_no_change(tmp_path):
    (path := tmp_path / "cell.py").write_text("import math\ndef f(p, y): return -math.log(p[y])\n", "utf-8")
    names = {}
    for statement in ast.parse(path.read_text("utf-8")).body:  # This is how IPython runs a cell.
        exec(compile(ast.Module([statement], []), str(path), "exec"), names)
    assert Rule.of(names["f"]).formula == "-log(p[y])"
