import re
import shlex
from pathlib import Path

import nbformat
import polars as pl
import pytest

import phonetrait
from phonetrait.cli.main import run_command
from phonetrait.study.config.reference import reference
from tests.study.support import edit

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
TASKS = ("plan", "collect", "extract", "analyse", "publish")
NOT_RUN = ("plan", "share")


def test_the_settings_page_is_current():
    assert (ROOT / "docs" / "reference" / "settings.md").read_text("utf-8") == reference()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w\- ]", "", h).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    pages = (page.relative_to(ROOT).as_posix() for page in ROOT.glob("docs/**/*.md"))
    assert [page for page in pages if f"({page})" not in readme] == []


def test_the_source_names_pages_that_exist():
    source = "".join(path.read_text("utf-8") for path in ROOT.glob("src/**/*.py"))
    assert {ROOT / name for name in re.findall(r"docs/[\w/-]+\.md", source)} <= set(PAGES)


def test_the_citation_is_of_this_version():
    assert f"\nversion: {phonetrait.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")


def test_the_task_pages_run_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "".join((ROOT / "docs" / f"{task}.md").read_text("utf-8") for task in TASKS)
    commands = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    for line in re.findall(r"^phonetrait (.*)", commands, re.MULTILINE):
        if line.startswith(NOT_RUN):
            continue
        if line.startswith("run"):  # The class analyses would take most of the suite's time.
            edit(tmp_path / "study.toml", "[explain]", "[explain]\nrepeats = 1\nsubsets = false")
        assert run_command(shlex.split(line)) == 0, line
    performance = pl.read_csv("results/performance.csv").filter("significant")
    assert "E" in performance["target"]
    assert "A" not in performance["target"]
    assert "E" in pl.read_csv("validation/validation.csv")["target"]
    assert pl.read_csv("calls/performance.csv")["n"].max() == 299


def test_the_notebook_runs_and_stores_no_outputs(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    notebook = nbformat.read(ROOT / "examples" / "study.ipynb", as_version=4)
    nbformat.validate(notebook)
    names = {"__name__": "__main__"}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            assert not cell.outputs
            exec(cell.source, names)
    results = names["results"]
    assert results.report.exists()
    assert "E" in results.performance.filter("significant")["target"]
    assert "A" not in results.performance.filter("significant")["target"]
