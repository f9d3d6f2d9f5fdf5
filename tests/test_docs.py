import re
import shlex
import tomllib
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
REVIEWERS = (ROOT / "docs" / "reviewers.md").read_text("utf-8")
TASKS = ("plan", "collect", "extract", "analyse", "publish")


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


def test_the_task_pages_run_as_written(tmp_path, monkeypatch, svg_only):
    monkeypatch.chdir(tmp_path)
    text = "".join((ROOT / "docs" / f"{task}.md").read_text("utf-8") for task in TASKS)
    commands = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    for line in re.findall(r"^phonetrait (.*)", commands, re.MULTILINE):
        if line.startswith("plan"):  # Large studies take long to simulate.
            line = re.sub(r"--people \S+", "--people 40 --features 10", line)
        if line.startswith("run"):  # The class analyses would take most of the suite's time.
            edit(tmp_path / "study.toml", "[explain]", "[explain]\nrepeats = 1\nsubsets = false")
            edit(tmp_path / "study.toml", "[features]", "[features]\nmax_apps = 10")
        assert run_command(shlex.split(line)) == 0, line
    performance = pl.read_csv("results/performance.csv").filter("significant")
    assert "E" in performance["target"]
    assert "A" not in performance["target"]
    assert "E" in pl.read_csv("validation/validation.csv")["target"]
    assert pl.read_csv("calls/performance.csv")["n"].max() == 299
    assert Path("osf/manuscript.docx").read_bytes() == Path("results/manuscript.docx").read_bytes()


def commands_of(text):
    return [shlex.split(line) for line in re.findall(r"^phonetrait (.*)", text, re.MULTILINE)]


def test_the_reviewers_requests_run_as_written(tmp_path, monkeypatch, svg_only):
    monkeypatch.chdir(tmp_path)
    text = REVIEWERS.partition("## Days and prompts")[0]
    first, second = re.findall(r"```toml\n(.*?)```", text, re.DOTALL)
    study = tmp_path / "revision" / "study.toml"
    for command in commands_of(text):
        if command[0] == "run":
            for table, line in re.findall(r"(\[\w+\])\n(.*)", first):
                edit(study, table, f"{table}\n{line}")
            edit(study, "[explain]", "[explain]\nenabled = false")
            edit(study, "[features]", '[features]\ninclude = ["call_*", "text_*", "unlock_*"]')
        assert run_command(command) == 0, command
    tables = re.findall(r"`(\w+\.csv)`", text.partition("## Controls")[0])
    made = {path.name for path in tmp_path.glob("**/*.csv")}
    assert set(tables) - made == {"within_between.csv", "validation.csv"}
    assert pl.read_csv("probabilities/estimates.csv")["target"].unique().to_list() == ["gender"]
    for name in ("report.html", "methods.txt"):
        page = re.sub(
            r"<script.*?</script>|<[^>]*>", "", Path("gender", name).read_text("utf-8"), flags=re.S
        )
        assert re.findall(r"(?i)personality|big five|stachl|\btraits?\b(?![_-])", page) == []
    settings = phonetrait.Study(study, **tomllib.loads(second)).settings
    assert (settings.models.own[0].build().C, len(settings.inclusion.only)) == (0.5, 2)


def test_studentlife_goes_from_logs_and_prompts_to_a_within_person_result(
    real_data, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for command in commands_of(REVIEWERS.partition("## Days and prompts")[2]):
        words = [str(real_data / w) if w.startswith("studentlife") else w for w in command]
        assert run_command(words) == 0, command
    within = pl.read_csv("mood/within_between.csv").row(0, named=True)
    assert (within["level"], within["n"], within["rows"]) == ("within", 49, 8383)
    assert [round(within[end], 2) for end in ("low", "r", "high")] == [-0.04, 0, 0.04]
    assert "Within people, the predictions" in Path("mood/report.html").read_text("utf-8")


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
