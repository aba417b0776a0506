"""What Jupyter shows for a rule, an audit and a run: the bodies of the pages."""

from typing import TYPE_CHECKING

from .audit_text import printable
from .pages import render, typeset

if TYPE_CHECKING:
    from ..numeric.result import Run
    from ..proofs.audit import Audit
    from ..symbolic.rule import Rule


def rule_html(rule: "Rule") -> str:
    """Showing a rule proves nothing about it, so this is instant."""
    label, formula = printable(rule.label), typeset(rule.expression)
    return render("fragment.html", body="rule.html", label=label, kind=rule.kind or "", formula=formula)


def audit_html(audit: "Audit") -> str:
    from .audit_page import audit_values

    return render("fragment.html", body="audit.html", **audit_values([audit]))


def run_html(run: "Run") -> str:
    """The plots appear if the run was made with `history=True`."""
    from .run_page import run_values

    return render("fragment.html", body="run.html", **run_values(run))
