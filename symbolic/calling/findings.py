"""What is asked of the caller of code, and what it finds. These plain values can cross between processes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from ..names import listed_value

Chances: TypeAlias = tuple[Fraction, ...]  # a probability for each outcome. With two outcomes it is (1 − p, p).
NOT_ON_TENSORS = "To test it, audit the function that takes the tensors, on a whole range of reports."
_ORDINARY = Fraction(1, 80)


def is_ordinary(report: Chances) -> bool:
    """Return whether no chance is far below an even share. Code may clip, or fail, on a report that is not ordinary."""
    return min(report) * len(report) >= _ORDINARY


@dataclass(frozen=True)
class Request:
    """The code, and what the user's options say of it. None means that an option was left out."""

    target: object  # "FILE.py:NAME", "package.module:NAME", or the callable itself
    parameters: Mapping[str, object] = field(default_factory=dict)
    kind: str | None = None
    report: str | None = None
    outcome: str | None = None
    scale: str | None = None  # a number, "logit" or "log"
    has_classes: bool = False
    size: int | None = None  # K
    shapes: str | None = None
    is_text: bool = False
    listed: tuple[str, ...] = ()  # the legal reports or decisions, as their author writes them, if they are a list
    are_decisions: bool = False
    texts: tuple[str, ...] = ()  # decisions such as 1 or True that are passed as text
    legal: tuple[Fraction, Fraction] = (Fraction(0), Fraction(1))  # otherwise, the least and the most probability
    beliefs: tuple[Chances, ...] | None = None  # on which to measure what is learned. None is a few, if it is improper.

    @property
    def has_words(self) -> bool:
        """Whether the reports are a list with something other than numbers in it."""
        return not all(isinstance(listed_value(name), Fraction) for name in self.listed)

    @property
    def has_every_report(self) -> bool:
        return not self.listed and self.legal == (Fraction(0), Fraction(1))


class Measured(NamedTuple):
    """A report, and what the code loses on it under each outcome. A score is negated."""

    chances: Chances
    losses: tuple[float, ...]

    @property
    def is_ordinary(self) -> bool:
        return is_ordinary(self.chances)


class Lie(NamedTuple):
    """A report that beats honesty, with the two expected losses and a bound on the rounding in their difference."""

    belief: Chances
    report: Chances
    honesty: float
    lie: float
    rounding: float

    @property
    def gain(self) -> float:
        return self.honesty - self.lie


class SearchResult(NamedTuple):
    """The result of a search, in which each of `rows` was tried as a belief against every other as a report."""

    rows: tuple[Measured, ...]
    rounding: float  # the usual error in one of the code's values
    most_seen: float  # the largest gain among all pairs, whether or not it is above the rounding
    left_out: int  # how many reports near certainty have no row, since the code failed or was infinite there
    is_unbounded: bool  # whether it was infinitely good on one of those
    largest: Lie | None  # the largest that is above the rounding
    simplest: Lie | None  # one that is nearly as large, and easier to read


class Malformed(NamedTuple):
    """Text that a model might write in place of a legal report, and what comes of it."""

    report: str
    effect: str  # "pays", "NaN" or "raises"
    results: tuple[str, str]  # what the code gives when the outcome is 0, and when it is 1
    beliefs: tuple[Fraction, Fraction] | None = None  # the least and the most legal belief on which it pays


class Rest(NamedTuple):
    """Where training comes to rest, if these are the true chances."""

    chances: tuple[float, ...]
    output: tuple[float, ...]
    gain: float = math.nan  # of the output over honesty, if that was measured
    may_tie: bool = False  # whether another output was seen to do as well


class Training(NamedTuple):
    """What gradient descent learns from code whose gradient is not that of its value."""

    rests: tuple[Rest, ...]
    reaches_truth: bool
    stalls: bool  # whether, on some belief that is not among `rests`, the gradient starts at 0, or becomes NaN


@dataclass(frozen=True)
class Calls:
    """All that calling the code showed. It has a `table` if the legal reports are a list, and otherwise a `search`."""

    kind: str
    kind_source: str  # "option", "name", or "values" if it was inferred from what right and wrong reports earn
    report: str
    outcome: str
    scale: str
    size: int | None  # K, unless the code is binary
    library: str  # whose arrays the code was given: "numpy", "torch" or "jax", or else "python"
    convention: str  # what it was called with, in words
    example: str  # one real call, and its result
    count: int  # how many calls were made
    has_labels: bool  # whether the outcome is one of K classes, and not one-hot
    has_outcome_first: bool  # whether the outcome comes before the report among its arguments
    table: tuple[tuple[str, str], ...] = ()  # for each listed report, its exact value under each outcome
    search: SearchResult | None = None
    malformed: tuple[Malformed, ...] | None = None  # None unless the reports were passed as text
    best_when_wrong: str | None = None  # such text that beats every legal report under the outcome 0
    untested_gradient: str = ""  # why only its values were compared, if it may use PyTorch or JAX
    training: Training | None = None  # None unless the gradient was seen to differ from that of the value
    learned: tuple[Rest, ...] = ()  # on the request's beliefs
    request: Request | None = field(default=None, compare=False)  # so that it can be asked again, on other beliefs
    agreed: int = 0  # how many of its values were found to match the formula that was read from its source
    likeness: str | None = None  # the catalogue's rule that its values match, apart from a scale and offsets

    @property
    def show_a_flaw(self) -> bool:
        """Whether something is wrong that the values on legal reports do not show."""
        return bool(self.exploits or (self.training and not self.training.reaches_truth))

    @property
    def exploits(self) -> list[Malformed]:
        return [each for each in self.malformed or () if each.effect != "raises"]
