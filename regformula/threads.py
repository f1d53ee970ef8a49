"""How the cores are used: by threads that each take some rows, and not inside BLAS.

BLAS's threads spin while they wait for each other. When another program holds one of the cores,
that can make the thousands of small products in a fit fifty times slower.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ContextDecorator
from functools import cache
from os import cpu_count
from threading import Lock
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


@cache
def _libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


class _SerialBlas(ContextDecorator):
    """Holds BLAS to one thread until the last of any overlapping uses ends."""

    _lock, _users = Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._usual = {library: library.num_threads for library in _libraries()}
                for library in self._usual:
                    library.set_num_threads(1)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                for library, threads in self._usual.items():
                    library.set_num_threads(threads)


serial_blas = _SerialBlas()


def in_parallel(work: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
    """Do some work on each item, keeping their order."""
    if len(items) == 1:
        return [work(items[0])]
    with ThreadPoolExecutor(cpu_count()) as pool:
        return list(pool.map(work, items))
