"""Assertions about a rule, which pass only on a proof, or on a search that a tolerance accepts."""

from contextlib import suppress
from typing import Any

import sympy as sp

from ..common.errors import InputError, Undecided
from ..proofs.audit import Audit, BinaryAudit, audit
from ..proofs.audit.comparing import compare_terms, member_that_differs
from ..proofs.audit.constant import Constant
from ..proofs.audit.family import simple_values
from ..proofs.audit.kinds import SEARCH
from ..proofs.core.facts import Case, case_label
from ..proofs.core.shape import NOT_APPLICABLE, PROPER
from ..symbolic.parameters import values_of
from ..symbolic.parser import parse
from ..symbolic.printer import text
from ..symbolic.rule import formula_text
from ..symbolic.terms import Term, substitute


def assert_proper(
    rule: Any, *, strictly: bool = False, kind: str | None = None, parameters: Any = None, **options: Any
) -> None:
    """Assert that a rule is proved proper, for every value in its parameters' ranges. A failure shows a lie that pays.

    An undecided rule fails too, since only a proof passes.

    Args:
        rule: anything that `propriety.audit` takes, such as a formula or a Python function.
        strictly: also fail if some other report ties with honesty.
        kind: "loss" or "score". It is inferred if it is left out.
        parameters: a value or a range for each, such as `{"k": 3}` or `"k>1"`.
        **options: those of `audit`. With a `tolerance`, it is enough that no lie gains more than that. With
            `own_outcome`, it must also never pay to fail on purpose. With `run`, code is called, and malformed text
            that pays or a gradient that leads astray fails too. A search for a lie passes only with a `tolerance`.

    >>> assert_proper("(p - r)^2", strictly=True)
    >>> assert_proper("Abs(p - r)")  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    AssertionError: Abs(p - r), as a loss, is improper: believing ...
    """
    __tracebackhide__ = True
    audited = _of_probabilities(rule, kind, parameters, options)
    subject = f"{audited.rule.title}, as a {audited.rule.kind},"
    if audited.properness == NOT_APPLICABLE:
        raise InputError("decisions claim no probability, so they are neither proper nor improper")
    if audited.basis == SEARCH or (audited.rule.calls and audited.rule.calls.show_a_flaw):
        if strictly or not audited.passes:  # The report says what was measured, and how a search can be accepted.
            raise AssertionError(f"{subject} {'is not proved strict' if audited.passes else 'fails'}.\n{audited}")
        return
    if audited.witness and (strictly or not audited.is_tolerated):
        raise AssertionError(f"{subject} is improper: {audited.witness.told(audited.rule)}.{_gain(audited)}")
    if audited.obligation:
        raise AssertionError(f"{subject} could be neither proved proper nor refuted. It remains: {audited.obligation}")
    if strictly and audited.properness == PROPER:
        is_many = audited.rule.is_family or (audited.rule.is_categorical and not audited.rule.outcomes)
        how = "always strictly" if is_many else "strictly"
        raise AssertionError(f"{subject} is proper, but not {how}: on some belief, a lie does as well as honesty")
    try:
        found = audited.sandbagging if isinstance(audited, BinaryAudit) and audited.own_outcome else None
    except Undecided as remaining:
        raise AssertionError(f"{subject} may pay for failing on purpose: {remaining}") from None
    if found:
        raise AssertionError(
            f"{subject} pays for failing on purpose, at accuracies below {found.accuracy}. "
            f"The least bonus for being right that cures it is {found.bonus}"
        )


def _of_probabilities(rule: Any, kind: str | None, parameters: Any, options: dict[str, Any]) -> Audit:
    if not isinstance(audited := audit(rule, kind, parameters, **options), Audit):
        raise InputError("for forecasts of a number, use assert_consistent")
    return audited


def _gain(audited: Audit) -> str:
    """Say how much a lie gains, if a tolerance was given and the gain is certified."""
    if audited.tolerance is not None:
        with suppress(Undecided, InputError):
            if (gain := audited.largest_gain) and gain.decimals:
                return " The largest gain from a lie is between {} and {}.".format(*gain.decimals)
    return ""


def assert_consistent(
    rule: Any, target: str, *, strictly: bool = False, kind: str | None = None, parameters: Any = None, **options: Any
) -> None:
    """Assert that a loss for forecasts of a number is proved consistent for a target. A failure shows a lie that pays.

    Args:
        rule: anything that `propriety.audit` takes with a target, such as a formula in x and y, or a Python function.
        target: what the forecasts should be, such as "mean", "quantile:0.9" or "interval:0.8".
        strictly: also fail if some other report ties with the honest one.
        kind: "loss" or "score". It is inferred if it is left out.
        parameters: a value or a range for each.
        **options: `report`, `outcome`, `positive`, `scale` and `run`. A search passes only with a `tolerance`.

    >>> assert_consistent("Abs(x - y)", "median", strictly=True)
    >>> assert_consistent("Abs(x - y)", "mean")
    Traceback (most recent call last):
    AssertionError: Inconsistent for the mean: ...
    """
    __tracebackhide__ = True
    audited = audit(rule, kind, parameters, target=target, **options)
    if target is None or not audited.rule.target.statistics:
        raise InputError("an assertion needs a target, and every loss that rewards something would pass for 'any'")
    if not audited.passes or (strictly and audited.consistency != "strictly consistent"):
        raise AssertionError(str(audited))


def assert_constant(
    rule: Any, name: str, expected: Any, *, kind: str | None = None, parameters: Any = None, **options: Any
) -> None:
    """Assert that a constant of a rule, or a learner's ratio under it, is proved equal to `expected`.

    The comparison is exact, so a constant that has only an enclosure cannot pass.

    Args:
        rule: anything that `propriety.audit` takes.
        name: a constant such as "gamma" or "mixability", or a learner such as "wm".
        expected: a formula, a rational or a sympy expression. It may use the parameters.
        kind: "loss" or "score". It is inferred if it is left out.
        parameters: a value or a range for each, such as `{"k": 3}` or `"k>1"`. It must hold throughout a range.
        **options: those of `audit`, such as `outcomes`, or `decisions` and `link`.

    >>> assert_constant("spherical", "gamma", "(sqrt(2) - 1)/2")
    >>> assert_constant("pseudo-spherical", "mixability", "2^(1 - 1/k)/(k - 1)", parameters="k>1")
    >>> assert_constant("brier", "gamma", "1/3")
    Traceback (most recent call last):
    AssertionError: gamma of brier is 1/4 = 0.25, not 1/3
    """
    __tracebackhide__ = True
    audited = _of_probabilities(rule, kind, parameters, options)
    given = (audited.rule.original.rule if audited.rule.original else audited.rule).parameters
    numbers = tuple(each for each in given if not each.table)
    term = parse(formula_text(expected) if isinstance(expected, sp.Expr) else str(expected), [x.name for x in numbers])
    wanted = text(term)
    subject = f"{name} of {audited.rule.label}"
    try:
        constant = audited.constant(name)
        if constant is None:
            raise AssertionError(f"{subject} does not apply to this rule, so it is not {wanted}")
        if (member := _differs(constant, term, numbers)) is not None:
            where = f": they differ at {case_label(member)}" if any(each.is_range for each in numbers) else ""
            raise AssertionError(f"{subject} is {constant}, not {wanted}{where}")
    except Undecided as remaining:
        raise AssertionError(f"{subject} could not be proved equal to {wanted}: {remaining}") from None


def _differs(constant: Constant, wanted: Term, parameters: Case) -> Case | None:
    """Return a member for which the two are proved to differ, or None if they are proved equal for every member.

    Raises `Undecided` if neither is proved.
    """
    if constant.formula is not None:
        return member_that_differs(parse(constant.formula), wanted, parameters)
    lower, upper = map(parse, constant.decimals or ())
    member = tuple(simple_values(each)[0] for each in parameters)
    value = substitute(wanted, values_of(member))
    if compare_terms(value, lower) < 0 or compare_terms(value, upper) > 0:
        return member
    raise Undecided(f"it is {constant}, with no proved closed form")
