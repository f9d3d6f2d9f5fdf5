from typing import get_args

import numpy as np
import polars as pl
import pytest

from phonetrait.core.errors import InputError
from phonetrait.traits.instruments import built_in
from phonetrait.traits.loading import load_traits
from phonetrait.traits.settings import InstrumentName, TraitSettings

# Items, reversed items, facets, and the order in which the domains take turns.
PUBLISHED = {
    "bfi44": (44, 16, 0, None),
    "bfi2": (60, 30, 15, "E A C N O"),
    "bfi2s": (30, 15, 15, "E A C N O"),
    "bfi2xs": (15, 6, 0, "E A C N O"),
    "bfi10": (10, 5, 0, "E A C N O"),
    "tipi": (10, 5, 0, "E A C ES O"),
    "miniipip": (20, 11, 0, "E A C N O"),
    "ipip50": (50, 24, 0, "E A C ES O"),
    "ipipneo120": (120, 55, 30, "N E O A C"),
}


def score(source, instrument="bfi44", **settings):
    return load_traits(TraitSettings.parse({"instrument": instrument, **settings}), source)


def one_person(answers):
    return pl.DataFrame({"person": "a", **{f"i{i}": [a] for i, a in enumerate(answers, 1)}})


def recoded(frame, items):
    return frame.with_columns((6 - pl.col(f"BFI_{item}")).alias(f"BFI_{item}") for item in items)


REVERSED = (2, 6, 8, 9, 12, 18, 21, 23, 24, 27, 31, 34, 35, 37, 41, 43)


def test_each_key_has_a_name():
    assert get_args(InstrumentName) == tuple(built_in()) == (*PUBLISHED, "phq9", "phq8", "gad7")


@pytest.mark.parametrize("name", PUBLISHED)
def test_each_key_has_its_published_shape(name, simulate):
    items, reversed_items, facets, turns = PUBLISHED[name]
    instrument = built_in()[name]
    entries = [(int(i), d, r) for d in instrument.domains for i, r in instrument.scales[d].items()]
    assert sorted(item for item, _, _ in entries) == list(range(1, items + 1))
    assert sum(is_reversed for _, _, is_reversed in entries) == reversed_items
    if turns:
        assert all(turns.split()[(item - 1) % 5] == domain for item, domain, _ in entries)
    traits = score(simulate(name), name)
    assert traits.scores.columns[:5] == ["person", "O", "C", "E", "A"]
    assert traits.scores.width == 6 + facets
    assert traits.reliability["alpha"].head(5).min() > 0.3


def test_scores_worked_out_by_hand():
    tipi = score(one_person([7, 2, 5, 1, 4, 3, 6, 7, 2, 4]), "TIPI").scores
    assert tipi.row(0, named=True) == {"person": "a", "O": 4, "C": 3, "E": 6, "A": 6, "ES": 4.5}
    fives = score(one_person([5] * 44)).scores.row(0)[1:]
    assert fives == pytest.approx((42 / 10, 29 / 9, 28 / 8, 29 / 9, 28 / 8))
    neo = score(one_person([5] * 120), "ipipneo120").scores
    assert neo["N1.anxiety", "N5.immoderation", "C6.cautiousness"].row(0) == (5, 2, 1)


def test_a_score_needs_three_quarters_of_its_items():
    def extraversion(blank, **settings):
        answers = [None if item in blank else 4 for item in range(1, 45)]
        return score(one_person(answers), **settings).scores["E"][0]

    assert extraversion({1, 6}) == pytest.approx((4 * 4 + 2 * 2) / 6)
    assert extraversion({1, 6, 11}) is None
    assert extraversion({1, 6, 11}, min_answered=0.5) == pytest.approx((3 * 4 + 2 * 2) / 5)


@pytest.mark.parametrize("code", [9, -99, 0])
def test_an_answer_off_the_scale_stops_until_it_is_declared_missing(simulate, code):
    frame, blank = simulate(), simulate()
    frame[4, "BFI_7"], blank[4, "BFI_7"] = code, None
    with pytest.raises(InputError, match=f"row 5: BFI_7 is {code}; expected 1 to 5.*--missing"):
        score(frame)
    assert score(frame, missing=code).scores.equals(score(blank).scores)


def test_a_possible_answer_cannot_be_a_missing_code(simulate):
    with pytest.raises(InputError, match="3 cannot mean no answer"):
        score(simulate(), missing=[3])


def test_another_scale_is_noticed_and_can_be_declared(simulate):
    from_zero = simulate().with_columns(pl.exclude("person") - 1)
    with pytest.raises(InputError, match=r"scale = \[0, 4\]"):
        score(from_zero)
    with pytest.raises(InputError, match="above 4"):
        score(from_zero, missing=0)
    shifted = score(from_zero, scale="0,4").scores["E"] + 1
    assert shifted.to_list() == pytest.approx(score(simulate()).scores["E"].to_list())
    with pytest.raises(InputError, match="above 5, though the scale runs to 7"):
        score(simulate("bfi10"), "tipi")


def test_reversing_twice_is_refused_either_way(simulate):
    raw = simulate(people=20)
    with pytest.raises(InputError, match="reversed already: pass --already-reversed"):
        score(recoded(raw, REVERSED))
    with pytest.raises(InputError, match="raw answers"):
        score(raw, already_reversed=True)
    declared = score(recoded(raw, REVERSED), already_reversed=True)
    assert declared.scores.equals(score(raw).scores)
    assert declared.items.equals(score(raw).items)


def test_one_item_reversed_twice_is_named(simulate):
    frame = recoded(simulate(people=150), [21])
    with pytest.raises(InputError, match="BFI_21 clearly ran against"):
        score(frame)
    assert "item_21" in score(frame, check_keying=False).notes[-1]


@pytest.mark.parametrize("name", ["bfi44", "bfi10"])
def test_small_honest_samples_score(simulate, name):
    for seed in range(12):
        assert score(simulate(name, 3 + seed, seed), name).scores.height == 3 + seed


def test_people_who_tick_one_box_do_not_look_like_a_reversed_file():
    frame = pl.concat(one_person([1 + row % 5] * 44) for row in range(30))
    assert score(frame.with_columns(person=pl.int_range(30))).scores["E"][0] == 2.5


def test_alpha_and_scores_agree_with_psych(real_data):
    """Pinned from psych 2.6.1: alpha()$feldt, and scoreItems() on those who answered all."""
    folder = real_data / "psych-bfi"
    settings = TraitSettings(file=folder / "bfi.csv", key=folder / "bfi.keys.csv", min_answered=1)
    traits = load_traits(settings, number_rows=True)
    feldt = [
        (0.6852643259, 0.7030184461, 0.7200633899),
        (0.7103986717, 0.7267349729, 0.7424187317),
        (0.7474887567, 0.7617328203, 0.7754079144),
        (0.8028413025, 0.8139629499, 0.8246403507),
        (0.5762700700, 0.6001725148, 0.6231201927),
    ]
    ours = traits.reliability["alpha_low", "alpha", "alpha_high"].to_numpy()
    np.testing.assert_allclose(ours, feldt, atol=1e-9)
    means = traits.scores.drop_nulls().drop("person").mean().row(0)
    assert means == pytest.approx((4.64408867, 4.268390805, 4.130213465, 3.171921182, 4.606896552))


@pytest.mark.parametrize(
    "key",
    [
        "rownames,calm,bold\n1,a,c\n2,-b,\n",
        "item,trait,reversed\na,calm,no\nb,calm,yes\nc,bold,\n",
        "Scale;Item;Sign\ncalm;A;1\nCalm.;B;-1\nbold;C;1\n",
    ],
)
def test_key_files(tmp_path, key):
    (tmp_path / "key.csv").write_text(key)
    frame = pl.DataFrame({"id": [1, 2, 3], "a": [1, 2, 3], "b": [6, 3, 4], "c": [2, 2, 2]})
    traits = score(frame, None, key=tmp_path / "key.csv", scale=[1, 6])
    assert traits.scores.rows() == [("1", 1, 2), ("2", 3, 2), ("3", 3, 2)]
    # The items' variances are 1 and 7/3, and that of their sum is 16/3.
    assert traits.reliability["alpha"].to_list() == [pytest.approx(0.75), None]
    with pytest.raises(InputError, match="does not settle the scale"):
        score(frame, None, key=tmp_path / "key.csv")


def test_ready_made_scores_are_taken_as_given_but_a_missing_code_is_not():
    values = [2.5, 3.0, 4.1, 3.3, 2.0, 3.8]
    frame = pl.DataFrame({"id": range(6), "Extraversion": values, "ES": values, "Sex": ["f"] * 6})
    traits = score(frame, None)
    assert traits.scores.columns == ["person", "Extraversion", "ES"]
    assert traits.covariates.columns == ["person", "gender"]
    frame[2, "ES"] = -99
    with pytest.raises(InputError, match="row 3: ES is -99"):
        score(frame, None)
    assert score(frame, None, scores="ES", missing=[-99]).scores["ES"].null_count() == 1
