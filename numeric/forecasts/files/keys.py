"""Keys by which a state knows an event again, and the respellings that would make it count one twice."""

import json
import re
from calendar import month_abbr
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal

import polars as pl

from ....common.arrays import first
from ....common.errors import InputError
from ..words import folded
from .dates import canonical
from .grouping import SAME_OR_NOT, plain
from .read_options import Choices, SimilarNames
from .sheet import Column

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d{1,3})?", re.ASCII)
_DATE = re.compile(
    r"(\d{1,4}|[a-z]{3,9})[-./, ]+(\d{1,2}|[a-z]{3,9})[-./, ]+(\d{1,4})(?:[t ]+(\d\d?(?::\d\d)+))?", re.ASCII
)
_REARRANGED = rf'"([-+]?[\d.,]+e[-+]?\d{{1,3}}|{_DATE.pattern})"'  # a whole cell that is a date, or has an exponent
_ROUNDED = r"^\d([.,]\d{1,9})?[eE]\+(1[1-9]|[2-9]\d)$"  # as a spreadsheet shows a number of 12 digits or more
_MONTHS = {name.lower(): number for number, name in enumerate(month_abbr) if name}


def keys_of(key: Sequence[Column], choices: Choices) -> list[str]:
    """Return each event's key, as `columns = [cells]`. A resumed run writes them as its first run did."""
    parts: dict[str, pl.Series] = {}
    earlier = [_split(each)[0] for each in choices.known_events[:1]]
    is_as_written = "(as written)" in earlier[0] if earlier else choices.similar_names == "separate"
    for column in sorted(key, key=lambda column: folded(column.name)):
        name = folded(column.name)
        is_date = choices.date is not None and name == folded(choices.date)
        if (dates := canonical(column, choices.date_format, is_date)) is not None:
            parts[f"{name} (as a date)"] = dates
        elif is_as_written:
            parts[f"{name} (as written)"] = column.text()
        else:
            parts[name] = plain(column.text())
    columns, encode = ", ".join(parts), json.JSONEncoder(ensure_ascii=False).encode
    return [f"{columns} = {encode(cells)}" for cells in zip(*parts.values(), strict=True)]


def refuse_rounded(key: Sequence[Column], similar: SimilarNames | None) -> None:
    """Refuse a key such as 1.23457E+15. Its last digits are lost, so it could be any of many events."""
    for column in key if similar != "separate" else ():
        if (index := first(column.cells.cast(pl.String).str.contains(_ROUNDED))) is not None:
            raise column.error(
                index,
                "looks like a long number that a spreadsheet has rounded. Export the column as text or, if the key "
                "really is written so, give --similar-names separate",
            )


def as_before(keys: list[str], earlier: Sequence[str], similar: SimilarNames | None) -> list[str]:
    """Return the keys, with each spelled as it was in the `earlier` ones."""
    columns = _split(earlier[0])[0]
    if not columns:
        raise InputError("the state's events were named by a Python program, and not by columns: carry on in Python")
    if not keys:
        names = re.sub(r" \(as (a date|written)\)", "", columns).replace(", ", ",")
        raise InputError(f"the state knows its rounds by event: give --event {names!r}, as before")
    if columns != (now := _split(keys[0])[0]):
        raise InputError(f"the state knows its events by {columns!r}, not by {now!r}: give the options used before")
    known, present = set(earlier), set(keys)
    if similar == "separate" or not (new := [key for key in keys if key not in known]):
        return keys
    by_outline = defaultdict(list)
    for key in new:
        by_outline[_outline(key)].append(key)
    respelled = {}
    for old in _suspects(pl.Series(list(earlier)), pl.Series(new)):
        for key in by_outline.get(_outline(old), ()):
            if all(map(_could_be_same, _cells(old), _cells(key))):
                if similar is None or old in present:
                    raise InputError(
                        f"the event {key} looks like the state's {old}, spelled another way. {SAME_OR_NOT}"
                    )
                respelled[key] = old
    return [respelled.get(key, key) for key in keys]


def _suspects(earlier: pl.Series, new: pl.Series) -> pl.Series:
    """Return the earlier keys that a new one might respell. Only a date or an exponent can change digits but 0."""
    digits, new_digits = (each.str.replace_all("[^1-9]+", "") for each in (earlier, new))
    if new.str.contains(_REARRANGED).any():
        return earlier
    return earlier.filter(digits.is_in(new_digits.implode()) | earlier.str.contains(_REARRANGED))


def _cells(key: str) -> list[str]:
    return _split(key)[1]


def _split(key: str) -> tuple[str, list[str]]:
    """Return a key's column names and its cells. A key that a Python program gave has no columns."""
    for found in re.finditer(r" = (?=\[)", key):
        with suppress(ValueError):
            return key[: found.start()], [str(cell or "") for cell in json.loads(key[found.end() :])]
    return "", [key]


def _outline(key: str) -> tuple[object, ...]:
    """Return what no respelling of a key changes: its words, the values of its numbers, and its dates' parts."""
    outline: list[object] = []
    for cell in _cells(key):
        if date := _date(cell):
            outline.append((*sorted(part % 100 for part in date[0]), date[1]))
        else:
            outline.append(Decimal(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else cell)
    return tuple(outline)


def _could_be_same(old: str, new: str) -> bool:
    """Compare two cells that have one outline. Dates written alike are the same only with their parts in order."""
    was, now = _date(old), _date(new)
    if not (was and now):
        return True
    if _style(old) == _style(new):
        (a, b, c), (x, y, z) = was[0], now[0]
        return (a, b, c) == (x, y, z) or ((a, b, c) == (y, x, z) and max(a, b) > 12)
    return bool(_readings(*was[0]) & _readings(*now[0]))


def _date(cell: str) -> tuple[list[int], int] | None:
    """Return a date's three numbers and its time in seconds, or None if the cell is not a date."""
    if not (found := _DATE.fullmatch(cell)):
        return None
    parts = [int(part) if part.isdigit() else _MONTHS.get(part[:3], 0) for part in found.groups()[:3]]
    clock = zip((found[4] or "0").split(":"), (3600, 60, 1), strict=False)
    return (parts, sum(int(part) * seconds for part, seconds in clock)) if all(parts) else None


def _style(date: str) -> str:
    return re.sub(r"[a-z]+", "a", re.sub(r"\d\d?", "0", date))


def _readings(a: int, b: int, c: int) -> set[tuple[int, int, int]]:
    """Return each way of reading three numbers as a year, a month and a day."""
    return {(y % 100, m, d) for y, m, d in ((a, b, c), (c, b, a), (c, a, b)) if m <= 12 and d <= 31}
