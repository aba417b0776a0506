"""Check a certificate: derive each claim again from the rule as written, using only the evidence supplied."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from flint import fmpq

from ...common.errors import InputError, Undecided
from ...symbolic.parameters import Parameter
from ...symbolic.parser import parse
from ...symbolic.printer import text
from ...symbolic.rule import Rule
from ...symbolic.terms import substitute
from . import smt
from .algebra import Unproved
from .bounds import Bounds, larger
from .branches import difference, resolve, signed
from .facts import Case, Facts, cases
from .kernel import BUDGET, UNIT, Kernel
from .shape import IMPROPER, PROPER, STRICTLY_PROPER, UNDECIDED

FORMAT, VERSION = "propriety-certificate", 1
MAX_CASES, MAX_CLAIMS = 200, 200


class Rejected(Exception):
    """The certificate does not establish what it claims."""


class _Stored:
    def __init__(self, evidence: Any) -> None:
        self.evidence = evidence

    def propose(self, kernel: Kernel, name: str, topic: str, *context: Any) -> Iterable[Any]:
        return [self.evidence[name]] if name in self.evidence else []

    def refused(self, name: str, reason: Undecided) -> None:
        raise Rejected(f"the evidence '{name}' does not prove: {reason}")


@dataclass(frozen=True)
class Checked:
    rule: Rule
    properness: str
    established: list[str]
    evidence: dict[str, Any]  # the part that was needed, by case
    queries: list[str]  # each obligation that z3 decided, as an SMT-LIB script that must be unsatisfiable

    @property
    def smtlib(self) -> str:
        return smt.joined(self.queries)


def case_label(case: Case) -> str:
    return ", ".join(map(str, case)) or "rule"


def check_number(facts: Facts, bounds: Bounds | None, claim: Any) -> None:
    """The claim's ends must enclose the proved bounds, and its closed form must equal them."""
    kernel = facts.kernel
    if bounds is None:
        raise Unproved("the constant applies to this rule")
    if claim["exact"] is not None:
        formula = substitute(parse(claim["exact"], [each.name for each in facts.case]), facts.values)
        exact = resolve(kernel, formula, UNIT, larger=partial(larger, kernel))
        if any(signed(kernel, difference(exact, end), UNIT) for end in bounds):
            raise Unproved(f"the constant is exactly {claim['exact']}")
    if claim["lower"] is not None or claim["upper"] is not None or claim["exact"] is None:
        lower, upper = (resolve(kernel, parse(claim[end], []), UNIT) for end in ("lower", "upper"))
        kernel.require(difference(bounds.lower, lower))
        kernel.require(difference(upper, bounds.upper))


def check_certificate(data: Any) -> Checked:
    """What the certificate establishes. Raises `Rejected` unless that is everything it claims."""
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise InputError("this is not a Propriety certificate")
    if data.get("version") != VERSION:
        raise InputError(f"this certificate has version {data.get('version')!r}, and this release reads {VERSION}")
    made: list[Facts] = []
    try:
        rule = Rule.from_json(data["rule"])
        if rule.kind is None:
            raise Rejected("the rule is not marked as a loss or a score")

        @cache
        def facts_of(case: Case) -> Facts:
            made.append(Facts(rule, case, _Stored(data["evidence"].get(case_label(case), {})), 4 * BUDGET))
            return made[-1]

        established = list(_claims(rule, data, facts_of))
    except (Undecided, InputError) as reason:
        raise Rejected(f"not established: {reason}") from None
    except (LookupError, TypeError, ValueError, AttributeError, ZeroDivisionError) as fault:
        raise Rejected(f"the certificate is malformed ({type(fault).__name__}: {fault})") from None
    evidence = {case_label(facts.case): facts.kernel.evidence for facts in made}
    queries = [query for facts in made for query in facts.kernel.queries.values()]
    return Checked(rule, data["claims"]["properness"], established, evidence, queries)


def _rational(written: str) -> fmpq:
    if (term := parse(written, [])).op != "num":
        raise Rejected(f"{written!r} is not a rational number")
    return term.value


def _claims(rule: Rule, data: Any, facts_of: Any) -> Iterator[str]:
    claims = dict(data["claims"])
    verdict, witness = claims.pop("properness"), claims.pop("witness", None)

    def each_case(claim: str) -> Iterator[Facts]:
        splits = {name: list(map(_rational, cuts)) for name, cuts in data["splits"].get(claim, {}).items()}
        for count, case in enumerate(cases(rule, splits)):
            if count == MAX_CASES:
                raise Rejected(f"the family is split into more than {MAX_CASES} cases")
            with (facts := facts_of(case)).working():
                yield facts

    if verdict == IMPROPER:
        values = {each.name: _rational(witness["parameters"][each.name]) for each in rule.parameters}
        if not all(values[each.name] in each for each in rule.parameters):
            raise Rejected("the witness is not a member of the family")
        with (member := facts_of(tuple(Parameter.fixed(*item) for item in values.items()))).working():
            member.refute(_rational(witness["belief"]), _rational(witness["report"]))
        where = f" when {case_label(member.case)}" * rule.is_family
        yield f"improper{where}: believing {witness['belief']}, reporting {witness['report']} pays"
    elif verdict != UNDECIDED:
        found = {facts.prove() for facts in each_case("properness")}
        if witness is not None or verdict != (PROPER if PROPER in found else STRICTLY_PROPER):
            raise Rejected(f"the rule is not {verdict}")
        yield verdict
    if "symmetry" in claims:
        if {facts.symmetry for facts in each_case("symmetry")} != {symmetry := claims.pop("symmetry")}:
            raise Rejected(f"the rule is not {symmetry}")
        yield symmetry
    numbers = [*claims.pop("constants", {}).items(), *claims.pop("ratios", {}).items()]
    responses = list(claims.pop("responses", {}).items())
    if len(numbers) + len(responses) > MAX_CLAIMS:
        raise Rejected(f"the certificate makes more than {MAX_CLAIMS} claims")
    for name, claim in numbers:
        for facts in each_case(name):
            try:
                check_number(facts, facts.bounds(name), claim)
            except Unproved as reason:
                raise Rejected(f"the claim about {name} is not established: {reason}") from None
        yield f"{name} = {claim['exact']}" if claim["exact"] else f"{claim['lower']} <= {name} <= {claim['upper']}"
    for belief, claim in responses:
        for facts in each_case("responses"):
            check_number(facts, facts.response_to(_rational(belief)), claim)
        yield f"every best report on the belief {belief} is between {claim['lower']} and {claim['upper']}"
    if "gaming" in claims:
        for facts in each_case("gaming"):
            facts.gamed_by(claims["gaming"])
        yield f"selfish forecasters {claims.pop('gaming')}"
    # Where best reports tie, the figures above depend on the choice among them, so it has to be stated.
    if "best_response" in claims or any("response" in each for each in data["evidence"].values()):
        stated = claims.pop("best_response")
        for facts in each_case("best_response"):
            if facts.verdict != IMPROPER or not facts.selfish or facts.kernel.evidence["response"] != stated:
                raise Rejected("the best response is not the one stated")
            for span, row in zip(facts.selfish[0].spans, facts.selfish[0].pieces, strict=True):
                yield f"for a belief {span}, no report beats {text(row.report)}, the selfish choice here"
    if claims:
        raise Rejected(f"the certificate makes claims of an unknown kind: {', '.join(claims)}")
