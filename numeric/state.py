"""What a learner needs to carry on later, and the file that holds it."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from ..common.errors import InputError
from ..symbolic.rule import Rule
from .inputs import read_outcome, read_row
from .ledger import ABSENT, DEBT, LOSS, MISSED, ONES, OWN_LOSS, PENDING, REGRET, ROUNDS, WEIGHT
from .result import Floats
from .settings import Settings, resolve, whole
from .storage import Location, read_document, write_document
from .ties import Round

VERSION = 1
# The names in the file for the first rows of the book, and for the tally.
SAVED_ROWS = ("weight", "debt", "scaled_regret", "scaled_loss", "missed_loss", "missed_zeros", "missed_ones")
SAVED_TALLY = ("rounds", "ones", "scaled_loss", "broken_round")


@dataclass(frozen=True)
class Memory:
    """Which rounds have been learned from: by the caller's keys, or by their place in a table that only grows."""

    events: tuple[str, ...] = ()
    rows: int = 0
    pending: tuple[int, ...] = ()  # those of the first `rows` that had no outcome, counted from 0
    digest: str = ""  # of the others


@dataclass(frozen=True, eq=False)
class State:
    """In floats it holds a few numbers for each expert. The other arithmetics hold every round, to play it again."""

    settings: Settings
    book: Floats = field(repr=False)
    tally: Floats = field(repr=False)
    past: tuple[Round, ...] = field(repr=False)
    memory: Memory = field(repr=False)

    @property
    def rounds(self) -> int:
        return int(self.tally[ROUNDS]) if self.settings.arithmetic == "float" else len(self.past)

    def save(self, path: Location) -> None:
        """Write versioned JSON. The file that was there stays whole until the new one is."""
        content: dict[str, Any] = {"settings": settings_to_json(self.settings), "memory": vars(self.memory)}
        if self.settings.arithmetic == "float":
            content["learner"] = dict(zip(SAVED_TALLY, _floats_to_json(self.tally), strict=True))
            content["experts"] = dict(zip(SAVED_ROWS, map(_floats_to_json, self.book), strict=True))
        else:
            content["rounds"] = [round_to_json(*each) for each in self.past]
        write_document(path, "state", VERSION, content, listed="rounds")

    @classmethod
    def load(cls, path: Location, second_guessers: Any = None) -> "State":
        """Read a saved state. A file cannot hold Python functions, so give any such `second_guessers` again."""
        document = read_document(path, "state", VERSION)
        with naming_damage(path):
            settings = settings_from_json(document["settings"], second_guessers)
            memory = _memory(**document["memory"])
            if settings.arithmetic != "float":
                past = tuple(
                    round_from_json(each, settings.experts, i + 1) for i, each in enumerate(document["rounds"])
                )
                if any(outcome == PENDING for _, outcome in past):
                    raise ValueError("a round has no outcome")
                return cls(settings, np.empty((0, 0)), np.empty(0), past, memory)
            book = np.array([document["experts"][name] for name in SAVED_ROWS], dtype=float)
            tally = np.array([document["learner"][name] for name in SAVED_TALLY], dtype=float)
            _check(settings, book, tally)
            return cls(settings, book, tally, (), memory)


@contextmanager
def naming_damage(path: Location) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"{path} is damaged: {'it lacks ' * isinstance(error, KeyError)}{error}") from error


def settings_to_json(settings: Settings) -> dict[str, Any]:
    guessers = {name: each if isinstance(each, str) else None for name, each in settings.second_guessers.items()}
    written = {"rule": settings.rule.to_json(), "prior": list(map(str, settings.prior)), "second_guessers": guessers}
    return {name: str(x) if isinstance(x, Fraction) else x for name, x in settings.options.items()} | written


def settings_from_json(data: Any, second_guessers: Any = None) -> Settings:
    """Stored settings pass every check that given ones do, and the rule is proved again."""
    stored = data["second_guessers"]
    guessers = {name: (second_guessers or {}).get(name) if each is None else each for name, each in stored.items()}
    return resolve({**data, "rule": Rule.from_json(data["rule"]), "second_guessers": guessers})


def round_to_json(row: Sequence[Fraction | None], outcome: int) -> dict[str, Any]:
    return {
        "forecasts": [None if x is None else str(x) for x in row],
        "outcome": None if outcome == PENDING else outcome,
    }


def round_from_json(data: Any, experts: Sequence[str], number: int) -> Round:
    return read_row(data["forecasts"], experts, number), read_outcome(data["outcome"], number)


def _floats_to_json(numbers: Floats) -> list[float | str]:
    return [x if math.isfinite(x) else str(x) for x in numbers.tolist()]


def _memory(events: Any, rows: Any, pending: Any, digest: Any) -> Memory:
    count = whole("rows", rows, 0, 2**53)
    return Memory(
        tuple(map(str, events)), count, tuple(whole("pending", i, 0, count - 1) for i in pending), str(digest)
    )


def _check(settings: Settings, book: Floats, tally: Floats) -> None:
    if book.shape != (len(SAVED_ROWS), len(settings.prior)) or tally.shape != (len(SAVED_TALLY),):
        raise ValueError("its numbers do not fit its experts")
    counts = np.concatenate([np.delete(tally, OWN_LOSS), book[DEBT], book[ABSENT:].ravel()])
    alive = book[WEIGHT] > 0 if settings.kappa is None else [np.isfinite(book[REGRET]).any()]
    conditions = (
        (counts >= 0) & (counts < 2**53) & (counts == np.floor(counts)),
        (book[ABSENT:].sum(axis=0) <= tally[ROUNDS]) & (tally[ONES] <= tally[ROUNDS]) & (book[DEBT].min() == 0),
        (book[WEIGHT] >= 0) & (book[WEIGHT] < 1e100) & (book[REGRET] < math.inf) & np.isfinite(book[MISSED]),
        (book[LOSS] > -1) & (tally[OWN_LOSS] > -1),
        alive,
    )
    if not all(map(np.all, conditions)):
        raise ValueError("it holds a weight, loss or count that no run could give")
