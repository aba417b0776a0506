"""Events with their forecasts, outcomes and dates: those of a table, and those that a state remembers."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.arrays import Flags, Floats, Indices
from ..common.sparse import Sparse
from ..inputs.values import Outcomes

VOID = -3  # the outcome of an event that is left out
FORGOTTEN = -2  # the outcome of an event of which a state has only the key


@dataclass(frozen=True, eq=False)
class Events:
    """Each field has an entry for each event. A date that is not known is NaN."""

    keys: NDArray[np.object_]  # text, or None
    forecasts: Sparse
    outcomes: Outcomes
    dates: Floats  # when its forecast is issued
    resolved: Floats  # when its outcome became known
    tickets: Floats  # for the forecast that was issued, or NaN if none has been
    is_learned: Flags

    @classmethod
    def new(cls, keys: Sequence[str | None], forecasts: Sparse, outcomes: Any) -> "Events":
        dates, resolved, tickets = np.full((3, len(keys)), np.nan)
        codes = np.array(outcomes, np.int8)
        return cls(np.array(keys, object), forecasts, codes, dates, resolved, tickets, np.zeros(len(keys), bool))

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, places: Indices | Flags) -> "Events":
        return replace(self, forecasts=self.forecasts.take(places), **{name: x[places] for name, x in self.arrays()})

    def above(self, other: "Events") -> "Events":
        joined = {name: np.concatenate([x, getattr(other, name)]) for name, x in self.arrays()}
        return replace(self, forecasts=self.forecasts.above(other.forecasts), **joined)

    @property
    def has_keys(self) -> Flags:
        return np.array([key is not None for key in self.keys.tolist()], bool)

    def arrays(self) -> list[tuple[str, NDArray[Any]]]:
        return [(each.name, getattr(self, each.name)) for each in fields(self) if each.name != "forecasts"]


@dataclass(frozen=True)
class Memory:
    """The events that have keys, in playing order, and any whose known outcome is still waiting to be learned."""

    events: Events
    is_by_place: bool = False  # The keys are the numbers of the rows of a table that only grows.
    clock: str | None = None  # whether its dates are "dates" or "numbers"
    digest: str = ""  # of the rows of such a table, if their outcomes are FORGOTTEN

    @classmethod
    @cache
    def empty(cls, exact: bool) -> "Memory":
        return cls(Events.new([], Sparse.of_rows([], 0, object if exact else float), []))

    @property
    def waiting(self) -> Flags:
        return (self.events.outcomes >= 0) & ~self.events.is_learned
