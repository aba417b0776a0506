"""Strong properness and exp-concavity over K outcomes: an edge bounds each above, and the rule's parts below."""

from collections.abc import Iterator
from typing import Any

from ...proofs.categories.core.convexity import OVER_THE_SIMPLEX, Combined, OfPart
from ...proofs.categories.core.parts import Proved
from ...proofs.categories.core.simplex import Simplex
from ...proofs.core.constants import BINARY_EXP_CONCAVITY, MEANING_OF_EXP_CONCAVITY, STRONG_PROPERNESS, Declaration
from ...proofs.core.facts import case_label
from ...symbolic.terms import INFINITY
from ..words import in_words
from .arguments import ADDING_RATES, EUCLIDEAN_SLOPES, RATE_OF_A_SUM, RUNNING_SUMS, STRONG_MERGING, Argument
from .binary_constants import use_of
from .document import BY_MACHINE, MOST_WRITTEN, Document
from .formulas import equals, simplest, when
from .mixability import on_an_edge

_ON_AN_EDGE = (
    r"On an edge of the simplex the rule is a binary one. Let $\ell_0$ and $\ell_1$ be its losses, let $r$ be 0 or 1, "
    r"and let $@w = \ell_0' - \ell_1'$ be its weight."
)
_STRONG = (
    r"Let $@\lambda^*$ be the largest $@\lambda$ for which the report $p$ must expect to lose at least "
    r"$@\lambda\,\|p - @b\|^2/2$ more than the belief $@b$ does, in the Euclidean norm.",
    _ON_AN_EDGE,
    r"Two probabilities move there, so the edge's constant is half the infimum of $@w$. "
    "It is at least the whole rule's (on paper).",
)
_EXP = (
    MEANING_OF_EXP_CONCAVITY,
    _ON_AN_EDGE,
    f"Its constant is at least the whole rule's. On paper, {BINARY_EXP_CONCAVITY}",
)
_IS_AN_EDGE = "is its own edge, since there are two outcomes", None
# For each argument that the core may use on a part: what it checks, and the general argument that finishes the step.
# FIRST, SECOND and EACH stand for the figures that the argument starts from.
_FOR_STRONG: dict[str, tuple[str, Argument | None]] = {
    "edge": _IS_AN_EDGE,
    "merged": (
        r"has alike summands. Let $@\lambda$ be the constant of its edges. "
        r"With a summand's weight as $@w$, $p\,(@w(p) - @\lambda)$ never rises",
        STRONG_MERGING,
    ),
    "alike": (
        "has alike summands. The infimum of their weight bounds its constant below. The limit of that weight at 0 "
        "bounds it above, since two probabilities can be small together. Both are found as for a binary rule",
        None,
    ),
    "summands": ("is a sum of binary rules in the $p_i$, each with a weight of at least FIRST", None),
    "running": ("is a sum of binary rules in the $P_i$, each with a weight of at least FIRST", RUNNING_SUMS),
    "slopes": (
        r"has cross slopes that are $p_i\,p_{@j}$ times a function of $@S$, whose least value is FIRST, at $@S = 1$",
        EUCLIDEAN_SLOPES,
    ),
}
_FOR_EXP: dict[str, tuple[str, Argument | None]] = {
    "edge": _IS_AN_EDGE,
    "running": (
        "has $K - 1$ alike summands, and on that edge each of them runs over the whole of $[0, 1]$",
        ADDING_RATES,
    ),
    "summands": ("is a sum of binary rules, whose constants are at least EACH", ADDING_RATES),
    "alike": (
        r"has alike summands. Let $@g_r(p) = @h_r'(p) - @h_0'(0)$. Wherever their divisors are not 0, "
        r"$p\,@g_0'/@g_0^2$ is at least FIRST, and $@g_1'/@g_1^2$ is at least SECOND. Since $\sum_i p_i = 1$, the "
        r"reciprocals of those two add up to a bound on the sum of $@g^2/@g'$ over the summands",
        RATE_OF_A_SUM,
    ),
}


def write_convexity(document: Document, constant: Declaration, parts: dict[Simplex, list[Proved]], plans: Any) -> None:
    """Write the section on one constant. `parts` holds the rule's proved parts, for each case of its parameters."""
    document.heading(constant.title.capitalize())
    document.say(*(_STRONG if constant is STRONG_PROPERNESS else _EXP), use_of(constant))
    for simplex, proved in parts.items():
        with simplex.working(), document.case(f"Case ${when(simplex.case)}$." if len(parts) > 1 else ""):
            found = OVER_THE_SIMPLEX[constant.name](simplex, plans[case_label(simplex.case)], proved)
            document.say(*_from_above(document, constant, simplex, found))
            document.say(*_from_below(document, constant, simplex, found))


def _from_above(document: Document, constant: Declaration, simplex: Simplex, found: Combined) -> Iterator[str]:
    with simplex.workshop.binary(found.edge, simplex.ranges) as edge:
        yield from on_an_edge(document, constant, edge)
    yield rf"So ${constant.latex} \le {simplest(simplex.kernel, found.on_edge.upper)}$."


def _from_below(document: Document, constant: Declaration, simplex: Simplex, found: Combined) -> Iterator[str]:
    is_strong = constant is STRONG_PROPERNESS
    for count, part in enumerate(found.parts, 1):
        subject = f"Part {count}" if len(found.parts) > 1 else "The rule"
        if part.argument:
            checked, argument = (_FOR_STRONG if is_strong else _FOR_EXP)[part.argument]
            by = document.on_paper(argument) if argument else "(on paper)"
            yield f"{subject} {_with_figures(checked, simplex, part)} ({BY_MACHINE})."
            yield f"So its constant {_value(simplex, part)} {by}."
        else:
            yield f"{subject} is proper, so its constant is at least 0."
    if len(found.parts) > 1 and is_strong:
        yield "The rule's constant is at least the sum of those (on paper)."
    elif len(found.parts) > 1:
        yield f"The reciprocal of the rule's constant is at most the sum of theirs {document.on_paper(ADDING_RATES)}."
    yield f"So ${constant.latex} {equals(simplex.kernel, found.bounds)}$."


def _with_figures(words: str, simplex: Simplex, part: OfPart) -> str:
    figures = [f"${simplest(simplex.kernel, x)}$" for x in part.figures[:MOST_WRITTEN]]
    for place, figure in zip(("FIRST", "SECOND"), figures, strict=False):
        words = words.replace(place, figure)
    return words.replace("EACH", in_words([*figures, "so on"] if len(part.figures) > MOST_WRITTEN else figures or [""]))


def _value(simplex: Simplex, part: OfPart) -> str:
    lower, upper = (simplest(simplex.kernel, end) for end in (part.bounds.lower, part.bounds.upper))
    if lower == upper:
        return f"is ${lower}$"
    return f"is at least ${lower}$" if part.bounds.upper is INFINITY else f"is from ${lower}$ to ${upper}$"
