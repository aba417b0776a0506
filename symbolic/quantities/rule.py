"""A loss for forecasts of a number: a formula in the reports and the outcome, and the target that it is meant for."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from flint import fmpq

from ...common.errors import InputError
from ..categories import is_categorical
from ..parameters import Parameter, read_parameters, values_of
from ..parser import parse
from ..terms import substitute
from .target import SPREADS, Target

if TYPE_CHECKING:
    import sympy as sp

    from ..calling.quantities import NumberCalls

ADD_POSITIVE = ". If the outcomes and reports are above 0, add --positive"  # advice on a point with no value
KERNELS_NAMES = frozenset("pr")  # The kernel has its own uses for these, so no symbol here may have them.


@dataclass(frozen=True)
class QuantityRule:
    """A rule that judges forecasts of a number. `propriety.audit` makes one when it is given a `target`.

    The outcome is any real number or, if `is_positive`, any above 0. A report has that range too, unless it is a
    spread, which is always above 0.
    """

    formula: str  # It is empty for code that is known only by its calls.
    kind: str | None  # "loss", "score", or None to let the audit infer it
    target: Target
    reports: tuple[str, ...]  # one name for each of the target's statistics
    outcome: str
    is_positive: bool = False
    parameters: tuple[Parameter, ...] = ()
    title: str = field(default="", compare=False)  # how its author knows it, if not by the formula
    notes: tuple[str, ...] = field(default=(), compare=False)  # sentences on how the input was understood
    calls: "NumberCalls | None" = None  # what running the code showed, if it was run
    logarithm: str = field(default="", compare=False)  # the name of the last report's logarithm, if that is given

    def __post_init__(self) -> None:
        if self.kind not in ("loss", "score", None):
            raise InputError(f"a rule's kind is 'loss' or 'score', not {self.kind!r}")
        if len(self.reports) != (count := self.target.report_count):
            raise InputError(
                f"the target {self.target.text} takes {count} of the names in --report, and not {len(self.reports)}"
            )
        given = [each.name for each in self.parameters]
        if len({*self.reports, self.outcome, *given}) != len(self.reports) + 1 + len(given):
            raise InputError("the reports, the outcome and each parameter need different names")
        if missing := self.target.symbols - set(given):
            raise InputError(
                f"give the target's {min(missing)} a value or a range, as with --param '0<{min(missing)}<1'"
            )
        if self.formula:
            self._check_formula(given)

    def _check_formula(self, given: list[str]) -> None:
        formula, names = parse(self.formula), {*self.reports, self.outcome}
        if is_categorical(formula) or any(each.table for each in self.parameters):
            raise InputError("a loss for a number has no sums, indices or tables: write each of its terms out")
        if unknown := formula.symbols - names - set(given):
            raise InputError(
                f"{min(unknown)} is not a report ({', '.join(self.reports)}) or the outcome ({self.outcome}). Name "
                f"those with --report and --outcome. If it is a constant, give it with --param {min(unknown)}=VALUE"
            )
        if missing := names - formula.symbols:
            role = "outcome" if self.outcome == min(missing) else "report"
            raise InputError(f"the {role} {min(missing)} is missing from the formula. Name it with --{role}")
        if unused := set(given) - formula.symbols - self.target.symbols:
            raise InputError(f"the rule has no parameter {min(unused)}")
        if names & KERNELS_NAMES:
            raise InputError("a report or an outcome that is a number cannot be named p or r")

    @cached_property
    def ranges(self) -> dict[str, Parameter]:
        """The open range of the outcome and of each report, by name."""
        spreads = [x for x, each in zip(self.reports, self.target.statistics, strict=False) if each.name in SPREADS]
        return {
            name: Parameter(name, fmpq(0) if self.is_positive or name in spreads else None, None)
            for name in (self.outcome, *self.reports)
        }

    @property
    def is_family(self) -> bool:
        """Whether some parameter has a range, and not one value."""
        return any(each.is_range for each in self.parameters)

    @property
    def label(self) -> str:
        """The rule's title or formula, with its parameters."""
        name = self.title or " ".join(self.formula.split())
        return f"{name} ({', '.join(each.as_typed for each in self.parameters)})" if self.parameters else name

    @property
    def expression(self) -> "sp.Expr":
        """The formula in sympy, with each parameter that has a single value put in."""
        from ..bridge import to_sympy

        if not self.formula:
            raise InputError(f"this needs a formula, and {self.label} is known only by what its calls returned")
        return to_sympy(substitute(parse(self.formula), values_of(self.parameters)))

    def to_json(self) -> dict[str, Any]:
        data = {"formula": self.formula, "kind": self.kind, "target": self.target.text, "reports": list(self.reports)}
        return data | {
            "outcome": self.outcome,
            "positive": self.is_positive,
            "parameters": list(map(str, self.parameters)),
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "QuantityRule":
        names = tuple(data["reports"]), data["outcome"]
        parameters = read_parameters(data["parameters"])
        return cls(data["formula"], data["kind"], Target.read(data["target"]), *names, data["positive"], parameters)
