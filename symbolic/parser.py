"""Read a formula in sympy's syntax into a `Term`, without executing it and without simplifying it."""

import re
from collections.abc import Callable, Collection
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, NoReturn

from flint import fmpq, fmpz

from ..common.errors import InputError
from .functions import ARITY, FALSE, TRUE, negative, over
from .terms import INFINITY, MINUS_ONE, ONE, PI, ZERO, Term, build, node, number, symbol

if TYPE_CHECKING:
    import sympy as sp

MAX_LENGTH, MAX_DEPTH, MAX_DIGITS = 20_000, 50, 1_000

CONSTANTS = {"pi": PI, "E": node("exp", ONE), "oo": INFINITY, "inf": INFINITY, "True": TRUE, "False": FALSE}
RELATIONS = {"Lt": "<", "Le": "<=", "Gt": ">", "Ge": ">=", "Eq": "==", "Ne": "!="}
CONDITIONS = {*RELATIONS.values(), "and", "or", "not"}
_CALLS = ARITY | dict.fromkeys([*RELATIONS, "Rational", "Pow"], (2, 2))
_CALLS |= {
    "And": (1, 100),
    "Or": (1, 100),
    "Not": (1, 1),
    "S": (1, 1),
    "Sum": (1, 2),
    "argmax": (1, 1),
    "argmin": (1, 1),
    "Piecewise": (2, MAX_LENGTH),
}
_SPELLINGS = {name.lower(): name for name in _CALLS} | {
    "ln": "log",
    "maximum": "Max",
    "minimum": "Min",
    "ceil": "ceiling",
}
_SPELLINGS |= {f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")}
_TOKEN = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[^\W\d_²³][^\W²³]*|\*\*|[<>=!]=|\S")
_BRANCHING = {"if", "where", "clip"}
_CASES = "\nWrite cases like Piecewise((1 - p, r == 1), (p, True)), and clip with Min and Max."
TYPOGRAPHY = str.maketrans("−–×·≤≥\n\r\t", "--**≤≥   ")
_SYNONYMS = {"**": "^", "≤": "<=", "≥": ">=", "&": "and", "|": "or", "~": "not", "π": "pi"}


def parse(text: str, symbols: Collection[str] | None = None) -> Term:
    """Read a formula as it is written. If `symbols` is given, no other symbol is allowed.

    >>> parse("0.1 + 2^-1").value
    3/5
    """
    return _parsed(text, None if symbols is None else tuple(symbols))


@lru_cache(maxsize=256)
def _parsed(text: str, symbols: tuple[str, ...] | None) -> Term:
    return as_number(_Parser(text, symbols).whole())


def is_comparison(text: str) -> bool:
    """Tell whether a whole formula is a condition, such as "7 > 0", which `parse` reads as the number 1 or 0."""
    return parse(text).op == "Piecewise" and _Parser(text, None).whole().op in CONDITIONS


def parse_expression(text: str, symbols: Collection[str] | None = ("p",)) -> "sp.Expr":
    """Read a formula as a sympy expression. Unlike `sympify`, this executes nothing."""
    from .bridge import to_sympy

    return to_sympy(parse(text, symbols))


def is_free_name(name: str) -> bool:
    """Tell whether a name, written in a formula, is read back as a symbol. pi and π are not."""
    return name not in CONSTANTS and name not in _SYNONYMS


def has_decimal(text: str) -> bool:
    """Tell whether a text has a number that is written like 0.1 or 1e-9. The range 2..10 has none, nor has 1.0."""
    return re.search(r"(?<!\.)\.0*[1-9]|[0-9]\.?[eE]-[0-9]", text) is not None


def split_range(text: str) -> tuple[str, str, str]:
    """Return the parts before, at and after the two dots of a range such as 0..5."""
    if "..." in text:
        raise InputError(f"a range has two dots, as in 0..5 or 0..0.5, and {text.strip()} has more")
    return text.partition("..")


def as_number(term: Term) -> Term:
    """Turn a condition into the number that is 1 where it holds and 0 elsewhere. Any other term is unchanged."""
    return node("Piecewise", ONE, term, ZERO, TRUE) if term.op in CONDITIONS else term


class _Parser:
    """A recursive-descent parser, with one method for each level of precedence, from `expression` down to `atom`."""

    def __init__(self, text: str, symbols: Collection[str] | None) -> None:
        if len(text) > MAX_LENGTH:
            raise InputError(f"the formula has {len(text):,} characters, and the limit is {MAX_LENGTH:,}")
        text = text.translate(TYPOGRAPHY)
        self.text, self.symbols, self.position, self.depth = text, symbols, 0, 0
        self.tokens = [(_SYNONYMS.get(m[0], m[0]), m.start()) for m in _TOKEN.finditer(text)] + [("", len(text))]

    @property
    def token(self) -> str:
        return self.tokens[self.position][0]

    def whole(self) -> Term:
        term = self.expression()
        self.expect("")
        return term

    def take(self, *wanted: str) -> str:
        """Consume and return the next token if it is one of these. Otherwise return ""."""
        if (token := self.token) not in wanted:
            return ""
        self.position += 1
        return token

    def fail(self, problem: str, position: int | None = None, advice: str = "") -> NoReturn:
        column = self.tokens[self.position if position is None else position][1]
        start = max(0, column - 60)
        shown = "".join(c if c.isprintable() else "?" for c in self.text[start : column + 30])
        raise InputError(f"{problem} at column {column + 1}\n  {shown}\n  {' ' * (column - start)}^{advice}")

    def expect(self, wanted: str) -> None:
        if self.token != wanted:
            if self.token in ("if", "?", "="):
                self.fail(f"unexpected {self.token!r}", advice=_CASES)
            if self.token[:1].isalnum() or self.token == "(":
                self.fail("an operator such as * is missing")
            self.fail(f"unexpected {self.token!r}" if self.token else f"{wanted!r} is missing")
        self.take(wanted)

    def nested(self, read: Callable[[], Term]) -> Term:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            self.fail(f"the formula is nested more than {MAX_DEPTH} deep")
        term = read()
        self.depth -= 1
        return term

    def condition(self, term: Term) -> Term:
        if term.op not in CONDITIONS:
            self.fail("a condition such as p < 1/2 is needed", self.position - 1)
        return term

    def arithmetic(self, op: str, parts: list[Term]) -> Term:
        """Build a sum, a product or a power. One of numerals is worked out at once, and its size is checked."""
        parts = list(map(as_number, parts))
        may_be_undefined = op == "pow" and (parts[0] is ZERO or not parts[1].is_integer)
        if may_be_undefined or any(part.op != "num" for part in parts):
            return node(op, *parts)
        try:
            term = build(op, *parts)
        except InputError as error:
            self.fail(str(error), self.position - 1)
        if term.value.height_bits() > 10 * MAX_DIGITS:
            self.fail("the formula makes a number that is too large", self.position - 1)
        return term

    def expression(self, connective: str = "or") -> Term:
        parts: list[Term] = []
        while not parts or self.take(connective):
            parts.append(self.expression("and") if connective == "or" else self.comparison())
        return parts[0] if len(parts) == 1 else node(connective, *map(self.condition, parts))

    def comparison(self) -> Term:
        if self.take("not"):
            return node("not", self.condition(self.nested(self.comparison)))
        sides, relations = [self.sum()], []
        while relation := self.take(*RELATIONS.values()):
            relations.append(relation)
            sides.append(self.sum())
        tests = [node(op, *map(as_number, pair)) for op, pair in zip(relations, pairwise(sides), strict=True)]
        return node("and", *tests) if len(tests) > 1 else (tests or sides)[0]

    def sum(self) -> Term:
        parts = [self.product()]
        while sign := self.take("+", "-"):
            parts.append(self.product() if sign == "+" else negative(as_number(self.product())))
        return parts[0] if len(parts) == 1 else self.arithmetic("add", parts)

    def product(self) -> Term:
        parts = [self.signed()]
        while sign := self.take("*", "/"):
            parts.append(self.signed() if sign == "*" else self.arithmetic("pow", [self.signed(), MINUS_ONE]))
        return parts[0] if len(parts) == 1 else self.arithmetic("mul", parts)

    def signed(self) -> Term:
        if sign := self.take("+", "-"):
            operand = as_number(self.nested(self.signed))
            return operand if sign == "+" else negative(operand)
        base = self.atom()
        if raised := self.take("²", "³"):
            return self.arithmetic("pow", [base, number(2 if raised == "²" else 3)])
        return self.arithmetic("pow", [base, self.nested(self.signed)]) if self.take("^") else base

    def atom(self) -> Term:
        token, start = self.token, self.position
        if self.take("("):
            inner = self.nested(self.expression)
            self.expect(")")
            return inner
        if re.match(r"\.?[0-9]", token):
            return self.numeral()
        if not token[:1].isalpha() or token in CONDITIONS:
            self.fail(f"unexpected {token!r}" if token else "the formula ends too soon")
        self.position += 1
        if self.token == "(" and token not in ("p", "r"):
            if token.lower() not in _SPELLINGS:
                self.fail(f"unknown function {token!r}", start, _CASES if token.lower() in _BRANCHING else "")
            if token.lower() == "s" and any(a == token and b != "(" for (a, _), (b, _) in pairwise(self.tokens)):
                self.fail(f"a product needs its sign, as in {token}*(1 - p)", start)  # sympy's S(x) is just x.
            return self.nested(lambda: self.call(_SPELLINGS[token.lower()], start))
        if self.symbols is None and self.take("["):
            indices = [as_number(self.nested(self.expression))]
            while self.take(","):
                indices.append(as_number(self.nested(self.expression)))
            self.expect("]")
            return node("at", symbol(token), *indices)
        if token not in CONSTANTS and self.symbols is not None and token not in self.symbols:
            self.fail(f"unknown symbol {token!r}", start)
        return CONSTANTS.get(token) or symbol(token)

    def numeral(self) -> Term:
        digits, _, exponent = self.token.lower().partition("e")
        if len(self.token) > MAX_DIGITS or abs(int(exponent or 0)) > MAX_DIGITS:
            self.fail(f"a number has more than {MAX_DIGITS:,} digits")
        self.position += 1
        whole, _, decimals = digits.partition(".")
        return number(fmpz(whole + decimals) * fmpq(10) ** (int(exponent or 0) - len(decimals)))

    def call(self, name: str, start: int) -> Term:
        self.expect("(")
        if name == "Sum":
            return self.sum_over()
        args: list[Term] = []
        while self.token != ")" and (not args or (self.take(",") and self.token != ")")):
            args += self.branch() if name == "Piecewise" else [self.expression()]
        self.expect(")")
        fewest, most = _CALLS[name]
        if not fewest <= len(args) <= most:
            self.fail(f"{name} cannot take {len(args)} arguments", start)
        if name in ("And", "Or", "Not"):
            return node(name.lower(), *map(self.condition, args))
        if name == "Piecewise":
            return node(name, *args)
        args = list(map(as_number, args))
        if name == "log" and len(args) == 2:
            return over(node("log", args[0]), node("log", args[1]))
        if name == "Rational":
            return self.arithmetic("mul", [args[0], self.arithmetic("pow", [args[1], MINUS_ONE])])
        if name == "Pow":
            return self.arithmetic("pow", args)
        return args[0] if name == "S" else node(RELATIONS.get(name, name), *args)

    def sum_over(self) -> Term:
        """Read the arguments of Sum(f, (i, first, last)), or of Sum(f), in which i runs from 1 to K."""
        body, limits = as_number(self.expression()), [symbol("i"), ONE, symbol("K")]
        if self.take(","):
            self.expect("(")
            limits = [self.expression()]
            for _ in range(2):
                self.expect(",")
                limits.append(as_number(self.expression()))
            if limits[0].op != "sym":
                self.fail("a sum is written like Sum(p[i]^2, (i, 1, K))")
            self.expect(")")
        self.expect(")")
        return node("Sum", body, *limits)

    def branch(self) -> list[Term]:
        """Read one pair (value, condition) of a Piecewise."""
        if not self.take("("):
            self.fail("Piecewise takes pairs such as (p, p < 1/2)")
        value = as_number(self.expression())
        self.expect(",")
        condition = self.condition(self.expression())
        self.expect(")")
        return [value, condition]
