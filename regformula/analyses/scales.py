"""Turning estimates for a log, square root or reciprocal of y back to the scale of y."""

import numpy as np

from regformula.errors import RegformulaError
from regformula.formula.terms import Call, Constant, Expression, Factor, Name
from regformula.inference.linear_fit import Estimates

_LOG_BASES = {"log": np.e, "log2": 2.0, "log10": 10.0, "log1p": np.e}


def log_base(expression: Expression) -> float | None:
    """Read the base of a logarithm, if an expression is one."""
    match expression:
        case Call("log", (_, Constant(base))):
            return float(base)
        case Call(function, (_,)):
            return _LOG_BASES.get(function)
    return None


def to_response(response: Factor, columns: Estimates) -> Estimates:
    """Undo the response's transform. The standard error is the delta method's."""
    y, (power, unit, inner) = response.expression, _as_power(response.expression)
    if isinstance(y, Name):
        return columns
    base = log_base(y)
    shift = _shift(y) if base else _added(inner)
    if shift is None or not (base or power):
        raise RegformulaError(
            f'scale="response" undoes a log, square root or reciprocal, and {response.name} is '
            "none of these."
        )
    values = np.array([columns[name] for name in ("estimate", "ci_low", "ci_high")])
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        if base:
            undone = base**values
            slope = np.log(base) * undone[0]
        else:  # a limit that has crossed zero stands for 0, or for infinity
            sign = 1.0 if power > 0 else np.sign(values[0] / unit)
            undone = sign * np.maximum(sign * values / unit, 0) ** (1 / power)
            slope = undone[0] / values[0] / power
    low, high = np.sort(undone[1:], axis=0) - shift
    changed = {"estimate": undone[0] - shift, "std_error": np.abs(slope) * columns["std_error"]}
    return columns | changed | {"ci_low": low, "ci_high": high}


def to_ratios(response: Factor, columns: Estimates) -> tuple[Estimates, str]:
    """Turn differences of logs into ratios, with a note if those are not ratios of y itself."""
    base = log_base(response.expression)
    if not base:
        raise RegformulaError(
            f'With scale="response", gaps are ratios, which need a log of the response. '
            f"{response.name} is not one: compare on the model's scale."
        )
    plain = Factor(response.name, Call("log", (Name("y"), Constant(base))))
    note = "" if _shift(response.expression) == 0 else f"a ratio of what is inside {response.name}"
    return to_response(plain, columns), note


def _as_power(y: Expression) -> tuple[float, float, Expression]:
    """Write an expression as unit × inner^power. The power is 0 if it is not of that form."""
    match y:
        case Call("sqrt", (inner,)):
            return 0.5, 1.0, inner
        case Call("reciprocal", (inner,)):
            return -1.0, 1.0, inner
        case Call("/", (Constant(unit), inner)):
            return -1.0, float(unit), inner
        case Call("**" | "power", (inner, Constant(power))) if power in (0.5, -0.5, -1):
            return float(power), 1.0, inner
    return 0.0, 1.0, y


def _shift(log: Expression) -> float | None:
    assert isinstance(log, Call)
    added = _added(log.args[0])
    return added if added is None else added + (log.function == "log1p")


def _added(inner: Expression) -> float | None:
    """Find the constant that was added to a column, or None for anything else."""
    match inner:
        case Name():
            return 0.0
        case Call("+", (Name(), Constant(c)) | (Constant(c), Name())):
            return float(c)
        case Call("-", (Name(), Constant(c))):
            return -float(c)
    return None
