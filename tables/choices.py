"""What the user has said about a table: which column plays which part, and how to settle what is ambiguous."""

from dataclasses import dataclass
from typing import Literal

from ..common.errors import InputError
from .table import folded

Keep = Literal["first", "last"]
SimilarNames = Literal["merge", "separate"]


@dataclass(frozen=True)
class Choices:
    outcome: str
    experts: list[str]
    ignore: list[str]
    event: list[str]
    expert: str | None
    forecast: str | None
    date: str | None
    date_format: str | None
    keep: Keep | None
    missing: list[str]
    percent: bool
    percent_columns: list[str]
    similar_names: SimilarNames | None
    exact: bool
    known_experts: frozenset[str]

    def __post_init__(self) -> None:
        if (self.expert or self.forecast) and not (self.event and self.expert and self.forecast):
            raise InputError("a long table needs all of --event, --expert and --forecast. In a wide one, use --experts")
        if self.expert and self.ignore:
            raise InputError("--ignore is for the columns of a wide table. In a long one, choose with --experts")
        if self.keep not in (None, "first", "last"):
            raise InputError(f"--keep is first or last, not {self.keep!r}")
        if self.similar_names not in (None, "merge", "separate"):
            raise InputError(f"--similar-names is merge or separate, not {self.similar_names!r}")
        if self.keep and not self.event:
            raise InputError("--keep needs --event, which says what counts as a repeat")
        if self.date_format and not self.date:
            raise InputError("--date-format needs --date")

    def is_percent(self, name: str) -> bool:
        return self.percent or folded(name) in map(folded, self.percent_columns)

    @property
    def required(self) -> list[str]:
        """The columns that have a part other than being an expert."""
        return [self.outcome, *self.event, *(name for name in (self.expert, self.forecast, self.date) if name)]
