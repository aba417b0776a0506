"""Write the nearest mixture of log loss and the Brier score as a function with the author's own arguments."""

import numpy as np

from ...common.errors import InputError
from ...proofs.audit import Audit
from ...proofs.audit.nearest import Mixture, nearest_mixture
from ...symbolic.floats import losses_in_floats
from ...symbolic.rule import Rule
from . import arrays
from .arrays import Framework

_LARGEST_WEIGHT = 1e30


def proper_loss_code(audit: Audit) -> str:
    """Return a module with `proper_loss`, or with `proper_score` if the rule is a score."""
    rule, mixture = audit.rule, nearest_mixture(audit)
    if not all(x == 0 or 1 / _LARGEST_WEIGHT < x < _LARGEST_WEIGHT for x in (mixture.log, mixture.brier)):
        raise InputError("this rule's values are too large or too small for code in float32, so rescale it first")
    _require_sound(_written(rule, mixture, arrays.NUMPY), audit, mixture)
    return _written(rule, mixture, arrays.framework_of(rule))


def _written(rule: Rule, mixture: Mixture, xp: Framework) -> str:
    report, outcome = _arguments(rule)
    hit = xp.array.format(outcome)
    if not rule.is_categorical:
        hit, terms = f"1.0 * {hit}.reshape({report}.shape)", ["(hit * log_p + (1 - hit) * log_rest)", "(p - hit) ** 2"]
    else:
        if _takes_labels(rule):
            hit = xp.one_hot.format(labels=f"{hit}.reshape({report}.shape[:-1])", module=xp.module)
        # A class that is masked has a logit of −∞, and 0·∞ would be NaN.
        terms = [f"(hit * {xp.module}.where(hit > 0, log_p, 0)).sum(axis=-1)", "((p - hit) ** 2).sum(axis=-1)"]
    parts = [f"{float(x):g} * {term}" for x, term in zip((-mixture.log, mixture.brier), terms, strict=True) if x]
    body = [f"hit = {hit}", f"loss = {' + '.join(parts)}", f"return {'-' if rule.kind == 'score' else ''}loss.mean()"]
    docstring = [
        f"A strictly proper {rule.kind} for {arrays.units_in_words(rule)}, as a mean over the batch.",
        "It mixes log loss and the Brier score to fit that rule on ordinary reports, and is log loss if none fits.",
    ]
    if floor := arrays.least_probability(rule, 0):
        docstring.append(f"To stay finite, it takes any probability below {floor:g} to be that.")
    if rule.is_categorical:
        labels = ", and labels count from 0" if _takes_labels(rule) else ""
        docstring.append(f"The classes are on the last axis{labels}.")
    signature = f"proper_{rule.kind}({', '.join(_in_order(rule, report, outcome))})"
    body = arrays.with_probabilities(rule, xp, report, 0, body)
    if rule.calls and rule.calls.malformed is not None:  # The reports come as text.
        body.insert(0, f"{report} = {xp.module}.asarray({report}, float)")
    return arrays.module_text(xp, rule, "to take the place of", signature, docstring, body)


def _arguments(rule: Rule) -> tuple[str, str]:
    own = (rule.source.report, rule.source.outcome) if rule.source else ("p", "y" if rule.is_categorical else "r")
    report = "p" if own[0] == "p" and arrays.scale_of(rule) == "1" else arrays.safe_name(own[0], "report", own[1])
    return report, arrays.safe_name(own[1], "outcome" if report != "outcome" else "truth", report)


def _in_order(rule: Rule, report: str, outcome: str) -> tuple[str, str]:
    return (outcome, report) if rule.source and rule.source.has_outcome_first else (report, outcome)


def _takes_labels(rule: Rule) -> bool:
    return rule.source is None or rule.source.has_labels


def _require_sound(code: str, audit: Audit, mixture: Mixture) -> None:
    """Run the code against the mixture's formula on ordinary reports, and see that it is finite on extreme ones."""
    rule, size = audit.rule, audit.size
    log, brier = (Rule.of(name, outcomes=size if rule.is_categorical else None).formula for name in ("log", "brier"))
    losses = losses_in_floats(Rule(f"{mixture.log}*({log}) + {mixture.brier}*({brier})", str(rule.kind)))
    function, (report, outcome) = arrays.function_in(code, f"proper_{rule.kind}"), _arguments(rule)
    for largest, kind in (arrays.ORDINARY_LOGIT, np.float64), (arrays.LARGEST_LOGIT, np.float32):
        for chances, output in zip(*arrays.in_own_units(rule, arrays.trial_logits(size, largest)), strict=True):
            for y in 0, size - 1:
                label = y if not rule.is_categorical or _takes_labels(rule) else np.eye(1, size, y)[0]
                found = function(**{report: np.array([output], kind), outcome: np.array([label])})
                is_right = np.isfinite(found) if kind is np.float32 else np.isclose(found, losses(chances, [y])[0])
                if not is_right:
                    raise RuntimeError(f"generated code gave {found} for the report {output} and the outcome {y}")
