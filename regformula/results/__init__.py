"""The objects that users hold. Their methods are thin, and call down into the analyses."""

from regformula.results.comparison import Comparison
from regformula.results.factors import FactorResult
from regformula.results.lines import LineResult
from regformula.results.result import Result

__all__ = ["Comparison", "FactorResult", "LineResult", "Result"]
