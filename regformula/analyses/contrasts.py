"""A contrast as the user gives it, in numbers or in words, read as vectors over the parameters."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import patsy
from patsy.constraint import linear_constraint
from scipy import linalg

from regformula import limits
from regformula.analyses.analysis import Analysis
from regformula.analyses.tables import NamedTest, table, tests_table
from regformula.arrays import Array
from regformula.errors import RegformulaError, listed, require_choice, unknown
from regformula.inference.adjust import one_sided
from regformula.inference.nested import f_test

_NUMBER = r"(?<![\w.])(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_GREEK = {"alpha": "α", "beta": "β"}


@dataclass(frozen=True, eq=False)
class Contrast:
    """Rows of weights over the parameters, each plus a constant, with what each estimates."""

    weights: Array
    constants: Array
    labels: list[str]


def read_contrast(analysis: Analysis, spec: Any, value: Any = 0) -> Contrast:
    """Read a vector, a matrix, text, a list of texts, or a mapping from names to weights."""
    if isinstance(spec, pd.Series | pd.DataFrame) and all(isinstance(k, str) for k in spec.keys()):  # noqa: SIM118
        spec = spec.to_dict() if isinstance(spec, pd.Series) else spec.to_dict("records")
    if isinstance(spec, dict):
        spec = [spec]
    if isinstance(spec, list | tuple):
        spec = [_as_text(row) if isinstance(row, dict) else row for row in spec]
    if isinstance(spec, list) and spec and all(isinstance(item, str) for item in spec):
        spec = ", ".join(spec)
    if isinstance(spec, str):
        names, written, constants, weights = _read_text(analysis, spec)
    else:
        names, weights = analysis.parameter_names, np.atleast_2d(_numbers(spec))
        if weights.ndim != 2 or weights.shape[1] != len(names) or not len(weights):
            raise RegformulaError(
                f"A contrast needs {len(names)} numbers in each row, one for each of "
                f"{listed(names)}, but {weights.shape[-1]} were given."
            )
        written, constants = weights, np.zeros(len(weights))
    values = _numbers(value).ravel()
    if len(values) not in (1, len(weights)):
        raise RegformulaError(
            f"value= must be one number, or one for each of the {len(weights)} rows."
        )
    constants = constants - values
    if not weights.any(axis=1).all():
        raise RegformulaError("A contrast whose weights are all zero estimates nothing.")
    return Contrast(weights, constants, list(map(partial(_label, names), written, constants)))


def contrast_table(
    analysis: Analysis, contrast: Contrast, alternative: str = "two-sided"
) -> pd.DataFrame:
    """Tabulate a contrast, refusing a row that the data do not determine."""
    require_choice("alternative", alternative, ("two-sided", "less", "greater"))
    columns = analysis.contrasts(contrast.weights, contrast.constants)
    if alternative != "two-sided":
        columns = one_sided(columns, analysis.options.level, alternative == "greater")
    if (unknowable := np.isnan(columns["estimate"])).any():
        raise RegformulaError(
            f"{contrast.labels[int(unknowable.argmax())]} cannot be estimated: nested factors or "
            "empty cells leave it undetermined. Compare combinations of levels that have data."
        )
    return table(columns, contrast.labels, notes=map(analysis.caveat, contrast.weights))


def joint_table(analysis: Analysis, contrast: Contrast) -> pd.DataFrame:
    """Test all the rows of a contrast at once. A row that the others imply adds nothing."""
    contrast_table(analysis, contrast)
    weights = contrast.weights / np.abs(contrast.weights).max(axis=0).clip(1e-300)
    sizes = np.linalg.norm(weights, axis=1)
    triangle, order = linalg.qr(weights.T / sizes, mode="r", pivoting=True)
    rank = np.count_nonzero(np.abs(np.diag(triangle)) > 1e-10)
    constants = (contrast.constants / sizes)[order]
    implied = constants[:rank] @ linalg.solve_triangular(triangle[:rank, :rank], triangle[:rank])
    if (np.abs(implied - constants) > 1e-8 * np.abs(constants).max()).any():
        raise RegformulaError("The rows of this hypothesis contradict each other.")
    rows, fit = order[:rank], analysis.fit
    functions = analysis.parameters.mixed(contrast.weights[rows]).plus(contrast.constants[rows])
    claim = ", ".join(f"{label} = 0" for label in contrast.labels)
    test = f_test(fit, fit.regression.express(functions))
    return tests_table({claim: NamedTest("the hypothesis", analysis.model.formula.text, test)})


def _as_text(weights: dict[str, Any]) -> str:
    numbers = _numbers(list(weights.values()))
    if numbers.ndim > 1:
        raise RegformulaError("Each weight in a contrast must be one number.")
    terms = zip(numbers, weights, strict=True)
    return " + ".join(f"{float(weight)!r} * {name}" for weight, name in terms)


def _numbers(spec: Any) -> Array:
    try:
        numbers = np.array(spec, dtype=float)
    except (TypeError, ValueError, OverflowError) as error:
        raise RegformulaError(
            f"A contrast must be numbers, or text such as 'beta1 - beta2': {error}"
        ) from error
    if not np.isfinite(numbers).all():
        raise RegformulaError("A contrast and its value must be finite numbers.")
    return numbers


def _read_text(analysis: Analysis, text: str) -> tuple[list[str], Array, Array, Array]:
    """Give the names used, their weights, the constants, and the weights on the parameters."""
    if len(text) > limits.FORMULA_LENGTH:
        raise RegformulaError(
            f"A contrast in text is limited to {limits.FORMULA_LENGTH:,} characters."
        )
    vectors, spellings = _names_in(analysis, text)
    alternatives = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True))) or "(?!)"
    used: dict[str, int] = {}

    def replace(found: re.Match[str]) -> str:
        if found["other"]:
            names = dict.fromkeys([*analysis.parameter_names, *vectors])
            raise unknown("parameter", found["other"], names)
        if not found["name"]:
            return found.group().replace("−", "-")
        return f" v{used.setdefault(spellings[found['name']], len(used))}_ "

    pattern = (
        rf"(?P<name>{alternatives})(?![\w\[:])|{_NUMBER}|−|(?P<other>[^\s\d+\-*/=,()][^\s+*/=,]*)"
    )
    plain = re.sub(pattern, replace, text)
    try:
        with np.errstate(all="ignore"):
            parsed = linear_constraint(plain, [f"v{i}_" for i in range(len(used))] or ["v0_"])
    except (patsy.PatsyError, ValueError, IndexError, AssertionError, RecursionError) as error:
        raise RegformulaError(
            f"The contrast {text!r} is not a linear combination of the parameters. "
            "Write it like 'beta1 - beta2' or '2 * beta1 = 1'."
        ) from error
    written, constants = _numbers(parsed.coefs), -_numbers(parsed.constants).ravel()
    return list(used), written, constants, written @ np.array([vectors[name] for name in used])


def _names_in(analysis: Analysis, text: str) -> tuple[dict[str, Array], dict[str, str]]:
    """Find the parameters and coefficients that the text may mention, and how it spells them."""
    parameters = analysis.parameter_names
    vectors: dict[str, Array] = {}
    spellings: dict[str, str] = {}

    def note(name: str, variants: Sequence[str]) -> bool:
        found = {variant: name for variant in variants if variant in text}
        spellings.update(found)
        return bool(found)

    for position, name in enumerate(parameters):
        greek = re.sub("^alpha|^beta", lambda letter: _GREEK[letter.group()], name)
        if note(name, [greek, *_variants(name)]):
            vectors[name] = np.eye(1, len(parameters), position)[0]
    own = (v for factor in analysis.model.formula.factors for v in _variants(factor.name))
    if any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) for name in ("Intercept", *own)):
        for name, vector in zip(*analysis.coefficient_map, strict=True):
            if note(name, _variants(name)) and (vectors.setdefault(name, vector) != vector).any():
                raise RegformulaError(
                    f"{name!r} names both a parameter and a column. Give the contrast as a vector."
                )
    return vectors, spellings


def _variants(name: str) -> list[str]:
    squeezed = name.replace(" ", "")
    return [name, squeezed, squeezed.replace("**", "^"), name.replace("**", "^")]


def _label(names: Sequence[str], weights: Array, constant: float) -> str:
    """Write a combination out, such as '2*beta1 - beta2 + 1'."""
    pieces = [
        (weights[i], ("" if abs(weights[i]) == 1 else f"{abs(weights[i]):g}*") + names[i])
        for i in np.flatnonzero(weights).tolist()
    ]
    pieces += [(constant, f"{abs(constant):.12g}")] if constant else []
    text = " ".join(f"{'-' if sign < 0 else '+'} {piece}" for sign, piece in pieces)
    return text[2:] if text[0] == "+" else f"-{text[2:]}"
