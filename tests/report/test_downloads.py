import base64
import re

import polars as pl

from phonetrait.report import words
from phonetrait.report.blocks import TRAIT, number, table


def test_a_download_has_only_the_fields_shown_and_no_further_digits_of_a_measurement():
    row = {"target": "E", "r": 0.123456789, "median": 2.71828, "high": 31415.9, "max": 99999.0}
    measurements = [number(name, name, words.measured) for name in ("median", "high")]
    shown = table("Title", [row], [number("r", "r"), *measurements], by=TRAIT)
    assert shown.data.to_dicts() == [{"target": "E", "r": row["r"], "median": 2.72, "high": 31416}]


def test_the_figure_of_folds_gives_their_quantiles_and_not_the_folds(study, files):
    links = r'download="figure-\d+-performance\.csv"[^>]*base64,([^"]*)"'
    given = pl.read_csv(base64.b64decode(re.findall(links, files["report.html"].decode())[0]))
    assert given.rows() == study[0]["fold_quantiles"].filter(model="ridge").rows()
