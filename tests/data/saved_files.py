"""Small tables, and the files that programs save them as."""

import io
import zipfile
from xml.sax.saxutils import escape

import numpy as np
import openpyxl
import pandas as pd

import regformula as rf


def frame(n=24):
    i = np.arange(n)
    return pd.DataFrame(
        {"g": np.array(["A", "B"])[i % 2], "x": i % 97 + 1, "y": i * 7 % 13 / 4 + i % 97}
    )


def csv(table, **options):
    return table.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def fit_text(formula, text, encoding="utf-8", **options):
    return rf.fit(formula, io.BytesIO(text.encode(encoding)), **options)


def cells(table):
    return [list(table), *table.astype(object).where(table.notna(), None).to_numpy().tolist()]


def xlsx(rows, merged=()):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for area in merged:
        book.active.merge_cells(area)
    book.save(stream)
    return io.BytesIO(stream.getvalue())


def ods(rows):
    """Write a sheet. A cell may be a pair: its attributes, and the text that it shows."""

    def cell(value):
        if value is None:
            return "<table:table-cell/>"
        if isinstance(value, str):
            value = ('office:value-type="string"', value)
        elif not isinstance(value, tuple):
            value = (f'office:value-type="float" office:value="{value}"', str(value))
        return (
            f"<table:table-cell {value[0]}><text:p>{escape(value[1])}</text:p></table:table-cell>"
        )

    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "calcext", "manifest")
    )
    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", f"<manifest:manifest {spaces}/>")
        book.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Sheet">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return io.BytesIO(stream.getvalue())
