"""What a result is made of, and how it shows itself."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NoReturn

from regformula.analyses.analysis import Analysis
from regformula.analyses.cautions import cautions
from regformula.report import wording
from regformula.report.blocks import Picture
from regformula.report.document import Document

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from regformula.results.families import Family


class Immutable:
    """Refuses assignment. Cached values are stored past it, in the instance's dictionary."""

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise AttributeError(f"Results are immutable, so {name} cannot be set.")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"Results are immutable, so {name} cannot be deleted.")


class Shown(Immutable):
    """A fitted model with its family, which says how it is printed and plotted."""

    _analysis: Analysis
    _family: "Family"

    def __init__(self, analysis: Analysis, family: "Family") -> None:
        vars(self).update(_analysis=analysis, _family=family)

    @property
    def notes(self) -> list[str]:
        """What was done to the data: dropped rows, centring, units and the like."""
        return self._analysis.notes()

    @property
    def cautions(self) -> list[str]:
        """Any outlier, influential row, unequal variances or strong collinearity, with advice."""
        return list(self._cautions)

    def report(self) -> Document:
        """Give the printed analysis as a document, which can be saved in several formats."""
        return self._document(self._account())

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the model over the points, and return the Axes.

        One numeric column gives curves, one factor its means, and two factors an interaction plot.
        Any other model gives the response against its fitted values.
        """
        from regformula.plots.model import plot_model

        return plot_model(self._analysis, ax)

    @cached_property
    def _cautions(self) -> list[str]:
        return cautions(self._analysis)

    def _account(self) -> wording.Account:
        return self._family.describe(self._analysis)

    def _document(self, account: wording.Account, picture: bool = True) -> Document:
        sample = self._analysis.problem.sample
        blocks = list(account.blocks(self._analysis))
        if picture and sample is not None and sample.whole is not None and self._can_plot():
            blocks.append(
                Picture(partial(self._image, "png"), f"Plot of {self._analysis.model.formula.text}")
            )
        return Document([*blocks, *wording.closing(self._cautions, self.notes)])

    def _can_plot(self) -> bool:
        return True

    def _image(self, form: str) -> bytes:
        from regformula.plots.canvas import rendered

        return rendered(self.plot, form)

    def __repr__(self) -> str:
        return self.report().to_text()

    def _repr_html_(self) -> str:
        return self._document(self._account(), picture=False)._repr_html_()
