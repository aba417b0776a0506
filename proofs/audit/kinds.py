"""The kinds of audit, and the little that all of them share, whether they are about probabilities or numbers."""

from abc import ABC, abstractmethod
from enum import Enum, auto
from typing import Any, ClassVar

from ...common.display import displayed, for_any_encoding

FORMULA, EVERY_REPORT, SEARCH = "formula", "every report", "search"  # what a verdict can rest on


class AuditKind(Enum):
    """Each class of audit declares its kind, so that other code can tell them apart without importing them all."""

    BINARY = auto()
    CATEGORICAL = auto()
    SEARCHED = auto()
    QUANTITY = auto()


class AnyAudit(ABC):
    """Every audit passes or fails, makes a certificate, and shows itself. A class that is only a base has no kind."""

    audit_kind: ClassVar[AuditKind]

    def __init_subclass__(cls, *, kind: AuditKind | None) -> None:
        if kind:
            cls.audit_kind = kind

    @property
    @abstractmethod
    def passes(self) -> bool | None:
        """Whether the rule is free of every flaw that was asked about. None if that is undecided."""

    @abstractmethod
    def certificate(self) -> dict[str, Any]:
        """Return every claim with its evidence, ready for JSON. `propriety.check` verifies it."""

    @for_any_encoding
    def __str__(self) -> str:
        return displayed(self, "audit.audit_text")

    def _repr_html_(self) -> str:
        return displayed(self, "audit.audit_in_notebook")
