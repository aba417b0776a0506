"""Load a CSV, TSV, Parquet or xlsx file as a table: find the header, and number the rows."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import polars as pl

from ..common.errors import InputError
from .delimited import read_delimited
from .grid import build_table, check_size, columns_of, find_header, title_notice
from .table import Table, folded, listed, not_found

Source = str | Path | BinaryIO

MOST_BYTES = 2**32


def load_table(
    source: Source, required: Sequence[str], *, encoding: str | None, sheet: str | None, as_text: bool
) -> Table:
    """The table whose header names the `required` columns. The format is told from the content, not the suffix."""
    content = _content(source)
    if content.startswith(b"PK\x03\x04"):
        return _workbook(content, required, sheet)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("this is an .xls or password-protected workbook: save it as .xlsx or CSV")
    if sheet is not None:
        raise InputError("--sheet applies only to xlsx workbooks")
    if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
        return _parquet(content)
    try:
        return read_delimited(content, required, encoding, as_text)
    except UnicodeError as error:
        raise InputError(
            f"the file is not {encoding or 'UTF-8'} text: name its encoding, "
            "as in --encoding cp1252 or --encoding utf-16"
        ) from error


def _content(source: Source) -> bytes:
    too_large = InputError(f"the file is past the limit of {MOST_BYTES // 2**30} GiB")
    if not isinstance(source, str | Path):
        content = source.read()
    else:
        try:
            if Path(source).stat().st_size > MOST_BYTES:
                raise too_large
            content = Path(source).read_bytes()
        except OSError as error:
            raise InputError(f"cannot read {source}: {error.strerror}") from error
    if len(content) > MOST_BYTES:
        raise too_large
    return content


def _parquet(content: bytes) -> Table:
    try:
        check_size(pl.scan_parquet(content).select(pl.len()).collect().item(), len(pl.read_parquet_schema(content)))
        frame = pl.read_parquet(content)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise InputError(f"cannot read this Parquet file: {error}") from error
    plain = [cells for cells in frame if not (cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration))]
    names = [cells.name for cells in plain]
    columns = [cells if cells.dtype == pl.Float64 else cells.cast(pl.String) for cells in plain]
    others = sorted(set(frame.columns) - set(names))
    notices = [f"left out {listed(others)}: neither numbers nor text"] if others else []
    return build_table(names, columns, first_row=1, notices=notices)


def _workbook(content: bytes, required: Sequence[str], sheet: str | None) -> Table:
    sheets = _sheets(content)
    if sheet is None:
        fitting = [name for name, rows in sheets.items() if find_header(rows, required)[0][0] == len(required)]
        if len(fitting) > 1:
            raise InputError(f"the sheets {listed(fitting)} all have these columns: choose one with --sheet")
    else:
        fitting = [name for name in sheets if folded(name) == folded(sheet)]
        if not fitting:
            raise not_found("sheet", sheet, list(sheets))
    rows = sheets[fitting[0]] if fitting else next(iter(sheets.values()), [])
    _, above = find_header(rows, required)
    width = max(map(len, rows), default=0)
    check_size(len(rows), width)
    header = [*rows[above], *[""] * width][:width] if rows else []
    return build_table(header, columns_of(rows[above + 1 :], width), above + 2, title_notice(rows[:above]))


def _sheets(content: bytes) -> dict[str, list[list[str]]]:
    from zipfile import ZipFile

    from openpyxl import load_workbook

    sheets = {}
    try:
        if sum(part.file_size for part in ZipFile(io.BytesIO(content)).infolist()) > MOST_BYTES:
            raise InputError(f"it unpacks to more than the limit of {MOST_BYTES // 2**30} GiB")
        with warnings.catch_warnings(action="ignore"):  # They are about styles, which are not read.
            for sheet in load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # Some programs record the wrong extent.
                sheets[sheet.title] = [["" if cell is None else str(cell) for cell in row] for row in sheet.values]
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise InputError(f"cannot read this file as an xlsx workbook: {error}") from error
    return sheets
