"""Measures of fit that allow for the number of parameters, as R gives them."""

from math import fsum

import numpy as np

from regformula.analyses.analysis import Analysis
from regformula.formula.evaluate import ModelFrame


def adjusted_r_squared(analysis: Analysis) -> float:
    """Compare the residual mean square with the baseline's."""
    baseline = analysis.problem.plain_fit(analysis.model.baseline).residual_error
    own = analysis.fit.residual_error
    return 1 - own.variance / baseline.variance if baseline.sum_sq else np.nan


def information_criterion(analysis: Analysis, penalty: float) -> float:
    """Give minus twice the log likelihood, plus a penalty for each parameter and for σ."""
    fit, sample = analysis.fit, analysis.problem.sample
    if not fit.rss:
        return -np.inf
    weights = sample.fold(_log_weights, fsum) if sample and analysis.problem.weights else 0.0
    deviance = fit.n * (np.log(2 * np.pi * fit.rss / fit.n) + 1) - weights
    return float(deviance + penalty * (fit.rank + 1))


def _log_weights(frame: ModelFrame) -> float:
    assert frame.batch.weights is not None
    return float(np.log(frame.batch.weights).sum())
