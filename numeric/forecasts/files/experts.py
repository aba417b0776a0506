"""Find a file's experts: which columns of a wide table hold forecasts, and whom a long table names."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from ....common.arrays import Flags, Indices
from ....common.errors import InputError
from ..outcomes import YES_AND_NO
from ..words import folded
from .grouping import SAME_OR_NOT, number_names, plain
from .numbers import NumberColumns, read_numbers
from .read_options import Choices
from .sheet import Column, Sheet, not_found, quoted, repeated_name

_BOOKKEEPING = re.compile(
    r"(.*[ _.-])?(id|index|no\.?|number|row|round|year|season|month|week|day|date|time|#)|unnamed: \d+"
)
_MAY_BE_A_PERSON = re.compile(r".+ (round|year|season|month|week|day|date|time|row)")  # as Doris Day is
CHANCE_ORDER = 8  # Fewer numbers than this may be in order by chance.


def expert_columns(sheet: Sheet, choices: Choices) -> tuple[NumberColumns, dict[Column, str]]:
    """Return a wide table's columns of binary forecasts, and the reason for leaving out each column with no part."""
    used = list(dict.fromkeys(map(sheet.column, choices.required)))
    ignored = [column for name in choices.ignore for column in sheet.named(name)]
    named = present(sheet, choices.experts, choices)
    check_distinct([sheet.column(choices.outcome), *map(sheet.column, choices.event)])
    check_distinct([*used, *ignored, *named])
    taken = {*used, *ignored, *named}
    others = [column for column in sheet.columns if column not in taken]
    if choices.experts:
        block, left_out = NumberColumns.read(named, len(sheet.rows), choices), dict.fromkeys(others, "not in --experts")
    else:
        block, left_out = _guess_experts([x for x in others if x.name not in sheet.indices], len(sheet.rows), choices)
        left_out |= {column: "an id or a counter" for column in others if column.name in sheet.indices}
    return block, left_out | dict.fromkeys(ignored, "ignored")


def long_experts(expert: Column, has_value: Flags, choices: Choices) -> tuple[list[str], Indices]:
    """Return a long table's experts, and each row's place among them, which is −1 for one who was not chosen."""
    named = expert.text()
    # A row that brings only an outcome needs no expert.
    if named.has_nulls() and (someone := [*named.drop_nulls()[:1], *choices.known_experts[:1]]):
        expert = Column(expert.name, named.fill_null(someone[0]).zip_with(pl.Series(~has_value), named), expert.rows)
    numbers, first_rows = number_names([expert], "expert", choices.similar_names)
    names = expert.text()[first_rows].to_list()
    if not choices.experts:
        return names, numbers
    places = places_of(choices.experts, names, choices.known_experts)
    renumbered = np.full(len(names), -1)
    renumbered[places] = np.arange(len(places))
    return [names[place] for place in places], renumbered[numbers]


def check_distinct(columns: Sequence[Column]) -> None:
    """Refuse a column that the options give two parts, such as the outcome and an expert."""
    for twice, count in Counter(columns).most_common(1):
        if count > 1:
            raise InputError(f"the options name the column {quoted(twice.name)} twice, but it can play only one part")


def places_of(wanted: Sequence[str], names: list[str], known: Sequence[str]) -> list[int]:
    """Return the place of each wanted expert among `names`. A known expert may be absent from a day's file."""
    places = {folded(name): i for i, name in reversed(list(enumerate(names)))} | {x: i for i, x in enumerate(names)}
    excused, found = set(map(folded, known)), []
    for name in wanted:
        if (place := places.get(name, places.get(folded(name)))) is not None:
            found.append(place)
        elif folded(name) not in excused:
            raise not_found("expert", name, names)
    return list(dict.fromkeys(found))


def _guess_experts(columns: Sequence[Column], rows: int, choices: Choices) -> tuple[NumberColumns, dict[Column, str]]:
    """Return the columns that hold forecasts, and the reason for leaving out each of the others.

    A column is kept whenever it could be forecasts with mistakes in it, so that the mistakes are reported.
    """
    block, left_out = NumberColumns.read(columns, rows, choices), {}
    is_blank, is_faulty = np.isnan(block.largest), block.has_faults
    # Read as percentages, ids from 1 to 100 would pass for forecasts. They show by rising in steps of 1%.
    may_count = block.is_percent.copy()
    may_count[may_count] = ~(np.abs(np.diff(np.sort(block.values[may_count])) - 0.01) > 1e-9).any(axis=1)
    is_known = are_known((column.name for column in columns), choices)
    for place, column in enumerate(columns):
        column.check()
        if is_known[place]:
            continue  # In a day's few rows, one mistyped cell would make her look like a column of text.
        is_percent = block.is_percent[place]
        is_doubtful = is_faulty[place] or (is_percent and (may_count[place] or _is_bookkeeping(column)))
        if is_blank[place] and not is_faulty[place]:
            left_out[column] = "empty"
        elif is_doubtful and (reason := _reason_to_leave_out(column, choices.missing, is_percent)):
            left_out[column] = reason
    block = block.only(np.array([column not in left_out for column in columns], bool))
    if not (block.columns or choices.known_events):
        reasons = "; ".join(f"{quoted(column.name)} ({reason})" for column, reason in list(left_out.items())[:20])
        raise InputError(f"no column holds forecasts{': ' if reasons else ''}{reasons}")
    earlier = set(map(folded, choices.known_others)) - set(map(folded, choices.known_experts))
    if name := next((column.name for column in block.columns if earlier and folded(column.name) in earlier), None):
        raise InputError(
            f"the column {quoted(name)} was left out of earlier runs, and now looks like forecasts. "
            f"Give --ignore {quoted(name)} or, to let it join, name all the experts with --experts"
        )
    for name, count in Counter(column.name for column in block.columns).most_common(1):
        if count > 1:
            raise repeated_name(name)
    return block, left_out


def present(sheet: Sheet, names: Sequence[str], choices: Choices) -> list[Column]:
    """Return the columns with those names. A known expert's may be missing from a day's file."""
    excused = set(map(folded, choices.known_experts)) - set(map(folded, sheet.names)) if choices.known_experts else ()
    return [sheet.column(name) for name in names if folded(name) not in excused]


def are_known(names: Iterable[str], choices: Choices) -> Flags:
    """Say of each name whether it is an expert of the run that is resumed."""
    known = set(map(folded, choices.known_experts))
    return np.array([bool(known) and folded(name) in known for name in names], bool)


def as_known(names: list[str], choices: Choices, is_header: bool) -> list[str]:
    """Return each name as a resumed run spelled it. A header matches in any letter case."""
    known, present = set(choices.known_experts), set(names)
    new, absent = [x for x in names if x not in known], [x for x in choices.known_experts if x not in present]
    if not (new and absent) or choices.similar_names == "separate":
        return names
    alike = dict(zip(plain(pl.Series(absent)), absent, strict=True))
    earlier = {name: alike.pop(key) for name, key in zip(new, plain(pl.Series(new)), strict=True) if key in alike}
    for name, old in earlier.items():
        if choices.similar_names is None and not (is_header and folded(name) == folded(old)):
            raise InputError(f"the expert {quoted(name)} looks like the state's {quoted(old)}. {SAME_OR_NOT}")
    return [earlier.get(name, name) for name in names]


def _is_bookkeeping(column: Column) -> bool:
    return _BOOKKEEPING.fullmatch(folded(column.name)) is not None


def _reason_to_leave_out(column: Column, missing: Sequence[str], is_percent: bool) -> str | None:
    """Return why a doubtful column is not forecasts, or None if it may be."""
    numbers = read_numbers(column.cells, missing)
    values, words = numbers.values.drop_nulls(), numbers.spelling.filter(numbers.unreadable)
    if values.is_empty():
        return "a yes/no flag" if words.is_in(list(YES_AND_NO)).all() else "not numbers"
    if words.is_empty() and values.is_between(0, 1).all():
        return None
    is_whole = bool((values == values.round()).all()) and not numbers.has_percent_sign.any()
    in_range = values.is_between(0, 100)
    if is_whole and (_counts_rows(values) or _is_named_counter(column, values, is_percent and in_range.all())):
        return "an id or a counter"
    if _is_half(values.filter(in_range), values.filter(~in_range), words):
        return None
    return "mostly not numbers" if len(words) > len(values) else "numbers far outside [0, 1]"


def _is_named_counter(column: Column, values: pl.Series, may_be_percentages: bool) -> bool:
    """Say whether the name is a counter's. If it might be a person's, the values must also be in order."""
    if not (may_be_percentages and _MAY_BE_A_PERSON.fullmatch(folded(column.name))):
        return _is_bookkeeping(column)
    if values.is_sorted() and len(values) < CHANCE_ORDER:
        name = quoted(column.name)
        raise InputError(f"the column {name} could be a counter or an expert: name it in --ignore or in --experts")
    return values.is_sorted()


def _is_half(some: pl.Series, *others: pl.Series) -> bool:
    """Whether `some` make up half of the cells or, since a sentinel may fill most cells, half of the distinct ones."""
    return any(size(some) >= sum(map(size, others)) for size in (pl.Series.len, pl.Series.n_unique))


def _counts_rows(values: pl.Series) -> bool:
    steps = values.sort().diff().drop_nulls()
    return len(values) > 1 and bool((steps == 1).all()) and (values.min() in (0, 1) or len(values) >= 5)
