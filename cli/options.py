"""Arguments that several commands share."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from ..common.errors import InputError
from ..symbolic.catalogue import CATALOGUE

if TYPE_CHECKING:
    from ..symbolic.rule import Rule

# A formula may start with a minus sign, so what is not a known option is passed on as an argument.
TAKES_FORMULAS = {"ignore_unknown_options": True}

Rules = Annotated[
    list[str],
    typer.Argument(metavar="RULE", help=f"A formula in the report p and outcome r, or one of: {', '.join(CATALOGUE)}."),
]
Loss = Annotated[bool, typer.Option("--loss", help="Lower is better. Inferred if neither this nor --score is given.")]
Score = Annotated[bool, typer.Option("--score", help="Higher is better.")]
Params = Annotated[
    list[str] | None,
    typer.Option("--param", metavar="k=3", help="A parameter's value. An audit also takes k=2..10 or 'k>1'."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Jobs = Annotated[int, typer.Option(min=1, help="Worker processes. The results do not depend on it.")]


def kind_of(loss: bool, score: bool) -> str | None:
    if loss and score:
        raise InputError("a rule is a --loss or a --score, not both")
    return "loss" if loss else "score" if score else None


def formulas(arguments: Sequence[str]) -> Sequence[str]:
    for argument in arguments:
        if re.fullmatch(r"--[a-z][-a-z]+(=.*)?", argument):
            raise InputError(f"no such option: {argument}")
    return arguments


def one_rule(arguments: Sequence[str], loss: bool, score: bool, params: Sequence[str] | None) -> "Rule":
    from ..symbolic.rule import Rule

    if len(formulas(arguments)) != 1:
        raise InputError("give one rule, in quotes if it has spaces")
    return Rule.of(arguments[0], kind_of(loss, score), params)
