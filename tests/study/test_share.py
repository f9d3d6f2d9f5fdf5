import re
import shlex
import shutil
import tomllib

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

import phonetrait
from phonetrait.analyses.subgroups.settings import SubgroupSettings
from phonetrait.cli.main import run_command
from phonetrait.core.dataset import Dataset
from phonetrait.models.settings import ModelSettings
from phonetrait.study.commands import share as command
from phonetrait.study.config.study_file import load_study
from phonetrait.study.recipe import Agenda, Heading, Recipe
from phonetrait.study.sharing.data import DATA, RERUN, pseudonymous
from phonetrait.study.sharing.descriptions import TABLES
from phonetrait.study.sharing.settings import settings_text
from phonetrait.study.stages.results import Sample
from phonetrait.study.steps import MODELS, STEPS, SUBGROUPS
from phonetrait.study.store import cache
from tests.study.searching import files_holding
from tests.study.support import QUICK, edit


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


@pytest.fixture
def undrawn(monkeypatch):
    monkeypatch.setattr(Figure, "savefig", lambda *arguments, **options: None)


def rerun(folder, monkeypatch):
    """Do as the README says, and return its commands."""
    commands = re.findall(r"^    (.+)", (folder / "README.md").read_text("utf-8"), re.MULTILINE)
    monkeypatch.chdir(folder)
    for line in commands:
        if line.startswith("import "):
            exec(line)
        else:
            assert run_command(shlex.split(line)[1:]) == 0
    return commands


def test_every_shareable_table_has_a_description():
    roles = (item for step in STEPS for item in step.returns.roles().items())
    names = {role.sharing.only_as or name for name, role in roles if role.sharing}
    assert names - set(TABLES) == set()


def test_a_study_is_shared_as_disclosed_and_each_file_is_described(study, tmp_path):
    results = phonetrait.run(study, quiet=True)
    performance = (results.folder / "performance.csv").read_bytes()
    (results.folder / "performance.csv").write_text("edited")
    (results.folder / "my-notes.txt").write_text("mine")
    assert run_command(["share", str(results.folder), "--out", str(tmp_path / "osf")]) == 0
    files = files_in(tmp_path / "osf")
    tables = {name[7:-4] for name in files if name.startswith("tables/")}
    assert tables == set(results.shareable)
    assert not tables & {"folds", "predictions", "scores", "features", "dictionary", "extremes"}
    assert files["tables/performance.csv"] == performance
    assert "min_days" in results.coverage_summary
    assert b"min_days" not in files["tables/coverage_summary.csv"]
    assert {name for name in files if "/" not in name} == {
        *("README.md", "report.html", "manuscript.docx", "methods.txt", "published.csv"),
        *("study.toml", "versions.csv"),
    }
    assert files["manuscript.docx"] == (results.folder / "manuscript.docx").read_bytes()
    assert f"phonetrait,{phonetrait.__version__}".encode() in files["versions.csv"]
    described = re.findall(r"`([\w/-]+\.\w+)`", files["README.md"].decode())
    assert set(described) == set(files) - {"README.md"}
    assert "figures/answer.pdf" in described
    assert files_in(phonetrait.share(study, tmp_path / "again")) == files

    # With its paths filled in, the study file is the study's.
    shared = tmp_path / "osf" / "study.toml"
    edit(shared, 'path = "PATH"', f"path = '{study.parent / 'logs'}'")
    edit(shared, 'file = "PATH"', f"file = '{study.parent / 'questionnaire.csv'}'")
    assert load_study(shared, {}).model_dump() == load_study(study, {}).model_dump()


def test_results_that_are_not_current_are_refused(study, tmp_path, monkeypatch):
    results, out = study.parent / "results", tmp_path / "osf"

    def refused(why, where=results):
        with pytest.raises(phonetrait.InputError, match=why):
            phonetrait.share(where, out)
        assert not out.exists()

    refused("holds no phonetrait results", study.parent / "logs")
    edit(study, "folds = 4", "folds = 5")
    refused("out of date: models.folds changed")
    edit(study, "folds = 5", "folds = 4")
    edit(study, "[checks]\nenabled = false", "[checks]\nenabled = true")
    refused("unfinished: no checks step")
    edit(study, "[checks]\nenabled = true", "[checks]\nenabled = false")
    with monkeypatch.context() as later:
        later.setattr(cache, "revision_of_layers", lambda module: "another")
        refused("phonetrait was updated")
    answers = study.parent / "questionnaire.csv"
    person = pl.read_csv(answers)["person"][0]
    answers.write_bytes(answers.read_bytes() + b"\n")
    refused("questionnaire.csv changed")

    # Inputs that are gone are no obstacle, but a missing step is.
    answers.rename(tmp_path / "archived.csv")
    phonetrait.share(results, tmp_path / "archived")
    shutil.rmtree(results / ".phonetrait" / "steps" / "report")
    refused("unfinished: no report step")
    phonetrait.forget(person, study)
    refused("Someone was forgotten since")


def test_a_withdrawal_by_way_of_another_folder_counts_and_spares_an_edited_manuscript(
    study, tmp_path
):
    results = study.parent / "results"
    person = pl.read_csv(results / "people.csv")["person"][0]
    phonetrait.forget(person, study, tmp_path / "other-results")
    with pytest.raises(phonetrait.InputError, match="Someone was forgotten since"):
        phonetrait.share(results, tmp_path / "osf")
    (results / "manuscript.docx").write_text("weeks of writing")
    assert phonetrait.forget(person, study).untouched == (results / "manuscript.yours-1.docx",)


def test_other_files_are_never_mixed_in_and_no_half_is_left(study, tmp_path, monkeypatch):
    with pytest.raises(phonetrait.InputError, match="already holds files"):
        phonetrait.share(study, study.parent / "logs")
    with pytest.raises(phonetrait.InputError, match="lies among the results"):
        phonetrait.share(study, study.parent / "results" / "osf")

    def interrupted(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(command, "write_csv", interrupted)
    with pytest.raises(KeyboardInterrupt):
        phonetrait.share(study, tmp_path / "osf")
    assert not list((tmp_path / "osf").iterdir())


@pytest.mark.usefixtures("undrawn")
def test_a_studys_data_come_under_new_ids_and_its_command_runs(
    study, tmp_path, monkeypatch, capsys
):
    ours = phonetrait.run(study, quiet=True)
    assert run_command(["share", str(study), "--out", str(tmp_path / "osf"), "--with-data"]) == 0
    for said in (capsys.readouterr().out, (tmp_path / "osf" / "README.md").read_text("utf-8")):
        assert "pseudonymous, not anonymous" in said
    rows = pl.read_csv(tmp_path / "osf" / DATA, infer_schema_length=None)
    columns = [*"OCEAN", *ours.shareable["common_features"]["feature"]]
    assert rows.columns == ["person", *columns]
    analysed = ours.people.filter("included").join(ours.scores, "person")
    analysed = analysed.join(ours.features, "person").sort("person").select(columns)
    assert rows.select(columns).sort(columns).equals(analysed.sort(columns))
    assert not rows.select(columns).equals(analysed)
    assert files_holding(tmp_path / "osf", *ours.people["person"]) == []
    again = pl.read_csv(phonetrait.share(study, tmp_path / "again", with_data=True) / DATA)
    assert not set(again["person"]) & set(rows["person"])
    assert not again["E"].equals(rows["E"])

    (line,) = rerun(tmp_path / "osf", monkeypatch)
    assert line.startswith("phonetrait evaluate")
    theirs = pl.read_csv(tmp_path / "osf" / RERUN / "performance.csv")
    same = ("target", "model", "n", "folds")
    assert theirs.select(same).equals(ours.performance.select(same))


@pytest.mark.usefixtures("undrawn")
def test_a_tables_groups_are_recoded_and_every_analysis_is_rerun(table, tmp_path, monkeypatch):
    odd, row = "E, 'raw' $(x)", pl.int_range(120)
    rows = table().with_columns(
        household="house-of-" + (row // 2).cast(pl.String),
        age=20 + row % 30,
        xpillreminder=pl.when(row < 4).then(row + 1).otherwise(0),
    )
    rows.rename({"E": odd, "x7": "group"}).write_csv(source := tmp_path / "private-name.csv")
    given = QUICK | {"predictors": "x*,group", "groups": "household", "seed": 7}
    given |= {"real_values": "xpillreminder,P-07,x[1-2]", "checks": False, "behaviours": False}
    results = tmp_path / "results"
    phonetrait.evaluate(source, [odd], results, preparation={"max_missing": 0.5}, **given)
    grid = {"c": [1], "gamma": [0.3], "features": [2], "sizes": [], "repeats": 1}
    shared_options = {k: given[k] for k in ("predictors", "groups", "seed", "real_values", "quiet")}
    phonetrait.tertiles(source, [odd], results, **grid, **shared_options)
    ours = phonetrait.explain(results, repeats=1, search_resamples=2, top=1, quiet=True)
    out = phonetrait.share(results, tmp_path / "osf", with_data=True)

    assert files_holding(out, "house-of", "pillreminder", "P-07", "s0-00", "private-name") == []
    settings = tomllib.loads((out / "settings.toml").read_text("utf-8"))
    assert (settings["seed"], settings["models"]["preparation"]["max_missing"]) == (7, 0.5)
    assert settings["screening"]["real_values"] == ["x[1-2]"]
    assert "#   screening.real_values" in (out / "settings.toml").read_text("utf-8")
    shared = pl.read_csv(out / DATA)
    assert shared.columns == ["person", "group1", odd, *(f"x{n}" for n in range(7)), "group"]
    paired = shared.join(rows, "x0")
    assert paired.n_unique(["group1", "household"]) == paired["group1"].n_unique() == 60

    evaluation, explanation, _ = rerun(out, monkeypatch)
    assert evaluation.startswith("import phonetrait; phonetrait.evaluate(")
    assert explanation.startswith(f"phonetrait explain {RERUN} --")
    again = phonetrait.share(out / RERUN, tmp_path / "again") / "settings.toml"
    repeated = tomllib.loads(again.read_text("utf-8"))
    assert repeated["models"] == settings["models"] | {"groups": "group1"}
    assert repeated["tertiles"] == settings["tertiles"]
    assert repeated["explain"] == settings["explain"]
    theirs = pl.read_csv(out / RERUN / "performance.csv").filter(model="ridge")["r"]
    assert np.allclose(theirs, ours.performance.filter(model="ridge")["r"], atol=0.05)


def test_a_persons_repeated_rows_get_one_new_id_and_lose_their_order():
    people, day = np.divmod(np.arange(200), 20)
    dictionary = pl.DataFrame({"feature": ["was", "day"]})
    x = np.column_stack([people, day]).astype(float)
    sample = Sample.of(Dataset(tuple(map(str, people)), x, dictionary, x[:, :1], ("mood",)))
    recipe = Recipe.of(MODELS, {"models": ModelSettings(groups="person"), "seed": 1})
    agenda = Agenda({MODELS.name: recipe}, Heading())
    rows = pseudonymous(sample, dictionary, agenda)
    assert rows.columns == ["person", "mood", "was", "day"]
    assert rows["person"].n_unique() == rows.n_unique(["person", "was"]) == 10
    assert rows["day"].to_list() != day.tolist()


def test_subgroups_keep_their_cut_points_unless_their_column_is_unknown():
    by = SubgroupSettings(by=["age=25:40", "zzclinic=3"])
    recipe = Recipe(SUBGROUPS, {"subgroups": by})
    text = settings_text(Agenda({recipe.name: recipe}, Heading()), {"age", "subgroups", "by"})
    assert tomllib.loads(text)["subgroups"]["by"] == ["age=25:40"]
