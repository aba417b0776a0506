"""What the user has said about a table: which column plays which part, and how to settle what is ambiguous."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

from ....common.errors import InputError
from ....common.options import Flag, option, split_names
from ..words import Keep, folded

SimilarNames = Literal["merge", "separate"]
# A daily job's later runs may add to these lists, and may replace these options, which concern only one file.
_GROWING, _OF_ONE_FILE = (
    ("experts", "ignore", "missing", "void", "percent_columns"),
    ("similar_names", "sheet", "encoding"),
)
_COLUMN, _NAMES, _TEXTS = Flag(str, "COL"), Flag(list[str], "A,B", read=split_names), Flag(list[str], "TEXT")


@dataclass(frozen=True)
class Choices:
    """`read_forecasts` and `propriety run` both take their options from here. One name may stand for a list of one."""

    outcome: str = option("", "Required: 1/0, true/false, yes/no or a category, and blank until known.", _COLUMN)
    experts: Sequence[str] = option((), "The experts to use. By default, all that are found.", _NAMES)
    ignore: Sequence[str] = option((), "Columns that are not experts.", _NAMES)
    event: Sequence[str] = option((), "The columns that identify an event.", _NAMES)
    expert: str | None = option(None, "In a long table, who made the forecast.", _COLUMN)
    forecast: str | None = option(None, "In a long table, the probability.", _COLUMN)
    categories: Sequence[str] = option((), "The outcomes, if more than two. A wide column is a name and one.", _NAMES)
    category: str | None = option(None, "In a long table over K outcomes, the one that a row is about.", _COLUMN)
    odds: bool = option(False, "Forecasts over K outcomes are decimal odds.", Flag(bool))
    keep: Keep | None = option(None, "Which repeated forecast to use.", Flag(Keep))
    date: str | None = option(None, "When the forecast was made. It learns only from earlier outcomes.", _COLUMN)
    resolved: str | None = option(None, "When the outcome became known. The default is --date.", _COLUMN)
    in_order: bool = option(False, "Each outcome is known before the next row, whatever the dates.", Flag(bool))
    date_format: str | None = option(None, "How the dates are written, such as %d/%m/%Y.", Flag(str, "FORMAT"))
    missing: Sequence[str] = option((), "Another way of writing 'no forecast'. Can be repeated.", _TEXTS)
    void: Sequence[str] = option((), "An outcome that means a tie or an annulled question. Can be repeated.", _TEXTS)
    percent: bool = option(False, "Forecasts run from 0 to 100.", Flag(bool))
    percent_columns: Sequence[str] = option((), "Only these columns run from 0 to 100.", _NAMES)
    similar_names: SimilarNames | None = option(None, "What to do with names such as Ann and ANN.", Flag(SimilarNames))
    sheet: str | None = option(None, "The sheet of a workbook.", Flag(str, "NAME"))
    encoding: str | None = option(None, "The text's encoding, if not UTF-8.", Flag(str, "NAME"))
    exact: bool = option(False, "Give forecasts as the Fractions that their decimals spell.")
    known_experts: Sequence[str] = option((), "A resumed run's experts, who stay so whatever their columns hold.")
    known_events: Sequence[str] = option((), "Its `state.events`, so that no respelled event is counted again.")
    known_others: Sequence[str] = option((), "Its `state.left_out`: columns that must not become experts unasked.")

    def __post_init__(self) -> None:
        for each in fields(self):
            if each.default == ():
                names = getattr(self, each.name)
                vars(self)[each.name] = list(map(str, [names] if isinstance(names, str | int | float) else names))
        if (self.expert or self.forecast) and not (self.event and self.expert and self.forecast):
            raise InputError("a long table needs all of --event, --expert and --forecast. In a wide one, use --experts")
        if self.category and not self.expert:
            raise InputError("--category is for a long table, with --event, --expert and --forecast")
        if self.expert and self.categories and not self.category:
            raise InputError("a long table over K outcomes needs --category, the column that says which a row is about")
        if self.odds and not (self.categories or self.category):
            raise InputError("--odds needs the odds of every outcome: give --categories, or --category if it is long")
        if self.odds and (self.percent or self.percent_columns):
            raise InputError("the forecasts are either odds or percentages, not both")
        if self.expert and self.ignore:
            raise InputError("--ignore is for the columns of a wide table. In a long one, choose with --experts")
        if self.keep not in (None, "first", "last"):
            raise InputError(f"--keep is first or last, not {self.keep!r}")
        if self.similar_names not in (None, "merge", "separate"):
            raise InputError(f"--similar-names is merge or separate, not {self.similar_names!r}")
        if self.keep and not self.event:
            raise InputError("--keep needs --event, which says what counts as a repeat")
        if self.in_order and self.resolved:
            raise InputError("--in-order and --resolved both say when outcomes became known: give only one")
        if (self.date_format or self.resolved) and not self.date:
            raise InputError(f"{'--resolved' if self.resolved else '--date-format'} needs --date")

    @property
    def required(self) -> list[str]:
        """The columns that have a part other than being an expert."""
        others = self.expert, self.forecast, self.category, self.date, self.resolved
        return [self.outcome, *self.event, *filter(None, others)]


def as_remembered(typed: Mapping[str, Any], remembered: Mapping[str, Any], experts: Sequence[str]) -> dict[str, Any]:
    """Return the options for a daily job's next file. Those left out are as before, and none may contradict those."""
    given = {name: value for name, value in typed.items() if value}
    options = {each.name: remembered[each.name] for each in fields(Choices) if each.name in remembered}
    if not options:
        return given

    def alike(value: Any) -> set[str]:
        return set(map(folded, map(str, value if isinstance(value, list) else filter(None, [value]))))

    for name, other in ("experts", "ignore"), ("ignore", "experts"):  # A column may be moved from one to the other.
        options[name] = [x for x in options.get(name, ()) if folded(str(x)) not in alike(given.get(other))]
    for name, value in given.items():
        was, now = alike(old := options.get(name)), alike(value)
        contradicts = {
            "experts": not was <= now,
            "percent_columns": bool((now - was) & alike(list(experts))) and not options.get("percent"),
            "percent": not was,
            "odds": not was,
            "in_order": not was and "date" in options,
            "date": was != now and bool(was or options.get("in_order")),
            "date_format": old not in (None, value),
        }.get(name, bool(was) and was != now and name not in (*_GROWING, *_OF_ONE_FILE))
        if contradicts:
            flag = "--" + name.replace("_", "-")
            before = (
                f"with {flag} {','.join(map(str, old)) if isinstance(old, list) else old}" if old else f"without {flag}"
            )
            raise InputError(f"the state's files are read {before}: leave {flag} out, or start a new state")
        options[name] = list(dict.fromkeys([*(old or ()), *value])) if name in _GROWING else value
    return {name: value for name, value in options.items() if value}
