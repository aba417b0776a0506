"""What `propriety check` prints: the claims that a certificate establishes, and what the check had to trust."""

from ..proofs.certificates import TRUSTED, TRUSTED_FOR_K_OUTCOMES, TRUSTED_FOR_NUMBERS
from ..proofs.core.certificate import Checked
from ..symbolic.legal import DECISIONS
from ..symbolic.rule import Rule
from .words import printable


def checked_text(checked: Checked) -> str:
    rule = checked.rule
    lines = [f"The certificate holds for the {rule.kind} {' '.join(rule.formula.split()) or 'in its table of calls'}"]
    if rule.parameters:
        lines.append(f"with {', '.join(map(str, rule.parameters))}")
    if isinstance(rule, Rule):
        trusted = [*TRUSTED, TRUSTED_FOR_K_OUTCOMES] if rule.is_categorical else list(TRUSTED)
        if rule.outcomes and rule.is_categorical:
            lines.append(f"for {rule.outcomes} outcomes")
        if rule.reports:
            lines.append(f"for {'decisions' if rule.reports.form == DECISIONS else 'reports'} p {rule.reports}")
    else:
        trusted = [*TRUSTED[:2], TRUSTED_FOR_NUMBERS]
        from .assumptions import assumptions

        noun = "reports" if len(rule.reports) > 1 else "report"
        lines += [f"for the {noun} {', '.join(rule.reports)} and the outcome {rule.outcome}", assumptions(rule)]
    if checked.queries:
        trusted.append(f"z3, for {len(checked.queries)} of the inequalities")
    if not rule.formula:
        trusted.append("that the table is what the code returned. The check does not call the code")
    lines += ["", "Established:", *[f"  {claim}" for claim in checked.established or ["nothing"]]]
    lines += ["", "Trusted:", *[f"  {part}" for part in trusted]]
    return "\n".join(map(printable, lines))
