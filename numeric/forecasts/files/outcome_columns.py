"""Find the outcomes in a file and, if there are K of them, the categories and each expert's K columns."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from ....common.errors import InputError
from ..cells import BLANKS, PENDING, VOID, Outcomes
from ..outcomes import meaning_of, outcome_code, plain_label, read_categories
from ..words import folded
from .experts import check_distinct, places_of
from .read_options import Choices
from .sheet import Column, Sheet, listed, not_found, quoted

_SEPARATORS = " _-.:/([{"
_CLOSERS = ")]}"
# Spreadsheets write TRUE and FALSE in the language of their menus. To call one void would drop half of the events.
_TRANSLATED = {"wahr", "falsch", "vrai", "faux", "verdadero", "verdadeiro", "vero", "falso", "waar", "onwaar"}
_TRANSLATED |= {"sant", "falskt", "sand", "falsk", "prawda", "fałsz", "истина", "ложь", "ja", "nein", "oui", "non"}
_UNTIL_KNOWN = "or leave it blank until it is known"
_NOT_BINARY = (
    f"is not an outcome. Write 1/0, true/false or yes/no, {_UNTIL_KNOWN}. For more than two outcomes, give --categories"
)


def categories_of(sheet: Sheet, choices: Choices) -> tuple[tuple[str, ...] | None, bool]:
    """Return the categories, or None if the events are binary, and whether the user or the file has ordered them."""
    if not (choices.categories or choices.category):
        return None, True
    if choices.categories:
        labels = read_categories(choices.categories)
        if len(set(map(folded, labels))) < len(labels):
            raise InputError("two of the categories differ only in letter case or spacing")
        return labels, True
    column = sheet.column(str(choices.category))
    spellings: dict[str, str] = {}
    for label in column.text().drop_nulls().unique(maintain_order=True):
        spellings.setdefault(plain_label(label), label)
    labels = read_categories(spellings.values())
    if (numbers := pl.Series(labels).cast(pl.Float64, strict=False)).null_count() == 0:
        return tuple(labels[i] for i in numbers.arg_sort()), True
    key = {str(i): sheet.column(name).text() for i, name in enumerate([*choices.event, str(choices.expert)])}
    rows = pl.DataFrame(key | {"place": category_places(column, labels)})
    # Each expert must start an event with the first category, and may go through them all more than once.
    steps = rows.drop_nulls("place").select(pl.col("place").diff().fill_null(pl.col("place") + 1).over(list(key)))
    return labels, bool(steps.to_series().is_in([1, 1 - len(labels)]).all())


def outcomes_of(sheet: Sheet, choices: Choices, categories: Sequence[str] | None) -> Outcomes:
    """Return each row's outcome. A long table over K outcomes may instead mark the category that came with a 1."""
    column = sheet.column(choices.outcome)
    if not (categories and choices.category and _has_marks(sheet, choices, set(map(plain_label, categories)))):
        return outcome_codes(column, choices, categories)
    marks = outcome_codes(column, choices, None)
    places = category_places(sheet.column(choices.category), categories).fill_null(PENDING).to_numpy()
    return np.select([marks == 1, marks == VOID], [places, VOID], PENDING).astype(np.int8)


def outcome_codes(column: Column, choices: Choices, categories: Sequence[str] | None) -> Outcomes:
    """Read a column of outcomes, one spelling at a time. Each must be void, an outcome or a blank, in that order."""
    voids, blanks = set(map(meaning_of, choices.void)), {*BLANKS, *map(meaning_of, choices.missing)}
    firsts = column.cells.arg_unique()
    spellings, codes = column.cells[firsts], []
    for index, text in zip(firsts, spellings.cast(pl.String).fill_null(""), strict=True):
        code = VOID if meaning_of(text) in voids else outcome_code(text, categories)
        if code is None and meaning_of(text) not in blanks:
            problem = f"is not one of the categories {listed(categories or ())}. Correct it, " + _UNTIL_KNOWN
            tie = f". If it means a tie or an annulled question, give --void={text.strip()}"
            if not categories and folded(text) in _TRANSLATED:
                raise column.error(index, "is true or false in another language. Write the outcomes as 1 and 0")
            raise column.error(index, (problem if categories else _NOT_BINARY) + tie + column.last_row_hint(index))
        codes.append(PENDING if code is None else code)
    return column.cells.replace_strict(spellings, pl.Series(codes), return_dtype=pl.Int8).to_numpy()


def _has_marks(sheet: Sheet, choices: Choices, labels: set[str]) -> bool:
    """Say whether the outcomes are marks, and not labels. If 0 and 1 are labels too, marks differ within an event."""
    outcomes = sheet.column(choices.outcome).text()
    written = set(map(plain_label, outcomes.drop_nulls().unique())) - set(map(plain_label, choices.void))
    if not written & labels or not written <= {"0", "1"}:
        return not written & labels
    key = {str(i): sheet.column(name).text() for i, name in enumerate(choices.event)}
    counts = pl.DataFrame(key | {"outcome": outcomes}).drop_nulls("outcome").group_by(list(key)).n_unique()
    if (counts["outcome"] > 1).any():
        return True
    sides = sheet.column(str(choices.category)).text().filter(outcomes.is_not_null())
    if (
        written == {"1"}
        and outcomes.has_nulls()
        and len(counts) * len(labels) > len(sides)
        and set(map(plain_label, sides.drop_nulls())) != written
    ):
        raise InputError("each outcome is 1, which may be a category or a mark. Fill it in on all of an event's rows")
    return False


def category_places(column: Column, categories: Sequence[str]) -> pl.Series:
    """Return each row's place among the categories, or null if it names none."""
    spellings = column.cells.drop_nulls().unique()
    places = pl.Series([outcome_code(text, categories) for text in spellings.cast(pl.String)], dtype=pl.Int64)
    return column.cells.replace_strict(spellings, places, default=None, return_dtype=pl.Int64)


def expert_groups(
    sheet: Sheet, choices: Choices, categories: Sequence[str]
) -> tuple[dict[str, list[Column]], dict[Column, str]]:
    """Return each expert's columns, in the categories' order, and the reason for leaving out each of the others."""
    used, ignored = set(map(sheet.column, choices.required)), set(map(folded, choices.ignore))
    others = [column for column in sheet.columns if column not in used]
    found = _by_owner(others, categories, _name_before)
    if not any(len(parts) == len(categories) for parts in found.values()):
        found = _by_owner(others, categories, _name_after) or found
    if unknown := ignored - set(map(folded, [*found, *sheet.names])):
        raise not_found("column", min(unknown), list(sheet.names))
    whole = {name: parts for name, parts in found.items() if len(parts) == len(categories)}
    left_out = dict.fromkeys(others, "not in --experts" if choices.experts else "not one for each category")
    groups = {}
    for name in _named(choices, list(whole), categories) if choices.experts else whole:
        columns = [column for place in range(len(categories)) for column in whole[name][place]]
        if len(columns) > len(categories):
            raise InputError(
                f"{quoted(name)} has two columns for one category, among {listed(x.name for x in columns)}"
            )
        if ignored & {folded(name), *(folded(column.name) for column in columns)}:
            left_out |= dict.fromkeys(columns, "ignored")
        else:
            groups[name] = [column.check() for column in columns]
    if not (groups or choices.known_events):
        raise InputError(
            f"no expert has a column for each category, such as {listed(f'Ann {x}' for x in categories)}. "
            f"The columns are {listed(sheet.names)}. For a long table, give --category"
        )
    taken = [column for group in groups.values() for column in group]
    check_distinct(taken)
    for column in taken:
        del left_out[column]
    return groups, left_out


def _by_owner(
    columns: Sequence[Column], categories: Sequence[str], owner: Callable[[str, str], str | None]
) -> dict[str, dict[int, list[Column]]]:
    """Sort columns by the expert whom their headers name, and then by category."""
    found: dict[str, dict[int, list[Column]]] = defaultdict(lambda: defaultdict(list))
    spelled: dict[str, str] = {}
    longest_first = sorted(range(len(categories)), key=lambda place: -len(categories[place]))
    for column in columns:
        for place in longest_first:
            if (name := owner(column.name, categories[place])) is not None:
                found[spelled.setdefault(folded(name), name)][place].append(column)
                break
    return found


def _name_after(header: str, label: str) -> str | None:
    """Return the expert whom a header such as "H_Ann" names, or None unless it is the label, a separator and more."""
    start, rest = header[: len(label)], header[len(label) :]
    if folded(start) != folded(label) or not rest.startswith(tuple(_SEPARATORS)):
        return None
    return rest.lstrip(_SEPARATORS).rstrip(_CLOSERS) or None


def _name_before(header: str, label: str) -> str | None:
    """Return the expert whom a header such as "Ann H" names, or None unless it ends with the category's label."""
    for text in header.strip(), header.strip().rstrip(_CLOSERS):
        if len(text) >= len(label) and folded(text[-len(label) :]) == folded(label):
            return text[: -len(label)].rstrip(_SEPARATORS) or "forecast"
    return None


def _named(choices: Choices, names: list[str], categories: Sequence[str]) -> list[str]:
    try:
        return [names[place] for place in places_of(choices.experts, names, choices.known_experts)]
    except InputError as error:
        raise InputError(f"{error}. An expert needs a column for each of {listed(categories)}") from None
