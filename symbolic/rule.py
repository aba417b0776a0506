"""A scoring rule: a formula, which way is better, and the values of its parameters."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import product
from math import prod
from typing import TYPE_CHECKING, Any

from ..common.display import displayed
from ..common.errors import InputError
from .catalogue import ALIASES, FOR_NUMBERS, NAMES, entry_for
from .categories import MOST_OUTCOMES, RESERVED, free_names, is_categorical
from .functions import HOLDS
from .legal import RANGE, Reports, read_reports, stored_reports
from .names import PYTHON_VALUES
from .parameters import Parameter, ParameterSpec, parameter_texts, read_parameters, values_of
from .parser import RELATIONS, has_decimal, parse
from .printer import brief, text
from .terms import ONE, ZERO, R, Term, build, substitute, subterms

if TYPE_CHECKING:
    import sympy as sp

    from .calling.findings import Calls
    from .reading.convention import Options
    from .source import Source

MAX_SWEEP = 2_000
NO_FORMULA = ""  # for code that was run, if its source gave none that the calls agreed with
_IMPORTED = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_][\w.]*")  # package.module:NAME
_TO_RUN = "To audit it by calling it instead, which runs its code, add --run (in Python, run=True)."
_TOO_FEW_OR_MANY = f"the number of outcomes must be from 2 to {MOST_OUTCOMES:,}"
_CODE = re.compile(r".+\.py:\w+(\.\w+)?")
_LITERAL = re.compile(r"""\s*(?P<name>\w+)\s*=\s*(?P<value>'[^']*'|"[^"]*"|(?!inf\b|oo\b)[A-Za-z][\w-]*)\s*""")
# This finds what Python has and formulas lack: definitions, conditional expressions, libraries and rounding.
_PYTHON = re.compile(
    r";|\bif\b|[A-Za-z]\.[a-z]|//"
    r"|\b(clip|clamp|where|sigmoid|expit|logit|softplus|relu|round|floor|ceil|ceiling|int|float)\s*\("
)


@dataclass(frozen=True)
class Original:
    """The rule that a standard form was made from.

    Its decisions range from `lower` to `upper`, and `decision` is the formula for the best one on each belief p.
    Where the standard form was proved from the `inverse_link`, that gives for each decision p the belief on which it is
    best, and `decision` may be None. `link` is a formula that was proposed for the best decision, if one was.
    """

    rule: "Rule"
    lower: str
    upper: str
    decision: str | None = None
    inverse_link: str | None = None
    link: str | None = None
    is_rational: bool = False  # which way the proof lays the decisions out along (0, 1): see `written.layout`


@dataclass(frozen=True)
class Rule:
    """A scoring rule: a formula for what the report `p` earns or loses when the outcome is `r`.

    Make one with `Rule.of`. A rule holds no proved facts: `audit` proves those, and proofs, certificates and learners
    all start from the text of `formula`. `kind` is "loss" if lower is better, "score" if higher is, or None to let the
    audit infer it. If a parameter has a range, the rule stands for that whole family.

    >>> rule = Rule.of("power", parameters={"k": 3})
    >>> rule.label, rule.kind, rule.is_family
    ('power (k=3)', 'score', False)
    """

    formula: str
    kind: str | None = None
    parameters: tuple[Parameter, ...] = ()
    name: str | None = None  # its name in the catalogue, if it has one
    original: Original | None = None  # the rule for decisions that this is the standard form of, if any
    source: "Source | None" = None  # the code or the line that the formula was read from, if any
    reports: Reports | None = None  # the legal reports, or None if every probability is legal
    outcomes: int | None = None  # K, for a formula that indexes p. With None, such a formula is for every K.
    calls: "Calls | None" = None  # what running the code showed, if it was run

    def __post_init__(self) -> None:
        if self.kind not in ("loss", "score", None):
            raise InputError(f"a rule's kind is 'loss' or 'score', not {self.kind!r}")
        has_table = bool(self.reports and self.reports.table)
        if self.formula == NO_FORMULA and not self.parameters and (has_table or self.calls):
            return
        if has_table:
            raise InputError("a rule that is a table has no formula or parameters")
        formula, given = parse(self.formula), [parameter.name for parameter in self.parameters]
        used = free_names(formula) - (RESERVED - {"i"}) if self.is_categorical else formula.symbols - {"p", "r"}
        self._check_outcomes(used)
        if missing := sorted(used - set(given)):
            raise InputError(_unknown_symbol(missing[0]))
        if len(given) > len(used):
            raise InputError(f"the rule has no parameter {', '.join(sorted(set(given) - used)) or 'twice'}")
        if self.reports and self.reports.form != RANGE and self.is_family:
            raise InputError("with a list of reports or decisions, give each parameter one value")

    def _check_outcomes(self, used: frozenset[str]) -> None:
        tables = [each.name for each in self.parameters if each.table]
        if not self.is_categorical and (self.outcomes or tables):
            raise InputError(
                "--outcomes, and tables of values, are for a formula that indexes p, such as -log(p[y]) or "
                "Sum((p[i] - r[i])^2)"
            )
        if self.is_categorical and (taken := RESERVED & {*used, *(each.name for each in self.parameters)}):
            raise InputError(
                f"{min(taken)} is not a parameter: y is the outcome, i the index of a Sum, and --outcomes sets K"
            )
        if indices := {part.args[1].name for part in subterms(parse(self.formula)) if part.op == "Sum"} & set(tables):
            raise InputError(f"{min(indices)} is a table, so it cannot be the index of a sum too")
        if self.is_categorical and self.reports:
            raise InputError("legal reports and decisions are for rules with two outcomes")
        if tables and not self.outcomes:
            raise InputError(f"the table {tables[0]} suits one number of outcomes: give it with --outcomes")
        if self.outcomes is not None and not 2 <= self.outcomes <= MOST_OUTCOMES:
            raise InputError(_TOO_FEW_OR_MANY)

    @classmethod
    def of(
        cls,
        rule: object,
        kind: str | None = None,
        parameters: ParameterSpec = None,
        *,
        report: str | None = None,
        outcome: str | None = None,
        scale: object = None,
        reports: object = None,
        step: object = None,
        decisions: object = None,
        outcomes: object = None,
        shapes: str | None = None,
        run: bool = False,
        text: bool = False,
    ) -> "Rule":
        """Make a rule from a catalogue name, a formula, a sympy expression, a function, `FILE.py:NAME` or a rule.

        `kind` is "loss" or "score". `parameters` gives each parameter a value or a range, as {"k": 3} or ["k>1"]. Bad
        input, and code that cannot be read, raise `InputError`.

        `report` and `outcome` name those symbols or arguments. `scale` is 100 for a percentage, "logit" or "log".
        `shapes` are those in which code takes its report and its outcome, such as "(N,K),(N,)".

        `reports` limits what may be reported, to a list or to a range such as "1..99", which may have a `step`.
        `decisions` lists choices that claim no probability. `outcomes` is their number, or "any", and picks the form of
        a catalogue rule for K outcomes.

        `run` lets code be imported and called many times, and it may then be `package.module:NAME` too. `text` passes
        it each report as text, and tries malformed ones too.

        >>> Rule.of("log", outcomes=3).formula
        '-log(p[y])'
        >>> points = Rule.of("(x - 100*won)^2", "loss", report="x", outcome="won", scale=100, reports="1..99")
        >>> points.formula, points.reports.values
        ('(100*p - 100*r)**2', ('1/100', '99/100'))
        """
        report, outcome, scale = (None if x is None else str(x) for x in (report, outcome, scale))  # sympy's, say
        if run and is_code(rule):
            from .calling.rules import rule_by_running

            roles = {"report": report, "outcome": outcome, "scale": scale, "outcomes": outcomes, "shapes": shapes}
            roles |= {"reports": reports, "step": step, "decisions": decisions}
            return rule_by_running(rule, kind, parameters, _size(outcomes), text, roles)
        if text:
            raise InputError("--text passes text to a function, so it needs FILE.py:NAME and --run")
        refuse_an_import(rule)
        numbers, literals = apart_from_literals(parameters) if is_code(rule) else (parameters, {})
        given, has_roles = read_parameters(numbers), (report, outcome, scale) != (None, None, None)
        if shapes is not None and not is_code(rule):
            raise InputError("--shapes is for a function, given as FILE.py:NAME")
        if is_code(rule) or has_roles or is_python(rule):
            from .reading.convention import Options

            options = Options(
                report, outcome, scale, reports, step, decisions, shapes, outcomes is not None, _size(outcomes)
            )
            return _by_reading(rule, kind, given, literals, options)
        if legal := read_reports(reports, step, decisions, ONE.value):
            plain = cls.of(rule, kind, given, outcomes=outcomes)
            if plain.source or plain.reports or plain.original:
                raise InputError("give the legal reports where the rule is first made")
            if legal.are_named:
                raise InputError("in a formula, decisions must be numbers")
            return replace(plain, reports=legal)
        if isinstance(rule, Rule) and rule.name and outcomes is not None and not (rule.is_categorical or rule.reports):
            return cls.of(rule.name, kind, {x.name: x for x in (*rule.parameters, *given)}.values(), outcomes=outcomes)
        if isinstance(rule, str) and (name := _catalogue_name(rule)):
            entry = entry_for(name, outcomes is not None)
            rule = cls(entry.formula, entry.kind, read_parameters(entry.parameters), name)
            if entry.twin and len(given) == 1 and given[0].name != entry.twin and given[0].value is not None:
                given += (Parameter.fixed(entry.twin, given[0].value),)
        if not isinstance(rule, Rule):
            _require_report_and_outcome(parse(formula := formula_text(rule)), given)
            return cls(formula, kind, given, outcomes=_size(outcomes))
        if outcomes is not None:
            if rule.outcomes not in (None, _size(outcomes)):
                raise InputError(f"{rule.label} has {rule.outcomes} outcomes, and not {outcomes}")
            rule = replace(rule, outcomes=_size(outcomes))
        if kind and rule.source and rule.source.is_kind_named:  # An option wins over a name.
            rule = replace(rule, kind=kind, source=replace(rule.source, is_kind_named=False))
        if kind and rule.kind not in (kind, None):
            raise InputError(f"{rule.label} is a {rule.kind}, not a {kind}")
        if not given and kind in (None, rule.kind):
            return rule
        wider = [each for each in given for old in rule.parameters if each.leaves(old)]
        if wider and (rule.source or rule.original):
            raise InputError(f"{rule.label} was made for other values than {wider[0]}. Make it again with those")
        merged = {parameter.name: parameter for parameter in (*rule.parameters, *given)}
        return replace(rule, kind=kind or rule.kind, parameters=read_parameters(merged.values()))

    @classmethod
    def from_weight(cls, weight: "str | sp.Expr", parameters: ParameterSpec = None) -> "Rule":
        """Make the loss whose Schervish weight is w, a formula in p. It is proper if w ≥ 0.

        Its losses on the two outcomes have the slopes ℓ₀′ = p·w and ℓ₁′ = −(1 − p)·w, which is proved before it is
        returned. They need integrals in closed form. A constant weight gives Brier's loss:

        >>> Rule.from_weight("2").expression.expand()
        p**2 - 2*p*r + r
        """
        from ..proofs.audit.construction import rule_with_weight

        return rule_with_weight(formula_text(weight), read_parameters(parameters))

    @classmethod
    def from_bayes_risk(cls, risk: "str | sp.Expr", parameters: ParameterSpec = None) -> "Rule":
        """Make the loss under which an honest forecaster who believes p expects to lose L(p).

        The loss is L(p) + (r − p)·L′(p). It is proved to have that Bayes risk, and it is proper if L is concave. The
        variance gives Brier's loss:

        >>> Rule.from_bayes_risk("p*(1 - p)").expression.expand()
        p**2 - 2*p*r + r
        """
        from ..proofs.audit.construction import rule_with_bayes_risk

        return rule_with_bayes_risk(formula_text(risk), read_parameters(parameters))

    @property
    def expression(self) -> "sp.Expr":
        """The formula in sympy, with each parameter that has a single value put in."""
        from .bridge import to_sympy

        self._require_formula()
        values = values_of(self.parameters)
        return to_sympy(substitute(parse(self.formula), values))

    @property
    def is_family(self) -> bool:
        """Whether some parameter has a range, and not one value."""
        return any(parameter.is_range for parameter in self.parameters)

    @property
    def is_categorical(self) -> bool:
        """Whether the rule is over K outcomes, and not two."""
        return is_categorical(parse(self.formula)) if self.formula else self.outcomes is not None

    @property
    def has_decimals(self) -> bool:
        """Whether the rule's author wrote decimals, and so will expect to read them."""
        typed = [self.source.name, self.source.formula] if self.source else [self.formula]
        typed += self.reports.names if self.reports else ()
        return any(map(has_decimal, typed)) or any(each.is_decimal for each in self.parameters)

    @property
    def on_every_report(self) -> "Rule":
        """The rule extended to every probability, as learners and constants need.

        A report outside the legal range counts as the nearest legal one.
        """
        self._require_formula()
        if not self.reports:
            return self
        if self.reports.form != RANGE:
            raise InputError(
                f"this needs a value for every probability, and {self.label} allows only a list of reports"
            )
        source = self.source and replace(self.source, name=f"{self.source.name}, clipped {self.reports}")
        return Rule(text(self.reports.clipped(parse(self.formula))), self.kind, self.parameters, source=source)

    def _require_formula(self) -> None:
        if self.formula == NO_FORMULA:
            raise InputError(f"this needs a formula, and {self.label} is known only by what its calls returned")

    @property
    def label(self) -> str:
        """The rule's name or formula, with its parameters as exact fractions."""
        return self._labelled(list(map(str, self.parameters)))

    @property
    def title(self) -> str:
        """The label, with each parameter as it was typed."""
        return self._labelled([each.as_typed for each in self.parameters])

    def _labelled(self, settings: list[str]) -> str:
        if self.original:
            return f"standard form of {self.original.rule.label}"
        if self.outcomes:
            settings = [*settings, f"K={self.outcomes}"]
        elif self.name and self.is_categorical:
            settings = [*settings, "any K"]
        name = self.source.name if self.source else self.name or " ".join(self.formula.split()) or "a table"
        return f"{name} ({', '.join(settings)})" if settings else name

    def to_json(self) -> dict[str, Any]:
        parameters = [str(parameter) for parameter in self.parameters]
        legal = {"reports": self.reports.to_json()} if self.reports else {}
        size = {"outcomes": self.outcomes} if self.outcomes else {}
        return {"formula": self.formula, "kind": self.kind, "parameters": parameters, "name": self.name} | legal | size

    @classmethod
    def from_json(cls, data: Any) -> "Rule":
        match data:
            case {"formula": str(formula), "kind": str() | None as kind, "parameters": list(parameters)}:
                if all(isinstance(parameter, str) for parameter in parameters):
                    # A stored name is only a label, so it is kept only if the formula earns it.
                    entry = (
                        entry_for(data["name"], is_categorical(parse(formula))) if data.get("name") in NAMES else None
                    )
                    name = data["name"] if entry and (entry.formula, entry.kind) == (formula, kind) else None
                    legal = stored_reports(data["reports"]) if "reports" in data else None
                    return cls(
                        formula,
                        kind,
                        read_parameters(parameters),
                        name,
                        reports=legal,
                        outcomes=_size(data.get("outcomes")),
                    )
        raise InputError("a stored rule needs a formula, a kind and a list of parameters")

    def _repr_html_(self) -> str:
        return displayed(self, "pages.rule_in_notebook")


def shared_parameters(rules: Sequence[object], parameters: ParameterSpec, run: bool = False) -> list[ParameterSpec]:
    """Share one set of parameters among several rules. A formula takes those that it uses, and code takes all."""
    if run and all(map(is_code, rules)):
        return [parameters] * len(rules)
    numbers, literals = apart_from_literals(parameters) if any(map(is_code, rules)) else (parameters, {})
    given, words = read_parameters(numbers), [f"{name}={value!r}" for name, value in literals.items()]
    shares = [given if is_code(rule) else [x for x in given if x.name in _names_in(rule)] for rule in rules]
    if unused := [each.name for each in given if not any(each in share for share in shares)]:
        raise InputError(f"no rule here has a parameter {unused[0]}")
    return [[*share, *words] if is_code(rule) else share for rule, share in zip(rules, shares, strict=True)]


def _names_in(rule: object) -> list[str]:
    is_known = isinstance(rule, Rule) or (isinstance(rule, str) and _catalogue_name(rule))
    return re.findall(r"[^\W\d]\w*\b(?!\s*\()", Rule.of(rule).formula if is_known else formula_text(rule))


def rules_sharing(rules: Sequence[object], kind: str | None, parameters: ParameterSpec, **roles: Any) -> list[Rule]:
    shares = shared_parameters(rules, parameters)
    return [Rule.of(rule, kind, share, **roles) for rule, share in zip(rules, shares, strict=True)]


def rule_sweep(
    rules: "Sequence[Rule | str | sp.Expr]", kind: str | None, parameters: ParameterSpec, **roles: Any
) -> list[Rule]:
    """Make each rule at each combination of its parameters' values, which are listed like "a=0.1,0.3"."""
    choices = []
    for spec in parameter_texts(parameters, is_sweep=True):
        name, _, values = spec.partition("=")
        is_sweep = "," in values and "[" not in values
        choices.append([f"{name}={value}" for value in values.split(",")] if is_sweep else [spec])
    given = roles.pop("outcomes", None)
    sizes = given.split(",") if isinstance(given, str) else given if isinstance(given, Sequence) else [given]
    if prod(map(len, choices)) * len(rules) * len(sizes) > MAX_SWEEP:
        raise InputError(f"a sweep may have at most {MAX_SWEEP:,} rules")
    by_setting = [
        rules_sharing(rules, kind, setting, outcomes=size, **roles) for *setting, size in product(*choices, sizes)
    ]
    return list(dict.fromkeys(rule for same in zip(*by_setting, strict=True) for rule in same))


def formula_text(formula: object) -> str:
    """Return the text of a formula that was given as text or as a sympy expression."""
    if isinstance(formula, str):
        return formula.strip()
    import sympy as sp

    from .bridge import from_sympy

    if not isinstance(formula, sp.Expr):
        raise InputError(
            f"a rule is a name, a formula, a function or a sympy expression, not a {type(formula).__name__}"
        )
    return text(from_sympy(formula))


def apart_from_literals(spec: ParameterSpec) -> tuple[list[str | Parameter], dict[str, object]]:
    """Separate the parameters that are numbers from those that only code takes: True, False, None, words."""
    numbers: list[str | Parameter] = []
    literals: dict[str, object] = {}
    for each in spec if isinstance(spec, list | tuple) else parameter_texts(spec):
        if not (found := _LITERAL.fullmatch(each) if isinstance(each, str) else None):
            numbers.append(each)
        elif found["name"] in literals:
            raise InputError(f"the parameter {found['name']} is given twice")
        else:
            literals[found["name"]] = PYTHON_VALUES.get(found["value"], found["value"].strip("'\""))
    return numbers, literals


def _by_reading(
    rule: object, kind: str | None, given: Sequence[Parameter], literals: Mapping[str, object], options: "Options"
) -> Rule:
    """Read code, or a formula that has other names, other units or Python's functions."""
    from .reading.source import read_code, read_typed

    if isinstance(rule, Rule) or (isinstance(rule, str) and not is_code(rule) and _catalogue_name(rule)):
        raise InputError("this rule already has its report, its outcome and its scale")
    try:
        if is_code(rule):
            found = read_code(rule, given, literals, options)
        else:
            found = read_typed(formula_text(rule), given, options)
        _require_report_and_outcome(parse(found.formula), found.parameters)
        source = replace(found.source, is_kind_named=kind is None and found.kind is not None)
        made = Rule(
            found.formula, kind or found.kind, found.parameters, None, None, source, found.reports, options.size
        )
        if is_code(rule) and callable(rule):
            from .calling.comparing import require_agreement

            require_agreement(rule, made, source, given, literals)
    except InputError as reason:
        raise InputError(with_advice_to_run(rule, reason)) from None
    return made


def _size(outcomes: object) -> int | None:
    if outcomes is None or str(outcomes).strip().lower() == "any":
        return None
    if not re.fullmatch(r"\s*[0-9]{1,9}\s*", str(outcomes)):
        raise InputError(f"the number of outcomes must be a whole number, or any, and not {outcomes}")
    if not 2 <= (size := int(str(outcomes))) <= MOST_OUTCOMES:
        raise InputError(_TOO_FEW_OR_MANY)
    return size


def is_code(rule: object) -> bool:
    if isinstance(rule, str):
        return bool(_CODE.fullmatch(rule.strip()) or _IMPORTED.fullmatch(rule.strip()))
    return callable(rule) and not hasattr(type(rule), "free_symbols")


def refuse_an_import(rule: object) -> None:
    """Refuse `package.module:NAME`, which only `--run` may import."""
    if is_code(rule) and isinstance(rule, str) and not _CODE.fullmatch(rule.strip()):
        raise InputError(f"{rule} has to be imported, which runs its code. To allow that, add --run")


def with_advice_to_run(rule: object, reason: InputError) -> str:
    """Return why some code cannot be read, and advise `--run` unless that would fail for the same reason."""
    is_hopeless = "over the batch" in str(reason) or "does not define" in str(reason)
    return f"{reason}\n{_TO_RUN}" if _could_be_run(rule) and not is_hopeless else str(reason)


def _could_be_run(rule: object) -> bool:
    """Tell whether a rule is code that `--run` would find. A file that is missing cannot be run either."""
    if isinstance(rule, str) and _CODE.fullmatch(rule.strip()):
        return os.access(rule.strip().rpartition(":")[0], os.R_OK)
    return is_code(rule)


def is_python(rule: object) -> bool:
    """Tell whether a typed rule is a line of Python, which the parser of formulas cannot read."""
    if not (isinstance(rule, str) and _PYTHON.search(rule)):
        return False
    try:
        parse(rule)
    except InputError:
        return True
    return False


def _unknown_symbol(name: str) -> str:
    if name == "e":
        return "e has no value here. Euler's number is written E, and a power of it exp(x)"
    return (
        f"{name} is neither the report p nor the outcome r. If it stands for something that depends on them, such as "
        f"1 - p, write that in its place. If it is a constant, give its value with --param {name}=VALUE, or a range"
    )


def _require_report_and_outcome(formula: Term, parameters: Sequence[Parameter]) -> None:
    """Refuse a formula that cannot mean what its author thinks it does."""
    if is_categorical(formula):
        for names, role in ("pP", "report, p[i] or P[i],"), ("rRy", "outcome, y, r[i] or R[i],"):
            if not formula.symbols & set(names):
                raise InputError(f"the {role} is missing from the formula")
        return
    others = ", ".join(sorted(formula.symbols - {"p", "r"}))
    for name, role in (("r", "outcome"), ("p", "report")):
        if formula.symbols - {"r"} and name not in formula.symbols:
            has = f" It has {others}." if others else ""
            raise InputError(
                f"the {role} is missing from the formula.{has} Write the report as p, and the outcome, which is "
                "0 or 1, as r. The probability given to what happened is r*p + (1 - r)*(1 - p). "
                "For forecasts of a number, add --target"
            )
    values = values_of(parameters)
    for test in subterms(substitute(formula, values)):
        if test.op in RELATIONS.values() and test.symbols == {"r"} and _ignores_the_outcome(test):
            raise InputError(f"the outcome r is 0 or 1, and the test {brief(test)} cannot tell those apart")


def _ignores_the_outcome(test: Term) -> bool:
    try:
        gaps = [substitute(test.args[0] - test.args[1], {R: outcome}, build) for outcome in (ZERO, ONE)]
    except ZeroDivisionError:
        return False
    return all(gap.op == "num" for gap in gaps) and len({HOLDS[test.op](gap.value, 0) for gap in gaps}) == 1


def _catalogue_name(rule: str) -> str | None:
    """Return the catalogue's spelling of a name, or None for a formula. An unknown name is refused."""
    name = re.sub(r"[ _]", "-", rule.strip().lower())
    if (name := ALIASES.get(name, name)) in NAMES:
        return name
    if name in FOR_NUMBERS:
        raise InputError(
            f"{name} is a loss for forecasts of a number. Say what it should reward, as in --target median"
        )
    if re.fullmatch(r"[a-z]{3,20}(-[a-z]{3,20})*[0-9]?", name):
        near = get_close_matches(name, NAMES, 1)
        guess = f" Did you mean {near[0]}?" if near else ""
        raise InputError(f"no rule is named {rule.strip()!r}.{guess} The catalogue has: {', '.join(NAMES)}.")
    return None
