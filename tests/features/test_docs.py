"""The pages about features say what the code does."""

import re
from pathlib import Path

import polars as pl
import pytest

from phonetrait.features import missing
from phonetrait.features.episodes.app_use import App
from phonetrait.features.episodes.sessions import Screen
from phonetrait.features.plan import full_dictionary
from phonetrait.features.reference import reference
from phonetrait.features.sets import SETS, expand
from phonetrait.features.settings import FeatureSettings

DOCS = Path(__file__).parents[2] / "docs" / "reference"
PAGES = "".join(
    (DOCS / f"{name}.md").read_text("utf-8") for name in ("features", "papers", "extending")
)


def column(heading, index):
    section = PAGES.split(f"## {heading}")[1].split("\n#")[0]
    cells = [line.split("|")[index + 1] for line in section.splitlines() if line.startswith("|")]
    return expand(" ".join(re.findall("`(.*?)`", " ".join(cells))))


def test_the_reference_is_current():
    assert (DOCS / "feature-reference.md").read_text("utf-8") == reference()


@pytest.mark.parametrize(
    ("heading", "name"), [("Stachl", "stachl2020"), ("Mønsted", "monsted2018")]
)
def test_each_papers_table_is_its_set(heading, name):
    assert set(column(heading, 1)) == set(SETS[name])


@pytest.mark.parametrize(("heading", "states"), [("Screen sessions", Screen), ("App use", App)])
def test_the_states_are_those_of_the_code(heading, states):
    assert column(heading, 0) == list(states.__members__)


def test_the_reasons_for_missing_values_are_those_that_the_engine_applies():
    engine = Path(missing.__file__).with_name("engine.py").read_text("utf-8")
    assert set(column("Zero or missing", 0)) == set(re.findall(r"missing\.(\w+)\(", engine))


def test_the_table_covers_every_published_name(real_data):
    published = pl.read_csv(real_data / "phonestudy" / "dictionary.csv")

    def matches(patterns):
        wild = {"CATEGORY": "[A-Z].*", "PACKAGE": ".+", r"\*": ".*", r"\?": "."}
        pattern = "|".join(map(re.escape, patterns))
        for word, meaning in wild.items():
            pattern = pattern.replace(word, meaning)
        return pl.col("feature").str.contains(f"^({pattern})$")

    families = column("Stachl", 0)
    others = [family for family in families if not re.search("CATEGORY|PACKAGE", family)]
    covered = matches(others) | (matches(families) & (pl.col("class") == "apps"))
    assert published.height == 1821
    assert published.filter(~covered)["feature"].to_list() == []


def test_the_example_module_gives_the_features_it_promises(tmp_path):
    path = tmp_path / "my_measures.py"
    path.write_text(PAGES.split("```python")[1].split("```")[0])
    names = full_dictionary(FeatureSettings(modules=[path], include="long_calls*"))["feature"]
    assert f"That gives {len(names)} features" in PAGES
    assert "long_calls__outgoing__night__median" in names
