"""Write an implication as an SMT-LIB query, and have z3 decide it.

A radical or a reciprocal is defined only under the condition that it exists, so no definition can be contradictory.
Any other function becomes an unknown that lies within its enclosure, which can only make a claim harder to prove.
"""

from collections.abc import Callable, Iterable
from typing import Any

from flint import fmpq

from ...symbolic.functions import DEFINITIONS
from ...symbolic.terms import Term
from .enclosure import Interval, rational

RESOURCE_LIMIT = 150_000  # z3's own step count, which is the same on every machine
MAX_POWER, MAX_ROOT = 128, 12
_CONDITIONS = {"==": "=", "!=": "distinct"} | {op: op for op in ("<", "<=", ">", ">=", "and", "or", "not")}


def query(premises: Iterable[Term], claim: Term, enclose: Callable[[Term], Interval]) -> str:
    """A script that is unsatisfiable only if the premises imply the claim."""
    lines, names = ["(set-logic QF_NRA)"], dict[Term, str]()
    unknowns: list[Term] = []

    def visit(term: Term) -> str:
        op, args = term.op, term.args
        if term in names or op == "num":
            return names.get(term) or _numeral(term.value)
        if op in DEFINITIONS:
            return visit(DEFINITIONS[op](*args))
        if op in _CONDITIONS:
            return f"({_CONDITIONS[op]} {' '.join(map(visit, args))})" if args else "true" if op == "and" else "false"
        exponent = args[1].value if (is_algebraic := is_small_power(term)) else fmpq(1)
        if op in ("add", "mul"):
            return define(term, f"({'+' if op == 'add' else '*'} {' '.join(map(visit, args))})")
        if op == "Max" and len(args) == 2:
            return define(term, "(ite (>= {0} {1}) {0} {1})".format(*map(visit, args)))
        if is_algebraic and exponent.q == 1 and exponent > 0:
            return define(term, _power(visit(args[0]), exponent.p))
        name = names[term] = variable_name(term.name) if op == "sym" else f"x{len(lines)}"
        lines.append(f"(declare-const {name} Real)")
        if is_algebraic:
            own, raised = _power(name, exponent.q), _power(base := visit(args[0]), abs(exponent.p))
            equation = f"(= {own} {raised})" if exponent > 0 else f"(= (* {own} {raised}) 1)"
            root = f"(> {base} 0) (and (> {name} 0) {equation})"
            lines.append(f"(assert (=> {root if exponent.q > 1 else f'(distinct {base} 0) {equation}'}))")
        elif op != "sym":
            constrain(term, name)
        return name

    def define(term: Term, body: str) -> str:
        names[term] = f"t{len(lines)}"
        lines.append(f"(define-fun {names[term]} () Real {body})")
        return names[term]

    def constrain(term: Term, name: str) -> None:
        if term.op in ("exp", "gamma") or (term.op == "pow" and not term.args[1].is_integer):
            lines.append(f"(assert (> {name} 0))")
        for relation, end in zip((">=", "<="), enclose(term), strict=True):
            if end.is_finite() and abs(end.man_exp()[1]) < 4000:
                lines.append(f"(assert ({relation} {name} {_numeral(rational(end))}))")
        for other in [other for other in unknowns if other.op == term.op and term.op in ("log", "exp")]:
            lines.append(f"(assert (=> (= {visit(other.args[0])} {visit(term.args[0])}) (= {names[other]} {name})))")
        unknowns.append(term)

    for premise in premises:
        lines.append(f"(assert {visit(premise)})")
    lines.append(f"(assert (not {visit(claim)}))")
    return "\n".join([*lines, "(check-sat)\n"])


def is_small_power(term: Term) -> bool:
    if term.op != "pow" or term.args[1].op != "num":
        return False
    return bool(0 < abs(term.args[1].value.p) <= MAX_POWER and term.args[1].value.q <= MAX_ROOT)


def joined(scripts: Iterable[str]) -> str:
    """One file in which every (check-sat) must answer unsat."""
    return "(reset)\n".join(scripts) or "; No obligation needed a solver.\n"


def variable_name(symbol: str) -> str:
    return f"the_{symbol}" if symbol.isascii() else f"u{symbol.encode().hex()}"


def is_unsatisfiable(script: str, limit: int = RESOURCE_LIMIT) -> bool:
    return str(solver_for(script, limit).check()) == "unsat"


def solver_for(script: str, limit: int = RESOURCE_LIMIT) -> Any:
    import z3

    solver = z3.Tactic("qfnra-nlsat", z3.Context()).solver()
    solver.set(rlimit=limit, ctrl_c=False)  # or z3 would turn Ctrl-C into "unknown"
    solver.from_string(script)
    return solver


def _numeral(value: fmpq) -> str:
    size = f"{abs(value.p)}.0" if value.q == 1 else f"(/ {abs(value.p)}.0 {value.q}.0)"
    return f"(- {size})" if value < 0 else size


def _power(name: str, count: int) -> str:
    return name if count == 1 else f"(* {' '.join([name] * int(count))})"
