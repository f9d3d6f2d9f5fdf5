"""The report as a reader meets it, in headless Chromium."""

import csv
import re
import shutil
import subprocess
from contextlib import contextmanager

import polars as pl
import pytest
from playwright.sync_api import expect

from phonetrait.core.search import ranked
from phonetrait.report.page import render
from tests.report import studies

DESKTOP, PHONE, PAPER = ({"width": width, "height": 800} for width in (1280, 360, 680))
REPORTS = ["files", "odd_files", "demo_out", "studentlife_out", "phonestudy_out"]

# A text's box includes room for accents and descenders, hence the margin above and below.
MISPLACED_TEXT = """() => {
  const frame = document.querySelector("svg").getBoundingClientRect();
  const texts = [...document.querySelectorAll("text")]
    .map((t) => [t.textContent, t.getBoundingClientRect()]);
  const faults = [];
  texts.forEach(([text, a], index) => {
    const outside = Math.max(
      frame.left - a.left, a.right - frame.right, frame.top - a.top, a.bottom - frame.bottom);
    if (outside > 1) faults.push(`clipped: ${text}`);
    for (const [other, b] of texts.slice(0, index)) {
      const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
      const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
      if (across > 1 && down > 2.5) faults.push(`overlap: ${text} | ${other}`);
    }
  });
  return faults;
}"""
TOO_WIDE = """() => [...document.querySelectorAll(".scroll")]
  .filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => box.ariaLabel)"""

DEAD_LINKS = """() => [...document.querySelectorAll("a[href^='#']")].filter((link) => {
  const target = document.getElementById(link.hash.slice(1));
  const label = link.textContent.match(/\\(((Table|Figure) \\d+)\\)$/)?.[1];
  return !target || (label && !target.querySelector("strong").textContent.startsWith(`${label}.`));
}).map((link) => link.textContent)"""
UNLABELLED = """() => [...document.querySelectorAll(".stacked td:not(:first-child)")]
  .filter((cell) => getComputedStyle(cell, "::before").content === "none"
    || cell.dataset.label !== cell.closest("table").rows[0].cells[cell.cellIndex].textContent)
  .length"""
WITHOUT_DOWNLOADS = """() => [...document.querySelectorAll("figure, .table")]
  .filter((block) => block.querySelectorAll("a[download][href]").length
    !== (block.matches("figure") ? 3 : 1))
  .map((block) => block.id)"""


def save(files, folder):
    for path, content in files.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_bytes(content)
    return folder


@contextmanager
def opened(browser, folder, viewport=DESKTOP, name="report.html"):
    """Open a page, and fail on any console message, script error or request."""
    address, complaints = (folder / name).as_uri(), []

    def note_request(request):
        if request.url != address and not request.url.startswith("data:"):
            complaints.append(request.url)

    with browser.new_page(viewport=viewport) as page:
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("request", note_request)
        page.goto(address)
        yield page
    assert complaints == []


@pytest.fixture(params=REPORTS)
def folder(request, browser, tmp_path):
    report = request.getfixturevalue(request.param)
    return save(report, tmp_path) if isinstance(report, dict) else report


def test_a_reader_can_navigate_and_search(browser, folder):
    assert (folder / "report.html").stat().st_size < 10_000_000
    with opened(browser, folder) as page:
        expect(page.locator("p.lead")).to_be_in_viewport()
        assert page.evaluate("() => [...document.images].every((image) => image.naturalWidth > 0)")
        assert page.locator("nav a").count() == page.locator("section").count()
        for anchor in ("methods", "performance"):
            link = page.locator(f'nav a[href="#{anchor}"]')
            link.click()
            expect(page.locator(f"#{anchor} h2")).to_be_in_viewport()
            expect(link).to_have_attribute("aria-current", "true")
        names = page.locator("#entries td.code")
        wanted = names.last.text_content()
        page.fill("#query", "no such feature anywhere")
        expect(names).to_have_count(0)
        page.fill("#query", wanted.upper())
        assert wanted in names.all_text_contents()
        assert page.evaluate(DEAD_LINKS) == []
        assert page.evaluate(WITHOUT_DOWNLOADS) == []


def test_nothing_is_cut_off_on_a_desktop_a_phone_or_paper(browser, folder):
    with opened(browser, folder) as page:
        page.evaluate("() => dispatchEvent(new Event('beforeprint'))")
        assert page.locator("details:not([open])").count() == 0
        assert page.evaluate(TOO_WIDE) == []
        page.set_viewport_size(PHONE)
        assert page.evaluate("() => document.documentElement.scrollWidth") <= PHONE["width"]
        page.wait_for_function(f"() => !({TOO_WIDE})().length")
        assert page.locator(".stacked").count()
        assert page.evaluate(UNLABELLED) == 0
        page.set_viewport_size(PAPER)
        page.emulate_media(media="print")
        assert page.evaluate(TOO_WIDE) == []
        expect(page.locator("nav")).to_be_hidden()


def test_no_text_in_a_figure_is_clipped_or_overlaps(browser, folder):
    figures, faults = sorted(folder.glob("figures/*.svg")), {}
    assert figures
    with browser.new_page() as page:
        for figure in figures:
            page.set_content(figure.read_text("utf-8"))
            if found := page.evaluate(MISPLACED_TEXT):
                faults[figure.name] = found
    assert faults == {}


def test_fifteen_thousand_features_are_searched_a_page_at_a_time(browser, tmp_path):
    files = render({"common_features": studies.dictionary_of(15_000)}, {})
    assert len(files["report.html"]) < 3_000_000
    with opened(browser, save(files, tmp_path), PHONE) as page:
        status = page.locator("#found")
        expect(status).to_have_text("Features 1 to 25 of 15,000.")
        page.fill("#query", "Music  measure_149")
        # 1492, 1497 and the twenty from 14902 to 14997 are the music features among 149*.
        expect(status).to_have_text("Features 1 to 22 of 22.")
        expect(page.locator("#next")).to_be_disabled()
        page.fill("#query", "mobility")
        page.click("#next")
        expect(status).to_have_text("Features 26 to 50 of 3,000.")
        expect(page.locator("#entries td.code").first).to_contain_text("measure_128__")
        assert page.locator("#entries tr").count() == 26


def found_by(page, query):
    page.fill("#query", query)
    return page.locator("#entries td.code").all_text_contents()


def test_night_calls_come_first_in_the_demo_however_one_types_them(browser, demo_out):
    with opened(browser, demo_out) as page:
        names = found_by(page, "night calls")
        assert len(names) == 25
        assert all(name.startswith("call_") and "__night__" in name for name in names)
        for query in ('"night calls"', "“Night, call”", "calls at night", "nightly calling"):
            assert found_by(page, query) == names


def test_night_calls_are_found_among_the_raw_names_of_phonestudy(browser, phonestudy_out):
    ways = ("", "_in", "_out", "_ring", "_miss")
    expected = {f"nightly_mean_num_call{way}" for way in ways} | {"huberM_dur_night_Calling"}
    expected |= {"mean_dur_call_in_night", "mean_dur_call_out_night"}
    with opened(browser, phonestudy_out) as page:
        assert set(found_by(page, "night calls")) == expected
        assert found_by(page, "duration of outgoing calls at night") == ["mean_dur_call_out_night"]


def test_the_page_ranks_as_the_command_does_and_its_box_stays_put(browser, tmp_path):
    names = ("feature", "description", "unit")
    entries = pl.DataFrame(studies.ENTRIES, names, orient="row")
    save(render({"common_features": entries}, {}), tmp_path)
    with opened(browser, tmp_path, PHONE | {"height": 400}) as page:
        box = page.locator("#query")
        box.evaluate("(box) => box.scrollIntoView({block: 'center'})")
        place = box.bounding_box()
        for query in studies.SEARCHES:
            expected = [studies.ENTRIES[n][0] for n in ranked(query, studies.ENTRIES)]
            assert found_by(page, query) == expected, query
            assert box.bounding_box() == place, query


def downloaded(page, selector):
    with page.expect_download() as started:
        page.locator(selector).click()
    return started.value.path().read_bytes()


def rows_of(content):
    return list(csv.DictReader(content.decode("utf-8-sig").splitlines(keepends=True)))


def test_the_page_alone_gives_figures_and_exact_numbers(browser, study, files, tmp_path):
    with opened(browser, save({"report.html": files["report.html"]}, tmp_path)) as page:
        for kind in ("svg", "pdf"):
            link = f"#figure-answer [download$={kind}]"
            assert downloaded(page, link) == files[f"figures/answer.{kind}"]
        rows = rows_of(downloaded(page, "#performance [download$='performance.csv'] >> nth=0"))
    expected = study[0]["performance"].filter(model="ridge")["target", "r", "p"].rows()
    assert [(row["target"], float(row["r"]), float(row["p"])) for row in rows] == expected


def test_downloaded_names_are_no_formulas(browser, odd_files, tmp_path):
    with opened(browser, save(odd_files, tmp_path)) as page:
        traits = rows_of(downloaded(page, "[download$='reliability.csv']"))
        entries = rows_of(downloaded(page, "#save-entries"))
    assert [row["target"] for row in traits[::3]] == [studies.MARKUP, f"'{studies.FORMULA}"]
    names = [row["Feature"] for row in entries[:4]]
    assert names == [studies.MARKUP, studies.MATHS, studies.END_OF_SCRIPT, f"'{studies.FORMULA}"]


def test_text_leads_to_the_section_table_or_feature_that_it_names(browser, files, tmp_path):
    with opened(browser, save(files, tmp_path)) as page:
        page.locator("#answer").get_by_role("link", name="“Artefact checks”").click()
        expect(page.locator("#checks h2")).to_be_in_viewport()
        title = "Class importance in units of R²"
        page.get_by_role("link", name=f"“{title}” (Table ").click()
        expect(page.get_by_label(title, exact=True).locator("td").first).to_be_in_viewport()
        page.locator("#answer").get_by_role("link", name="“Time spent on activity 2,").click()
        first = page.locator("#entries td.code").first
        expect(first).to_have_text("measure_2__outgoing__weekend__daily_mean")
        expect(first).to_be_in_viewport()


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext on PATH")
def test_in_print_a_heading_stays_with_what_it_introduces(browser, files, tmp_path):
    with opened(browser, save(files, tmp_path)) as page:
        # A mark after each heading, opening paragraph and title tells them apart in the PDF.
        opening = ":is(h2, h3) + p:has(+ :not(p, h3))"
        starts = f"h2, h3, {opening}, .title, summary, tr.group th"
        page.add_style_tag(content=f":is({starts})::after {{ content: '§' }}")
        for paper in ("A4", "Letter"):
            printed = subprocess.run(
                ["pdftotext", "-layout", "-", "-"],
                input=page.pdf(format=paper),
                capture_output=True,
                check=True,
            ).stdout.decode()
            assert printed.count("§") > 50
            assert re.findall(r".*§\s+\d+\s*\f", printed) == []


def test_markup_in_names_makes_no_elements(browser, odd_files, tmp_path):
    with opened(browser, save(odd_files, tmp_path)) as page:
        assert page.title() == studies.MARKUP
        page.fill("#query", "<b>x")
        expect(page.locator("#entries td.code")).to_have_text([studies.MARKUP])
        assert page.locator("b").count() == 0


def test_without_scripts_the_report_still_reads(browser, files, tmp_path):
    with browser.new_page(java_script_enabled=False) as page:
        page.goto((save(files, tmp_path) / "report.html").as_uri())
        expect(page.locator("p.lead")).to_be_visible()
        expect(page.locator("#entries td.code")).to_have_count(10)
        expect(page.locator("#query")).to_be_hidden()
