"""The ways in which code may take its report and its outcome, each tried in turn."""

import math
import re
from collections.abc import Callable
from itertools import product
from typing import NamedTuple, TypeVar

from flint import fmpq

from ...common.errors import InputError
from ..categories import at
from ..legal import read_reports
from ..parser import parse
from ..terms import ONE, ZERO, P, R, Term, node
from .python import Reader
from .values import RAISES, Total, Unreadable, choose, numeric, terms_in, unlisted
from .vectors import CLASS, LABEL, LOGITS, ONE_HOT, Classes, finished

T = TypeVar("T")
_RESULTS = ("reward", "score", "loss")  # the usual keys for the rule itself, in a dictionary of figures


class Way(NamedTuple):
    has_lists: bool = False  # and loops over them
    by_outcome: bool = False  # It is read once for each, which lets the outcome pick text or a table.

    is_batched: bool | None = None  # With K outcomes: whether it takes a batch, and not one forecast.
    has_labels: bool = False  # and not one-hot outcomes
    has_logits: bool = False

    def reader(self, where: str, has_arrays: bool) -> Reader:
        return Reader(where, has_arrays, self.has_lists, None if self.is_batched is None else Classes(self.is_batched))

    def formula(self, reader: Reader, value: Callable[[object, object], object], decisions: object) -> Term:
        """Decisions that are words are tried one by one, and p counts them."""
        if reader.classes:
            report = at(LOGITS if self.has_logits else "p", CLASS)
            return finished(reader.classes.aligned(_number(value(report, LABEL if self.has_labels else ONE_HOT))))
        listed = read_reports(None, None, decisions, fmpq(1))
        if not (listed and listed.are_named):
            return self._for_report(reader, value, P)
        branches = []
        for word, place in zip(listed.names, listed.values, strict=True):
            branches += [self._for_report(reader, value, word), node("==", P, parse(place))]
        return node("Piecewise", *branches)

    def _for_report(self, reader: Reader, value: Callable[[object, object], object], report: object) -> Term:
        if self.by_outcome:
            own = numeric(
                choose(node("==", R, ONE), *(_number(value(report, x), may_guess=False) for x in (ONE, ZERO)))
            )
        else:
            own = _number(value(report, R))
        if (self.has_lists and not reader.has_looped) or (self.by_outcome and reader.takes_batch):
            raise Unreadable("it does not take its arguments that way")
        if reader.takes_batch and reader.tests_outcome:
            raise Unreadable("it tests the truth of a whole batch. To ask if that is empty, use len")
        return own


_BINARY = Way(), Way(has_lists=True), Way(by_outcome=True)
_CATEGORICAL = [
    Way(is_batched=is_batched, has_labels=has_labels, has_logits=has_logits)
    for is_batched, has_labels, has_logits in product((True, False), (True, False), (False, True))
]


def first_reading(read: Callable[[Way], T], has_classes: bool, has_logits: bool) -> T:
    """If no way serves, the plainest one says why. With K outcomes, that is the one that got furthest."""
    failures: list[Exception] = []
    for way in _CATEGORICAL if has_classes else _BINARY:
        if has_classes and has_logits and not way.has_logits:
            continue
        try:
            return read(way)
        except (InputError, Unreadable) as failure:
            failures.append(failure)
    raise max(failures, key=_line_of) if has_classes else failures[0]


def _line_of(failure: Exception) -> float:
    return int(found[1]) if (found := re.search(r", line (\d+):", str(failure))) else math.inf


def _number(result: object, may_guess: bool = True) -> Term:
    """For one example. Of several values, it is the one that is named as the rule, or else the only one that varies."""
    if isinstance(result, tuple | dict):
        named = [result[key] for key in _RESULTS if key in result] if isinstance(result, dict) else []
        parts = result.values() if isinstance(result, dict) else result
        varying = named or [each for each in parts if may_guess and any(x.symbols for x in terms_in(each))]
        if len(varying) != 1:
            raise Unreadable("it returns several values, and it cannot be told which is the rule")
        result = varying[0]
    if result is RAISES or result is None:
        raise Unreadable("it does not return a number")
    return result.term if isinstance(result, Total) else numeric(unlisted(result))
