"""Call a user's code and return what that shows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from ...common.errors import InputError
from ..categories import TYPICAL_CHANCES, leaning
from ..names import LOG, LOGIT, listed_value
from . import listing
from .caller import JAX, TORCH, Caller
from .discovery import Found, discover, hides_its_gradient
from .findings import NOT_ON_TENSORS, Calls, Chances, Request, Rest, SearchResult
from .isolation import isolated, silence
from .layouts import uses_a_framework
from .loading import CallFailed, load
from .probes import backing, with_quoted_decisions
from .scales import ignores_a_shift
from .trials import Unusable, direction_of


def measure(request: Request) -> Calls:
    """Call the code that the request names, and return all that the calls show.

    Raises `InputError` if the code fails, hangs, is random, or depends on the rest of its batch.
    """
    return replace(isolated(_measured, request), request=request)


def trained_on(calls: Calls, beliefs: Sequence[Chances]) -> tuple[Rest, ...]:
    """Return what a model learns on each belief. The code is run again, unless that has been measured already."""
    if [each.chances for each in calls.learned] == [tuple(map(float, belief)) for belief in beliefs]:
        return calls.learned
    return measure(replace(calls.request, beliefs=tuple(beliefs))).learned if calls.request else ()


def _measured(request: Request) -> Calls:
    request = with_quoted_decisions(function := load(request), request)
    with silence():
        return _calls(discover(function, request))


def _calls(found: Found) -> Calls:
    caller, function, request = found.caller, found.caller.function, found.caller.request
    search: SearchResult | None = None
    table, training, learned = [], None, tuple[Rest, ...]()
    has_tensors = caller.layout.library in (TORCH, JAX)
    may_have_a_gradient = has_tensors or uses_a_framework(function) or hides_its_gradient(caller)
    untested_gradient = NOT_ON_TENSORS if may_have_a_gradient else ""
    if request.listed:
        if caller.weights:
            raise InputError("it is a weighted mean over its batch, whose values can only be estimated. Give no list")
        table = listing.table_of(caller)
        legal = [(caller.sign * float(zero), caller.sign * float(one)) for zero, one in table]
        beliefs = _listed_beliefs(caller)
        if not (function.are_names_clear or request.are_decisions) and listing.has_a_lie(legal, beliefs):
            _refuse_if_proper_otherwise(found)
    else:
        from .gradients import learned_on, no_gradient, training_of
        from .search import is_beaten, with_learned
        from .search import search as look_for_a_lie

        search = look_for_a_lie(caller)
        if search.largest:
            _refuse_if_proper_otherwise(found)
        if has_tensors:
            try:
                training, untested_gradient = training_of(caller, search.rounding), ""
            except CallFailed as failure:
                untested_gradient = no_gradient(failure)
        typical = (
            [leaning(chance, caller.size) for chance in TYPICAL_CHANCES] if search.largest and not training else []
        )
        learned = learned_on(caller, typical if request.beliefs is None else request.beliefs, bool(training))
        if not training and any(is_beaten(caller, search, each) for each in learned):
            learned = ()
        search = with_learned(caller, search, learned)
        legal, beliefs = [(x.losses[0], x.losses[1]) for x in search.rows], [x.chances[1] for x in search.rows]
    malformed = tuple(listing.malformed(caller, legal, beliefs)) if request.is_text else None
    names = [*function.signature.parameters, function.report, function.outcome]
    weights = ", ".join(f"{weight:.4g}" for weight in caller.weights or ())
    weighing = f", where a batch weighs the classes as {weights}, by which each loss above is multiplied"
    return Calls(
        kind=found.kind,
        kind_source=found.kind_source,
        report=function.report,
        outcome=function.outcome,
        scale=caller.scale or "1",
        size=caller.size if caller.has_classes else None,
        library=caller.layout.library,
        convention=f"{caller}{weighing if weights else ''}{_about_decisions(request)}",
        example=caller.shown(backing(caller)[1], 1),
        count=function.count,
        has_labels=caller.has_classes and "K" not in caller.layout.outcome_shape,
        has_outcome_first=names.index(function.outcome) < names.index(function.report),
        table=tuple((_exact(zero), _exact(one)) for zero, one in table),
        search=search,
        malformed=malformed,
        best_when_wrong=None if malformed is None else listing.best_when_wrong(caller, legal, malformed),
        untested_gradient=untested_gradient,
        training=training,
        learned=learned,
    )


def _about_decisions(request: Request) -> str:
    """Say how a decision such as 1 or True was passed, if it is among words."""
    values = [name for name in request.listed if listed_value(name) != name]
    if request.is_text or not (values and request.has_words):
        return ""
    return f" (with {', '.join(values)} {'as' if request.texts else 'not as'} text)"


def _listed_beliefs(caller: Caller) -> list[Fraction]:
    """Return the legal beliefs. Decisions claim no probability, so they get a grid."""
    if caller.request.are_decisions:
        return [Fraction(k, 100) for k in range(101)]
    return [Fraction(name) / Fraction(caller.scale) for name in caller.request.listed]


def _refuse_if_proper_otherwise(found: Found) -> None:
    """Refuse a lie that vanishes on another scale or with the arguments swapped: it may only show a wrong default."""
    caller, function = found.caller, found.caller.function
    others: dict[str, Caller] = {}
    if not found.is_scale_settled:
        scales = [LOGIT, LOG, "100", "10"]
        if caller.has_classes and not ignores_a_shift(caller):
            scales.remove(LOGIT)  # The logits that are passed are log-probabilities, so only a shift tells them apart.
        others |= {f"--scale {scale}": replace(caller, scale=scale) for scale in scales}
    if not function.are_names_clear:
        swapped = replace(function, report=function.outcome, outcome=function.report, count=0)
        others[f"--report {swapped.report} --outcome {swapped.outcome}"] = replace(caller, function=swapped)
    option = next((option for option, other in others.items() if _looks_proper(other)), None)
    function.count += sum(other.function.count for other in others.values() if other.function is not function)
    if option:
        raise InputError(
            f"given {caller}, it seems to pay to lie, but no lie was found with {option}. Give that if it is how the "
            f"code is called, and otherwise --scale 1 --report {function.report}"
        )


def _looks_proper(caller: Caller) -> bool:
    from .search import search

    try:
        if direction_of(caller, is_kind_known=False) != caller.sign:
            return False
        found = search(caller, is_quick=True)
    except (CallFailed, Unusable, InputError):
        return False
    spread = max(max(row.losses) for row in found.rows) - min(min(row.losses) for row in found.rows)
    return found.most_seen <= 2 * found.rounding < spread / 100


def _exact(value: float | Fraction) -> str:
    """Write a value as the fraction that it exactly is, or as an infinity."""
    if math.isfinite(value):
        return str(Fraction(value))
    return "oo" if value > 0 else "-oo"
