"""`Forecasts`, the table that a run and its reports take whole, and the arrays that it hands out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...common.arrays import Flags, Floats, Indices, for_each
from ...common.sparse import Sparse
from .cells import VOID, Outcomes, check_size, misses_one, read_number, read_rounds
from .times import Times
from .words import Keep

if TYPE_CHECKING:
    import polars as pl

_SUM_ROUNDING = 2e-15  # Sums that are this close to 1 could come no closer.
_BITS_OF_ONE = np.float64(1).view(np.uint64)


@dataclass(frozen=True, eq=False)
class Forecasts:
    """A table of events: each expert's forecast of each, what happened, and when.

    `read_forecasts` makes one, and `run` and `plot_run` take it whole. It cannot be changed, and its arrays are
    read-only. Each has an entry for each event, and `len(table)` is their number.

    Attributes:
        experts: their names.
        categories: the labels of K outcomes, or None if the events are binary.
        forecasts: events × experts, or events × experts × K, with NaN where an expert is absent.
        given: the same without the blanks of a long table, which takes less memory.
        outcomes: 0 or 1, or a place among the categories. NaN where the outcome is not yet known, or is void.
        void: whether the event was a tie or was annulled.
        dates: when each event's latest forecast was made, or None.
        resolved: when each outcome became known, or None if that is the event's own date.
        rows: the row of the file at which each event first appears.
        labels: the cells that describe each event, by the name of their column.
        left_out: the reason for each column that was not used.
        notices: whatever else the reader noticed.

    >>> import io, propriety
    >>> text = "made,known,Ann,Bo,rain\\n1,3,0.9,0.1,yes\\n2,3,0.9,0.1,yes\\n4,,0.9,,\\n"
    >>> table = propriety.read_forecasts(io.StringIO(text), "rain", date="made", resolved="known")
    >>> len(table), table.experts, table.outcomes.tolist(), table.resolved.tolist()
    (3, ('Ann', 'Bo'), [1.0, 1.0, nan], [3.0, 3.0, nan])
    >>> propriety.run(table).predictions.round(3).tolist()  # The second forecast does not know the first outcome.
    [0.5, 0.5, 0.9]
    """

    _cells: NDArray[Any] | Sparse = field(repr=False)  # Only `block` checks a dense array: see there.
    experts: tuple[str, ...]
    categories: tuple[str, ...] | None
    codes: Outcomes = field(repr=False)  # each event's outcome as a whole number, or PENDING, or VOID
    times: Times | None = field(default=None, repr=False)
    # A function gives the keys, since spelling out a million of them is slow and most runs need none.
    keys: Callable[[], Sequence[str]] | None = field(default=None, repr=False)
    keep: Keep | None = None
    has_order: bool = True  # False if nobody gave the categories' order, and the file lists them in several
    overlap: str | None = None  # If the file's dates show a leak, and were not used, `run` stops with this message.
    rows: Indices = field(default_factory=lambda: np.empty(0, np.intp), repr=False)
    labels: Mapping[str, "pl.Series"] = field(default_factory=dict, repr=False)
    left_out: Mapping[str, str] = field(default_factory=dict)
    notices: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        layout = (self._cells.starts, self._cells.columns) if isinstance(self._cells, Sparse) else ()
        for array in self.codes, self.rows, *(self.times or ()), *layout:
            if isinstance(array, np.ndarray):
                array.flags.writeable = False

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def forecasts(self) -> NDArray[Any]:
        return _part(self._dense, self, "forecasts")

    @property
    def given(self) -> NDArray[Any] | Sparse:
        if not isinstance(cells := self._cells, Sparse):
            return self.forecasts
        return replace(cells, values=_part(cells.values, self, "forecasts"))

    @property
    def outcomes(self) -> Floats:
        return _part(np.where(self.codes >= 0, self.codes, np.nan), self, "outcomes")

    @property
    def void(self) -> Flags:
        return _part(self.codes == VOID, self, "void")

    @property
    def dates(self) -> NDArray[Any] | None:
        return None if self.times is None else _part(self.times.typed(self.times.dates), self, "dates")

    @property
    def resolved(self) -> NDArray[Any] | None:
        if self.times is None or self.times.resolved is None:
            return None
        return _part(self.times.typed(self.times.resolved), self, "resolved")

    def events(self) -> list[str] | None:
        """Return a key for each event, or None if no `event` columns were named. Keys survive re-saving the file."""
        return list(self._spelled_keys) if self.keys else None

    @property
    def depth(self) -> tuple[int, ...]:
        """The shape of one forecast: (K,), or () if the events are binary."""
        return (len(self.categories),) if self.categories else ()

    @property
    def size(self) -> int:
        """How many probabilities the table stores."""
        return (self._cells.values if isinstance(self._cells, Sparse) else self._cells).size

    def with_forecasts(self, forecasts: Floats) -> "Forecasts":
        return replace(self, _cells=forecasts)

    def rows_holding(self, forecasts: int) -> int:
        """Return how many events make a block of about that many forecasts."""
        return max(1, min(len(self), forecasts * len(self) // max(self.size, len(self), 1)))

    def block(self, start: int, stop: int, experts: Sequence[str], exact: bool = False) -> Sparse:
        """Return the forecasts of those events, as floats or Fractions, with the experts numbered as in `experts`.

        A dense array is checked here, a block at a time, while the block is in the processor's cache. A pass over the
        whole array beforehand would add noticeably to a compiled run. No forecast reaches a learner in any other way.
        """
        cells = self._cells
        found = cells.take(slice(start, stop)) if isinstance(cells, Sparse) else self._checked(cells[start:stop], start)
        if exact != (found.values.dtype == object):
            found = replace(found, values=_as_fractions(found.values) if exact else found.values.astype(float))
        if self.experts == experts:
            return found
        place = {name: i for i, name in enumerate(experts)}
        columns = np.array([place[name] for name in self.experts], np.intp)[found.columns]
        return Sparse.of_cells(found.row_numbers(), columns, found.values, (len(found), len(experts)))

    def _checked(self, rows: NDArray[Any], start: int) -> Sparse:
        """Return dense rows without their blanks, and with each forecast over K outcomes scaled to sum to 1."""
        cells, width = np.require(rows, np.float64, ["C", "A"]), len(self.experts)
        found = Sparse(*_full_layout(len(cells), width), cells.reshape(-1, *self.depth), width)
        if not (is_usable := _are_probabilities(cells)):
            found = Sparse.of_dense(cells, for_each((cells == cells).reshape(-1, *self.depth)))
            is_usable = _are_probabilities(found.values) or _are_probabilities(found.values + 0.0)  # −0.0 + 0.0 is 0.0
        if is_usable and self.depth:
            totals = found.values @ np.ones(self.depth)
            ends = np.array([totals.min(initial=1), totals.max(initial=1)])
            is_usable = not misses_one(ends, *self.depth).any()
            if is_usable and np.ptp(ends) > _SUM_ROUNDING:
                found = replace(found, values=found.values / totals[:, None])
        # Reading cell by cell is slow, but names the cell that is wrong.
        return found if is_usable else read_rounds(cells, self.experts, self.categories, False, start + 1)

    @cached_property
    def _dense(self) -> NDArray[Any]:
        if not isinstance(self._cells, Sparse):
            return self._cells
        check_size(len(self), len(self.experts) * max(self.depth, default=1))
        return self._cells.dense()

    @cached_property
    def _spelled_keys(self) -> Sequence[str]:
        return self.keys() if self.keys else ()


class Part(np.ndarray[Any, np.dtype[Any]]):
    """An array that remembers which table it came from, so that `run` cannot lose that table's times unnoticed.

    Slices, copies and the results of NumPy's functions remember the table too, but they are not `is_intact`: their
    rows may no longer be the table's.
    """

    table: Forecasts | None
    name: str  # the attribute that handed it out, such as "outcomes", or "" after one of NumPy's functions
    is_intact: bool

    def __array_finalize__(self, source: object) -> None:
        self.table, self.name, self.is_intact = getattr(source, "table", None), getattr(source, "name", ""), False

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """Let a sum or a mean be a plain number, as it is for a plain array."""
        return array[()] if return_scalar else super().__array_wrap__(array, context, return_scalar)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        """Keep the table through functions such as `where` and `concatenate`, which would return a plain array."""
        result = super().__array_function__(function, types, args, kwargs)
        if type(result) is np.ndarray:
            return _part(result, self.table, "", is_intact=False)
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        """Keep the table through pickling, which is how joblib passes an array to another process."""
        return _part, (np.asarray(self), self.table, self.name, self.is_intact)


def _part(array: NDArray[Any], table: Forecasts | None, name: str, is_intact: bool = True) -> Part:
    part = array.view(Part)
    part.table, part.name, part.is_intact = table, name, is_intact
    if is_intact:
        part.flags.writeable = False
    return part


def _as_fractions(values: Floats) -> NDArray[np.object_]:
    exact: Any = np.frompyfunc(read_number, 1, 1)(values)
    found: NDArray[np.object_] = exact if exact.ndim == 1 else exact / exact.sum(axis=1, keepdims=True)
    return found


def _are_probabilities(values: Floats) -> bool:
    """Test in one pass: read as whole numbers, the bits of NaN and of negative floats are above those of 1."""
    return bool(values.view(np.uint64).max(initial=0) <= _BITS_OF_ONE)


@lru_cache(maxsize=8)
def _full_layout(rows: int, width: int) -> tuple[Indices, NDArray[np.uint32]]:
    """Return the `starts` and `columns` of a block in which nobody is absent. Most blocks of a run share them."""
    return np.arange(rows + 1) * width, np.tile(np.arange(width, dtype=np.uint32), rows)
