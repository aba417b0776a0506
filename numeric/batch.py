"""Run a learner over a whole table of forecasts."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from .result import Run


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
    state: Any = None,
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
            `audit`. The default is `brier`.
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
    """
    raise NotImplementedError
