"""A stream that the study file declares, from its table to every command."""

import pickle
import shutil

import polars as pl
import pytest

import phonetrait
from phonetrait.cli.main import run_command
from phonetrait.features.engine import compute
from phonetrait.features.plan import plan_features
from phonetrait.features.settings import FeatureSettings
from phonetrait.features.summaries import TOTAL
from phonetrait.ingest.settings import LogSettings
from phonetrait.ingest.staging import load_batch, stage_logs
from tests.ingest.samples import SAMPLES, T, csv, write
from tests.study.support import edit, watch_steps

pytestmark = pytest.mark.usefixtures("svg_only")

QUIET = {"timezone": "Europe/Berlin", "quiet": True, "jobs": 1}
# 6 May 2024 is a Monday. The phone logs on four days, and there are drinks on two.
FILES = {
    "battery.csv": csv("person,time,level", *(("a", f"2024-05-0{d} 12:00", 50) for d in "6789")),
    "diary/cups.csv": csv(
        "who,when,ml,what",
        "a,2024-05-06 09:00,200,Coffee",
        "a,2024-05-06 09:00,200,Coffee",
        "a,2024-05-06 23:50,100,tea",
        "a,2024-05-08 10:00,600,coffee",
        "a,2024-05-08 11:00,-99,coffee",
        "a,2024-05-08 12:00,,tea",
    ),
}
DRINKS = {
    "file": "cups.csv",
    "person": "who",
    "time": "when",
    "value": "ml",
    "kind": "amount",
    "range": [0, 2000],
    "category": "what",
    "categories": ["coffee", "tea"],
    "coverage": "sparse",
}


def extracted(folder, files=FILES, options=(), **changes):
    own = {"drinks": DRINKS | changes}
    return phonetrait.extract(write(folder / "logs", files), own=own, **QUIET, **dict(options))


def test_a_table_gives_counts_and_summaries_and_an_account_of_its_rows(tmp_path):
    results = extracted(tmp_path)
    found = results.features.row(0, named=True)
    assert found["drinks_count__total"] == 3
    assert found["drinks_count__daily_mean"] == 3 / 4
    assert found["drinks_count__tea__night__total"] == 1
    assert found["drinks_value__mean"] == 300
    assert found["drinks_value__coffee__median"] == 400
    assert found["drinks_amount__daily_mean"] == 900 / 4
    assert results.row_counts.filter(stream="drinks").row(0) == ("drinks", 6, 3, 3)
    assert set(results.audit["reason"]) == {"duplicate", "no value", "value outside 0 to 2000"}
    entry = results.dictionary.filter(feature="drinks_value__mean")
    assert entry["class", "stream"].row(0) == ("drinks", "drinks")


def test_a_dense_stream_observes_only_its_own_days_and_a_reading_is_not_added_up(tmp_path):
    found = extracted(tmp_path, coverage="dense", kind="reading").features.row(0, named=True)
    assert found["drinks_count__daily_mean"] == 3 / 2
    assert not [name for name in found if name.startswith("drinks_amount")]


def test_durations_are_shared_among_days(tmp_path):
    results = extracted(tmp_path, kind="duration", duration_unit="min", range=None)
    found = results.features.row(0, named=True)
    assert found["drinks_time__tea__daily_max"] == 90 * 60
    assert found["drinks_time__total"] == 900 * 60


def test_a_frame_of_dates_alone_is_counted():
    frame = pl.DataFrame({"person": "a", "time": ["2024-05-06", "2024-05-08", "2024-05-11"]})
    own = {"gym": {"coverage": "sparse", "dates_only": True}}
    found = phonetrait.extract({"gym": frame}, own=own, streams="gym", **QUIET).features
    assert found["gym_count__daily_mean", "gym_count__weekend__total"].row(0) == (3 / 6, 1)
    assert not [name for name in found.columns if "night" in name]


def test_periods_get_its_features_unless_they_are_finer_than_its_dates(tmp_path):
    days = extracted(tmp_path, options={"by": "day"}).period_features
    assert days["drinks_amount__total"].to_list() == [300, 0, 600, 0]
    assert days["drinks_value__mean"].to_list() == [150, None, 600, None]
    prompts = pl.DataFrame({"person": ["a"], "time": ["2024-05-08 15:00"]})
    for options in ({"parts": "night"}, {"periods": prompts, "before": "23h"}):
        finer = extracted(tmp_path, options=options, dates_only=True).period_features
        assert not [name for name in finer.columns if name.startswith("drinks")]
    chosen = extracted(tmp_path, options={"by": "day", "exclude_streams": "drinks"})
    assert not [name for name in chosen.period_features.columns if name.startswith("drinks")]


def test_monitor_sees_an_own_stream_fall_silent_and_no_phone_in_it(tmp_path):
    def hourly(person, days):
        return [(person, T + 3600 * hour, 60) for hour in range(24 * days)]

    files = {
        "battery.csv": csv("person,time,level", *hourly("a", 12), *hourly("b", 6)),
        "pulse.csv": csv("person,time,bpm", *hourly("a", 6), *hourly("b", 12)),
    }
    own = {"pulse": {"value": "bpm", "coverage": "dense"}}
    found = phonetrait.monitor(write(tmp_path, files), own=own, as_of="2024-05-12", **QUIET)
    problems = dict(found.to_contact["person", "problem"].rows())
    assert problems == {"a": "stream silent", "b": "phone silent"}
    assert found.monitor.filter(person="a", stream="pulse")["status"].item() == "silent"


def test_a_worker_needs_nothing_but_what_it_is_sent(tmp_path):
    own = {"drinks": DRINKS}
    settings = LogSettings(path=write(tmp_path / "logs", FILES), timezone="UTC", own=own)
    staged = stage_logs(settings, tmp_path / "staged")
    chosen = FeatureSettings(include="drinks_amount__total")
    plan = plan_features(chosen, streams=staged.streams, declared=staged.declared)
    staged, plan = pickle.loads(pickle.dumps((staged, plan)))
    assert compute(plan, load_batch(staged, 0))["features"]["values"].to_list() == [[900]]


def test_an_own_measure_takes_the_stream(tmp_path):
    @phonetrait.measure(summaries=(TOTAL,), by="category")
    def large_drinks(drinks):
        """Drinks of more than 150 ml."""
        return drinks.filter(pl.col("value") > 150).drop("value")

    found = extracted(tmp_path, options={"measures": [large_drinks]}).features
    assert found["large_drinks__total", "large_drinks__tea__total"].row(0) == (2, 0)


def test_it_is_read_beside_a_named_format_and_its_absence_is_noted(tmp_path):
    own = {"mood": {"coverage": "dense", "value": "score"}, "pain": {"coverage": "dense"}}
    files = SAMPLES["beiwe"] | {"Mood.csv": csv("person,time,score", ("a", T, 4))}
    logs = phonetrait.read_logs(write(tmp_path, files), own=own, format="beiwe", timezone="UTC")
    assert logs.streams["mood"]["value"].to_list() == [4]
    assert [n.values for n in logs.remarks if n.code == "own_stream_absent"] == [{"stream": "pain"}]


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("calls", {}, r"built-in stream.*\[logs.calls\]"),
        ("My drinks", {}, "small letters"),
        ("people", {}, "another meaning"),
        ("call", {}, 'use the name "call_count"'),
        ("uses", {}, 'use the name "uses"'),
        ("drinks", {"coverage": None}, "own.drinks.coverage.*dense"),
        ("drinks", {"categories": []}, "list the values"),
        ("drinks", {"value": None}, "column of numbers"),
        ("drinks", {"value": "mls"}, r'(?s)no column "mls".*\[logs.own.drinks\]'),
        ("drinks", {"categories": ["coffee"]}, r"(?s)cups.csv, line 4.*\[logs.own.drinks.values\]"),
        ("drinks", {"file": "mugs.csv"}, r"\[logs.own.drinks\]: no file"),
    ],
)
def test_a_mistake_in_the_declaration_is_named(tmp_path, name, changes, message):
    with pytest.raises(phonetrait.InputError, match=message):
        phonetrait.extract(write(tmp_path, FILES), own={name: DRINKS | changes}, **QUIET)


def test_inclusion_knows_the_studys_streams():
    logs = {"path": "x", "own": {"drinks": DRINKS}}
    assert phonetrait.Study(logs=logs, inclusion={"require": "drinks"})
    for inclusion in ({"require": "drink"}, {"min_events": {"drink": 1}}):
        with pytest.raises(phonetrait.InputError, match='Did you mean "drinks"'):
            phonetrait.Study(logs=logs, inclusion=inclusion)


def test_every_command_follows_the_study_file(study, tmp_path, monkeypatch, capsys):
    logs = study.parent / "logs"
    texts = pl.read_csv(logs / "texts.csv", infer_schema=False).drop_nulls("length")
    texts.select("person", "time", score="length").write_csv(logs / "mood.csv")
    gone = texts["person"][0]
    texts.filter(person=gone).select("person", "time").write_csv(logs / "fits.csv")
    edit(study, '"*app.*"', '"mood_*", "fits_*"')
    declaration = '[logs.own.mood]\nvalue = "score"\ncoverage = "sparse"\n'
    edit(study, "[traits]", f'{declaration}[logs.own.fits]\ncoverage = "dense"\n[traits]')
    options = {"quiet": True, "jobs": 1}

    assert "mood" in phonetrait.check(study, **options).row_counts["stream"]
    assert run_command(["features", "mood mean", "--study", str(study)]) == 0
    assert "mood_value__mean" in capsys.readouterr().out
    results = phonetrait.run(study, **options)
    assert results.features["mood_count__total"].sum() > 0
    new = shutil.copytree(logs, tmp_path / "new")
    predicted = phonetrait.predict(study, new, **options).features
    assert predicted["mood_value__mean"].equals(results.features["mood_value__mean"])

    other = {"mood": {"value": "score", "coverage": "dense"}}
    phonetrait.extract(new, tmp_path / "table", own=other, streams="mood", **options)
    for people, keywords in ((new, {"own": other}), (tmp_path / "table/features.csv", {})):
        with pytest.raises(phonetrait.InputError, match=r"logs\.own\.mood"):
            phonetrait.predict(study, people, **keywords, **options)

    computed = watch_steps(monkeypatch)
    phonetrait.run(study, **options)
    assert "features" not in computed
    edit(study, 'value = "score"', 'value = "score"\nrange = [0, 20]')
    assert phonetrait.run(study, **options).features["mood_value__max"].max() <= 20

    assert run_command(["forget", gone, str(study)]) == 0
    header = (study.parent / "results/features.csv").read_text("utf-8").partition("\n")[0]
    assert "mood_count" in header
    assert "fits_count" not in header
