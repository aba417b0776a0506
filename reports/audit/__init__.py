"""The report of an audit, as text, JSON or a page.

`report` has what every kind of audit shares. `binary` and `categorical` each build the report of one kind, and
`report_of` chooses between them. A new kind of audit needs a module like those, and a case in `report_of`.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, assert_never, cast, overload

from ...proofs.audit import Audit
from ...proofs.audit.kinds import AnyAudit, AuditKind
from ..blocks import Block, Section, SideBySide
from ..text import plain_text
from .report import AnyReport, Detail, Report
from .tables import constant_sections, regret_section

if TYPE_CHECKING:
    from ...proofs.audit.quantity import QuantityAudit

LONGEST_TITLE = 60


@overload
def report_of(audit: Audit, detail: Detail = ..., belief: object = None) -> Report: ...
@overload
def report_of(audit: AnyAudit, detail: Detail = ..., belief: object = None) -> AnyReport: ...
def report_of(audit: AnyAudit, detail: Detail = Detail.BRIEF, belief: object = None) -> AnyReport:
    """Choose the report for the audit's kind, and load no other kind's code. mypy refuses a kind with no case."""
    match audit.audit_kind:
        case AuditKind.BINARY:
            from .binary import BinaryReport

            return BinaryReport(cast(Audit, audit), detail, belief)
        case AuditKind.CATEGORICAL:
            from .categorical import CategoricalReport

            return CategoricalReport(cast(Audit, audit), detail, belief)
        case AuditKind.SEARCHED:
            from .searched import SearchedReport

            return SearchedReport(cast(Audit, audit), detail, belief)
        case AuditKind.QUANTITY:
            from .quantity import QuantityReport

            return QuantityReport(cast("QuantityAudit", audit), detail)
    assert_never(audit.audit_kind)


def audit_text(audit: AnyAudit, detail: Detail | None = None, belief: object = None) -> str:
    """By default, code's author is spared the papers' constants."""
    is_code = isinstance(audit, Audit) and audit.rule.source is not None and bool(audit.rule.source.convention)
    detail = detail or (Detail.STAKES if is_code else Detail.BRIEF)
    return plain_text(report_of(audit, detail, belief).blocks())


def audit_page(audits: Sequence[AnyAudit], template: str = "page.html", places: Sequence[int] = ()) -> str:
    """Return a self-contained page on one audit, or on several side by side, at these `places` among those given."""
    from ..pages import render

    reports = [report_of(each, Detail.FULL) for each in audits]
    numbered = zip(places or range(1, len(reports) + 1), reports, strict=True)
    titles = [each.title(place if len(audits) > 1 else None, LONGEST_TITLE) for place, each in numbered]
    if len(reports) == 1:
        return render(template, title=titles[0], body="report.html", blocks=reports[0].blocks())
    blocks: list[Block] = [SideBySide([each.column(title) for title, each in zip(titles, reports, strict=True)])]
    if of_probabilities := [each for each in reports if isinstance(each, Report)]:
        for title, report in zip(titles, of_probabilities, strict=True):
            sections = *report.sections(), regret_section(report.audit)
            blocks += [Section(f"{title}: {each.title}", each.blocks) for each in sections]
        blocks += constant_sections([each.audit for each in of_probabilities], titles, is_full=True)
    return render(template, title=f"{len(audits)} rules side by side", body="report.html", blocks=blocks)


def audit_in_notebook(audit: AnyAudit) -> str:
    return audit_page([audit], "fragment.html")
