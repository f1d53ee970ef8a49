"""The command line. It is the only module that prints or exits."""

import gc
import io
import sys
from pathlib import Path
from typing import Any

import click

from regformula import __version__
from regformula.errors import RegformulaError
from regformula.examples import FORMULAS

_EXAMPLES = """\b
Examples:
  regformula --example whiteside
  regformula "y ~ C(group) * x" data.csv          different lines
  regformula "y ~ x1 + x2" data.xlsx --steps      two factors, with the working
  regformula "y ~ g + x" - --json < data.tsv      from standard input
  regformula "y ~ g * x" data.csv --check answers.csv --marks marks.csv
"""
_PATH = click.Path(path_type=Path)


@click.command(
    epilog=_EXAMPLES, no_args_is_help=True, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.argument("formula", required=False)
@click.argument("file", required=False)
@click.option(
    "--example",
    type=click.Choice(list(FORMULAS)),
    help="Use a bundled data set; FORMULA is then optional.",
)
@click.option("--steps", is_flag=True, help="Show the hand calculation.")
@click.option("--json", "as_json", is_flag=True, help="Print unrounded tables as JSON.")
@click.option(
    "--contrast",
    "contrasts",
    multiple=True,
    metavar="TEXT",
    help='Also estimate, say, "beta1 - beta2".',
)
@click.option(
    "--type", "anova", type=click.IntRange(1, 3), help="Also give this type of ANOVA table."
)
@click.option("--of", metavar="COLUMN", help="Also give this factor's means, and their gaps.")
@click.option("--by", metavar="COLUMN", help="Give those within each level of this.")
@click.option("--at", metavar="x=5,z=2", help="Give those at these values.")
@click.option(
    "--plot", type=_PATH, metavar="FIG.png", help="Save the plot: .png, .pdf, .svg or .jpg."
)
@click.option(
    "--report", type=_PATH, metavar="OUT.html", help="Save the report: .html, .md, .tex or .txt."
)
@click.option(
    "--check",
    "answers",
    type=_PATH,
    metavar="ANSWERS.csv",
    help="Mark a class, one row per student.",
)
@click.option("--marks", type=_PATH, metavar="OUT.csv", help="Save the marks from --check.")
@click.option(
    "--digits",
    type=int,
    help="Significant digits that --check expects.  [default: as each sheet shows]",
)
@click.option("--student", metavar="COLUMN", help="The column of ids in the answers.")
@click.option("--level", default=0.95, show_default=True, help="Confidence level.")
@click.option("--alpha", type=float, help="Level for choosing a model.  [default: 1 - level]")
@click.option(
    "--error",
    type=click.Choice(["pair", "largest", "pure"]),
    default="pair",
    show_default=True,
    help="Error term of the F tests.",
)
@click.option("--weights", metavar="TEXT", help='A column of weights, or such as "1 / x^2".')
@click.option(
    "--cov", type=click.Choice(["HC0", "HC1", "HC2", "HC3"]), help="Robust standard errors."
)
@click.option("--group", metavar="COLUMN", help="The group, where the formula leaves it open.")
@click.option("--x-means", metavar="A=3.5,B=7.5", help="Group means of a centred x, or 0.")
@click.option("--subset", metavar="TEXT", help='The rows to use, such as "age > 20".')
@click.option("--sheet", metavar="NAME", help="Sheet of a workbook.")
@click.option("--columns", metavar="y,x", help="Names for a file that has no header.")
@click.option("--missing", metavar="-999,-1", help='Further values that mean missing, or "".')
@click.version_option(__version__, prog_name="regformula")
def main(formula: str | None, file: str | None, example: str | None, **options: Any) -> None:
    """Fit FORMULA to FILE, compare the competing models, and say which to choose.

    FILE is CSV, TSV, space-separated text, Excel, ODS or Parquet. Use - for standard input.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        data = _data(formula, file, example)
        gc.disable()  # importing the numeric libraries makes many objects, none of them garbage
        from regformula.command import Outputs, run

        gc.freeze()
        gc.enable()

        options["at"] = _read_pairs("--at", options["at"])
        outputs = Outputs(**{name: options.pop(name) for name in Outputs.__dataclass_fields__})
        options["x_means"] = _read_pairs("--x-means", options["x_means"])
        for name in ("columns", "missing"):
            options[name] = _read_list(options[name])
        text = run(formula or FORMULAS[example or ""], data, example, outputs, options)
    except RegformulaError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2)
    click.echo(text)


def _data(formula: str | None, file: str | None, example: str | None) -> Any:
    if example is not None:
        if file is not None:
            raise RegformulaError("Give a FILE or --example, not both.")
        return None
    if formula is None or (file is None and sys.stdin.isatty()):
        raise RegformulaError(
            'Give a formula and a file, as in: regformula "y ~ C(g) * x" data.csv'
        )
    return sys.stdin.buffer if file in (None, "-") else file


def _read_list(text: str | None) -> list[str] | None:
    return None if text is None else [item.strip() for item in text.split(",") if item.strip()]


def _read_pairs(option: str, text: str | None) -> Any:
    """Read A=3.5,B=7.5, or one bare value. What is not a number stays text."""
    if text is None or "=" not in text:
        return text and _read_value(text)
    pairs = [item.rpartition("=") for item in text.split(",")]
    if not all(name.strip() for name, _, _ in pairs):
        raise RegformulaError(f"{option} must be like A=3.5,B=7.5, not {text!r}.")
    return {name.strip(): _read_value(value) for name, _, value in pairs}


def _read_value(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text.strip()
