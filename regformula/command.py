"""What the command line does once its arguments are read: the analysis, its text and its files."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import isfinite
from pathlib import Path
from typing import Any

import pandas as pd

from regformula import api
from regformula.data.stored import full_path
from regformula.errors import RegformulaError
from regformula.report import tables
from regformula.report.blocks import Block, Heading
from regformula.report.comparison import contrasts_overview
from regformula.report.document import Document
from regformula.report.saving import spreadsheet_csv, write_files
from regformula.results import Result
from regformula.working.marking import marks_overview

_FIELDS = (
    "kind", "formula", "n", "df_resid", "rss", "sigma", "r_squared", "adj_r_squared", "aic", "bic",
    "notes", "cautions",
)  # fmt: skip


@dataclass(frozen=True)
class Outputs:
    """What to print and what to save."""

    steps: bool
    as_json: bool
    contrasts: Sequence[str]
    anova: int | None
    of: str | None
    by: str | None
    at: Any
    plot: Path | None
    report: Path | None
    answers: Path | None
    marks: Path | None
    digits: int | None
    student: str | None


def run(
    formula: str, data: Any, example: str | None, outputs: Outputs, options: Mapping[str, Any]
) -> str:
    """Analyse the data, save the files if everything succeeded, and give the text to print."""
    _check_paths(data, outputs)
    result: Result = api.fit(formula, api.example(example) if example else data, **options)
    extra: dict[str, pd.DataFrame] = {}
    blocks: list[Block] = []
    if outputs.contrasts:
        extra["contrasts"] = result.contrast(list(outputs.contrasts))
        blocks += contrasts_overview(extra["contrasts"], options["level"])
    if outputs.anova:
        extra["anova"] = result.anova(outputs.anova)
        blocks += tables.anova(extra["anova"], outputs.anova)
    # Beside --check, --at is the point of the students' predictions, unless means are asked for.
    point = outputs.at if outputs.answers and not (outputs.of or outputs.by) else None
    if outputs.of or outputs.by or outputs.at is not point:
        for name, method in (("means", result.means), ("gaps", result.gaps)):
            extra[name] = method(outputs.at, of=outputs.of, by=outputs.by)
            blocks.append(Heading(name.capitalize()))
            blocks += tables.estimates(extra[name], options["level"], tested=name == "gaps")
    if outputs.answers:
        contrast = outputs.contrasts[0] if len(outputs.contrasts) == 1 else None
        extra["marks"] = marks = result.mark(
            outputs.answers, outputs.digits, student=outputs.student, at=point, contrast=contrast
        )
        extra["slips"] = marks.slips
        blocks += marks_overview(marks)
    if outputs.steps and outputs.as_json:
        extra["quantities"] = result.quantities.to_frame()
    files: dict[Path, bytes] = {}
    text = _json(result, extra) if outputs.as_json else None
    if text is None or outputs.report:
        document = Document(
            [*(result.steps() if outputs.steps else result.report()).blocks, *blocks]
        )
        text = text or document.to_text()
        if outputs.report:
            files[outputs.report] = document.encoded(outputs.report)
    if outputs.plot:
        files[outputs.plot] = result._image(outputs.plot.suffix.lower().removeprefix("."))
    if outputs.marks:
        files[outputs.marks] = spreadsheet_csv(extra["marks"])
    write_files(files)
    return text


def _check_paths(data: Any, outputs: Outputs) -> None:
    if outputs.marks and not outputs.answers:
        raise RegformulaError(
            "--marks saves the marks from --check. Give the answers with --check."
        )
    taken = [Path(path) for path in (data, outputs.answers) if isinstance(path, str | Path)]
    for path in filter(None, (outputs.plot, outputs.report, outputs.marks)):
        for other in taken:
            a, b = full_path(path), full_path(other)
            if a.resolve() == b.resolve() or (a.exists() and b.exists() and a.samefile(b)):
                raise RegformulaError(
                    f"{path} is already an input or output of this run. Save under another name."
                )
        taken.append(path)


def _json(result: Result, extra: Mapping[str, pd.DataFrame]) -> str:
    """Write every table that this result has. One that it must withhold is left out."""
    found = {}
    for name, make in result._tables().items():
        with suppress(RegformulaError):
            found[name] = make()
    content = {name: _plain(getattr(result, name)) for name in _FIELDS}
    with suppress(RegformulaError):
        content |= {"chosen": result.chosen.kind, "chosen_formula": result.chosen.formula}
    content |= {name: _keyed(table) for name, table in (found | dict(extra)).items()}
    return json.dumps(content, indent=2, allow_nan=False)


def _keyed(table: pd.DataFrame) -> dict[str, Any]:
    """Key a table by row label and then column. A repeated label is numbered, so no row is lost."""
    rows: dict[str, Any] = {}
    for position, (label, row) in enumerate(
        zip(table.index, table.to_dict("records"), strict=True), 1
    ):
        key = ", ".join(map(str, label)) if table.index.nlevels > 1 else str(label)
        key = f"{key} (row {position})" if key in rows else key
        rows[key] = {column: _plain(value) for column, value in row.items()}
    return rows


def _plain(value: Any) -> Any:
    return None if isinstance(value, float) and not isfinite(value) else value
