"""Certified constants over several rules and parameter values."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Context, Decimal
from typing import TYPE_CHECKING

from ..common.errors import InputError, Undecided
from ..common.parallel import in_parallel
from ..symbolic.parser import parse
from ..symbolic.printer import text
from ..symbolic.rule import Rule, rule_sweep
from .audit import CONSTANTS, Audit, audit_on_every_report
from .constant import Constant
from .core.facts import FACTORS
from .core.ratios import LEARNERS

if TYPE_CHECKING:
    import sympy as sp

COLUMNS = (*CONSTANTS[:5], "2+gamma", *CONSTANTS[5:], *LEARNERS)


@dataclass(frozen=True)
class Row:
    rule: Rule
    properness: str
    constants: dict[str, Constant | None]
    undecided: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    rows: tuple[Row, ...]


def bounds(
    rules: "Sequence[Rule | str | sp.Expr] | str",
    parameters: Mapping[str, object] | Iterable[str] | None = None,
    kind: str | None = None,
    columns: Sequence[str] | None = None,
    jobs: int = 1,
    progress: Callable[[int, int], None] | None = None,
    **roles: object,
) -> Table:
    """One row for each rule and each combination of its parameters' values.

    By default the columns are all the constants that apply to some row. `report`, `outcome` and `scale` are as
    in `Rule.of`.

    >>> table = bounds(["power", "log"], {"k": [2, 4]}, columns=["mixability"])
    >>> [(row.rule.label, row.constants["mixability"].formula) for row in table.rows]
    [('power (k=2)', '1'), ('power (k=4)', '2/3'), ('log', '1')]
    """
    from joblib import delayed

    if unknown := [name for name in columns or () if name not in (*COLUMNS, *FACTORS)]:
        raise InputError(f"no column is named {unknown[0]!r}; the names are {', '.join((*COLUMNS, *FACTORS))}")
    wanted = rule_sweep([rules] if isinstance(rules, str) else rules, kind, parameters, **roles)
    rows: list[Row] = in_parallel([delayed(_row)(rule, columns) for rule in wanted], jobs, progress)
    shown = tuple(
        columns or [name for name in COLUMNS if any(row.constants[name] or name in row.undecided for row in rows)]
    )
    return Table(shown, tuple(replace(row, undecided=tuple(x for x in row.undecided if x in shown)) for row in rows))


def _row(rule: Rule, columns: Sequence[str] | None) -> Row:
    audited, constants, undecided = audit_on_every_report(rule), dict[str, Constant | None](), []
    for name in columns or COLUMNS:
        if rule.is_categorical and name != "mixability" and not columns:
            constants[name] = None
            continue
        try:
            constants[name] = _two_plus_gamma(audited) if name == "2+gamma" else audited.constant(name)
        except Undecided:
            constants[name] = None
            undecided.append(name)
    return Row(audited.rule, audited.properness, constants, tuple(undecided))


def _two_plus_gamma(audited: Audit) -> Constant | None:
    if (gamma := audited.constant("gamma")) is None:
        return None
    formula = gamma.formula and text(parse(f"2 + {gamma.formula}"))
    low, high = (str(Context(prec=10**4).add(2, Decimal(end))) for end in gamma.decimals or "00")
    return Constant("2 + γ", formula, gamma.decimals and (low, high), "Roughgarden and Schrijvers, Table 1")
