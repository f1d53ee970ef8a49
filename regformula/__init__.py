"""Compare regression lines and fit two-factor models from one formula, with the working shown.

>>> import regformula as rf
>>> rf.fit("Gas ~ C(Insul) * Temp", rf.example("whiteside")).chosen.kind
'different lines'
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from regformula.errors import RegformulaError

if TYPE_CHECKING:
    from regformula.api import compare, example, fit
    from regformula.coursework import complete, from_summary
    from regformula.report.document import Document
    from regformula.results import Comparison, FactorResult, LineResult, Result
    from regformula.results.estimates import Estimates

__version__ = "0.2.0"
__all__ = [
    "Comparison",
    "Document",
    "Estimates",
    "FactorResult",
    "LineResult",
    "RegformulaError",
    "Result",
    "compare",
    "complete",
    "example",
    "fit",
    "from_summary",
]
_HOMES = {
    "Document": "report.document",
    "Estimates": "results.estimates",
    "complete": "coursework",
    "from_summary": "coursework",
}


def __getattr__(name: str) -> Any:
    """Import the numeric libraries on first use, so that `regformula --help` is quick."""
    if name not in __all__:
        raise AttributeError(f"module 'regformula' has no attribute {name!r}")
    module = _HOMES.get(name, "results" if name[0].isupper() else "api")
    globals()[name] = getattr(import_module(f"regformula.{module}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
