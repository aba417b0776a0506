"""Check a binary rule's certificate: derive each claim again from the formula, using only the evidence supplied.

The checker asks the same `Facts` as an audit does, with `Stored` as its advisor in place of the search. The parts that
every format shares, such as `Checked` and `check_number`, are here too.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from flint import fmpq

from ...common.errors import InputError, Undecided
from ...symbolic.parameters import Parameter
from ...symbolic.parser import parse
from ...symbolic.printer import text
from ...symbolic.rule import Original, Rule
from ...symbolic.terms import substitute
from . import choices, effort, gain, smt, written
from .algebra import TooLarge, Unproved
from .bounds import Bounds, larger
from .branches import difference, resolve
from .constants import DECLARATIONS, Declaration, names_in
from .facts import Case, Facts, Proving, case_label, cases
from .fields import CERTIFICATE, EVIDENCE, Rejected, require_form
from .flaws import Boundary
from .kernel import UNIT, Kernel
from .sandbagging import sandbagging
from .shape import IMPROPER, NOT_APPLICABLE, UNDECIDED, weakest
from .transforms import PARABOLA, TRANSFORMS
from .workshop import Workshop

if TYPE_CHECKING:
    from ...symbolic.quantities.rule import QuantityRule

FORMAT, VERSION = "propriety-certificate", 3  # Each version only adds fields to the one before.
DECISIONS = "decisions"  # the label of the evidence about the loss that a standard form was made from
SHIFTED = "from the boundary: "  # the start of a case's label, if a parameter is measured from a `Boundary`
MAX_CASES, MAX_RESPONSES = 200, 200  # far more than an audit writes, so that no file keeps the checker for long
# The claims that make sense only if every report from 0 to 1 is legal.
_FOR_EVERY_REPORT = {"symmetry", "responses", "gaming", "best_response", "standard_form_of"}
# These claims, and any constant, may split a family.
_SPLIT_CLAIMS = "properness", "members", "symmetry", "weight", "bayes_risk", "standard_form_of", *TRANSFORMS


@dataclass(frozen=True)
class Checked:
    """What `check` returns. `established` puts each claim that was confirmed into words."""

    rule: "Rule | QuantityRule"
    properness: str
    established: list[str]
    queries: list[str]  # each obligation that z3 decided, as an SMT-LIB script that must be unsatisfiable
    consistency: str | None = None  # the verdict on a loss for a number, whose properness is "not applicable"

    @property
    def smtlib(self) -> str:
        """All the `queries` as one SMT-LIB file, for another solver to confirm."""
        return smt.joined(self.queries)


Needed = dict[str, dict[str, object]]  # the part of a certificate's evidence that its claims rest on, by case
Derive = Callable[[dict[str, Any]], tuple[Checked, Needed]]


def check_certificate(data: dict[str, Any], derive: Derive) -> Checked:
    """Return what the certificate establishes, which must be everything that it claims.

    Raises `Rejected` if anything in it is wrong or has no part in the proof, and `Undecided` if the budget runs out.
    """
    checked, needed = derived(data, derive)
    for case, evidence in data["evidence"].items():
        if case not in needed:
            raise Rejected(f"no claim concerns the case {case!r}")
        if unused := [name for name in evidence if name not in needed[case]]:
            raise Rejected(f"no claim rests on the evidence {unused[0]!r}")
    return checked


def derived(data: dict[str, Any], derive: Derive) -> tuple[Checked, Needed]:
    """Run one format's checker, and turn each way in which it can fail into `Rejected` or `Undecided`."""
    try:
        return derive(data)
    except TooLarge as reason:
        raise Undecided(str(reason)) from None
    except RecursionError:
        raise Undecided("a formula is nested too deep to follow") from None
    except (Unproved, InputError) as reason:
        raise Rejected(f"not established: {reason}") from None
    except ZeroDivisionError:
        raise Rejected("a formula in it divides by zero") from None
    except (LookupError, ValueError) as fault:  # such as a piece that the rule does not have
        raise Rejected(f"the evidence does not fit the rule ({fault})") from None


def check_binary(data: dict[str, Any]) -> tuple[Checked, Needed]:
    """Derive a binary certificate's claims. Return what they establish, and the evidence that this needed."""
    require_form(data, CERTIFICATE, "the certificate")
    checker = Checker(data)
    established = list(checker.claims())
    kernels = {label: facts.kernel for label, facts in checker.made.items()}
    queries = [query for kernel in kernels.values() for query in kernel.queries.values()]
    checked = Checked(checker.rule, data["claims"]["properness"], established, queries)
    return checked, {label: kernel.evidence for label, kernel in kernels.items()}


def check_number(facts: Proving, bounds: Bounds | None, claim: Any) -> None:
    """Require that a claimed number's ends enclose the proved bounds, and that its closed form equals both of them."""
    kernel = facts.kernel
    if bounds is None:
        raise Unproved("the constant applies to this rule")
    if claim["exact"] is not None:
        formula = substitute(parse(claim["exact"], [each.name for each in facts.case if not each.table]), facts.values)
        exact = resolve(kernel, formula, UNIT, larger=partial(larger, kernel))
        if any(kernel.compare(exact, end) for end in (bounds.lower, bounds.upper)):
            raise Unproved(f"the constant is exactly {claim['exact']}")
        if claim["lower"] is None and claim["upper"] is None:
            return
    if claim["lower"] is None or claim["upper"] is None:
        raise Unproved("a constant has two ends")
    lower, upper = (resolve(kernel, parse(claim[end], []), UNIT) for end in ("lower", "upper"))
    kernel.require(difference(bounds.lower, lower))
    kernel.require(difference(upper, bounds.upper))


class Stored:
    """An advisor that has only a certificate's evidence to offer."""

    def __init__(self, evidence: dict[str, object]) -> None:
        self.evidence = evidence

    def propose(self, kernel: Kernel, name: str, topic: str, *context: Any) -> Iterable[Any]:
        if name not in self.evidence:
            return []
        require_form(self.evidence[name], EVIDENCE[topic], f"the evidence '{name}'")
        return [self.evidence[name]]

    def refused(self, name: str, reason: Undecided) -> None:
        """Stop the check, since there is no other evidence to try. Only evidence that is wrong is `Rejected`."""
        if isinstance(reason, Unproved) and not isinstance(reason, TooLarge):
            raise Rejected(f"the evidence '{name}' does not prove: {reason}")
        raise Undecided(str(reason))


def workshop_for(data: dict[str, Any]) -> Workshop:
    """Return a workshop whose only advice is this certificate's evidence."""
    return Workshop(lambda label: Stored(data["evidence"].get(label, {})), effort.CHECKER_MARGIN)


class Checker:
    """The checker of one binary certificate. `claims` calls a method for each kind of claim.

    Each of those raises unless its claim is established, and yields in words what it established.
    """

    def __init__(self, data: dict[str, Any]) -> None:
        self.rule, self.claimed, self.evidence = read_rule(data["rule"]), data["claims"], data["evidence"]
        if self.rule.is_categorical:
            raise Rejected("the rule is over K outcomes, and this is a certificate for two")
        self.made: dict[str, Facts] = {}
        written = self.claimed.get("boundary")
        self.boundary = written and Boundary(written["parameter"], parse(written["value"]))
        if self.boundary and "members" not in self.claimed:
            raise Rejected("a boundary goes with a claim about members")
        self.splits = {claim: self._split(claim, by_name) for claim, by_name in data["splits"].items()}

    def claims(self) -> Iterator[str]:
        """Check every claim. The verdict comes early, since facts about an improper rule need its witness first."""
        if self.rule.reports and (extra := _FOR_EVERY_REPORT & self.claimed.keys()):
            raise Rejected(f"{min(extra)} is claimed only of a rule that allows every report")
        yield from self._standard_form()
        yield from self._verdict()
        yield from self._members()
        yield from self._symmetry()
        yield from self._numbers()
        yield from self._transforms()
        yield from self._responses()
        yield from self._gaming()
        yield from self._gain()
        yield from self._sandbagging()
        yield from self._best_reports()

    def _split(self, claim: str, by_name: dict[str, list[str]]) -> dict[str, list[fmpq]]:
        """Read the values at which one claim splits the family. Each must lie in its parameter's range."""
        ranges = {each.name: each for each in self._rule_for(claim).parameters}
        values = {name: list(map(read_rational, cuts)) for name, cuts in by_name.items()}
        is_inside = all(name in ranges and value in ranges[name] for name in values for value in values[name])
        if claim not in (*_SPLIT_CLAIMS, *DECLARATIONS) or not is_inside or not values.keys() <= ranges.keys():
            raise Rejected(f"the split for {claim!r} is not one of this family")
        return values

    def _rule_for(self, claim: str) -> Rule:
        """Return the rule that a claim is about.

        Members may be stated with a parameter measured from a boundary, and a standard form is claimed of the loss for
        decisions that it was made from.
        """
        if claim == "standard_form_of" and (of := self.claimed.get(claim)):
            original = read_rule(of["rule"])
            if original.is_categorical or original.reports or not {*self.rule.parameters} <= {*original.parameters}:
                raise Rejected("a standard form is of a single rule, or of a family with the same parameters")
            return written.laid_out(original, written.layout(of["lower"], of["upper"], Stored({}), "layout" in of))
        return self.boundary.shift(self.rule) if self.boundary and claim == "members" else self.rule

    def facts(self, label: str, rule: Rule, case: Case) -> Facts:
        """Return the facts of one case, which draw on the evidence under its label."""
        if label not in self.made:
            self.made[label] = Facts(rule, case, Stored(self.evidence.get(label, {})), effort.CHECKER_MARGIN)
        return self.made[label]

    def cases(self, claim: str) -> Iterator[Facts]:
        """Yield the facts of each case that the claim must cover, each already inside `working`."""
        prefix = "" if (rule := self._rule_for(claim)) is self.rule else SHIFTED
        for case in all_of(cases(rule, self.splits.get(claim, {}))):
            label = decisions_label(rule, case) if claim == "standard_form_of" else prefix + case_label(case)
            with (facts := self.facts(label, rule, case)).working():
                yield facts

    def _standard_form(self) -> Iterator[str]:
        if (claim := self.claimed.get("standard_form_of")) is None:
            return
        original, formula, kind = read_rule(claim["rule"]), self.rule.formula, str(self.rule.kind)
        if "link" in claim and "inverse_link" not in claim:
            raise Rejected("a link is stated only beside its inverse")
        made_from = Original(
            original,
            claim["lower"],
            claim["upper"],
            claim.get("link"),
            claim.get("inverse_link"),
            is_rational="layout" in claim,
        )
        for facts in self.cases("standard_form_of"):
            written.require_standard_form(facts, made_from, formula, kind)
        yield (
            f"it is the standard form of the {original.kind} {original.label}, for decisions from {claim['lower']} to "
            f"{claim['upper']}. What follows is true of the standard form, and not of that {original.kind}"
        )

    def _verdict(self) -> Iterator[str]:
        verdict, witness = self.claimed["properness"], self.claimed.get("witness")
        if (verdict == IMPROPER) != (witness is not None):
            raise Rejected("a witness goes with the verdict 'improper', and with no other")
        if verdict == IMPROPER:
            yield self._lie(witness)
        elif verdict != UNDECIDED:
            if verdict != weakest({facts.prove() for facts in self.cases("properness")}):
                raise Rejected(f"the verdict on the rule is not '{verdict}'")
            yield f"properness is {verdict}" if verdict == NOT_APPLICABLE else verdict

    def _lie(self, witness: dict[str, Any]) -> str:
        values = {name: read_rational(value) for name, value in witness.get("parameters", {}).items()}
        names = [each.name for each in self.rule.parameters]
        if sorted(values) != names or not all(values[each.name] in each for each in self.rule.parameters):
            raise Rejected("the witness is not a member of the family")
        case = tuple(Parameter.fixed(name, values[name]) for name in names)
        with (member := self.facts(case_label(case), self.rule, case)).working():
            member.refute(read_rational(witness["belief"]), read_rational(witness["report"]))
        where = f" when {case_label(case)}" if self.rule.is_family else ""
        return f"improper{where}: believing {witness['belief']}, reporting {witness['report']} pays"

    def _members(self) -> Iterator[str]:
        if (claim := self.claimed.get("members")) is None:
            return
        unchecked = dict(claim)
        name, origin = self.boundary or ("", None)
        caveat = f", with {name} measured from {text(origin)}" if origin else ""
        for facts in self.cases("members"):
            verdict = unchecked.pop(label := case_label(facts.case))
            if verdict == IMPROPER:
                facts.flaw()
            elif verdict != UNDECIDED and facts.prove() != verdict:
                raise Rejected(f"the verdict when {label} is not '{verdict}'")
            if verdict != UNDECIDED:
                if origin:
                    facts.kernel.constant(text(substitute(origin, facts.values)))  # This proves the boundary finite.
                yield f"{verdict} whenever {label}{caveat}"
        if unchecked:
            raise Rejected(f"{min(unchecked)} is not a case of this family")

    def _symmetry(self) -> Iterator[str]:
        if (symmetry := self.claimed.get("symmetry")) is not None:
            if {facts.symmetry for facts in self.cases("symmetry")} != {symmetry}:
                raise Rejected(f"the rule is not {symmetry}")
            yield symmetry

    def _numbers(self) -> Iterator[str]:
        for key, allowed in ("constants", names_in("constants", "factors")), ("ratios", names_in("ratios")):
            for name, claim in self.claimed.get(key, {}).items():
                if name not in allowed:
                    raise Rejected(f"{name!r} is not one of the {key}")
                for facts in self.cases(name):
                    self._number(facts, DECLARATIONS[name], claim)
                yield stated(name, claim)

    def _number(self, facts: Facts, constant: Declaration, claim: dict[str, Any]) -> None:
        try:
            check_number(facts, constant.bounds(facts), claim)
        except TooLarge:
            raise
        except Unproved as reason:
            raise Rejected(f"the claim about {constant.name} is not established: {reason}") from None
        if claim.get("source", source := constant.source_for(facts)) != source:
            raise Rejected(f"{constant.name} comes from {source}, and not from {claim['source']}")

    def _transforms(self) -> Iterator[str]:
        for name, formula in self.claimed.get("transforms", {}).items():
            if name not in TRANSFORMS:
                raise Rejected(f"{name!r} is not one of the transforms")
            if PARABOLA in [TRANSFORMS[name].check(facts, formula) for facts in self.cases(name)]:
                yield f"{name} may be taken as {formula}, which is at most the regret of the report 1/2"
            else:
                yield f"{name} = {formula}{TRANSFORMS[name].scope}"

    def _responses(self) -> Iterator[str]:
        if len(responses := self.claimed.get("responses", {})) > MAX_RESPONSES:
            raise Undecided(f"the certificate lists more than {MAX_RESPONSES} best reports")
        for belief, claim in responses.items():
            if claim.get("source") or not 0 <= read_rational(belief) <= 1:
                raise Rejected(f"the claim about the belief {belief} is malformed")
            for facts in self.cases("responses"):
                check_number(facts, facts.response_to(read_rational(belief)), claim)
            lower, upper = (claim[end] or claim["exact"] for end in ("lower", "upper"))
            yield f"every best report on the belief {belief} is between {lower} and {upper}"

    def _gaming(self) -> Iterator[str]:
        if (style := self.claimed.get("gaming")) is not None:
            for facts in self.cases("gaming"):
                facts.gamed_by(style)
            yield f"selfish forecasters {style}"
        # Where best reports tie, the figures above depend on the choice among them, so it has to be stated.
        own = [facts for label, facts in self.made.items() if label.partition(": ")[0] != DECISIONS]
        chosen = any("response" in facts.kernel.evidence for facts in own)
        if (chosen and not self.rule.reports) or "best_response" in self.claimed:
            for facts in self.cases("best_response"):
                response = facts.selfish[0]
                if facts.verdict != IMPROPER or facts.kernel.evidence["response"] != self.claimed.get("best_response"):
                    raise Rejected("the best response is not the one stated")
                beliefs = [f"a belief {span}" for span in response.spans]
                beliefs += [f"the belief {text(row.belief)}" for row in response.points]
                for belief, row in zip(beliefs, response.pieces + response.points, strict=True):
                    yield f"for {belief}, no report beats {text(row.report)}, the selfish choice here"

    def _single(self, claim: str) -> Iterator[Facts]:
        """Yield the one case of a single rule if the certificate makes this claim, and otherwise nothing."""
        if claim in self.claimed:
            if self.rule.is_family:
                raise Rejected(f"{claim} is claimed only of a single rule")
            yield from self.cases(claim)

    def _gain(self) -> Iterator[str]:
        for name, derive in ("largest_gain", gain.largest_gain), ("range", gain.value_range):
            for facts in self._single(name):
                yield _unsourced(facts, name.replace("_", " "), derive(facts), self.claimed[name])

    def _sandbagging(self) -> Iterator[str]:
        for facts in self._single("sandbagging"):
            found, claim = sandbagging(facts), self.claimed["sandbagging"]
            if found and claim:
                name = "accuracy below which failing on purpose pays"
                yield _unsourced(facts, name, found.accuracy, claim["accuracy"])
                yield _unsourced(facts, "least bonus that cures it", found.bonus, claim["bonus"])
            elif found or claim:
                raise Rejected(f"failing on purpose {'pays' if found else 'never pays'}")
            else:
                yield "failing on purpose never pays"

    def _best_reports(self) -> Iterator[str]:
        for facts in self._single("best_reports"):
            spans = [(row.report, choices.where_best(facts.kernel, row, facts.best).beliefs) for row in facts.listed]
            best, claims = {report: span for report, span in spans if span}, self.claimed["best_reports"]
            if not best or Counter(parse(claim["report"]) for claim in claims) != Counter(list(best)):
                raise Rejected("those are not the reports that are best on more than one belief")
            for claim in claims:
                lower, upper = best[parse(claim["report"])]
                for end, side, belief in ("from", "lower", lower), ("to", "upper", upper):
                    name = f"{side} end of the beliefs on which {claim['report']} is best"
                    yield _unsourced(facts, name, Bounds.exactly(belief), claim[end])


def all_of(family: Iterable[Case]) -> list[Case]:
    """Return every case of a family. Too many leave the check undecided, so that none is ever skipped."""
    if len(listed := list(islice(family, MAX_CASES + 1))) > MAX_CASES:
        raise Undecided(f"the family is split into more than {MAX_CASES} cases")
    return listed


def require_examples(claims: dict[str, Any], verdict: str, refuted: str, not_strict: str) -> None:
    """Require a witness just if the verdict is `refuted`, and a tie just if it is `not_strict`."""
    if ("witness" in claims, "tie" in claims) != (verdict == refuted, verdict == not_strict):
        raise Rejected(
            f"a witness goes with the verdict '{refuted}', a tie with '{not_strict}', and neither with any other"
        )


def decisions_label(rule: Rule, case: Case) -> str:
    """Return the label of the evidence about one case of the loss that a standard form was made from."""
    return f"{DECISIONS}: {case_label(case)}" if rule.is_family else DECISIONS


def _unsourced(facts: Facts, name: str, bounds: Bounds | None, claim: dict[str, Any]) -> str:
    """Check a number that cites no paper, and return it in words."""
    if claim.get("source"):
        raise Rejected(f"the {name} has no source")
    check_number(facts, bounds, claim)
    return stated(name, claim)


def stated(name: str, claim: dict[str, Any]) -> str:
    """Return a claimed number in words: its closed form if it has one, and otherwise its ends."""
    return f"{name} = {claim['exact']}" if claim["exact"] else f"{claim['lower']} <= {name} <= {claim['upper']}"


def read_rule(stored: dict[str, Any]) -> Rule:
    """Read a certificate's rule. If it bears a catalogue name, its formula must be the catalogue's."""
    rule = Rule.from_json(stored)
    if rule.name != stored.get("name"):
        raise Rejected(f"the formula is not that of {stored['name']}")
    return rule


def read_member(parameters: Case, example: dict[str, Any]) -> Case:
    """Return the member of a family that an example is about. Its `parameters` give a value within each range."""
    values = {name: read_rational(x) for name, x in example.get("parameters", {}).items()}
    ranges = {each.name: each for each in parameters if each.is_range}
    if values.keys() != ranges.keys() or not all(values[name] in ranges[name] for name in ranges):
        raise Rejected("a witness or a tie is not for a member of the family")
    return tuple(Parameter.fixed(each.name, values[each.name]) if each.is_range else each for each in parameters)


def read_rational(written: str) -> fmpq:
    if (term := parse(written, [])).op != "num":
        raise Rejected(f"{written!r} is not a rational number")
    return term.value
