"""The constants of a binary rule. Each is declared once, here, with its derivation and the words that go with it.

Audits, tables, certificates and written proofs all go through `DECLARATIONS`, so a constant that is added to it appears
in each. Only `derive` and `source` matter to `check`. The other fields are for reports.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from decimal import ROUND_CEILING, ROUND_FLOOR
from enum import Enum, auto
from typing import Any, Literal

from ...symbolic.terms import HALF, ONE, Term
from . import weight
from .bounds import Bounds, certified_supremum, either, larger
from .facts import Facts
from .gaps import SYMMETRIC, Gaps
from .ratios import LEARNERS, Ratios
from .shape import IMPROPER

Group = Literal["constants", "ratios", "factors", "tables only"]


class Notation(Enum):
    """A set of symbols that a written proof defines once, for all the constants that use it."""

    NORMALISED_SCORE = auto()
    ENVELOPES = auto()
    RATIOS = auto()
    THRESHOLD = auto()


@dataclass(frozen=True, kw_only=True)
class Declaration:
    """A declaration is all that is said of one constant.

    In its LaTeX, an @ marks a letter that a rule's parameter might also use.
    """

    name: str  # as JSON, `Audit.constant` and `--columns` spell it
    title: str  # in a few plain words
    symbol: str  # in plain text
    latex: str  # the symbol again
    source: str  # the result that it comes from. Certificates hold these words.
    rounding: str  # ROUND_CEILING if bounds stay true when it is overstated, and ROUND_FLOOR if when understated
    derive: Callable[[Facts], Bounds | None]  # None means that the constant does not apply to the rule.
    method: str  # how its value is proved, in one line
    explanation: str  # for a written proof: what it is. This defines its symbol, unless `notation` does.
    needs_properness: bool  # An improper rule, or a family with an improper member, does not have it.
    notation: tuple[Notation, ...] = ()
    suprema: Mapping[str, str] = field(default_factory=dict)  # by the name of its evidence: each function, in LaTeX
    infima: Mapping[str, str] = field(default_factory=dict)  # the same, for those that are bounded from below
    feeds: str = ""  # the regret bound in which it appears, in plain text
    group: Group = "constants"
    is_headline: bool = True  # The text of an audit shows only these. Its page and JSON show all.

    def __post_init__(self) -> None:
        required = "name", "title", "symbol", "latex", "source", "method", "explanation"
        if blank := [part for part in required if not getattr(self, part)]:
            raise TypeError(f"the constant {self.name!r} is declared without its {blank[0]}")
        if self.rounding not in (ROUND_CEILING, ROUND_FLOOR):
            raise TypeError(f"the constant {self.name!r} must be rounded by ROUND_CEILING or ROUND_FLOOR")

    @property
    def caption(self) -> str:
        """The title and the symbol together, such as "mixability κ*"."""
        return self.title if self.symbol in self.title.split() else f"{self.title} {self.symbol}"

    def bounds(self, facts: Facts) -> Bounds | None:
        """Return proved bounds on the constant, or None if this rule does not have it."""
        if facts.reports:  # The papers' constants are for rules that allow every report.
            return None
        # Constants for selfish experts are derived for single rules only, so a range of parameters must be proper.
        if (self.needs_properness or facts.kernel.ranges) and facts.prove() == IMPROPER:
            return None
        return self.derive(facts)

    def source_for(self, facts: Facts) -> str:
        """Return the source to cite for this rule. The paper has several lower bounds, so say which applies."""
        if self.derive is _paper_lower_bound and not facts.is_of_a_family and facts.paper_bound:
            return f"{self.source}, {facts.paper_bound.source}"
        return self.source


def _paper_lower_bound(facts: Facts) -> Bounds | None:
    return Bounds.exactly(facts.paper_bound.value) if facts.paper_bound else None


def _worst_shift(facts: Facts) -> Bounds | None:
    """Return sup |ρ(b) − b|, where ρ is the best response to an improper rule."""
    if facts.verdict != IMPROPER:
        return None
    kernel, response = facts.kernel, facts.response_on_every_belief
    high = certified_supremum(kernel, "lean high", response, lambda row: (row.report - row.belief, ONE))
    low = certified_supremum(kernel, "lean low", response, lambda row: (row.belief - row.report, ONE))
    return either(kernel, larger, high, low)


_RS, _HERE = "Roughgarden and Schrijvers", "derived here"
_BY_VALUES = "exact values of the rule"
_BY_EXTREMUM = "a point that attains or nears it and an inequality over [0, 1], or else a jump"
_BY_ENVELOPE = "a chord above the convex envelope, and a supporting line below it"
MEANING_OF_MIXABILITY = (
    r"Let $@\kappa^*$ be the supremum of the $@\kappa$ for which the loss is $@\kappa$-mixable: for any weighted mean "
    r"of $\exp(-@\kappa\,\ell)$ over reports, one report reaches at least that mean under every outcome."
)
BINARY_MIXABILITY = (
    r"a binary rule's constant is $1/\sup p(1-p)\,@w(p)$, unless a jump makes it 0. "
    "A jump that only charges more for a certain report that is wrong does not count."
)
MEANING_OF_EXP_CONCAVITY = (
    r"Let $@\alpha^*$ be the supremum of the $@\alpha > 0$ for which $\exp(-@\alpha\,\ell)$ is concave in the report "
    "under every outcome, or 0 if there is none."
)
BINARY_EXP_CONCAVITY = (
    r"a binary rule's constant is the infimum of $\ell_r''/(\ell_r')^2$ over both outcomes and the pieces, or 0 if "
    r"that is negative. A jump in $@w$ also makes it 0. So does one in a loss, unless it is upward at 0 or 1."
)
# Each majority learner: how its C is proved, what it predicts, and its C as a formula.
_LEARNERS = {
    "wm": (_BY_ENVELOPE, "1 if the mean report is at least $1/2$, and otherwise 0", r"1/\mathsf{v}(1/2)"),
    "rwm": (_BY_EXTREMUM, "the mean report", r"\sup_{@s} @s/\mathsf{v}(@s)"),
    "theta-rwm": (
        _BY_ENVELOPE,
        r"the mean report, rounded if it is within $@\theta^*$ of 0 or 1",
        r"\max(@\theta^*/\mathsf{v}(@\theta^*),\ 1/\mathsf{v}(1 - @\theta^*))",
    ),
    "link-rwm": (
        _BY_ENVELOPE,
        "the best clipped linear function of the mean report",
        r"1/\min_{@s}(\mathsf{v}_0(@s) + \mathsf{v}_1(1 - @s))",
    ),
    "pooled-wm": (
        "the Bayes risk where the two losses cross",
        r"the outcome $r$ whose mean $\mathsf{u}_r$ is less",
        r"1/\sup \mathsf{L}",
    ),
    "pooled-rwm": (
        "the Bayes risk at 1/2",
        r"the mean of $\mathsf{u}_0$, over that of $\mathsf{u}_0 + \mathsf{u}_1$",
        r"1/(2\,\mathsf{L}(1/2))",
    ),
}


def _gap(name: str, title: str, symbol: str, latex: str, place: str, pick: Callable[[Gaps], Term]) -> Declaration:
    """Declare a constant that the paper reads off the normalised score. Those in γ are for symmetric rules only."""
    needs_symmetry = "γ" in symbol

    def derive(facts: Facts) -> Bounds | None:
        if facts.gaps is None or (needs_symmetry and facts.symmetry != SYMMETRIC):
            return None
        return Bounds.exactly(pick(facts.gaps))

    symmetric = r"The rule is symmetric (checked by machine), so let $@\gamma = @\mu$."
    return Declaration(
        name=name,
        title=title,
        symbol=symbol,
        latex=latex,
        source=f"{_RS}, {place}",
        rounding=ROUND_CEILING if name == "c" else ROUND_FLOOR,  # Lemma 25's bound falls as c rises.
        derive=derive,
        method=_BY_VALUES,
        explanation=symmetric if needs_symmetry else f"This is from their {place}.",
        needs_properness=True,
        notation=(Notation.NORMALISED_SCORE,),
    )


def _of_ratios(pick: Callable[[Ratios], Bounds | None], **parts: Any) -> Declaration:
    """Declare a constant behind the worst-case ratios. Any bounded rule has these, proper or not."""
    parts = {"source": _HERE, "notation": (Notation.ENVELOPES,), "is_headline": False, **parts}
    parts["needs_properness"] = False
    return Declaration(derive=lambda facts: pick(facts.ratios) if facts.ratios else None, **parts)


def _envelope(outcome: int) -> Declaration:
    return _of_ratios(
        lambda ratios: ratios.scaled(ratios.envelope(outcome, HALF)[0]),
        name=f"v{outcome}",
        title="envelope",
        symbol=f"v{'₀₁'[outcome]}(½)",
        latex=rf"\mathsf{{v}}_{outcome}(1/2)",
        rounding=ROUND_FLOOR,
        method=_BY_ENVELOPE,
        explanation=rf"This is the least mean of $\mathsf{{u}}_{outcome}$ over mixtures whose mean $@s$ is $1/2$.",
    )


def _of_learner(learner: str) -> tuple[Declaration, Declaration]:
    """Declare a learner's worst-case ratio B·C, and its C."""
    method, prediction, factor = _LEARNERS[learner]
    shared: dict[str, Any] = {
        "rounding": ROUND_CEILING,
        "method": method,
        "explanation": rf"This learner predicts {prediction}. On paper, $\mathsf{{C}} = {factor}$.",
        "notation": (Notation.ENVELOPES, Notation.RATIOS, *([Notation.THRESHOLD] if "theta" in factor else [])),
    }
    ratio = {"name": learner, "title": learner, "symbol": learner, "latex": r"\mathsf{B}\,\mathsf{C}"}
    ratio |= {"group": "ratios", "source": f"exact worst-case ratio B·C, {_HERE}"}
    own = {"name": f"C {learner}", "title": f"C for {learner}", "symbol": "C", "latex": r"\mathsf{C}"}
    return (
        _of_ratios(lambda ratios: ratios.ratio(learner), **ratio, **shared),
        _of_ratios(lambda ratios: ratios.scaled_factor(learner), group="factors", **own, **shared),
    )


GAPS = (
    _gap("gamma", "scoring rule gap", "γ", r"@\gamma", "Definition 18", lambda gaps: gaps.mu),
    _gap("mu", "semi-symmetric gap", "μ", r"@\mu", "Definition 22", lambda gaps: gaps.mu),
    _gap("c", "asymmetry", "c", r"\mathsf{c}", "Definition 24", lambda gaps: gaps.c),
    _gap("d", "asymmetry", "d", r"\mathsf{d}", "Definition 24", lambda gaps: gaps.d),
)
MIXABILITY = Declaration(
    name="mixability",
    title="mixability",
    symbol="κ*",
    latex=r"@\kappa^*",
    source="Vovk, Lemma 4 and Theorem 3",
    rounding=ROUND_FLOOR,
    derive=weight.mixability,
    method=_BY_EXTREMUM,
    explanation=f"{MEANING_OF_MIXABILITY} On paper, {BINARY_MIXABILITY}",
    needs_properness=True,
    suprema={"curvature": r"p(1-p)\,@w(p)"},
    feeds="A learner can keep its regret against n experts to ln(n)/κ*.",
)
EXP_CONCAVITY = Declaration(
    name="exp_concavity",
    title="exp-concavity",
    symbol="α*",
    latex=r"@\alpha^*",
    source="Kamalaruban, Williamson and Zhang, 2015",
    rounding=ROUND_FLOOR,
    derive=weight.exp_concavity,
    method=_BY_EXTREMUM,
    explanation=rf"{MEANING_OF_EXP_CONCAVITY} On paper, {BINARY_EXP_CONCAVITY}",
    needs_properness=True,
    infima={f"convexity {r}": rf"\ell_{r}''/(\ell_{r}')^2" for r in (0, 1)},
    feeds="The mean forecast, weighted by exp(−α*·loss), has regret at most ln(n)/α* against n experts.",
    is_headline=False,
)
STRONG_PROPERNESS = Declaration(
    name="strong_properness",
    title="strong properness",
    symbol="λ*",
    latex=r"@\lambda^*",
    source="Agarwal, 2014",
    rounding=ROUND_FLOOR,
    derive=weight.strong_properness,
    method=_BY_EXTREMUM,
    explanation=r"Let $@\lambda^*$ be the largest $@\lambda$ for which the report $p$ must expect to lose at least "
    r"$@\lambda\,(p - @b)^2/2$ more than the belief $@b$ does. On paper, it is the infimum of $@w$ over the pieces, "
    "since a jump only adds to that excess.",
    needs_properness=True,
    infima={"least weight": "@w(p)"},
    feeds="The mean squared distance from the true chances is at most 2/λ* times the excess loss.",
    is_headline=False,
)
LIPSCHITZ = Declaration(
    name="lipschitz",
    title="Lipschitz constant",
    symbol="G",
    latex=r"\mathsf{G}",
    source="Hazan, Agarwal and Kale, 2007",
    rounding=ROUND_CEILING,
    derive=weight.lipschitz,
    method=_BY_EXTREMUM,
    explanation=r"Let $\mathsf{G}$ be the least number with $|\ell_r(p) - \ell_r(@q)| \le \mathsf{G}\,|p - @q|$ for "
    r"all reports $p$ and $@q$, and both outcomes. On paper, it is the supremum of $\ell_0' = p\,@w$ and "
    r"$-\ell_1' = (1-p)\,@w$ over the pieces, if the losses are bounded and continuous. Otherwise it is infinite.",
    needs_properness=True,
    suprema={"steepness 0": r"p\,@w(p)", "steepness 1": r"(1-p)\,@w(p)"},
    feeds="If the loss is convex, gradient descent has regret at most G·√T in T rounds, against any fixed report.",
    is_headline=False,
)
_IN_ORDER = (
    *GAPS,
    Declaration(
        name="paper_lower_bound",
        title="lower bound on WM",
        symbol="WM",
        latex=r"\text{WM lower bound}",
        source=_RS,
        rounding=ROUND_FLOOR,
        derive=_paper_lower_bound,
        method=_BY_VALUES,
        explanation="Roughgarden and Schrijvers (2017) bound from below the worst-case ratio of Weighted Majority's "
        "loss to the best expert's. The checker only finds which result applies, and its value. Propriety's theorems "
        "prove each result in general. Applying one to this rule is on paper.",
        needs_properness=False,
        notation=(Notation.NORMALISED_SCORE,),
    ),
    replace(_gap("2+gamma", "2 + γ", "γ", r"2+@\gamma", "Table 1", lambda gaps: 2 + gaps.mu), group="tables only"),
    MIXABILITY,
    EXP_CONCAVITY,
    STRONG_PROPERNESS,
    LIPSCHITZ,
    Declaration(
        name="worst_shift",
        title="largest shift",
        symbol="|ρ(b) − b|",
        latex=r"\sup |@\rho(@b) - @b|",
        source=f"{_RS}, Definition 26",
        rounding=ROUND_CEILING,
        derive=_worst_shift,
        method=_BY_EXTREMUM,
        explanation=r"This is the furthest that the chosen best report $@\rho$ lies from the belief.",
        needs_properness=False,
        is_headline=False,
    ),
    _of_ratios(
        lambda ratios: ratios.scaled(ratios.slope),
        name="B",
        title="loss per unit of error",
        symbol="B",
        latex=r"\mathsf{B}",
        rounding=ROUND_CEILING,
        method=_BY_EXTREMUM,
        explanation=r"This is the most that $\mathsf{u}$ charges an expert for a unit of absolute error.",
    ),
    _envelope(0),
    _envelope(1),
    _of_ratios(
        Ratios.threshold,
        name="theta",
        title="best threshold",
        symbol="θ",
        latex=r"@\theta^*",
        rounding=ROUND_FLOOR,
        method=_BY_ENVELOPE,
        explanation="This is the threshold that gives theta-rwm its least ratio.",
        notation=(Notation.ENVELOPES, Notation.THRESHOLD),
    ),
    *(declaration for learner in LEARNERS for declaration in _of_learner(learner)),
)
DECLARATIONS = {declaration.name: declaration for declaration in _IN_ORDER}


def names_in(*groups: Group) -> list[str]:
    """Return the names of the constants in these groups, in the order in which they are shown."""
    return [name for name, declaration in DECLARATIONS.items() if declaration.group in groups]
