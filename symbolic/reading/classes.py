"""What a class in a file has: its own members, and those of its bases."""

import ast
from collections.abc import Callable

from .library import Known
from .scopes import Class, Function, Instance, Scope, bound_names
from .values import Unreadable

Evaluate = Callable[[ast.expr, Scope], object]
# Calling one of these calls its `forward`, and building one sets nothing that a rule could use.
PLAIN_BASES = [Known(path) for path in ("torch.nn.Module", "torch.nn.modules.Module", "builtins.object", "abc.ABC")]


def lineage(made: Class, evaluate: Evaluate) -> tuple[list[Class], bool]:
    """The class and its bases in the file, nearest first, and whether a base that cannot be read lies beyond them."""
    definition = made.definition
    if definition.keywords or (definition.decorator_list and not is_dataclass(made, evaluate)):
        raise Unreadable("the class has a decorator or a metaclass")
    if {"__getattribute__", "__setattr__", "__new__", "__post_init__"} & set(bound_names(definition.body)):
        raise Unreadable("the class changes how its objects are made, or how their attributes are found")
    bases = [base for tree in definition.bases if (base := evaluate(tree, made.scope)) not in PLAIN_BASES]
    if len(bases) > 1:
        raise Unreadable("the class has more than one base")
    if bases and isinstance(bases[0], Class):
        older, is_open = lineage(bases[0], evaluate)
        return [made, *older], is_open
    return [made], bool(bases)


def is_dataclass(made: Class, evaluate: Evaluate) -> bool:
    marks = [each.func if isinstance(each, ast.Call) else each for each in made.definition.decorator_list]
    return [evaluate(mark, made.scope) for mark in marks] == [Known("dataclasses.dataclass")]


def fields_of(made: Class) -> list[str]:
    return [
        x.target.id for x in made.definition.body if isinstance(x, ast.AnnAssign) and isinstance(x.target, ast.Name)
    ]


def member(classes: list[Class], name: str, owner: Instance | None, evaluate: Evaluate) -> object:
    """A method or a constant, from the first of the classes that has it. NotImplemented if none does."""
    for made in classes:
        names = list(bound_names(made.definition.body))
        for statement in made.definition.body if names.count(name) == 1 else ():
            match statement:
                case ast.FunctionDef(found) if found == name:
                    is_static = any(ast.unparse(each) == "staticmethod" for each in statement.decorator_list)
                    return Function(statement, made.scope, owner=None if is_static else owner, home=made)
                case ast.Assign([ast.Name(found)], value) | ast.AnnAssign(ast.Name(found), _, ast.expr() as value):
                    if found == name and not any(x.id in names for x in ast.walk(value) if isinstance(x, ast.Name)):
                        return evaluate(value, made.scope)
        if name in names:
            raise Unreadable(f"{name} is not simply a method or a constant of its class")
    return NotImplemented
