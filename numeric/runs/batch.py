"""Run a learner over a whole table of forecasts."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.arrays import blanked
from ...common.errors import InputError
from ...common.options import takes
from ...proofs.audit import Audit
from ...proofs.response import StandardForm
from ...symbolic.categories import depends_on_order
from ...symbolic.parser import parse
from ..decisions import as_decisions, as_probabilities
from ..forecasts.cells import PENDING, VOID, whole
from ..forecasts.from_arrays import table_of
from ..forecasts.record.events import Record
from ..forecasts.record.merging import Names, merge
from ..forecasts.table import Forecasts
from ..forecasts.words import Keep
from ..options import LearnerOptions
from ..resolving import resolve, resumed
from ..result import Published, Run
from ..settings import Settings
from ..state import State, rounds_in
from .feeding import feed_record, feed_rows, overhead_of_a_step, still_to_play, work_of
from .runner import Runner, can_compile
from .summary import Recorder, summarise

COMPILE_ABOVE = 10_000  # forecasts. Fewer are interpreted sooner than numba is imported.


@takes(LearnerOptions)
def run(
    forecasts: object,
    outcomes: object = None,
    *,
    dates: object = None,
    resolved: object = None,
    in_order: bool = False,
    void: object = None,
    events: Iterable[object] | None = None,
    keep: Keep | None = None,
    cumulative: bool = False,
    state: State | None = None,
    accept_corrections: bool = False,
    history: bool | int | Literal["full"] = False,
    seed: int | None = None,
    progress: Callable[[int, int], object] | None = None,
    compiled: bool | None = None,
    **options: Any,
) -> Run:
    """Aggregate experts' forecasts, one round after another, and return the predictions, losses and guarantee.

    Give either a table from `read_forecasts`, or the forecasts and their outcomes. A table brings its own outcomes,
    experts, categories, times, void events and keys, and an argument that contradicts it is refused.

    A table's arrays, such as `table.forecasts` and `table.outcomes`, bring its times too. Once they are sliced or
    changed, their rows may no longer be the table's, so they are refused unless the times or `in_order` are given.

    Args:
        forecasts: a `Forecasts`, or rounds × experts as lists, an array or a data frame. NaN, None or "NA" means
            absent. Entries may be floats, Fractions, Decimals or decimal text. With a `StandardForm` as the rule, they
            are decisions. With K outcomes, they are rounds × experts × K.
        outcomes: 1/0, true/false or yes/no for each round, or 0 to K − 1, or labels from `categories`. NaN, None or
            "NA" means not known yet: the round is predicted but not learned from.
        dates: when each row's forecasts were made, as dates or numbers. Rows are played in that order, and an outcome
            informs only those that are strictly later. Without dates, each outcome is known before the next row.
        resolved: when each outcome became known. The default is its row's date. A day stands for its end.
        in_order: says that each outcome is known before the next row, whatever times a table has.
        void: for each row, whether it is a tie or an annulled question. It is then left out.
        events: a key for each row, compared as text. The state remembers each event: it scores an open one on the
            forecast that was issued, and skips one that it has counted, unless that is a correction.
        keep: which of an expert's forecasts of an open event counts, if the state already has one: "first", or
            by default "last".
        cumulative: without `events`, says that the table always starts from the first round and only grows, so that a
            row's number is its key. Pass it on the first run too. With neither option, every row is new.
        state: resume from `result.state`, or from `State.load(path)`. Settings left out come from the state, and one
            that contradicts it is refused. Columns are matched by name, and a new expert joins.
        accept_corrections: apply another forecast, date or outcome for an event whose outcome is on record or
            arriving, which is otherwise refused. What was published stays, and `result.corrections` lists the changes.
        history: True keeps 400 evenly spaced checkpoints, a number keeps that many, and "full" keeps every round.
        seed: also draw a 0 or 1 from each prediction.
        progress: called with (steps done, steps in all) between blocks.
        compiled: force or forbid compilation. By default, large inputs are compiled.

    >>> result = run([[0.9, 0.4], [0.8, None], [0.3, 0.6]], [1, 1, 0], experts=["Ann", "Bo"])
    >>> result.predictions.round(3).tolist(), result.guarantee.holds
    ([0.616, 0.8, 0.405], True)
    >>> import io, propriety
    >>> table = propriety.read_forecasts(io.StringIO("day,Ann,Bo,rain\\n1,.9,.1,1\\n1,.9,.1,1\\n"), "rain", date="day")
    >>> run(table).predictions.round(3).tolist(), run(table, in_order=True).predictions.round(3).tolist()
    ([0.5, 0.5], [0.5, 0.737])
    """
    if state is not None and not isinstance(state, State):
        raise InputError("state must be a run's or a learner's `state`, or come from `State.load(path)`")
    earlier = state.settings if state else None
    table = table_of(
        forecasts,
        outcomes=outcomes,
        dates=dates,
        resolved=resolved,
        void=void,
        events=events,
        keep=keep,
        experts=options.get("experts"),
        categories=options.get("categories"),
        exact=(options.get("arithmetic") or (earlier.arithmetic if earlier else "float")) != "float",
        in_order=in_order,
        known_experts=earlier.experts if earlier else (),
        known_categories=earlier.categories if earlier else None,
    )
    form = options["rule"] if isinstance(options.get("rule"), StandardForm) else None
    if form:
        is_usual = options.get("learner") in (None, "defensive") and options.get("arithmetic") in (None, "float")
        if not is_usual or seed is not None:
            raise InputError("a standard form runs with the learner defensive, in floats, and has nothing to draw")
        table, options["rule"] = table.with_forecasts(as_probabilities(form, table)), form.rule
    if options.get("horizon") is None:
        options["horizon"] = max(1, int(np.count_nonzero(table.codes >= 0)))
    options |= {"experts": table.experts, "categories": table.categories}
    state = state.joined(resumed(LearnerOptions(**options), state.settings)) if state else _blank_state(options)
    if not table.has_order and depends_on_order(parse(state.settings.rule.formula)):
        raise InputError("the rule depends on the order of the categories, and the file has none: give --categories")
    if seed is not None and table.categories:
        raise InputError("a seed draws a 0 or 1, so it is for two outcomes only")
    if seed is not None:
        whole("seed", seed, 0, 2**128)

    playing = _Playing(compiled, history, progress, seed)
    # Rows that nothing needs to remember or reorder go straight to the learner. Any others join the record first.
    if table.times or table.keys or (table.codes == VOID).any() or cumulative or len(state.record):
        result = _run_on_record(state, table, playing, cumulative, accept_corrections)
    else:
        result = _run_in_order(state, table, playing)
    return replace(result, predictions=as_decisions(form, np.asarray(result.predictions))) if form else result


class _Playing(NamedTuple):
    """The arguments of `run` that say how the rounds are played and followed, which no state remembers."""

    compiled: bool | None
    history: bool | int | str
    progress: Callable[[int, int], object] | None
    seed: int | None

    def runner(self, start: State, work: int) -> Runner:
        is_compiled = can_compile(start.settings, self.compiled) and (self.compiled or work > COMPILE_ABOVE)
        return Runner(start.settings, start.learned, is_compiled)


def _run_in_order(state: State, table: Forecasts, playing: _Playing) -> Run:
    """Play each row in turn, and keep no record of it."""
    runner = playing.runner(state, table.size + len(table) * overhead_of_a_step(state.settings))
    recorder = Recorder(runner, playing.history, playing.progress)
    predictions = runner.forecasts(feed_rows(runner, table, recorder))
    after, draws = state.having(runner.learned()), _draws(playing.seed, predictions, before := state.rounds)
    return summarise(runner, recorder, state=after, predictions=predictions, draws=draws, resumed_after=before)


def _run_on_record(state: State, table: Forecasts, playing: _Playing, cumulative: bool, may_correct: bool) -> Run:
    """Enter the table in the state's record, and play the steps that this adds or changes."""
    settings = state.settings
    if cumulative and not table.keys and len(table) and state.rounds and not state.record.is_by_place:
        raise InputError("the state does not know its rounds by their place in the table: give events, as before")
    news, names = _record_of(table, cumulative, settings), Names(settings.experts, settings.categories)
    record, places = merge(state.record, news, table.keep, may_correct, names)
    start, agenda = still_to_play(replace(state, record=record))
    runner = playing.runner(start, work_of(start, agenda).sum())
    is_whole = rounds_in(start.learned) == rounds_in(start.origin)
    recorder = Recorder(runner, is_whole and playing.history, playing.progress)
    after = feed_record(runner, start, agenda, recorder)
    if playing.history and not is_whole:  # A history covers the whole record, so that is played again from its start.
        start, agenda = still_to_play(after.rewound())
        again = playing.runner(start, work_of(start, agenda).sum())
        feed_record(again, start, agenda, recorder := Recorder(again, playing.history))

    record, was_counted = after.record, np.isin(places, np.flatnonzero(state.record.outcomes != PENDING))
    is_hidden = was_counted | (record.outcomes[places] == VOID)
    predictions, issued = runner.forecasts(blanked(record.tickets[places], is_hidden)), runner.forecasts(record.tickets)
    draws = _draws(playing.seed, issued, 0 if record.has_keys.any() else rounds_in(state.origin))
    is_kept = record.has_keys | (record.outcomes >= 0)  # No later table can name any other event.
    return summarise(
        runner,
        recorder,
        state=after if is_kept.all() else replace(after, record=record.take(is_kept)),
        predictions=predictions,
        draws=None if draws is None else np.where(is_hidden, -1, draws[places]).astype(np.int8),
        resumed_after=state.rounds,
        skipped=int(was_counted.sum()),
        corrections=record.corrections[len(state.record.corrections) :],
        _published=Published(record, issued, draws),
    )


def _blank_state(options: Mapping[str, Any]) -> State:
    """Return the state of a new learner. Setting one up takes as long as 10⁵ forecasts do, so the last few are kept.

    That is done only if no option can change its meaning, as a list can, or a rule that names a file by FILE.py:NAME.
    """
    given = [value for name, value in options.items() if name not in ("experts", "categories")]
    if all(isinstance(x, int | float | Audit | None) or (isinstance(x, str) and ":" not in x) for x in given):
        return _kept_blank_state(**options)
    return State.blank(resolve(LearnerOptions(**options)))


@lru_cache(maxsize=4, typed=True)
def _kept_blank_state(**options: Any) -> State:
    return State.blank(resolve(LearnerOptions(**options)))


def _record_of(table: Forecasts, cumulative: bool, settings: Settings) -> Record:
    """Return the table's events as a record, before any is played."""
    is_by_place = cumulative and not table.keys and len(table) > 0
    keys = list(map(str, range(1, len(table) + 1))) if is_by_place else table.events()
    forecasts = table.block(0, len(table), settings.experts, settings.arithmetic != "float")
    record = replace(Record.new(keys or [None] * len(table), forecasts, table.codes), is_by_place=is_by_place)
    if keys and len(table.rows):
        labels = {name: np.array(cells.cast(str).to_list(), object) for name, cells in table.labels.items()}
        record = replace(record, rows=table.rows.astype(np.int64), labels=labels)
    if (times := table.times) is None:
        return record
    resolved = record.resolved if times.resolved is None else times.resolved
    return replace(record, dates=times.dates, resolved=resolved, clock=times.clock)


def _draws(seed: int | None, predictions: Any, rounds_before: int) -> NDArray[np.int8] | None:
    """Draw a 0 or 1 with each chance, or −1 where there is none.

    An event's random number goes by its place in the whole history, so that no day repeats or changes another's.
    """
    if seed is None:
        return None
    chances = np.asarray(predictions, dtype=float)
    numbers = np.random.default_rng(seed).random(rounds_before + len(chances))[rounds_before:]
    return np.where(chances == chances, numbers < chances, -1).astype(np.int8)
