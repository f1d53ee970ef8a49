"""The bytes of a file or stream, which can be read more than once."""

import bz2
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from regformula.errors import RegformulaError

_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_FAILURES = (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError)


@contextmanager
def explained(action: str, *failures: type[Exception]) -> Iterator[None]:
    """Turn the failures of a path, or of a library that reads a file, into a refusal."""
    expected: tuple[type[Exception], ...] = (*_FAILURES, *failures)
    try:
        yield
    except RegformulaError:
        raise
    except expected as error:
        cause = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise RegformulaError(f"Cannot {action}: {cause}.") from error


def full_path(path: "str | os.PathLike[str]") -> Path:
    """Expand ~ as a shell does, which leaves a name such as ~old.csv as it is."""
    return Path(os.path.expanduser(os.fsdecode(path))).absolute()  # noqa: PTH111


class StoredFile:
    """A file on disk, or the contents of a stream such as standard input. It may be compressed."""

    def __init__(self, origin: "str | os.PathLike[str] | IO[Any]") -> None:
        self._contents: bytes | None = None
        self._unpack: Callable[[IO[bytes]], Any] | None = None
        if isinstance(origin, str | os.PathLike):
            if "://" in str(origin):
                raise RegformulaError(
                    f"{origin} is a web address. Download it, or read it with pandas first."
                )
            self._path = full_path(origin)
            self.name = self._path.name
            with explained(f"read {self._path}"):
                self._stamp = self._current_stamp()
                if not self._path.is_file():  # a pipe can be read only once
                    self._contents = self._path.read_bytes()
        else:
            self.name = "the input"
            with explained("read the input"):
                contents = origin.read()
                self._contents = contents.encode() if isinstance(contents, str) else contents
        self._unpack = next((f for mark, f in _COMPRESSIONS.items() if self.starts(mark)), None)

    @contextmanager
    def open(self, form: str = "a file", *failures: type[Exception]) -> Iterator[IO[bytes]]:
        """Read from the top, refusing a file that has changed or is not of the form expected."""
        with explained(f"read {self.name} as {form}", *failures):
            if self._contents is None and self._current_stamp() != self._stamp:
                raise RegformulaError(
                    f"{self._path} has changed since it was fitted. Fit it again."
                )
            held = self._contents
            with self._path.open("rb") if held is None else io.BytesIO(held) as stream:
                yield self._unpack(stream) if self._unpack else stream

    def starts(self, signature: bytes) -> bool:
        """Whether the first bytes match a pattern."""
        with self.open() as stream:
            return bool(re.match(signature, stream.read(16)))

    def exceeds(self, size: int) -> bool:
        """Whether the contents, once unpacked, are longer than some number of bytes."""
        with self.open() as stream:
            stream.seek(size)
            return bool(stream.read(1))

    def progress(self, rows: int | None = None) -> Any:
        """Make a bar of rows or bytes, which shows only on a terminal and only after a second."""
        from tqdm import tqdm

        size = self._stamp[0] if self._contents is None else len(self._contents)
        return tqdm(
            desc=self.name,
            total=rows or (None if self._unpack else size),
            unit=" rows" if rows else "B",
            unit_scale=True,
            delay=1,
            disable=None,
            leave=False,
        )

    def _current_stamp(self) -> tuple[int, int]:
        status = self._path.stat()
        return status.st_size, status.st_mtime_ns
