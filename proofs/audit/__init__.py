"""Audits: the public face of the prover. An audit runs the search and the core on one rule, and holds the results.

`audit` picks the kind: `binary` is for two outcomes, `categorical` for K, and `quantity` for forecasts of a number.
`kinds` has what they all share, and `base` what those for probabilities do. The other
modules each prepare one kind of result, such as a `constant`, a `witness` or an account of `gaming`.

Nothing is proved in this package. It asks `search/` for evidence, has `core/` check it, and rounds what comes back.
"""

from fractions import Fraction
from functools import lru_cache
from typing import TYPE_CHECKING, Any, overload

from ...common.errors import InputError
from ...symbolic.parameters import ParameterSpec
from ...symbolic.parser import split_range
from ...symbolic.rule import Rule
from .base import Audit as Audit
from .binary import BinaryAudit as BinaryAudit
from .stakes import read_tolerance

if TYPE_CHECKING:
    from .quantity import QuantityAudit


@overload
def audit(
    rule: object, kind: str | None = None, parameters: ParameterSpec = None, *, target: None = None, **options: Any
) -> Audit: ...
@overload
def audit(
    rule: object, kind: str | None = None, parameters: ParameterSpec = None, *, target: str, **options: Any
) -> "QuantityAudit": ...
def audit(
    rule: object,
    kind: str | None = None,
    parameters: ParameterSpec = None,
    *,
    target: str | None = None,
    tolerance: object = None,
    own_outcome: bool = False,
    **roles: Any,
) -> "Audit | QuantityAudit":
    """Prove a rule proper, or find a lie that pays. Constants are proved later, when they are asked for.

    Args:
        rule: a catalogue name, a formula in the report p and the outcome r, a sympy expression, a `Rule`, a Python
            function, or `FILE.py:NAME`.
        kind: "loss" if lower is better, and "score" if higher is. It is inferred if it is left out.
        parameters: a value or a range for each, such as `{"k": 3}` or `"k>1"`.
        target: for forecasts of a number, what they should be: "mean", "quantile:0.9" or "any", among others. The
            formula is then in the report x and the outcome y, and the result is a `QuantityAudit`.
        tolerance: the gain from a lie that is acceptable.
        own_outcome: says that the forecaster can fail on purpose, as a model that rates its own answer can.
        **roles: `report`, `outcome`, `scale`, `reports`, `step`, `decisions`, `outcomes`, `shapes`, `run` and `text`,
            as in `Rule.of`. With a range of `decisions`, such as "-oo..oo", it is the loss's standard form that is
            audited, and `link` may propose the best decision on each belief, as in `standard_form`. With a `target`,
            they are `report`, `outcome`, `positive`, `scale` and `run`.

    Raises `InputError` if the formula cannot be read, or has no real value somewhere inside (0, 1).

    >>> audit("(p - r)^2").properness
    'strictly proper'
    >>> print(audit("Abs(p - r)").witness)
    believing 1/3, reporting 0 loses 0.33 where honesty loses 0.44
    >>> print(audit("spherical").constant("gamma"))
    sqrt(2)/2 - 1/2 ≈ 0.2071067812
    """
    if target is not None:
        from .quantity import audit_for_target

        options = {"own_outcome": True} if own_outcome else {}
        return audit_for_target(rule, target, kind, parameters, read_tolerance(tolerance), roles | options)
    if roles.pop("positive", False):
        raise InputError("--positive is for forecasts of a number, so it needs a --target")
    if isinstance(rule, Audit):
        if not (kind or parameters or roles or own_outcome or tolerance is not None):
            return rule
        own_outcome, tolerance = own_outcome or rule.own_outcome, rule.tolerance if tolerance is None else tolerance
    given, link = rule.rule if isinstance(rule, Audit) else rule, roles.pop("link", None)
    if ends := range_of_decisions(roles.get("decisions"), link):
        from ..response import standard_form

        if others := [name for name, value in roles.items() if name != "decisions" and value not in (None, False)]:
            raise InputError(f"{others[0]} does not go with a range of decisions")
        made = standard_form(Rule.of(given, kind, parameters), *ends, link=link).rule
    else:
        made = Rule.of(given, kind, parameters, **roles)
    return _remembered_audit(made, made.title, read_tolerance(tolerance), bool(own_outcome))


def range_of_decisions(decisions: object, link: object) -> tuple[str, str] | None:
    """Return the two ends of a text such as "-oo..oo", or None if it is no range. A link is refused without one."""
    if isinstance(decisions, str) and ".." in decisions:
        lower, _, upper = split_range(decisions)
        return lower, upper
    if link is not None:
        raise InputError("a link needs a range of decisions, such as --decisions=-oo..oo (in Python, decisions=)")
    return None


def audit_on_every_report(rule: object, kind: str | None = None, parameters: ParameterSpec = None) -> Audit:
    """Return the audit that learners and tables use, in which every report from 0 to 1 is allowed.

    If the rule has a range of legal reports, a report outside that range counts as the nearest legal one.
    """
    found = audit(rule, kind, parameters)
    return audit(found.rule.on_every_report) if found.rule.reports else found


def binary_audit(rule: object) -> BinaryAudit:
    """Return `audit_on_every_report` for a caller that needs two outcomes. Raises `InputError` if the rule has K."""
    if not isinstance(found := audit_on_every_report(rule), BinaryAudit):
        raise InputError(f"this is for rules with two outcomes, and {found.rule.label} has K")
    return found


@lru_cache(maxsize=64)
def _remembered_audit(rule: Rule, title: str, tolerance: Fraction | None, own_outcome: bool) -> Audit:
    """Make the right kind of audit, or return the one that was already made.

    `title` is only part of the cache's key. It keeps apart equal rules that were typed differently, since each is
    reported as it was typed.
    """
    search = rule.calls and rule.calls.search
    if rule.formula or not search:
        found = _proved_audit(rule, tolerance, own_outcome)
        if not search or found.witness or (found.is_proper and not (search.largest or search.is_unbounded)):
            return found
    # Code that was run has its search to fall back on, and a lie in its own values outweighs a proof of its formula.
    from .searched import SearchedAudit

    return SearchedAudit(rule, tolerance, own_outcome)


def _proved_audit(rule: Rule, tolerance: Fraction | None, own_outcome: bool) -> Audit:
    if rule.is_categorical:
        from .categorical import CategoricalAudit

        return CategoricalAudit(rule, tolerance, own_outcome)
    return BinaryAudit(rule, tolerance, own_outcome)
