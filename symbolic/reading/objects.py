"""The classes that a file defines: their methods and constants, their bases, and the objects that they make."""

import ast
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, cast

from .bindings import bound_names
from .effects import FROZEN
from .scopes import Class, Function, Instance, Local, Scope, depth_of
from .values import RAISES, Named, Unreadable

if TYPE_CHECKING:
    from .python import Reader

# These bases add no behaviour of their own, except that calling a PyTorch module calls its `forward`.
_PLAIN_BASES = [Named(f"torch.nn.{name}") for name in ("Module", "modules.Module", "modules.loss._Loss")]
_PLAIN_BASES += [Named("builtins.object"), Named("abc.ABC")]
_SET_BY_PYTORCH = "training", "reduction"
_HOOKS = {"__getattribute__", "__getattr__", "__setattr__", "__new__", "__del__"}
_HOOKS |= {"_call_impl", "_wrapped_call_impl", "_compiled_call_impl"}


def called_method(instance: Instance) -> Function:
    """Return the method that runs when the object itself is called."""
    for name in "__call__", "forward":
        if isinstance(found := instance.member(name), Function):
            return found
        if found is not NotImplemented:
            break
    raise Unreadable("the class has no method `__call__` or `forward`. Name a method, as CLASS.METHOD")


def build(reader: "Reader", made: Class, arguments: list[object], keywords: Mapping[str, object]) -> Instance:
    """Make an object of the class, by reading its `__init__`."""
    instance: Instance = Instance(lambda name: member(reader, made, name, instance), is_being_built=True)
    reader.constants.append(instance.attributes)
    if reader.call(instance.member("__init__"), arguments, keywords) is RAISES:
        raise Unreadable("`__init__` raises an exception")
    instance.is_being_built = False
    return instance


def member(reader: "Reader", made: Class, name: str, owner: Instance | None) -> object:
    """Return a method or a constant of the class or of its bases, or NotImplemented if none has that name."""
    base, times = _base_of(reader, made), list(bound_names(made.definition.body)).count(name)
    if not times:
        if reader.effects.could_add(name, made.definition.name):
            raise Unreadable(f"code that uses {made.definition.name} on import could give it its own {name}")
        return _inherited(reader, base, name, owner)
    found: object = NotImplemented
    for statement in made.definition.body if times == 1 else ():
        match statement:
            case ast.FunctionDef(own) if own == name:
                found = Function(statement, made.scope, owner=None if is_static(statement) else owner, home=made)
            case ast.Assign([ast.Name(own)], tree) | ast.AnnAssign(ast.Name(own), _, ast.expr() as tree) if own == name:
                value = reader.constant(name, tree, _body_of(made))
                found = NotImplemented if isinstance(value, Function | Instance) else value
    if found is NotImplemented:
        raise Unreadable(f"{name} is not simply a method or a constant of its class")
    depth = FROZEN if isinstance(found, Function) else depth_of(found)
    if reader.effects.could_change(name, made.definition.name, depth):
        raise Unreadable(f"code that uses {made.definition.name} on import could change its {name}")
    return found


def _base_of(reader: "Reader", made: Class) -> Class | None:
    """Return the class's base, if it has one in the file. Any other base could change its objects, and is refused."""
    definition = made.definition
    own = set(bound_names(definition.body))
    has_hook = any(name in own or reader.effects.could_add(name, definition.name) for name in _HOOKS)
    if definition.keywords or definition.decorator_list or has_hook:
        raise Unreadable("the class has a decorator, a metaclass or a hook that could change its objects")
    if any(isinstance(part, ast.Global) for part in ast.walk(definition)):
        raise Unreadable("the class uses `global`, so its names may not be its own")
    bases = [base for tree in definition.bases if (base := reader.value(tree, made.scope)) not in _PLAIN_BASES]
    if bases and (bases != [reader.value(definition.bases[0], made.scope)] or not isinstance(bases[0], Class)):
        raise Unreadable("a class may have only one base, which is in the same file or is torch.nn.Module")
    if bases:
        _base_of(reader, cast(Class, bases[0]))  # Its hooks, and those of its own bases, act on this class too.
    return cast(Class, bases[0]) if bases else None


def scope_of(function: Function) -> Scope:
    """Return the scope in which a function's defaults and decorators are worked out."""
    return _body_of(function.home) if function.home else function.scope


def _body_of(made: Class) -> Scope:
    """Return the scope in which a class's members are worked out. They may not use each other."""
    names = bound_names(made.definition.body)
    return Local({name: Unreadable(f"{name} is another member of the class") for name in names}, made.scope)


def is_static(definition: ast.FunctionDef) -> bool:
    return "staticmethod" in map(ast.unparse, definition.decorator_list)


def parent_of(reader: "Reader", method: Function, *named: object) -> Instance:
    """Return what `super()` gives in a method: its object, with only the members of the base of the method's class."""
    home, owner = method.home, method.owner
    if not (home and owner and named in ((), (home, owner))):
        raise Unreadable("super() is known only in a method of a class in the file, and for its own class")
    return Instance(partial(_inherited, reader, _base_of(reader, home), owner=owner))


def _inherited(reader: "Reader", base: Class | None, name: str, owner: Instance | None) -> object:
    """Return a member of the base. A plain base has only `__init__`, which could overwrite any attribute."""
    if base:
        return member(reader, base, name, owner)
    return partial(_start_plainly, owner) if owner and name == "__init__" else NotImplemented


def _start_plainly(owner: Instance) -> None:
    for name in (*owner.attributes, *_SET_BY_PYTORCH):
        owner.attributes[name] = Unreadable(f"the base's `__init__` may have set {name}")
