"""`propriety run`."""

import csv
import json
import re
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

import typer

from ..common.errors import InputError
from ..common.files import writing_each
from .options import Json, Loss, Params, Score, kind_of
from .progress import progress_bar

if TYPE_CHECKING:
    from ..numeric.result import Run
    from ..numeric.state import State
    from ..tables.forecasts import Forecasts


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, show_default=False)


def _flag(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


Text = str | None
Texts = list[str] | None


def run(
    file: Annotated[str, typer.Argument(metavar="FILE", help="CSV, TSV, Parquet or xlsx, or - for standard input.")],
    outcome: Annotated[Text, _option("COL", "Required: 1/0, true/false or yes/no, and blank until known.")] = None,
    experts: Annotated[Texts, _option("A,B", "The experts to use. By default, all that are found.")] = None,
    ignore: Annotated[Texts, _option("A,B", "Columns that are not experts.")] = None,
    event: Annotated[Texts, _option("COL,COL", "The columns that identify an event.")] = None,
    expert: Annotated[Text, _option("COL", "In a long table, who made the forecast.")] = None,
    forecast: Annotated[Text, _option("COL", "In a long table, the probability.")] = None,
    keep: Annotated[Literal["first", "last"] | None, typer.Option(help="Which repeated forecast to use.")] = None,
    date: Annotated[Text, _option("COL", "Order the rows by this column.")] = None,
    date_format: Annotated[Text, _option("FORMAT", "How --date is written, such as %d/%m/%Y.")] = None,
    missing: Annotated[Texts, _option("TEXT", "Another way of writing 'no forecast'. Can be repeated.")] = None,
    percent: Annotated[bool, _flag("--percent", "Forecasts run from 0 to 100.")] = False,
    percent_columns: Annotated[Texts, _option("A,B", "Only these columns run from 0 to 100.")] = None,
    similar_names: Annotated[
        Literal["merge", "separate"] | None, typer.Option(help="What to do with names such as Ann and ANN.")
    ] = None,
    sheet: Annotated[Text, _option("NAME", "The sheet of a workbook.")] = None,
    encoding: Annotated[Text, _option("NAME", "The text's encoding, if not UTF-8.")] = None,
    learner: Annotated[
        Text, _option("NAME", "defensive (the default), wm, rwm, theta-rwm, link-rwm, pooled-wm, pooled-rwm or wsu.")
    ] = None,
    rule: Annotated[Text, _option("NAME|FORMULA", "The scoring rule. The default is brier.")] = None,
    loss: Loss = False,
    score: Score = False,
    param: Params = None,
    eta: Annotated[Text, _option("X", "The rate: a number, or a decreasing formula in the round t.")] = None,
    horizon: Annotated[int | None, _option("ROUNDS", "Choose the rate for this many rounds.")] = None,
    theta: Annotated[Text, _option("X", "theta-rwm's threshold. The default is the rule's best.")] = None,
    kappa: Annotated[Text, _option("X", "defensive's rate. The default is the rule's mixability.")] = None,
    prior: Annotated[Texts, _option("3,1|A=3,B=1", "Initial weights, in the experts' order or by name.")] = None,
    second_guess: Annotated[
        Texts, _option("NAME=FORMULA", "An expert who answers the learner's forecast p. Can be repeated.")
    ] = None,
    selfish: Annotated[bool, _flag("--selfish", "The file holds beliefs, and experts report what pays best.")] = False,
    reports_given: Annotated[bool, _flag("--reports-given", "Run an improper rule on the file as it is.")] = False,
    exact: Annotated[bool, _flag("--exact", "Compute with rationals or rigorous enclosures.")] = False,
    precision: Annotated[
        int | None, _option("DIGITS", "Compute in mpmath, or with --exact enclose this tightly.")
    ] = None,
    seed: Annotated[int | None, _option("N", "Also draw a 0 or 1 from each prediction, for --out.")] = None,
    state: Annotated[Path | None, _option("FILE", "Resume from this file if it exists, and save to it.")] = None,
    as_json: Json = False,
    out: Annotated[Path | None, _option("FILE", "Write a CSV with one row a round.")] = None,
    html: Annotated[Path | None, _option("FILE", "Write a self-contained page.")] = None,
) -> None:
    """Aggregate a file of experts' forecasts, and compare the result with what is guaranteed."""
    from ..tables.forecasts import read_forecasts

    if seed is not None and out is None:
        raise InputError("--seed draws a 0 or 1 for each round, and those are written only to --out")
    if Path("-") in (state, out, html):
        raise InputError("- is not a file to write to: give a name or, for standard output, /dev/stdout")
    if out and out.suffix.lower() in (".xlsx", ".xls", ".parquet", ".json", ".html"):
        raise InputError(f"--out writes CSV, so name the file {out.with_suffix('.csv')}")
    if file == "-" and sys.stdin.isatty():
        raise InputError("- reads the table from standard input, so pipe or redirect a file into the command")
    # The state is replaced last, so it never records rounds whose reports were lost.
    with writing_each([state, out, html], [Path("/dev/stdin" if file == "-" else file)]) as files:
        earlier = _load(state) if state and state.exists() else None
        arithmetic = (
            "exact" if exact else earlier.settings.arithmetic if earlier else "mpmath" if precision else "float"
        )
        with progress_bar("Reading"), _importing_the_learners():
            table = read_forecasts(
                sys.stdin.buffer if file == "-" else file,
                outcome,
                experts=_split(experts),
                ignore=_split(ignore),
                event=_split(event),
                expert=expert,
                forecast=forecast,
                keep=keep,
                date=date,
                date_format=date_format,
                missing=missing or (),
                percent=percent,
                percent_columns=_split(percent_columns),
                similar_names=similar_names,
                exact=arithmetic != "float",
                sheet=sheet,
                encoding=encoding,
                known_experts=earlier.settings.experts if earlier else (),
            )
        from ..numeric import batch
        from ..reports.audit_text import printable
        from ..reports.run_data import continued, pending, rounds_table, run_json
        from ..reports.run_text import reading_notices, run_text

        notices = reading_notices(table)
        print(*map(printable, notices), sep="\n", file=sys.stderr)
        if earlier:
            _refuse_new_experts(table, earlier, is_by_column=not (expert or experts))
        with progress_bar("Learning") as advance:
            result = batch.run(
                table.forecasts,
                table.outcomes,
                experts=table.experts,
                learner=learner,
                rule=rule,
                kind=cast("Any", kind_of(loss, score)),
                parameters=cast("Any", param),
                eta=eta,
                horizon=horizon,
                theta=theta,
                kappa=kappa,
                prior=_prior(_split(prior)),
                second_guessers=_second_guessers(second_guess or []),
                selfish=selfish,
                reports_given=reports_given,
                arithmetic=arithmetic,
                precision=precision,
                seed=seed,
                history=html is not None,
                state=earlier,
                events=_events(table, earlier) if state else None,
                cumulative=state is not None and not event,
                progress=advance,
            )
        if state:
            for note in _state_notes(result, table, state, is_rate_given=eta is not None or horizon is not None):
                print(f"note: {note}", file=sys.stderr)
        if out:
            rounds = rounds_table(result, table)
            (continued(out, earlier.rounds, rounds) if earlier else rounds).write_csv(files[out])
        if html:
            files[html].write_text(_page(result, table, file, notices), "utf-8")
        if state:
            result.state.save(files[state])
        report = json.dumps(run_json(result, table), indent=2) if as_json else run_text(result, pending(result, table))
    print(report, flush=True)  # After the files are in place, so that a reader who leaves early does not lose them.


@contextmanager
def _importing_the_learners() -> Iterator[None]:
    """Import them on another thread: that takes about as long as reading a million rows, which needs little Python."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(2e-4)  # After each of its many short calls into polars, the reader waits this long.
    try:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(import_module, "..numeric.batch", __package__)
            yield
    finally:
        sys.setswitchinterval(interval)


def _load(path: Path) -> "State":
    from ..numeric.state import State

    return State.load(path)


def _page(result: "Run", table: "Forecasts", file: str, notices: list[str]) -> str:
    from ..reports.run_data import pending
    from ..reports.run_page import run_page
    from ..reports.run_plots import rivals_of

    with progress_bar("Drawing"):
        rivals = rivals_of(result, table.forecasts, table.outcomes, table.experts)
        return run_page(result, rivals, "" if file == "-" else Path(file).name, notices, pending(result, table))


def _events(table: "Forecasts", earlier: "State | None") -> list[str] | None:
    """Keys made from other columns than last time would all look new, and every round would count twice."""
    events = table.events()
    if earlier and earlier.memory.events:
        old = earlier.memory.events[0].partition(" = ")[0]
        if not events:
            columns = re.sub(r" \(as (a date|written)\)", "", old).replace(", ", ",")
            raise InputError(f"the state knows its rounds by event: give --event {columns!r}, as before")
        if old != (new := events[0].partition(" = ")[0]):
            raise InputError(f"the state knows its events by {old!r}, not by {new!r}: give the options used before")
    return events


def _refuse_new_experts(table: "Forecasts", earlier: "State", is_by_column: bool) -> None:
    from ..tables.table import listed

    known = earlier.settings.experts
    if new := sorted(set(table.experts) - set(known)):
        way_out = f"give --ignore {','.join(new)!r}" if is_by_column else f"give --experts from {listed(known)}"
        raise InputError(f"the state has no expert named {listed(new)}: {way_out}, or start a new state")


def _state_notes(result: "Run", table: "Forecasts", path: Path, is_rate_given: bool) -> Iterator[str]:
    from ..tables.table import counted, listed

    if result.resumed_after:
        new = counted(result.rounds - result.resumed_after, "new round")
        yield f"learned from {new}, after the {result.resumed_after:,} in {path}"
        yield from [f"skipped {result.skipped:,} of the rounds, which {path} has already counted"] * bool(
            result.skipped
        )
        return
    if empty := [name for name, reason in table.left_out.items() if reason == "empty"]:
        yield f"{listed(empty)} cannot join {path} later. To keep a place, start a new state with --experts"
    if result.eta is not None and not is_rate_given:
        yield (
            f"η = {result.eta} suits {counted(result.rounds, 'round')}, and {path} keeps it for all later runs. "
            "If many more will come, start a new state with --horizon or --eta"
        )


def _split(lists: Texts) -> list[str]:
    """Names are separated by commas, and one that holds a comma goes in double quotes."""
    return [name.strip() for row in csv.reader(lists or [], skipinitialspace=True) for name in row if name.strip()]


def _prior(items: list[str]) -> list[str] | dict[str, str] | None:
    if not any("=" in item for item in items):
        return items or None
    by_name = {name.strip(): weight for name, _, weight in (item.rpartition("=") for item in items)}
    if "" in by_name or len(by_name) < len(items):
        raise InputError("--prior takes weights in the experts' order, as in 3,1, or each name once, as in A=3,B=1")
    return by_name


def _second_guessers(items: list[str]) -> dict[str, str] | None:
    guessers = {}
    for item in items:
        named = re.fullmatch(r"([^=<>!(]+)=(?!=)(.*)", item, re.DOTALL)
        name, formula = (named[1].strip(), named[2]) if named else (item, item)
        if name in guessers:
            raise InputError(f"--second-guess names {name!r} twice")
        guessers[name] = formula
    return guessers or None
