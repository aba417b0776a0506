"""Find signs, in a function's source, of the form that its arguments take.

This looks only at syntax, and only proposes: the convention that comes of it is printed, and the body must fit it.
"""

import ast
import re
from collections.abc import Callable, Iterator
from enum import Enum, auto

from ..legal import LOG, LOGIT


class Sign(Enum):
    CLASSES = auto()  # Something is done that only makes sense with an entry for each class.
    LAST_AXIS = auto()  # Something runs along axis −1, which may be the classes or the batch.
    ARRAYS = auto()  # The arguments are arrays, and not single numbers.
    ROWS = auto()  # If there are classes, they are the columns of a batch.
    SINGLE = auto()  # If there are classes, the report is flat, as in p[y].
    INDEX = auto()  # The outcome picks a class.
    ONE_HOT = auto()  # The outcome has an entry for each class.
    ARITHMETIC = auto()  # An operator or a method is applied to an argument itself, so that argument is no list.
    LOOP = auto()  # A loop runs over an argument.
    LOOP_OVER_OUTCOMES = auto()  # A loop runs over the outcome.
    PYTORCH = auto()  # It calls that library.
    JAX = auto()


# Functions are named in lower case and without underscores, so that a layer matches its function.
_TAKE_LABELS = r"crossentropy(loss)?|nllloss|onehot|gather|takealongaxis"
_CALLS = {
    r"(log)?softmax|logsumexp|arg(max|min)|cumsum|eye": {Sign.CLASSES},
    _TAKE_LABELS: {Sign.CLASSES, Sign.ROWS},
    r"mean|average|fmean|sum|dot|numel|bce.*|binarycrossentropy.*|(mse|l1|huber|smoothl1)loss": {Sign.ARRAYS},
}
_TAKE_LOGITS = r"(log)?(softmax|sigmoid)|(log)?expit|crossentropy(loss)?|.*withlogits(loss)?"
_TABLES = ast.List, ast.Tuple, ast.GeneratorExp, ast.ListComp
_RESHAPE = r"(un)?squeeze|expanddims"
_MODULES = r"(self|np|numpy|torch|F|nn|jnp|jax|scipy|special|math|statistics)(\.\w+)*"


class Signs:
    """A search for signs. `reports` and `outcomes` are the names under which the code holds the two arguments."""

    def __init__(self, report: str, outcome: str) -> None:
        self._report, self._outcome, self.reports, self.outcomes = report, outcome, {report}, {outcome}
        self._counters: set[str] = set()  # the counters of loops along the report
        self._tables: set[str] = set()  # Python's own lists, whose sum is no sign of a batch

    def in_code(self, tree: ast.AST, called: Callable[[ast.Call], str]) -> set[Sign]:
        """Return the signs in some code. `called` gives the name of the function that a call reaches."""
        for part in ast.walk(tree):
            match part:
                case ast.Assign([ast.Name() as name], value):
                    self.rename(name.id, value)
                    if isinstance(value, _TABLES):
                        self._tables.add(name.id)
                case ast.For(target, items) | ast.comprehension(target, items):
                    if re.fullmatch(rf"(enumerate|range\(len)\({self._report}\)+", ast.unparse(items)):
                        self._counters.update(map(ast.unparse, getattr(target, "elts", [target])[:1]))
                    sources = getattr(items, "args", [items])
                    for name, value in zip(getattr(target, "elts", [target])[::-1], sources[::-1], strict=False):
                        self.rename(ast.unparse(name), value)
        return {sign for part in ast.walk(tree) for sign in self._shown_by(part, called)}

    def rename(self, name: str, value: ast.expr) -> None:
        """Note that a name stands for an argument too, if it is given that argument or a conversion of it."""
        for names in self.reports, self.outcomes:
            if _origin(value) in names:
                names.add(name)

    def scale(self, body: list[ast.stmt], called: Callable[[ast.Call], str]) -> str | None:
        """Return the report's units, if it always goes unchanged to a function that takes logits or logarithms."""
        for statement in body:
            parts = list(ast.walk(statement))
            if not any(isinstance(part, ast.If | ast.IfExp | ast.BoolOp) for part in parts):
                calls = [x for x in parts if isinstance(x, ast.Call)]
                names = [called(x) for x in calls if self._report in map(ast.unparse, _operands(x)[:1])]
                if any(re.fullmatch(_TAKE_LOGITS, name) for name in names):
                    return LOGIT
                if "nllloss" in names:
                    return LOG
            stores = [x.id for x in parts if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Store)]
            if self._report in stores or any(isinstance(part, ast.Return) for part in parts):
                break
        return None

    def _shown_by(self, part: ast.AST, called: Callable[[ast.Call], str]) -> Iterator[Sign]:
        arguments = self.reports | self.outcomes
        match part:
            case ast.Call():
                yield from self._shown_by_call(part, called(part))
            case ast.Subscript(ast.Attribute(_, "shape"), ast.Constant(axis)):
                yield from (Sign.CLASSES, Sign.ROWS) if axis == 1 else (Sign.ROWS,)
            case ast.Subscript(table, key):
                keys = key.elts if isinstance(key, ast.Tuple) and key.elts else [key]
                if isinstance(part.ctx, ast.Store):
                    yield Sign.ARRAYS
                if len(keys) > 1:
                    yield from (Sign.ROWS,) if "None" in map(ast.unparse, keys) else (Sign.ROWS, Sign.CLASSES)
                if _origin(keys[-1]) in self.outcomes:
                    yield Sign.INDEX
                    if len(keys) == 1 and not re.search(r"\beye\(", ast.unparse(table)):
                        yield Sign.ROWS if isinstance(table, ast.Subscript) else Sign.SINGLE
                    if _origin(table) in self.reports or isinstance(part.ctx, ast.Store):
                        yield Sign.CLASSES
            case ast.Compare(left, [_], [right]) if not any(isinstance(x, ast.Constant) for x in (left, right)):
                if any(_origin(x) in self.outcomes for x in (left, right)):
                    yield Sign.INDEX
                if {ast.unparse(left), ast.unparse(right)} in ({self._outcome, each} for each in self._counters):
                    yield Sign.CLASSES
            case ast.Invert():
                yield Sign.ARRAYS
            case ast.BinOp(left, _, right) if {ast.unparse(left), ast.unparse(right)} & {self._report, self._outcome}:
                yield Sign.ARITHMETIC
            case ast.Attribute(ast.Name(owner), name) if owner in arguments and not hasattr(str, name):
                yield from (Sign.ARRAYS, Sign.ARITHMETIC)
            case ast.For(_, items) | ast.comprehension(_, items):
                names = {each.id for each in ast.walk(items) if isinstance(each, ast.Name)}
                if names & self.reports:
                    yield Sign.LOOP
                if names & self.outcomes:
                    yield from (Sign.LOOP, Sign.LOOP_OVER_OUTCOMES)

    def _shown_by_call(self, call: ast.Call, name: str) -> Iterator[Sign]:
        operands = _operands(call)
        first = _origin(operands[0]) if operands else ""
        is_table = bool(operands) and (isinstance(operands[0], _TABLES) or first in self._tables or first.isupper())
        if not (is_table and ast.unparse(call.func) == "sum"):
            yield from (sign for pattern, signs in _CALLS.items() if re.fullmatch(pattern, name) for sign in signs)
        axes = [ast.unparse(each.value) for each in call.keywords if each.arg in ("axis", "dim")]
        if re.fullmatch(r"sum|mean|size|(log)?softmax|argmax", name):
            axes += map(ast.unparse, operands[1:2])
        if not re.fullmatch(_RESHAPE, name):
            yield from (Sign.CLASSES, Sign.ROWS) if "1" in axes else (Sign.LAST_AXIS,) if "-1" in axes else ()
        if re.fullmatch(_TAKE_LABELS, name) and any(_origin(each) in self.outcomes for each in operands):
            yield Sign.INDEX
        if name in ("argmax", "cumsum") and first in self.outcomes:
            yield Sign.ONE_HOT
        if name == "len" and first in self.reports | self.outcomes:
            yield Sign.ARRAYS
        if re.match(r"[\w.]*eye\(len\(|float\([\w.]*argmax\([^()]*\) [!=]=", ast.unparse(call)):
            yield Sign.SINGLE  # The length is the number of classes, or the comparison is a single number.


def _operands(call: ast.Call) -> list[ast.expr]:
    """Return a call's arguments. For a method of an array, that array comes first."""
    owner = getattr(call.func, "value", None)
    is_method = isinstance(owner, ast.expr) and not re.fullmatch(_MODULES, ast.unparse(owner))
    arguments = [*call.args, *(each.value for each in call.keywords)]
    return [owner, *arguments] if owner and is_method else arguments


def _origin(tree: ast.expr) -> str:
    """Return the name that an expression converts, such as the y of y.view(-1).long(), np.asarray(y) or y[:, None]."""
    match tree:
        case ast.Call(function) if not re.search(r"\b(len|range|size|dim|numel)$", ast.unparse(function)):
            return next(map(_origin, _operands(tree)), "")
        case ast.Subscript(table) | ast.Attribute(table, "data"):
            return _origin(table)
    return tree.id if isinstance(tree, ast.Name) else ""
