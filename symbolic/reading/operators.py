"""Python's operators, indexing and attributes, as they act on the reader's values."""

import ast
from collections.abc import Callable, KeysView
from dataclasses import replace
from functools import partial

from ..functions import FALSE, PYTHON_RELATIONS, TRUE
from ..terms import ONE, ZERO, R, node, number
from . import axes, values
from .library import DEVICE, METHODS, as_list, dtype_of, without_gradient
from .scopes import Instance, named, table_key
from .values import Array, Listed, Named, Total, Unreadable, compare, is_condition, logical, numeric


def _floor_divide(a: object, b: object) -> Array:
    return replace(values.pointwise("floor", values.divide(a, b)), is_float=False)


_ARITHMETIC: dict[type, Callable[[object, object], object]] = {
    ast.Add: values.add,
    ast.Sub: values.subtract,
    ast.Mult: values.multiply,
    ast.Div: values.divide,
    ast.Pow: values.power,
    ast.FloorDiv: _floor_divide,
    ast.Mod: lambda a, b: values.subtract(a, values.multiply(b, _floor_divide(a, b))),
}
_PROPERTIES: dict[str, Callable[[object], object]] = {
    "shape": axes.lengths,
    "size": axes.count,
    "ndim": axes.dimensions,
    "dtype": dtype_of,
    "device": lambda _: DEVICE,
    "data": without_gradient,
}


def attribute(owner: object, name: str, is_called: bool) -> object:
    """Return `owner.name`. `is_called` tells PyTorch's method `size()` from NumPy's property `size`."""
    if isinstance(owner, Named):
        return named(f"{owner.path}.{name}")
    if isinstance(owner, Instance):
        found = owner.attributes[name] if name in owner.attributes else owner.member(name)
        if isinstance(found, Unreadable):
            raise found
        if found is not NotImplemented:
            return found
    elif isinstance(owner, dict) and name in _OF_TABLES:
        return partial(_OF_TABLES[name], owner)
    elif isinstance(owner, Array | Total) and is_called and callable(method := METHODS.get(name)):
        return partial(method, owner)
    elif isinstance(owner, Array | Total) and name in _PROPERTIES:
        return _PROPERTIES[name](owner)
    raise Unreadable(f".{name} is not known here")


def look_up(table: object, keys: list[object]) -> object:
    """Return `table[keys]`. A key that depends on the report or the outcome gives a formula with one case an entry."""
    if isinstance(table, Listed) and keys == [values.EACH] and table.axis is values.BATCH:
        return table.item
    if isinstance(rows := values.unlisted(table), Array):
        found = axes.indexed(rows, keys)
        if isinstance(table, Listed) and (keys[1:] or keys[0] in (None, ...)):
            raise Unreadable("a list takes only one index, or a slice")
        if isinstance(table, Listed) and found.shape and isinstance(table.item, Listed):
            raise Unreadable("a list of lists can be indexed only by the place of one example")
        return as_list(found) if isinstance(table, Listed) and keys[0] in (axes.WHOLE, axes.CUT) else found
    key, *others = keys
    if isinstance(table, axes.Identity) and not others:
        memory = values.new_memory() if values.array(key).shape else values.OF_A_TABLE  # One row is a view.
        return replace(axes.one_hot(key, table.size), is_float=True, memory=memory)
    is_mask = values.may_be_bool(key) and (values.array(key).shape or isinstance(table, values.FixedArray))
    if isinstance(table, tuple):
        table = {Array(number(place)): table[place] for place in range(-len(table), len(table))}
    if others or not isinstance(table, dict):
        raise Unreadable("only an array, a list or a dictionary can be indexed")
    if is_mask:
        raise Unreadable("a mask picks some entries out. Use `where`")
    if not (isinstance(key, Array) and key.term.symbols):
        if table_key(key) not in table:
            raise Unreadable("the table has no such entry")
        return table[table_key(key)]
    is_flag = numeric(key) is R or is_condition(key)
    places = [each for each in table if isinstance(each, Array) and (each.term in (ZERO, ONE) or not is_flag)]
    if not places:
        raise Unreadable("the table has no entry for a number")
    if is_flag and len(places) == 2 and not key.shape:
        return values.choose(values.truth(key), table[Array(ONE)], table[Array(ZERO)])
    return _by_case([table[each] for each in places], [compare("==", key, each) for each in places])


def _by_case(entries: list[object], tests: list[Array]) -> object:
    """Return the entry whose test holds. The formula has no value where none does, since Python would raise there."""
    first, shape = entries[0], tests[0].shape
    if not shape and isinstance(first, tuple) and all(isinstance(x, tuple) and len(x) == len(first) for x in entries):
        columns = ([look_up(x, [Array(number(i))]) for x in entries] for i in range(len(first)))
        kind = values.FixedArray if values.FixedArray in map(type, entries) else tuple
        return kind(_by_case(column, tests) for column in columns)
    if any(values.array(entry).shape for entry in entries):
        raise Unreadable("a table's entries must be single numbers")
    values.broadcast(tests[0], *map(values.array, entries))
    memory = values.new_memory() if shape else values.memory_of(entries)
    pairs = [(numeric(entry), test.term) for entry, test in zip(entries, tests, strict=True)]
    pairs = [pair for pair in pairs if pair[1] is not FALSE] or pairs  # A label is never a negative index, for one.
    term = node("Piecewise", *(part for pair in pairs for part in pair))
    return Array(term, shape, memory=memory, may_be_bool=any(map(values.may_be_bool, entries)))


def _get(table: dict[object, object], key: object, default: object = None) -> object:
    """A dictionary's method `get`."""
    if not (isinstance(key, Array) and key.term.symbols):
        for each in table:
            compare("==", key, each)  # This refuses 1 against "1", where either may have been meant.
        return table.get(table_key(key), default)
    for each in table:
        default = values.choose(compare("==", key, each), table[each], default)
    return default


_OF_TABLES: dict[str, Callable[..., object]] = {
    "get": _get,
    "keys": values.Keys,
    "values": lambda table: tuple(table.values()),
    "items": lambda table: tuple(table.items()),
}


def operate(operator: ast.operator, left: object, right: object) -> object:
    """Apply an arithmetic operator, or & or | between two conditions."""
    if isinstance(operator, ast.BitAnd | ast.BitOr) and is_condition(left) and is_condition(right):
        return logical("and" if isinstance(operator, ast.BitAnd) else "or", left, right)
    if isinstance(operator, ast.Pow) and is_condition(left):
        raise Unreadable("a power of a comparison may be meant as exclusive or. Write that with !=")
    if type(operator) not in _ARITHMETIC:
        raise Unreadable("this operator is not known here")
    return _ARITHMETIC[type(operator)](left, right)


def _is_pythons_bool(value: object) -> bool:
    return value in (Array(TRUE), Array(FALSE)) and not values.array(value).memory


def relate(relation: ast.cmpop, left: object, right: object) -> Array:
    """Apply a comparison, `in` or `is`."""
    if isinstance(relation, ast.In | ast.NotIn) and isinstance(right, tuple | dict | KeysView):
        if (test := logical("or", *[compare("==", left, each) for each in right])).shape:
            raise Unreadable("`in` does not go through an array entry by entry")
    elif isinstance(relation, ast.Is | ast.IsNot) and right is None:
        is_something = isinstance(left, Array | tuple | Listed) or (isinstance(left, Named) and left.is_layer)
        test = Array(FALSE) if is_something else compare("==", left, None)
    elif isinstance(relation, ast.Is | ast.IsNot) and all(map(_is_pythons_bool, (left, right))):
        test = compare("==", left, right)
    elif type(relation) in PYTHON_RELATIONS:
        return compare(PYTHON_RELATIONS[type(relation)], left, right)
    else:
        raise Unreadable("this comparison is not known")
    return logical("not", test) if isinstance(relation, ast.NotIn | ast.IsNot) else test
