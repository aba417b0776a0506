"""The one hook by which a result reaches up to `reports`, when it is printed or shown in a notebook."""

from importlib import import_module


def displayed(result: object, report: str) -> str:
    """`report` names a function of `reports`, as "audit_text.audit_text" does."""
    module, _, function = report.partition(".")
    return str(getattr(import_module(f"..reports.{module}", __package__), function)(result))
