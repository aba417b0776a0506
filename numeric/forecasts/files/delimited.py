"""Split text at commas, semicolons, tabs or bars: by polars where the file is regular, and row by row where not."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

import polars as pl

from ....common.errors import InputError
from ..cells import check_size
from ..words import folded
from .read_options import Choices
from .sheet import HEADER_ROWS, Sheet, build_sheet, columns_of, find_header, not_found, quoted, title_notice

SEPARATORS = ",;\t|"
HEADER_BYTES = 2**18
_PLAIN_NUMBER = re.compile(r"(\d*[.,]?\d+([eE]-?\d+)?|NA)?", re.ASCII)
_END = "\0end"


def read_delimited(content: bytes, required: Sequence[str], choices: Choices) -> Sheet:
    """Read CSV or TSV. Columns of plain decimals become floats at once, unless `required` or to be read exactly."""
    if (encoding := choices.encoding) is not None:
        try:
            content = content.decode(encoding).encode()
        except LookupError as error:
            raise InputError(f"there is no encoding {quoted(encoding)}") from error
    content = content.removeprefix(codecs.BOM_UTF8)
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if content.endswith(tuple(separator.encode() for separator in SEPARATORS)):
        content += b"\n"  # Otherwise polars overlooks a last, surplus cell.
    opening = content[: content.find(b"\n", HEADER_BYTES) + 1 or None]
    possible = [separator for separator in SEPARATORS if separator.encode() in opening] or [SEPARATORS[0]]
    openings = {separator: _first_rows(opening, separator) for separator in possible}
    separator = (
        possible[0] if len(possible) == 1 else max(possible, key=lambda x: find_header(openings[x], required)[0])
    )
    rows = openings[separator] or list(_records(content, separator)) or [[]]
    _, above = find_header(rows, required)
    header = rows[above]
    names = [name.strip() or f"column {place}" for place, name in enumerate(header, 1)]
    # Without the right header, a complaint about the body would mislead. A resumed run's file may have only outcomes.
    for name in required[:1] if choices.known_events else required:
        if names and name not in names and folded(name) not in map(folded, names):
            raise not_found("column", name, names)
    if not names:
        raise InputError("the file is empty")
    check_size(content.count(b"\n"), len(header))

    skipped_lines = sum(1 + "".join(row).count("\n") for row in rows[: above + 1])
    decimals = set() if choices.exact else _decimal_columns(header, rows[above + 1 :], required)
    body_start = sum(len(line) + 1 for line in opening.split(b"\n", skipped_lines)[:skipped_lines])
    columns: pl.DataFrame | list[pl.Series] | None = None
    if _has_standard_quoting(content, separator):
        columns = _regular_body(content, separator, skipped_lines, len(header), decimals)
        if columns is None and decimals:
            columns = _regular_body(content, separator, skipped_lines, len(header), set())
    if not isinstance(columns, pl.DataFrame) or _may_have_short_rows(columns, content, body_start, separator):
        columns = _irregular_body(content, separator, above)
    return build_sheet(header, columns, above + 2, title_notice(rows[:above]))


def _records(content: bytes, separator: str) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8")
    row = 1
    with suppress(csv.Error):
        # An open quotation mark swallows the rest of the file, and with it the marker.
        for record in csv.reader(chain(lines, [_END]), delimiter=separator, skipinitialspace=True):
            if record == [_END]:
                return
            if record and record[-1].endswith(_END):
                break
            yield record
            row += 1
    raise InputError(
        f"row {row}: a quotation mark is never closed, or a cell is longer than {csv.field_size_limit():,} characters"
    )


def _first_rows(content: bytes, separator: str) -> list[list[str]]:
    """Return the first rows, as far as they can be split at this separator, which may be the wrong one."""
    rows: list[list[str]] = []
    with suppress(InputError):
        rows.extend(islice(_records(content, separator), HEADER_ROWS))
    return rows


def _decimal_columns(header: list[str], sample: list[list[str]], required: Sequence[str]) -> set[int]:
    named = {folded(name) for name in required}
    full_rows = [row for row in sample if len(row) == len(header)]
    if not full_rows:
        return set()
    return {
        place
        for place, (name, *cells) in enumerate(zip(header, *full_rows, strict=True))
        if folded(name) not in named and {".", ","} & set("".join(cells)) and all(map(_PLAIN_NUMBER.fullmatch, cells))
    }


def _regular_body(
    content: bytes, separator: str, skipped_lines: int, width: int, decimals: set[int]
) -> pl.DataFrame | None:
    schema = {str(place): pl.Float64 if place in decimals else pl.String for place in range(width)}
    try:
        return pl.read_csv(
            content,
            has_header=False,
            separator=separator,
            skip_lines=skipped_lines,
            schema=schema,
            null_values={str(place): "NA" for place in decimals} or None,
            decimal_comma=separator != ",",
            missing_columns="insert",
        )
    except (pl.exceptions.PolarsError, OSError):
        return None


def _has_standard_quoting(content: bytes, separator: str) -> bool:
    """Say whether quotation marks enclose only whole cells. Otherwise polars may merge rows, or panic."""
    quoted_cell = rf'(?<![^{separator}\n])"(?:[^"]++|"")*+"(?![^{separator}\n])'
    return b'"' not in content or re.fullmatch(f'[^"]*+(?:{quoted_cell}[^"]*+)*+'.encode(), content) is not None


def _may_have_short_rows(frame: pl.DataFrame, content: bytes, start: int, separator: str) -> bool:
    """Count the separators, since polars pads a short row without a word."""
    if not frame[:, -1].has_nulls():
        return False
    body = re.sub(rb'"[^"]*"', b"", content[start:]) if b'"' in content else content[start:]
    filled_lines = int(pl.Series([body.decode(errors="replace")]).str.count_matches(r"(?m)^.").item())
    return body.count(separator.encode()) != filled_lines * (frame.width - 1)


def _irregular_body(content: bytes, separator: str, above: int) -> list[pl.Series]:
    """Split row by row, and refuse a row that has lost or gained a cell, since its other cells may have shifted."""
    header, *rows = islice(_records(content, separator), above, None)
    named = max(place for place, name in enumerate(header, 1) if name.strip())
    for number, row in enumerate(rows, above + 2):
        is_short = len(row) < named and any(cell.strip() for cell in row[1:])
        if is_short or any(cell.strip() for cell in row[len(header) :]):
            advice = "Write a separator for each empty cell" if is_short else "Quote a cell that holds the separator"
            raise InputError(
                f"row {number} has {len(row)} cells where the header has {named}: "
                f"{quoted(separator.join(row))}. {advice}"
            )
    return columns_of(rows, len(header))
