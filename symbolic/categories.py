"""Formulas over K outcomes, and how they are written out once K and the outcome are known.

Outcomes are numbered 1 to K. `y` is the outcome, `p[i]` the report, `r[i]` the outcome as a one-hot vector, and `P[i]`
and `R[i]` their running sums.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache, lru_cache

from ..common.errors import InputError, Undecided
from .functions import FALSE, HOLDS, TRUE
from .parameters import Table
from .printer import brief
from .terms import ONE, ZERO, Term, add, build, mul, node, number, subterms, symbol

K, Y, INDEX = symbol("K"), symbol("y"), symbol("i")
VECTORS = frozenset("pPrR")
RESERVED = VECTORS | {"K", "y", "i"}
MOST_OUTCOMES = 10_000
TYPICAL_CHANCES = [Fraction(percent, 100) for percent in (1, 10, 30, 60, 90, 99)]  # for a table of what is learned
_MOST_STEPS = 3_000_000
_OF_NUMBERS: dict[str, Callable[..., object]] = {"Max": lambda *xs: max(xs), "Min": lambda *xs: min(xs), "Abs": abs}


@lru_cache(maxsize=256)
def is_categorical(formula: Term) -> bool:
    """Tell whether a formula is over K outcomes, which is so if it indexes or sums."""
    return any(part.op in ("at", "Sum", "argmax", "argmin") for part in subterms(formula))


def depends_on_order(formula: Term) -> bool:
    """Tell whether renumbering the outcomes could change a formula. When in doubt, the answer is True.

    It cannot if every sum runs over all outcomes, and if y and the sums' indices serve only to pick entries of p and r.
    """

    @cache
    def is_alike(part: Term, indices: frozenset[Term]) -> bool:
        if part.op == "at":
            return part.args[0].name in ("p", "r") and part.args[1] in indices
        if part.op == "Sum":
            body, index, *ends = part.args
            return ends == [ONE, K] and is_alike(body, indices | {index})
        if part.op == "sym":
            return part not in indices and part.name not in ("P", "R")
        return part.op not in ("argmax", "argmin") and all(is_alike(arg, indices) for arg in part.args)

    return not is_alike(formula, frozenset([Y]))


def at(vector: str, *indices: Term) -> Term:
    """Return the term for an entry of a vector or a table, such as p[y]."""
    return node("at", symbol(vector), *indices)


def total(body: Term) -> Term:
    """Return the sum of `body` over all outcomes i."""
    return node("Sum", body, INDEX, ONE, K)


def coordinate(vector: str, place: int) -> Term:
    """Return the symbol that stands for p[place] or P[place] once a formula is written out.

    Its name holds brackets, so no parameter can have it.
    """
    return symbol(f"{vector}[{place}]")


def coordinates_in(term: Term) -> list[str]:
    """Return the names of the symbols in a term that `coordinate` made."""
    return [name for name in term.symbols if name.endswith("]")]


def free_names(formula: Term) -> frozenset[str]:
    """Return the names of a formula's symbols, apart from the indices of its sums."""
    found: dict[Term, frozenset[str]] = {}

    def visit(part: Term) -> frozenset[str]:
        if part not in found:
            if part.op == "Sum":
                body, index, *ends = part.args
                if index.name in RESERVED - {"i"}:
                    raise InputError(f"{index.name} has a meaning of its own, so it cannot be the index of a sum")
                found[part] = (visit(body) - index.symbols).union(*map(visit, ends))
            else:
                found[part] = frozenset().union(*map(visit, part.args)) if part.args else part.symbols
        return found[part]

    return visit(formula)


def summands(
    term: Term,
    varies: Callable[[Term], object],
    coefficient: Term = ONE,
    make: Callable[[str, Sequence[Term]], Term] | None = None,
) -> Iterator[tuple[Term, Term]]:
    """Split a term into pairs (coefficient, part), whose products add up to it. No coefficient `varies`.

    `make` builds each coefficient from its factors. By default that is `folded`.
    """
    moving = [arg for arg in term.args if varies(arg)]
    if term.op == "add" and moving:
        for arg in term.args:
            yield from summands(arg, varies, coefficient, make)
    elif term.op == "mul" and len(moving) == 1:
        fixed = [arg for arg in term.args if not varies(arg)]
        yield from summands(moving[0], varies, (make or folded)("mul", [coefficient, *fixed]), make)
    else:
        yield coefficient, term


class Expansion:
    """Writes out a formula's sums, indices and `argmax` for one K.

    `values` holds the parameters: a table or a number for each name.
    """

    def __init__(self, size: int, values: Mapping[str, Term | Table]) -> None:
        self.size, self._values = size, {**values, "K": number(size)}
        self._done: dict[tuple[object, ...], Term] = {}

    def __call__(self, term: Term, known: Mapping[str, Term]) -> Term:
        """Return the term in the coordinates of p and P. `known` gives y, and the indices of any enclosing sums."""
        names = term.symbols | {"y"} if term.symbols & {"r", "R"} else term.symbols
        key = term, *(each for each in known.items() if each[0] in names)
        if key not in self._done:
            if len(self._done) > _MOST_STEPS:
                raise Undecided(f"the formula is too long to write out for {self.size:,} outcomes")
            self._done[key] = self._expanded(term, known)
        return self._done[key]

    def _expanded(self, term: Term, known: Mapping[str, Term]) -> Term:
        op, args = term.op, term.args
        if op == "sym":
            value = known.get(term.name, self._values.get(term.name, term))
            if term.name in VECTORS or not isinstance(value, Term):
                raise InputError(
                    f"{term.name} has an entry for each outcome, so it needs an index, as in {term.name}[y]"
                )
            return value
        if op == "at":
            return self._entry(args[0].name, [self(index, known) for index in args[1:]], known)
        if op == "Sum":
            body, index, first, last = args[0], args[1].name, *(_whole(self(end, known)) for end in args[2:])
            if not first - 1 <= last <= first + MOST_OUTCOMES:
                raise InputError(f"a sum cannot run from {first} to {last}")
            return folded("add", [self(body, {**known, index: number(k)}) for k in range(first, last + 1)])
        if op in ("argmax", "argmin") or (op in ("Max", "Min") and len(args) == 1 and self._is_vector(args[0])):
            return self._extreme(op, args[0], known)
        if op == "Piecewise":  # A branch that cannot apply may hold an index that is out of range.
            branches: list[Term] = []
            for value, test in zip(args[::2], args[1::2], strict=True):
                if TRUE not in branches[1::2] and (condition := self(test, known)) is not FALSE:
                    branches += [self(value, known), condition]
            return branches[0] if branches[1:2] == [TRUE] else node(op, *branches or (ZERO, FALSE))
        return folded(op, [self(arg, known) for arg in args]) if args else term

    def _is_vector(self, term: Term) -> bool:
        return term.op == "sym" and (term.name in VECTORS or isinstance(self._values.get(term.name), tuple))

    def _extreme(self, op: str, vector: Term, known: Mapping[str, Term]) -> Term:
        """Write out the largest or smallest entry of a vector, or its index. The first index wins a tie."""
        if not self._is_vector(vector):
            raise InputError(f"{op} takes a name such as p, and not {brief(vector)}")
        length = len(table) if isinstance(table := self._values.get(vector.name), tuple) else self.size
        entries = [self._entry(vector.name, [number(k + 1)], known) for k in range(length)]
        best = folded(op[-3:].capitalize(), entries)
        if not op.startswith("arg"):
            return best
        tests = [*(folded("==", [entry, best]) for entry in entries[:-1]), TRUE]
        return _cases([(number(k + 1), test) for k, test in enumerate(tests)])

    def _entry(self, name: str, indices: list[Term], known: Mapping[str, Term]) -> Term:
        for i, index in enumerate(indices):
            if index.op == "Piecewise":  # An argmax, for one, is written out as cases.
                entries = [self._entry(name, [*indices[:i], x, *indices[i + 1 :]], known) for x in index.args[::2]]
                return _cases(list(zip(entries, index.args[1::2], strict=True)))
        places = list(map(_whole, indices))
        written = f"{name}[{', '.join(map(str, places))}]"
        if name not in VECTORS:
            return _from_table(self._values.get(name), places, written)
        if len(places) > 1 or not 1 <= (place := places[0]) <= self.size:
            raise InputError(
                f"there is no {written} when K = {self.size}: outcomes run from 1 to K. Set K with --outcomes"
            )
        if name in "rR":
            outcome = known["y"].value
            return ONE if place == outcome or (name == "R" and place > outcome) else ZERO
        return ONE if (name, place) == ("P", self.size) else coordinate(name, place)


def folded(op: str, args: Sequence[Term]) -> Term:
    """Build an operation, and do its arithmetic on plain numbers.

    Zero times anything is zero. Nothing else is cancelled, so no other pole is lost.
    """
    if op in ("add", "mul"):
        parts = [part for arg in args for part in (arg.args if arg.op == op else (arg,))]
        constant = (add if op == "add" else mul)(*[part for part in parts if part.op == "num"])
        rest = [part for part in parts if part.op != "num"]
        if op == "mul" and constant is ZERO:
            return ZERO
        parts = rest if rest and constant is (ZERO if op == "add" else ONE) else [constant, *rest]
        return parts[0] if len(parts) == 1 else node(op, *parts)
    if op in ("and", "or"):
        neutral, decisive = (TRUE, FALSE) if op == "and" else (FALSE, TRUE)
        rest = [arg for arg in args if arg is not neutral]
        return decisive if decisive in rest else rest[0] if len(rest) == 1 else node(op, *rest)
    if op == "not" and args[0] in (TRUE, FALSE):
        return FALSE if args[0] is TRUE else TRUE
    if op == "pow" and args[1] is ONE:
        return args[0]
    if all(arg.op == "num" for arg in args):
        values = [arg.value for arg in args]
        if op in HOLDS:
            return TRUE if HOLDS[op](*values) else FALSE
        if op in _OF_NUMBERS:
            return number(_OF_NUMBERS[op](*values))
        if op == "pow" and args[1].is_integer and (values[0] or values[1] > 0):
            return build(op, *args)
    return node(op, *args)


def _cases(pairs: list[tuple[Term, Term]]) -> Term:
    pairs = [pair for pair in pairs if pair[1] is not FALSE]
    return pairs[0][0] if pairs[0][1] is TRUE else node("Piecewise", *[part for pair in pairs for part in pair])


def _whole(index: Term) -> int:
    if not index.is_integer:
        raise InputError(f"an index must be a whole number, and {brief(index, 60)} is not plainly one")
    return int(index.value)


def _from_table(table: object, places: list[int], written: str) -> Term:
    for place in places:
        if not (isinstance(table, tuple) and 1 <= place <= len(table)):
            raise InputError(f"there is no {written}. Give the whole table, like --param 'b=[1/2, 3/10, 1/5]'")
        table = table[place - 1]
    if isinstance(table, tuple):
        raise InputError(f"{written} is a whole row, so it needs another index")
    return number(table)


def leaning(chance: Fraction, size: int) -> tuple[Fraction, ...]:
    """Return the belief that gives the last outcome this chance, and shares the rest evenly."""
    return *[(1 - chance) / (size - 1)] * (size - 1), chance


def shown(point: Sequence[object]) -> str:
    """Write a report over K outcomes as text. In a long one, the commonest value is given only once."""
    if len(point) <= 8:
        return f"({', '.join(map(str, point))})"
    usual = Counter(map(str, point)).most_common(1)[0][0]
    others = [f"{x} on outcome {y}" for y, x in enumerate(point, 1) if str(x) != usual]
    return f"({', '.join([*others, f'{usual} on each other' if others else f'{usual} on each'])})"
