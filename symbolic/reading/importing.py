"""Tell which of a file's code may run when it is imported, and what its names stand for there."""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Sequence

from .bindings import bound_by, imported

_DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef
# These decorators do not call what they decorate.
_PATIENT = re.compile(
    r"(click|pytest)\..*|builtins\.(property|(static|class)method)|abc\.abstractmethod|dataclasses\.dataclass"
    r"|functools\.(lru_)?cache|(jax|numba)\.n?jit|torch\.(no_grad|inference_mode|compile|jit\.script)"
)


class Importing:
    """`parts` is each part of the code that may run on import.

    That is the top level, and the body of each function or class that such code mentions or gives to a decorator.
    """

    def __init__(self, module: ast.Module) -> None:
        self._module = module
        self._bindings: dict[str, list[ast.AST]] = defaultdict(list)  # in any scope
        self._paths: dict[str, set[str]] = defaultdict(set)
        for part in ast.walk(module):
            for name in [part.arg] if isinstance(part, ast.arg) else bound_by(part):
                self._bindings[name].append(part)
            for name, path in imported(part):
                self._paths[name].add(path)
        self.parts = self._running()

    def binds(self, name: str) -> bool:
        """Tell whether the file gives this name a value, in any scope."""
        return bool(self._bindings[name])

    def path_of(self, tree: ast.expr) -> str:
        """Return the path of a library's or a builtin name, or "" if the file may give that name another meaning."""
        match tree:
            case ast.Attribute(base, name) if path := self.path_of(base):
                return f"{path}.{name}"
            case ast.Name(name) if not self.binds(name):
                return f"builtins.{name}"
            case ast.Name(name) if len(self._paths[name]) == 1 and not hasattr(builtins, name):
                return min(self._paths[name]) if {type(each) for each in self._bindings[name]} == {ast.alias} else ""
        return ""

    def function(self, tree: ast.expr) -> ast.arguments | None:
        """Return the arguments of the file's own function that this expression names, if it can name nothing else."""
        match self._bindings[getattr(tree, "id", "")]:
            case [ast.FunctionDef(name, arguments, _, []) as only] if only in self._module.body:
                return None if hasattr(builtins, name) else arguments
        return None

    def _running(self) -> list[ast.AST]:
        found: dict[ast.AST, None] = {}
        pending: list[ast.AST] = [self._module]
        mentioned = set[str]()
        classes = [x for each in self._bindings.values() for x in each if isinstance(x, ast.ClassDef)]
        # A metaclass, such as that of an Enum, may call the methods of a class as it is defined.
        has_metaclass = any(x.keywords or not all(map(self._is_plain_base, x.bases)) for x in classes)
        has_metaclass |= any(self._may_call(each) for x in classes for each in x.decorator_list)
        while pending:
            if (part := pending.pop()) in found:
                continue
            found[part], later = None, set(_put_off(part))
            is_derived = isinstance(part, ast.ClassDef) and (part.bases or part.keywords)
            if any(map(self._may_call, getattr(part, "decorator_list", ()))) or (has_metaclass and is_derived):
                pending += _whole(part)
            pending += [child for child in ast.iter_child_nodes(part) if child not in later]
            if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load) and part.id not in mentioned:
                mentioned.add(part.id)
                pending += [each for definition in self._bindings[part.id] for each in _whole(definition)]
        return list(found)

    def _may_call(self, decorator: ast.expr) -> bool:
        path = self.path_of(decorator.func if isinstance(decorator, ast.Call) else decorator)
        wraps_another = bool(getattr(decorator, "args", ())) and not path.startswith(("click.", "pytest."))
        return wraps_another or not _PATIENT.fullmatch(path)

    def _is_plain_base(self, base: ast.expr) -> bool:
        is_own = {type(each) for each in self._bindings[getattr(base, "id", "")]} == {ast.ClassDef}
        return is_own or self.path_of(base).startswith(("builtins.", "abc.", "typing.", "torch."))


def _put_off(part: ast.AST) -> Sequence[ast.AST]:
    """Return the children of this part that do not run when it does."""
    match part:
        case ast.FunctionDef(body=body) | ast.AsyncFunctionDef(body=body):
            return body
        case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]), body):
            return body
        case ast.ClassDef(_, bases):
            return [each for each in bases if isinstance(each, ast.Name)]
    return []


def _whole(definition: ast.AST) -> list[ast.AST]:
    """Return all of a function or a class, with its bases and its methods."""
    return list(ast.walk(definition)) if isinstance(definition, _DEFINITIONS) else []


def root_of(tree: ast.expr) -> str:
    """Return the name that an expression starts from, such as the a of a.b[c](), or else ""."""
    while isinstance(tree, ast.Attribute | ast.Subscript | ast.Call):
        tree = tree.func if isinstance(tree, ast.Call) else tree.value
    return tree.id if isinstance(tree, ast.Name) else ""
