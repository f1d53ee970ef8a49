"""The family of models whose factors are all numeric, and the four models of two factors."""

from functools import cached_property

import numpy as np
import pandas as pd

from regformula.analyses.analysis import Analysis, model_label
from regformula.analyses.tables import NamedTest, lack_of_fit, table
from regformula.arrays import Array
from regformula.errors import listed
from regformula.formula.model import Model
from regformula.formula.terms import term_name
from regformula.inference.functions import LinearFunctions

LARGE_VIF = 10.0


class FactorAnalysis(Analysis):
    """A model of several numeric factors."""

    @property
    def names(self) -> list[str]:
        """The names of the factors."""
        return self.fit.design.names

    @property
    def parameter_names(self) -> list[str]:
        """The textbook's beta0, beta1 and so on."""
        return [f"beta{i}" for i in range(len(self.parameters))]

    @property
    def total_weight(self) -> float:
        """The sum of the weights, which without weights is n."""
        return float(self.fit.reduced.local[0, 0, 0] ** 2)

    @cached_property
    def centred(self) -> tuple[Array, Array]:
        """The means of the factors and of y, and the triangular factor of their centred columns."""
        design, reduced = self.fit.design, self.fit.reduced
        means = reduced.local[0, 0, 1:] / reduced.local[0, 0, 0] + [*design.shift, design.y_shift]
        return means, np.vstack(
            [reduced.pooled, np.append(np.zeros(design.width), reduced.rss**0.5)]
        )

    @property
    def partial_slopes(self) -> Array:
        """Each factor's slope with the others held fixed."""
        design = self.fit.design
        return self.fit.estimate(LinearFunctions.of_shared(design, np.eye(design.width)))

    def vif(self) -> "pd.Series[float]":
        """Give each factor's variance inflation, S_jj times the diagonal of the inverse."""
        lengths = np.linalg.norm(self.centred[1][:, :-1], axis=0)
        inflation = ((self.fit.reduced.inverse * lengths[:, None]) ** 2).sum(axis=1)
        return pd.Series(inflation, index=self.names, name="vif")

    def effects(self) -> pd.DataFrame:
        """Tabulate each factor's partial slope, slope alone and average contribution."""
        (means, factor), slopes = self.centred, self.partial_slopes
        alone = factor[:, -1] @ factor[:, :-1] / np.sum(factor[:, :-1] ** 2, axis=0)
        columns = {"partial_slope": slopes, "slope_alone": alone}
        return table(columns | {"contribution": slopes * means[:-1]}, self.names)

    def unexplained(self, factors: Array) -> Array:
        """Give what is left of each factor, in some rows, once the others are taken out of it."""
        inverse = self.fit.reduced.inverse @ self.fit.reduced.inverse.T
        return np.asarray((factors - self.centred[0][:-1]) @ inverse / np.diag(inverse))

    def estimates_of(self, model: Model) -> Array:
        """Give the intercept and slopes of a member of the family."""
        member = Analysis(self.problem, Model(model.formula))
        return member.fit.estimate(member.parameters)

    def cautions(self) -> list[str]:
        """Mention strong collinearity."""
        large = [f"{name} (VIF {vif:.3g})" for name, vif in self.vif().items() if vif > LARGE_VIF]
        advice = (
            f"Strong collinearity: {listed(large)} can largely be predicted from the other "
            "factors, so their separate slopes are imprecise. Consider dropping one with without()."
        )
        return [advice] if large else []


class TwoFactorAnalysis(FactorAnalysis):
    """Two numeric factors, whose four models are each fitted and compared."""

    @cached_property
    def models(self) -> dict[str, Model]:
        model = self.model
        first, second = filter(None, model.formula.terms)
        members = [model.baseline, model.without(second), model.without(first), model]
        return {model_label(member.formula.terms): member for member in members}

    @cached_property
    def tests(self) -> dict[str, NamedTest]:
        problem, models = self.problem, self.models
        mean, first, second, both = models
        own = [term_name(term) for term in self.model.formula.terms if term]
        own = [f"{name} (term)" if name == "overall" else name for name in own]
        names = ["overall", *own, f"{first} alone", f"{second} alone"]
        pairs = [(mean, both), (second, both), (first, both), (mean, first), (mean, second)]
        tests = {}
        for name, (reduced, full) in zip(names, pairs, strict=True):
            judge = problem.judge(models[full], self.model)
            tests[name] = NamedTest(
                reduced, full, problem.test(models[reduced], models[full], judge)
            )
        return tests | lack_of_fit(problem, both, self.model)
