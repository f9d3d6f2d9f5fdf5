import shlex
import subprocess
import sys

import polars as pl
import pytest

import phonetrait
from phonetrait.cli import display
from phonetrait.cli.main import _COMMANDS, run_command
from phonetrait.models.results import Evaluation
from phonetrait.study.steps import MODELS

pytestmark = pytest.mark.usefixtures("svg_only")


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("POLARS_MAX_THREADS", "2")

    def call(line):
        status = run_command(shlex.split(line))
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return call


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs" / "calls.csv").write_text(
        "person,time,direction,duration\n"
        "007,1714557600,incoming,60\n007,1714561200,outgoing,30\n=1+1,1714557600,missed,0\n"
    )


@pytest.mark.parametrize("name", _COMMANDS)
def test_each_command_has_help_and_a_function(command, name):
    status, said = command(f"{name} --help")
    assert status == 0
    assert f"phonetrait {name}" in said
    assert getattr(phonetrait, "find_features" if name == "features" else name).__doc__


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("evaluate", ["--folds INTEGER ", "--alpha NUMBER ", "--dictionary PATH ", "--id TEXT "]),
        ("extract", ["--start DATE ", "--modules PATH... ", "--include TEXT... "]),
        ("tertiles", ["--sizes INTEGER... ", "--gamma NUMBER... "]),
    ],
)
def test_help_says_what_kind_of_value_a_flag_takes(command, name, flags):
    said = command(f"{name} --help")[1]
    assert [flag for flag in flags if flag not in said] == []
    assert " STR" not in said


def test_every_public_name_can_be_imported():
    assert all(callable(getattr(phonetrait, name)) for name in phonetrait.__all__)


def test_help_loads_no_heavy_library():
    script = (
        "import sys; from phonetrait.cli.main import run_command as run\n"
        "run(['--help']); first = 'pydantic' in sys.modules; run(['evaluate', '--help'])\n"
        "sys.exit(first or bool({'polars', 'numpy'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("extrakt", "extract"),
        ("extract logs", "--out is required"),
        ("extract logs --out", "--out needs a value"),
        ("run My Study/study.toml", "double quotes"),
        ("extract logs --out out --timezone EST", "daylight saving"),
        ("extract nowhere --out out", "nowhere"),
        ("extract logs --out out", "zone"),
        ("extract logs --out out --timezone Europe/Berlim", "Europe/Berlin"),
        ("extract logs --out logs --timezone UTC", "never overwrites"),
        ("extract logs --out logs/calls.csv/x --timezone UTC", "calls.csv"),
        ("extract logs --out out --jobs none", "jobs"),
        ("run", "phonetrait init"),
        ("run logs/calls.csv", "phonetrait evaluate"),
        ("explain logs", "no phonetrait results"),
        ("status nowhere", "nowhere"),
        ("evaluate logs/calls.csv --targets E --out out --models forrest", 'mean "forest"'),
        ("score logs/calls.csv --instrument bfi45 --out s.csv", "bfi44"),
        ("score logs/calls.csv --instrument bfi10 --out logs/calls.csv", "one of the inputs"),
        ("score logs/calls.csv --instrument bfi10 --out s.xlsx", "written as CSV"),
        ("extract logs --out out --timezone UTC --modules a,b.py", "a,b.py: No such file"),
        ("simulate --out sim --people 0 --days 3", "people"),
    ],
)
def test_input_that_needs_fixing_exits_with_2(command, logs, line, message):
    status, said = command(line)
    assert status == 2
    assert message in said


def test_extract_writes_the_contracts_files(command, logs, tmp_path):
    assert command("extract logs --out out --timezone Europe/Berlin --seed 3 --jobs 1")[0] == 0
    features = pl.read_csv(tmp_path / "out" / "features.csv", infer_schema=False)
    assert features["person"].to_list() == ["007", "'=1+1"]
    assert features["call_duration__total"].cast(float).to_list() == [90, 0]
    assert features["text_count__total"].to_list() == [None, None]
    for name, columns in {
        "dictionary": "feature class day_night unit description behaviour phrase stream needs",
        "audit": "person stream reason rows",
        "people": "person included reason",
    }.items():
        assert pl.read_csv(tmp_path / "out" / f"{name}.csv").columns == columns.split()


def test_score_takes_a_negative_missing_code(command, tmp_path):
    header = ",".join(f"BFI_{item}" for item in range(1, 11))
    (tmp_path / "a.csv").write_text(f"code,{header}\nx,1,2,3,4,5,4,3,2,1,-99\n")
    line = "score a.csv --instrument bfi10 --id code --out s.csv"
    status, said = command(line)
    assert status == 2
    assert "--missing" in said
    assert command(f"{line} --missing -99")[0] == 0
    # Extraversion is item 1 reversed and item 6.
    assert pl.read_csv(tmp_path / "s.csv").select("E", "O").row(0) == (4.5, None)


def test_features_searches_words_and_patterns(command):
    assert command("features call_gap__median")[1].startswith("call_gap__median\tcommunication\ts")
    assert len(command("features unlock_*__total")[1].splitlines()) > 1
    assert "No feature matches" in command("features zzzz")[1]


def test_the_api_takes_frames():
    pd = pytest.importorskip("pandas")
    times = pd.to_datetime(["2024-05-01 10:00", "2024-05-01 11:00"]).tz_localize("Europe/Berlin")
    calls = pd.DataFrame({"person": "a", "time": times, "direction": "outgoing"})
    results = phonetrait.extract({"calls": calls}, timezone="Europe/Berlin", quiet=True)
    assert results.features["call_gap__median"].item() == 3600
    logs = phonetrait.read_logs({"calls": calls}, timezone="Europe/Berlin")
    assert logs.streams["calls"]["local"].dt.hour().to_list() == [10, 11]
    with pytest.raises(phonetrait.InputError, match='Did you mean "timezone"'):
        phonetrait.extract({"calls": calls}, timzone="UTC")


def test_extracted_features_keep_their_classes_through_to_explain(command, tmp_path):
    for line in (
        "simulate --out sim --people 40 --days 3 --intensity 0.1 --format aware --jobs 1",
        "extract sim/logs --out f --include call_count__total,unlock_count__total --jobs 1",
        "score sim/questionnaire.csv --instrument bfi44 --out scores.csv",
        "evaluate f/features.csv --traits scores.csv --targets E --out e --folds 4 --repeats 1"
        " --no-checks --jobs 1",
        "explain e --targets E --repeats 1 --search-resamples 5 --jobs 1",
    ):
        status, said = command(line)
        assert status == 0, said
    classes = pl.read_csv(tmp_path / "e" / "class_importance.csv")["class"]
    assert {"communication", "phone"} <= set(classes)


def test_a_search_finds_everyday_words_and_puts_names_first(command):
    found = command("features sleep")[1]
    assert found.startswith("sleep_time__")
    assert "\ndowntime__" in found
    assert command("features 'screen time'")[1].startswith("screen_time__")


def test_printed_commands_can_be_copied_and_several_people_forgotten(command, tmp_path):
    said = command("simulate --out 'my sim' --people 5 --days 2 --intensity 0.1 --jobs 1")[1]
    study = said.split("phonetrait run ")[1].splitlines()[0]
    assert command(f"forget p0001 p0002 {study}")[0] == 0
    said = command(f"extract {study} --out f --include call_count__total --jobs 1")[1]
    assert "1 feature of 3 people" in said
    assert not {"p0001", "p0002"} & set(pl.read_csv(tmp_path / "f" / "features.csv")["person"])


def test_empty_features_and_placeholder_dates_are_explained(command, logs, tmp_path):
    (tmp_path / "s.toml").write_text(
        '[logs]\npath = "logs"\n[logs.calls]\nrelative = true\n[features]\n'
        'include = ["call_count__total", "call_count__night__total", "text_count__total", '
        '"call_contacts__distinct"]'
    )
    (tmp_path / "logs" / "calls.csv").write_text("person,time,direction\na,60,incoming\n")
    for line in ("extract s.toml --out f", "check s.toml"):
        said = " ".join(command(line)[1].split())
        assert "Of 4, 3 features are empty for everyone" in said
        assert "1 for lack of a stream (texts)" in said
        assert "1 for lack of the date and hour" in said
        assert "dates in coverage.csv are placeholders" in said


@pytest.mark.parametrize(("lead", "shows_r"), [("skill", False), ("r", True)])
def test_the_terminal_shows_the_r_of_the_reports_answer_or_none(capsys, lead, shows_r):
    row = {"target": "E", "model": "ridge", "n": 99, "skill": 0.1, "r_mean": 0.333, "lead": lead}
    row |= {"r_median": 0.444, "p_holm": 0.01, "significant": True}
    display.findings(phonetrait.Results({MODELS: Evaluation(performance=pl.DataFrame([row]))}))
    said = capsys.readouterr().out
    assert ("0.333" in said, "0.444" in said, "0.100" in said) == (shows_r, False, True)


def test_the_terminal_shows_the_interval_of_the_verdict(capsys):
    row = {"target": "E", "model": "ridge", "n": 99, "skill": 0.1, "r": 0.333, "confidence": 0.98}
    row |= {"r_low": 0.0002, "r_high": 0.555, "p_holm": 0.049, "significant": True}
    display.findings(phonetrait.Results({MODELS: Evaluation(performance=pl.DataFrame([row]))}))
    said = " ".join(capsys.readouterr().out.split())
    assert "98% interval" in said
    assert "0.333 0.0002 0.555" in said


def test_days_have_no_idle_decimals(capsys):
    display.table(pl.DataFrame({"median_days": [54.5, 1.0]}))
    assert capsys.readouterr().out.split()[-2:] == ["54.5", "1"]
