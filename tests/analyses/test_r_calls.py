"""Real calls of lm and aov, read from the folder that REGFORMULA_REFERENCE names."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import close, refused

import regformula as rf

_FOLDER = Path(os.environ.get("REGFORMULA_REFERENCE", "")) / "r-calls"
CASES = json.loads((_FOLDER / "cases.json").read_text()) if _FOLDER.is_dir() else [None]


def fitted(case):
    levels = case["levels"] or {}
    rows = pd.read_csv(_FOLDER / case["data"], dtype=dict.fromkeys(levels, str))
    rows = rows.astype({name: pd.CategoricalDtype(np.atleast_1d(v)) for name, v in levels.items()})
    kept = case.get("rows", slice(None))
    weights = np.array(case["weights"])[kept] if "weights" in case else None
    return rf.fit(case["formula"], rows.iloc[kept], weights=weights)


@pytest.mark.usefixtures("reference")
@pytest.mark.parametrize("case", CASES, ids=lambda case: case and case["formula"][:40])
def test_a_real_call_matches_r(case):
    if "refuse" in case:
        with refused(case["refuse"]):
            fitted(case)
        return
    result, r = fitted(case), case["r"]
    for name in {"rss", "df_resid", "aic", "bic", "adj_r_squared"} & set(r):
        close(getattr(result, name), r[name])
    for kind in (k for k in (1, 2, 3) if f"anova{k}" in r):
        found, expected = result.anova(kind)[:-1], r[f"anova{kind}"]
        assert [set(term.replace(" ", "").split(":")) for term in found.index] == [
            set(term.replace(" ", "").replace("^", "**").split(":")) for term in expected["term"]
        ]
        for column in ("df", "sum_sq", "p_value"):
            close(found[column], expected[column], 1e-7, 1e-9)
    for factor, expected in r.get("means", {}).items():
        means = result.means(of=factor, at=expected["at"] or None)
        assert list(map(str, means.index)) == expected["level"]
        close(means[["estimate", "std_error"]].T, [expected["estimate"], expected["std_error"]])
        gaps = result.gaps(of=factor, at=expected["at"] or None)
        close(gaps["p_value"], expected["tukey_p"], 0, 1e-4)
    assert result.formula in str(result)
