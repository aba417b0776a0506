"""A scoring rule: a formula, which way is better, and the values of its parameters."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from importlib import import_module
from itertools import product
from math import prod
from typing import TYPE_CHECKING, Any

from ..common.errors import InputError
from .catalogue import ALIASES, CATALOGUE
from .parameters import Parameter, ParameterSpec, parameter_texts, read_parameters
from .parser import parse
from .printer import text
from .terms import Term

if TYPE_CHECKING:
    import sympy as sp

MAX_SWEEP = 2_000


@dataclass(frozen=True)
class Rule:
    """A rule for the report `p` and the outcome `r`.

    `kind` is "loss" (lower is better), "score" (higher is better), or None to let the audit infer it.
    The text of `formula` is the rule: proofs, certificates and learners all start from it.

    >>> Rule.of("power", parameters={"k": 3}).label
    'power (k=3)'
    >>> Rule.from_weight("2").expression.expand()
    p**2 - 2*p*r + r
    """

    formula: str
    kind: str | None = None
    parameters: tuple[Parameter, ...] = ()
    name: str | None = None

    def __post_init__(self) -> None:
        if self.kind not in ("loss", "score", None):
            raise InputError(f"a rule's kind is 'loss' or 'score', not {self.kind!r}")
        used, given = self.term.symbols - {"p", "r"}, [parameter.name for parameter in self.parameters]
        if missing := sorted(used - set(given)):
            if "p" not in self.term.symbols:
                raise InputError(f"write the report as p and the outcome as r. The formula has {', '.join(missing)}")
            hint = " Euler's number is written E." if "e" in missing else ""
            raise InputError(
                f"{missing[0]} is neither the report p nor the outcome r, so it is a parameter and needs a value or "
                f"a range, such as --param {missing[0]}=2 or --param '{missing[0]}>0'.{hint}"
            )
        if len(given) > len(used):
            raise InputError(f"the rule has no parameter {', '.join(sorted(set(given) - used)) or 'twice'}")

    @classmethod
    def of(cls, rule: "Rule | str | sp.Expr", kind: str | None = None, parameters: ParameterSpec = None) -> "Rule":
        """The rule for a catalogue name, a formula, a sympy expression or another rule."""
        given = read_parameters(parameters)
        if isinstance(rule, str) and (name := _catalogue_name(rule)):
            entry = CATALOGUE[name]
            rule = cls(entry.formula, entry.kind, read_parameters(entry.parameters), name)
            if entry.twin and len(given) == 1 and given[0].name != entry.twin and given[0].value is not None:
                given += (Parameter.fixed(entry.twin, given[0].value),)
        if not isinstance(rule, Rule):
            return cls(formula_text(rule), kind, given)
        if kind and rule.kind not in (kind, None):
            raise InputError(f"{rule.label} is a {rule.kind}, not a {kind}")
        merged = {parameter.name: parameter for parameter in (*rule.parameters, *given)}
        return cls(rule.formula, kind or rule.kind, read_parameters(merged.values()), rule.name)

    @classmethod
    def from_weight(cls, weight: "str | sp.Expr", parameters: ParameterSpec = None) -> "Rule":
        """The loss whose Schervish weight is w(p): ℓ₀′ = p·w and ℓ₁′ = −(1 − p)·w. It is proper if w ≥ 0."""
        from .construct import loss_from_weight

        return cls(loss_from_weight(parse(formula_text(weight))), "loss", read_parameters(parameters))

    @classmethod
    def from_bayes_risk(cls, risk: "str | sp.Expr", parameters: ParameterSpec = None) -> "Rule":
        """The loss L(p) + (r − p)·L′(p), whose Bayes risk is L. It is proper if L is concave."""
        from .construct import loss_from_bayes_risk

        return cls(loss_from_bayes_risk(parse(formula_text(risk))), "loss", read_parameters(parameters))

    @cached_property
    def term(self) -> Term:
        return parse(self.formula)

    @property
    def expression(self) -> "sp.Expr":
        """The formula in sympy, with each parameter that has a single value put in."""
        from .bridge import to_sympy
        from .terms import number, substitute, symbol

        values = {symbol(each.name): number(each.value) for each in self.parameters if each.value is not None}
        return to_sympy(substitute(self.term, values))

    @property
    def is_family(self) -> bool:
        return any(parameter.value is None for parameter in self.parameters)

    @property
    def label(self) -> str:
        values = ", ".join(map(str, self.parameters))
        return (self.name or " ".join(self.formula.split())) + (f" ({values})" if values else "")

    def to_json(self) -> dict[str, Any]:
        parameters = [str(parameter) for parameter in self.parameters]
        return {"formula": self.formula, "kind": self.kind, "parameters": parameters, "name": self.name}

    @classmethod
    def from_json(cls, data: Any) -> "Rule":
        match data:
            case {"formula": str(formula), "kind": str() | None as kind, "parameters": list(parameters)}:
                if all(isinstance(parameter, str) for parameter in parameters):
                    # A stored name is only a label, so it is kept only if the formula earns it.
                    entry = CATALOGUE.get(str(data.get("name")))
                    name = data["name"] if entry and (entry.formula, entry.kind) == (formula, kind) else None
                    return cls(formula, kind, read_parameters(parameters), name)
        raise InputError("a stored rule needs a formula, a kind and a list of parameters")

    def _repr_html_(self) -> str:
        return str(import_module("..reports.notebook", __package__).rule_html(self))


def rules_sharing(rules: "Sequence[Rule | str | sp.Expr]", kind: str | None, parameters: ParameterSpec) -> list[Rule]:
    """Several rules, each taking those of the parameters that it uses."""
    given, made = read_parameters(parameters), []
    for rule in rules:
        known = isinstance(rule, Rule) or (isinstance(rule, str) and _catalogue_name(rule))
        used = (Rule.of(rule).term if known else parse(formula_text(rule))).symbols
        made.append(Rule.of(rule, kind, [each for each in given if each.name in used]))
    if unused := [each.name for each in given if not any(each in rule.parameters for rule in made)]:
        raise InputError(f"no rule here has a parameter {unused[0]}")
    return made


def rule_sweep(rules: "Sequence[Rule | str | sp.Expr]", kind: str | None, parameters: ParameterSpec) -> list[Rule]:
    """Each rule at each combination of its parameters' values, which are listed like "a=0.1,0.3"."""
    choices = []
    for spec in parameter_texts(parameters):
        name, _, values = spec.partition("=")
        choices.append([f"{name}={value}" for value in values.split(",")] if "," in values else [spec])
    if prod(map(len, choices)) * len(rules) > MAX_SWEEP:
        raise InputError(f"a sweep may have at most {MAX_SWEEP:,} rules")
    by_setting = [rules_sharing(rules, kind, setting) for setting in product(*choices)]
    return list(dict.fromkeys(rule for same in zip(*by_setting, strict=True) for rule in same))


def formula_text(formula: "str | sp.Expr") -> str:
    if isinstance(formula, str):
        return formula.strip()
    import sympy as sp

    from .bridge import from_sympy

    if not isinstance(formula, sp.Expr):
        raise InputError(f"a rule is a name, a formula or a sympy expression, not a {type(formula).__name__}")
    return text(from_sympy(formula))


def _catalogue_name(rule: str) -> str | None:
    name = re.sub(r"[ _]", "-", rule.strip().lower())
    if (name := ALIASES.get(name, name)) in CATALOGUE:
        return name
    if re.fullmatch(r"[a-z]{3,20}(-[a-z]{3,20})*[0-9]?", name):
        guess = "".join(f" Did you mean {near}?" for near in get_close_matches(name, CATALOGUE, 1))
        raise InputError(f"no rule is named {rule.strip()!r}.{guess} The catalogue has: {', '.join(CATALOGUE)}.")
    return None
