"""The opening words, from tables whose right reading is known."""

import polars as pl
import pytest

from phonetrait.report.blocks import Items, Text
from phonetrait.report.findings import Findings
from phonetrait.report.sections.answer import answer
from phonetrait.report.sections.performance import context, performance_tables

SCORES = {
    "model": "ridge",
    "n": 200,
    "r_median": 0.37,
    "r_mean": 0.33,
    "r": 0.35,
    "confidence": 0.95,
    "r_low": 0.24,
    "r_high": 0.46,
    "skill": 0.12,
    "skill_low": 0.05,
    "skill_high": 0.19,
    "p": 0.001,
    "p_holm": 0.005,
    "p_corrected_t": 0.01,
    "significant": True,
    "primary": True,
    "lead": "r",
    "test": "held_out_r",
}
MISSED = {"significant": False, "skill": -0.01, "p_holm": 0.9}


def performance(*rows):
    return pl.DataFrame([SCORES | row for row in rows])


def said(tables, **about):
    parts = []
    for block in answer(Findings(tables, about)):
        if isinstance(block, Text):
            parts.append(block.text)
        elif isinstance(block, Items):
            parts += [" ".join(item) for item in block.items]
    return "\n".join(parts).replace("\N{NO-BREAK SPACE}", " ")


def test_each_trait_is_given_with_its_own_number_of_people():
    extraversion, others = {"target": "E", "n": 400}, {"target": "A", "n": 600}
    text = said({"performance": performance(extraversion, others | MISSED)}, people=614)
    assert text.startswith("Among 400 people, phone data predicted Extraversion")
    text = said({"performance": performance(extraversion, others)}, people=614)
    assert text.startswith("Among 400 to 600 people (depending on the trait), ")
    assert ", n = 400." in text
    assert "614" not in text


def test_it_says_which_traits_how_well_and_how_surely():
    text = said({"performance": performance({"target": "E"}, {"target": "A", **MISSED})})
    assert text.startswith("Among 200 people, phone data predicted Extraversion better than")
    assert "No signal was detected for Agreeableness." in text
    assert "r = .35 (95% interval .24 to .46), 12% less squared error" in text
    assert "adjusted p = .005" in text
    assert "leaves 88% of the variance" in text
    assert "unpredictable" not in text
    assert "imulated" not in text
    assert "Small samples" not in text


def test_with_nothing_detected_it_claims_nothing_and_states_what_was_detectable():
    power = pl.DataFrame({"target": ["E", "A"], "power": 0.8, "r_detectable": [0.55, 0.6]})
    scores = performance({"target": "E", **MISSED}, {"target": "A", **MISSED})
    text = said({"performance": scores, "check_power": power})
    assert "did not detectably predict any of the 2 traits" in text
    assert "r = .55 to .60 to be detected 80% of the time" in text
    assert "best model" not in text


def test_a_small_study_quotes_its_pooled_r_and_none_from_folds():
    tables = {"performance": performance({"target": "E", "lead": "skill", "n": 46})}
    text = said(tables)
    assert "Extraversion: r = .35 (95% interval .24 to .46)" in text
    assert "Small samples overstate." in text
    _, published = context(Findings(tables, {}))
    assert published.rows[2][:2] == ["Extraversion", ".35"]


@pytest.mark.parametrize(("lead", "r"), [("skill", ""), ("r", "r = .33, ")])
def test_another_test_shows_no_interval_beside_its_verdict(lead, r):
    # The columns of store format 1.
    scores = performance({"target": "E", "lead": lead, "test": "permutation"})
    tables = {"performance": scores.drop("r", "confidence")}
    assert f"Extraversion: {r}12% less squared error than the guess, adjusted" in said(tables)
    _, published = context(Findings(tables, {}))
    assert ("This study (r)" in [column.header for column in published.columns]) == bool(r)


def test_rounding_never_moves_a_limit_to_zero():
    near = {"target": "E", "r_low": 0.0004, "confidence": 0.9875}
    tables = {"performance": performance(near, near | MISSED | {"target": "A", "r_low": -0.003})}
    assert "(98.75% interval .0004 to .46)" in said(tables)
    (table,) = performance_tables(Findings(tables, {}))
    assert [row[3] for row in table.rows] == ["[.0004, .46]", "[−.003, .46]"]


def test_a_link_that_removes_no_error_is_not_said_to_beat_the_guess():
    weak = {"target": "O", "skill": -0.02}
    text = said({"performance": performance(weak)})
    assert "phone data were linked to Openness, but did not yet predict it better than" in text
    assert "but no less squared error" in text
    assert "leaves 100% of the variance" in text
    text = said({"performance": performance({"target": "E"}, weak)})
    assert "predicted Extraversion better than a guess that ignores the phone. They were" in text


def test_a_model_beside_the_primary_one_cannot_make_a_trait_predicted():
    scores = performance(
        {"target": "E", "skill": 0.5, "primary": False, "significant": None, "p_holm": None},
        {"target": "E", "model": "forest", **MISSED},
    )
    assert "did not detectably predict Extraversion" in said({"performance": scores})


def test_of_several_models_the_first_significant_one_speaks_not_the_best():
    scores = performance(
        {"target": "E", **MISSED},
        {"target": "E", "model": "forest"},
        {"target": "E", "model": "net", "skill": 0.4},
    )
    text = said({"performance": scores})
    assert "Extraversion (random forest): r = .35" in text
    assert "40%" not in text


def test_many_traits_are_counted_and_their_domains_named():
    rows = [{"target": f"E{n}.facet"} for n in range(1, 7)] + [{"target": "E"}]
    rows += [{"target": f"A{n}.facet", **MISSED} for n in range(1, 7)]
    text = said({"performance": performance(*rows)})
    assert "predicted 7 of 13 traits, including Extraversion, better" in text
    assert "detected for the other 6." in text


def test_flags_and_simulation_come_before_any_figure():
    checks = pl.DataFrame(
        {
            "check": ["os", "age", "detectable_effect"],
            "target": ["E", "E", "A"],
            "flagged": [True, False, True],
        }
    )
    text = said({"performance": performance({"target": "E"}), "checks": checks}, simulated=True)
    before = text[: text.index("r = .35")]
    assert "200 simulated people" in before
    assert "a flag for Extraversion (phone type)." in before
    assert "missed for Agreeableness" in before


@pytest.fixture
def tertiles():
    return pl.DataFrame(
        {
            "target": "E",
            "protocol": ["leaky", "honest"],
            "n": 38,
            "accuracy": [0.777, 0.35],
            "baseline": 0.34,
            "improvement": [1.285, 0.03],
            "improvement_low": [None, -0.4],
            "improvement_high": [None, 0.46],
            "p_holm": [None, 0.44],
            "significant": [None, False],
            "confidence": [None, 0.95],
        }
    )


def test_tertiles_alone_answer_with_the_honest_figure_only(tertiles):
    text = said({"tertiles": tertiles})
    assert "did not detectably classify Extraversion" in text
    assert "35.0% correct against 34.0%" in text
    assert "77.7" not in text
    assert "128.5" not in text


def test_published_results_stand_beside_honest_figures_of_the_same_trait(tertiles):
    scores = performance({"target": "E"}, {"target": "ES", "r_median": 0.11})
    _, table = context(Findings({"performance": scores, "tertiles": tertiles}, {}))
    assert table.rows[2] == ["Extraversion", ".37", ".37", ".35", "+3.0% (n.s.)", "+35.6%"]
    assert table.rows[4][1:] == [".11", "–", ".23 to .25", "–", "−0.8%"]


def test_low_power_is_blamed_for_the_traits_that_the_verdict_missed():
    checks = pl.DataFrame({"check": "detectable_effect", "target": ["E", "N"], "flagged": True})
    scores = performance({"target": "E"}, {"target": "N"} | MISSED)
    assert "missed for Neuroticism." in said({"performance": scores, "checks": checks})
