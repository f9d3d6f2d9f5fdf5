import shutil

import numpy as np
import polars as pl
import pytest
from scipy import stats

import phonetrait
from phonetrait.analyses.screening.clustering import find_clustering
from phonetrait.analyses.screening.run import screen
from phonetrait.analyses.screening.settings import ScreeningSettings
from phonetrait.analyses.screening.twins import find_twins
from phonetrait.analyses.screening.values import find_codes, find_wild_scores
from phonetrait.cli.main import run_command
from phonetrait.core.errors import InputError
from phonetrait.traits.table import load_table

pytestmark = pytest.mark.usefixtures("svg_only")

QUICK = {"predictors": "f*", "folds": 4, "repeats": 1, "permutations": 199, "quiet": True}
E = pl.col("E")


def people(n=60, *, shared=0.0, size=2, seed=0):
    """Simulate unrelated features and scores, of which a household shares this part."""
    rng, home = np.random.default_rng(seed), np.arange(n) // size
    z = shared**0.5 * rng.normal(size=(n, 42))[home] + (1 - shared) ** 0.5 * rng.normal(
        size=(n, 42)
    )
    columns = {"person": [f"p{row}" for row in range(n)], "household": [f"H{h}" for h in home]}
    columns |= {f"f{column}": z[:, column].round(4) for column in range(40)}
    return pl.DataFrame(columns | {"E": 3 + z[:, 40].round(2) / 2, "A": 3 + z[:, 41].round(2) / 2})


def evaluate(table, **options):
    return phonetrait.evaluate(table, "E,A", **QUICK | {"checks": False} | options)


def stop(table, targets=("E", "A"), groups=None, **settings):
    joined = load_table(table, targets=targets, predictors=["f*"]).with_covariate(groups)
    try:
        screen(joined, ScreeningSettings.parse(settings), groups)
    except InputError as error:
        return str(error)
    return None


def test_couples_stop_until_they_are_grouped_or_declared_independent():
    table = people(120, shared=0.8)
    with pytest.raises(InputError, match=r'120 rows into 60 small.*--groups "household"'):
        evaluate(table)
    with pytest.raises(InputError, match="--groups"):
        phonetrait.tertiles(table, "E,A", predictors="f*", quiet=True)
    assert evaluate(table, independent="household")["performance"]["significant"].any()
    grouped = evaluate(table, groups="household")
    assert not grouped["performance"]["significant"].any()
    assert "120 rows form 60 groups" in " ".join(grouped["notes"]["note"])


def test_the_intraclass_correlation_is_that_of_an_analysis_of_variance():
    table = people(90, shared=0.7, size=3)
    f = stats.f_oneway(*stats.rankdata(table["E"]).reshape(30, 3)).statistic
    (found,) = find_clustering([table["household"]], table.select("E").to_numpy())
    assert found.correlation == pytest.approx((f - 1) / (f + 2))


@pytest.mark.parametrize(
    "spelling", ["text", "number", "mostly digits", "blank for singles", "0 for singles"]
)
def test_groups_are_found_however_they_are_written(spelling):
    table, home = people(200, shared=0.7), pl.int_range(200) // 2 + 1
    column = {
        "text": pl.format("Family {}", home),
        "number": home * 7 % 101,
        "mostly digits": pl.when(home < 97)
        .then(home.cast(pl.String))
        .otherwise(pl.format("x{}", home)),
        "blank for singles": pl.when(home < 50).then(home),
        "0 for singles": pl.when(home < 50).then(home).otherwise(0),
    }[spelling]
    assert '--groups "household"' in stop(table.with_columns(household=column))


def test_two_rows_a_person_under_an_unknown_id_column():
    table = people(92, shared=0.9).drop("person").rename({"household": "student"})
    assert '--groups "student"' in stop(table).splitlines()[0]
    assert stop(table, groups="student") is None
    with pytest.raises(InputError, match='"H0" is on rows 1 and 2'):
        evaluate(table, id="student")


def test_households_matter_beside_groups_that_cut_across_them():
    table = people(120, shared=0.8).with_columns(
        across=pl.int_range(120) % 3, around=pl.int_range(120) // 40
    )
    assert '--groups "household"' in stop(table, groups="across")
    assert stop(table, groups="around") is None


def test_columns_that_truly_relate_to_a_trait_are_no_groups():
    rng, table = np.random.default_rng(0), people(300)
    site = rng.integers(0, 30, 300)
    table = table.with_columns(E=E + rng.normal(size=30)[site] / 2, site=site).with_columns(
        total=(E * 16).round(), born=(1990 + 8 * E + rng.normal(0, 8, 300)).round()
    )
    assert stop(table) is None


def test_two_rare_answers_in_one_couple_prove_nothing():
    y = (np.arange(40) < 2).astype(float)[:, None]
    assert find_clustering([pl.Series("home", (np.arange(40) // 2 + 7) % 20)], y) == []


@pytest.mark.parametrize("again", ["exact", "rounded", "answered anew", "three features"])
def test_people_entered_twice_are_named(again):
    table = people()
    if again == "three features":
        table = table.select("person", "f0", "f1", "f2", "E", "A")
    copies = table[[3, 17]].with_columns(person=pl.Series(["x1", "x2"]))
    if again == "rounded":
        copies = copies.with_columns(pl.col("^f.*$").round(1))
    if again == "answered anew":
        copies = copies.with_columns(pl.col("E", "A") + 0.2)
    table = pl.concat([table, copies]).drop("household", strict=False)
    assert 'features: "p3" = "x1" and "p17" = "x2".' in stop(table)
    assert stop(table, distinct_people=True) is None


def test_idle_phones_and_coarse_features_are_no_twins():
    rng = np.random.default_rng(0)
    x, y = rng.lognormal(size=(60, 100)), rng.normal(size=(60, 1))
    x[:2], x[2:4, 5:] = 0, np.nan
    assert find_twins(x, y) == []
    assert find_twins(rng.integers(0, 2, (60, 4)).astype(float), (y > 0).astype(float)) == []


def test_a_wild_score_is_named_with_its_line(tmp_path):
    table = people()
    low, high = (getattr(table["E"].scatter(7, None), end)() for end in ("min", "max"))
    table[7, "E"] = 35.0
    table.write_csv(tmp_path / "t.csv")
    expected = f't.csv, line 9: E is 35 for "p7", while the others run from {low:g} to {high:g}.'
    assert stop(tmp_path / "t.csv").startswith(expected)
    arguments = ["evaluate", str(tmp_path / "t.csv"), "--targets=E", "--predictors=f*"]
    arguments += ["--repeats=1", "--no-checks", "--out", str(tmp_path / "out")]
    assert run_command(arguments) == 2
    assert run_command([*arguments, "--real-values", "E"]) == 0
    table[8, "E"] = 44.0
    assert 'E is 35 for "p7" and 44 for "p8"' in stop(table)


def test_a_score_that_looks_like_a_code_can_be_declared_real():
    table = people()
    table[7, "E"] = 99.0
    with pytest.raises(InputError, match=r'E is 99.*--real-values "E"'):
        evaluate(table)
    assert evaluate(table, real_values="E")["performance"]["n"][0] == 60


def test_skewed_scores_are_not_wild():
    rng = np.random.default_rng(0)
    draws = (lambda s: rng.lognormal(0, 2, s), rng.standard_cauchy, lambda s: rng.poisson(0.3, s))
    studies = [draw((n, 5)).astype(float) for draw in draws for n in (20, 50, 400) * 40]
    assert sum(bool(find_wild_scores(y)) for y in studies) <= 2


@pytest.mark.parametrize("code", [-99, -999, 9999])
def test_a_code_among_the_predictors_stops_until_it_is_declared(code):
    table = people()
    table[4, "f3"] = code
    assert f'row 5: f3 is {code} for "p4"' in stop(table)
    assert stop(table, real_values="f3") is None
    blank = table.with_columns(pl.col("f3").replace(code, None))
    assert evaluate(table, missing=code)["performance"].equals(evaluate(blank)["performance"])


def test_a_count_of_99_among_other_lone_counts_is_no_code():
    x = np.random.default_rng(0).poisson(3, (50, 100)).astype(float)
    x[0, 0] = 99
    assert [stray.column for stray in find_codes(x)] == [0]
    x[1, 1:20] = np.arange(60, 136, 4)
    assert find_codes(x) == []


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("E2.Warmth", pl.col("f0")),
        ("E_talk", 10 * E + 4 * pl.col("f0") - 30),
        ("neo_Assertiveness", 10 * E + 4 * pl.col("f0") - 30),
        ("f_rating", E + 0.25 * pl.col("f0")),
        ("f_high", (E > 3).cast(pl.Int64)),
    ],
)
def test_a_part_of_a_target_among_the_predictors(name, column):
    table, predictors = people(100).with_columns(column.alias(name)), f"f*,{name}"
    with pytest.raises(InputError, match=f"{name} looks like a facet, item or copy of E"):
        evaluate(table, predictors=predictors)
    assert evaluate(table, predictors=predictors, real_predictors=name)["performance"].height == 4


def test_facets_that_add_up_to_a_domain_need_no_telling_name():
    table = people(100).with_columns(E=pl.mean_horizontal("f1", "f2", "f3"))
    assert '--real-predictors "' in (message := stop(table))
    assert set(message.split('"')[1].split(",")) == {"f1", "f2", "f3"}
    assert stop(people(100).with_columns(E=3 + pl.col("f1") + 0.4 * pl.col("f2") + E / 2)) is None


def test_people_with_no_feature_are_left_out_and_each_trait_has_its_own_n():
    row = pl.int_range(60)
    table = people().with_columns(
        pl.when(row >= 6).then(pl.col("^f.*$")), E=pl.when(row < 40).then(E)
    )
    results = evaluate(table)
    assert results["flow"]["people"].to_list() == [60, 54]
    assert results["exclusions"].rows() == [("no value on any feature", 6)]
    assert results["performance"].filter(model="ridge")["n"].to_list() == [34, 54]


def test_id_names_the_column_in_either_file():
    table = people(30).drop("household").rename({"person": "egoid"})
    features, scores = table.drop("E", "A"), table.select(person="egoid", E="E").reverse()
    dataset = load_table(features, targets=["E"], traits=scores, id="EgoID").dataset
    assert dataset.people == tuple(table["egoid"])
    assert dataset.y[:, 0].tolist() == table["E"].to_list()
    with pytest.raises(InputError, match='no column "ego"'):
        evaluate(table, id="ego")


def test_tertiles_takes_the_id_and_groups_as_flags(tmp_path):
    people(shared=0.9).rename({"person": "egoid"}).write_csv(tmp_path / "t.csv")
    arguments = ["tertiles", str(tmp_path / "t.csv"), "--out", str(tmp_path / "out"), "--id=egoid"]
    arguments += ["--targets=E", "--predictors=f*", "--c=1", "--gamma=1", "--subsamples=2"]
    assert run_command(arguments) == 2
    assert run_command([*arguments, "--groups", "household"]) == 0
    assert "60 rows form 30 groups" in (tmp_path / "out" / "notes.csv").read_text()
    assert "p59" in (tmp_path / "out" / "people.csv").read_text()


@pytest.mark.parametrize("function", [phonetrait.evaluate, phonetrait.tertiles])
def test_an_unknown_preset_is_an_error(function):
    with pytest.raises(InputError, match=r'preset is "stachl".*Did you mean "stachl2020"'):
        function(people(), "E", predictors="f*", preset="stachl")


@pytest.fixture(scope="module")
def couples_study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("couples") / "study"
    phonetrait.simulate(folder, people=40, days=9, intensity=0.05, quiet=True)
    ids = pl.read_csv(folder / "questionnaire.csv", infer_schema=False)["person"]
    return folder, people(len(ids), shared=0.9).select("household", "E", "A", person=ids)


@pytest.mark.parametrize("holder", ["scores", "people"])
def test_a_study_screens_its_questionnaire_and_its_people_table(couples_study, holder, tmp_path):
    folder, table = couples_study
    shutil.copytree(folder / "logs", tmp_path / "logs")
    table.drop([] if holder == "scores" else "household").write_csv(tmp_path / "scores.csv")
    table.select("person", *["household"] * (holder == "people")).write_csv(tmp_path / "who.csv")
    text = """
        logs = { path = "logs", people = "who.csv" }
        traits.file = "scores.csv"
        features.include = ["call_count__*", "unlock_count__*"]
        explain.enabled = false
        tertiles = { enabled = true, c = [1], gamma = [1], features = [2], sizes = [] }
    """
    (study := tmp_path / "study.toml").write_text(text)
    with pytest.raises(InputError, match=r'groups = "household" under \[models\]'):
        phonetrait.run(study, quiet=True)
    study.write_text(text + 'screening.independent = ["household"]')
    assert phonetrait.check(study, quiet=True)["flow"]["people"][-1] >= 30
    study.write_text(text + 'models = { groups = "household", repeats = 1 }')
    notes = phonetrait.run(study, quiet=True)["notes"]
    grouped = notes.filter(pl.col("note").str.contains("groups by household"))
    assert set(grouped["topic"]) == {"models", "tertiles"}


def test_phonestudy_meets_no_stop(real_data):
    folder = real_data / "phonestudy"
    table = pl.read_csv(folder / "phonestudy.csv.gz", null_values="NA", infer_schema_length=None)
    table = table.with_columns(gender=pl.col("gender") == "m")
    everything = ["O", "C", "E", "A", "ES", "[OCEA][1-6].*", "ES[1-6].*"]
    choices = [{"dictionary": folder / "dictionary.csv"}, {"predictors": ["*call*"]}]
    for targets in (everything, ["E"], ["age"], ["gender"]):
        for predictors in choices:
            screen(load_table(table, targets=targets, **predictors), ScreeningSettings())
    leaking = load_table(table, targets=["E"], predictors=["*call*", "E2.*"])
    with pytest.raises(InputError, match=r"E2\.Sociableness looks like a facet"):
        screen(leaking, ScreeningSettings())


def test_items_of_a_sum_from_zero_are_no_predictors():
    rng = np.random.default_rng(0)
    items = (rng.normal(size=(200, 1)) + rng.normal(size=(200, 9))).round().clip(0, 3)
    table = pl.DataFrame(items).with_columns(PHQ9=items.sum(axis=1), calls=rng.normal(size=200))
    with pytest.raises(InputError, match="adds up to the target"):
        phonetrait.evaluate(table, "PHQ9", predictors="c*", quiet=True)
