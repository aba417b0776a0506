"""Make a `QuantityRule` from a catalogue name, a formula, or code."""

import keyword
import re
from collections.abc import Sequence, Set
from dataclasses import replace
from difflib import get_close_matches

from ...common.errors import InputError
from ..catalogue import FOR_NUMBERS
from ..names import LOG
from ..parameters import Parameter, ParameterSpec, parameter_texts, read_parameters
from ..parser import CONSTANTS, parse
from ..printer import text
from ..rule import formula_text, is_code, is_python
from ..terms import node, substitute, symbol
from .asked import Asked, renamed, renamed_in
from .rule import QuantityRule
from .target import HUBER, MEAN, Target

_LEVEL = symbol("level")
_ALIASES = {"mse": "squared-error", "mae": "absolute-error", "msle": "squared-log-error", "quantile": "pinball"}


def quantity_rule(
    rule: object,
    target: str,
    kind: str | None = None,
    parameters: ParameterSpec = None,
    *,
    positive: bool = False,
    report: str | Sequence[str] | None = None,
    outcome: str | None = None,
    scale: object = None,
    run: bool = False,
) -> QuantityRule:
    """Make a rule from what `propriety.audit` is given with a `target`. Bad input raises `InputError`."""
    listed = report if isinstance(report, list | tuple) else str(report).split(",") if report else ()
    reports = tuple(str(name).strip() for name in listed)
    outcome, units = (None if each is None else str(each) for each in (outcome, scale))
    asked = Asked(Target.read(renamed_in(str(target))), kind, reports, outcome, bool(positive), units)
    if is_code(rule):
        from .from_code import by_reading, by_running

        return by_running(rule, asked, parameters) if run else by_reading(rule, asked, parameters)
    typed, given = formula_text(rule), read_parameters(list(map(renamed_in, parameter_texts(parameters))))
    if re.fullmatch(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)+", typed):
        raise InputError(f"code is named with a colon, as in {':'.join(typed.rsplit('.', 1))}, or FILE.py:NAME")
    if name := _catalogue_name(typed):
        return _from_catalogue(name, asked, given)
    constants, formula = {each.name for each in given} | asked.target.symbols, renamed_in(typed)
    names = _free_names(typed)
    roles = asked.roles(sorted(name for name in names if renamed(name) not in constants))
    if clash := sorted(name for name in names if renamed(name) in names - {name}):
        raise InputError(f"{clash[0]} is written {renamed(clash[0])} here, so a formula cannot have both names")
    notes, title = [] if formula == typed else ["Here p is written p_, and r is written r_."], " ".join(typed.split())
    if is_python(formula):
        from ..reading.quantities import read_line

        found = read_line(formula, (tuple(map(renamed, roles[0])), renamed(roles[1])), constants)
        formula, notes = found.formula, [f"The formula read is {found.shown}.", *notes]
    made = asked.rule(formula, roles, given)
    if len(made.reports) > 1 and not asked.reports:
        notes.append(f"The reports are taken in the order {', '.join(made.reports)}.")
    return replace(made, title=title, notes=(*notes, *made.notes))


def _free_names(typed: str) -> Set[str]:
    """Return the names in a formula, or those that a line of Python uses and does not define."""
    if not is_python(typed):
        return parse(typed).symbols
    used, defined = re.findall(r"(?<![\w.])[^\W\d]\w*\b(?!\s*[(.])", typed), re.findall(r"(\w+)\s*=[^=]", typed)
    return set(used) - {*defined, *CONSTANTS, *keyword.kwlist}


def _catalogue_name(typed: str) -> str | None:
    """Return the catalogue's spelling of a name, or None for a formula. An unknown name is refused."""
    name = re.sub(r"[ _]", "-", typed.lower())
    if (name := _ALIASES.get(name, name)) in FOR_NUMBERS:
        return name
    if re.fullmatch(r"[a-z]{3,20}(-[a-z]{3,20})*[0-9]?", name):
        near = get_close_matches(name, FOR_NUMBERS, 1)
        guess = f" Did you mean {near[0]}?" if near else ""
        raise InputError(
            f"no loss for a number is named {typed!r}.{guess} The catalogue has: {', '.join(FOR_NUMBERS)}."
        )
    return None


def _from_catalogue(name: str, asked: Asked, given: Sequence[Parameter]) -> QuantityRule:
    entry, statistics = FOR_NUMBERS[name], asked.target.statistics
    if asked.reports or asked.outcome or asked.scale == LOG or asked.kind == "score":
        raise InputError(f"{name} is a loss, and already has its reports and its outcome")
    formula, reports, levels = parse(entry.formula), entry.reports, [each.level for each in statistics]
    if name == "pinball" and asked.target.are_ordered and not given:  # It is added up over the quantiles.
        reports = tuple(f"x{place}" for place in range(1, len(levels) + 1))
        pairs = zip(reports, levels, strict=True)
        formula = node("add", *(substitute(formula, {symbol("x"): symbol(x), _LEVEL: level}) for x, level in pairs))
    elif _LEVEL.name in formula.symbols - {each.name for each in given}:
        if not statistics or statistics[0].name in (MEAN, HUBER):
            raise InputError(f"{name} has a level, and this target has none. Give one, as with --param level=0.9")
        formula = substitute(formula, {_LEVEL: levels[-1] - levels[0] if asked.target.are_ordered else levels[0]})
    if len(reports) != asked.target.report_count:
        raise InputError(
            f"{name} takes the reports {', '.join(reports)}, which do not suit the target {asked.target.text}"
        )
    parameters = {each.name: each for each in (*read_parameters(entry.parameters), *given)}
    asked = replace(asked, kind="loss", is_positive=asked.is_positive or entry.is_positive)
    written = entry.formula if formula is parse(entry.formula) else text(formula)
    return replace(asked.rule(written, (reports, "y"), list(parameters.values())), title=name)
