"""Teach numba a type that holds several floats at once.

Left to itself, the compiler vectorises a loop over experts only when there are dozens of them.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from .tracing import DOUBLES, INTEGERS, MASK, WIDTH, Vector, call


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, machine_type: ir.Type) -> None:
        super().__init__(name)
        self.machine_type = machine_type


FLOATS, TRUTHS = Lanes("float_lanes", DOUBLES), Lanes("truth_lanes", MASK)
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.machine_type))


def _lowering(operation: Callable[..., Any]) -> Callable[..., Any]:
    """Code for an operation on `Vector`s. A scalar argument is repeated, and a scalar result is the first lane."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        vectors = [
            Vector(builder, value if isinstance(kind, Lanes) else context.cast(builder, value, kind, types.float64))
            for value, kind in zip(arguments, signature.args, strict=True)
        ]
        result = operation(*vectors)
        if not isinstance(result, Vector):
            return result
        return result.value if isinstance(signature.return_type, Lanes) else result.lane(0)

    return lower


def _overload(operation: Callable[..., Any], result: Lanes) -> None:
    type_callable(operation)(lambda _: lambda x, y: result if Lanes in (type(x), type(y)) else None)
    for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(operation, *kinds)(_lowering(operation))


for _operation in (operator.add, operator.sub, operator.mul):
    _overload(_operation, FLOATS)
for _operation in (operator.le, operator.ge, operator.gt, operator.and_):
    _overload(_operation, TRUTHS)
type_callable(abs)(lambda _: lambda x: x if x == FLOATS else None)
lower_builtin(abs, Lanes)(_lowering(abs))


def unary(operation: Callable[[Vector], Any], result: Any = None) -> Any:
    """A function for compiled code. By default it returns lanes for lanes, and a float for a float."""
    return intrinsic(lambda _, x: ((result or (x if x == FLOATS else types.float64))(x), _lowering(operation)))


def binary(operation: Callable[[Vector, Vector], Any]) -> Any:
    return intrinsic(lambda _, x, y: ((FLOATS if FLOATS in (x, y) else types.float64)(x, y), _lowering(operation)))


def _address(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> tuple[Any, Any, Any]:
    """The address of table[row, i], then i and the row's length."""
    table = context.make_array(signature.args[0])(context, builder, arguments[0])
    row, i = (context.cast(builder, arguments[k], signature.args[k], types.intp) for k in (1, 2))
    entry = cgutils.get_item_pointer(context, builder, signature.args[0], table, [row, i])
    return builder.bitcast(entry, DOUBLES.as_pointer()), i, builder.extract_value(table.shape, 1)


def _load(*call_site: Any) -> Any:
    return call_site[1].load(_address(*call_site)[0], align=8)


def _store(*call_site: Any) -> None:
    call_site[1].store(call_site[3][3], _address(*call_site)[0], align=8)


def _read(*call_site: Any) -> Any:
    builder, (address, i, count) = call_site[1], _address(*call_site)
    left = builder.sub(count, i)
    # An empty instruction that may not be copied. It stops the loop from being unrolled, which would slow short rows.
    marker = builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)
    marker.attributes.add("convergent")
    result = cgutils.alloca_once(builder, DOUBLES)
    with builder.if_else(builder.icmp_signed(">=", left, left.type(WIDTH))) as (whole, partial):
        with whole:
            builder.store(builder.load(address, align=8), result)
        with partial:
            rest = Vector(builder, builder.and_(count, count.type(WIDTH - 1))).value
            inside = builder.icmp_signed("<", ir.Constant(INTEGERS, list(range(WIDTH))), rest)
            arguments = address, ir.Constant(ir.IntType(32), 8), inside, Vector(builder, 0.5).value
            builder.store(call(builder, f"llvm.masked.load.v{WIDTH}f64.p0", DOUBLES, *arguments), result)
    return builder.load(result)


# `load` and `store` are for the book, whose rows are padded with weightless experts. `read` has those forecast 1/2.
load = intrinsic(lambda _, table, row, i: (FLOATS(table, row, i), _load))
store = intrinsic(lambda _, table, row, i, value: (types.none(table, row, i, FLOATS), _store))
read = intrinsic(lambda _, table, row, i: (FLOATS(table, row, i), _read))
where = intrinsic(lambda _, truths, this, that: (FLOATS(TRUTHS, this, that), _lowering(Vector.where)))
is_given = intrinsic(lambda _, x: ((TRUTHS if x == FLOATS else types.boolean)(x), _lowering(lambda x: x == x)))
lesser, greater = binary(Vector.lesser), binary(Vector.greater)
if_positive = intrinsic(lambda _, x, y, z: (types.float64(x, y, z), _lowering(lambda x, y, z: (x > 0).where(y, z))))
spread = unary(lambda x: x, FLOATS)
total = unary(lambda x: x.fold(operator.add), types.float64)
least = unary(lambda x: x.fold(Vector.lesser), types.float64)
greatest = unary(lambda x: x.fold(Vector.greater), types.float64)
