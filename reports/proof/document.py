"""A document whose paragraphs hold only our own words and `$mathematics$`, and so serve both LaTeX and Markdown.

A letter of our own that could also be a parameter's name is written after an @, as in `$@w(p)$`. It is printed with a
tilde if the rule has such a parameter.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from ...common.errors import InputError
from ...proofs.core.kernel import Goal, Kernel
from ...symbolic.terms import symbol
from ..tex import breaking, width
from ..words import in_words, printable
from .arguments import Argument
from .formulas import WIDEST, between, breakable, math, when
from .references import REFERENCES

BY_MACHINE = "checked by machine"
MOST_WRITTEN = 8  # pieces, jumps, summands or listed reports. Any more are summed up in a sentence.
_METHODS = {
    "z3": "decided by z3",
    "enclosures": "checked by interval enclosures",
    "slopes": "checked by the sign of its derivative",
    "parts": "checked as a sum of positive parts",
}
_OWN_LETTER = re.compile(r"@(\\[a-zA-Z]+|[a-zA-Z])")
# Notation that needs a word of explanation, by the text that shows it to be in use.
_NOTATION = {
    r"\ldots": "A decimal that ends in dots is cut short. The checker uses the exact number.",
    r"\operatorname{B}": r"$\operatorname{B}$ is the beta function. Any subscript gives the ends of its integral.",
    r"\operatorname{I}": r"$\operatorname{I}$ is the incomplete beta function, divided by the complete one.",
    r"\Gamma": r"$\Gamma$ is the gamma function.",
    r"\operatorname{H}": r"$\operatorname{H}$ is the step function. It is $1/2$ at 0, or its second argument.",
    r"\operatorname{max}": r"$\operatorname{max}(p)$ is the largest entry of $p$.",
    r"\operatorname{min}": r"$\operatorname{min}(p)$ is the least entry of $p$.",
    "argmax": "On a tie, argmax takes the first index.",
    "argmin": "On a tie, argmin takes the first index.",
}
_PREAMBLE = r"""\documentclass{article}
\usepackage[a4paper,margin=25mm]{geometry}
\usepackage{amsmath}
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex}
\sloppy
\begin{document}"""


class ProofBlock(NamedTuple):
    """One part of a proof. Unlike a report's blocks it holds LaTeX, which is written out as it stands."""

    kind: Literal["heading", "paragraph", "display", "verbatim"]  # Only a verbatim may hold a user's text.
    content: str
    label: str = ""


class Document:
    """A written proof, built up in order. The lemmas and the arguments that it cites are listed at its end."""

    def __init__(self, parameters: Iterable[str]) -> None:
        names: dict[str, str] = {}
        for name in parameters:
            if (other := names.setdefault(math(symbol(name)), name)) != name:
                raise InputError(f"{other} and {name} would look alike in a proof, so one needs another name")
        self._taken = {written.partition("_")[0] for written in names}  # A parameter h0 would pass for our own h₀.
        self._blocks, self._last_case = list[ProofBlock](), list[ProofBlock]()
        self._lemmas: dict[tuple[str, str], int] = {}  # numbered, by statement and method
        self._arguments: list[Argument] = []

    def heading(self, words: str) -> None:
        self._blocks.append(ProofBlock("heading", words))

    def say(self, *sentences: str, label: str = "") -> None:
        self._blocks.append(ProofBlock("paragraph", " ".join(filter(None, sentences)), label))

    def say_once(self, paragraph: str) -> None:
        if ProofBlock("paragraph", paragraph) not in self._blocks:
            self.say(paragraph)

    def display(self, *formulas: str) -> None:
        """Display the formulas, side by side if they fit."""
        together = r", \qquad ".join(formulas)
        self._blocks += [ProofBlock("display", x) for x in ([together] if width(together) <= WIDEST else formulas)]

    def verbatim(self, typed: str) -> None:
        self._blocks.append(ProofBlock("verbatim", printable(" ".join(typed.split()))))

    @contextmanager
    def case(self, label: str) -> Iterator[None]:
        """Open one case of a proof. What is written inside it is left out if it repeats the case before."""
        self.say(label=label)
        start = len(self._blocks)
        yield
        if (written := self._blocks[start:]) == self._last_case:
            self._blocks[start - 1 :] = [ProofBlock("paragraph", "The same.", label)]
        elif written and written[0].kind == "paragraph" and not written[0].label:
            self._blocks[start - 1 : start + 1] = [written[0]._replace(label=label)]
        self._last_case = written

    def lemma(self, statement: str, method: str) -> int:
        """Return the number of a lemma. It is printed far from its use, so it must state all that it assumes."""
        return self._lemmas.setdefault((statement, method), len(self._lemmas) + 1)

    def cite(self, kernel: Kernel, goals: Iterable[Goal]) -> str:
        """Return the mark of a step that the checker established, in brackets, with the lemmas that it needed."""
        numbers = list(dict.fromkeys(str(self.lemma(*_stated(kernel, goal))) for goal in goals))
        if not numbers:
            return f"({BY_MACHINE})"
        return f"({BY_MACHINE}, with {'Lemmas' if len(numbers) > 1 else 'Lemma'} {in_words(numbers)})"

    def on_paper(self, argument: Argument) -> str:
        """Return the mark of a step that follows by a general argument, in brackets."""
        for each in argument.rests_on:
            self.on_paper(each)
        if argument not in self._arguments:
            self._arguments.append(argument)
        return f"(on paper: {argument.title})"

    def as_latex(self) -> str:
        def written(block: ProofBlock) -> str:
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

        def written(block: ProofBlock) -> str:
            content = forms[block.kind].format(block.content)
            return f"**{block.label}** {content}" if block.label else content

        return "\n\n".join(map(written, self._everything())) + "\n"

    def _everything(self) -> list[ProofBlock]:
        blocks = list(self._blocks)
        if self._lemmas:
            blocks.append(ProofBlock("heading", f"Lemmas {BY_MACHINE}"))
            blocks += [
                ProofBlock("paragraph", claim, f"Lemma {n} ({how}).") for (claim, how), n in self._lemmas.items()
            ]
        if self._arguments:
            blocks.append(ProofBlock("heading", "Arguments on paper"))
            blocks.append(
                ProofBlock("paragraph", "No machine checked these. They are general, and have their own letters.")
            )
            blocks += [ProofBlock("paragraph", each.text, f"{each.title}.") for each in self._arguments]
        ours = " ".join(each.content for each in blocks if each.kind != "verbatim")
        if notes := [note for sign, note in _NOTATION.items() if sign in ours]:
            blocks += [ProofBlock("heading", "Notation"), ProofBlock("paragraph", " ".join(notes))]
        if cited := [ProofBlock("paragraph", work) for words, work in REFERENCES.items() if words in ours]:
            blocks += [ProofBlock("heading", "References"), *cited]
        return list(map(self._with_own_letters, blocks))

    def _with_own_letters(self, block: ProofBlock) -> ProofBlock:
        def letter(match: re.Match[str]) -> str:
            return rf"\tilde{{{match[1]}}}" if match[1] in self._taken else match[1]

        if block.kind == "verbatim":
            return block
        return block._replace(content=_OWN_LETTER.sub(letter, block.content))


def _stated(kernel: Kernel, goal: Goal) -> tuple[str, str]:
    """Return a lemma's statement and method. If p only stands in for a parameter, it is stated in that parameter."""
    if goal in kernel.swept:
        return inequality(kernel, kernel.swept[goal]), "checked after a change of variable"
    return inequality(kernel, goal), _METHODS[kernel.evidence[goal.name]["by"]]


def inequality(kernel: Kernel, goal: Goal) -> str:
    """Return the goal as a sentence, with the range of each symbol in it."""
    names, places = goal.term.symbols, []
    if "p" in names:
        names |= goal.span.lower.symbols | goal.span.upper.symbols
        places.append(f"${between(goal.span)}$")
    if ranges := tuple(each for each in kernel.ranges if each.name in names):
        places.append(f"${when(ranges)}$")
    relation = ">" if goal.strict else r"\ge"
    claim = f"${breakable(math(goal.term))} {relation} 0$."
    return f"For {in_words(places)}, {claim}" if places else claim


def proved_goals(kernel: Kernel) -> list[Goal]:
    """Return the kernel's lemmas so far, in the order in which it proved them."""
    return [goal for goal, holds in kernel.lemmas.items() if holds]


@contextmanager
def new_goals(kernel: Kernel) -> Iterator[list[Goal]]:
    """Yield a list that is filled, on leaving, with the lemmas that the kernel proved meanwhile."""
    before, found = set(proved_goals(kernel)), list[Goal]()
    yield found
    found += [goal for goal in proved_goals(kernel) if goal not in before]
