"""Documents, plots and the command line."""

import csv
import json
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from helpers import close, refused, simulated
from matplotlib import pyplot

import regformula as rf
from regformula.analyses.points import cooks_contour
from regformula.cli import main

LABELS = {"a": "<b>", "b": "5% & $x_1$", "c": "a|b", "d": "_\\end{x} [é] ~^#"}


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def awkward(data):
    frame = data.assign(g=data.g.map(LABELS), x=data.x.mask(data.index == 0))
    return rf.fit("`<i>y` ~ g * `$\\x$`", frame.rename(columns={"y": "<i>y", "x": "$\\x$"}))


@pytest.mark.parametrize("document", ["report", "steps"])
def test_names_stay_text(awkward, document):
    document, tags, words = getattr(awkward, document)(), [], []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), words.append
    parser.feed(document.to_html())
    assert not {"b", "i", "script", "link"} & set(tags) and "img" in tags
    assert all(label in "".join(words) and label in document.to_text() for label in LABELS.values())
    assert "http" not in re.sub('src="[^"]*"', "", document.to_html())
    markdown, latex = document.to_markdown(), document.to_latex()
    assert all(text in markdown for text in ("&lt;b&gt;", r"5% &amp; \$x\_1\$", r"a\|b"))
    assert r"5\% \& \$x\_1\$" in latex and r"\end{x}" not in latex
    assert all(
        "Dropped 1 row" in text for text in (markdown, latex, document.to_html(), str(document))
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles(awkward, data, tmp_path):
    plane = rf.fit("y ~ 温度 + µΩ", data.rename(columns={"x": "温度", "z": "µΩ"}))
    for document in (
        awkward.report(),
        awkward.steps(),
        plane.steps(),
        rf.fit("y ~ g * block + x + z", data).steps(),
    ):
        document.save(tmp_path / "out.tex")
        run = subprocess.run(
            ["pdflatex", "-halt-on-error", "out.tex"],
            cwd=tmp_path,
            capture_output=True,
            check=False,
        )
        assert run.returncode == 0, run.stdout[-800:]


def test_plots_keep_names_literal(awkward):
    ax = awkward.plot()
    texts = ax.get_legend().get_texts()
    assert sorted(text.get_text().split(": ")[0] for text in texts) == sorted(LABELS.values())
    assert len({line.get_color() for line in ax.lines}) == 4
    for axes in (
        [ax],
        awkward.plot_models(),
        awkward.plot_residuals(),
        [awkward.plot_difference(("<b>", "a|b"))],
    ):
        axes[0].figure.canvas.draw()  # mathematics such as $\x$ would fail here


def test_the_drawn_line_is_the_fitted_one(two_groups):
    result = rf.fit("y ~ g * x", two_groups)
    _, own = pyplot.subplots()
    assert result.plot(own) is own
    x, y = own.lines[1].get_data()
    close(y, result.predict({"g": "c", "x": x})["estimate"])


def test_a_general_model_is_drawn_as_curves_or_means(data):
    curved = rf.fit("y ~ g * poly(x, 2)", data)
    x, y = curved.plot().lines[2].get_data()
    close(y, curved.predict({"g": "c", "x": x})["estimate"])
    close([x.min(), x.max()], data.query("g == 'c'").x.agg(["min", "max"]))
    one = rf.fit("y ~ g", data)
    ax = one.plot()
    close(ax.containers[0].lines[0].get_ydata(), one.means()["estimate"])
    close(np.sort(ax.collections[0].get_offsets()[:, 1]), np.sort(data.y))
    two = rf.fit("y ~ block + g", data)
    traces = [bars.lines[0].get_ydata() for bars in two.plot().containers]
    close(np.ravel(traces), two.means(of="g", by="block")["estimate"])
    assert rf.fit("y ~ x * z", data).plot().get_xlabel() == "Fitted y"


def test_levels_stay_text_in_a_plot_of_means(data):
    frame = data.assign(g=data.g.map(LABELS), block="$\\" + data.block + "$")
    ax = rf.fit("y ~ g + block", frame).plot()
    ax.figure.canvas.draw()
    assert sorted(label.get_text() for label in ax.get_xticklabels()) == sorted(LABELS.values())


def test_cooks_contour_passes_through_a_row_at_that_distance(data):
    result = rf.fit("y ~ g * x", data)
    row = result.diagnostics().iloc[0]
    found = cooks_contour(result._analysis.fit, np.array([row.leverage]), row.cooks_distance)
    close(found, abs(row.studentized))
    assert [len(ax.lines) for ax in result.plot_residuals()] == [2, 1, 5]


def test_added_variable_slopes_are_partial_slopes(data):
    result = rf.fit("y ~ x + z + w", data)
    for ax, slope in zip(result.plot_added(), result.effects["partial_slope"], strict=True):
        x, y = ax.collections[0].get_offsets().data.T
        close(x @ y / (x @ x), slope)


def test_large_plots_draw_a_sample():
    result = rf.fit("y ~ g * x", simulated(0, groups=60, least=300, most=400))
    ax = result.plot()
    assert len(ax.collections[0].get_offsets()) < 10_200 and ax.get_legend() is None
    assert "random sample" in ax.texts[0].get_text() and len(result.plot_residuals()) == 3


def test_saving_needs_a_known_format(awkward, tmp_path):
    with refused("End its name"):
        awkward.report().save(tmp_path / "out.docx")
    with refused("Cannot write"):
        awkward.report().save(tmp_path / "absent" / "out.md")


def cli(*arguments, **options):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)


def test_examples_on_the_command_line():
    text = cli("--example", "phosphorus").stdout
    assert all(part in text for part in ("12389.611", "6413.943", "6.9875", "Choose X1", "soil 17"))
    assert "F(1, 52) = 12.893" in cli("--example", "whiteside").stdout
    assert "X'X" in cli("Gas ~ Temp", "--example", "whiteside", "--steps").stdout
    assert "beta1 - beta2" in cli("--example", "penguins", "--contrast", "beta1 - beta2").stdout


def test_json_from_standard_input(data):
    found = json.loads(cli("y ~ g * x", "-", "--json", "--cov", "HC1", input=data.to_csv()).stdout)
    result = rf.fit("y ~ g * x", data, cov="HC1")
    assert (found["kind"], found["n"], found["chosen"], found["notes"]) == (
        result.kind,
        51,
        result.chosen.kind,
        result.notes,
    )
    close(found["gaps"]["a - b"]["ci_low"], result.gaps().loc["a - b", "ci_low"], 1e-12)
    exact = cli("y ~ x", "--json", input="x,y\n1,2\n2,4\n3,6\n").stdout
    assert json.loads(exact)["tests"]["x"]["p_value"] is None


def test_tables_of_a_general_model_on_the_command_line(data):
    arguments = ["y ~ g + block + x + z", "--subset", "x > 4", "--weights", "1 / x"]
    arguments += ["--type", "1", "--of", "g", "--by", "block", "--at", "x=6"]
    text = cli(*arguments, input=data.to_csv()).stdout
    assert all(part in text for part in ("type 1", "type 2", "p, a - b", "At x = 6, z = "))
    found = json.loads(cli(*arguments, "--json", input=data.to_csv()).stdout)
    result = rf.fit(arguments[0], data, subset="x > 4", weights="1 / x")
    close(found["anova"]["g"]["p_value"], result.anova(1).loc["g", "p_value"])
    close(found["means"]["q, b"]["estimate"], result.means({"x": 6}, by="block").estimate["q", "b"])
    close(found["aic"], result.aic)


def test_a_failed_run_damages_nothing(data, tmp_path):
    rows, report, plot = tmp_path / "rows.txt", tmp_path / "out.html", tmp_path / "fig.png"
    data.to_csv(rows)
    assert cli("y ~ g * x", rows, "--report", report, "--plot", plot).exit_code == 0
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert before[plot].startswith(b"\x89PNG")
    for arguments in (
        ["y ~ q", rows, "--report", report],
        ["y ~ x", rows, "--report", report, "--plot", tmp_path / "fig.bad"],
        ["y ~ x", rows, "--report", report, "--plot", tmp_path / "absent" / "fig.png"],
        ["y ~ x", rows, "--report", rows],
    ):
        run = cli(*arguments)
        assert (run.exit_code, run.stdout) == (2, "") and run.stderr.startswith("Error: ")
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_marks_stay_text_in_a_spreadsheet(tmp_path):
    (tmp_path / "answers.csv").write_text('student,beta1\n"=HYPERLINK(1)",1.79\n-2+3,@x\n')
    run = cli(
        "--example",
        "phosphorus",
        "--check",
        tmp_path / "answers.csv",
        "--marks",
        tmp_path / "marks.csv",
    )
    assert "unreadable" in run.stdout
    rows = list(csv.reader((tmp_path / "marks.csv").read_text("utf-8-sig").splitlines()))
    assert [row[:2] for row in rows[1:]] == [["'=HYPERLINK(1)", "right"], ["'-2+3", "unreadable"]]


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [(["--help"], "numpy"), (["--example", "whiteside", "--steps"], "matplotlib")],
)
def test_heavy_imports_wait_until_needed(arguments, absent):
    command = [sys.executable, "-X", "importtime", "-m", "regformula", *arguments]
    run = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert run.stdout and not re.search(rf"\| +{absent}$", run.stderr, re.MULTILINE)


def test_the_readme_shows_real_output():
    readme = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")
    shown = readme.split("```text\n")[1].split("```")[0]
    printed = str(rf.fit("Gas ~ C(Insul) * Temp", rf.example("whiteside")))
    assert all(part in printed for part in shown.split("...\n"))


@pytest.mark.parametrize("column", ["id", "Sample id", "Patient (id)"])
def test_an_outlier_is_labelled_by_its_id_whatever_the_column_is_called(column):
    frame = simulated(0)
    frame.insert(0, column, [f"p{i}" for i in frame.index])
    frame.loc[3, "y"] += 100
    axes = rf.fit("y ~ x", frame).plot_residuals()
    assert [text.get_text().strip() for text in axes[0].texts] == ["p3"]
