import random

import polars as pl
import pyreadstat
import pytest

from phonetrait.core.errors import InputError
from phonetrait.traits.instruments import built_in
from phonetrait.traits.loading import load_traits
from phonetrait.traits.settings import TraitSettings
from phonetrait.traits.suggest import suggest_traits
from phonetrait.traits.table import load_table

LABELS = (
    *("Disagree strongly", "disagree a little", "Neither agree nor disagree"),
    *("Agree a Little", "STRONGLY AGREE"),
)
ITEMS = pl.exclude("person")


def score(source, instrument="bfi44", **settings):
    return load_traits(TraitSettings.parse({"instrument": instrument, **settings}), source).scores


def renamed(frame, name):
    return frame.rename({column: name(int(column[4:])) for column in frame.columns[1:]})


def labelled(frame, labels=LABELS):
    return frame.with_columns(ITEMS.replace_strict(dict(enumerate(labels, 1))))


def qualtrics(frame):
    header = ["StartDate", "Status", "ResponseId", "ExternalReference"]
    header += [f"Q3_{item}" for item in range(1, 45)]
    rows = [
        header,
        ["Start Date", "Response Type", "Response ID", "Reference", *['"Rate this;\nnow"'] * 44],
        [f'"{{""ImportId"":""{name}""}}"' for name in header],
        ["2024-01-01", "Survey Preview", "R_0", "", *[LABELS[0]] * 44],
        *(["2024-01-02", "IP Address", f"R_{row[0]}", *row] for row in labelled(frame).rows()),
    ]
    return "\r\n".join(";".join(row) for row in rows)


@pytest.mark.parametrize(
    "name",
    ["Q3_{}", "i{}", "bfi{:02}", "BFI44_{}", "BFI[SQ{:03}]", "T1.{}.x", "Rate - {0}. Words {0}a"],
)
def test_items_are_found_by_number_in_any_column_order(simulate, name):
    frame = renamed(simulate(), name.format).with_columns(Q1=20, Q2=1)
    assert score(frame[frame.columns[::-1]]).equals(score(simulate()))


def test_items_named_by_domain(simulate):
    frame, domains = simulate("ipip50"), ("EXT", "AGR", "CSN", "EST", "OPN")
    for name in (
        lambda item: f"{'EACNO'[(item - 1) % 5]}{(item + 4) // 5}",
        lambda item: f"{domains[(item - 1) % 5]}{(item + 4) // 5}",
        lambda item: f"ipip_{'EACNO'[(item - 1) % 5]}{item}",
    ):
        assert score(renamed(frame, name), "ipip50").equals(score(frame, "ipip50"))


def test_raw_items_are_used_beside_their_recoded_twins(simulate):
    frame = simulate().with_columns(BFI_2R=6 - pl.col("BFI_2"), BFI_6R=6 - pl.col("BFI_6"))
    assert score(frame).equals(score(simulate()))


def test_doubtful_items_must_be_named(simulate):
    clean = simulate()
    later = renamed(simulate(seed=1), "BFI_{}_post".format).drop("person")
    both, offset = (
        renamed(clean, "BFI_{}_pre".format).hstack(later),
        renamed(clean, lambda i: f"Q{i + 4}"),
    )
    for frame, message in (
        (both, 'could be "BFI_1_pre" to "BFI_44_pre" or "BFI_1_post"'),
        (offset, "no item 1, 2, 3 or 4"),
        (clean.drop("BFI_17"), "no item 17"),
        (simulate("bfi2"), "has 44 items, but .* are 60"),
    ):
        with pytest.raises(InputError, match=message):
            score(frame)
    assert score(both, items="*_pre").equals(score(clean))
    assert score(offset, items="Q5:Q48").equals(score(clean))
    assert score(offset[offset.columns[::-1]], items="Q*").equals(score(clean))


@pytest.mark.parametrize(
    "labels",
    [
        LABELS,
        ("Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree."),
        ("1 - Disagree strongly", "2", "3", "4", "Agree strongly (5)"),
        ("5 = Strongly disagree", "4 = Disagree", "3 = Neutral", "2 = Agree", "1 = Strongly agree"),
        ("1 never", "2 rarely", "3 at times", "4 often", "5 always"),
        (
            "sehr unzutreffend",
            "eher unzutreffend",
            "teils/teils",
            "eher zutreffend",
            "Sehr zutreffend",
        ),
    ],
)
def test_text_labels(simulate, labels):
    assert score(labelled(simulate(), labels)).equals(score(simulate()))


def test_unknown_labels_need_a_map(simulate):
    labels = ("--", "-", "o", "+", "++")
    with pytest.raises(InputError, match=r"row 1: BFI_\d+ is .*\[traits.labels\]"):
        score(labelled(simulate(), labels))
    own = {label: number for number, label in enumerate(labels, 1)}
    assert score(labelled(simulate(), labels), labels=own).equals(score(simulate()))


def test_seven_labels_are_not_squeezed_into_five(simulate):
    seven = ("Strongly disagree", "Disagree", "Somewhat disagree", "Neutral")
    frame = labelled(simulate("tipi"), (*seven, "Somewhat agree", "Agree", "Strongly agree"))
    assert score(frame, "tipi").equals(score(simulate("tipi"), "tipi"))
    with pytest.raises(InputError, match="one common set"):
        score(frame, "bfi10")


def test_qualtrics(simulate, tmp_path):
    (tmp_path / "q.csv").write_bytes(qualtrics(simulate()).encode())
    assert score(tmp_path / "q.csv").equals(score(simulate()))


def test_sosci(simulate, tmp_path):
    clean = simulate()
    clean[0, "BFI_1"] = None
    rows = [
        ["CASE", "SERIAL", "QUESTNNR", "MODE", *(f"BF01_{item:02}" for item in range(1, 45))],
        ["Interview number", "Serial", "Questionnaire", "Mode", *["Trait"] * 44],
        [1, "", "base", "admin", *[1] * 44],
        *(
            [5 + i, r[0], "base", "interview", *r[1:]]
            for i, r in enumerate(clean.fill_null(-9).rows())
        ),
    ]
    text = "\n".join("\t".join(map(str, row)) for row in rows)
    (tmp_path / "s.csv").write_text(text, encoding="utf-16")
    assert score(tmp_path / "s.csv").equals(score(clean))


def test_redcap_events_without_the_form_are_no_second_row(simulate):
    frame = simulate().with_columns(redcap_event_name=pl.lit("baseline_arm_1"))
    other = frame.select("person", redcap_event_name=pl.lit("consent_arm_1"))
    export = pl.concat([other, frame], how="diagonal").rename({"person": "record_id"})
    assert score(export).equals(score(simulate()))


@pytest.mark.parametrize("codes", [(1, 2, 3, 4, 5), (5, 4, 3, 2, 1), (11, 12, 13, 14, 15)])
def test_spss_labels_and_user_missing(simulate, tmp_path, codes):
    clean, coded = simulate(), labelled(simulate(), codes)
    clean[3, "BFI_2"], coded[3, "BFI_2"] = None, 99
    pyreadstat.write_sav(
        coded,
        tmp_path / "q.sav",
        variable_value_labels={c: dict(zip(codes, LABELS, strict=True)) for c in coded.columns[1:]},
        missing_ranges={"BFI_2": [99]},
    )
    assert score(tmp_path / "q.sav").equals(score(clean))


def two_waves(simulate):
    waves = (("post", simulate(seed=1)), ("Pre", simulate()))
    return pl.concat(frame.with_columns(type=pl.lit(wave)) for wave, frame in waves)


def test_one_of_several_rows_is_never_picked_silently(simulate):
    frame = two_waves(simulate)
    with pytest.raises(InputError, match=r'"000" is on rows 1 and 61.*--where "type=Pre"'):
        score(frame)
    with pytest.raises(InputError, match=r'no row in which type is "t1".*"post" and "Pre"'):
        score(frame, where={"type": "t1"})
    assert score(frame, where="type=pre").equals(score(simulate()))
    assert score(frame, repeated="last").equals(score(simulate()))


def test_a_wave_is_chosen_by_its_spss_label_or_code(simulate, tmp_path):
    frame = two_waves(simulate).with_columns(pl.col("type").replace_strict({"Pre": 1, "post": 2}))
    labels = {"type": {1: "baseline", 2: "follow-up"}}
    pyreadstat.write_sav(frame, tmp_path / "q.sav", variable_value_labels=labels)
    for wave in ("Baseline", 1):
        assert score(tmp_path / "q.sav", where={"type": wave}).equals(score(simulate()))


def test_row_numbers_stand_for_people_only_when_asked(simulate):
    settings, frame = TraitSettings(instrument="bfi44"), simulate().drop("person")
    with pytest.raises(InputError, match="person IDs"):
        load_traits(settings, frame)
    assert load_traits(settings, frame, number_rows=True).scores["person"][0] == "response_1"


def test_an_excluded_person_is_in_no_figure(simulate):
    settings = TraitSettings(instrument="bfi44")
    traits = load_traits(settings, simulate(), exclude=lambda person: person == "000")
    assert traits.reliability.equals(load_traits(settings, simulate()[1:]).reliability)


def suggested(path):
    return {key: value for key, (value, _) in suggest_traits(path).items() if value is not None}


@pytest.mark.parametrize("given", ["", "logs"])
def test_the_questionnaire_beside_the_logs_is_suggested(simulate, tmp_path, given):
    (tmp_path / "logs").mkdir()
    two_waves(simulate).write_csv(tmp_path / "questionnaire.csv")
    score(simulate()).write_csv(tmp_path / "truth.csv")
    settings = TraitSettings.parse(suggested(tmp_path / given))
    assert (settings.file.name, settings.where) == ("questionnaire.csv", {"type": "Pre"})
    assert load_traits(settings).scores.equals(score(simulate()))


@pytest.mark.parametrize(
    ("name", "items", "expected"),
    [
        ("bfi10", "BFI_{}", None),
        ("tipi", "Q{}", None),
        ("tipi", "TIPI{}", "tipi"),
        ("bfi2", "Q{}", "bfi2"),
    ],
)
def test_an_instrument_is_suggested_only_on_evidence(simulate, tmp_path, name, items, expected):
    renamed(simulate(name), items.format).write_csv(tmp_path / "answers.csv")
    assert suggested(tmp_path / "answers.csv").get("instrument") == expected


def test_sixty_items_of_another_inventory_are_not_called_bfi2(simulate, tmp_path):
    order = random.Random(0).sample(range(1, 61), len(built_in()["bfi2"].items))
    renamed(simulate("bfi2"), lambda item: f"Q{order[item - 1]}").write_csv(tmp_path / "a.csv")
    assert "instrument" not in suggested(tmp_path / "a.csv")


def test_studentlife_as_it_lies(real_data):
    traits = load_traits(TraitSettings.parse(suggested(real_data / "studentlife")))
    assert traits.scores.drop_nulls().height == 46
    assert traits.reliability["alpha"].min() > 0.7


def mutated(content, rng):
    pieces = [
        b'"',
        b",",
        b";",
        b"\n",
        b"\r",
        b"\0",
        b"\xff",
        b"-",
        b"9",
        b".",
        b"e",
        b" ",
        b"'",
        b"",
    ]
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 6])):
        start = rng.randrange(min(len(content), rng.choice([40, len(content)])) + 1)
        content[start : start + rng.choice([0, 0, 1, 1, 1, 5, 60, 9999])] = rng.choice(pieces)
    return content


@pytest.mark.parametrize("kind", ["numbers", "qualtrics", "key", "table", "dictionary"])
def test_mutated_files_give_a_result_or_a_message(simulate, tmp_path, kind):
    frame, path = simulate("bfi10", 14), tmp_path / "t.csv"
    content, load = {
        "numbers": (frame.write_csv(), lambda: score(path, "bfi10")),
        "qualtrics": (qualtrics(simulate(people=2)), lambda: score(path)),
        "key": (
            "x,y\nBFI_6,BFI_2\n-BFI_1,-BFI_7\n",
            lambda: score(frame, None, key=path, scale="1,5"),
        ),
        "table": (
            frame.write_csv(),
            lambda: load_table(path, targets=["*1"], predictors=["*_[2-9]"]),
        ),
        "dictionary": (
            "feature,class,day_night\nBFI_2,apps,true\nBFI_3,music,false\n",
            lambda: load_table(frame, targets=["BFI_1"], dictionary=path),
        ),
    }[kind]
    rng, refused, rounds = random.Random(0), 0, 50
    for _ in range(rounds):
        path.write_bytes(mutated(content.encode(), rng))
        try:
            load()
        except InputError:
            refused += 1
    assert 0 < refused < rounds


def load(source, **settings):
    return load_traits(TraitSettings.parse({"instrument": "bfi44", **settings}), source)


def test_the_question_that_asks_for_the_id_is_found(simulate, tmp_path):
    answers = simulate().rename({"person": "Q1"}).cast(pl.String)
    answers = answers.with_columns(StartDate=pl.lit("2024-05-01"), ResponseId="R_" + pl.col("Q1"))
    asked = "Please enter your participant code"
    wording = {"Q1": asked, "StartDate": "Start Date", "ResponseId": "Response ID"}
    header = pl.DataFrame([{name: wording.get(name, name) for name in answers.columns}])
    pl.concat([header, answers]).write_csv(path := tmp_path / "bfi.csv")
    with pytest.raises(InputError, match='Did you mean id = "Q1"'):
        load(path)
    assert score(path, id=asked).equals(score(simulate()))
    assert suggest_traits(path)["id"][0] == "Q1"


def test_an_abandoned_attempt_yields_to_a_finished_one(simulate):
    finished = simulate()
    abandoned = finished.head(2)[:, :9]
    both = pl.concat([abandoned, finished.slice(1)], how="diagonal")
    with pytest.raises(InputError, match=r"unfinished: row 2\."):
        load(both)
    traits = load(both, repeated="first")
    assert traits.scores.slice(1).equals(score(finished).slice(1))
    assert "Lacking a score: 000." in traits.notes
    assert not any("000" in str(note) for note in traits.remarks if note.shareable)


def test_a_condition_on_the_id_is_not_shared(simulate):
    remarks = load(simulate(), where="person=007").remarks
    assert [str(note) for note in remarks if note.shareable] == ["Rows left out by ID: 59."]


@pytest.mark.parametrize("covariates", [["age=Q3", "Sex = Q4"], {"age": "Q3", "gender": "Q4"}])
def test_covariates_take_a_role_and_missing_codes(simulate, covariates):
    answers = simulate().with_columns(Q3=pl.Series([-99, *range(18, 77)]), Q4=pl.lit("f"))
    with pytest.raises(InputError, match="Q3 is -99"):
        load(answers, covariates=covariates)
    known = load(answers, covariates=covariates, missing=-99).covariates
    assert known.columns == ["person", "age", "gender"]
    assert known["age"].head(2).to_list() == [None, 18]
