"""Measure growth with rows and groups, memory, and files that are reduced in batches.

Usage: python benchmarks/scale.py [rows in the files]. It needs Linux, and 4 GB of temporary disk.
"""

import re
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from common import job, make_rows, timed

_CHILD = """
import sys, regformula
print(regformula.fit("y ~ g * x", sys.argv[1]), open("/proc/self/status").read())
"""


def growth():
    """Time the job as the rows, and then the groups, increase."""
    for rows, groups in [(10**5, 20), (10**6, 20), (10**7, 20), (10**6, 2), (10**6, 2000)]:
        ms, _ = timed(partial(job, make_rows(rows, groups), groups))
        print(f"{rows:,} rows, {groups:,} groups: {ms:.0f} ms")


def memory():
    """Measure the peak allocated above the input, by NumPy and by Arrow."""
    for text in (False, True):
        frame = make_rows(2_000_000, 20, text)
        default = pa.default_memory_pool()
        pool = pa.proxy_memory_pool(default)
        pa.set_memory_pool(pool)
        tracemalloc.start()
        job(frame, 20)
        peak = tracemalloc.get_traced_memory()[1] + pool.max_memory()
        tracemalloc.stop()
        pa.set_memory_pool(default)
        print(f"2,000,000 rows, 20 {'text' if text else 'categorical'} groups: {peak / 1e6:.0f} MB")


def large_files(rows):
    """Fit and print a large CSV and Parquet file, each in a process of its own."""
    part = pa.Table.from_pandas(make_rows(1_000_000, 20, text=True).round(4))
    for suffix, writer in (("csv", pa.csv.CSVWriter), ("parquet", pa.parquet.ParquetWriter)):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"rows.{suffix}")
            with writer(path, part.schema) as file:
                for _ in range(rows // len(part)):
                    file.write_table(part)
            command = [sys.executable, "-c", _CHILD, path]
            ms, output = timed(partial(subprocess.check_output, command, text=True), 0)
            resident = int(re.search(r"VmHWM:\s+(\d+)", output)[1]) * 1024
            size = path.stat().st_size
            print(
                f"{rows:,} rows of {suffix}, {size / 1e6:,.0f} MB: {ms / 1000:.1f} s, "
                f"{resident / 1e6:.0f} MB resident"
            )


if __name__ == "__main__":
    growth()
    memory()
    large_files(int(sys.argv[1]) if sys.argv[1:] else 50_000_000)
