from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from phonetrait.analyses.descriptives.run import describe
from phonetrait.analyses.descriptives.sample import missing_by_class, sample_table
from phonetrait.report.findings import Findings
from phonetrait.report.sections.sample import participants
from phonetrait.synthetic.table import simulate_table


def levels(counts, name="gender"):
    values = [level for level, n in counts.items() for _ in range(n)]
    table = sample_table(pl.DataFrame({name: values}), summarise=None)
    return dict(table["level", "n"].rows()) if table.width else {}


def test_a_sample_worked_out_by_hand():
    covariates = pl.DataFrame(
        {
            "os": ["android"] * 20 + ["ios"] * 8 + ["other"] * 2,
            "gender": [1.0] * 12 + [2.0] * 18,
            "age": [*range(20, 41), *[None] * 9],
            "observed_days": [30] * 30,
        }
    )
    tables = describe(replace(simulate_table(30, 50).dataset, covariates=covariates)).tables()
    age = ("age", None, 21, None, 30, np.sqrt(38.5), 25, 30, 35)
    assert tables["sample"].row(0) == pytest.approx(age)
    text, counts, missing = participants(Findings(tables, {}))
    assert text.text == (
        "Age was known for 21 people (M = 30.0, SD = 6.2; median 30; quartiles 25 and 35). "
        "Gender was coded 2 for 18 people (60.0%) and coded 1 for 12 people (40.0%). "
        "Phone system was Android for 20 people (66.7%) and in categories pooled for privacy "
        "for 10 people (33.3%)."
    )
    assert counts.rows[-1] == ["(pooled)", "10", "33.3%"]
    assert missing.source == "missing_by_class"


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({"f": 20, "m": 5}, {"f": 20, "m": 5}),
        ({"f": 20, "m": 4}, {}),
        ({"f": 20, "m": 9, "d": 1}, {"f": 20, "(pooled)": 10}),
        ({"f": 20, "m": 9, "d": 3, None: 2}, {"f": 20, "m": 9, "(pooled)": 5}),
        ({"f": 20, "m": 9, "d": 1, None: 12}, {"f": 20, "m": 9, "(pooled)": 13}),
        ({"f": 20, None: 6}, {"f": 20, "(not given)": 6}),
        ({"f": 20, "m": 9, None: 2}, {"f": 20, "m": 9}),
        ({"f": 20, "m": 9, "d": 1, None: 2}, {"f": 20, "(pooled)": 12}),
        ({"f": 3}, {}),
    ],
)
def test_small_levels_are_pooled(counts, expected):
    assert levels(counts) == expected


def test_no_small_count_is_shown_or_left_over():
    rng = np.random.default_rng(0)
    for _ in range(200):
        counts = dict(zip("abcde", rng.geometric(0.12, rng.integers(1, 6)).tolist(), strict=False))
        shown = levels(counts)
        assert min(shown.values(), default=5) >= 5
        assert sum(shown.values()) in (0, sum(counts.values()))
        assert all(counts[level] == n for level, n in shown.items() if level != "(pooled)")


def test_households_are_not_named():
    assert levels({f"house {i}": 5 for i in range(13)}, "household") == {}


def test_missing_data_by_class():
    x = np.ones((20, 6))
    x[:6, :2] = x[6:8, 0] = x[0, 2] = x[:2, 3:5] = x[2:8, 3] = np.nan
    classes = pl.Series(["music", "music", "apps", "sleep", "sleep", None])
    assert missing_by_class(x, classes).rows() == [
        ("apps", 1, None, None),
        ("music", 2, 14 / 40, 6),
        ("sleep", 2, 10 / 40, None),
        (None, 1, 0, 0),
    ]


def test_phonestudy(real_data, phonestudy_out):
    folder = real_data / "phonestudy"
    raw = pl.read_csv(folder / "phonestudy.csv.gz", null_values="NA", infer_schema=False)
    sample = pl.read_csv(phonestudy_out / "sample.csv")
    ages = raw["age"].drop_nulls().cast(float).to_numpy()
    expected = (len(ages), ages.mean(), ages.std(ddof=1), *np.quantile(ages, [0.25, 0.5, 0.75]))
    assert sample["n", "mean", "sd", "q1", "median", "q3"].row(0) == pytest.approx(expected)
    genders = Counter(raw["gender"].drop_nulls()).most_common()
    assert sample.filter(covariate="gender")["level", "n"].rows() == genders
    music = pl.read_csv(folder / "dictionary.csv").filter(pl.col("class") == "music")["feature"]
    missing = pl.read_csv(phonestudy_out / "missing_by_class.csv")
    share = raw[music.to_list()].null_count().to_numpy().mean() / 624
    assert missing.filter(pl.col("class") == "music")["missing"].item() == pytest.approx(share)
