"""Write an inequality as an SMT-LIB query, and have z3 decide it.

A radical or a reciprocal is defined only under the condition that it exists, so no definition can be contradictory.
Any other function becomes an unknown that lies within its enclosure, which can only make a claim harder to prove.
"""

from collections.abc import Callable, Iterable
from typing import Any

from flint import fmpq

from ...symbolic.terms import Term
from .enclosure import Interval

RESOURCE_LIMIT = 150_000  # z3's own step count, which is the same on every machine
MAX_POWER, MAX_ROOT = 64, 12

Inequality = tuple[Term, str]  # the term and how it compares with zero: ">", ">=" or "="


def query(premises: Iterable[Inequality], claim: Inequality, enclose: Callable[[Term], Interval]) -> str:
    """A script that is unsatisfiable only if the premises imply the claim."""
    lines, names = ["(set-logic QF_NRA)"], dict[Term, str]()

    def declare(term: Term) -> str:
        name = names[term] = variable_name(term.name) if term.op == "sym" else f"x{len(lines)}"
        lines.append(f"(declare-const {name} Real)")
        return name

    def visit(term: Term) -> str:
        if term in names or term.op == "num":
            return names.get(term) or _numeral(term.value)
        op, args = term.op, term.args
        exponent = args[1].value if op == "pow" and args[1].op == "num" else None
        if op in ("add", "mul"):
            body = f"({'+' if op == 'add' else '*'} {' '.join(map(visit, args))})"
            names[term] = f"t{len(lines)}"
            lines.append(f"(define-fun {names[term]} () Real {body})")
        elif exponent is not None and abs(exponent.p) <= MAX_POWER and exponent.q <= MAX_ROOT:
            base = visit(args[0])
            raised = _power(base, abs(exponent.p))
            if exponent.q == 1 and exponent > 0:
                names[term] = f"t{len(lines)}"
                lines.append(f"(define-fun {names[term]} () Real {raised})")
                return names[term]
            own = _power(name := declare(term), exponent.q)
            equation = f"(= {own} {raised})" if exponent > 0 else f"(= (* {own} {raised}) 1)"
            if exponent.q == 1:
                lines.append(f"(assert (=> (distinct {base} 0) {equation}))")
            else:
                lines.append(f"(assert (=> (> {base} 0) (and (> {name} 0) {equation})))")
        else:
            name = declare(term)
            if op in ("exp", "gamma") or (op == "pow" and not args[1].is_integer):
                lines.append(f"(assert (> {name} 0))")
            for relation, end in zip((">=", "<="), enclose(term), strict=True):
                if op != "sym" and end.is_finite() and abs(end.man_exp()[1]) < 4000:
                    lines.append(f"(assert ({relation} {name} {_numeral(end.fmpq())}))")
        return names[term]

    for term, relation in premises:
        lines.append(f"(assert ({relation} {visit(term)} 0))")
    lines.append(f"(assert (not ({claim[1]} {visit(claim[0])} 0)))")
    return "\n".join([*lines, "(check-sat)\n"])


def variable_name(symbol: str) -> str:
    return f"the_{symbol}" if symbol.isascii() else f"u{symbol.encode().hex()}"


def is_unsatisfiable(script: str, limit: int = RESOURCE_LIMIT) -> bool:
    return str(solver_for(script, limit).check()) == "unsat"


def solver_for(script: str, limit: int = RESOURCE_LIMIT) -> Any:
    import z3

    solver = z3.Tactic("qfnra-nlsat", z3.Context()).solver()
    solver.set("rlimit", limit)
    solver.from_string(script)
    return solver


def _numeral(value: fmpq) -> str:
    size = f"{abs(value.p)}.0" if value.q == 1 else f"(/ {abs(value.p)}.0 {value.q}.0)"
    return f"(- {size})" if value < 0 else size


def _power(name: str, count: int) -> str:
    return name if count == 1 else f"(* {' '.join([name] * int(count))})"
