import io
import re
import time
import typing
import zipfile
from html import unescape

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phonetrait.features.episodes import tracks
from phonetrait.features.settings import FeatureSettings
from phonetrait.ingest.clean import positions
from phonetrait.ingest.readers.recognition import PLATFORMS
from phonetrait.ingest.settings import LogSettings
from phonetrait.report import page, references, words
from phonetrait.report.blocks import Items, Text, label, table
from phonetrait.report.findings import Findings
from phonetrait.report.manuscript import MOST_ROWS, manuscript
from phonetrait.report.sections.methods import as_text
from phonetrait.traits.settings import InstrumentName
from tests.report import studies, word

CITATION = r"((?:de )?[A-Z]\w+)(?: et al\.| (?:&|and) [A-Z]\w+)?(?:, | \()((?:19|20)\d\d)\b"


@pytest.fixture(scope="module")
def document(files):
    return word.opened(files["manuscript.docx"])


def of_blocks(*blocks, title="A title"):
    return manuscript(title, method=[], results=[("Section", blocks)], appendix=[])


def test_it_has_the_parts_of_an_apa_manuscript(document, files):
    assert word.paragraphs(document, "Heading1") == ["Method", "Results", "References", "Appendix"]
    assert "Published Results" in word.paragraphs(document, "Heading2")
    assert document.styles["Heading 1"].font.bold
    assert document.styles["Body Text"].paragraph_format.line_spacing == 2
    assert document.sections[0].header._element.xpath(".//w:fldSimple/@w:instr") == ["PAGE"]
    assert len(document.inline_shapes) == sum(name.endswith(".pdf") for name in files)
    assert all(len(one._tbl.xpath("w:tr[1]/w:trPr/w:tblHeader")) for one in document.tables)
    # All of the page's tables but the dictionary.
    assert len(document.tables) == files["report.html"].count(b"<table") - 1


def test_each_table_and_figure_is_numbered_in_turn_and_called_out_before_it(document):
    everything, captions = word.paragraphs(document), word.paragraphs(document, "Caption")
    for series in ("Table ", "Figure ", "Table A", "Figure A"):
        found = [one for one in captions if re.fullmatch(rf"{series}\d+", one)]
        assert found == [f"{series}{n}" for n in range(1, max(2, len(found) + 1))]
    for caption in captions:
        assert re.search(
            rf"See [^.]*{caption}\b", " ".join(everything[: everything.index(caption)])
        )
    marks = document.element.xpath("//w:bookmarkStart/@w:name")
    fields = " ".join(document.element.xpath("//w:fldSimple/@w:instr"))
    assert set(re.findall(r"REF (\w+)", fields)) == set(marks)


def test_its_words_are_the_pages(document, files):
    html = unescape(re.sub("<[^>]+>", "", files["report.html"].decode()))
    prose = word.paragraphs(document, "BodyText", "ListBullet", "Note", "Bibliography")
    own = r"^Note\. | ?See (Table|Figure) A?\d.*$"
    # The page has links where the manuscript has numbers.
    shared = [one for one in prose if not re.search(r"in Figure|\(ρ", one)]
    lacking = [text for one in shared if (text := re.sub(own, "", one)) not in html]
    assert [text for text in lacking if not re.search(r"(Table|Figure) A?\d", text)] == []
    assert len(shared) > 60
    assert "methods.txt" not in " ".join(prose)


def test_a_section_that_is_added_to_the_page_is_in_the_results(monkeypatch):
    added = ("new", "Sensors", lambda findings: [Text("Calls alone gave r = .21.")])
    monkeypatch.setattr(page, "_SECTIONS", (*page._SECTIONS, added))
    written = word.paragraphs(word.opened(page.render({}, {})["manuscript.docx"]))
    assert written[-2:] == ["Sensors", "Calls alone gave r = .21."]


def test_statistics_are_in_italics_and_nothing_else():
    text = "With n = 9, r = .2, R² and SD (p < .05) by a t test; isn't n.s., ρ, x_r, N or r.csv."
    paragraph = word.opened(of_blocks(Text(text))).paragraphs[-1]
    assert [run.text for run in paragraph.runs if run.italic] == ["n", "r", "R", "SD", "p", "t"]
    assert paragraph.text == text


def test_long_tables_go_to_the_appendix_and_the_longest_stay_out():
    def of(rows):
        cells = [{"name": n} for n in range(rows)]
        return table(f"Of {rows}", cells, [label("Name", "name")], source="names")

    document = word.opened(of_blocks(Text("As “Of 17” shows."), of(17), of(3), of(MOST_ROWS + 1)))
    assert {title: len(rows) for title, rows in word.tables(document).items()} == {
        "of 3": 3,
        "of 17": 17,
    }
    assert word.paragraphs(document, "BodyText") == [
        "As Table A1 shows. See Table A1 and Table 1. For “Of 81” (81 rows), see names.csv."
    ]


@given(st.text(st.characters() | st.sampled_from("<>&\"'\0\x0b\ufffe\ud800*")))
def test_any_text_stays_text(text):
    grid = table(text, [{"a": text}], [label(text, "a")], note=text)
    document = word.opened(of_blocks(Text(text, "heading"), Items([("", text)]), grid, title=text))
    ((row,),) = word.tables(document).values()
    visible = [letter for letter in text if letter.isprintable() and not letter.isspace()]
    for kept in (word.paragraphs(document, "Title")[0], list(row.values())[-1]):
        assert [letter for letter in kept if letter in visible] == visible


def test_users_names_stay_text(odd_files):
    rows = word.tables(word.opened(odd_files["manuscript.docx"]))["performance: ridge regression"]
    assert {studies.MARKUP, studies.MATHS, studies.FORMULA} <= {row["Outcome"] for row in rows}


def test_the_file_tells_of_no_author_and_no_time(files, monkeypatch):
    names = zipfile.ZipFile(io.BytesIO(files["manuscript.docx"])).namelist()
    assert not [name for name in names if name.startswith(("docProps", "customXml"))]
    first, later = of_blocks(Text("Words.")), time.time() + 10**6
    monkeypatch.setattr(time, "time", lambda: later)
    assert of_blocks(Text("Words.")) == first


def test_each_instrument_and_platform_is_cited_with_its_own_reference(study):
    tables, about = study
    assert set(typing.get_args(InstrumentName)) <= set(references.INSTRUMENTS)
    assert {reader.name for reader in PLATFORMS} == set(references.FORMATS)
    for name in (*references.INSTRUMENTS.values(), *references.FORMATS.values()):
        cited = [f"{author}, " for author, _ in re.findall(CITATION, name)]
        assert [work.partition(", ")[0] + ", " for work in references.cited_in(name)] == cited
        assert cited or "Spotify" in name
    text = as_text(Findings(tables, about | {"instrument": "bfi2xs", "formats": ["beiwe", "own"]}))
    assert "in the Beiwe format (Onnela et al., 2021) and the own format." in text
    assert "Short and extra-short forms" in text
    assert "The next Big Five Inventory" not in text


def test_methods_give_the_cleaning_places_and_scaling_that_were_used(study):
    tables, about = study
    chosen = {
        "logs": LogSettings(path="logs", max_accuracy=250),
        "features": FeatureSettings(place_metres=75, place_fixes=4, thinning_seconds=300),
    }
    settings = about["settings"] | {k: v.model_dump(mode="json") for k, v in chosen.items()}

    def text_with(stream):
        logged = {
            "coverage_summary": pl.DataFrame({"stream": ["calls", "locations"], "people": 150}),
            "common_features": tables["common_features"].with_columns(stream=pl.lit(stream)),
        }
        return as_text(Findings(tables | logged, about | {"settings": settings}))

    for fact in (
        "worse than 250 m",
        f"over {positions._LONG_STEP / 1000:g} km and back, at over {positions._FAST:g} m/s both "
        f"ways or {positions._IMPOSSIBLE:g} m/s one way",
        f"at most {tracks.LONGEST_STAY / 3_600_000:g} hr",
        "at least 300 s apart",
        "a radius of 75 m and a minimum of 4 fixes",
        "Ester, M.",
        "imputed by the training median",
        "ran from −1 to 1",
    ):
        assert fact in text_with("locations")
    assert "GPS" not in text_with("calls")


# Of each table: its CSV file, the cells that say which row it is, and those that hold numbers.
TRAIT = {"Trait": "target"}
GROUP = {"": "target"}
SOURCES = {
    "participant flow": ("flow", {"Step": "step"}, {"People": "people"}),
    "internal consistency of the scales": (
        "reliability",
        TRAIT,
        {"n": "n", "Cronbach's α": "alpha", "95% interval": "alpha_low alpha_high"},
    ),
    "performance: ridge regression": (
        "performance",
        TRAIT,
        {"n": "n", "Held-out r": "r", "interval": "r_low r_high", "Skill": "skill"}
        | {"p": "p", "Holm p": "p_holm"},
    ),
    "the leading behaviours of each trait": (
        "behaviours",
        GROUP | {"Behaviour": "behaviour"},
        {"r": "r", "Holm p": "p_holm", "ρ": "rho"},
    ),
    "traits shuffled among the people": (
        "check_shuffled",
        TRAIT,
        {"Skill, real": "skill", "Shuffled, mean": "shuffled_skill_mean", "p": "p"},
    ),
    "the smallest effect that this sample could detect": (
        "check_power",
        TRAIT,
        {"n": "n", "Smallest r": "r_detectable", "At best": "r_best_case"},
    ),
    "trait scores": ("trait_summary", TRAIT, {"n": "n", "Mean": "mean", "SD": "sd"}),
}


def agrees(written, value):
    """Whether a number as a journal prints it is the value, to its last digit."""
    if written in (words.MISSING, "<.001"):
        return value is None if written == words.MISSING else value < 0.001
    digits = written.replace("−", "-").replace(",", "").rstrip("%")
    value *= 100 if written.endswith("%") else 1
    return abs(float(digits) - value) <= 0.5001 * 10 ** -len(digits.partition(".")[2])


@pytest.mark.parametrize("results", ["demo_out", "studentlife_out", "phonestudy_out"])
def test_its_numbers_are_those_of_the_csv_files(results, request):
    folder = request.getfixturevalue(results)
    document = word.opened((folder / "manuscript.docx").read_bytes())
    shown, compared = word.tables(document), 0
    for title in shown.keys() & SOURCES.keys():
        name, keys, numbers = SOURCES[title]
        rows = pl.read_csv(folder / f"{name}.csv", infer_schema_length=None).to_dicts()
        by_key = {
            tuple(words.trait(row[c]) if c == "target" else row[c] for c in keys.values()): row
            for row in rows
            if row.get("model") != "baseline"
        }
        for cells in shown[title]:
            row = by_key[tuple(cells[header] for header in keys)]
            cells["interval"] = next((cells[h] for h in cells if h.endswith("% interval")), None)
            for header, columns in numbers.items():
                written = cells[header].strip("[]").split(", ")
                for number, column in zip(written, columns.split(), strict=True):
                    assert agrees(number, row[column]), (title, cells, column)
                    compared += 1
    assert compared > 80
    assert "performance: ridge regression" in shown

    listed = word.paragraphs(document, "Bibliography")
    text = " ".join(one for one in word.paragraphs(document) if one not in listed)
    works = {re.match(r"(.+?), .*?\((\d{4})\)", work).groups() for work in listed}
    assert set(re.findall(CITATION, text)) == works
    if results == "studentlife_out":
        assert {("Wang", "2014"), ("John", "1991"), ("Ester", "1996")} <= works


def test_a_note_names_another_table_by_its_number():
    rows, columns = [{"x": "a"}], [label("X", "x")]
    blocks = table("First", rows, columns), table("Second", rows, columns, note="See “First”.")
    assert "Note. See Table 1." in word.paragraphs(word.opened(of_blocks(*blocks)))
