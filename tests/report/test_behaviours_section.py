import re

import polars as pl
import pytest

from phonetrait.report.blocks import Figure, Items, Sentences
from phonetrait.report.claims import claims, sentence
from phonetrait.report.findings import Findings
from phonetrait.report.sections.behaviours import behaviours, what_goes_with

ROW = {
    "target": "E",
    "behaviour": "Sleep",
    "feature": "hours",
    "rho": -0.3,
    "directed": True,
    "phrase": None,
    "topic": None,
    "clustered": False,
    "features": 7,
}


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"phrase": "sleep less"}, "People higher in extraversion sleep less"),
        ({}, "Extraversion goes with “Sleep”: people higher in it have lower values of “hours”"),
        (
            {"clustered": True, "rho": 0.3, "target": "BMI"},
            "People higher in BMI have higher values of “hours”",
        ),
        (
            {"clustered": True, "topic": "bed"},
            "Extraversion goes with 7 related features on “bed”: people higher in it have lower "
            "values of “hours”",
        ),
        (
            {"directed": False},
            "People higher in extraversion differ in “Sleep”, in no clear direction",
        ),
    ],
)
def test_a_sentence_is_true_to_its_sign(row, expected):
    assert sentence(Findings({}, {}), ROW | row, first=True) == expected


def test_the_answer_leads_with_sentences_whose_links_arrive(files):
    page = files["report.html"].decode()
    said = page.index(
        'People higher in extraversion have higher values of <a href="#dictionary" data-entry="0">'
        "“Time spent on activity 0"
    )
    assert said < page.index('data-name="behaviours"') < page.index('data-name="answer"')
    assert page.index('id="behaviours"') < page.index('id="interpretation"')
    anchors = set(re.findall(r'href="#([^"]+)"', page))
    assert {"meaning-1", "figure-behaviour-curves-1"} <= anchors
    assert anchors <= set(re.findall(r' id="([^"]+)"', page))
    assert "Benjamini, Y." in files["methods.txt"].decode()


def test_nothing_is_claimed_that_did_not_pass(study):
    tables, about = study
    assert "A" not in claims(Findings(tables, about))
    failed = tables["behaviours"].with_columns(significant=pl.lit(False))
    findings = Findings(tables | {"behaviours": failed}, about)
    blocks = [*what_goes_with(findings), *behaviours(findings)]
    assert not any(isinstance(block, Sentences | Figure) for block in blocks)
    assert "No single behaviour passes the adjusted test for Extraversion" in blocks[1].text


def test_facets_with_one_behaviour_do_not_fill_the_answer():
    names = {"E": "Calls", **{f"E{n}.x": "Calls" for n in range(1, 6)}, "O1.x": "News"}
    passed = ROW | {"significant": True, "copy_of": None, "rank": 1, "r": 0.3, "p_holm": 0.01}
    rows = [passed | {"target": t, "behaviour": name, "phrase": name} for t, name in names.items()]
    findings = Findings({"behaviours": pl.DataFrame(rows)}, {})
    opening, rest = (
        next(block.items for block in section(findings) if isinstance(block, Sentences))
        for section in (what_goes_with, behaviours)
    )
    assert [start.split()[-1] for start, _ in opening] == ["Calls", "News"]
    assert "ρ\xa0=\xa0−.30" in opening[0][1]
    assert len(rest) == 5


def test_the_papers_importances_lead_under_its_preset(study):
    tables, about = study
    findings = Findings(tables, about | {"preset": "stachl2020"})
    (items,) = (block for block in what_goes_with(findings) if isinstance(block, Items | Sentences))
    first = tables["top_features"].filter(target="E")["description"][0]
    assert dict(items.items)["Extraversion:"].startswith(f"“{first}”")
    assert any(isinstance(block, Sentences) for block in behaviours(findings))
