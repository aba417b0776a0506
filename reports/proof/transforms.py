"""The canonical link, the divergence and the surrogate regret of a binary rule, in a written proof."""

from ...proofs.audit import Audit
from ...proofs.core.certificate import Checker
from ...proofs.core.transforms import ABOVE, BELOW, EITHER, PARABOLA, TRANSFORMS, Transform
from ...symbolic.parameters import merged, variable
from ...symbolic.parser import parse
from ...symbolic.printer import text
from ..tex import width
from ..words import in_words
from .document import Document, new_goals
from .formulas import WIDEST, is_too_wide, math, when

_CONVEX = "It is convex, since the Bayes risk is concave, and its limit at 1 is at most the excess there (on paper)."
# For each thing that a formula can be shown to be: what the checker establishes, and what follows on paper.
_SHOWN = {
    "": ("The formula below is that function", ""),
    EITHER: (r"For $@x < 1$, the formula below is that excess loss on both beliefs", _CONVEX),
    ABOVE: (
        r"For $@x < 1$, the formula is that excess on $(1 + @x)/2$, and at most that on $(1 - @x)/2$",
        _CONVEX,
    ),
    BELOW: (
        r"For $@x < 1$, the formula is that excess on $(1 - @x)/2$, and at most that on $(1 + @x)/2$",
        _CONVEX,
    ),
    PARABOLA: (
        r"The formula below is $@\lambda\,@x^2/8$, where $0 \le @\lambda \le @w$ on every piece",
        r"A report at the distance $@x/2$ from the belief expects to lose at least that much more (on paper).",
    ),
}


def write_transforms(document: Document, checker: Checker, audit: Audit, names: list[str]) -> None:
    """Write each of the named transforms that the certificate claims."""
    claimed = {name: formula for name, formula in checker.claimed.get("transforms", {}).items() if name in names}
    if not claimed:
        return
    document.heading("Functions made from the loss")
    document.say("Where a formula in one variable has no value at 0 or 1, it takes its limit.")
    for name, formula in claimed.items():
        _write_transform(document, checker, TRANSFORMS[name], formula)
    if undecided := [f"the {TRANSFORMS[name].title}" for name in audit.undecided_among(names)]:
        document.say(f"No formula is certified for {in_words(undecided)}.")


def _write_transform(document: Document, checker: Checker, transform: Transform, formula: str) -> None:
    reasons = {}
    for facts in checker.cases(transform.name):
        facts.prove()  # The lemmas for properness belong to the theorem's proof.
        with new_goals(facts.kernel) as goals:
            checked, on_paper = _SHOWN[transform.check(facts, formula)]
        reasons[facts.case] = f"{checked} {document.cite(facts.kernel, goals)}. {on_paper}".strip()
    different, label = list(dict.fromkeys(reasons.values())), f"The {transform.title}."
    opening = f"{transform.explanation} See {transform.source.replace('; ', ', and ')}."
    if len(different) == 1:
        document.say(opening, *different, label=label)
    else:
        document.say(opening, label=label)
        for reason in different:
            document.say(f"Case ${when(*merged(x for x, own in reasons.items() if own == reason))}$:", reason)
    term = parse(formula)
    # A variable that was renamed to avoid a parameter gets its own letter back, which the document marks with a tilde.
    renamed = {own: letter for letter in "bx" if (own := variable(letter, checker.rule.parameters)).name != letter}
    written = math(term)
    for own, letter in renamed.items():
        written = written.replace(math(own), f"@{letter}")
    line = f"{transform.latex} = {written}"
    if is_too_wide(written) or (written.startswith(r"\frac") and width(line) > WIDEST):  # TeX can break neither.
        document.verbatim(f"{transform.title} = {text(term)}")
    else:
        document.display(line)
