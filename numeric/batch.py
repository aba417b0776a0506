"""Run a learner over a whole table of forecasts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError
from ..proofs.response import StandardForm
from .decisions import as_decisions, as_probabilities
from .inputs import Table, read_outcomes, unusable
from .ledger import PENDING
from .players import FloatPlayer, PrecisePlayer, can_compile
from .result import Floats, Run
from .resuming import by_events, by_place
from .settings import Settings, read_names, resolve, whole
from .state import Memory, State
from .summary import Recorder, summarise

CHECKPOINTS = 400
COMPILE_ABOVE = 400_000  # expert-rounds: about where interpreting takes as long as compiling
FIXED_WIDTH_ABOVE, FIXED_WIDTH_EXPERTS = 500_000, 24  # rounds, and the most experts that gain by it
COMPILED_CHUNK, INTERPRETED_CHUNK, PRECISE_CHUNK = 2**19, 2**14, 2**8  # forecasts between two calls of `progress`


def run(
    forecasts: Any,
    outcomes: Any,
    *,
    learner: str | None = None,
    rule: Any = None,
    kind: Literal["loss", "score"] | None = None,
    parameters: Mapping[str, Any] | None = None,
    eta: Any = None,
    horizon: int | None = None,
    theta: Any = None,
    kappa: Any = None,
    prior: Sequence[Any] | Mapping[str, Any] | None = None,
    experts: Sequence[str] | None = None,
    arithmetic: str | None = None,
    precision: int | None = None,
    selfish: bool = False,
    reports_given: bool = False,
    second_guessers: Any = None,
    history: bool | int | Literal["full"] = False,
    seed: int | None = None,
    state: State | None = None,
    events: Sequence[Any] | None = None,
    cumulative: bool = False,
    progress: Callable[[int, int], object] | None = None,
    compiled: bool | None = None,
) -> Run:
    """Aggregate experts' forecasts of binary events, one round after another.

    Args:
        forecasts: rounds × experts, as lists, an array or a data frame. NaN or None means absent. Entries may be
            floats, Fractions, Decimals or decimal text.
        outcomes: 0 or 1 for each round. NaN or None means not known yet: the round is predicted but not learned from.
        learner: one of `propriety.numeric.settings.LEARNERS`. The default is `defensive`.
        rule: a catalogue name, formula, sympy expression, `Rule` or `Audit`, with `kind` and `parameters` as in
            `audit`. The default is `brier`. With a `StandardForm`, forecasts and predictions are decisions.
        eta: the majority learners' rate, in (0, 1/2]: a number, its text, or a decreasing formula in the round `t`.
            The default suits `horizon`, which defaults to the number of outcomes given.
        theta: `theta-rwm`'s threshold. The default is the rule's best.
        kappa: `defensive`'s rate. The default is the rule's certified mixability constant.
        prior: positive initial weights, in the experts' order or by name.
        experts: names for the columns. The default is a data frame's own, or "1", "2", ...
        arithmetic: "float" (the default), "mpmath" or "exact". `precision` is in decimal digits.
        selfish: the forecasts are beliefs; each expert reports what pays best and is judged on her belief.
        reports_given: take the forecasts as reported, though the rule is improper. There is then no guarantee.
        second_guessers: for `defensive`, experts whose forecast is a function of the learner's: a mapping from names
            to formulas in `p` or to callables.
        history: True keeps 400 evenly spaced checkpoints, a number keeps that many, and "full" keeps every round.
        seed: also draw a 0 or 1 from each prediction.
        state: resume from `result.state`, or from `State.load(path)` (in `propriety.numeric.state`; write one with
            `result.state.save(path)`). Settings left out come from the state, and one that contradicts it is refused.
            Columns are matched by name, and an expert without a column is absent.
        events: a key for each row, compared as text. The state remembers those it learned from, and skips them later.
        cumulative: without `events`, says that the table always starts from the first round and only grows. The state
            remembers the rows it learned from by their number and a digest, skips them later, and refuses a table in
            which they changed. Pass it on the first run too. With neither option, every row is new.
        progress: called with (rows done, rows in all) between chunks.
        compiled: force or forbid compilation. By default, large inputs are compiled.

    >>> result = run([[0.9, 0.4], [0.8, None], [0.3, 0.6]], [1, 1, 0], experts=["Ann", "Bo"])
    >>> result.predictions.round(3).tolist(), result.guarantee.holds
    ([0.616, 0.8, 0.405], True)
    """
    if state is not None and not isinstance(state, State):
        raise InputError("state must be a run's or a learner's `state`, or come from `State.load(path)`")
    form = rule if isinstance(rule, StandardForm) else None
    if form:
        if learner not in (None, "defensive") or arithmetic not in (None, "float") or seed is not None:
            raise InputError("a standard form runs with the learner defensive, in floats, and has nothing to draw")
        forecasts, labels = as_probabilities(form, forecasts)
        rule, experts = form.rule, labels if experts is None else experts
    table = Table(forecasts)
    codes = read_outcomes(outcomes, table.rows)
    columns = _columns(table, experts, state)
    options = {
        "learner": learner,
        "rule": rule,
        "kind": kind,
        "parameters": parameters,
        "eta": eta,
        "horizon": max(1, int(np.count_nonzero(codes != PENDING))) if horizon is None else horizon,
        "theta": theta,
        "kappa": kappa,
        "prior": prior,
        "experts": None if state else columns,
        "arithmetic": arithmetic,
        "precision": precision,
        "selfish": selfish,
        "reports_given": reports_given,
        "second_guessers": second_guessers,
    }
    settings = resolve(options, state.settings if state else None)
    table.arrange(columns, settings.experts)
    generator = None if seed is None else np.random.default_rng(whole("seed", seed, 0, 2**128))

    new, memory = None, state.memory if state else Memory()
    if events is not None:
        new, memory = by_events(memory, events, codes)
    elif cumulative:
        new, memory = by_place(memory, state.rounds if state else 0, lambda: _float_chunks(table), codes)
    count = table.rows if new is None else int(new.sum())

    player = _player(settings, state, count, compiled)
    recorder = Recorder()
    predictions = _play(player, table, codes, new, _checkpoints(history, count), recorder, progress)
    draws = None
    if generator is not None:
        chances = np.asarray(predictions, dtype=float)
        draws = np.where(chances == chances, generator.random(table.rows) < chances, -1).astype(np.int8)
    if form:
        predictions = as_decisions(form, predictions)
    result = summarise(player, memory, recorder, predictions=predictions, skipped=table.rows - count, draws=draws)
    return replace(result, resumed_after=state.rounds) if state else result


def _columns(table: Table, experts: Any, state: State | None) -> tuple[str, ...]:
    if experts is None:
        experts = table.columns or (state.settings.experts if state else table.width or 0)
    names = read_names(experts)
    if table.width not in (None, len(names)):
        raise InputError(f"the forecasts have {table.width} columns, for {len(names)} experts")
    if table.columns and set(names) == set(table.columns):
        return table.columns  # The frame's own names, in whatever order they were given, do not rename anything.
    return names


def _player(settings: Settings, state: State | None, rows: int, compiled: bool | None) -> FloatPlayer | PrecisePlayer:
    possible = can_compile(settings, compiled)
    if settings.arithmetic != "float":
        return PrecisePlayer(settings, state)
    if compiled is None:
        compiled = possible and rows * _work(settings) > COMPILE_ABOVE
    narrow = rows > FIXED_WIDTH_ABOVE and len(settings.experts) <= FIXED_WIDTH_EXPERTS
    return FloatPlayer(settings, state, compiled, fixed_width=compiled and narrow)


def _work(settings: Settings) -> int:
    """A round's cost, in experts. A bisection asks each second-guesser some fifty times."""
    return len(settings.experts) + 2 + 50 * len(settings.second_guessers)


def _checkpoints(history: bool | int | str, rows: int) -> NDArray[np.int64]:
    """After how many of the rows played the book is copied."""
    wanted = rows if history == "full" else CHECKPOINTS if history is True else whole("history", history, 0, 10**9)
    count = min(wanted, rows)
    return np.arange(1, count + 1) * rows // max(count, 1)


def _float_chunks(table: Table) -> Iterator[tuple[int, Floats]]:
    size = max(1, COMPILED_CHUNK // max(1, len(table.names)))
    return ((start, table.floats(start, min(start + size, table.rows))) for start in range(0, table.rows, size))


def _play(
    player: FloatPlayer | PrecisePlayer,
    table: Table,
    outcomes: NDArray[np.int8],
    new: NDArray[np.bool_] | None,
    checkpoints: NDArray[np.int64],
    recorder: Recorder,
    progress: Callable[[int, int], object] | None,
) -> Any:
    """The predictions for the `new` rows, and NaN for the others."""
    predictions: Any = np.empty(table.rows) if isinstance(player, FloatPlayer) else np.empty(table.rows, dtype=object)
    budget = PRECISE_CHUNK
    if isinstance(player, FloatPlayer):
        budget = COMPILED_CHUNK if player.engine.numbers.width > 1 else INTERPRETED_CHUNK
    size, played = max(1, budget // _work(player.settings)), 0
    for start in range(0, table.rows, size):
        stop = min(start + size, table.rows)
        chosen = slice(None) if new is None else new[start:stop]
        rows: Any = table.floats(start, stop) if isinstance(player, FloatPlayer) else table.exact(start, stop)
        rows, codes, found = rows[chosen], outcomes[start:stop][chosen], predictions[start:stop][chosen]
        first, last = np.searchsorted(checkpoints, [played, played + len(rows)], side="right")
        for i, (begin, end) in enumerate(pairwise([0, *(checkpoints[first:last] - played).tolist(), len(rows)])):
            if (fault := player.play(rows[begin:end], codes[begin:end], found[begin:end])) is not None:
                number = np.arange(start, stop)[chosen][begin + fault] + 1
                raise unusable(rows[begin + fault], player.settings.experts, number)
            if i < last - first:
                recorder.record(player.engine)
        played += len(rows)
        if new is not None:
            predictions[start:stop] = np.nan
            predictions[start:stop][chosen] = found
        if progress:
            progress(stop, table.rows)
    return predictions if isinstance(player, FloatPlayer) else predictions.tolist()
