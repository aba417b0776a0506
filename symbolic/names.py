"""What the names in a user's code say: which argument is which, the report's units, and which way is better.

The reader of source and the caller of code both go by these, so that they take one function in one way.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction

LOGIT, LOG = "logit", "log"  # the two scales that are not a multiple of the probability
PYTHON_VALUES = {"True": True, "true": True, "TRUE": True, "False": False, "false": False, "FALSE": False, "None": None}
_NUMBER = re.compile(r"[-+]?([0-9]+/[1-9][0-9]*|([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?)")
_REPORT = re.compile(
    r"[pq]|(y_?)?(p|hat|(pred|prob|conf|logit|log_?p|forecast|report)[a-z]*)(_(p|y|(prob|conf|logit)[a-z]*))?"
    r"|inputs?|outputs?|percent|x_?hat|(x_)?recon[a-z]*"
)
_OUTCOME = re.compile(
    r"[ry]|y_?true|(is_)?correct(ness)?|(label|target|outcome)s?|(ground_)?truth|actual|observed|obs|won|happened"
)
_SCALES = {r"logit": LOGIT, r"(?<!dia|ana)(?<!cata|back)log_?(ps?$|prob)|^lprob": LOG, r"percent|pct": "100"}
_DIRECTIONS = {"reward": "score", "rewards": "score", "loss": "loss", "cost": "loss", "penalty": "loss"}
# In reward_mse and loss_reduction, the first word is only what the second is about.
_OTHER_NOUNS = {"criterion", "objective", "error", "entropy", "bce", "ce", "nll", "mse", "mae", "l1", "l2", "model"}
_OTHER_NOUNS |= {"improvement", "reduction", "gain", "drop", "decrease", "saved", "regret", "payoff", "return"}
_FILLERS = r"get|calc|calculate|compute|fn|func|function|forward|call|v?[0-9]+"
_PREPOSITIONS = r"_(with|without|from|for|of|by|on|plus|minus|and)_.*"


def report_and_outcome(required: Sequence[str], report: str | None, outcome: str | None) -> tuple[str, str] | None:
    """Pick the two among the arguments that need a value, or return None. Either may already be given.

    One usual name is enough if only one other argument is left, unless it is y, which is often the prediction.

    >>> report_and_outcome(["y_true", "x"], None, None), report_and_outcome(["y", "t"], None, None)
    (('x', 'y_true'), None)
    """
    found = []
    for given, usual in (report, _REPORT), (outcome, _OUTCOME):
        fitting = [each for each in required if usual.fullmatch(each.lower()) and each not in (report, outcome)]
        found.append(given or (fitting[0] if len(fitting) == 1 else None))
    others = [each for each in required if each not in found]
    if len(others) == 1 and found.count(None) == 1 and (outcome or found[1] != "y"):
        found[found.index(None)] = others[0]
    report, outcome = found
    return (report, outcome) if report and outcome and report != outcome else None


def title_of(code: object) -> str:
    """Return the name of a live function or class, or of an object's class."""
    with suppress(Exception):  # An object may answer for its attributes in any way.
        return str(getattr(code, "__name__", type(code).__name__))
    return type(code).__name__


def listed_value(name: str) -> Fraction | bool | str | None:
    """Return what a listed report or decision stands for: a number, True, False or None, or else the word itself."""
    return Fraction(name) if _NUMBER.fullmatch(name) else PYTHON_VALUES.get(name, name)


def quoted_in(source: str, decisions: Sequence[str]) -> tuple[str, ...]:
    """Return the decisions such as 1 or True, if the source quotes any of them. They are then meant as text."""
    values = tuple(name for name in decisions if listed_value(name) != name)
    return values if any(re.search(rf"['\"]{re.escape(name)}['\"]", source) for name in values) else ()


def scale_in_name(report: str) -> str | None:
    """The units that a report's name gives, if they are not those of a probability."""
    return next((scale for pattern, scale in _SCALES.items() if re.search(pattern, report.lower())), None)


def names_a_probability(report: str) -> bool:
    return re.search(r"^[pq]s?$|prob|conf", report.lower()) is not None


def names_a_failure(outcome: str) -> bool:
    """Tell whether an outcome's name says that 1 is a wrong answer."""
    return any(re.fullmatch(r"incorrect|wrong|err(or)?s?|fail(ed|ure)?|miss(ed)?|not", x) for x in words_in(outcome))


def words_in(title: str) -> list[str]:
    """The words of a name such as BCEWithLogitsLoss or focal_loss, in lower case."""
    return re.findall(r"[a-z0-9]+", re.sub(r"([a-z0-9](?=[A-Z])|[A-Z](?=[A-Z][a-z]))", r"\1_", title).lower())


def kind_in_name(title: str) -> str | None:
    """Return "loss" or "score" if the main noun of a function's name says which way is better.

    The word "score" says nothing, since a Brier score is a loss and a log score may be either.
    """
    kept = [word for word in words_in(title) if not re.fullmatch(_FILLERS, word)]
    head = re.sub(_PREPOSITIONS, "", "_".join(kept)).split("_")
    nouns = [word for word in head if word in _DIRECTIONS or word == "score"]
    if len({_DIRECTIONS.get(word) for word in nouns}) > 1 and head[-2:] != nouns:  # as in reward_after_penalty
        return None
    is_leading = nouns == head[:1] and head[0] in ("reward", "loss") and not _OTHER_NOUNS & set(head)
    is_main = head[-1] in nouns or is_leading
    if not (is_main and (kind := _DIRECTIONS.get(nouns[-1]))):
        return None
    # A neg_log_loss is a score in scikit-learn, and elsewhere is often the loss −log p.
    return None if {"neg", "negative", "negated", "minus"} & set(head) and "likelihood" not in head else kind
