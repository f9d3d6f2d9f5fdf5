import shutil

import polars as pl
import pytest

import phonetrait
from phonetrait.analyses.planning import simulation
from phonetrait.cli.main import run_command
from phonetrait.report.preregistration import paragraph
from tests.study.searching import files_holding


@pytest.fixture(autouse=True)
def _few_tables(monkeypatch, tmp_path):
    monkeypatch.setattr(simulation, "MOST_TABLES", 3)
    monkeypatch.chdir(tmp_path)


def test_a_plan_is_the_same_from_flags_and_from_a_study_file_without_logs(tmp_path, capsys):
    line = "plan --r 0.5 --people 150 --people 30 --features 20 --traits 3 --folds 3 --out p"
    assert run_command(line.split()) == 0
    plan = pl.read_csv("p/plan.csv")
    assert plan.columns[:3] == ["people", "power", "r_expected"]
    assert plan["people"].to_list() == [30, 150]
    assert plan[0, "power"] < 0.3 < 0.8 < plan[1, "power"]
    text = (tmp_path / "p/preregistration.txt").read_text("utf-8")
    assert text.splitlines()[0] in capsys.readouterr().out
    for part in ("true r of .50", "20 features", "4 independent", "3 traits", "power was 150."):
        assert part in text
    assert f"{plan[0, 'power']:.0%} and {plan[1, 'power']:.0%}" in text
    assert (tmp_path / "p/figures/plan.pdf").read_bytes().startswith(b"%PDF")
    assert "Simulated power" in (tmp_path / "p/figures/plan.svg").read_text("utf-8")

    (tmp_path / "s.toml").write_text(
        '[plan]\nr = 0.5\npeople = [30]\nfeatures = 20\n[models]\nfolds = 3\nmodels = ["forest"]'
    )
    again = phonetrait.plan("s.toml", traits=3, jobs=1)
    assert again.plan.equals(plan[:1])
    assert "analysis differs" in again.notes["note"].item()
    assert "analysis differs" not in text


def test_a_pilot_leaves_only_summaries(demo_out, tmp_path):
    pilot = shutil.copytree(demo_out, tmp_path / "secret-place")
    made = phonetrait.plan(out="p", pilot=pilot, people=40, folds=2, repeats=1, quiet=True)
    assumed = made.plan_assumptions.row(0, named=True)
    found = pl.read_csv(pilot / "performance.csv").filter(model="ridge")
    assert assumed["traits"] == found.height
    assert assumed["r_observed"] == pytest.approx(found["r"].mean(), abs=0.001)
    assert assumed["r_observed"] < assumed["r_true_low"] < assumed["r_true_high"]
    assert "simulated pilot" in made.notes["note"].item()
    people = pl.read_csv(pilot / "scores.csv")["person"]
    feature = pl.read_csv(pilot / "dictionary.csv")[0, "feature"]
    assert files_holding(tmp_path / "p", "secret-place", feature, *people) == []
    with pytest.raises(phonetrait.InputError, match="Choose another --out"):
        phonetrait.plan(out=pilot, r=0.3, people=40)

    nothing = made.plan_assumptions.with_columns(r_true=0.0, r_true_low=0.0, r_at=40)
    text = paragraph(made.plan, nothing, "1")
    assert "does not rule out that there is no effect" in text
    assert "so small a study" in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--r 0.3", "--people 100,300"),
        ("--people 100", "--pilot results"),
        ("--r 30 --people 100", "less than 1"),
        ("--r nan --people 100", "plan.r"),
        ("--r 0.3 --people 1,000", "none within them"),
        ("--r 0.3 --people many", "integer"),
        ("--r-at 624 --people 100", "give r too"),
        ("--r 0.3 --people 100 --targets E", "needs a pilot"),
        ("--r 0.3 --people 100 --behaviours 201", "200 features cannot"),
        ("--r 0.3 --people 4000,5000 --features 20000", "the limit is 20"),
        ("--r 0.8 --r-at 20 --people 100 --folds 2", "was lucky"),
        ("--pilot . --people 100", "no phonetrait results"),
    ],
)
def test_a_plan_that_cannot_be_made_is_refused(options, message, capsys):
    assert run_command(f"plan --out p {options}".split()) == 2
    assert message in capsys.readouterr().err
