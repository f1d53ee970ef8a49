"""The derivative of an expression, exact to rounding, by a step along the imaginary axis.

f(x + ih) = f(x) + ih f'(x) for a tiny h, and nothing is subtracted. A difference of two values
would lose the slope of t + I(t^2), where t is a timestamp.
"""

from typing import Any

import numpy as np

from regformula.arrays import Array
from regformula.formula import transforms
from regformula.formula.evaluate import ModelFrame
from regformula.formula.functions import POLYNOMIAL_PRODUCTS, ROW_FUNCTIONS
from regformula.formula.terms import CENTRED, Call, Expression, calls, walk

_SMOOTH_TRANSFORMS = ("center", CENTRED, "poly")
_SMOOTH = "+ - * / ** power negative positive square reciprocal sqrt exp log log2 log10 sin cos"


def exact_derivative(
    frame: ModelFrame, expression: Expression, variable: Expression, step: Array
) -> Array | None:
    """Differentiate by one variable, or give None if a function is not known to be smooth.

    `step` is a change in the variable over which the expression is nearly straight.
    """
    tiny = step * 1e-10

    def moved(part: Expression) -> Any:
        if part == variable:
            return frame.unchecked(part) + 1j * tiny
        if variable not in walk(part) or calls(part, *transforms.STATISTICS):
            return frame.unchecked(part)
        assert isinstance(part, Call)
        if calls(part, *_SMOOTH_TRANSFORMS) and (x := moved(part.args[0])) is not None:
            state = frame.recipe.states[part]
            return transforms.apply(part, state, [x, *frame.arguments(part)[1:]])
        if calls(part, *_SMOOTH.split(), POLYNOMIAL_PRODUCTS):
            operands = [moved(arg) for arg in part.args]
            if all(operand is not None for operand in operands):
                return ROW_FUNCTIONS[part.function](*operands)
        return None

    with frame.recipe.explaining(expression):
        found = moved(expression)
    return None if found is None else np.imag(found).reshape(len(tiny), -1) / tiny[:, None]
