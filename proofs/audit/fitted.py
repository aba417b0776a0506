"""Fit a formula to the values of code that could not be read, so that its decoder can be derived.

The fit is never a verdict. Its decoder is kept only if it undoes what the code itself was measured to teach.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ...common.arrays import Floats
from ...symbolic.calling.findings import SearchResult
from ...symbolic.floats import in_floats
from ...symbolic.parser import parse
from ...symbolic.rule import Rule

# A loss is taken to be one of these in p[y], with a weight for each class, plus label smoothing and absolute error.
# That covers focal loss, generalised and symmetric cross-entropy, and PolyLoss.
_MAIN_TERMS = [f"-(1 - p)^({k}/20)*log(p)" if k else "-log(p)" for k in range(101)]
_MAIN_TERMS += [f"(1 - p^({k}/20))" for k in range(1, 20)]
_MOST_WEIGHTS, _CLOSE, _NEGLIGIBLE = 20, 1e-5, 1e-4


class Fit(NamedTuple):
    """A loss over K outcomes whose values are the code's, apart from a scale and offsets."""

    rule: Rule
    least: Fraction  # It matched on each report that was tried and has no chance below this.


def fit_to(search: SearchResult) -> Fit | None:
    """Fit the ordinary reports, and then see how near to certainty the fit still holds."""
    rows = sorted((row for row in search.rows if min(row.chances) > 0), key=lambda row: -min(row.chances))
    if not (ordinary := sum(row.is_ordinary for row in rows)):
        return None
    reports, losses = np.array([row.chances for row in rows], float), np.array([row.losses for row in rows])
    size = reports.shape[1]
    classes = np.eye(size) if size <= _MOST_WEIGHTS else np.ones((1, size))
    others = [-np.log(reports).sum(axis=1, keepdims=True) + 0 * reports, 1 - reports]
    allowed = max(_CLOSE * np.ptp(losses[:ordinary]), search.rounding)

    def centred(by_report_and_outcome: Floats) -> Floats:
        means: Floats = by_report_and_outcome[:ordinary].mean(axis=0)
        return by_report_and_outcome - means

    for main in _MAIN_TERMS:
        values = in_floats(parse(main), {"p": reports})
        columns = np.stack([centred(column) for column in (*(values * own for own in classes), *others)], axis=-1)
        found = np.linalg.lstsq(np.concatenate(columns[:ordinary]), centred(losses)[:ordinary].ravel())[0]
        misses = np.abs(columns @ found - centred(losses)).max(axis=1) > allowed
        if not misses[:ordinary].any():
            missed = max((min(row.chances) for row, miss in zip(rows, misses, strict=True) if miss), default=0)
            least = min(min(row.chances) for row in rows if min(row.chances) > missed)
            *weights, smoothing, absolute = (
                f"{x:.6g}" if abs(x) > _NEGLIGIBLE else "0" for x in found / abs(found).max()
            )
            weight, table = (weights[0], None) if len(set(weights)) == 1 else ("w[y]", f"w=[{', '.join(weights)}]")
            main = main.replace("p", "p[y]")
            formula = f"{weight}*({main}) - {smoothing}*Sum(log(p[i])) + {absolute}*(1 - p[y])"
            return Fit(Rule.of(formula, "loss", table, outcomes=size), least)
    return None
