"""Find the loss in the catalogue that some code's calls match. A match is measured, and proves nothing of the code."""

from contextlib import suppress

import numpy as np

from ...common.errors import InputError
from ..calling.quantities import NumberCalls
from ..catalogue import FOR_NUMBERS
from ..floats import in_floats
from ..parser import parse
from .making import quantity_rule
from .rule import QuantityRule

_AGREEMENT = 1e-5
_ROUGHEST = 1e-2  # However large an offset is, its rounding excuses no greater share of a difference.


def likeness(rule: QuantityRule, calls: NumberCalls) -> QuantityRule | None:
    """Return a catalogue rule whose values are the code's, but for a positive scale and each outcome's offset."""
    columns = np.array([(y, *reports) for (reports, y), _ in calls.values]).T
    real = np.array([value for _, value in calls.values]) * (1 if rule.kind == "loss" else -1)
    if not np.isfinite(real).all():
        return None
    # An offset for each outcome cancels, if each call is measured from the first call that has the same outcome.
    firsts = np.argmax(columns[0][:, None] == columns[0], axis=1)
    called = real - real[firsts]
    rounding = np.minimum(_AGREEMENT * abs(real[firsts]), _ROUGHEST * abs(called))
    for name in FOR_NUMBERS:
        with suppress(InputError), np.errstate(all="ignore"):
            entry = quantity_rule(name, rule.target.text, positive=rule.is_positive)
            if not entry.is_family and entry.is_positive == rule.is_positive:
                member = {each.name: np.float64(each.value) for each in entry.parameters}
                own = in_floats(parse(entry.formula), member | dict(zip(entry.ranges, columns, strict=True)))
                own = own - own[firsts]
                scale = called @ own / (own @ own)  # by least squares
                if scale > 0 and np.allclose(called, scale * own, rtol=_AGREEMENT, atol=rounding):
                    return entry
    return None
