"""The language of the theorems, which is written like Python.

    numbers      + - * / ^, abs, min, max, sqrt, log, exp, `a if c else b`, `sum(x for i in range(n))`, and any other
                 name as a variable or a function
    conditions   comparisons, and, or, not, implies(a, b), iff(a, b), forall(x, ..., c), exists(x, c),
                 continuous(x, f) on [0, 1], and derivative(x, f, slope) on (0, 1)

`sorts` says which terms are well formed. Every function is total: 1/0 and log(0) are real numbers about which nothing
can be proved.
"""

import ast
import re
from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import cache
from itertools import pairwise

from ....symbolic.functions import PYTHON_RELATIONS, TRUE
from ....symbolic.terms import HALF, MINUS_ONE, ONE, ZERO, Term, build, node, number, symbol
from .sorts import IllFormed, free, is_natural, require_conditions, require_term

_ALPHABET = re.compile(r"[A-Za-z0-9 .,:()+\-*/^<>=!]*")
_NUMERAL = re.compile(r"(?<![A-Za-z0-9])[0-9]+(\.[0-9]+)?")
_PRIMITIVES = {("abs", 1): "Abs", ("log", 1): "log", ("exp", 1): "exp", ("min", 2): "Min", ("max", 2): "Max"}
_RESERVED = {"abs", "log", "exp", "min", "max", "sqrt", "sum", "range"}
_RESERVED |= {"implies", "iff", "forall", "exists", "continuous", "derivative"}


def implies(condition: Term, consequence: Term) -> Term:
    return node("or", node("not", condition), consequence)


def bind(variable: Term, body: Term) -> Term:
    """Return the body as a function of the variable. Sums and quantifiers all bind in this one way."""
    return node("lambda", variable, body)


def forall(variable: Term, condition: Term) -> Term:
    return node("forall", bind(variable, condition))


def exists(variable: Term, condition: Term) -> Term:
    return node("not", forall(variable, node("not", condition)))


def between(low: Term, x: Term, high: Term, relation: str = "<=") -> Term:
    return node("and", node(relation, low, x), node(relation, x, high))


def outside_binders(term: Term) -> Iterator[Term]:
    """Yield the term and its parts, but none inside a sum or a quantifier, where a name may mean something else."""
    if term.op != "lambda":
        yield term
        for arg in term.args:
            yield from outside_binders(arg)


def replace(term: Term, values: Mapping[str, Term]) -> Term:
    """Put numbers for free variables, and lambdas for free functions. It refuses to let a binder capture a name."""
    values = {name: value for name, value in values.items() if name in free(term)}
    if not values:
        return term
    if term.op == "sym":
        value = values[term.name]
        if is_natural(term) and not is_natural(value):
            raise IllFormed(f"{term.name} is a natural, and is given a value that may not be one")
        return value
    if term.op == "lambda":
        variable, body = term.args
        if any(variable.name in free(value) for value in values.values()):
            raise IllFormed(f"a value that mentions {variable.name} would be captured")
        return bind(variable, replace(body, values))
    if term.op == "call" and term.args[0].name in values:
        return apply(values[term.args[0].name], *[replace(arg, values) for arg in term.args[1:]])
    return make(term.op, *[replace(arg, values) for arg in term.args])


def apply(function: Term, *arguments: Term) -> Term:
    """Return the body of a lambda, with these arguments for its variables."""
    names = []
    while function.op == "lambda":
        names.append(function.args[0].name)
        function = function.args[1]
    if len(names) != len(arguments):
        raise IllFormed("a function is given the wrong number of arguments")
    return replace(function, dict(zip(names, arguments, strict=True)))


def make(op: str, *args: Term) -> Term:
    """Build a node. Arithmetic on numerals is done at once and a factor of 1 is dropped, so equal sums look alike."""
    is_total = op in ("add", "mul") or (op == "pow" and args[1].is_integer and args[0] is not ZERO)
    if is_total and all(arg.op == "num" for arg in args):
        return build(op, *args)
    if op == "mul" and len(args) == 2 and ONE in args:
        return args[1] if args[0] is ONE else args[0]
    return node(op, *args)


@cache
def read_condition(text: str) -> Term:
    condition = _condition(_tree(text))
    require_conditions(condition)
    return condition


@cache
def read_value(text: str) -> Term:
    """Read a number, or a function of numbers such as `lambda x, y: (x - y)^2`."""
    value = _value(_tree(text))
    require_term(value)
    return value


def _tree(text: str) -> ast.expr:
    """Parse the text as Python, without running it.

    What is displayed must be all that is read. So no comment is allowed, and each numeral is quoted first, which keeps
    a decimal from being rounded to a float.
    """
    if not _ALPHABET.fullmatch(text):
        raise IllFormed(f"{text!r} has a character that is not in the language")
    source = text.replace("^", "**").strip()
    try:
        ast.parse(source, mode="eval")  # Once its numeral is quoted, `f 2` would pass as a call.
        return ast.parse(_NUMERAL.sub(r'("\g<0>")', source), mode="eval").body
    except SyntaxError:
        raise IllFormed(f"{text} cannot be read") from None


def _value(tree: ast.expr) -> Term:
    match tree:
        case ast.Lambda(ast.arguments([], parameters, None, [], [], None, []), body):
            function = _number(body)
            for parameter in reversed(parameters):
                function = bind(_variable(ast.Name(parameter.arg)), function)
            return function
    return _number(tree)


def _variable(tree: ast.expr) -> Term:
    if not isinstance(tree, ast.Name) or tree.id in _RESERVED:
        raise IllFormed(f"{ast.unparse(tree)} is not a name")
    return symbol(tree.id)


def _condition(tree: ast.expr) -> Term:
    match tree:
        case ast.Compare(left, relations, others) if all(type(each) in PYTHON_RELATIONS for each in relations):
            pairs = pairwise(map(_number, [left, *others]))
            tests = [node(PYTHON_RELATIONS[type(each)], *pair) for each, pair in zip(relations, pairs, strict=True)]
            return tests[0] if len(tests) == 1 else node("and", *tests)
        case ast.BoolOp(connective, parts):
            return node("and" if isinstance(connective, ast.And) else "or", *map(_condition, parts))
        case ast.UnaryOp(ast.Not(), part):
            return node("not", _condition(part))
        case ast.Call(ast.Name("implies"), [first, second], []):
            return implies(_condition(first), _condition(second))
        case ast.Call(ast.Name("iff"), [first, second], []):
            a, b = _condition(first), _condition(second)
            return node("and", implies(a, b), implies(b, a))
        case ast.Call(ast.Name("forall"), [*variables, body], []):
            condition = _condition(body)
            for variable in reversed(variables):
                condition = forall(_variable(variable), condition)
            return condition
        case ast.Call(ast.Name("exists"), [variable, body], []):
            return exists(_variable(variable), _condition(body))
        case ast.Call(ast.Name("continuous"), [x, function], []):
            return node("continuous", bind(_variable(x), _number(function)))
        case ast.Call(ast.Name("derivative"), [x, function, slope], []):
            return node("derivative", bind(_variable(x), _number(function)), bind(_variable(x), _number(slope)))
    raise IllFormed(f"{ast.unparse(tree)} is not a condition")


def _number(tree: ast.expr) -> Term:
    match tree:
        case ast.Constant(str(numeral)):
            return number(*Fraction(numeral).as_integer_ratio())
        case ast.Name():
            return _variable(tree)
        case ast.UnaryOp(ast.USub(), operand):
            return make("mul", MINUS_ONE, _number(operand))
        case ast.BinOp(left, ast.Add(), right):
            return make("add", _number(left), _number(right))
        case ast.BinOp(left, ast.Sub(), right):
            return make("add", _number(left), make("mul", MINUS_ONE, _number(right)))
        case ast.BinOp(left, ast.Mult(), right):
            return make("mul", _number(left), _number(right))
        case ast.BinOp(left, ast.Div(), right):
            return make("mul", _number(left), make("pow", _number(right), MINUS_ONE))
        case ast.BinOp(base, ast.Pow(), ast.Constant(str(count))) if count.isdigit() and int(count) > 1:
            return make("pow", _number(base), number(int(count)))
        case ast.IfExp(test, chosen, otherwise):
            return node("Piecewise", _number(chosen), _condition(test), _number(otherwise), TRUE)
        case ast.Call(ast.Name("sqrt"), [x], []):
            return node("pow", _number(x), HALF)
        case ast.Call(ast.Name("sum"), [ast.GeneratorExp(summand, [over])], []):
            return _sum(summand, over)
        case ast.Call(ast.Name(name), args, []) if (name, len(args)) in _PRIMITIVES:
            return node(_PRIMITIVES[name, len(args)], *map(_number, args))
        case ast.Call(function, args, []):
            return node("call", _variable(function), *map(_number, args))
    raise IllFormed(f"{ast.unparse(tree)} is not a number")


def _sum(summand: ast.expr, over: ast.comprehension) -> Term:
    match over:
        case ast.comprehension(target, ast.Call(ast.Name("range"), [limit], []), []):
            return node("sum", bind(_variable(target), _number(summand)), _number(limit))
    raise IllFormed("a sum runs over all of range(count)")
