"""The reports that a rule allows, where it does not allow every probability."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, TypeAlias

from flint import fmpq

from ..common.errors import InputError
from .names import LOG as LOG
from .names import LOGIT as LOGIT
from .parser import parse, split_range
from .printer import as_decimal, text
from .terms import INFINITY, ONE, ZERO, P, Term, node, number, substitute

RANGE, LIST, DECISIONS = "range", "list", "decisions"
MOST_REPORTS = 2_001
_MOST_SHOWN = 12  # A longer list of reports is not printed whole.
_FRACTION = re.compile(r"-?[0-9]+(/[1-9][0-9]*)?")

Scale: TypeAlias = fmpq | str  # what a certain report is in the author's units, or LOGIT or LOG


@dataclass(frozen=True)
class Reports:
    """The legal reports: a closed range of probabilities, a list of them, or decisions that claim no probability.

    `values` are what p may be: the range's two ends, or each item of the list. `names` are those values as the author
    writes them. If the rule is code that was run, `table` has what it returned for each, under the outcomes 0 and 1.
    """

    form: str
    values: tuple[str, ...]
    names: tuple[str, ...] = field(default=(), repr=False)
    table: tuple[tuple[str, str], ...] = field(default=(), repr=False)  # fractions, "oo" and "-oo"

    def __post_init__(self) -> None:
        if self.table and (self.form == RANGE or len(self.table) != len(self.values)):
            raise InputError("a table needs one row for each report in a list")
        if self.table and not all(map(_FRACTION.fullmatch, self.values)):
            raise InputError("a table's reports must be fractions")
        if not all(value in ("oo", "-oo") or _FRACTION.fullmatch(value) for row in self.table for value in row):
            raise InputError("a table's values must be fractions, oo or -oo")

    def __str__(self) -> str:
        names = self.names or self.values
        if self.form == RANGE:
            return f"from {names[0]} to {names[1]}"
        if len(names) <= _MOST_SHOWN:
            return f"among {', '.join(names)}"
        numbers = [number for name in names if (number := _rational(name)) is not None]
        if len(numbers) == len(names) and len({b - a for a, b in pairwise(numbers)}) == 1:  # "…" means equal steps.
            return f"among {', '.join(names[:3])}, …, {names[-1]}"
        return f"among {len(names)} listed values, of which the first is {names[0]} and the last {names[-1]}"

    @property
    def are_named(self) -> bool:
        """Whether the decisions are words, for which p counts 1, 2, 3 and so on."""
        return any(_decision(name) is None for name in self.names) and self.form == DECISIONS

    def to_json(self) -> dict[str, object]:
        table = {"table": list(map(list, self.table))} if self.table else {}
        return {"form": self.form, "values": list(self.values), **table}

    def clipped(self, formula: Term) -> Term:
        """Extend a formula from this range to all of [0, 1]. Any other report counts as the nearest legal one."""
        low, high = (parse(end, []) for end in self.values)
        report = P if low is ZERO else node("Max", P, low)
        return substitute(formula, {P: report if high is ONE else node("Min", report, high)})


def read_reports(reports: object, step: object, decisions: object, scale: Scale) -> Reports | None:
    """Read the options of these names. Each is a text, such as "0..100" or "1,2,3", or a list.

    The result is None if every probability is legal.
    """
    if decisions is not None:
        if reports is not None or step is not None or scale != 1:
            raise InputError("--decisions claim no probability, so they do not go with --reports, --step or --scale")
        return _decisions(listed_items(decisions))
    if reports is None and step is None:
        return None
    typed = f"0..{scale}" if reports is None else reports if isinstance(reports, str) else ""
    low, dots, high = split_range(typed)
    if not dots:
        if step is not None:
            raise InputError("--step goes with a range, such as --reports 0..100")
        return listed(map(_report, listed_items(reports)), scale)
    if step is None:
        first, last = (None if _is_infinite(end, sign) else _report(end) for end, sign in ((low, "-"), (high, "")))
        return between(first, last, scale)
    _require_probabilities(scale)
    first, last, size = _report(low), _report(high), _report(str(step))
    if size <= 0 or ((last - first) / size).q != 1:
        raise InputError(f"steps of {step} do not lead from {low.strip()} to {high.strip()}")
    _require_count(count := int((last - first) / size) + 1)
    return listed((first + k * size for k in range(count)), scale)


def stored_reports(data: object) -> Reports:
    match data:
        case {"form": "range" | "list" | "decisions" as form, "values": list(values), **others}:
            if all(isinstance(value, str) for value in values) and (form != RANGE or len(values) == 2):
                _require_count(len(values))
                rows: Any = others.get("table", ())
                if isinstance(rows, list | tuple) and all(isinstance(x, list) and len(x) == 2 for x in rows):
                    return Reports(form, tuple(values), table=tuple((str(zero), str(one)) for zero, one in rows))
    raise InputError("a stored rule's reports need a form and a list of values")


def listed(reports: Iterable[fmpq], scale: Scale) -> Reports:
    """Return a list of legal reports, from their values in the author's units."""
    _require_probabilities(scale)
    rising = sorted(set(reports))
    _require_count(len(rising))
    return Reports(LIST, tuple(text(_probability(x, scale)) for x in rising), tuple(map(_name, rising)))


def between(low: fmpq | None, high: fmpq | None, scale: Scale) -> Reports:
    """Return a range of legal reports, from its ends in the author's units. None is no limit on that side."""
    if low is not None and high is not None and low >= high:
        raise InputError(f"no report lies between {_name(low)} and {_name(high)}")
    least, most = ("−∞", "∞" if scale == LOGIT else "0") if isinstance(scale, str) else ("0", _name(scale))
    values = (
        "0" if low is None else text(_probability(low, scale)),
        "1" if high is None else text(_probability(high, scale)),
    )
    return Reports(RANGE, values, (least if low is None else _name(low), most if high is None else _name(high)))


def _decisions(names: Sequence[str]) -> Reports:
    numbers = list(map(_decision, names))
    values = range(1, len(names) + 1) if None in numbers else numbers
    _require_count(len(names))
    if len(set(names)) < len(names) or len(set(values)) < len(names):
        raise InputError("a decision is listed twice")
    return Reports(DECISIONS, tuple(map(str, values)), tuple(names))


def _probability(report: fmpq, scale: Scale) -> Term:
    if scale == LOGIT:
        return 1 / (1 + node("exp", number(-report))) if report else number(1, 2)
    if scale == LOG:
        if report > 0:
            raise InputError(f"the report {_name(report)} is above 0, so it is not the logarithm of a probability")
        return node("exp", number(report)) if report else ONE
    if not 0 <= report <= scale:
        raise InputError(
            f"the report {_name(report)} is not from 0 to {_name(scale)}. Give its units with --scale, "
            "or use --decisions if it claims no probability"
        )
    return number(report / scale)


def listed_items(given: object) -> list[str]:
    parts = given if isinstance(given, Iterable) and not isinstance(given, str) else str(given).split(",")
    if not all(items := [str(part).strip() for part in parts]):
        raise InputError(f"the list {given!r} has an empty entry")
    return items


def _rational(written: str) -> fmpq | None:
    try:
        return parse(written, []).value
    except InputError:
        return None


def _decision(name: str) -> fmpq | None:
    """Return a decision's number, or None if it is a word. A label such as 1-2 is no difference."""
    return None if re.search(r"[0-9]\s*[-+]", name) else _rational(name)


def _report(written: str) -> fmpq:
    if (value := _rational(written)) is None:
        raise InputError(f"a report or a step must be a decimal or a fraction, not {written.strip()!r}")
    return value


def _is_infinite(end: str, sign: str) -> bool:
    return end.strip() in (f"{sign}inf", f"{sign}{text(INFINITY)}")


def _name(report: fmpq) -> str:
    return as_decimal(report) or str(report)


def _require_count(count: int) -> None:
    if not 2 <= count <= MOST_REPORTS:
        raise InputError(f"a list needs from 2 to {MOST_REPORTS:,} different reports")


def _require_probabilities(scale: Scale) -> None:
    if scale in (LOGIT, LOG):
        raise InputError(f"listed {scale}s are not exact probabilities. Give a range, or list them with --decisions")
