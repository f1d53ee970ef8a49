import os
from pathlib import Path

import matplotlib
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

matplotlib.use("Agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference():
    folder = os.environ.get("REGFORMULA_REFERENCE")
    if not folder:
        pytest.skip("REGFORMULA_REFERENCE does not name the folder of published data sets")
    return Path(folder)


@pytest.fixture
def data():
    return pd.read_csv(Path(__file__).parent / "data" / "unbalanced.csv")


@pytest.fixture
def two_groups(data):
    return data[data.g.isin(["a", "c"])].reset_index(drop=True)
