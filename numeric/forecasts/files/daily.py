"""Look for a leaked outcome in a daily job's whole record, since one day's few rows seldom show it."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ..record.events import Record
from ..words import folded
from .hindsight import SAMPLE, hindsight_notices, refuse_hindsight
from .read_options import Choices
from .shapes import leak_notices
from .sheet import Column

MOST_SAMPLED = 10**7  # cells


def check_record(record: Record, experts: Sequence[str], choices: Choices) -> list[str]:
    """Refuse an expert whom a run on the whole history would refuse, and return the notices that it would give."""
    if not (choices.expert or choices.experts or choices.odds):
        depth = record.forecasts.depth
        happened = np.where(record.outcomes >= 0, record.outcomes == (0 if depth else 1), np.nan)
        each = min(SAMPLE, MOST_SAMPLED // (len(experts) * max(depth, default=1))) // 2 + 1
        latest = np.concatenate([np.flatnonzero(happened == outcome)[-each:] for outcome in (0, 1)])
        cells, ignored = record.forecasts.take(latest).dense().astype(float), set(map(folded, choices.ignore))
        used = [i for i, name in enumerate(experts) if folded(name) not in ignored]
        refuse_hindsight(
            [experts[i] for i in used], (cells[:, used, 0] if depth else cells[:, used]).T, happened[latest]
        )
    is_checked = choices.expert and not choices.experts
    notices = list(hindsight_notices(experts, record.forecasts, record.outcomes)) if is_checked else []
    names = [name for name in record.labels if folded(name) in map(folded, choices.event)]
    if len(names) < 2:
        return notices
    rows = pl.Series(record.rows)
    key = [Column(name, pl.Series(record.labels[name].tolist(), dtype=pl.String), rows) for name in names]
    return [*notices, *leak_notices(key, record.outcomes, choices)]
