"""Read a Parquet file's columns as floats or as text."""

import io
import json
import os
from contextlib import ExitStack, suppress
from dataclasses import replace

import polars as pl

from ....common.errors import InputError
from ..cells import check_size
from ..words import folded
from .sheet import Sheet, build_sheet, listed

UUID_BYTES = 16
# pandas writes time zones such as +05:30, which polars accepts only with this set. Moments are stored in UTC anyway.
_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"


def read_parquet(content: bytes, resolved: str | None) -> Sheet:
    """The `resolved` column keeps its time zone, since only that shows which of its moments are midnights."""
    with ExitStack() as afterwards:
        if _ANY_ZONE not in os.environ:
            os.environ[_ANY_ZONE] = "1"
            afterwards.callback(os.environ.pop, _ANY_ZONE, None)
        try:
            file = pl.scan_parquet(content)
            kinds = file.collect_schema()
            check_size(file.select(pl.len()).collect().item(), len(kinds))  # Only the file's footer has been read.
            frame = file.select(pl.nth([i for i, x in enumerate(kinds.values()) if not x.is_nested()])).collect()
            notes = json.loads(pl.read_parquet_metadata(io.BytesIO(content)).get("pandas", "{}"))
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, json.JSONDecodeError) as error:
            raise InputError(f"cannot read this Parquet file: {error}") from error
        cast = {column.name: _cells(column, folded(column.name) == folded(resolved or "")) for column in frame}
        plain = {name: cells for name, cells in cast.items() if cells is not None}
    others = [name for name in kinds if name not in plain]
    notices = [f"left out {listed(others)}: neither numbers nor text"] if others else []
    sheet = build_sheet(list(plain), list(plain.values()), 1, notices)
    return replace(sheet, indices=notes.get("index_columns", ()), has_typed_dates=True)


def _cells(column: pl.Series, keeps_zone: bool) -> pl.Series | None:
    """Return the column as floats or as text, or None if it is neither, as a duration is."""
    if column.dtype == pl.Binary and (column.bin.size() == UUID_BYTES).all():
        return column.bin.encode("hex")
    if isinstance(column.dtype, pl.Datetime) and not keeps_zone:
        column = column.cast(pl.Datetime(column.dtype.time_unit))  # in UTC
    with suppress(pl.exceptions.PolarsError):
        return column if column.dtype == pl.Float64 else column.cast(pl.String)
    return column.bin.encode("hex") if column.dtype == pl.Binary else None
