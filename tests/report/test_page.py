import re
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import polars as pl
import pytest

from phonetrait import traits
from phonetrait.report import page
from phonetrait.report.figures import canvas
from phonetrait.report.findings import Findings
from phonetrait.report.page import notebook_html, render
from phonetrait.report.sections.methods import as_text
from phonetrait.study.steps import STEPS
from tests.report import studies


def only(tables, *names):
    return {name: tables[name] for name in names}


def svg_texts(svg):
    return [
        node.text for node in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    ]


@pytest.fixture
def undrawn(monkeypatch):
    """Build figures but skip saving them, which is most of their cost."""
    monkeypatch.setattr(canvas.Figure, "savefig", lambda *args, **kwargs: None)


def test_every_figure_is_also_a_pdf_and_an_svg_and_every_table_names_its_csv(study, files):
    html = files["report.html"].decode()
    names = re.findall(r'<figure data-name="(.*?)"', html)
    assert len(names) == len(set(names)) == 18
    for name in names:
        assert files[f"figures/{name}.pdf"].startswith(b"%PDF")
        assert b"/Type3" not in files[f"figures/{name}.pdf"]
        assert svg_texts(files[f"figures/{name}.svg"])
    sources = re.findall(r"Data: (\w+)\.csv", html)
    assert len(sources) == html.count("<table") + len(names)
    tables = {name for step in STEPS for name, role in step.returns.roles().items() if role.sharing}
    assert all(name in tables or f"{name}.csv" in files for name in sources)


def test_the_same_tables_give_the_same_bytes_whatever_the_date_or_style(study, monkeypatch):
    tables = only(
        study[0], "performance", "fold_quantiles", "densities", "correlations", "trait_summary"
    )
    first = render(tables, study[1])
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True, "axes.grid": True}):
        assert render(tables, study[1]) == first
        assert matplotlib.rcParams["font.size"] == 30


@pytest.mark.usefixtures("undrawn")
def test_any_table_may_come_alone_or_empty(study):
    tables, about = study
    for name, table in tables.items():
        assert b'<section id="answer">' in render({name: table}, about)["report.html"], name
    html = render({name: table.clear() for name, table in tables.items()}, {})["report.html"]
    assert b"makes no claim" in html
    assert b"<table" not in html


def test_leaky_figures_are_always_labelled(study, files):
    html = files["report.html"].decode()
    cells = re.findall(r"<t[dh][^>]*>([^<]*[Ll]eaky[^<]*)<", html)
    cells += [text for text in svg_texts(files["figures/overfitting.svg"]) if "eaky" in text]
    assert len(cells) > 5
    assert all("not a result" in cell for cell in cells)


def test_users_names_stay_text_in_the_page_and_its_figures(odd_files):
    html = odd_files["report.html"].decode()
    assert studies.MARKUP not in html
    assert html.count("</script>") == 2
    for name in (studies.MARKUP, studies.MATHS, studies.FORMULA):
        assert f">{name}<" in unescape(html)
        for figure in ("answer", "performance", "learning-curve"):
            assert name in svg_texts(odd_files[f"figures/{figure}.svg"])
    assert all(svg_texts(content) for path, content in odd_files.items() if path.endswith(".svg"))


def test_methods_state_the_settings_that_were_used(files):
    text = files["methods.txt"].decode()
    for fact in (
        "All data were simulated",
        "AWARE format",
        "21:30 to 08:00",
        "at least 9 observed days and at least 5 records of calls",
        "BFI-44",
        "5-fold cross-validation repeated 2 times",
        "the held-out r",
        "over 4 tests",
        "20 random halves",
        "phonetrait 9.8.7",
        "seed was 3",
        "Holm, S. (1979)",
    ):
        assert fact in text
    assert "forest" not in text
    assert "Altmann" not in text


def test_methods_follow_what_ran_and_not_what_was_asked_for(study):
    tables, about = study
    models = about["settings"]["models"]
    settings = {
        "models": models | {"models": ["forest"], "forest": models["forest"] | {"trees": 77}},
        "inclusion": about["settings"]["inclusion"] | {"require": ["apps"], "only_recorded": True},
    }
    ran = {"protocol": tables["protocol"].with_columns(folds=38, repeats=1)}
    text = as_text(Findings(tables | ran, about | {"settings": settings}))
    assert "in 38-fold cross-validation," in text
    assert "77 trees" in text
    assert "Breiman, L. (2001)" in text
    assert "log of apps" not in text


def test_pimp_is_labelled_with_what_it_tests(study):
    pimp = study[0]["class_importance"].with_columns(test=pl.lit("pimp"))
    html = render({"class_importance": pimp}, {})["report.html"]
    assert b"often calls a useless class significant" in html


def test_an_explained_trait_that_was_not_detected_carries_a_warning(study):
    tables = only(study[0], "performance", "top_features")
    missed = tables["performance"].with_columns(
        significant=pl.col("significant") & (pl.col("target") != "E")
    )
    warning = b"did not detectably beat the baseline for Extraversion"
    assert warning in render(tables | {"performance": missed}, {})["report.html"]
    assert warning not in render(tables, {})["report.html"]


def test_the_notebook_gets_the_answer_a_plot_and_tables_but_no_script(study):
    html = notebook_html(*study)
    assert "phone data predicted Extraversion" in html
    assert (html.count("<img"), html.count("<table")) == (2, 2)
    assert "People higher in extraversion" in html
    assert "<a " not in html
    assert "<script" not in html
    assert "<body" not in html
    selectors = re.findall(r"^([^\s/}].*?) \{", html.split("</style>")[0], re.MULTILINE)
    assert selectors
    assert all(part.startswith(".phonetrait") for rule in selectors for part in rule.split(", "))


def test_a_page_over_the_size_limit_drops_downloads_and_then_its_last_figures(study, monkeypatch):
    tables = only(study[0], "performance", "fold_quantiles")
    whole = render(tables, study[1])
    monkeypatch.setattr(page, "MOST_BYTES", len(whole["report.html"]) - 1)
    html = render(tables, study[1])["report.html"]
    assert (html.count(b"<img"), html.count(b"data:text/csv"), html.count(b"/pdf")) == (2, 0, 0)
    assert b"it does not hold the PDF and CSV files" in html
    monkeypatch.setattr(page, "MOST_BYTES", len(html) - 1)
    light = render(tables, study[1])
    assert len(light["report.html"]) <= page.MOST_BYTES
    assert re.findall(rb'<figure data-name="(.*?)"', light["report.html"]) == [b"answer"]
    assert b"see figures/performance.svg" in light["report.html"]
    assert light["figures/performance.svg"] == whole["figures/performance.svg"]


@pytest.mark.usefixtures("undrawn")
def test_the_t_test_is_shown_beside_a_permutation_test(study):
    scores = study[0]["performance"].with_columns(
        test=pl.lit("permutation"), confidence=None, p_corrected_t=0.432
    )
    html = render({"performance": scores}, {})["report.html"]
    assert b">.432<" in html
    assert b"t test does not confirm" in html


@pytest.mark.parametrize("p", [0.01, 0.9])
def test_top_features_that_could_be_chance_carry_a_warning(study, p):
    top = study[0]["top_features"].with_columns(p_holm=p)
    assert (b"stands out from chance" in render({"top_features": top}, {})["report.html"]) == (
        p > 0.05
    )


def test_methods_claim_no_skipped_rule_and_state_the_grouping_of_tertiles(study):
    tables, about = study
    settings = about["settings"] | {
        "inclusion": about["settings"]["inclusion"] | {"min_friends": 1, "only_recorded": True},
        "tertiles": about["settings"]["tertiles"] | {"groups": "wave"},
    }
    about = about | {"settings": settings, "seed": "1 (models) and 2 (tertiles)"}
    text = as_text(Findings(tables, about))
    assert "friend" not in text
    assert "with folds grouped by wave. Cut points" in text
    assert "seeds were 1 (models) and 2 (tertiles)" in text
    assert "at least 1 friend" in as_text(Findings(tables, about | {"friends_recorded": True}))


def test_methods_hold_every_shareable_note_of_the_scoring_and_no_other(study):
    source = "".join(path.read_text() for path in Path(traits.__path__[0]).glob("*.py"))
    codes = set(re.findall(r'shareable_note\(\s*"(\w+)"', source)) - {"own_classes"}
    assert len(codes) >= 5
    notes = [("any", code, f"<{code}>") for code in (*codes, "unusable")]
    tables = study[0] | {"notes": pl.DataFrame(notes, ["topic", "code", "note"], orient="row")}
    assert set(re.findall(r"<(\w+)>", as_text(Findings(tables, study[1])))) == codes
