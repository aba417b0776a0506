"""Arrays with an entry for each of K classes. Such an array is the term for any one entry, in the symbol `CLASS`.

Python counts classes from 0, and formulas count outcomes from 1. In a batch, a number for each forecast is either flat,
with the shape (N,), or a `column`, with the shape (N, 1). Only a column lines up with the rows of an (N, K) array.
"""

import ast
import re
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import TYPE_CHECKING

from ..categories import INDEX, K, Y, at, folded, total
from ..functions import HOLDS, TRUE, minus, negative, over
from ..terms import MINUS_ONE, ONE, ZERO, Term, node, substitute, subterms, symbol
from .library import Known, with_reduction
from .values import EACH, OUTCOME, SIZE, Examples, Total, Unreadable, numeric, rational, reduced, unlisted

if TYPE_CHECKING:
    from .python import Reader
    from .scopes import Scope

CLASS, ITEM, LOGITS = symbol("the class"), symbol("this class"), "the logits"  # ITEM is for the inside of a loop
LABEL, ONE_HOT = folded("add", [OUTCOME, MINUS_ONE]), at("r", CLASS)
_TOP_LOGIT = node("Max", symbol(LOGITS))
_LAST_AXES = (ONE, MINUS_ONE)


def is_vector(value: object) -> bool:
    return isinstance(value, Term) and CLASS.name in value.symbols


def summed(term: Term) -> Term:
    """Over the classes. An array that was cut with [:-1] leaves out the last."""
    for part in subterms(term := _without_columns(term)):
        has_label = any(arg.symbols & {OUTCOME.name, "p", CLASS.name, ITEM.name} == {OUTCOME.name} for arg in part.args)
        if has_label and any("p" in arg.symbols and CLASS.name in arg.symbols for arg in part.args):
            raise Unreadable("the outcome is used as if it had an entry for each class")
    last = minus(K, ONE) if _is_cut(term) else K
    return node("Sum", _entry(term, INDEX), INDEX, ONE, last)


def finished(term: Term) -> Term:
    """The formula, once everything that stood for an array is gone."""
    if term.symbols & {CLASS.name, ITEM.name}:
        raise Unreadable("it gives a number for each class, and not one for the forecast")
    if LOGITS in (term := substitute(tidied(_without_columns(term)), {}, _as_softmax)).symbols:
        raise Unreadable("logits are known only through softmax, log_softmax, cross_entropy and argmax")
    return substitute(term, {OUTCOME: Y})


def _without_columns(term: Term) -> Term:
    return substitute(term, {}, lambda op, *args: args[0] if op == "column" else node(op, *args))


def _shapes(term: Term) -> set[str]:
    """Which of "flat", "column" and "rows" it is made of, in a batch. A constant has none."""
    found: dict[Term, set[str]] = {}

    def visit(part: Term) -> set[str]:
        if part not in found:
            if part.op == "column":
                found[part] = {"column"} if visit(part.args[0]) else set()
            elif part is CLASS or (part.op == "at" and CLASS in part.args):
                found[part] = {"rows"}
            elif part.op in ("at", "Sum") or not part.args:
                found[part] = {"flat"} if part.symbols & {"p", "P", "r", "R", LOGITS, OUTCOME.name} else set()
            else:
                found[part] = set().union(*map(visit, part.args))
        return found[part]

    return visit(term)


def tidied(term: Term) -> Term:
    """With both sides of a comparison counted from 1, and with r[i] and R[i] for the comparisons that they are."""

    def make(op: str, *args: Term) -> Term:
        if op in HOLDS and all(arg.op == "add" and MINUS_ONE in arg.args for arg in args):
            return node(op, *[folded("add", [arg, ONE]) for arg in args])
        if op == "Piecewise" and args[::2] in ((ONE, ZERO), (ONE, _each(ZERO))) and args[3] is TRUE:
            for index in CLASS, INDEX:
                if args[1] in (node("==", index, OUTCOME), node("==", OUTCOME, index)):
                    return at("r", index)
                if args[1] in (node(">=", index, OUTCOME), node("<=", OUTCOME, index)):
                    return at("R", index)
        return folded(op, args) if op == "add" else node(op, *args)

    return substitute(term, {}, make)


def _as_softmax(op: str, *args: Term) -> Term:
    """exp(z[c])/Σ exp(z[i]) is p[c], also if the largest logit was first taken from each."""
    places = [part.args[1] for part in subterms(args[0]) if part.op == "at" and part.args[0].name == LOGITS]
    for place, shift in product(places if op == "mul" else (), (ZERO, negative(_TOP_LOGIT))):
        one, each = (node("exp", folded("add", [at(LOGITS, x), shift])) for x in (place, INDEX))
        if node(op, *args) is over(one, total(each)):
            return at("p", place)
    return node(op, *args)


def _entry(term: Term, place: Term) -> Term:
    def make(op: str, *args: Term) -> Term:
        is_marker = op == "each" or (op == "but last" and not args[0].symbols & {CLASS.name, ITEM.name})
        return args[0] if is_marker else folded(op, args) if op == "add" else node(op, *args)

    return substitute(term, {CLASS: place}, make)


def place_of(index: object) -> Term:
    if (term := numeric(index)).op == "but last":
        return node("but last", place_of(term.args[0]))
    is_from_end = term.op == "num" and term.value < 0
    place = folded("add", [_without_columns(term), ONE, K if is_from_end else ZERO])
    if place.op == "add" and OUTCOME in place.args:
        raise Unreadable("a class beside the outcome may not exist, or may wrap round")
    return place


def _is_cut(term: Term) -> bool:
    return any(part.op == "but last" for part in subterms(term))


def _each(value: Term) -> Term:
    return node("each", value, CLASS)


class Classes:
    """How code is taken to hold its forecasts: one at a time, or as the rows of a batch."""

    def __init__(self, is_batched: bool) -> None:
        self.is_batched = is_batched
        self.names_axis = False  # whether the code has said that something runs along the classes
        self._functions: dict[str, Callable[..., object]] = {
            "sum": partial(self._reduce, 1),
            "mean": partial(self._reduce, 0),
            "average": partial(self._reduce, 0),
            "fsum": partial(self._reduce, 1),
            "cumsum": self._cumsum,
            "norm": self._norm,
            "softmax": self._softmax,
            "log_softmax": lambda input, *axes, **named: node("log", self._softmax(input, *axes, **named)),
            "one_hot": lambda input, num_classes=K: self._one_hot(input),
            "eye": partial(self._made, Known("the identity matrix")),
            "zeros": partial(self._made, _each(ZERO)),
            "ones": partial(self._made, _each(ONE)),
            "zeros_like": partial(self._like, ZERO),
            "ones_like": partial(self._like, ONE),
            "arange": lambda size, device=None, dtype=None: (
                EACH if size == SIZE else self._of_size(size, minus(CLASS, ONE))
            ),
            "gather": lambda input, dim, index: self._gathered(input, index, dim),
            "take_along_axis": lambda arr, indices, axis: self._gathered(arr, indices, axis),
            "cross_entropy": self._cross_entropy,
            "nll_loss": lambda input, target, *, reduction="mean": with_reduction(
                negative(self._picked(input, target, ONE)), reduction
            ),
            "dot": lambda a, b: self._reduce(1, node("mul", self._vector(a, ZERO), self._vector(b, ZERO))),
            "len": lambda items: self._shape(items)[0],
            "size": lambda input, dim=None: (
                self._shape(input) if dim is None else self._shape(input)[int(numeric(dim).value)]
            ),
            "unsqueeze": lambda input, dim: self._widened(input, dim),
            "expand_dims": lambda a, axis: self._widened(a, axis),
            "squeeze": lambda input, axis=None, dim=None: input if is_vector(input) else self._flat(input),
        }
        self._functions |= {name: partial(self._extreme, name) for name in ("argmax", "argmin", "amax", "max", "min")}
        self._functions |= dict.fromkeys(("view", "reshape", "flatten", "ravel"), self._reshaped)

    def function(self, called: object, arguments: list[object]) -> Callable[..., object] | None:
        """Its meaning for arrays over classes, where that is not its usual one."""
        path = called.path if isinstance(called, Known) else ""
        library, name = path.partition(".")[0], path.rpartition(".")[2]
        is_plain = library == "builtins" and any(isinstance(each, tuple) for each in arguments)
        is_pairwise = (
            name in ("max", "min") and len(arguments) > 1 and (library == "builtins" or is_vector(arguments[1]))
        )
        if library not in ("builtins", "math", "numpy", "torch", "jax", "scipy") or is_plain or is_pairwise:
            return None
        if library == "builtins" and name != "len" and name in self._functions and self.is_batched:
            raise Unreadable(f"{name} would run over the batch")
        if path == "builtins.sum" and len(arguments) > 1:
            raise Unreadable("a sum over the classes cannot have a start")
        return self._functions.get(name)

    def attribute(self, owner: object, name: str) -> object:
        """NotImplemented where it has its usual meaning."""
        if not isinstance(owner, Term):
            return NotImplemented
        if name in ("shape", "ndim", "dim"):
            shape = self._shape(owner)
            return shape if name == "shape" else ONE * len(shape) if name == "ndim" else lambda: ONE * len(shape)
        return partial(self._functions[name], owner) if name in self._functions else NotImplemented

    def subscript(self, reader: "Reader", table: object, key: ast.expr, scope: "Scope") -> object:
        """NotImplemented where it has its usual meaning."""
        if table == Known("the identity matrix"):
            return self._one_hot(reader.value(key, scope))
        if not (isinstance(table := unlisted(table), Term) and table.symbols):
            return NotImplemented
        keys = list(key.elts) if isinstance(key, ast.Tuple) else [key]
        if (
            len(keys) == 2
            and ast.unparse(keys[0]) in (":", "...")
            and ast.unparse(keys[1]).endswith(("None", "newaxis"))
        ):
            return self._widened(table, ONE)
        if self.is_batched or ast.unparse(keys[0]) == "...":
            rows = ast.unparse(first := keys.pop(0))
            is_picked = rows not in (":", "...") and reader.iterable(first, scope) in (EACH, Examples(EACH))
            if len(keys) != 1 or not (is_picked or isinstance(keys[0], ast.Slice | ast.Constant | ast.UnaryOp)):
                raise Unreadable("only one class, for each row of the batch, can be picked")
        if len(keys) != 1 or not is_vector(table):
            raise Unreadable("this has no entry for each class")
        if ast.unparse(keys[0]) == ":-1":
            if _is_cut(table):
                raise Unreadable("only the last class can be left out")
            return node("but last", table)
        return self._at(table, reader.value(keys[0], scope))

    def is_evident(self, formula: Term, has_labels: bool) -> bool:
        """Whether code that reads as this formula cannot be about a batch of binary forecasts."""
        picks = has_labels and (formula.symbols & {"r", "R"} or at("p", Y) in subterms(formula))
        return bool(picks or (self.names_axis and self.is_batched) or any(x.op == "argmax" for x in subterms(formula)))

    def closed(self, result: object) -> object:
        """A library's mean or sum of a whole array runs over the classes too."""
        if isinstance(result, Total) and is_vector(result.term):
            return self._reduce(result.power, result.term)
        if isinstance(term := result.term if isinstance(result, Total) else result, Term):
            self.aligned(term)
        return result

    def aligned(self, term: Term) -> Term:
        if self.is_batched and "flat" in (shapes := _shapes(term)) and len(shapes) > 1:
            raise Unreadable("it mixes the shape (N,) with (N, 1) or (N, K), which pairs each forecast with the others")
        return term

    def _vector(self, input: object, axis: object) -> Term:
        allowed = _LAST_AXES if self.is_batched else (None, ZERO, MINUS_ONE)
        if not is_vector(input) or axis not in allowed:
            raise Unreadable("this must run over the classes")
        self.names_axis |= axis is ONE
        return _without_columns(self.aligned(numeric(input)))

    def _reduce(self, power: int, input: object, axis: object = None, dim: object = None, **kept: object) -> object:
        axis = dim if axis is None else axis
        if not is_vector(input):
            if axis is ONE or kept:
                raise Unreadable("this has no entry for each class")
            return reduced(self._flat(input), power) if self.is_batched else input
        self.names_axis |= axis is not None
        whole = summed(self._vector(input, MINUS_ONE if axis is None else axis))
        found = whole if power else over(whole, whole.args[-1])
        return Total(found, power) if self.is_batched and axis is None else self._kept(found, **kept)

    def _cumsum(self, input: object, axis: object = None, dim: object = None) -> Term:
        def running(term: Term) -> Term:
            varying = [arg for arg in term.args if is_vector(arg)]
            if term in (at("p", CLASS), ONE_HOT):
                return at(term.args[0].name.upper(), CLASS)
            if (term.op == "add" and len(varying) == len(term.args)) or (term.op == "mul" and len(varying) == 1):
                return node(term.op, *[running(arg) if arg in varying else arg for arg in term.args])
            raise Unreadable("a running sum is known only of the probabilities and of the one-hot outcome")

        return running(tidied(self._vector(input, dim if axis is None else axis)))

    def _norm(self, input: object, order: object = None, axis: object = None, **named: object) -> Term:
        order, axis = named.pop("p", named.pop("ord", order)), named.pop("dim", axis)
        vector, power = self._vector(input, axis), ONE + 1 if order is None else numeric(order)
        if power.op != "num" or power.value < 1:
            raise Unreadable("a norm's order must be a number, and at least 1")
        if power is ONE + 1:
            return self._kept(node("sqrt", summed(node("pow", vector, power))), **named)
        return self._kept(node("pow", summed(node("pow", node("Abs", vector), power)), ONE / power), **named)

    def _softmax(self, input: object, axis: object = None, dim: object = None) -> Term:
        """Only of the logits themselves, which it takes to the probabilities."""
        if self._vector(input, dim if axis is None else axis) is not at(LOGITS, CLASS):
            raise Unreadable("softmax is known only of the report itself")
        self.names_axis = True
        return at("p", CLASS)

    def _extreme(self, name: str, input: object, axis: object = None, *, dim: object = None, **kept: object) -> object:
        vector = self._vector(input, dim if axis is None else axis)
        if vector.op == "log" and name.startswith("arg"):
            vector = vector.args[0]
        if vector is ONE_HOT and name == "argmax":
            return self._kept(LABEL, **kept)
        if vector is at(LOGITS, CLASS) and name in ("max", "amax") and dim is None:
            return self._kept(_TOP_LOGIT, **kept)
        if vector is not at("p", CLASS) and not (vector is at(LOGITS, CLASS) and name.startswith("arg")):
            raise Unreadable(f"{name} is known only of the probabilities themselves")
        place, value = minus(node(f"arg{name[-3:]}", symbol("p")), ONE), node(name[-3:].capitalize(), symbol("p"))
        place, value = (self._kept(each, **kept) for each in (place, value))
        return place if name.startswith("arg") else (value, place) if dim is not None and name != "amax" else value

    def _one_hot(self, label: object) -> Term:
        if is_vector(label):
            raise Unreadable("the label must be one class")
        if "column" in _shapes(numeric(label)):
            raise Unreadable("the labels must be flat")
        return ONE_HOT if label is LABEL else numeric(node("==", CLASS, self._kept(place_of(label), keepdim=ONE)))

    def _gathered(self, array: object, index: object, axis: object) -> Term:
        return self._kept(self._picked(array, self._flat(index), axis), keepdim=ONE)

    def _picked(self, array: object, index: object, axis: object) -> Term:
        return self._at(self._vector(array, axis), index)

    def _at(self, vector: Term, index: object) -> Term:
        if is_vector(index) or numeric(index).op == "Piecewise" or _is_cut(vector):
            raise Unreadable("the index must be one class")
        if "column" in _shapes(numeric(index)):
            raise Unreadable("an index with the shape (N, 1) pairs each forecast with the others")
        return _entry(_without_columns(self.aligned(vector)), place_of(index))

    def _cross_entropy(
        self, input: object, target: object, *, reduction: object = "mean", label_smoothing: object = ZERO
    ) -> object:
        logs, share = node("log", self._softmax(input, MINUS_ONE)), numeric(label_smoothing)
        hit = summed(node("mul", numeric(target), logs)) if is_vector(target) else self._at(logs, target)
        smoothed = node("add", node("mul", minus(ONE, share), hit), node("mul", share, over(summed(logs), K)))
        return with_reduction(negative(hit if share is ZERO else smoothed), reduction)

    def _shape(self, array: object) -> tuple[object, ...]:
        if not (isinstance(term := unlisted(array), Term) and term.symbols):
            raise Unreadable("only the size of the batch, and the number of classes, are known")
        shape = (SIZE,) * self.is_batched + (K,) * is_vector(term)
        if not shape or _is_cut(term) or _shapes(term) == {"column"}:
            raise Unreadable("its length is not known")
        return shape

    def _kept(self, term: Term, keepdim: object = ZERO, keepdims: object = ZERO) -> Term:
        flags = {rational(keepdim), rational(keepdims)}
        if not flags <= {ZERO.value, ONE.value}:
            raise Unreadable("keepdim must be True or False")
        return node("column", term) if ONE.value in flags and self.is_batched else term

    def _flat(self, input: object) -> object:
        if is_vector(input):
            raise Unreadable("an array over the classes cannot be reshaped")
        return _without_columns(self.aligned(input)) if isinstance(input, Term) else input

    def _widened(self, input: object, axis: object) -> Term:
        if self.is_batched and (axis not in _LAST_AXES or "column" in _shapes(numeric(input))):
            raise Unreadable("only a flat array can be made a column")
        return self._kept(numeric(self._flat(input)), keepdim=ONE)

    def _reshaped(self, input: object, *shape: object) -> object:
        sizes = shape[0] if len(shape) == 1 and isinstance(shape[0], tuple) else shape
        if sizes[:1] not in ((), (MINUS_ONE,), (SIZE,)) or sizes[1:] not in ((), (ONE,)):
            raise Unreadable("it can be reshaped only to (N,) or (N, 1)")
        return self._widened(self._flat(input), ONE) if sizes[1:] else self._flat(input)

    def _made(self, array: object, size: object, *, dtype: object = None, device: object = None) -> object:
        if dtype is not None and not (isinstance(dtype, Known) and re.search("float|double", dtype.path)):
            raise Unreadable("an array must hold floats")
        return self._of_size(size, array)

    def _like(self, value: Term, input: object, **named: object) -> object:
        return self._made(_each(value), self._shape(input), **named) if is_vector(input) else value

    def _of_size(self, size: object, array: object) -> object:
        if size not in (K, (K,), (SIZE, K)):
            raise Unreadable("its size must be taken from the forecast, so that it is the number of classes")
        return array
