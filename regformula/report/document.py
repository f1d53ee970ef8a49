"""The document that `report()` and `steps()` return."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from regformula.errors import RegformulaError
from regformula.report import html, latex, text
from regformula.report.blocks import Block
from regformula.report.saving import write_files


class Document:
    r"""Text, tables and mathematics that render in several formats.

    It prints as text in a terminal, and shows as HTML in a notebook.

    Examples
    --------
    >>> import regformula as rf
    >>> report = rf.fit("Gas ~ Insul * Temp", rf.example("whiteside")).report()
    >>> report.to_markdown().splitlines()[0]
    '# Different lines: Gas \\~ Insul \\* Temp'
    """

    def __init__(self, blocks: Iterable[Block]) -> None:
        self.blocks = tuple(blocks)

    def to_text(self) -> str:
        """Render as plain text."""
        return text.to_text(self.blocks)

    def to_markdown(self) -> str:
        """Render as Markdown, with mathematics between dollar signs."""
        return text.to_markdown(self.blocks)

    def to_latex(self) -> str:
        """Render as a complete LaTeX document."""
        return latex.to_latex(self.blocks)

    def to_html(self) -> str:
        """Render as a self-contained page that includes the plot and works offline."""
        return html.to_page(self.blocks)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the document to a file. An existing file is replaced only on success.

        Parameters
        ----------
        path : str or path
            Its ending chooses the format: ``.html``, ``.md``, ``.tex`` or ``.txt``.
        """
        write_files({Path(path): self.encoded(Path(path))})

    def encoded(self, path: Path) -> bytes:
        """Give the bytes that `save` would write to a path."""
        formats: dict[str, Callable[[], str]] = {
            ".html": self.to_html, ".htm": self.to_html, ".md": self.to_markdown,
            ".tex": self.to_latex, ".txt": lambda: self.to_text() + "\n",
        }  # fmt: skip
        if path.suffix.lower() not in formats:
            raise RegformulaError(
                f"Cannot tell the format of {path}. End its name in .html, .md, .tex or .txt."
            )
        return formats[path.suffix.lower()]().encode()

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return html.to_fragment(self.blocks)
