"""Tell which rows of a table a state has already learned from."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError
from .ledger import PENDING
from .result import Floats
from .state import Memory

Chunks = Callable[[], Iterable[tuple[int, Floats]]]  # each chunk's first row, and its forecasts
Flags = NDArray[np.bool_]


def by_events(memory: Memory, events: Sequence[Any], outcomes: NDArray[np.int8]) -> tuple[Flags, Memory]:
    """Which rows are new, and what to remember once they are learned from."""
    keys = [str(event) for event in events]
    if len(keys) != len(outcomes):
        raise InputError(f"there are {len(outcomes)} rows of forecasts and {len(keys)} events")
    if len(set(keys)) < len(keys):
        raise InputError(f"the event {Counter(keys).most_common(1)[0][0]!r} has more than one row")
    if memory.rows:
        raise InputError("the state knows its rounds by their place in the table, not by event: start a new state")
    known = set(memory.events)
    new = np.array([key not in known for key in keys], dtype=bool)
    learned = [keys[i] for i in np.flatnonzero(new & (outcomes != PENDING))]
    return new, replace(memory, events=(*memory.events, *learned))


def by_place(memory: Memory, rounds: int, chunks: Chunks, outcomes: NDArray[np.int8]) -> tuple[Flags, Memory]:
    if memory.rows - len(memory.pending) != rounds:
        raise InputError("the state does not know its rounds by their place in the table: give events, as before")
    known = outcomes != PENDING
    old = np.arange(len(outcomes)) < memory.rows
    old[[i for i in memory.pending if i < len(old)]] = False
    if rounds and _digest(chunks, outcomes, old) != memory.digest:
        raise InputError(
            f"the table does not start with the {rounds} rounds that the state has learned from. Restore them, or "
            "start a new state; with a key for each event, a table may hold new rounds only"
        )
    pending = tuple(np.flatnonzero(~known).tolist())
    return ~old, Memory(rows=len(outcomes), pending=pending, digest=_digest(chunks, outcomes, known))


def _digest(chunks: Chunks, outcomes: NDArray[np.int8], chosen: Flags) -> str:
    digest = hashlib.sha256(outcomes[chosen].tobytes())
    for start, forecasts in chunks():
        rows = forecasts[chosen[start : start + len(forecasts)]]
        digest.update(np.where(rows == rows, rows + 0.0, -1).astype("<f8").tobytes())  # One NaN, and one zero.
    return digest.hexdigest()
