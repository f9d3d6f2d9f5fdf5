import polars as pl
import pytest

from phonetrait.core.big_five import levels_of
from phonetrait.core.dataset import in_class_order
from phonetrait.traits.instruments import built_in


@pytest.mark.parametrize(
    ("name", "level", "domain"),
    [
        ("E", "domains", "E"),
        ("Emotional stability", "domains", "N"),
        ("BFI_Openness_mean", "domains", "O"),
        ("ES2.Equanimity", "facets", "N"),
        ("E1", "facets", None),
        ("Empathy", "targets", None),
        ("age", "targets", None),
    ],
)
def test_without_a_key_the_name_decides(name, level, domain):
    assert levels_of([name]).rows() == [(name, level, domain)]


def test_a_key_makes_a_facet_of_a_scale_within_another():
    scales = {"extraversion": "abc", "talk": "ab", "honesty": "de", "modesty": "d"}
    key = pl.DataFrame({"trait": list(scales), "item": list(map(list, scales.values()))})
    assert levels_of(["talk", "honesty", "modesty"], key.explode("item")).rows() == [
        ("talk", "facets", "E"),
        ("honesty", "targets", None),
        ("modesty", "facets", None),
    ]


@pytest.mark.parametrize("name", [name for name, key in built_in().items() if not key.summed])
def test_the_names_of_built_in_scales_agree_with_their_keys(name):
    instrument = built_in()[name]
    levels = levels_of(list(instrument.scales))
    assert tuple(levels.filter(level="domains")["target"]) == instrument.domains
    assert set(levels["domain"]) == set("OCEAN")


def test_the_papers_classes_come_first():
    assert in_class_order(["sleep", "phone", "apps", "sleep"]) == ["apps", "phone", "sleep"]
