import json
import re

import numpy as np
import polars as pl
import pytest

import phonetrait
from phonetrait.core import rarity
from tests.study.searching import file_text, table_text, texts_in
from tests.study.support import QUICK, edit

ID, NUMBER, HASH = "planted-id-", "+49170555", "c0ffee5eed"
LATITUDE, LONGITUDE = "48.13579", "11.57913"
APP, CATEGORY, ZONE = "org.example.pillreminder", "fertility", "Asia/Tbilisi"
END = "2031-07-19"
LONE = 4321.987


def plant(path):
    rows = pl.read_csv(path, infer_schema=False).with_columns(person=ID + pl.col("person"))
    if "contact" in rows.columns:
        rows = rows.with_columns(contact=NUMBER + pl.col("contact"))
    if "device" in rows.columns:
        rows = rows.with_columns(device=HASH + pl.col("device"))
    if "latitude" in rows.columns:
        home = pl.col("person") == pl.col("person").first()
        rows = rows.with_columns(
            latitude=pl.when(home).then(pl.lit(LATITUDE)).otherwise("latitude"),
            longitude=pl.when(home).then(pl.lit(LONGITUDE)).otherwise("longitude"),
        )
    first = rows["person"].unique(maintain_order=True)
    if path.name == "apps.csv":
        theirs = rows.filter(pl.col("person").is_in(first[:4].to_list()))
        rows = pl.concat([rows, theirs.gather_every(3).with_columns(app=pl.lit(APP))])
    if path.name == "wifi.csv":
        rows = rows.filter(pl.col("person").is_in(first[:4].to_list()))
    if path.name == "people.csv":
        rows[2, "timezone"] = ZONE
    # Someone is left unmatched, since notes list such IDs.
    (rows.slice(1) if path.name == "questionnaire.csv" else rows).write_csv(path)


def what_may_leave(results, *shared):
    """Return the text of each file and table, and of all files in these shared folders."""
    pages = (results.folder / name for name in ("report.html", "manuscript.docx", "methods.txt"))
    files = [*pages, *results.folder.glob("figures/*")]
    copies = ((folder, path) for folder in shared for path in folder.rglob("*") if path.is_file())
    return (
        {path.name: file_text(path) for path in files}
        | {path.relative_to(root.parent).as_posix(): file_text(path) for root, path in copies}
        | {name: table_text(table) for name, table in results.shareable.items()}
        | {"notebook": " ".join(texts_in(results._repr_html_().encode()))}
    )


def places_of(shown, *patterns):
    pattern = re.compile("|".join(patterns), re.IGNORECASE)
    return {name for name, text in shown.items() if pattern.search(text)}


def test_nothing_planted_reaches_what_may_leave(study, request, tmp_path):
    for path in [*study.parent.glob("logs/*.csv"), study.parent / "questionnaire.csv"]:
        plant(path)
    edit(study, "include = ", "# include = ")
    (study.parent / "logs" / f"{ID}consent.docx").write_text("signed")
    (study.parent / "apps.csv").write_text(f"package,category\n{APP},{CATEGORY}\ncom.whatsapp,chat")
    edit(study, "max_apps = 5", 'app_catalogue = "apps.csv"\nexclude = ["*app.com.[a-v]*"]')
    # Settings and comments may name anything.
    edit(study, '[a-v]*"]', f'[a-v]*", "app_time__app.{APP}*"]  # as {ID}p0003 asked')
    edit(study, 'path = "logs"', f'path = "logs"\ntimezone = "{ZONE}"\nend = {END}')
    edit(study, "[models]", f'[screening]\nindependent = ["{ID}p0004"]\n\n[models]')
    play = {"endTime": "2024-03-05 12:00", "artistName": "a", "trackName": "b", "msPlayed": 90000}
    (theirs := study.parent / "more" / f"{ID}p0002").mkdir(parents=True)
    (theirs / "StreamingHistory0.json").write_text(json.dumps([play]))
    edit(study, "[traits]", '[[logs.sources]]\npath = "more"\n\n[traits]')
    everything = phonetrait.Study(
        study,
        explain={"enabled": True, "targets": "E", "repeats": 1, "search_resamples": 2},
        checks={"enabled": True, "shuffles": 39},
        tertiles={
            "enabled": True,
            "c": [1],
            "gamma": [1],
            "features": [2],
            "repeats": 1,
            "sizes": [20],
            "subsamples": 2,
        },
        projections={"enabled": True, "methods": "pca,sdr", "repeats": 1, "components": 2},
    )
    results = everything.run(quiet=True, jobs=1)
    shown = what_may_leave(results, phonetrait.share(study, tmp_path / "osf", with_data=True))
    assert {"osf/study.toml", "osf/README.md", "osf/data/features_and_scores.csv"} <= set(shown)
    assert {"ale", "projections", "fold_quantiles", "coverage.pdf"} <= set(shown)
    assert not {"folds", "dictionary", "projection_splits", "extremes"} & set(shown)
    rare = (ID, APP, CATEGORY, ZONE, "wi-?fi")
    never = map(re.escape, (NUMBER, HASH, LATITUDE, LONGITUDE, END, str(tmp_path)))
    assert places_of(shown, *rare, *never) == set()
    common = {"report.html", "osf/data/features_and_scores.csv", "osf/tables/associations.csv"}
    assert common <= places_of(shown, "com.whatsapp")
    assert results.about["formats"] == ["plain"]
    for name in ("feature_summary", "feature_importance", "tertile_features", "correlations"):
        assert APP not in file_text(results.folder / f"{name}.csv")
    for name in ("behaviours", "behaviour_features", "associations"):
        assert "com.whatsapp" in shown[name]
        assert not re.search(f"{APP}|{CATEGORY}", file_text(results.folder / f"{name}.csv"))

    # The researcher still has it all, apart from what is never kept.
    assert {APP, CATEGORY} <= set(re.findall(r"[\w.]+", table_text(results.dictionary)))
    assert CATEGORY in results.app_time_summary["category"]
    assert results.row_counts.filter(stream="wifi").height
    assert ID in file_text(results.folder / "private_notes.csv")
    for path in results.folder.glob("*.csv"):
        assert not re.search("|".join((NUMBER[1:], HASH, LATITUDE)), path.read_text("utf-8"))
    assert not (results.folder / ".phonetrait" / "scratch").exists()

    manual = (request.config.rootpath / "docs" / "reference" / "results.md").read_text("utf-8")
    assert {f"{name}.csv" for name in results} <= set(re.findall(r"`(\w+\.csv)`", manual))


@pytest.mark.parametrize("guarded", [True, False])
def test_a_rare_column_and_a_lone_value_of_a_users_table(table, tmp_path, monkeypatch, guarded):
    """Without the guard, the same search finds them in text, data and figures."""
    if not guarded:
        monkeypatch.setattr(rarity, "is_rare", lambda x: np.zeros(x.shape[1], bool))
    few = pl.int_range(40) < 4
    rows = table(40).with_columns(
        xpillreminder=pl.when(few).then(pl.int_range(40) + 2).otherwise(1),
        xlone=pl.when(pl.int_range(40) == 7).then(LONE),
        x1=pl.when(pl.int_range(40) == 9).then(LONE).otherwise("x1"),
        E=pl.col("E") / 3 + 3 * few,
    )
    rows = rows.select("person", "E", "x0", "x1", "xpillreminder", "xlone")
    options = QUICK | {"preparation": {"near_zero_variance": False}}
    phonetrait.evaluate(rows, "E", tmp_path / "results", **options)
    results = phonetrait.explain(tmp_path / "results", targets="E", quiet=True)
    shown = what_may_leave(results, phonetrait.share(results.folder, tmp_path / "osf"))
    found = places_of(shown, "pillreminder", "xlone")
    if guarded:
        assert found == set()
        assert places_of(shown, r"\b4,?32[12]\b", r"\b4\.32?k", "s0-00") == set()
        assert results.extremes.filter(name="x1")["max"].item() == LONE
    else:
        assert {"report.html", "manuscript.docx", "top_features", "common_features"} <= found
        assert {"osf/manuscript.docx", "osf/tables/top_features.csv"} <= found


@pytest.mark.parametrize("people", [4, 5])
def test_a_behaviour_is_not_named_by_what_few_of_a_traits_people_have(table, tmp_path, people):
    """Ten people have the app, but only some of them have a score. With five it may be named."""
    row = pl.int_range(60)
    rows = table(60).with_columns(
        xpillreminder=pl.when(row < 10).then(row + 1).otherwise(0),
        E=pl.when((row < people) | (row >= 10)).then("E"),
    )
    found = phonetrait.evaluate(rows, "E,A", tmp_path, checks=False, **QUICK).shareable
    for name in ("behaviours", "associations"):
        assert "pillreminder" in table_text(found[name].filter(target="A"))
        assert ("pillreminder" in table_text(found[name].filter(target="E"))) == (people == 5)


def test_the_search_sees_into_figures_and_embedded_data(table, tmp_path):
    rows = table(40).rename({"x0": "xpillreminder"})
    phonetrait.evaluate(rows, "E", tmp_path, checks=False, **QUICK)
    results = phonetrait.explain(tmp_path, targets="E", quiet=True)
    figures = {f"local-effects-ridge-1.{kind}" for kind in ("svg", "pdf")}
    shown = what_may_leave(results)
    assert figures <= places_of(shown, "pillreminder")
    only_in_figures = "Correlation with the scores"
    assert only_in_figures not in results.report.read_text("utf-8")
    assert {"report.html", "notebook"} <= places_of(shown, only_in_figures)
