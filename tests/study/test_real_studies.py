import re

import polars as pl


def test_studentlife_runs_from_raw_logs_and_answers(studentlife_out):
    features = pl.read_csv(studentlife_out / "features.csv", infer_schema_length=None)
    calls = features["call_count__total"]
    # Twenty people have a call log, and two of those only from before the study.
    assert (features.height, calls.count()) == (49, 18)
    assert calls.min() > 0
    assert pl.read_csv(studentlife_out / "people.csv")["included"].sum() == 46
    rows = pl.read_csv(studentlife_out / "row_counts.csv")
    assert (rows["read"] == rows["kept"] + rows["set_aside"]).all()
    assert rows["set_aside"].sum() == pl.read_csv(studentlife_out / "audit.csv")["rows"].sum()
    assert set(pl.read_csv(studentlife_out / "performance.csv")["lead"]) == {"skill"}
    assert (studentlife_out / "report.html").exists()


def test_phonestudy_reveals_extraversion_and_not_agreeableness(phonestudy_out):
    ridge = pl.read_csv(phonestudy_out / "performance.csv").filter(model="ridge")
    by_target = {row["target"]: row for row in ridge.to_dicts()}
    assert len(by_target) == 35
    assert 0.3 < by_target["E"]["r_median"] < 0.42
    assert by_target["E"]["significant"]
    assert not by_target["A"]["significant"]


def test_the_demo_finds_what_was_planted(demo_out):
    ridge = pl.read_csv(demo_out / "performance.csv").filter(model="ridge")
    detected = set(ridge.filter("significant")["target"])
    assert "E" in detected
    assert "A" not in detected
    assert "imulated" in (demo_out / "report.html").read_text("utf-8")


def test_phonestudys_report_says_that_extraverts_call_more(phonestudy_out):
    page = re.sub("</?a[^>]*>", "", (phonestudy_out / "report.html").read_text("utf-8"))
    said = r"Extraversion goes with \d+ related features on “call”: people higher in it have higher"
    assert re.search(said + r" values of “\w+_num_call\w*”", page)
    assert (
        pl.read_csv(phonestudy_out / "behaviours.csv").filter("significant", target="A").is_empty()
    )


def test_the_demos_report_leads_with_what_was_planted(demo_out):
    page = (demo_out / "report.html").read_text("utf-8")
    planted = r"(text and call more|text with more|exchange more|have shorter gaps between)"
    assert re.search(f"<strong>People higher in extraversion {planted}", page)
    assert "higher in agreeableness" not in page
