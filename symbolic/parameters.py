"""The values that a rule's parameters may take."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, permutations
from typing import Any, TypeAlias

from flint import fmpq

from ..common.errors import InputError
from .parser import has_decimal, parse, split_range
from .printer import with_decimals
from .terms import Term, node, number, symbol

_NAME = r"[^\W\d_]\w*"
_PLAIN_DISTANCE, _PLAIN_SHARE = fmpq(37, 29), fmpq(12, 29)  # Few families change at a multiple of 1/29.
Table: TypeAlias = tuple["fmpq | Table", ...]
_MOST_DIMENSIONS = 3
_FORMS = "k=3, k=2..10, k>1 or 0<k<=1"


@dataclass(frozen=True)
class Parameter:
    """A parameter and its interval of rationals. An end of None is infinite.

    >>> str(Parameter.read("k = 2..10")), str(Parameter.read("1 > c > 0"))
    ('2<=k<=10', '0<c<1')
    """

    name: str
    lower: fmpq | None
    upper: fmpq | None
    has_lower: bool = False  # whether the interval includes its lower end
    has_upper: bool = False
    table: "Table | None" = None  # A rule over K outcomes may index a table, which then has no interval.
    is_decimal: bool = field(default=False, compare=False, repr=False)  # whether it was typed in decimals

    def __post_init__(self) -> None:
        if self.name in ("p", "r"):
            raise InputError(f"{self.name} is not a parameter: p is the report and r the outcome")
        if self.lower is not None and self.upper is not None and self.lower >= self.upper and self.value is None:
            raise InputError(f"no value of {self.name} lies between {self.lower} and {self.upper}")

    @classmethod
    def fixed(cls, name: str, value: fmpq) -> "Parameter":
        return cls(name, value, value, True, True)

    @classmethod
    def read(cls, text: str) -> "Parameter":
        """Read a text such as "k=3", "k=2..10", "0<c<1" or "w=[1, 2]"."""
        return replace(cls._read(text), is_decimal=has_decimal(text))

    @classmethod
    def _read(cls, text: str) -> "Parameter":
        if match := re.fullmatch(rf"\s*({_NAME})\s*=([^=<>]*[,\[][^=<>]*)", text):
            return cls(match[1], None, None, table=_table(match[2]))
        if match := re.fullmatch(rf"\s*({_NAME})\s*=([^=<>]+)", text):
            first, dots, last = split_range(match[2])
            lower, upper = _end(first, "-oo" if dots else None), _end(last, "oo") if dots else _end(first, None)
            return cls(match[1], lower, upper, lower is not None, upper is not None)
        parts = [part.strip() for part in re.split(r"([<>]=?)", text)]
        if ">" in text:
            parts = [part.replace(">", "<") for part in reversed(parts)]
        if len(parts) == 3:
            parts = ["-oo", "<", *parts] if re.fullmatch(_NAME, parts[0]) else [*parts, "<", "oo"]
        if len(parts) != 5 or not re.fullmatch(_NAME, parts[2]) or ("<" in text and ">" in text):
            raise InputError(f"cannot read the parameter {text!r}: write it like {_FORMS}")
        lower, upper = _end(parts[0], "-oo"), _end(parts[4], "oo")
        return cls(parts[2], lower, upper, lower is not None and "=" in parts[1], upper is not None and "=" in parts[3])

    @property
    def value(self) -> fmpq | None:
        """The parameter's value, or None if it has a range or a table."""
        return self.lower if self.has_lower and self.has_upper and self.lower == self.upper else None

    @property
    def is_range(self) -> bool:
        return self.value is None and self.table is None

    def inside(self) -> fmpq:
        """Return a value in the range that is unlikely to be special."""
        if self.lower is None or self.upper is None:
            return self.upper - _PLAIN_DISTANCE if self.upper is not None else (self.lower or 0) + _PLAIN_DISTANCE
        return self.lower + (self.upper - self.lower) * _PLAIN_SHARE

    @property
    def usual(self) -> "Parameter":
        """The parameter itself or, if it has a range, one value from well inside that."""
        return Parameter.fixed(self.name, self.inside()) if self.is_range else self

    def __contains__(self, value: fmpq) -> bool:
        above = self.lower is None or value > self.lower or (self.has_lower and value == self.lower)
        return bool(above and (self.upper is None or value < self.upper or (self.has_upper and value == self.upper)))

    def leaves(self, other: "Parameter") -> bool:
        """Tell whether this gives the same parameter some value that the other does not allow."""
        pieces = self.split(x for x in (other.lower, other.upper) if x is not None)
        return self.name == other.name and any(x.table or x.usual.value not in other for x in pieces if x != other)

    def split(self, cuts: Iterable[fmpq]) -> list["Parameter"]:
        """Split the range at the cuts, into open intervals and single values."""
        if self.table:
            return [self]
        points = sorted({x for x in (self.lower, *cuts, self.upper) if x is not None and x in self})
        ends = [self.lower, *[x for x in points if x not in (self.lower, self.upper)], self.upper]
        spans = [Parameter(self.name, a, b) for a, b in pairwise(ends) if self.value is None]
        return spans + [Parameter.fixed(self.name, x) for x in points]

    @property
    def as_typed(self) -> str:
        """The parameter as text, in decimals if it was given in them."""
        return with_decimals(str(self)) if self.is_decimal else str(self)

    def __str__(self) -> str:
        if self.table:
            return f"{self.name}={_table_text(self.table)}"
        if self.value is not None:
            return f"{self.name}={self.value}"
        if self.upper is None:
            return f"{self.name}{'>=' if self.has_lower else '>'}{'-oo' if self.lower is None else self.lower}"
        left = "" if self.lower is None else f"{self.lower}{'<=' if self.has_lower else '<'}"
        return f"{left}{self.name}{'<=' if self.has_upper else '<'}{self.upper}"


ParameterSpec = Mapping[str, object] | Iterable[str | Parameter] | str | None


def parameter_texts(spec: ParameterSpec, is_sweep: bool = False) -> list[str]:
    """Return each parameter as a text such as "k>1". They may be given as {"k": 3, "a": ">0", "b": "1..2"}.

    In a sweep, a list holds the values to try. Elsewhere it is a table, and keeps its brackets.
    """
    ends = slice(1, -1) if is_sweep else slice(None)
    if isinstance(spec, str) or not isinstance(spec, Iterable):
        return [] if spec is None else [str(spec)]
    if not isinstance(spec, Mapping):
        return list(map(str, spec))
    return [
        _as_text(str(name), _table_text(value)[ends] if _is_list(value) else str(value).strip())
        for name, value in spec.items()
    ]


def read_parameters(spec: ParameterSpec) -> tuple[Parameter, ...]:
    """Read parameters, and sort them by name. One parameter's lower and upper limits may be given apart."""
    found: dict[str, Parameter] = {}
    is_list = isinstance(spec, Iterable) and not isinstance(spec, str | Mapping)
    for each in spec if is_list and spec else parameter_texts(spec):
        new = each if isinstance(each, Parameter) else Parameter.read(str(each))
        if old := found.get(new.name):
            low, high = (old, new) if old.upper is None else (new, old)
            if old.table or new.table or low.upper is not None or high.lower is not None:
                raise InputError(f"the parameter {new.name} is given twice: {old} and {new}")
            new = Parameter(new.name, low.lower, high.upper, low.has_lower, high.has_upper)
        found[new.name] = new
    return tuple(found[name] for name in sorted(found))


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0


def _table_text(table: Any) -> str:
    return f"[{', '.join(map(_table_text, table))}]" if _is_list(table) else str(table)


def _table(text: str) -> Table:
    """Read numbers in nested brackets. The outermost brackets may be left out."""
    stack: list[list[fmpq | Table]] = [[]]
    for token in re.findall(r"[\[\]]|[^\[\],]*[^\[\],\s][^\[\],]*", text):
        if token == "[" and len(stack) <= _MOST_DIMENSIONS:
            stack.append([])
        elif token == "]" and len(stack) > 1 and stack[-1]:
            row = tuple(stack.pop())
            stack[-1].append(row)
        else:
            stack[-1].append(_end(token, None))
    if len(stack) > 1 or not stack[0]:
        raise InputError(f"cannot read the table {text.strip()!r}: write it like [1/2, 1/2] or [[2, 1], [1, 3]]")
    return stack[0][0] if len(stack[0]) == 1 and isinstance(stack[0][0], tuple) else tuple(stack[0])


def _as_text(name: str, value: str) -> str:
    return name + value if value[:1] in ("<", ">") else value if re.search("[<>]", value) else f"{name}={value}"


def _end(text: str, infinite: str | None) -> fmpq | None:
    """Read one end of a range. The result is None if the text is `infinite`, which is "oo" or "-oo"."""
    if text.strip().replace("inf", "oo") == infinite:
        return None
    term: Term = parse(text)
    if term.op != "num":
        raise InputError(f"a parameter's value must be a decimal or a fraction, not {text.strip()!r}")
    return term.value


def values_of(parameters: Iterable[Parameter]) -> dict[Term, Term]:
    """Return the number for each parameter that has a single value, by its symbol."""
    return {symbol(each.name): number(each.value) for each in parameters if each.value is not None}


def in_range(parameter: Parameter) -> Term:
    """Return the condition that a parameter lies in its range."""
    above, below = ">=" if parameter.has_lower else ">", "<=" if parameter.has_upper else "<"
    ends = [(above, parameter.lower), (below, parameter.upper)]
    if parameter.value is not None:
        ends = [("==", parameter.value)]
    tests = [node(op, symbol(parameter.name), number(end)) for op, end in ends if end is not None]
    return tests[0] if len(tests) == 1 else node("and", *tests)


def merged(boxes: Iterable[tuple[Parameter, ...]]) -> list[tuple[Parameter, ...]]:
    """Join adjacent boxes, and sort them from the lowest up. A box has a range or a value for every parameter."""
    found = list(boxes)
    while pair := next(((a, b, both) for a, b in permutations(found, 2) if (both := _union(a, b))), None):
        found = [*(box for box in found if box not in pair[:2]), pair[2]]
    return sorted(found, key=lambda box: [(x.lower is not None, x.lower or 0, not x.has_lower) for x in box])


def _union(first: tuple[Parameter, ...], second: tuple[Parameter, ...]) -> tuple[Parameter, ...] | None:
    """Return two boxes as one, if they differ in one parameter, and the first ends where the second starts."""
    (low, high), *others = [(a, b) for a, b in zip(first, second, strict=True) if a != b]
    if others or low.upper is None or low.upper != high.lower or not (low.has_upper or high.has_lower):
        return None
    return tuple(replace(x, upper=high.upper, has_upper=high.has_upper) if x is low else x for x in first)


def variable(letter: str, parameters: Collection[Parameter]) -> Term:
    """Return the symbol for a belief "b", an excess "x" or a decision "z". It is spelled out if a parameter has it."""
    name, in_words = letter, {"b": "belief", "x": "excess", "z": "decision"}
    while any(each.name == name for each in parameters):
        name = in_words.get(name, f"{name}_")
    return symbol(name)


def condition(boxes: Sequence[tuple[Parameter, ...]], names: Collection[str]) -> Term:
    """Return the condition that the parameters with these names lie in one of the boxes."""
    return joined("or", [joined("and", [in_range(each) for each in box if each.name in names]) for box in boxes])


def joined(op: str, tests: list[Term]) -> Term:
    """Join conditions with "and" or "or", without nesting."""
    parts = [part for test in tests for part in (test.args if test.op == op else [test])]
    return parts[0] if len(parts) == 1 else node(op, *parts)
