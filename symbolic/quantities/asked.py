"""The options that come with a loss for a number, and the names that its formula is given."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...common.errors import InputError
from ..names import LOG
from ..parameters import Parameter, read_parameters
from ..parser import is_free_name, parse
from ..printer import text
from ..terms import node, substitute, symbol
from .roles import roles_among
from .rule import KERNELS_NAMES, QuantityRule
from .target import HUBER, Target

_LOG_NAME = re.compile(r"(?i)(log|ln)(_|var|sig|std|sd|scale|mad|[bsv]$)")

Roles = tuple[tuple[str, ...], str]  # the names of the reports, and of the outcome


@dataclass(frozen=True)
class Asked:
    """The user's options. `reports` is empty, and `outcome` is None, if they were left out."""

    target: Target
    kind: str | None
    reports: tuple[str, ...]
    outcome: str | None
    is_positive: bool
    scale: str | None = None  # of the last report: "log", "1", or None to go by its name

    def __post_init__(self) -> None:
        if self.scale not in (None, "1", LOG):
            raise InputError("with --target, --scale is log or 1")
        if self.scale == LOG and (self.target.are_ordered or not (self.is_positive or self.target.has_spread)):
            raise InputError("--scale log is for a spread, or for one report with --positive")

    def is_log(self, last: str, outcome: str) -> bool:
        """Tell whether the last report is given as its logarithm. A spread's name may say so, as `log_var` does."""
        if self.scale or self.target.are_ordered or not _LOG_NAME.match(last):
            return self.scale == LOG
        # PyTorch's Poisson loss calls its report `log_input` even where it is none.
        if self.is_positive and not self.target.has_spread and not _LOG_NAME.match(outcome):
            raise InputError(f"{last} may be a logarithm. Give --scale log, or --scale 1 if it is not")
        return self.target.has_spread

    def roles(self, names: Sequence[str]) -> Roles:
        """Pick the reports and the outcome, among the names that need a value."""
        if self.reports and len(self.reports) != (count := self.target.report_count):
            raise InputError(
                f"the target {self.target.text} takes {count} of the names in --report, with commas between"
            )
        return roles_among(names, self.target, self.reports, self.outcome)

    def rule(self, formula: str, roles: Roles, given: Sequence[Parameter]) -> QuantityRule:
        """Make the rule. If the last report is a logarithm, the rule's own is what that is the logarithm of."""
        (*reports, last), outcome = map(renamed, roles[0]), renamed(roles[1])
        is_log = self.is_log(last, outcome)
        if is_log and formula:
            if f"exp_{last}" in parse(formula).symbols:
                raise InputError(f"a logarithm needs the name exp_{last}, which the formula uses already")
            formula = text(substitute(parse(formula), {symbol(last): node("log", symbol(f"exp_{last}"))}))
        names = (*reports, f"exp_{last}" if is_log else last), outcome
        made = QuantityRule(formula, self.kind, self.target, *names, self.is_positive, self.with_levels(given))
        if is_log:
            return replace(made, notes=(f"Here exp_{last} is the exponential of {last}.",), logarithm=last)
        return made

    def with_levels(self, given: Sequence[Parameter]) -> tuple[Parameter, ...]:
        """Add a range over every level, for each name in the target that is not yet a parameter."""
        levels = self.target.symbols - {each.name for each in given}
        ranges = [f"{name}>0" if self.target.statistics[0].name == HUBER else f"0<{name}<1" for name in levels]
        return read_parameters([*given, *ranges])


def renamed(name: str) -> str:
    """Return the symbol for one of the user's names. One that formulas have another use for gets an underscore."""
    return f"{name}_" if name in KERNELS_NAMES or not is_free_name(name) else name


def as_given(name: str) -> str:
    """Undo `renamed`."""
    return name[:-1] if renamed(name[:-1]) == name else name


def renamed_in(typed: str) -> str:
    """Rename p and r throughout a formula, a parameter or a target."""
    return re.sub(r"(?<![\w.])[pr](?![\w(]|\.\w)", r"\g<0>_", typed)
