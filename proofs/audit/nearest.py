"""Proper rules that are close to an improper one, for an author who would rather change the loss than decode."""

from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

from ...common.errors import InputError, Undecided
from ...symbolic.calling.findings import Measured
from ...symbolic.categories import leaning
from ...symbolic.rule import Rule
from ..core.shape import NOT_APPLICABLE
from . import Audit, audit

_PLAIN_VALUES = 0, 1, 2
_MOST_PARAMETERS = 3


class Mixture(NamedTuple):
    """Multiples of log loss and of the Brier score. Neither is negative and one is positive, so it is proper."""

    log: Fraction
    brier: Fraction


_LOG_LOSS = Mixture(Fraction(1), Fraction(0))


def proper_setting(found: Audit) -> str | None:
    """Return a plain value for one parameter, such as "gamma=0", under which the rule is proved strictly proper."""
    rule = found.rule
    for parameter in [each for each in rule.parameters if each.value is not None][:_MOST_PARAMETERS]:
        for setting in (f"{parameter.name}={value}" for value in _PLAIN_VALUES if value != parameter.value):
            with suppress(InputError, Undecided):
                if audit(Rule.of(rule, parameters=setting)).properness == "strictly proper":
                    return setting
    return None


def nearest_mixture(found: Audit) -> Mixture:
    """Fit the rule's losses on ordinary reports by least squares, allowing an offset for each outcome."""
    import numpy as np
    from scipy.optimize import nnls

    if not (rows := [row for row in _losses_of(found) if row.is_ordinary and np.isfinite(row.losses).all()]):
        return _LOG_LOSS
    reports, losses = np.array([row.chances for row in rows], float), np.array([row.losses for row in rows])
    brier = (reports**2).sum(axis=1, keepdims=True) - 2 * reports
    columns = [-np.log(reports), brier if found.rule.is_categorical else brier / 2, losses]
    *known, own = ((column - column.mean(axis=0)).ravel() for column in columns)
    weights = nnls(np.transpose(known), own)[0]
    rounded = [Fraction(f"{weight:.2g}") if weight > weights.max() / 100 else Fraction(0) for weight in weights]
    return Mixture(*rounded) if any(rounded) else _LOG_LOSS


def _losses_of(found: Audit) -> list[Measured]:
    """Some reports, each with its loss under every outcome."""
    import numpy as np

    from ...symbolic.floats import losses_in_floats

    rule = found.rule
    if rule.is_family:
        raise InputError("to fit a proper loss, give each parameter one value")
    if found.properness == NOT_APPLICABLE:
        raise InputError("a proper loss takes probabilities, so none can take the place of a loss for decisions")
    if rule.calls and rule.calls.search:
        return list(rule.calls.search.rows)
    if not rule.formula:
        raise InputError("a proper loss is fitted to a formula or to a search, and not to a list of calls")
    losses, reports = losses_in_floats(rule), [leaning(Fraction(k, 20), found.size) for k in range(1, 20)]
    return [Measured(x, tuple(losses(np.array(x, float), range(found.size)).tolist())) for x in reports]
