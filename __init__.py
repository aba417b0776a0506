"""Prove things about scoring rules, then run them.

The public names load on first use, so that a command pays only for what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .symbolic.errors import InputError as InputError
    from .tables.forecasts import Forecasts as Forecasts
    from .tables.forecasts import read_forecasts as read_forecasts

_HOMES = {
    "InputError": "symbolic.errors",
    "Forecasts": "tables.forecasts",
    "read_forecasts": "tables.forecasts",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = found = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    return found


def __dir__() -> list[str]:
    return sorted(_HOMES)
