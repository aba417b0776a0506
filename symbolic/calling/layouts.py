"""List the ways in which code may take its arguments: whose arrays, of which shapes, and of which types."""

import inspect
import re
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from types import FunctionType
from typing import Any

from .caller import JAX, NUMPY, PYTHON, TORCH, Layout, written
from .findings import Request
from .loading import LoadedFunction, forward_of

_BINARY_SHAPES = [((), ()), (("N",), ("N",)), (("N", "1"), ("N", "1")), (("N", "1"), ("N",))]
_CLASS_SHAPES = [(("N", "K"), each) for each in (("N",), ("N", "K"), ("N", "1"))] + [(("K",), ()), (("K",), ("K",))]
# Segmentation code takes images. The forecasts are the pixels of a single one, so that any dependence among them shows.
_MASK, _CHANNEL, _CHANNELS = ("1", "N", "1"), ("1", "1", "N", "1"), ("1", "K", "N", "1")
_BINARY_IMAGE_SHAPES = [(_CHANNEL, _CHANNEL), (_CHANNEL, _MASK), (_MASK, _MASK)]
_CLASS_IMAGE_SHAPES = [(_CHANNELS, each) for each in (_MASK, _CHANNELS, _CHANNEL)]
_FLOAT_TYPES = {TORCH: ("float64", "float32"), JAX: ("float32",), NUMPY: ("float64",)}


def libraries_of(function: LoadedFunction, request: Request) -> list[str]:
    """List the libraries whose arrays to try: plain Python, those that the code names, and then any that is loaded."""
    if request.is_text or request.are_decisions:
        return [PYTHON]
    loaded = [library for library in (TORCH, JAX, NUMPY) if library in sys.modules]
    return list(dict.fromkeys([PYTHON, *libraries_named_by(function), NUMPY, *loaded]))


def libraries_named_by(function: LoadedFunction) -> list[str]:
    """List the libraries of arrays that the code itself names, then those of its file, and of its helpers' files."""
    code = function_behind(function.code)
    scope = getattr(code, "__globals__", {})
    own = {name: scope.get(name) for name in getattr(getattr(code, "__code__", None), "co_names", ())}
    helpers = [each.__globals__ for each in own.values() if inspect.isfunction(each) and not _is_installed(each)]
    return [x for names in (own, scope, *helpers) for x in (TORCH, JAX, NUMPY) if x in map(_package_of, names.values())]


def _is_installed(function: FunctionType) -> bool:
    return "-packages" in function.__code__.co_filename


def function_behind(code: Any) -> object:
    """Return the function that runs when a module, an object, a partial or a decorated function is called."""
    while isinstance(code := inspect.unwrap(code), partial):
        code = code.func
    forward = forward_of(code)
    return code if inspect.isroutine(code) else inspect.unwrap(code.__call__ if forward is code else forward)


def uses_a_framework(function: LoadedFunction) -> bool:
    return bool({TORCH, JAX} & set(libraries_named_by(function)))


def _package_of(value: object) -> str:
    home = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
    return str(home).partition(".")[0]


def layouts_of(
    function: LoadedFunction, request: Request, library: str, has_classes: bool, are_images: bool = False
) -> Iterator[list[Layout]]:
    """Yield a list of layouts for each pair of shapes. Those in one list differ in their types of number."""
    pairs: Sequence[tuple[tuple[str, ...], tuple[str, ...]]] = _CLASS_SHAPES if has_classes else _BINARY_SHAPES
    if are_images:
        if library == PYTHON:
            return
        pairs = _CLASS_IMAGE_SHAPES if has_classes else _BINARY_IMAGE_SHAPES
    wants_bool = "bool" in function.annotation(function.outcome).lower()
    for shapes in pairs:
        if request.shapes and _bare("".join(map(written, shapes))) != _bare(request.shapes):
            continue
        is_index = has_classes and "K" not in shapes[1]
        outcome_types: list[type] = [int] if is_index else [bool] if wants_bool else [float, int]
        if not (has_classes or are_images or wants_bool):
            outcome_types.append(bool)
        if library == PYTHON:
            # Arrays come first where the code may well take both, since only they can show its gradient.
            if not shapes[0] or not any(each in sys.modules for each in (TORCH, JAX, NUMPY)) or request.is_text:
                yield [Layout(library, *shapes, outcome_type=x) for x in outcome_types if x is not float]
        elif shapes[0] and function.annotation(function.report) not in ("float", "int"):
            yield [Layout(library, *shapes, *types) for types in product(_FLOAT_TYPES[library], outcome_types)]


def regroupings(layout: Layout) -> Iterator[Layout]:
    """Yield layouts for the same forecasts: a flat batch as one sequence or one image, and an image as many."""
    shapes = layout.report_shape, layout.outcome_shape
    if layout.is_image:
        others = [[("N", *("1" if x == "N" else x for x in shape[1:])) for shape in shapes]]
    else:
        others = [[("1", *shape) for shape in shapes]] if "K" in layout.report_shape else []
        others.append([("1", *shape[1:], "N", "1") for shape in shapes])
    return (layout._replace(report_shape=report, outcome_shape=outcome) for report, outcome in others)


def _bare(shapes: str) -> str:
    return re.sub(r"[ ,]", "", shapes.upper())
