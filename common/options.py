"""Declare an option once, as a field of a dataclass, for both Python and the command line."""

import csv
import inspect
from collections.abc import Callable
from dataclasses import MISSING, Field, field, fields
from textwrap import fill
from typing import Any, NamedTuple, TypeVar

Function = TypeVar("Function", bound=Callable[..., object])


class Flag(NamedTuple):
    """How an option is typed on the command line. `read` turns that into the Python value."""

    type: object
    metavar: str | None = None
    name: str | None = None  # if not the field's own
    read: Callable[[Any], object] | None = None


def option(default: object, help: str, flag: Flag | None = None) -> Any:
    """One without a `flag` is for Python only."""
    return field(default=default, metadata={"help": help, "flag": flag})


def declared(options: type) -> list[Field[object]]:
    return [each for each in fields(options) if each.metadata and each.default is not MISSING]


def takes(options: type) -> Callable[[Function], Function]:
    """Show the fields of `options` in the signature and the help of a function that takes them as keywords."""

    def document(function: Function) -> Function:
        signature = inspect.signature(function)
        own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
        added = [each for each in declared(options) if each.name not in signature.parameters]
        keywords = [
            inspect.Parameter(each.name, inspect.Parameter.KEYWORD_ONLY, default=each.default) for each in added
        ]
        vars(function)["__signature__"] = signature.replace(parameters=own + keywords)
        lines = [
            fill(f"{x.name}: {x.metadata['help']}", 116, initial_indent=" " * 4, subsequent_indent=" " * 8)
            for x in added
        ]
        function.__doc__ = "\n".join([inspect.cleandoc(function.__doc__ or ""), "", "Options:", *lines])
        return function

    return document


def split_names(lists: list[str]) -> list[str]:
    """Names are separated by commas, and one that holds a comma goes in double quotes."""
    return [name.strip() for row in csv.reader(lists, skipinitialspace=True) for name in row if name.strip()]
