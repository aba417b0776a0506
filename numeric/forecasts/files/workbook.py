"""Read an xlsx workbook as its cells look, and notice formulas that have never been calculated."""

import io
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import range_boundaries

from ....common.errors import InputError
from ..cells import check_size
from ..words import folded
from .sheet import (
    MOST_BYTES,
    UNCALCULATED,
    Sheet,
    build_sheet,
    columns_of,
    find_header,
    listed,
    not_found,
    title_notice,
)

_FORMULA = re.compile(rb"<(\w+:)?f[ >]")
_MERGED = re.compile(rb"<(?:\w+:)?mergeCell ref=\"([A-Z]+\d+:[A-Z]+\d+)\"")
_ASKS_FOR_CALCULATION = re.compile(rb"fullCalcOnLoad=\"(1|true)\"")


def read_workbook(content: bytes, required: Sequence[str], sheet: str | None) -> Sheet:
    try:
        with warnings.catch_warnings(action="ignore"):  # They are about styles that are not read.
            sheets = _sheets(content)
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise InputError(f"cannot read this file as an xlsx workbook: {error}") from error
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
    found = build_sheet(header, columns_of(rows[above + 1 :], width), above + 2, title_notice(rows[:above]))
    return replace(found, may_have_formulas=True, has_typed_dates=True)


def _sheets(content: bytes) -> dict[str, list[list[str]]]:
    archive = ZipFile(io.BytesIO(content))
    if "[Content_Types].xml" not in archive.namelist():
        raise InputError(f"this is a zip archive of {listed(archive.namelist())}. Unpack it first")
    if sum(part.file_size for part in archive.infolist()) > MOST_BYTES:
        raise InputError(f"this workbook unpacks to more than the limit of {MOST_BYTES // 2**30} GiB")
    # A program that cannot calculate stores 0 or nothing for a formula, and asks the next spreadsheet to do it.
    is_stale = any(_ASKS_FOR_CALCULATION.search(archive.read(x)) for x in archive.namelist() if x.endswith("book.xml"))
    # A read-only sheet does not tell its merged cells, so they are sought in its XML. The reader knows where that is.
    reader = ExcelReader(io.BytesIO(content), read_only=True, data_only=True)
    reader.read()
    sheets, paths = {}, {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
    for sheet in reader.wb.worksheets:
        sheet.reset_dimensions()  # Some programs record the wrong extent.
        rows, source = [list(map(_text, row)) for row in sheet.rows], archive.read(paths[sheet.title])
        if is_stale and _FORMULA.search(source):
            _mark_uncalculated(rows, load_workbook(io.BytesIO(content), read_only=True)[sheet.title])
        for merged in _MERGED.findall(source):
            _fill_down(rows, merged.decode())
        sheets[sheet.title] = rows
    return sheets


def _text(cell: Any) -> str:
    if type(cell.value) in (int, float) and "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format):
        return f"{Decimal(repr(cell.value)).scaleb(2):f}%"
    return "" if cell.value is None else str(cell.value)


def _mark_uncalculated(rows: list[list[str]], formulas: Any) -> None:
    formulas.reset_dimensions()
    for row, cells in zip(rows, formulas.rows, strict=True):
        for place, cell in enumerate(cells):
            if cell.data_type == "f" and row[place] in ("", "0", "0%"):
                row[place] = UNCALCULATED + cell.coordinate


def _fill_down(rows: list[list[str]], merged: str) -> None:
    """Copy a merged cell into each of the rows that it spans."""
    column, top, _, bottom = range_boundaries(merged)
    if top <= len(rows) and column <= len(rows[top - 1]):
        for row in rows[top:bottom]:
            row += [""] * (column - len(row))
            row[column - 1] = rows[top - 1][column - 1]
