"""Predict and learn one round at a time."""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..common.errors import InputError
from .inputs import as_floats, read_outcome, read_row, unusable
from .ledger import FINISHED, PENDING
from .players import FloatPlayer, PrecisePlayer, can_compile
from .result import Number, Run
from .settings import Settings, resolve
from .standing import current
from .state import Memory, State
from .storage import Location
from .summary import summarise

_OUTCOMES = {0: 0, 1: 1}  # True and 1.0 find these too.


def learner(
    name: str = "defensive", *, experts: int | Sequence[str], compiled: bool | None = None, **options: Any
) -> "Learner":
    """A learner for live use. It agrees with `run` on the same rounds, and takes the same options for its settings.

    `experts` is a count or a list of names. A majority learner needs `eta` or `horizon`. In floats the learner is
    compiled now, so that no later round has to wait; `compiled=False` starts at once and runs more slowly.

    >>> live = learner("wm", rule="brier", experts=["Ann", "Bo"], eta=0.5, compiled=False)
    >>> live.update([1, 0], outcome=0)
    1.0
    >>> live.predict({"Ann": 0.9, "Bo": 0.2})
    0.0
    """
    return Learner(resolve({"learner": name, "experts": experts, **options}), None, compiled)


def load_learner(source: Location | State, *, second_guessers: Any = None, compiled: bool | None = None) -> "Learner":
    """Carry on from a saved file, or from a run's `state`."""
    state = source if isinstance(source, State) else State.load(source, second_guessers)
    return Learner(state.settings, state, compiled)


class Learner:
    """A row is a sequence in the experts' order, or a mapping by name. NaN, None or a name left out means absent."""

    def __init__(self, settings: Settings, state: State | None, compiled: bool | None) -> None:
        self.settings, self._compiled = settings, can_compile(settings, compiled) and compiled is not False
        self._memory = state.memory if state else Memory()
        self._events = dict.fromkeys(self._memory.events)
        self._player: FloatPlayer | PrecisePlayer
        if settings.arithmetic != "float":
            self._player, self._play = PrecisePlayer(settings, state), self._play_precisely
            return
        self._player = player = FloatPlayer(settings, state, self._compiled)
        self._play = self._play_in_floats
        # The kernel always reads and writes the same small arrays, which are quickest to reach as buffers.
        self._row, outcome, prediction = np.empty((1, len(settings.experts))), np.zeros(1, np.int8), np.empty(1)
        self._row_shape, self._outcome, self._prediction = self._row.shape[1:], outcome.data, prediction.data
        self._pack = partial(struct.Struct(f"{len(settings.experts)}d").pack_into, self._row.data, 0)
        engine, row = player.engine, self._row.view()
        row.flags.writeable = False  # the kernel's own signature, which saves a conversion in each call
        self._step = partial(engine.kernel, row, outcome, player.rates(outcome), prediction, *engine.arguments)
        if isinstance(settings.eta, str):
            self._step = lambda: engine.kernel(row, outcome, player.rates(outcome), prediction, *engine.arguments)  # type: ignore[assignment]

    def predict(self, row: Any) -> Number:
        """The probability of outcome 1, or for `wm` and `pooled-wm` the decision. Predicting changes nothing."""
        return self._play(row, PENDING)

    def draw(self, row: Any, generator: np.random.Generator) -> int:
        """A 0 or 1, drawn with the predicted probability."""
        return int(generator.random() < float(self.predict(row)))

    def update(self, row: Any, outcome: Any, event: Any = None) -> Number:
        """Learn from a round, and return what was predicted for it. If this raises, nothing has changed.

        An `event` key that has been learned from before is skipped, and None is returned.
        """
        try:
            code = _OUTCOMES[outcome]
        except (KeyError, TypeError):
            code = read_outcome(outcome, self.rounds + 1)
        if event is None:
            return self._play(row, code)
        if str(event) in self._events:
            return None
        prediction = self._play(row, code)
        if code != PENDING:
            self._events[str(event)] = None
        return prediction

    @property
    def rounds(self) -> int:
        return self._player.rounds

    @property
    def weights(self) -> dict[str, Number]:
        """Each expert's share."""
        shares = self._player.consult(lambda engine: list(map(engine.numbers.export, current(engine).weights[0])))
        return dict(zip(self.settings.names, shares, strict=True))

    @property
    def state(self) -> State:
        return self._player.state(self._remembered())

    def summary(self) -> Run:
        """Losses, weights, regret and the guarantee so far. Past predictions are not kept."""
        return summarise(self._player, self._remembered(), predictions=[])

    def save(self, path: Location) -> None:
        self.state.save(path)

    def __reduce__(self) -> tuple[Any, ...]:
        return Learner, (self.settings, self.state, self._compiled)

    def __repr__(self) -> str:
        settings = self.settings
        return f"<{settings.learner} with {settings.rule.label}: {len(settings.names)} experts, {self.rounds} rounds>"

    def _remembered(self) -> Memory:
        return replace(self._memory, events=tuple(self._events))

    def _play_in_floats(self, row: Any, outcome: int) -> Number:
        kind = type(row)
        try:
            if kind is list or kind is tuple:
                self._pack(*row)
            elif kind is np.ndarray and row.shape == self._row_shape and row.dtype.kind == "f":
                self._row[0] = row
            else:
                self._pack(*self._in_order(row))
        except (struct.error, TypeError, OverflowError):  # Not all floats: read them with care.
            self._pack(*as_floats(self._read(row)))
        self._outcome[0] = outcome
        if self._step() != FINISHED:
            raise unusable(self._row[0], self.settings.experts, self.rounds + 1)
        return self._prediction[0]

    def _play_precisely(self, row: Any, outcome: int) -> Number:
        return self._player.step(self._read(row), outcome)  # type: ignore[union-attr]

    def _read(self, row: Any) -> Any:
        return read_row(self._in_order(row), self.settings.experts, self.rounds + 1)

    def _in_order(self, row: Any) -> Any:
        experts = self.settings.experts
        if not hasattr(row, "items") or (not isinstance(row, Mapping) and list(row.keys()) == list(range(len(row)))):
            return row
        by_name = {str(name): forecast for name, forecast in row.items()}
        ordered = [by_name.pop(name, np.nan) for name in experts]
        if by_name:
            names = ", ".join(map(repr, experts[:20])) + ", …" * (len(experts) > 20)
            raise InputError(
                f"row {self.rounds + 1}: there is no expert named {next(iter(by_name))!r}. The experts are {names}"
            )
        return ordered
