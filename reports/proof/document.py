"""A document whose paragraphs hold only our own words and `$mathematics$`, and so serve both LaTeX and Markdown."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from ...proofs.constant import fraction
from ...proofs.core.enclosure import evaluate, rational
from ...proofs.core.facts import Case
from ...proofs.core.kernel import UNIT, Goal, Kernel, Span
from ...proofs.search.forms import closed_form
from ...symbolic.bridge import to_sympy
from ...symbolic.parameters import condition
from ...symbolic.printer import text
from ...symbolic.terms import Term, symbol
from ..audit_lead import in_words
from ..audit_text import printable
from ..tex import breaking, cut_short, typeset, width

WIDEST, LONGEST, LONGEST_NUMBER = 95, 900, 60  # characters that show in a line, in one formula, and in a constant
_METHODS = {
    "z3": "decided by z3",
    "enclosures": "checked by interval enclosures",
    "slopes": "by the sign of its derivative",
}
_AT_LEAST = r"\ge"
_CUT_SHORT = "A decimal that ends in dots is cut short. The proof uses the exact number, which is in the certificate."
_PREAMBLE = r"""\documentclass{article}
\usepackage[a4paper,margin=25mm]{geometry}
\usepackage{amsmath}
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex}
\sloppy
\begin{document}"""


class Block(NamedTuple):
    kind: Literal["heading", "paragraph", "display", "verbatim"]  # Only the last may hold a user's text.
    content: str
    label: str = ""


class Document:
    def __init__(self, taken: Iterable[str]) -> None:
        self._taken, self._blocks, self._last_case = set(taken), list[Block](), list[Block]()
        self._lemmas: dict[tuple[str, str], int] = {}  # numbered, by statement and method

    def heading(self, words: str) -> None:
        self._blocks.append(Block("heading", words))

    def say(self, *sentences: str, label: str = "") -> None:
        self._blocks.append(Block("paragraph", " ".join(filter(None, sentences)), label))

    def display(self, *formulas: str) -> None:
        """Side by side if they fit."""
        together = r", \qquad ".join(formulas)
        self._blocks += [Block("display", x) for x in ([together] if width(together) <= WIDEST else formulas)]

    def verbatim(self, typed: str) -> None:
        self._blocks.append(Block("verbatim", printable(" ".join(typed.split()))))

    def letter(self, name: str) -> str:
        """One of our own, kept apart from a parameter of that name."""
        return rf"\tilde{{{name}}}" if name in self._taken else name

    def lemma(self, statement: str, method: str) -> int:
        return self._lemmas.setdefault((statement, method), len(self._lemmas) + 1)

    @contextmanager
    def case(self, label: str) -> Iterator[None]:
        """What is written inside it is left out, if it repeats the case before."""
        self.say(label=label)
        start = len(self._blocks)
        yield
        if (written := self._blocks[start:]) == self._last_case:
            self._blocks[start - 1 :] = [Block("paragraph", "The same.", label)]
        self._last_case = written

    def cite(self, kernel: Kernel, goals: Iterable[Goal], otherwise: str = "") -> str:
        """The lemmas, in brackets. Each is stated once, at the end."""
        numbers = []
        for goal in goals:
            places = [between(goal.span)] if "p" in goal.term.symbols else []
            places += [when(tuple(kernel.ranges))] if kernel.ranges else []
            claim = f"${breakable(math(goal.term))} {'>' if goal.strict else _AT_LEAST} 0$."
            statement = f"For {in_words([f'${x}$' for x in places])}, {claim}" if places else claim
            numbers.append(str(self.lemma(statement, _METHODS[kernel.evidence[goal.name]["by"]])))
        numbers = list(dict.fromkeys(numbers))
        return f" (Lemma{'s' * (len(numbers) > 1)} {in_words(numbers)})" if numbers else otherwise

    def as_latex(self) -> str:
        def written(block: Block) -> str:
            if block.kind == "heading":
                return rf"\subsection*{{{block.content}}}"
            if block.kind == "verbatim":
                return rf"{{\raggedright\ttfamily {breaking(block.content)}\par}}"
            if block.kind == "display" and width(block.content) > WIDEST:
                return rf"\begin{{quote}}\raggedright $\displaystyle {breakable(block.content)}$\end{{quote}}"
            if block.kind == "display":
                return rf"\[ {block.content} \]"
            return rf"\textbf{{{block.label}}} {block.content}" if block.label else block.content

        body = "\n\n".join(map(written, self._everything())).replace("\n\n\\[", "\n\\[")
        return f"{_PREAMBLE}\n\n{body}\n\n\\end{{document}}\n"

    def as_markdown(self) -> str:
        forms = {"heading": "## {}", "verbatim": "    {}", "display": "$$\n{}\n$$", "paragraph": "{}"}
        parts = [f"**{x.label}** " * bool(x.label) + forms[x.kind].format(x.content) for x in self._everything()]
        return "\n\n".join(parts) + "\n"

    def _everything(self) -> list[Block]:
        blocks = [*self._blocks, Block("heading", "Lemmas checked by machine")] if self._lemmas else list(self._blocks)
        blocks += [Block("paragraph", claim, f"Lemma {n} ({method}).") for (claim, method), n in self._lemmas.items()]
        if any(r"\ldots" in each.content for each in blocks):
            blocks.append(Block("paragraph", _CUT_SHORT))
        return blocks


def math(term: Term) -> str:
    written = typeset(to_sympy(term), may_shorten=True)
    return written if width(written) <= LONGEST else r"\text{(a long formula: see the certificate)}"


def simplest(kernel: Kernel, term: Term, span: Span = UNIT) -> str:
    """A constant with no short form is a decimal."""
    short = closed_form(kernel, term, span)
    if short.symbols or short.op == "num" or len(text(short)) <= LONGEST_NUMBER:
        return math(short)
    return cut_short(fraction(rational(evaluate(short).mid())))


def bracketed(formula: str) -> str:
    """As a factor."""
    return rf"\left({formula}\right)" if re.search(r"^-| [-+] ", formula) else formula


def is_too_wide(formula: str) -> bool:
    """Cases cannot be broken across lines."""
    return "cases" in formula and width(formula) > WIDEST - 30


def between(span: Span) -> str:
    return f"{math(span.lower)} < p < {math(span.upper)}"


def when(*cases: Case) -> str:
    written = math(condition(cases, [each.name for each in cases[0] if not each.table]))
    free = [rf"{math(symbol(each.name))} \in \mathbf{{R}}" for each in cases[0]]
    return ", ".join(free) if written == r"\text{True}" else written


def breakable(formula: str) -> str:
    """TeX never breaks a line inside brackets that stretch."""
    return re.sub(r"\\(left|right)(?=[()])", "", formula) if width(formula) > WIDEST // 2 else formula
