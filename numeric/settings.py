"""Check that a learner suits a rule, and fill in the rates that were left out."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from fractions import Fraction
from numbers import Integral
from typing import Any

from ..common.errors import InputError, Undecided
from ..proofs.audit import Audit, audit
from ..proofs.core import ratios
from ..symbolic.rule import Rule
from .guessers import Guesser, read_guessers
from .inputs import read_number, shown
from .rates import HALF, Rate, default_rate, read_rate
from .scaling import constants_for

MAJORITY_LEARNERS = ratios.LEARNERS
LEARNERS = (*MAJORITY_LEARNERS, "wsu", "defensive")
DEFAULT_DIGITS = {"float": None, "mpmath": 50, "exact": 30}
FEWEST_DIGITS, MOST_DIGITS = 15, 2000
MOST_EXPERTS = 10**6
LEAST_PRIOR = Fraction(1, 10**100)


@dataclass(frozen=True)
class Settings:
    """Everything that decides a learner's predictions. The fields are named as `run`'s options."""

    learner: str
    rule: Rule
    eta: Rate | None
    theta: Fraction | None
    kappa: Fraction | None
    experts: tuple[str, ...]  # those with a column; the second-guessers come after them
    second_guessers: Mapping[str, Guesser]
    prior: tuple[Fraction, ...]  # sums to 1
    arithmetic: str
    precision: int | None
    selfish: bool
    reports_given: bool

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.experts, *self.second_guessers)

    @property
    def options(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def resolve(options: Mapping[str, Any], earlier: Settings | None = None) -> Settings:
    """The settings for `run`'s options, of which None and False mean left out. They must agree with `earlier`."""
    given = {name: value for name, value in options.items() if value is not None and value is not False}
    if earlier is None:
        return _resolve(**given)
    kept = earlier.options
    if given.get("learner", earlier.learner) != earlier.learner:
        raise _contradiction("learner", earlier.learner, given["learner"])
    # Before the rest, or the old rule's rates would be blamed for not suiting the new one.
    rule = audit(given.get("rule", earlier.rule), given.get("kind"), given.get("parameters")).rule
    if rule != earlier.rule:
        raise _contradiction("rule", earlier.rule, rule)
    if earlier.learner == "defensive" and "eta" in given:
        del kept["kappa"]
    settings = _resolve(**(kept | given))
    for name, value in settings.options.items():
        if _comparable(value) != _comparable(earlier.options[name]):
            raise _contradiction(name, earlier.options[name], value)
    return settings


def _comparable(value: Any) -> Any:
    if isinstance(value, Mapping):  # A Python function cannot be compared with the one it stands in for.
        return [(name, guesser if isinstance(guesser, str) else None) for name, guesser in value.items()]
    return value


def _contradiction(name: str, old: Any, new: Any) -> InputError:
    old, new = (shown(getattr(value, "label", value)) for value in (old, new))
    return InputError(f"the state was made with {name} {old}, not {new}: leave {name} out, or start a new state")


def _resolve(
    *,
    experts: Any,
    learner: str = "defensive",
    rule: Any = "brier",
    kind: Any = None,
    parameters: Any = None,
    eta: Any = None,
    horizon: Any = None,
    theta: Any = None,
    kappa: Any = None,
    prior: Any = None,
    arithmetic: str = "float",
    precision: Any = None,
    selfish: bool = False,
    reports_given: bool = False,
    second_guessers: Any = None,
) -> Settings:
    if learner not in LEARNERS:
        raise InputError(f"there is no learner {learner!r}. The learners are {', '.join(LEARNERS)}")
    if arithmetic not in DEFAULT_DIGITS:
        raise InputError(f"arithmetic is 'float', 'mpmath' or 'exact', not {arithmetic!r}")
    if precision is not None and arithmetic == "float":
        raise InputError("precision applies only to arithmetic='mpmath' or 'exact'")
    digits = (
        DEFAULT_DIGITS[arithmetic] if precision is None else whole("precision", precision, FEWEST_DIGITS, MOST_DIGITS)
    )
    guessers, columns = read_guessers(second_guessers), read_names(experts)
    names = read_names([*columns, *guessers])
    if not names:
        raise InputError("there are no experts")
    for option, value, owner in (("theta", theta, "theta-rwm"), ("kappa", kappa, "defensive")):
        if value is not None and learner != owner:
            raise InputError(f"{option} applies only to the learner {owner}, not {learner}")
    if guessers and learner != "defensive":
        raise InputError(f"only the learner defensive can answer second-guessing experts, not {learner}")

    facts = audit(rule, kind, parameters)
    _check_rule(facts, learner, selfish, reports_given)
    if learner == "defensive":
        if eta is not None and kappa is not None:
            raise InputError("defensive has one rate: give kappa or eta, not both")
        eta, kappa = None, _kappa(facts, kappa if eta is None else eta)
    elif eta is not None:
        eta = read_rate(eta)
    elif horizon is not None:
        eta = default_rate(len(names), whole("horizon", horizon, 1, 10**18))
    else:
        raise InputError(f"{learner} needs its rate eta, or a horizon (the number of rounds expected) to choose it by")
    theta = _theta(facts, theta) if learner == "theta-rwm" else None
    shares, flags = _prior(prior, names), (bool(selfish), bool(reports_given))
    return Settings(learner, facts.rule, eta, theta, kappa, columns, guessers, shares, arithmetic, digits, *flags)


def whole(name: str, value: Any, least: int, most: int) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {shown(value)}")
    return int(value)


def read_names(experts: Any) -> tuple[str, ...]:
    """Names as given, or "1", "2", ... for a count."""
    if isinstance(experts, str) or not hasattr(experts, "__iter__"):
        return tuple(str(i + 1) for i in range(whole("experts, unless a list of names,", experts, 0, MOST_EXPERTS)))
    names = tuple(map(str, experts))
    if len(set(names)) < len(names):
        raise InputError(f"two experts are named {Counter(names).most_common(1)[0][0]!r}")
    return names


def _check_rule(facts: Audit, learner: str, selfish: bool, reports_given: bool) -> None:
    label = facts.rule.label
    if facts.rule.is_family:
        raise InputError(f"{label} is a family of rules: give each parameter one value")
    if selfish and reports_given:
        raise InputError("the forecasts are either selfish experts' beliefs or reports already given, not both")
    if not facts.is_proper:
        improper = facts.properness == "improper"
        fault = f"is improper: {facts.witness}" if improper else "could not be proved proper"
        if learner == "defensive":
            raise InputError(
                f"{label} {fault.rstrip('.')}. defensive needs a proper rule: try its standard form, or brier"
            )
        if not (reports_given or (selfish and improper)):
            raise InputError(
                f"{label} {fault.rstrip('.')}. Use a proper rule such as brier, or say that the forecasts are selfish "
                "experts' beliefs (--selfish, or selfish=True), or reports that are already given "
                "(--reports-given, or reports_given=True)"
            )
    if learner != "defensive" and not facts.bounded:
        raise InputError(
            f"{label} is unbounded, so {learner}'s factor 1 − η·loss could be negative. "
            "Use a bounded rule such as brier or spherical, or the learner defensive"
        )


def _kappa(facts: Audit, given: Any) -> Fraction:
    label, kappa = facts.rule.label, None if given is None else read_number(given)
    if given is not None and (kappa is None or kappa <= 0):
        raise InputError(f"kappa must be above 0, not {shown(given)}")
    try:
        mixability = facts.constant("mixability")
    except Undecided as error:
        if kappa is None:
            raise Undecided(f"{error}. Give kappa to run without a guarantee") from None
        return kappa
    if mixability is None or mixability.upper == float("inf"):
        raise InputError(f"{label} gives every report the same loss, so there is nothing to learn. Try brier")
    if mixability.upper == 0:
        other = "the learner link-rwm" if facts.bounded else "the rule log"
        raise InputError(f"{label} is not mixable, so defensive has no rate at which it is safe. Try {other}")
    if not facts.continuous:
        raise InputError(
            f"{label} charges extra for a report of exactly 0 or 1, and defensive needs a loss with no jump. "
            "Leave that single point out of the formula, or try the learner link-rwm"
        )
    if kappa is not None and kappa > mixability.upper:
        raise InputError(
            f"kappa is {shown(given)}, above the mixability constant {float(mixability.upper):.10g} of {label}"
        )
    exact = mixability.exact
    best = Fraction(int(exact.p), int(exact.q)) if exact is not None and exact.is_Rational else mixability.lower
    if kappa is None and best == 0:
        raise Undecided(f"{label} could not be proved mixable")
    return kappa or Fraction(best)


def _theta(facts: Audit, given: Any) -> Fraction:
    if given is None:
        try:
            return constants_for(facts.rule, "theta-rwm").theta or Fraction(0)
        except Undecided as error:
            raise InputError(f"the best theta for {facts.rule.label} is not known, so give one ({error})") from None
    theta = read_number(given)
    if theta is None or not 0 <= theta <= HALF:
        raise InputError(f"theta must be in [0, 1/2], not {shown(given)}")
    return theta


def _prior(prior: Any, names: Sequence[str]) -> tuple[Fraction, ...]:
    if prior is None:
        return (Fraction(1, len(names)),) * len(names)
    if isinstance(prior, Mapping):
        by_name = {str(name): weight for name, weight in prior.items()}
        if odd := sorted(set(by_name) ^ set(names)):
            raise InputError(f"the prior must name each expert and no one else: see {odd[0]!r}")
        prior = [by_name[name] for name in names]
    if isinstance(prior, str) or not hasattr(prior, "__len__") or len(prior) != len(names):
        raise InputError(f"the prior must have a weight for each of the {len(names)} experts")
    weights = [read_number(weight) or Fraction(0) for weight in prior]
    total = sum(map(abs, weights))
    for name, weight, given in zip(names, weights, prior, strict=True):
        if weight <= total * LEAST_PRIOR:
            raise InputError(
                f"the prior weight of {name!r} is {shown(given)}: it must be positive, and over 1e-100 of all"
            )
    return tuple(weight / total for weight in weights)
