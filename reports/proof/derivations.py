"""The evidence for the constants of one case of a binary rule, in words. `binary_constants` defines the symbols."""

from collections.abc import Iterator
from typing import Any

from ...proofs.core import weight
from ...proofs.core.bounds import Bounds, Site, envelope, quotient_at
from ...proofs.core.constants import Declaration, Notation
from ...proofs.core.facts import Facts
from ...proofs.core.kernel import Goal
from ...proofs.core.ratios import LEARNERS, Ratios
from ...proofs.core.shape import IMPROPER, Shape, is_continuous
from ...symbolic.terms import HALF, INFINITY, ONE, ZERO, Term
from ..words import in_words
from .document import BY_MACHINE, Document, proved_goals
from .formulas import bracketed, equals, math, simplest
from .responses import has_closed_response

_V, _U = r"\mathsf{v}", r"\mathsf{u}"
_READ_OFF_THE_WEIGHT = "mixability", "exp_concavity", "lipschitz"  # and may be settled by a jump alone
# For each result of Roughgarden and Schrijvers: what the checker finds before it applies it, and the bound it gives.
_LOWER_BOUNDS = {
    "Lemma 20": ("The rule is strictly proper and symmetric", r"$2 + 1/\lceil 1/@\mu \rceil$"),
    "Lemma 23": ("The rule is strictly proper and semi-symmetric", r"$2 + 1/\lceil 1/@\mu \rceil$"),
    "Lemma 25": (
        r"The rule is strictly proper and not semi-symmetric, and $\mathsf{c} > \mathsf{d}$",
        r"$2 + \max((1 - \mathsf{c})/(2\mathsf{c}),\ \mathsf{d}/(4 - 4\mathsf{d}))$",
    ),
    "Lemma 28": (
        r"There is a range of beliefs over which $@\rho$ does not rise",
        "2 plus the width of such a range. That is proved for monotone learners only, of which WM is one",
    ),
    "Proposition 29": (
        r"The function $@\rho$ is continuous and rises, but does not cross $1/2$ at the belief $1/2$",
        "2 plus the distance from $1/2$ of the belief at which it does, or infinity if there is none",
    ),
    "Theorem 30": (
        r"The function $@\rho$ is continuous and rises, and $@\rho(1/2) = 1/2$. On the widest range of its values that "
        "is centred on $1/2$, the rule is semi-symmetric",
        "Lemma 23's bound for that range of reports, once its missing 2 is added",
    ),
}


class Narrator:
    """Tells the derivations of one case's constants in turn.

    Each piece of evidence is put in words once, when a constant first needs it, and cites the lemmas behind it.
    """

    def __init__(self, document: Document, facts: Facts) -> None:
        self.document, self.facts, self.kernel = document, facts, facts.kernel
        if facts.verdict != IMPROPER:
            facts.prove()  # The lemmas for properness belong to the theorem's proof, and not to any constant.
        self._told = set(self.kernel.evidence)  # the names of the evidence that is already in words
        self._waiting: list[Goal] = []  # lemmas that are proved, and not yet cited
        self._has_scores = self._has_scale = False
        self._report = r"@\rho(p)" if facts.verdict == IMPROPER else "p"

    def sentences(self, constant: Declaration) -> Iterator[str]:
        """Yield the constant's derivation, up to the point where its value is stated."""
        name = constant.name
        bounds = constant.bounds(self.facts)
        if Notation.NORMALISED_SCORE in constant.notation:
            yield from self._scores()
        if Notation.ENVELOPES in constant.notation:
            yield from self._scale()
        if name == "paper_lower_bound" and self.facts.paper_bound:
            source = self.facts.paper_bound.source
            yield f"{_LOWER_BOUNDS[source][0]} ({BY_MACHINE}). Their {source} gives {_LOWER_BOUNDS[source][1]}."
        extrema = constant.suprema.keys() | constant.infima.keys()
        found = extrema & self.kernel.evidence.keys()
        if name in _READ_OFF_THE_WEIGHT and not found:
            yield f"{self._why_no_extremum(name)} ({BY_MACHINE})."
        elif name == "exp_concavity":
            yield f"Neither $@w$ nor a loss has such a jump ({BY_MACHINE})."
        elif name == "lipschitz":
            yield f"The losses are bounded and continuous ({BY_MACHINE})."
        yield from self._new_evidence(constant)
        is_settled = bounds in (Bounds.exactly(ZERO), Bounds.exactly(INFINITY))
        if name in _READ_OFF_THE_WEIGHT and 0 < len(found) < len(extrema) and not is_settled:
            yield f"The outcome 1 gives the same, since this binary loss is symmetric ({BY_MACHINE})."
        if name == "v1" and self.facts.ratios and self.facts.ratios.is_symmetric:
            yield "By symmetry it is the same."
        if name in LEARNERS and self.facts.ratios:
            yield self._factors(self.facts.ratios, name)

    def _why_no_extremum(self, name: str) -> str:
        """Say what settles a constant of the weight without a look at the pieces."""
        if name == "lipschitz":
            if not self.facts.shape.is_bounded:
                return "A loss is unbounded"
            is_smooth = is_continuous(self.kernel, self.facts.shape)
            return "The weight tends to infinity at 0 or 1" if is_smooth else "A loss jumps"
        if weight.has_jump_that_counts(self.facts):
            return "The loss has a jump that counts"
        return "The weight jumps" if weight.weight_jumps(self.facts) else "The losses are constant on the pieces"

    def _value(self, term: Term) -> str:
        return simplest(self.kernel, term)

    def _checked(self) -> str:
        """Return the mark of a checked step, with the lemmas that have been proved since the last."""
        goals, self._waiting = self._waiting, []
        return self.document.cite(self.kernel, goals)

    def _scores(self) -> Iterator[str]:
        """Give the normalised score at 0, 1/2 and 1, the first time that a constant needs it."""
        if self._has_scores or not (gaps := self.facts.gaps):
            return
        self._has_scores, values = True, []
        for x in ZERO, HALF, ONE:
            scores = [
                self._value((gaps.worst - loss) / gaps.scale) for loss in self.facts.shape.at(self.kernel, x).losses
            ]
            values.append(rf"$\left({scores[0]},\ {scores[1]}\right)$")
        yield rf"At 0, $1/2$ and 1, the pair $(\mathsf{{f}}_0, \mathsf{{f}}_1)$ is {in_words(values)}."

    def _scale(self) -> Iterator[str]:
        """Give the scale Λ, the first time that a constant needs it."""
        if self._has_scale or not (ratios := self.facts.ratios):
            return
        self._has_scale = True
        yield rf"Here $\Lambda = {self._value(ratios.largest)}$."
        if ratios.is_symmetric:
            yield f"The rule is symmetric ({BY_MACHINE}), so $r = 0$ is enough."

    def _factors(self, ratios: Ratios, learner: str) -> str:
        if (factor := ratios.scaled_factor(learner)).lower is INFINITY:
            return r"Here $\mathsf{C} = \infty$, and $\mathsf{B} > 0$."
        slope = ratios.scaled(ratios.slope)
        return rf"Here $\mathsf{{B}} {equals(self.kernel, slope)}$ and $\mathsf{{C}} {equals(self.kernel, factor)}$."

    def _new_evidence(self, constant: Declaration) -> Iterator[str]:
        goals = {goal.name: goal for goal in proved_goals(self.kernel)}
        for name, evidence in list(self.kernel.evidence.items()):
            if name in self._told:
                continue
            self._told.add(name)
            if name in goals:
                self._waiting.append(goals[name])
            else:
                yield from self._in_words(constant, name, evidence)
        if self._waiting:
            yield f"Comparing these values needs some further signs {self._checked()}."

    def _in_words(self, constant: Declaration, name: str, evidence: Any) -> Iterator[str]:
        """Word one piece of evidence. If it has no words this raises, since the proof would have a gap."""
        topic, (context, bounds) = name.partition(" ")[0], self.kernel.established[name]
        if name in constant.suprema:
            yield self._supremum(constant.suprema[name], context[0], evidence, bounds)
        elif name in constant.infima:
            yield self.infimum(constant.infima[name], name)
        elif topic == "lean":
            report, belief = (r"@\rho(p)", "p") if has_closed_response(self.facts) else ("p", r"@\beta(p)")
            shift = f"{report} - {belief}" if name == "lean high" else f"{belief} - {report}"
            yield self._supremum(shift, context[0], evidence, bounds)
        elif topic in ("B", "rwm", "envelope", "theta", "link", "peak") and (ratios := self.facts.ratios):
            yield from self._about_ratios(ratios, name, evidence)
        else:
            raise LookupError(f"the declaration of {constant.name} has no words for its evidence {name!r}")

    def _about_ratios(self, ratios: Ratios, name: str, evidence: Any) -> Iterator[str]:
        kernel, (topic, _, rest), largest = self.kernel, name.partition(" "), Bounds.exactly(ratios.largest)
        r, found = int(rest[:1] or 0), kernel.established[name].conclusion
        if topic == "B":
            yield self._supremum(f"{_U}_{r}(p)/{_distance('p', r)}", ratios.shape, evidence, ratios.scaled(found))
        elif topic == "rwm":
            bounds = found.times(kernel, largest)
            yield self._supremum(f"{_distance(self._report, r)}/{_U}_{r}(p)", ratios.shape, evidence, bounds)
        elif topic == "envelope":
            yield self._support(ratios, r, kernel.constant(rest.partition(" at ")[2]), evidence)
        elif topic == "theta":
            theta = kernel.constant(evidence["theta"])
            first, second = (equals(kernel, each.times(kernel, largest)) for each in ratios.theta_terms(theta))
            yield (
                rf"At $@\theta = {self._value(theta)}$, $@\theta/{_V}(@\theta) {first}$ and "
                rf"$1/{_V}(1 - @\theta) {second}$ {self._checked()}. Their value at the crossing lies between those."
            )
        elif topic == "link":
            mean = kernel.constant(evidence["mean"])
            yield self._support(ratios, 0, mean, evidence["envelopes"][0])
            if ratios.is_symmetric and mean is HALF and evidence["envelopes"][0] == evidence["envelopes"][1]:
                yield "By symmetry the outcome 1 has the same line."
            else:
                yield self._support(ratios, 1, 1 - mean, evidence["envelopes"][1])
            yield (
                "The two lines have one slope, so the sum of those two heights bounds "
                rf"${_V}_0(@s) + {_V}_1(1 - @s)$ below for every $@s$ (on paper)."
            )
        else:
            places = self._places(ratios.shape, evidence["chord"])
            where = f"At {places[0]}" if len(places) == 1 else f"For a mixture of {in_words(places)}"
            peak = equals(kernel, ratios.scaled_factor("pooled-wm").reciprocal(kernel))
            yield (
                rf"{where}, ${_U}_0 = {_U}_1$ {self._checked()}. By properness $\mathsf{{L}}$ is nowhere above that "
                rf"common value (on paper). With its value at {places[0]}, that gives $\sup \mathsf{{L}} {peak}$."
            )

    def _supremum(self, quantity: str, shape: Shape, evidence: Any, bounds: Bounds) -> str:
        place = self._place(shape, evidence["site"])
        if bounds.lower is INFINITY:
            return f"The function ${quantity}$ is infinite at {place} {self._checked()}."
        ceiling = rf"Everywhere ${quantity} \le {self._value(bounds.upper)}$"
        if evidence["ceiling"] is None:
            return f"{ceiling}, with equality at {place} {self._checked()}."
        if bounds.lower is ZERO:  # `Bounds` gives 0 in place of a value that may be below it.
            return f"{ceiling} {self._checked()}."
        return f"{ceiling}, and it is at least ${self._value(bounds.lower)}$ at {place} {self._checked()}."

    def infimum(self, quantity: str, name: str) -> str:
        """Word the evidence of this name, which bounds the quantity from below or shows that it is not positive."""
        evidence, ((shape, negated), bounds) = self.kernel.evidence[name], self.kernel.established[name]
        place = self._place(shape, evidence["site"])
        if "ceiling" not in evidence:
            value = -quotient_at(self.kernel, shape, negated, evidence["site"])
            is_negative = bounds.upper is ZERO and self.kernel.compare(value, ZERO)
            reached = "is negative" if is_negative else f"is ${self._value(value)}$"
            return f"The function ${quantity}$ {reached} at {place} {self._checked()}."
        floor = rf"Everywhere ${quantity} \ge {self._value(bounds.lower)}$"
        if evidence["ceiling"] is None:
            return f"{floor}, with equality at {place} {self._checked()}."
        return f"{floor}, and it is at most ${self._value(bounds.upper)}$ at {place} {self._checked()}."

    def _support(self, ratios: Ratios, r: int, s: Term, evidence: Any) -> str:
        """Word the bounds on an envelope at s: a chord bounds it above, and a line under the whole curve below."""
        bounds, slope = envelope(self.kernel, ratios.views[r], s, evidence)
        lower, upper, rise = (self._value(x / ratios.largest) for x in (bounds.lower, bounds.upper, slope))
        places = self._places(ratios.shape, evidence["chord"])
        source = f"The value at {places[0]}" if len(places) == 1 else f"The chord between {in_words(places)}"
        line = lower
        if slope is not ZERO:
            line += (
                rf" + {bracketed(rise)} \cdot \left({_distance(self._report, r)} - {bracketed(self._value(s))}\right)"
            )
        return (
            rf"{source} shows that ${_V}_{r}({self._value(s)}) \le {upper}$, and a line bounds it below: "
            rf"everywhere ${_U}_{r}(p) \ge {line}$ {self._checked()}."
        )

    def _places(self, shape: Shape, chord: list[Site]) -> list[str]:
        return [self._place(shape, site) for site in (chord[:1] if chord[0] == chord[1] else chord)]

    def _place(self, shape: Shape, site: Site) -> str:
        if "cut" in site:
            return f"$p = {math(shape.cuts[site['cut']])}$"
        span = shape.spans[site["piece"]]
        point = span.snap(self.kernel, self.kernel.constant(site["p"]))
        if point in span:
            return rf"the limit $p \to {{{bracketed(self._value(point))}}}^{'+' if point is span.lower else '-'}$"
        return f"$p = {self._value(point)}$"


def _distance(report: str, outcome: int) -> str:
    return f"(1 - {report})" if outcome else report
