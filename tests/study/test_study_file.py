import re
import tomllib

import polars as pl
import pytest

import phonetrait
from phonetrait import InputError, Study
from phonetrait.study.config.starter import study_file_text
from phonetrait.study.config.study_file import StudyFile

pytestmark = pytest.mark.usefixtures("svg_only")


def written(tmp_path, text, encoding="utf-8"):
    (tmp_path / "study.toml").write_text(text, encoding)
    return tmp_path / "study.toml"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_any_editors_encoding_reads_the_same(tmp_path, encoding):
    text = 'title = "Persönlichkeit in München"\n[logs]\npath = "logs"\n'
    settings = Study(written(tmp_path, text, encoding)).settings
    assert settings.title == "Persönlichkeit in München"
    assert settings.logs.path == tmp_path / "logs"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[logs]\npath = "x"\n[models]\nfold = 5', r'study.toml, models: "fold" .* mean "folds"'),
        ('[logs]\npath = "x"\n[checks]\nrepeated = "last"', r"belongs under \[traits\], not"),
        ('[logs]\npath = "x"\nseed = 2\nend = "y"', "(?s)at the top of the file.*logs.end"),
        ('[logs]\npath = "x"\nformt = 1\ntimzone = 2', '"format".*"timezone"'),
        ('[log]\npath = "x"', 'Did you mean "logs"'),
        ('[logs]\npath = "x"\n[models]\nfolds = 1', "models.folds: .* got 1"),
        ('[logs]\npath = "C:\\Users\\x"', "line 2.*single quotes"),
        ('preset = "stachl"\n[logs]\npath = "x"', "stachl2020"),
        ("", "logs: this setting is required"),
        ("a = " + "[" * 5000, "too deeply"),
        ("#" * 1_100_000, "over 1 MB"),
    ],
    ids=range(11),
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        Study(written(tmp_path, text))


def test_a_preset_yields_to_what_is_written():
    settings = Study(preset="stachl2020", logs={"path": "x"}, models={"repeats": 2}).settings
    assert (settings.models.models, settings.models.repeats) == (("forest", "net"), 2)
    assert (settings.inclusion.min_days, settings.features.set) == (15, "stachl2020")
    ridge = Study(preset="stachl2020", logs={"path": "x"}, models={"models": "ridge"}).settings
    assert ridge.models.models == ("ridge",)
    assert Study(preset="monsted2018", logs={"path": "x"}).settings.tertiles.enabled


@pytest.mark.parametrize("preset", [None, "stachl2020", "monsted2018"])
def test_the_defaults_that_a_starter_file_shows_are_the_real_ones(preset):
    values = {"logs": {"path": 'odd "name"\\\n[x]'}, "traits": {"file": "a.csv"}}
    values["preset"] = preset
    text = study_file_text(values)
    in_force = re.sub(r'^# (\w+ = (?!""$).*)$', r"\1", text, flags=re.MULTILINE)
    assert "folds = 10" in in_force.splitlines()
    assert (
        StudyFile.parse(tomllib.loads(in_force)).model_dump()
        == StudyFile.parse(values).model_dump()
    )


def test_init_finds_the_questionnaire_and_never_overwrites(study):
    folder = study.parent
    with pytest.raises(InputError, match="exists already"):
        phonetrait.init(folder / "logs", study)
    starter = phonetrait.init(folder / "logs", folder / "second.toml")
    assert 'path = "logs"' in starter.file.read_text("utf-8")
    assert starter.to_do == ()
    settings = Study(starter).settings
    assert (settings.traits.file, settings.traits.instrument) == (
        folder / "questionnaire.csv",
        "bfi44",
    )
    assert settings.simulated


def test_check_skips_settled_features_but_misses_no_empty_one_or_row(tmp_path, monkeypatch):
    phonetrait.simulate(tmp_path, people=12, days=3, intensity=0.2, jobs=1)
    # The last person has a session with no end.
    with (tmp_path / "logs" / "screen.csv").open("a") as screen:
        last = pl.read_csv(tmp_path / "logs" / "screen.csv").filter(state="on").row(-20)
        screen.write(f"{last[0]},{last[1] + 2500},on\n{last[0]},{last[1] + 5000},on\n")
    monkeypatch.setattr("phonetrait.ingest.staging.BATCH_PEOPLE", 2)
    study = phonetrait.Study(logs={"path": tmp_path / "logs"})
    checked, whole = study.check(quiet=True), phonetrait.extract(tmp_path / "logs", quiet=True)
    assert last[0] in whole.audit.filter(pl.col("reason").str.contains("no end"))["person"]
    assert checked.audit.equals(whole.audit)
    assert any("empty for everyone" in note for note in whole.notes["note"])
    assert checked.notes.equals(whole.notes)


def test_check_tells_what_a_run_then_does(study):
    checked, ran = phonetrait.check(study, quiet=True), phonetrait.run(study, quiet=True)
    for name in ("coverage_summary", "row_counts", "audit", "flow", "people", "reliability"):
        assert checked[name].equals(ran[name])
    assert "performance" not in checked
    assert "2 x 4 folds, 40 fits" in checked.planned["planned"]


@pytest.mark.parametrize(
    ("time", "people", "asked"),
    [
        ("1714557600", "person\na", True),
        ("2024-05-01T10:00:00Z", "person\na", True),
        ("2024-05-01T12:00:00+02:00", "person\na", False),
        ("1714557600", "person,timezone\na,Europe/Berlin", False),
    ],
)
def test_init_asks_for_a_zone_only_if_the_logs_give_none(tmp_path, time, people, asked):
    (logs := tmp_path / "logs").mkdir()
    (logs / "calls.csv").write_text(f"person,time,direction\na,{time},incoming")
    (logs / "people.csv").write_text(people)
    starter = phonetrait.init(logs, tmp_path)
    assert any(task.startswith("logs.timezone") for task in starter.to_do) == asked
    assert starter.file.read_text("utf-8").count("TO FILL IN") == len(starter.to_do)


def test_init_asks_nothing_of_a_complete_aware_export(tmp_path):
    phonetrait.simulate(tmp_path / "s", people=30, days=1, intensity=0.1, format="aware", jobs=1)
    assert phonetrait.init(tmp_path / "s" / "logs", tmp_path).to_do == ()


def test_check_reads_the_questionnaire_before_the_logs(tmp_path):
    with pytest.raises(InputError, match=r"answers\.csv"):
        Study(logs={"path": tmp_path / "none"}, traits={"file": tmp_path / "answers.csv"}).check()


def test_the_report_tells_the_wave_and_stopped_logging(study):
    logs = study.parent / "logs"
    answers = pl.read_csv(study.parent / "questionnaire.csv", infer_schema=False)
    waves = [answers.with_columns(type=pl.lit(wave)) for wave in ("pre", "post")]
    pl.concat(waves).write_csv(logs / "bfi.csv")
    noons = [1714557600 + day * 86400 for day in range(60)]
    rows = {"person": "long", "time": [f"{noon}" for noon in noons]}
    pl.DataFrame(rows | {"level": 50}).write_csv(logs / "battery_long.csv")
    pl.DataFrame(rows | {"direction": "incoming"}).head(30).write_csv(logs / "calls_long.csv")
    traits = {"file": logs / "bfi.csv", "where": "type=pre", "missing": -99}
    results = Study(study, traits=traits, logs={"timezone": "UTC"}).run(quiet=True)
    report = results.report.read_text("utf-8")
    assert "Rows left out because type is not" in report
    assert "no answer: -99" in report
    # One person's outage is for the researcher alone.
    assert "1 had a spell" not in report
    assert "with calls, 1 had a spell" in " ".join(results.private_notes["note"])
    assert "not used" not in " ".join(results.private_notes["note"])


def test_tertiles_go_on_where_people_are_too_few_for_the_models(study):
    answers = study.parent / "questionnaire.csv"
    answers.write_text("".join(answers.read_text().splitlines(keepends=True)[:18]))
    with pytest.raises(InputError, match="Too few people"):
        phonetrait.run(study, quiet=True)
    grid = {"enabled": True, "c": [1], "gamma": [1], "features": [2], "repeats": 1, "sizes": []}
    results = Study(study, tertiles=grid).run(quiet=True, jobs=1)
    assert set(results.tertiles["protocol"]) == {"honest", "leaky"}
    assert not (results.folder / "performance.csv").exists()
    assert results.report
