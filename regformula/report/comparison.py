"""The accounts of what is not one model: a comparison, or some contrasts."""

from collections.abc import Iterator

import pandas as pd

from regformula.analyses.comparison import Nested
from regformula.analyses.tables import LACK_OF_FIT
from regformula.errors import counted, percent
from regformula.report import wording
from regformula.report.blocks import Block, Bullets, Heading, Paragraph


def comparison_overview(nested: Nested) -> Iterator[Block]:
    """Describe a comparison of nested models."""
    problem, alpha = nested.problem, nested.problem.options.alpha
    numbers = {label: str(i) for i, label in enumerate(nested.models, 1)}
    yield Heading("Comparison of nested models", 1)
    yield Paragraph(f"All the models are fitted to the same {counted(problem.summary.n, 'row')}.")
    yield Heading("Models")
    yield wording.models_table(
        problem,
        dict(zip(numbers.values(), nested.models.values(), strict=True)),
        "Formula",
        list(numbers),
    )
    questions = {
        name: "no lack of fit"
        if name == LACK_OF_FIT
        else f"model {numbers[t.full]} adds nothing to model {numbers[t.reduced]}"
        for name, t in nested.tests.items()
    }
    yield Heading("Tests")
    yield wording.tests_table(nested.tests, questions)
    yield Heading(f"Conclusion at the {percent(alpha)} level")
    yield Bullets(
        [
            f"Model {numbers[t.full]} fits better than model {numbers[t.reduced]}."
            if t.test.rejects(alpha)
            else (
                f"There is no evidence that model {numbers[t.full]} fits better than model "
                f"{numbers[t.reduced]}."
            )
            for name, t in nested.tests.items()
            if name != LACK_OF_FIT
        ]
    )


def contrasts_overview(contrasts: pd.DataFrame, level: float) -> Iterator[Block]:
    """Lay out the contrasts that were asked for."""
    yield Heading("Contrasts")
    yield wording.estimates_table(contrasts, "Contrast", level)
    if "note" in contrasts:
        yield Bullets([f"{label} is {note}." for label, note in contrasts["note"].items() if note])
