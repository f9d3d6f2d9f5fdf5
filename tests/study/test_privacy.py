import re

import polars as pl

import phonetrait
from phonetrait.study.outputs import is_personal
from tests.study.support import edit

ID, NUMBER, HASH = "planted-id-", "+49170555", "c0ffee5eed"
LATITUDE, LONGITUDE = "48.13579", "11.57913"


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
    # Someone is left unmatched, since notes list such IDs.
    (rows.slice(1) if path.name == "questionnaire.csv" else rows).write_csv(path)


def test_nothing_planted_reaches_a_file_meant_for_sharing(study, request):
    for path in [*study.parent.glob("logs/*.csv"), study.parent / "questionnaire.csv"]:
        plant(path)
    edit(study, "include = ", "# include = ")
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
    personal = {f"{name}.csv" for name in results if is_personal(name, results[name])}
    files = [p for p in results.folder.rglob("*") if p.is_file() and ".phonetrait" not in p.parts]
    assert {"report.html", "methods.txt", "ale.csv", "projections.csv"} <= {p.name for p in files}
    for path in files:
        content = path.read_bytes()
        never = (NUMBER, HASH, LATITUDE, LONGITUDE, str(study.parent))
        assert [text for text in never if text.encode() in content] == [], path.name
        if path.name not in personal:
            assert ID.encode() not in content, path.name
    assert ID.encode() in (results.folder / "private_notes.csv").read_bytes()
    assert not (results.folder / ".phonetrait" / "scratch").exists()
    assert ID not in results._repr_html_()

    manual = (request.config.rootpath / "docs" / "privacy.md").read_text("utf-8")
    assert personal <= set(re.findall(r"`(\w+\.csv)`", manual))
    manual = (request.config.rootpath / "docs" / "outputs.md").read_text("utf-8")
    assert {f"{name}.csv" for name in results} <= set(re.findall(r"`(\w+\.csv)`", manual))
