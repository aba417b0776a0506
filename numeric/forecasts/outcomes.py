"""Read what happened. A file's cells, a caller's arrays and a live learner's outcomes all go through `outcome_code`."""

from collections.abc import Iterable, KeysView, Sequence, Set
from contextlib import suppress
from typing import Any

import numpy as np

from ...common.errors import InputError
from .cells import PENDING, Outcomes, as_array, is_blank, label_of, shown, whole
from .words import folded

MOST_CATEGORIES = 100
YES_AND_NO = {"true": 1, "yes": 1, "t": 1, "y": 1, "false": 0, "no": 0, "f": 0, "n": 0}


def read_categories(given: object) -> tuple[str, ...]:
    """Return the labels of K outcomes: as they are given, or "0", "1", ... for a count."""
    if isinstance(given, Set) and not isinstance(given, KeysView):
        raise InputError("a set has no order, so give the categories as a list, in the forecasts' order")
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = range(whole("categories, unless a list of labels,", given, 2, MOST_CATEGORIES))
    labels = tuple(map(label_of, given))
    if not 2 <= len(labels) <= MOST_CATEGORIES:
        raise InputError(f"there must be from 2 to {MOST_CATEGORIES} categories, not {len(labels):,}")
    if len(set(labels)) < len(labels):
        raise InputError(f"two categories are named {max(labels, key=labels.count)!r}")
    return labels


def outcome_code(text: str, categories: Sequence[str] | None) -> int | None:
    """Return the outcome that the text names: 0 or 1, or a place among the categories. None if it names none.

    >>> outcome_code(" Yes", None), outcome_code("0,0", None), outcome_code("d", "HDA"), outcome_code("2", None)
    (1, 0, 1, None)
    """
    if categories is None:
        meaning = meaning_of(text)
        return int(meaning) if meaning in (0, 1) else YES_AND_NO.get(str(meaning))
    if text in categories:
        return categories.index(text)
    labels = list(map(plain_label, categories))
    return labels.index(plain_label(text)) if labels.count(plain_label(text)) == 1 else None


def meaning_of(text: str) -> float | str:
    """Return what a cell says, however it is spelled: a number, or else its text without case or padding."""
    text = folded(text)
    with suppress(ValueError):
        if text != "nan" and "_" not in text:  # Python would read 0_1 as 1.
            return float(text.replace(",", ".").replace("−", "-"))
    return text


def plain_label(label: str) -> str:
    """Return a category's label as it is compared. A workbook may store the label 1 as 1.0."""
    text = folded(label)
    return text.removesuffix(".0") if text.removesuffix(".0").lstrip("-").isdigit() else text


def read_outcome(value: object, categories: Sequence[str] | None, number: int) -> int:
    """Read a caller's outcome for row `number`. A category may be given by its place, unless a label is a number."""
    if not isinstance(value, str) and is_blank(value):
        return PENDING
    if (code := outcome_code(text := label_of(value), categories)) is not None:
        return code
    if is_blank(text):
        return PENDING
    if categories and text in map(str, range(len(categories))) and not any(map(str.isdigit, categories)):
        return int(text)
    wanted = f"one of the categories {shown(list(categories))}" if categories else "1/0, true/false or yes/no"
    advice = ". Give their labels, in the forecasts' order, with categories=" if categories else ""
    raise InputError(
        f"row {number}, outcome: {shown(value)} is not {wanted}, nor NaN or None for not yet known{advice}"
    )


def read_outcomes(outcomes: Any, rows: int, categories: Sequence[str] | None = None) -> Outcomes:
    """Read a caller's column of outcomes. The result has a code for each row, which is PENDING where it is blank."""
    is_mixed = isinstance(outcomes, list | tuple) and not set(map(type, outcomes)) <= {int, float, bool}
    values = np.array(outcomes, dtype=object) if is_mixed else as_array(outcomes)
    if values.shape not in ((rows,), (rows, 1)):
        found = f"{len(values)} outcomes" if values.ndim == 1 else "outcomes that are not one column"
        raise InputError(f"there are {rows} rows of forecasts and {found}")
    values = values.reshape(rows)
    # Numbers that are their own codes are taken all at once.
    if values.dtype.kind in "biuf" and (categories is None or categories == read_categories(len(categories))):
        is_one = values == 1
        if np.count_nonzero(is_one) + np.count_nonzero(values == 0) == rows:
            return np.asarray(is_one).view(np.int8)
        with np.errstate(invalid="ignore"):
            codes: Outcomes = values.astype(np.int8)
        is_other = (codes != values) | (codes.view(np.uint8) >= (len(categories) if categories else 2))
        codes[is_other] = PENDING
        if np.isnan(values[is_other]).all():
            return codes
    known: dict[str, int] = {}
    spellings = list(map(repr, cells := values.tolist()))
    for number, (spelling, cell) in enumerate(zip(spellings, cells, strict=True), 1):
        if spelling not in known:
            known[spelling] = read_outcome(cell, categories, number)
    return np.array([known[spelling] for spelling in spellings], np.int8)
