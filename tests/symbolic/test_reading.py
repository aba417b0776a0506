"""Python source becomes the formula that it computes, or is refused."""

import functools
import math
import runpy
from pathlib import Path

import numpy as np
import pytest
from float_values import in_floats
from hypothesis import given, settings
from hypothesis import strategies as st
from propriety import InputError, Rule, audit
from propriety.symbolic.parser import parse
from propriety.testing import assert_proper
from scipy import special

IMPORTS = "import math\nimport numpy as np\nimport torch\nimport torch.nn.functional as F\n"
# No generated threshold falls on one of these, so rounding cannot choose the branch.
POINTS = [(p, r) for p in (0.0731, 0.2917, 0.4639, 0.6173, 0.9371) for r in (0, 1)]


@pytest.fixture
def saved(tmp_path):
    def save(source, imports=IMPORTS):
        (tmp_path / "code.py").write_text(imports + source, "utf-8")
        return f"{tmp_path / 'code.py'}:f"

    return save


def assert_computes(rule, function):
    formula = in_floats(parse(rule.formula))
    assert [formula(p, r) for p, r in POINTS] == pytest.approx([function(p, r) for p, r in POINTS])


TESTS = st.sampled_from(["r", "not r", "r == 0", "p > 0.5", "0.2 < p <= 0.7", "p < K or r", "r and p >= 0.3"])
FORMS = ["({} + {})", "({} - {})", "{} * {}", "max({}, {})", "min({}, {})", "helper({}, b={})", "{} / (2 + abs({}))"]
FORMS += ["np.clip({}, -1, {})", "({}, {})[r]", "(math.tanh({}) - -{})", "np.where(p > K, {}, {})"]
EXPRESSIONS = st.recursive(
    st.sampled_from(
        ["p", "r", "x", "y", "K", "2", "0.25", "TABLE[r]", "math.log(p)", "-p**2", "round(4 * p)", "5 * p % 2"]
    ),
    lambda inner: (
        st.builds(str.format, st.sampled_from(FORMS), inner, inner)
        | st.builds("({} if {} else {})".format, inner, TESTS, inner)
    ),
    max_leaves=4,
)


def indented(lines):
    return [f"    {line}" for line in lines]


BLOCKS = st.recursive(
    st.builds(str.format, st.sampled_from(["x = {}", "y = {}", "x, y = y, {}", "return p + r + {}"]), EXPRESSIONS).map(
        lambda line: [line]
    ),
    lambda inner: (
        st.builds(list.__add__, inner, inner)
        | st.builds(lambda test, a: [f"if {test}:", *indented(a)], TESTS, inner)
        | st.builds(lambda test, a, b: [f"if {test}:", *indented(a), "else:", *indented(b)], TESTS, inner, inner)
        | st.builds(
            lambda test, jump, a: ["for k in (1, 0.5):", *indented([f"if {test}: {jump}", *a, "y = y + k"])],
            st.sampled_from(["p < k", "r == 1 and p < k"]),
            st.sampled_from(["break", "continue"]),
            inner,
        )
    ),
    max_leaves=5,
)
PREAMBLE = "K = 0.4\nTABLE = {0: -1, 1: 3}\ndef helper(a, c=3, b=1):\n    x = a * c\n    return x - b\ndef f(p, r):\n"


@settings(max_examples=120)
@given(BLOCKS)
def test_a_generated_program_computes_its_translation(saved, block):
    body = indented(["x, y = p - r, 1", *block, "return x - 2 * y + p * r"])
    place = saved(PREAMBLE + "\n".join(body), "import math\nimport numpy as np\n")
    assert_computes(Rule.of(place, scale=1), runpy.run_path(place.removesuffix(":f"))["f"])


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"pr()[]{},:.=+-*/<~@ \n", "    ", "f", "np.", "log", "sum", "if ", "1", "0", "''"])))
def test_scrambled_code_is_read_or_refused(saved, parts):
    try:
        rule = Rule.of(saved("def f(p, r):\n    return (p - r) * " + "".join(parts)))
    except InputError as error:
        assert "cannot read" in str(error) or "formula" in str(error)
    else:
        assert parse(rule.formula).symbols == {"p", "r"}


@pytest.mark.parametrize(
    ("source", "meaning"),
    [
        ("def f(p, r):\n return np.mean((p - r)**2)", lambda p, r: (p - r) ** 2),
        ("def f(p, r):\n return sum(abs(a - b) for a, b in zip(p, r)) / len(p)", lambda p, r: abs(p - r)),
        ("def f(p, r):\n return F.binary_cross_entropy(p, r.float())", lambda p, r: -math.log(p if r else 1 - p)),
        ("def f(p, r):\n return F.huber_loss(p, r, delta=0.25)", lambda p, r: special.huber(0.25, p - r)),
        ("def f(p, r):\n return (p.clamp(min=0.1) - r).pow(2).sum()", lambda p, r: (max(p, 0.1) - r) ** 2),
        ("def f(p, r):\n if not 0 <= p <= 1:\n  raise ValueError\n return p * r", lambda p, r: p * r),
        (
            "class f(torch.nn.Module):\n def __init__(self, k=3):\n  super(f, self).__init__()\n  self.k = k\n"
            " def forward(self, probs, targets):\n  return (probs - targets).abs() ** self.k",
            lambda p, r: abs(p - r) ** 3,
        ),
    ],
)
def test_arrays_guards_and_modules(saved, source, meaning):
    assert_computes(Rule.of(saved(source)), meaning)


@pytest.mark.parametrize(
    "source",
    [
        "for cut, win in (0.9, 3), (0.6, 2):\n  if p >= cut:\n   break\n else:\n  return 0\n return win if r else -win",
        "if r:\n  key = 'right'\n else:\n  key = 'wrong'\n return {'right': 1, 'wrong': -2}[key] * p",
        "win, lose = {0: (1, 0), 1: (2, -2)}[p > 0.5]\n return win if r else lose",
        "import bisect\n return (0, 2, 5)[bisect.bisect([0.25, 0.5], p)] * (2 * r - 1)",
        "match r:\n  case 0 if p > 0.5:\n   return -1\n  case 1 | 0 if p > 0.2:\n   return p\n  case _:\n   return 0",
        "p = float(p)\n return (p or 0.5) * r",
        "e = p - r\n c = e.copy()\n c[e > 0] *= 3\n return (c * e).mean()",
    ],
)
def test_a_scalar_program_computes_its_translation(saved, source):
    place = saved(f"def f(p, r):\n {source}", "import numpy as np\n")
    function = runpy.run_path(place.removesuffix(":f"))["f"]
    assert_computes(Rule.of(place), (lambda p, r: function(np.array([p]), r)) if "copy" in source else function)


BATCHES = [
    "def f(ps, r):\n if not ps or len(ps) != len(r):\n  return 0.0\n t = 0.0\n for p, y in zip(ps, r):\n"
    "  if p < 0.1:\n   continue\n  t -= (p - y)**2\n return t / len(ps)",
    "def f(ps, r):\n o = []\n for i in range(len(ps)):\n  o.append(ps[i] if r[i] else 1 - ps[i])\n return sum(o)",
    "def f(ps, r):\n if any(p < 0 or p > 1 for p in ps):\n  raise ValueError\n"
    " return sum([abs(p - r[i]) for i, p in enumerate(ps)])",
    "def f(ps, r):\n ps, r = np.array(ps), np.array(r)\n assert np.all((0 <= ps) & (ps <= 1)) and ps.ndim == 1\n"
    " return np.dot(r, np.select([ps < 0.3, ps < 0.6], [0, ps], 2)) / ps.shape[0]",
    "class A:\n K = 3\n def __init__(self, a):\n  self.a = a\n"
    " def loss(self, p, r):\n  return self.a * (p - r)**self.K\n"
    "class B(A):\n K = 2\n def __init__(self):\n  super().__init__(5)\n"
    " def loss(self, p, r):\n  return super().loss(p, r) + A.K\n"
    "def f(ps, r):\n b = B()\n return sum(b.loss(p, y) * {1: 2}.get(y, 7) for p, y in zip(ps, r))",
]


@pytest.mark.parametrize("source", BATCHES)
def test_a_batch_of_one_computes_its_translation(saved, source):
    place = saved(source, "import numpy as np\n")
    function = runpy.run_path(place.removesuffix(":f"))["f"]
    assert_computes(Rule.of(place, report="ps"), lambda p, r: function([p], [r]))


@pytest.mark.parametrize(
    ("guard", "scale", "legal"),
    [
        ("assert 50 <= p <= 99", 100, "from 50 to 99"),
        ("assert p in (0.125, 0.25, 0.75)", 1, "among 0.125, 0.25, 0.75"),
        ("assert all([p >= 0.2, p <= 0.8])", 1, "from 0.2 to 0.8"),
        ("assert 0.2 < p < 0.9", 1, "from 0.2 to 0.9"),
    ],
)
def test_guards_give_the_legal_reports_and_the_lie_passes_them(saved, guard, scale, legal):
    place = saved(f"def f(p, r):\n {guard}\n return abs(p - {scale} * r)", "")
    found, function = audit(place, scale=scale), runpy.run_path(place.removesuffix(":f"))["f"]
    assert str(found.rule.reports) == legal
    belief, report = (float(x * scale) for x in (found.witness.belief, found.witness.report))
    lie, honesty = (function(x, 0) * (scale - belief) + function(x, 1) * belief for x in (report, belief))
    assert lie < honesty
    with pytest.raises(InputError, match="raises an exception"):
        audit(place, scale=scale, reports=f"0..{scale}")


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("def f(p, r):\n return (p - r)**2 + np.random.rand()", "line 6.*numpy.random.rand"),
        ("def f(p, r):\n return 1 - (p * r).sum() / (p + r).sum()", "each forecast on its own"),
        ("def f(p, r):\n return np.sqrt(np.mean((p - r)**2))", "each forecast on its own"),
        ("def f(p, r):\n return (p.mean() - r)**2", "rest of its batch"),
        ("def f(p, r):\n assert p != 0.5\n return p * r", "raises an exception on"),
        ("def f(p, r):\n assert 0 <= p <= 10\n return p * r", "--scale 10"),
        ("def f(p, r):\n assert isinstance(p, int)\n return p * r", "--step 1"),
        ("def f(p, r):\n t = 0\n for a, b in zip(p, r):\n  t += a * b + t\n return t", "one example to another"),
        ("def f(p, r):\n t = 0\n for a, b in zip(p, r):\n  t = a * b\n return t", "one example to another"),
        ("def f(p, r):\n for a, b in zip(p, r):\n  return a * b", "stop early"),
        ("def f(p, r):\n t = []\n for a, b in zip(p, r):\n  if b:\n   t.append(a)\n return t", "filled by a loop"),
        ("def f(p, r):\n return p * r if len(p) > 50 else r - p", "size of the batch"),
        ("def f(p, r):\n return p * r, p - r", "several values"),
        ("from m import B\nclass f(B):\n def forward(self, p, r):\n  return p * r", "only one base"),
        ("def f(p, r):\n a = p - r\n b = a\n b *= 2\n return a", "another name"),
        ("def f(p, r):\n return (p > 0.5) + (r > 0.5)", "truth values"),
        ("def f(p, r):\n try:\n  p = float(p)\n except ValueError:\n  return 0\n return p * r", "kind of statement"),
        ("def f(p, r):\n return {'reward': p * r, 'right': r}", "several values"),
        ("def f(p, r):\n key = 'a' if r else 'b'\n return {'a': 1, 'b': 2}[key] * p", "number is needed"),
        ("def f(p, r):\n while p:\n  pass", "kind of statement"),
        ("def f(p, r):\n return f(p, r)", "calls itself|too many"),
        ("def f(p, r):\n" + "".join(f" if p * r > {k}e-3: p = p + 1\n" for k in range(60)), "too many"),
        ("K = 1\nK = 2\ndef f(p, r):\n return K * p * r", "K is not simply"),
        ("T = [1, 2]\nT[0] = 5\ndef f(p, r):\n return T[r] * p", "could change T"),
        ("T = [1, 2]\nU = T\nU[0] = 5\ndef f(p, r):\n return T[r] * p", "could change T"),
        ("T = [1, 2]\nchange(T)\ndef f(p, r):\n return T[r] * p", "could change T"),
        ("K = 1\nglobals().update(K=2)\ndef f(p, r):\n return K * p * r", "globals"),
        ("def f(prob, r):\n return F.binary_cross_entropy_with_logits(prob, r)", "--scale logit"),
        ("def f(p, r):\n return (1 / (1 + math.exp(-p)) - r)**2", "--scale logit"),
        ("def f(p, r):\n return (min(p, 100) / 100 - r)**2", "--scale 100"),
        ("def f(p, r):\n if not p:\n  raise ValueError\n return np.mean(p * r)", "truth of a whole batch"),
        ("def f(p, r):\n return np.mean([(x - r)**2 for x in p])", "every outcome"),
        ("def f(p, r):\n z = zip(p, r)\n return sum(a * b for a, b in z)", "only once"),
        ("def f(p, r):\n t = []\n u = t\n for a, b in zip(p, r):\n  t.append(a)\n return sum(u)", "start empty"),
        ("from m import MODE\ndef f(p, r):\n return p * r if MODE == 'a' else r - p", "not known"),
        ("import m\ndef f(p, r):\n return p * r if m.EPS is None else r - p", "not known"),
        ("import m\ndef f(p, r):\n return p * r if m.FLAG else r - p", "number is needed"),
        ("def f(p, r):\n if isinstance(p, list):\n  assert p > 0.6\n return p * r", "isinstance"),
        ("def f(p, r):\n assert isinstance(p, (int, np.integer))\n return p * r", "--step 1"),
        ("def f(p, r):\n return {'right': r, 'brier': (p - r)**2}", "several values"),
        ("def f(p, r):\n w = np.ones_like(r)\n w[p > 0.5] = 0.5\n return w * p * r", "whole numbers"),
        (
            "class f:\n def __init__(self, k=1):\n  if isinstance(k, int):\n   self.k = k\n  else:\n   self.k = 2\n"
            " def __call__(self, p, r):\n  return abs(p - r)**self.k",
            "cannot read 'isinstance",
        ),
        (
            "from dataclasses import dataclass\n@dataclass\nclass A:\n k: int = 1\n"
            " def __call__(self, p, r):\n  return abs(p - r)**self.k\nclass f(A):\n k = 2",
            "has a decorator",
        ),
        ("class A:\n pass\nclass f(A):\n def __call__(self, p, r):\n  return super(A, self).g(p, r)", "own class"),
        ("def f(p, r):\n return p * [b for b in r]", "number is needed"),
        ("def f(p, r):\n if not r:\n  raise ValueError\n return np.mean(p * r)", "whole batch"),
        ("def f(p, r):\n return np.mean([a for a in p] + [b for b in r])", "number is needed"),
        ("def f(p, r):\n w = np.ones_like(p)\n v = w\n v += r\n return w * p", "another name"),
        ("def f(p, r):\n return np.sum(p * r) / (len(p) + 1)", "size of the batch"),
        ("def f(p, r):\n return (p > 0.5) * (r == 1) + (p > 0.8) * (r == 1)", "truth values"),
        ("def f(y, t):\n return (y - t)**2", "--report"),
        ("@other\ndef f(p, r):\n return p * r", "decorator"),
        ("def f(a, b):\n return a * b", "--report"),
        ("def f(p, r, k):\n return k * p * r", "--param k"),
        ("def g(p, r):\n return p * r", "does not define f"),
        ("def f(p, r:", "not Python"),
        ("#" * 2**20, "limit"),
    ],
    ids=lambda text: text[:40],
)
def test_what_is_not_known_is_refused(saved, source, reason):
    with pytest.raises(InputError, match=reason):
        Rule.of(saved(source))


@pytest.mark.parametrize(
    "command",
    [
        "run table.csv --outcome outcome --out code.py --rule",
        "run table.csv --outcome outcome --html code.py --rule",
        "attack --out code.py",
    ],
)
def test_no_command_writes_over_the_code(saved, propriety_command, command):
    place = saved("def f(p, r):\n return (p - r)**2")
    Path("table.csv").write_text("a,b,outcome\n0.2,0.7,1\n0.4,0.9,0\n", "utf-8")
    assert propriety_command(*command.split(), place).status == 2
    assert "def f" in Path("code.py").read_text("utf-8")
    assert propriety_command(*command.replace("code.py", "other.txt").split(), place).status == 0


def test_the_file_is_not_run_or_overwritten(saved, propriety_command):
    place = saved("open('ran', 'w')\ndef f(p, r):\n return (p - r)**2")
    assert propriety_command("audit", place).status == 0
    assert not Path("ran").exists()
    assert propriety_command("audit", place, "--certificate", "code.py").status == 2
    assert "def f" in Path("code.py").read_text("utf-8")


def test_code_works_wherever_a_rule_does(saved, propriety_command):
    place = saved("def f(confidence, correct):\n return 1 - (confidence - correct)**2")
    done = propriety_command("audit", place, "--json", "--certificate", "proof.json", "--html", "page.html")
    assert (done.json["properness"], done.json["source"]["report"]) == ("strictly proper", "confidence")
    assert propriety_command("check", "proof.json").status == 0
    assert propriety_command("bounds", place).status == 0
    Path("table.csv").write_text("a,b,outcome\n0.2,0.7,1\n0.4,0.9,0\n", "utf-8")
    command = "run", "table.csv", "--outcome", "outcome", "--json", "--rule"
    read, typed = (propriety_command(*command, rule).json for rule in (place, "1 - (p - r)^2"))
    assert read["learner_loss"] == typed["learner_loss"] != 0


def log_loss(p, y, missed=1):
    return -np.mean(missed * y * np.log(p) + (1 - y) * np.log1p(-p))


def test_a_live_function():
    assert_proper(log_loss, strictly=True)
    assert_proper(lambda p, r: (p - r) ** 2, strictly=True)
    with pytest.raises(AssertionError, match=r"log_loss \(missed=2\).*improper"):
        assert_proper(log_loss, parameters={"missed": 2})


def test_a_live_table_of_bins():
    middles = [0.1, 0.3, 0.5, 0.7, 0.9]
    assert audit(lambda p, y: (middles[min(int(p * 5), 4)] - y) ** 2).properness == "proper"


def test_a_method_and_a_branch_in_init(saved):
    place = saved(
        "class f:\n def __init__(self, w=1):\n  self.w = w\n  if w < 1:\n   self.w = 1\n"
        " def loss(self, p, r):\n  return self.w * r * (1 - p)**2 + (1 - r) * p**2"
    )
    verdicts = [audit(f"{place}.loss", parameters={"w": w}).properness for w in (0.5, 2)]
    assert verdicts == ["strictly proper", "improper"]
    with pytest.raises(InputError, match="one value"):
        audit(f"{place}.loss", parameters=["w=0.5..3"])


def test_a_wrapper_is_read_and_not_what_it_wraps():
    @functools.wraps(log_loss)
    def wrapper(p, y):
        return (1 + y) * (p - y) ** 2

    assert audit(wrapper).properness == "improper"


@pytest.mark.parametrize(
    ("formula", "roles", "verdict"),
    [
        ("(x - 100*y)^2", {"report": "x", "outcome": "y", "scale": 100}, "strictly proper"),
        ("(x - 100*y)^2", {"report": "x", "outcome": "y", "scale": 10}, "improper"),
        ("(sigmoid(z) - r)^2", {"report": "z", "scale": "logit"}, "strictly proper"),
        ("(sigmoid(2*z) - r)^2", {"report": "z", "scale": "logit"}, "improper"),
        ("q = p if r else 1 - p; -log(q)", {}, "strictly proper"),
        ("q = p if r else 1 - p; -log(np.clip(q, 0.01, 0.99))", {}, "proper"),
        ("(round(p, 1) - r)^2", {}, "proper"),
        ("(floor(10*p)/10 - r)^2", {}, "improper"),
    ],
)
def test_typed_formulas_have_the_same_freedoms(formula, roles, verdict):
    assert audit(formula, "loss", **roles).properness == verdict


def test_the_lie_is_also_given_in_the_authors_units():
    found = audit("(1 + r)*(x/100 - r)^2", report="x", scale=100)
    sentence = f"reporting x = {100 * found.witness.report} "
    assert sentence in str(found)
    with pytest.raises(AssertionError, match=sentence):
        assert_proper(found.rule)


def test_an_argument_may_be_called_logit(saved):
    place = saved("def f(logit, y):\n return F.binary_cross_entropy_with_logits(logit, y)")
    assert audit(place, scale="logit").properness == "strictly proper"


def test_a_parameter_may_set_the_rounding(propriety_command):
    assert propriety_command("audit", "(round(p*n)/n - r)^2", "--param", "n=4", "--verdict-only").status == 0
    assert propriety_command("audit", "(round(p*4)/4 - r)^2", "--param", "n=4").status == 2


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["np.where((p > 0.5) ^ (r == 1), 1, 0)"], "exclusive or"),
        (["q = p; (q - r)^2 # Brier\n + p"], "comment"),
        (["(int(p) - r)^2", "--decisions=0..10"], "plain formula"),
        (["(round(p, 3) - r)^2"], "more than 250 pieces"),
        (["(pi - r)^2", "--report", "pi"], "constant"),
    ],
)
def test_a_typed_formula_with_two_meanings_is_refused(propriety_command, arguments, reason):
    done = propriety_command("audit", *arguments)
    assert done.status == 2
    assert reason in done.err


@pytest.mark.parametrize("formula", ["int(round(p) == r)", "([0.125, 0.375, 0.625, 0.875][min(int(4*p), 3)] - r)^2"])
def test_a_rounding_inside_a_condition_has_a_page(propriety_command, formula):
    assert propriety_command("audit", formula, "--html", "page.html").status == 0
    assert "<strong>Proper</strong>" in Path("page.html").read_text("utf-8")
