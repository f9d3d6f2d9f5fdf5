import math

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phonetrait.report import words
from phonetrait.report.check_findings import check_findings
from phonetrait.report.figures.canvas import compact, fit, percentage


@pytest.mark.parametrize(
    ("write", "value", "expected"),
    [
        (words.decimal, 0.347, ".35"),
        (words.decimal, -0.02, "−.02"),
        (words.decimal, -0.001, ".00"),
        (words.decimal, 10.5, "10.50"),
        (words.decimal, None, "–"),
        (words.decimal, math.nan, "–"),
        (words.short, 0.05, ".05"),
        (words.short, 10, "10"),
        (words.short, -1e-17, "0"),
        (words.p_value, 0.0004, "<.001"),
        (words.p_clause, 0.0004, "p < .001"),
        (words.p_clause, 0.001, "p = .001"),
        (words.change, 0.356, "+35.6%"),
        (words.amount, 12345.6, "12,346"),
        (words.measured, 1.4, "1.40"),
        (words.measured, 99.97, "100"),
        (compact, 40_000, "40k"),
        (percentage, 0.1 + 0.2, "30%"),
        (words.trait, "ES", "Emotional stability"),
        (words.trait, "E5.Adventurousness.", "E5 Adventurousness"),
        (words.trait, "E3.energy_level", "E3 Energy level"),
        (words.trait, "my.own_score", "my.own_score"),
    ],
)
def test_writing(write, value, expected):
    assert write(value).replace("\N{NO-BREAK SPACE}", " ") == expected


@given(st.floats(-50, 50))
def test_a_coefficient_reads_back_to_its_value(value):
    assert float(words.decimal(value).replace("−", "-")) == pytest.approx(value, abs=0.00501)


@given(st.text(max_size=200), st.integers(5, 40), st.integers(1, 4))
def test_a_label_fits_its_space(text, width, lines):
    fitted = fit(text, width, lines).split("\n")
    assert len(fitted) <= lines
    assert all(len(line) <= width and line.isprintable() for line in fitted)


def test_a_finding_spells_out_its_trait_and_nothing_else(study):
    tables = study[0]
    rivals = tables["check_covariates"].with_columns(covariate=pl.lit("ward A b"))
    figures = tables["check_shuffled"], tables["check_power"], rivals, pl.DataFrame()
    found = check_findings(*figures, words.trait).filter(target="A", check="ward A b")["finding"][0]
    assert found.startswith("Ward A b alone was not found to predict Agreeableness.")
