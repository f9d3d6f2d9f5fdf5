"""A sentence appears only where the result bears it out."""

import polars as pl
import pytest

from phonetrait.core.notes import shareable_note
from phonetrait.report.blocks import TRAIT, Figure, label, table
from phonetrait.report.check_findings import check_findings, members
from phonetrait.report.figures import canvas
from phonetrait.report.findings import Findings
from phonetrait.report.notes import spelled_out
from phonetrait.report.outcomes import wording
from phonetrait.report.sections.answer import answer
from phonetrait.report.sections.appendix import descriptives
from phonetrait.report.sections.behaviours import behaviours
from phonetrait.report.sections.controls import conclusion
from phonetrait.report.sections.interpretation import interpretation
from phonetrait.report.sections.methods import as_text
from phonetrait.report.sections.performance import context
from phonetrait.report.sections.sample import coverage


@pytest.fixture(autouse=True)
def undrawn(monkeypatch):
    monkeypatch.setattr(canvas.Figure, "savefig", lambda *args, **kwargs: None)


def findings_of(tables, check, predicted, **covariate):
    power = tables["check_power"].with_columns(r_detectable=0.6)
    rivals = tables["check_covariates"].with_columns(**covariate)
    found = check_findings(tables["check_shuffled"], power, rivals, pl.DataFrame(), str, predicted)
    return dict(found.filter(check=check)["target", "finding"].rows())


def test_low_power_means_one_thing_for_a_found_trait_and_another_for_a_missed_one(study):
    said = findings_of(study[0], "detectable_effect", {"E"})
    assert said["E"].endswith("probably smaller than it looks.")
    assert said["C"].endswith("finding nothing in such a sample says little.")


def test_a_covariate_is_blamed_only_for_a_prediction_that_it_could_account_for(study):
    assert "that prediction may reflect phone type" in findings_of(study[0], "os", {"N"})["N"]
    assert "that prediction" not in findings_of(study[0], "os", set())["N"]
    tiny = findings_of(study[0], "os", {"N"}, skill_alone=0.0001)["N"]
    assert "explains under 0.1% of its variance" in tiny
    assert "may reflect" not in tiny


@pytest.mark.parametrize(
    ("check", "target", "warned"), [("os", "E", True), ("os", "A", False), ("shuffled", "A", True)]
)
def test_the_answer_warns_of_a_covariate_only_for_what_it_claims(study, check, target, warned):
    flags = pl.DataFrame({"check": check, "target": target, "flagged": True})
    blocks = answer(Findings({"performance": study[0]["performance"], "checks": flags}, {}))
    assert any("Read with care" in str(getattr(b, "items", "")) for b in blocks) == warned


def test_a_tertile_report_is_set_beside_no_r(study):
    scores = study[0]["tertiles"].filter(target="E")
    _, shown = context(Findings({"tertiles": scores}, {}))
    headers = [column.header for column in shown.columns]
    assert headers == ["Trait", "This study (improvement)", "Mønsted et al. (improvement)"]
    assert shown.note.startswith("Mønsted")
    assert "n.s." not in shown.note


def test_each_part_of_a_figure_names_its_traits(study):
    one = study[0]["ale"].filter(target="E")
    ale = pl.concat(one.with_columns(target=pl.lit(target)) for target in "OCEAN")
    figures = [b for b in interpretation(Findings({"ale": ale}, {})) if isinstance(b, Figure)]
    assert [figure.title.partition(": ")[2] for figure in figures] == [
        "Openness, Conscientiousness, Extraversion and Agreeableness",
        "Neuroticism",
    ]


def test_notes_name_traits_and_models_but_keep_what_one_would_type(files):
    assert (
        b"ridge regression was not shown to beat the baseline: Agreeableness."
        in files["report.html"]
    )
    template = '{used} for {classes}; or subset_model = "{model}" for {targets}.'
    values = {
        "used": "net",
        "model": "forest",
        "classes": ["day_night"],
        "targets": ["ES", "my_own"],
    }
    assert str(spelled_out(shareable_note("any", template, **values))) == (
        'elastic net for day and night; or subset_model = "forest" for '
        "Emotional stability and my_own."
    )


def test_a_report_of_outcomes_rewords_its_own_text_but_no_title_of_a_paper(study):
    tables = {"tertiles": study[0]["tertiles"].with_columns(target=pl.lit("PHQ9"))}
    findings = Findings(tables, study[1])
    worded = wording(findings)
    text = worded(as_text(findings))
    assert "classified each outcome's tertiles" in text
    assert "as a predictor for basic personality traits." in text
    shown = worded(table("Any", [{"target": "PHQ9", "of": "Traits"}], [TRAIT], by=label("", "of")))
    assert (shown.groups, shown.rows) == (["Outcomes"], [["PHQ-9"]])


def test_no_code_stands_for_a_category_a_control_or_a_covariate(study):
    shares = pl.DataFrame({"category": ["social_networks"], "share": 1.0})
    (shown,) = coverage(Findings({"app_time_summary": shares}, {}))
    assert shown.rows == [["Social networks", "100.0%"]]
    tables = {
        "controls": pl.DataFrame({"control": ["os"], "entered": "category"}),
        "increments": pl.DataFrame({"target": ["E"], "significant": False, "skill_controls": 0.1}),
    }
    assert conclusion(Findings(tables, {})).endswith("over phone type.")
    assert members({"members": "age+education"}) == "age and education"


@pytest.mark.parametrize(("skill", "cleared"), [(-0.05, True), (0.05, False)])
def test_controls_that_predict_nothing_do_not_seem_to_explain_the_result(skill, cleared):
    gains = pl.DataFrame({"target": ["E"], "significant": False, "skill_controls": skill})
    tables = {"controls": pl.DataFrame({"control": ["age"]}), "increments": gains}
    assert ("no better than the average" in conclusion(Findings(tables, {}))) == cleared


def test_methods_give_an_own_models_parameters_but_no_path(study):
    tables, about = study
    own = {"name": "mine", "estimator": "a.B", "parameters": {"C": 0.5, "memory": "/home/me"}}
    models = about["settings"]["models"] | {"models": ["ridge", "mine"], "own": [own]}
    text = as_text(Findings(tables, about | {"settings": {"models": models}}))
    assert "mine (a.B with C = 0.5 and its own memory)" in text


def test_one_test_is_not_said_to_be_adjusted(study):
    tables = study[0] | {"performance": study[0]["performance"].filter(target="E")}
    assert "predicted if p ≤ .05 in one test." in as_text(Findings(tables, study[1]))


def test_the_section_counts_as_many_behaviours_as_the_methods(study):
    protocol = study[0]["behaviour_protocol"].with_columns(behaviours=55)
    opening = next(behaviours(Findings(study[0] | {"behaviour_protocol": protocol}, {})))
    named = study[0]["behaviours"]["behaviour"].n_unique()
    assert f"form 55 behaviours, of which {named} are common enough" in opening.text


def test_a_yes_no_target_has_a_share_and_no_density_curve(study):
    tables = {name: study[0][name] for name in ("trait_summary", "densities")}
    labels = pl.DataFrame({"target": ["E"], "no": "calm", "yes": "loud"})
    summary, curves = descriptives(Findings(tables | {"target_labels": labels}, {}))
    assert summary.note.endswith("The mean of Extraversion is the share of “loud”.")
    assert set(curves.data["name"]) == {"C", "A", "N"}
