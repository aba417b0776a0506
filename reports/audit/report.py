"""What the report of every kind of audit shares: the order of its parts, and the JSON keys of a verdict."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import Any

from ...common.errors import InputError, Undecided
from ...proofs.audit import Audit
from ...proofs.core.constants import names_in
from ...proofs.core.shape import UNDECIDED
from ...proofs.core.transforms import TRANSFORMS
from ...symbolic.parser import parse
from ...symbolic.printer import in_decimals, text
from ..blocks import Banner, Block, Charts, Formula, Paragraph, Section, Tone
from . import calls, learning
from .subject import rule_json, rule_title, translation
from .tables import constant_sections, constants_json, formulas_json, headline_names, regret_section
from .verdicts import members_json


class Detail(Enum):
    """How much a report says. Each level proves only what it shows."""

    VERDICT = auto()  # for `--verdict-only`
    STAKES = auto()  # for code in a terminal: the verdict, how much it matters and the fix
    BRIEF = auto()  # for a formula in a terminal, with the papers' constants
    CONSTANTS = auto()  # for `--constants`, which adds what other regret bounds need
    FULL = auto()  # for a page, with charts, sources and every row


class AnyReport(ABC):
    """What the command and the pages ask of every report, whether its audit is about probabilities or numbers."""

    @abstractmethod
    def blocks(self) -> Iterator[Block]:
        """Yield the whole report, for text or for a page."""

    @abstractmethod
    def column(self, title: str) -> list[Block]:
        """Return the part of the report that a page sets beside other rules' reports."""

    @abstractmethod
    def title(self, place: int | None, longest: int) -> str:
        """Return the rule's title or, if that is too long, a stand-in. `place` is its number among several."""

    @abstractmethod
    def json(self) -> dict[str, Any]:
        """Return what `--json` prints."""

    @abstractmethod
    def assumed(self) -> str:
        """Say what had to be assumed of the input, if anything, since JSON does not put that in words."""


class Report(AnyReport):
    """The report of a rule for probabilities. Each kind supplies the parts, and `blocks` puts them in order.

    A part is built only when it is asked for, so JSON words nothing, and text draws nothing.
    """

    why_no_charts = ""  # what a page says if `charts` raises `Undecided`

    def __init__(self, audit: Audit, detail: Detail, belief: object = None) -> None:
        """With a `belief`, the report also says what a model learns on it."""
        self.belief = belief
        self.audit, self.rule, self.detail = audit, audit.rule, detail
        self.has_constants = detail in (Detail.BRIEF, Detail.CONSTANTS, Detail.FULL)

    # What each kind of audit supplies.

    @abstractmethod
    def headline(self) -> tuple[str, str]:
        """Return the verdict in a few words, and a sentence in lower case that says what it means."""

    @abstractmethod
    def reading(self) -> str:
        """Say how the input was understood: which direction is better, and what an outcome is."""

    @abstractmethod
    def lead(self) -> Iterable[Block]:
        """Yield what the rule's author reads next: an example, how much it matters, and the fix."""

    @abstractmethod
    def charts(self) -> Charts:
        """Return the plots. Raises `InputError` or `Undecided` if this rule has none."""

    @abstractmethod
    def own_json(self) -> dict[str, Any]:
        """Return the JSON keys that only this kind of audit has."""

    # What a kind of audit may add.

    def evidence(self) -> Iterable[Block]:
        """Yield any table that the verdict refers to. It is shown at every level of detail."""
        return ()

    def sections(self) -> Iterable[Section]:
        """Yield the titled sections that follow the charts, if the constants are wanted."""
        return ()

    def notes(self) -> Iterable[Block]:
        """Yield the closing remarks, such as what was not certified, if the constants are wanted."""
        return ()

    # What all kinds share.

    def blocks(self) -> Iterator[Block]:
        yield self.banner()
        if self.belief is not None:
            yield Section("", [Paragraph(learning.best_report_in_words(self.audit, self.belief))])
        yield Section("", list(self.evidence()))
        yield Section("", list(self.about_the_rule()))
        if self.detail is Detail.FULL:
            yield self.charts_if_any()
        if self.has_constants:
            yield from self.sections()
            yield from constant_sections([self.audit], ["value"], is_full=self.detail is Detail.FULL)
            if self.detail is not Detail.BRIEF:
                yield regret_section(self.audit)
            yield Section("", list(self.notes()))
        elif self.detail is Detail.STAKES and self.rule.formula and not (self.rule.reports or self.audit.obligation):
            yield Section("", [Paragraph("For its constants and more, add `--constants`.", True)])

    def json(self) -> dict[str, Any]:
        audit = self.audit
        data = {"kind": self.rule.kind, **rule_json(self.rule), "properness": audit.properness, "basis": audit.basis}
        data |= calls.calls_json(self.rule.calls) if self.rule.calls else {}
        if audit.witness:
            data["witness"] = audit.witness.to_json()
        data |= members_json(audit)
        if audit.obligation:
            data["obligation"] = audit.obligation
        if self.detail is not Detail.VERDICT:
            data |= {"constants": constants_json(audit.constants()), "ratios": constants_json(audit.ratios())}
            data |= formulas_json(audit.transforms())
            data["undecided"] = self.undecided(Detail.FULL)
            data |= learning.learning_json(audit)
        if self.belief is not None:
            data |= learning.best_report_json(audit, self.belief)
        return data | self.own_json()

    def undecided(self, detail: Detail) -> list[str]:
        """Return the names of the results that so much detail would have shown, had they been certified."""
        if detail is Detail.BRIEF:
            return self.audit.undecided_among([*headline_names(), *names_in("ratios")])
        return self.audit.undecided + self.audit.undecided_among(TRANSFORMS)

    def column(self, title: str) -> list[Block]:
        about = Section("", [*self.evidence(), *self.about_the_rule(), *self.notes()])
        return [Section(title, [self.banner()]), about, self.charts_if_any()]

    def title(self, place: int | None, longest: int) -> str:
        return rule_title(self.rule, place, longest)

    def assumed(self) -> str:
        is_plain = not (self.audit.is_kind_inferred or self.rule.original or self.rule.source)
        return "" if is_plain else f"{self.reading()} {translation(self.rule)}"

    def banner(self) -> Banner:
        if self.audit.is_withdrawn:  # The second opinion disagreed, so nothing more may be said of the verdict.
            return Banner(UNDECIDED.capitalize(), f"{self.audit.obligation}.", self.tone(), self.reading(), [])
        headline, lead = self.headline(), list(self.lead())
        if self.rule.calls and (warning := calls.warning(self.rule.calls)):
            headline, lead = warning, [*calls.findings(self.rule.calls, *headline), *lead]
        return Banner(*headline, self.tone(), self.reading(), lead)

    def tone(self) -> Tone:
        if self.audit.passes is False:
            return "bad"
        return "good" if self.audit.passes and self.audit.is_proper and not self.rule.original else "neutral"

    def about_the_rule(self) -> Iterator[Block]:
        rule = self.rule
        if self.detail is Detail.FULL and rule.formula:  # The page's heading has named the rule.
            yield self.formula(rule.formula)._replace(text=rule.formula)
        else:
            formula = f": {rule.formula}" if rule.name or rule.original else ""
            yield Paragraph(f"The rule is {rule.title}{formula}")
        if words := translation(rule):
            yield Paragraph(words, is_quiet=True)
        if rule.calls:
            yield from calls.how_it_was_called(rule.calls)

    def charts_if_any(self) -> Charts:
        try:
            drawn = self.charts()
            return drawn._replace(charts=[*drawn.charts, *learning.calibration_charts(self.audit)])
        except Undecided:
            return Charts([], self.why_no_charts)
        except InputError:
            return Charts([])

    def formula(self, written: str) -> Formula:
        """Return the block for a formula. It is in decimals if the rule's author wrote decimals."""
        try:
            term = in_decimals(parse(written)) if self.rule.has_decimals else parse(written)
        except InputError:  # A derived formula can be longer than the parser allows.
            return Formula(written, None)
        return Formula(text(term) if self.rule.has_decimals else written, term)
