"""What Python's operators, indexing and attributes do to values."""

import ast
from collections.abc import Callable, KeysView
from functools import partial

from ..categories import folded
from ..functions import FALSE, PYTHON_RELATIONS, TRUE
from ..terms import ONE, ZERO, P, R, Term, node, number
from . import values
from .library import METHODS, Known
from .scopes import Instance, named
from .values import (
    EACH,
    SIZE,
    Total,
    Unreadable,
    compare,
    example_of,
    is_condition,
    negation,
    numeric,
    rational,
    truth,
)

_ARITHMETIC: dict[type, Callable[[object, object], object]] = {
    ast.Add: values.add,
    ast.Sub: values.subtract,
    ast.Mult: values.multiply,
    ast.Div: values.divide,
    ast.Pow: lambda a, b: node("pow", numeric(a), numeric(b)),
    ast.FloorDiv: lambda a, b: node("floor", numeric(values.divide(a, b))),
    ast.Mod: lambda a, b: values.subtract(a, values.multiply(b, node("floor", numeric(values.divide(a, b))))),
}
_ABOUT_SHAPE = ("shape", "size", "ndim", "dim", "dtype", "numel", "is_tensor", "isscalar")


def is_about_shapes(test: ast.expr) -> bool:
    """Such a check says nothing of which reports are legal."""
    match test:
        case ast.Attribute(_, name) | ast.Call(ast.Attribute(_, name)):
            return name in _ABOUT_SHAPE
        case ast.Call(ast.Name(name)):
            return name in ("len", "isinstance", "hasattr")
        case ast.Constant():
            return False
        case ast.Compare(left, _, others):
            return all(is_about_shapes(x) for x in (left, *others) if not isinstance(x, ast.Constant))
        case ast.UnaryOp(_, part) | ast.Subscript(part):
            return is_about_shapes(part)
        case ast.BoolOp(_, parts):
            return all(map(is_about_shapes, parts))
    return False


def attribute(owner: object, name: str) -> object:
    if isinstance(owner, Known):
        return named(f"{owner.path}.{name}")
    if isinstance(owner, Instance):
        if (found := owner.attributes[name] if name in owner.attributes else owner.methods(name)) is not NotImplemented:
            return found
    elif isinstance(owner, str) and name in ("lower", "upper", "strip", "casefold"):
        return lambda: getattr(owner, name)()
    elif isinstance(owner, dict) and name in _OF_TABLES:
        return partial(_OF_TABLES[name], owner)
    elif isinstance(owner, Term) and owner.symbols & {"p", "r"} and name in _OF_BATCHES:
        return _OF_BATCHES[name]
    elif owner is P and name == "dtype":
        return "float"
    elif isinstance(owner, Term | Total) and callable(method := METHODS.get(name)):
        return partial(method, owner)
    raise Unreadable(f".{name} is not known here")


def table_key(value: object) -> object:
    """Equal keys are one key, as True and 1 are in Python."""
    if value is None or isinstance(value, str):
        return value
    if (key := rational(value)) is None:
        raise Unreadable("a table's keys must be fixed numbers or text")
    return number(key)


def look_up(table: object, key: object) -> object:
    if key is EACH:
        return example_of(table)
    if isinstance(table, tuple):
        table = {number(place): table[place] for place in range(-len(table), len(table))}
    if not isinstance(table, dict):
        raise Unreadable("only a list or a dictionary can be indexed. For an array, use `where`")
    if not (isinstance(key, Term) and key.symbols):
        if table_key(key) not in table:
            raise Unreadable("the table has no such entry")
        return table[table_key(key)]
    is_flag = numeric(key) in (R, values.EXAMPLE[R]) or is_condition(key)
    keys = [each for each in table if (each in (ZERO, ONE) if is_flag else isinstance(each, Term))]
    if not keys:
        raise Unreadable("the table has no entry for a number")
    return _by_case([table[each] for each in keys], [compare("==", key, each) for each in keys])


def _by_case(entries: list[object], tests: list[Term]) -> object:
    rows = [each for each in entries if isinstance(each, tuple)]
    if len(rows) == len(entries) and len(set(map(len, rows))) == 1:
        return tuple(_by_case(list(column), tests) for column in zip(*rows, strict=True))
    return node(
        "Piecewise", *(part for entry, test in zip(entries, tests, strict=True) for part in (numeric(entry), test))
    )


def _get(table: dict[object, object], key: object, default: object = None) -> object:
    if not (isinstance(key, Term) and key.symbols):
        return table.get(table_key(key), default)
    found = default
    for each in table:
        found = values.choose(compare("==", key, each), table[each], found)
    return found


_OF_TABLES: dict[str, Callable[..., object]] = {
    "get": _get,
    "keys": tuple,
    "values": lambda table: tuple(table.values()),
    "items": lambda table: tuple(table.items()),
}
# A batch has one dimension.
_OF_BATCHES = {"ndim": ONE, "dim": lambda: ONE, "shape": (SIZE,), "device": Known("torch.device")}


def operate(operator: ast.operator, left: object, right: object) -> object:
    if isinstance(operator, ast.BitAnd | ast.BitOr) and is_condition(left) and is_condition(right):
        return folded("and" if isinstance(operator, ast.BitAnd) else "or", [truth(left), truth(right)])
    if isinstance(operator, ast.Pow) and is_condition(left):
        raise Unreadable("a power of a comparison may be meant as exclusive or. Write that with !=")
    if type(operator) not in _ARITHMETIC:
        raise Unreadable("this operator is not known here")
    return _ARITHMETIC[type(operator)](left, right)


def relate(relation: ast.cmpop, left: object, right: object) -> Term:
    if isinstance(relation, ast.In | ast.NotIn) and isinstance(right, tuple | dict | KeysView):
        test = folded("or", [compare("==", left, each) for each in right])
    elif isinstance(relation, ast.Is | ast.IsNot) and right is None:
        values.require_known(left)
        test = TRUE if left is None else FALSE
    elif type(relation) in PYTHON_RELATIONS:
        return compare(PYTHON_RELATIONS[type(relation)], left, right)
    else:
        raise Unreadable("this comparison is not known")
    return negation(test) if isinstance(relation, ast.NotIn | ast.IsNot) else test
