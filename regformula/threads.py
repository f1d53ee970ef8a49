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
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_libraries = cache(ThreadpoolController)


class _SerialBlas(ContextDecorator):
    """Holds BLAS to one thread until the last of any overlapping uses ends."""

    _lock, _users = Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = _libraries().limit(limits=1, user_api="blas")
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


serial_blas = _SerialBlas()


def in_parallel(work: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
    """Do some work on each item, keeping their order."""
    if len(items) == 1:
        return [work(items[0])]
    with ThreadPoolExecutor(cpu_count()) as pool:
        return list(pool.map(work, items))
