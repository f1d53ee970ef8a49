"""The bytes of a file or stream, which can be read more than once."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from regformula.errors import RegformulaError


class StoredFile:
    """A file on disk, or the contents of a stream such as standard input."""

    def __init__(self, origin: "str | os.PathLike[str] | IO[Any]") -> None:
        self._contents: bytes | None = None
        if isinstance(origin, str | os.PathLike):
            if "://" in str(origin):
                raise RegformulaError(
                    f"{origin} is a web address. Download it, or read it with pandas first."
                )
            self._path = Path(origin).expanduser().absolute()
            self.name = self._path.name
            with self._explained():
                self._stamp = self._current_stamp()
                if not self._path.is_file():  # a pipe can be read only once
                    self._contents = self._path.read_bytes()
        else:
            contents = origin.read()
            self._contents = contents.encode() if isinstance(contents, str) else contents
            self.name = "the input"
        self.size = self._stamp[0] if self._contents is None else len(self._contents)

    def open(self) -> IO[bytes]:
        """Start reading from the top, refusing a file that has changed since it was first read."""
        if self._contents is not None:
            return io.BytesIO(self._contents)
        with self._explained():
            if self._current_stamp() != self._stamp:
                raise RegformulaError(
                    f"{self._path} has changed since it was fitted. Fit it again."
                )
            return self._path.open("rb")

    def read(self, size: int, start: int = 0) -> bytes:
        """Read part of the file."""
        with self.open() as stream:
            stream.seek(start)
            return stream.read(size)

    def progress(self, total: int, unit: str) -> Any:
        """Make a progress bar that shows only on a terminal, and only after a second."""
        from tqdm import tqdm

        return tqdm(
            desc=self.name,
            total=total,
            unit=unit,
            unit_scale=True,
            delay=1,
            disable=None,
            leave=False,
        )

    def _current_stamp(self) -> tuple[int, int]:
        status = self._path.stat()
        return status.st_size, status.st_mtime_ns

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RegformulaError(f"Cannot read {self._path}: {error.strerror}.") from error
