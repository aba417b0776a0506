"""Feed rounds to an engine: floats a chunk at a time, and the other arithmetics one round at a time."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError, Undecided
from .arithmetic import INTERPRETED, Arithmetic, Mpmath
from .engine import Engine
from .exact import Exact, shorten
from .ledger import FINISHED, LOG_PRIOR, MISSED, PENDING, Array
from .rates import exact_rate, float_rates
from .result import Floats, Number
from .settings import Settings
from .state import SAVED_ROWS, Memory, State
from .ties import Row, TieBreaker, Uncertain, Values

MOST_BITS = 2**15
Answer = TypeVar("Answer")


def can_compile(settings: Settings, asked: bool | None) -> bool:
    possible = settings.arithmetic == "float" and all(isinstance(x, str) for x in settings.second_guessers.values())
    if asked and not possible:
        raise InputError("only floats can be compiled, and only with second-guessers that are formulas")
    return possible


class FloatPlayer:
    def __init__(self, settings: Settings, state: State | None, compiled: bool, fixed_width: bool = False) -> None:
        numbers: Arithmetic = INTERPRETED
        if compiled:
            from .compiled import COMPILED

            numbers = COMPILED
        self.settings, self.engine = settings, Engine(settings, numbers, fixed_width)
        self._rates = np.empty(0)
        if state is not None:
            self.engine.book[:LOG_PRIOR, : len(settings.prior)] = state.book
            self.engine.tally[:] = state.tally

    @property
    def rounds(self) -> int:
        return self.engine.rounds

    def play(self, forecasts: Floats, outcomes: NDArray[np.int8], predictions: Floats) -> int | None:
        """Learn from these rounds. If one has a forecast that cannot be used, stop there and return its index."""
        stop: int = self.engine.kernel(forecasts, outcomes, self.rates(outcomes), predictions, *self.engine.arguments)
        return None if stop == FINISHED else stop

    def rates(self, outcomes: NDArray[np.int8]) -> Floats:
        eta = self.engine.settings.eta
        if isinstance(eta, str):
            learned = outcomes != PENDING
            before: NDArray[np.intp] = np.cumsum(learned) - learned
            return float_rates(eta, self.rounds, int(learned.sum()) + 1)[before]
        if len(self._rates) < len(outcomes):
            self._rates = np.full(len(outcomes), float(eta or 0))
        return self._rates

    def consult(self, question: Callable[[Engine], Answer]) -> Answer:
        with self.engine.numbers.context():
            return question(self.engine)

    def state(self, memory: Memory) -> State:
        settings = self.engine.settings
        book = self.engine.book[: len(SAVED_ROWS), : len(settings.prior)]
        return State(settings, book.copy(), self.engine.tally.copy(), (), memory)


class PrecisePlayer:
    """Keeps the rounds it has learned from, to play them again whenever more precision is needed."""

    def __init__(self, settings: Settings, state: State | None) -> None:
        self.settings, self.past = settings, list(state.past if state else ())
        self._digits = settings.precision or 0
        self._bits = 4 * self._digits + 72
        self._engine: Engine | None = None

    @property
    def rounds(self) -> int:
        return len(self.past)

    @property
    def engine(self) -> Engine:
        return self.consult(lambda engine: engine)

    def play(self, forecasts: Array, outcomes: NDArray[np.int8], predictions: Array) -> int | None:
        predictions[:] = list(map(self.step, forecasts, outcomes.tolist()))
        return None

    def step(self, row: Row, outcome: int) -> Number:
        prediction = self.consult(lambda engine: engine.numbers.export(self._play(engine, row, outcome)))
        if outcome != PENDING:
            self.past.append((tuple(row), outcome))
        return prediction

    def consult(self, question: Callable[[Engine], Answer]) -> Answer:
        """Ask until the answer is certain. An engine that raised may be half way through a round, so it is dropped."""
        while True:
            engine, self._engine = self._engine, None
            try:
                engine = engine or self._replay()
                with engine.numbers.context():
                    answer = question(engine)
            except Uncertain as doubt:
                if self._bits >= MOST_BITS:
                    raise Undecided(f"after {len(self.past)} rounds, with {MOST_BITS} bits: {doubt}") from None
                self._bits = min(2 * self._bits, MOST_BITS)
            else:
                self._engine = engine
                return answer

    def state(self, memory: Memory) -> State:
        return State(self.settings, np.empty((0, 0)), np.empty(0), tuple(self.past), memory)

    def _replay(self) -> Engine:
        settings = self.settings
        numbers = Exact(self._bits, self._digits) if settings.arithmetic == "exact" else Mpmath(self._digits)
        engine = Engine(settings, numbers)
        if isinstance(numbers, Exact) and settings.eta is not None:
            numbers.ties = TieBreaker(
                Values(numbers), engine.ballot, settings.prior, partial(exact_rate, settings.eta), self.past
            )
        with numbers.context():
            for row, outcome in self.past:
                self._play(engine, row, outcome)
        return engine

    def _play(self, engine: Engine, row: Sequence[Fraction | None], outcome: int) -> Any:
        numbers, eta, rounds = engine.numbers, self.settings.eta or Fraction(0), engine.rounds
        if isinstance(numbers, Exact) and numbers.ties:
            numbers.ties.row, numbers.ties.rounds = row, rounds
        forecasts = np.array([[math.nan if x is None else numbers.number(x) for x in row]], dtype=object)
        rate = numbers.number(eta) if isinstance(eta, Fraction) else numbers.constant(exact_rate(eta, rounds + 1))
        predictions = [None]
        engine.kernel(forecasts, [outcome], [rate], predictions, *engine.arguments)
        shorten(engine.tally)
        shorten(engine.book[MISSED])
        return predictions[0]
