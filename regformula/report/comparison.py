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
    numbered = {numbers[label]: model for label, model in nested.models.items()}
    yield wording.models_table(problem, numbered, "Formula", list(numbers))
    questions, conclusions = {LACK_OF_FIT: "no lack of fit"}, []
    for name, (reduced, full, test) in nested.tests.items():
        if name != LACK_OF_FIT:
            questions[name] = f"model {numbers[full]} adds nothing to model {numbers[reduced]}"
            subject = "Model" if test.rejects(alpha) else "There is no evidence that model"
            claim = f"{numbers[full]} fits better than model {numbers[reduced]}"
            conclusions.append(f"{subject} {claim}.")
    yield Heading("Tests")
    yield wording.tests_table(nested.tests, questions)
    yield Heading(f"Conclusion at the {percent(alpha)} level")
    yield Bullets(conclusions)


def contrasts_overview(contrasts: pd.DataFrame, level: float) -> Iterator[Block]:
    """Lay out the contrasts that were asked for."""
    yield Heading("Contrasts")
    yield wording.estimates_table(contrasts, "Contrast", level)
    if "note" in contrasts:
        yield Bullets([f"{label} is {note}." for label, note in contrasts["note"].items() if note])
