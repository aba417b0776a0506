"""Draw random programs, read each, and compare the formula with real calls.

The programs lean on what makes Python differ from a formula: truth values, integers, second names for an array, changes
in place, loops, and NaN at a certain report. `python tests/drawn_programs.py SECONDS [SEED]` prints each misread one.
"""

import math
import random
import re
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np
from propriety import InputError, Rule
from propriety.symbolic.calling.formulas import loss_at
from reading_reference import maker

# In a template, X is a number or an array, B is a condition, C is a constant, V is a variable, and m is the library.
CONSTANTS = ["0", "1", "2", "3", "-1", "0.5", "0.25", "0.75", "1.0", "1.5", "-2.5", "True"]
NUMBERS = """(X + X); (X - X); (X * X); (X * X); (X / X); (X / C); (X + C); (C - X); (C * X); (X ** 2); (X ** C)
    (-X); abs(X); (X // C); (X % C); (B * X); (X + B); B; (1 - B); (B + B); (B * B); m.log(X); m.sqrt(X); m.exp(X)
    (C ** X); m.floor(X); m.log1p(X); (y * m.log(p)); ((1 - y) * m.log(1 - p)); (p * m.log(p)); (y / p)"""
CONDITIONS = "(X > X); (X >= C); (X < C); (X <= X); (X == C); (X != C); (y == 1); (p > 0.5); (p > 0); (B != B)"
STATEMENTS = "V = X; V = X; V = X; V = V; V = B; V += X; V *= X; V -= C; V /= C; V, V = X, V; V = V = X; V = helper(V)"

SINGLE = """(X if B else X); (X if y else X); max(X, X); min(X, C); max([X, C, X]); int(X); float(X); round(X); bool(X)
    round(X, 1); (B and X); (X or X); [X, X][y]; (X, X)[B]; {0: X, 1: X}[y]; {1: X}.get(y, C); sum([X, X]); pow(X, 2)
    sum(X * k for k in (1, 2)); TABLE[y]"""
SINGLE_CONDITIONS = "(not B); (B and B); (B or B); (C < X <= X); (X in (0, 1)); (B & B); (B | B); (not X)"
SINGLE_STATEMENTS = """if B:|    S; if B:|    S|else:|    S; if B:|    return X; for k in (1, 2):|    V += k * X
    for k in (0.25, 0.5):|    if p > k:|        break|    S; for k in (X, X):|    V = k; if B:|    S|elif B:|    S"""

ARRAYS = """m.where(B, X, X); m.where(B, X, C); m.where(B, C, C); m.maximum(X, X); m.minimum(X, X); m.clip(X, C, C)
    m.abs(X); m.sign(X); m.square(X); m.round(X); m.zeros_like(X); m.ones_like(X); m.fmax(X, X); m.fmin(X, X); X[:]
    m.asarray(X); m.add(X, X); m.multiply(X, X); m.ceil(X); X.reshape(-1); X.clip(C, C); X[:, None][:, 0]"""
ARRAY_CONDITIONS = "(~B); (B & B); (B | B); m.logical_not(X); m.logical_and(X, X); m.logical_or(X, B); m.isclose(X, X)"
IN_PLACE = "V[B] = C; V[B] *= C; V[B] += C; V = B|a[V] = b[V]; V[y == 1] = p[y == 1]; V = change(V); change(V)"
OF_NUMPY = "X.astype(float); X.astype(int); X.astype(bool); X.copy(); m.array(X); X.astype(X.dtype); m.power(X, C)"
OF_TORCH = """X.float(); X.double(); X.long(); X.bool(); X.clone(); X.to(X); X.type_as(X); X.clamp(min=C); m.relu(X)
    m.xlogy(X, X); m.max(X, X); m.sigmoid(X); X.view(-1); X.eq(C); F.mse_loss(X, X, reduction='none'); X.pow(C)
    F.binary_cross_entropy(p, y.double(), reduction='none'); F.l1_loss(X, X, reduction='none'); X.contiguous()"""
TOTALS = "X; X.mean(); X.sum(); X.sum() / len(p); m.mean(X) + m.mean(X); C * m.mean(X) + C; sum(X) / len(y)"

LOOPS = """total = 0|for p, y in zip(ps, ys):|    S|    total += X|return total / len(ps)
    out = []|for p, y in zip(ps, ys):|    S|    out.append(X)|return sum(out) / len(out)
    total = 0|for i, p in enumerate(ps):|    y = ys[i]|    if B:|        continue|    total -= X|return total
    out = []|for p, y in zip(ps, ys):|    if B:|        out.append(X)|    else:|        out.append(X)|return out
    total = 0|for i in range(len(ps)):|    p, y = ps[i], ys[i]|    S|    total += X|return total
    return [X for p, y in zip(ps, ys)]; return sum(X for p, y in zip(ps, ys))
    return np.mean([X for p, y in zip(ps, ys)])
    out = np.array([X for p, y in zip(ps, ys)])|out *= C|return out + np.array([X for p, y in zip(ps, ys)])"""

# Over K outcomes, y is one-hot, and R is a number for each row.
OVER_CLASSES = "m.cumsum(p, 1); m.cumsum(y, 1); m.cumsum(p - y, 1); R[:, None]; (X - R[:, None]); (X / R[:, None])"
ROWS = """X.sum(1); X.sum(-1); X.mean(1); X[:, 0]; X[:, -1]; X[:, :-1].sum(1); X[:, :-1].mean(1)
    X[m.arange(len(p)), label]
    (R + R); (R * R); (R - C); m.log(R); m.linalg.norm(X, 2, 1); m.amax(p, 1); m.argmax(p, 1); (m.argmax(p, 1) == label)
    m.where(label == 0, R, R); (R / p.shape[1]); label; (X * y).sum(1); m.where(R > C, R, R)"""
AT_A_CLASS = "V[m.arange(len(p)), label] = C; V[m.arange(len(p)), label] -= C; V[:, 0] = C; V[:, -1] *= C"

HELPERS = "TABLE = (0.25, 2)\ndef helper(x):\n    return x\ndef change(x):\n    x += 1\n    return x\n"
IMPORTS = {"math": "import math as m", "numpy": "import numpy as m", "jax": "import jax.numpy as m"}
IMPORTS["torch"] = "import torch as m, torch.nn.functional as F"
# These are floats, so that a report which lies on a threshold does so in the code too.
REPORTS = [Fraction(k, 64) for k in (0, 64, 32, 16, 48, 5, 19, 29, 39, 59)]
BINARY = [((1 - p, p), y) for p in REPORTS for y in (0, 1)]
OVER_THREE = [((p * Fraction(3, 4), p / 4, 1 - p), y) for p in REPORTS for y in (0, 1, 2)]


def choices(*texts):
    return [each.strip() for text in texts for each in re.split(r"[;\n]", text)]


@dataclass
class Style:
    """One way of writing code: its library, its arguments, and the templates for each placeholder."""

    library: str
    shapes: str
    bodies: list
    templates: dict
    arguments: str = "p, y"
    has_lists: bool = False


def single(library, **others):
    on_numpy = ["m.where(B, X, X); m.clip(X, C, C); m.maximum(X, X); m.sign(X); m.float64(X)"] * (library == "numpy")
    return {
        "X": choices(NUMBERS, SINGLE, *on_numpy),
        "B": choices(CONDITIONS, SINGLE_CONDITIONS),
        "S": choices(STATEMENTS, SINGLE_STATEMENTS.replace("if B:|    return X;", "")),
    } | others


def on_arrays(library):
    return {
        "X": choices(NUMBERS, ARRAYS, OF_TORCH if library == "torch" else OF_NUMPY),
        "B": choices(CONDITIONS, ARRAY_CONDITIONS),
        "S": choices(STATEMENTS, *[IN_PLACE] * (library != "jax")),
    }


def over_classes(library):
    templates = on_arrays(library)
    numbers = [x for x in templates["X"] if not re.search(r"-1\)|None\]\[|binary", x)] + choices(OVER_CLASSES) * 2
    return templates | {"X": numbers, "R": choices(ROWS), "S": templates["S"] + choices(AT_A_CLASS)}


def styles(library):
    start = "a, b = p, y|S|S|return "
    found = []
    if library in ("math", "numpy"):
        statements = choices(STATEMENTS, SINGLE_STATEMENTS)
        for arguments in "p, y", "p: float, y: bool":
            found.append(Style(library, "(),()", [f"{start}X"], single(library, S=statements), arguments))
        loops = [f"import numpy as np|a, b = 1, 0.5|{each}" for each in choices(LOOPS)]
        found.append(Style(library, "(N,),(N,)", loops, single(library), "ps, ys", has_lists=True))
    if library != "math":
        found += [Style(library, "(N,),(N,)", [start + each for each in choices(TOTALS)], on_arrays(library))] * 2
        one_hot = "F.one_hot(label, p.shape[1])" if library == "torch" else "m.eye(p.shape[1])[label]"
        for shapes, arguments, other in (
            ("(N,K),(N,)", "p, label", f"y = {one_hot}"),
            ("(N,K),(N,K)", "p, y", "label = m.argmax(y, 1)"),
        ):
            bodies = [f"{other}|{start}{total}" for total in ("R", "R.mean()", "X.sum(1) + R", "X.mean()")]
            found.append(Style(library, shapes, bodies, over_classes(library), arguments))
    return found


def filled(template, style, chance, depth):
    """Replace each placeholder. The lines of a statement keep the indent of its place."""
    leaves = {"X": ["p", "y", "a", "b", "(p - y)"], "B": ["(p > 0.5)", "(y == 1)"], "R": ["(p * y).sum(1)", "label"]}
    leaves |= {"C": CONSTANTS, "V": ["a", "b", "a", "b", "p", "y"], "S": choices("V = X; V += X")}

    def part(found):
        indent, kind = found.groups()
        is_leaf = kind in "CV" or depth <= 0 or (kind != "S" and chance.random() < 0.3)
        inner = chance.choice(leaves[kind] if is_leaf else style.templates[kind])
        text = filled(inner, style, chance, depth - (kind != "S" or chance.random() < 0.5))
        return indent + (text.replace("\n", "\n" + indent) if kind == "S" else text)

    return re.sub(r"( *)\b([XBCVSR])\b", part, re.sub(r"(?<! )\|", "\n", template))


def drawn(style, chance):
    body = filled(chance.choice(style.bodies), style, chance, chance.choice([1, 2, 2, 3])).replace("\n", "\n    ")
    return f"{IMPORTS[style.library]}\n{HELPERS}def f({style.arguments}):\n    {body}\n"


def called(function, style, rule, example, outcome_type):
    """What the code gives for one example, or None if it raises. In a batch, the example is repeated."""
    chances, outcome = example
    report = list(map(float, chances)) if rule.is_categorical else float(chances[1])
    if style.shapes.endswith("(N,K)"):
        outcome = [outcome_type(y == outcome) for y in range(3)]
    elif not rule.is_categorical:
        outcome = bool(outcome) if "bool" in style.arguments else outcome_type(outcome)
    given = [report, outcome] if style.shapes == "(),()" else [[report] * 12, [outcome] * 12]
    if style.shapes != "(),()" and not (style.has_lists and "list" in rule.source.convention):
        given = [maker(style.library)(np.array(each)) for each in given]
    try:
        result = function(*given)
        return np.array(result.tolist() if hasattr(result, "tolist") else result, float).reshape(-1)[0]
    except Exception:
        return None


def misreading(source, style, folder):
    """Return how the formula differs from the code, or "" if it does not, or None if nothing could be compared."""
    (path := Path(folder, "drawn.py")).write_text(source)
    report, outcome = re.findall(r"(\w+)(?:: \w+)?", style.arguments)
    options = {"outcomes": 3} if "K" in style.shapes else {}
    try:
        rule = Rule.of(f"{path}:f", "loss", report=report, outcome=outcome, scale=1, shapes=style.shapes, **options)
    except InputError:
        return None
    except Exception:
        return traceback.format_exc(limit=-2)
    exec(source, names := {})
    examples = OVER_THREE if rule.is_categorical else BINARY
    read = [loss_at(rule, *example) for example in examples]
    if any(not math.isfinite(x) and min(chances) > 0 for x, (chances, _) in zip(read, examples, strict=True)):
        return None  # The prover refuses a formula with no value inside.
    result = None
    for outcome_type in int, float:
        real = [called(names["f"], style, rule, example, outcome_type) for example in examples]
        # Where a report is certain, code that gives NaN or raises is read by its limit.
        pairs = [
            (example, x, y)
            for example, x, y in zip(examples, real, read, strict=True)
            if x is not None and (min(example[0]) > 0 or not (math.isnan(x) or math.isnan(y)))
        ]
        wrong = [[z for z in pairs if not np.isclose(z[1], times * z[2], 1e-4, 1e-4)] for times in (1, 12)]
        if all(wrong):
            (chances, y), x, formula = min(wrong, key=len)[0]
            return f"{rule.source.formula} is {formula} at {list(map(float, chances))}, {outcome_type(y)}, and not {x}"
        result = "" if pairs else result
    return result


def trials(libraries, seed):
    """Yield programs without end, each with its `misreading`."""
    chance, every = random.Random(seed), [style for library in libraries for style in styles(library)]
    with tempfile.TemporaryDirectory() as folder:
        while True:
            source = drawn(style := chance.choice(every), chance)
            with warnings.catch_warnings(action="ignore"):
                found = misreading(source, style, folder)
            yield source, found


def main(seconds, seed=0):
    tally, end = Counter(), time.monotonic() + seconds
    for source, found in trials(["math", "numpy", "numpy", "torch"], seed):
        tally["not compared" if found is None else "MISREAD" if found else "agreed"] += 1
        if found:
            print(source.replace(HELPERS, "") + found, end="\n\n", flush=True)
        if time.monotonic() > end:
            print(dict(tally))
            return tally["MISREAD"] > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
