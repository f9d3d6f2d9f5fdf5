"""Summed scales that start at 0, on simulated answers."""

import numpy as np
import polars as pl
import pytest

import phonetrait
from phonetrait.cli.main import run_command
from phonetrait.core.big_five import levels_of
from phonetrait.core.errors import InputError
from phonetrait.traits.suggest import suggest_traits

LABELS = ("Not at all", "Several days", "More than half the days", "Nearly every day")


def symptoms(count=9, people=40, top=3, seed=0):
    rng = np.random.default_rng(seed)
    pull = 0.7 * rng.normal(size=(people, 1)) + 0.7 * rng.normal(size=(people, count))
    return np.minimum(np.digitize(pull, [0.3, 1.2, 1.8]), top)


def frame(answers, name="PHQ_{}"):
    columns = {name.format(i): list(c) for i, c in enumerate(zip(*answers, strict=True), 1)}
    return pl.DataFrame({"person": [f"p{i}" for i in range(len(answers))], **columns})


def totals(source, instrument="phq9", **settings):
    return phonetrait.score(source, instrument, **settings).scores.to_series(1).to_list()


def summed(answers):
    return answers.sum(axis=1).tolist()


@pytest.mark.parametrize(
    ("spelling", "target", "count", "expected"),
    [
        ("PHQ-9", "PHQ9", 9, [0, 27, 4 * 9 / 8, 4 * 9 / 7, None]),
        ("phq 8", "PHQ8", 8, [0, 24, 4 * 8 / 7, 4 * 8 / 6, None]),
        ("GAD_7", "GAD7", 7, [0, 21, 4 * 7 / 6, None, None]),
    ],
)
def test_totals_worked_out_by_hand(spelling, target, count, expected):
    gaps = [[3, 1, *[0] * (count - 2 - blank), *[None] * blank] for blank in (1, 2, 3)]
    traits = phonetrait.score(frame([[0] * count, [3] * count, *gaps], "i{}"), spelling)
    assert traits.scores.columns == ["person", target]
    assert traits.scores[target].to_list() == pytest.approx(expected)
    assert levels_of([target], traits.key).row(0) == (target, "targets", None)


@pytest.mark.parametrize("top", [0, 1, 2, 3])
@pytest.mark.parametrize("spelled", ["{}", "A{}", "{} - etiqueta"])
def test_answers_counted_from_one_stop_even_if_the_top_is_unused(top, spelled):
    answers = symptoms(top=top)
    shifted = frame([[spelled.format(answer + 1) for answer in row] for row in answers])
    with pytest.raises(InputError, match="--codes=1,2,3,4"):
        totals(shifted)
    assert totals(shifted, codes=[spelled.format(code) for code in (1, 2, 3, 4)]) == summed(answers)


@pytest.mark.parametrize("settings", [{"scale": [1, 4]}, {"missing": [4]}, {"scale": [0, 3]}])
def test_no_other_setting_lets_answers_from_one_through(settings):
    with pytest.raises(InputError, match="--codes=1,2,3,4"):
        totals(frame(symptoms() + 1), **settings)


def test_a_sample_with_no_zero_can_be_confirmed():
    assert totals(frame([[1, 2, 3] * 3]), codes=[0, 1, 2, 3]) == [18]


def test_zero_as_no_answer_beside_codes_from_one():
    answers = frame([[0, 4, 4, 3, 2, 1, 1, 1, 1]])
    with pytest.raises(InputError, match="0 that means no answer"):
        totals(answers)
    assert totals(answers, codes=[1, 2, 3, 4], missing=[0]) == [9 * 9 / 8]


def test_one_item_counted_from_one_stops():
    answers = symptoms(people=80, top=2)
    answers[:, 8] += 1
    with pytest.raises(InputError, match='nobody answered 0 to "PHQ_9"'):
        totals(frame(answers))


@pytest.mark.parametrize("spelled", ["{label}", "{code} - {label}", "{label} ({code})"])
def test_labels_outrank_codes_from_one(spelled):
    answers = symptoms()
    texts = [[spelled.format(label=LABELS[a].upper(), code=a + 1) for a in row] for row in answers]
    assert totals(frame(texts)) == summed(answers)


def test_labels_need_no_zero():
    assert totals(frame([[LABELS[1]] * 8 + [LABELS[3]]])) == [11]


def test_spss_labels_outrank_codes_from_one(tmp_path):
    import pyreadstat

    answers = symptoms(top=2)
    labels = {f"PHQ_{i}": dict(enumerate(LABELS, 1)) for i in range(1, 10)}
    shifted = frame((answers + 1.0).tolist())
    pyreadstat.write_sav(shifted, tmp_path / "q.sav", variable_value_labels=labels)
    assert totals(tmp_path / "q.sav") == summed(answers)


@pytest.mark.parametrize("seed", range(6))
def test_a_floor_stops_nothing_and_casts_no_doubt(seed):
    answers = symptoms(people=200, top=1 + seed % 2, seed=seed)
    answers[::2] = 0
    traits = phonetrait.score(frame(answers), "phq9")
    assert traits.scores["PHQ9"].to_list() == summed(answers)
    assert "doubtful_items" not in [note.code for note in traits.remarks]


@pytest.mark.parametrize(
    ("instrument", "name", "count"),
    [("phq9", "PHQ9_{}", 10), ("phq8", "phq{}", 10), ("phq8", "PHQ_{}", 9), ("gad7", "GAD7_{}", 8)],
)
def test_questions_after_the_items_are_not_scored(instrument, name, count):
    answers = symptoms(count)
    assert totals(frame(answers, name), instrument) == summed(answers[:, : int(instrument[-1])])


def test_ten_columns_of_no_name_are_not_guessed_at():
    answers = symptoms(10)
    with pytest.raises(InputError, match="--items=Q1:Q9"):
        totals(frame(answers, "Q{}"))
    assert totals(frame(answers, "Q{}"), items="Q1:Q9") == summed(answers[:, :9])


@pytest.mark.parametrize(
    ("instrument", "name", "count"),
    [("phq9", "PHQ8_{}", 9), ("phq8", "GAD_{}", 8), ("gad7", "PHQ_{}", 8)],
)
def test_another_instruments_columns_are_not_taken(instrument, name, count):
    with pytest.raises(InputError, match="Check the instrument"):
        totals(frame(symptoms(count), name), instrument)


def test_a_total_in_the_file_is_no_item():
    answers = symptoms()
    assert totals(frame(answers).with_columns(PHQ9=answers.sum(axis=1))) == summed(answers)


@pytest.fixture
def key(tmp_path):
    (path := tmp_path / "key.csv").write_text(
        "item,trait,reversed\nq1,stress,no\nq2,stress,yes\nq3,stress,no\nq4,stress,yes\n"
    )
    return path


def test_an_own_key_is_summed_and_reversed_from_zero(key):
    answers = frame([[0, 4, 0, 4], [4, 0, 3, 1], [1, None, 2, 0]], "q{}")
    own = {"instrument": None, "key": key, "scale": [0, 4]}
    assert totals(answers, **own, scoring="sum") == pytest.approx([0, 14, 7 * 4 / 3])
    assert totals(answers, **own) == pytest.approx([0, 3.5, 7 / 3])
    with pytest.raises(InputError, match="where the answers start"):
        totals(answers, None, key=key, scoring="sum", codes=[0, 1, 2, 3, 4])
    with pytest.raises(InputError, match="--codes=1,2,3,4,5"):
        totals(frame([[1, 2, 3, 4]], "q{}"), **own, scoring="sum")


def test_none_can_be_an_answer(key):
    answers = frame([["None"] * 4, ["Mild"] * 4], "q{}").with_columns(person=pl.lit("a"))
    rules = {"scale": [0, 2], "codes": ["None", "Mild", "Severe"], "repeated": "first"}
    assert phonetrait.score(answers, key=key, **rules).items.row(0) == ("a", 0, 0, 0, 0)


@pytest.mark.parametrize(
    ("file", "name", "count", "instrument", "asked"),
    [
        ("survey", "PHQ_{}", 9, "phq9", set()),
        ("survey", "PHQ_{}", 10, "phq9", set()),
        ("survey", "PHQ8_{}", 9, "phq8", set()),
        ("PHQ-8", "PHQ_{}", 9, "phq8", set()),
        ("gad7", "Q1_{}", 7, "gad7", set()),
        ("phq9", "Q{}", 10, "phq9", {"items"}),
        ("survey", "Q1_{}", 9, None, {"instrument"}),
    ],
)
def test_init_recognises_a_symptom_scale(tmp_path, file, name, count, instrument, asked):
    frame(symptoms(count), name).write_csv(path := tmp_path / f"{file}.csv")
    found = suggest_traits(path)
    assert (found["file"][0].name, found["instrument"][0]) == (path.name, instrument)
    assert {key for key, (value, _) in found.items() if value is None} == asked


def test_init_asks_for_codes_and_prefers_personality(tmp_path, simulate):
    (folder := tmp_path / "study").mkdir()
    frame(symptoms(top=2) + 1).write_csv(folder / "phq.csv")
    assert "codes = [1, 2, 3, 4]" in suggest_traits(folder)["codes"][1]
    simulate().write_csv(folder / "bfi.csv")
    assert suggest_traits(folder)["instrument"][0] == "bfi44"
    assert suggest_traits(folder / "phq.csv")["instrument"][0] == "phq9"


def test_the_command_sums_an_own_key(tmp_path, key):
    frame([[4, 0, 3, 1]], "q{}").write_csv(answers := tmp_path / "answers.csv")
    options = ["--key", key, "--scale", "0,4", "--scoring", "sum", "--out", tmp_path / "out.csv"]
    assert run_command([str(part) for part in ("score", answers, *options)]) == 0
    assert pl.read_csv(tmp_path / "out.csv").rows() == [("p0", 14)]
