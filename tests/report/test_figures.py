"""What is drawn, read back from the artists."""

import numpy as np
import polars as pl
import pytest

from phonetrait.core.coarsening import fold_quantiles
from phonetrait.report.figures import classes, effects, performance
from tests.report.test_page import svg_texts


def test_boxes_span_the_quartiles_and_whiskers_the_middle_95_percent():
    r = np.linspace(0, 0.8, 41)
    folds = pl.DataFrame(
        {"target": "E", "model": "ridge", "r": r, "r2": pl.Series([None] * 41, dtype=float)}
    )
    folds = fold_quantiles(folds.with_columns(n_test=5))
    verdicts = pl.DataFrame({"target": ["E"], "significant": True})
    axes = performance.fold_boxes.__wrapped__(folds, verdicts).axes[0]
    whiskers, boxes = axes.collections[:2]
    assert whiskers.get_segments()[0][:, 0] == pytest.approx([0.02, 0.78])
    assert set(boxes.get_paths()[0].vertices[:, 0]) == {0.2, 0.6}
    _, medians = axes.lines  # No dot stands for a single fold.
    assert list(medians.get_xdata()) == [0.4]


def test_a_search_path_lies_under_the_path_that_it_extends():
    rows = [
        (1, "music", "music", 0.3),
        (1, "mine", "mine", 0.7),
        (2, "music > apps+day_night", "apps", 0.2),
        (2, "mine > music", "music", 0.5),
    ]
    search = pl.DataFrame(rows, ["step", "path", "class", "share"], orient="row").with_columns(
        target=pl.lit("E")
    )
    bars = classes.search_paths.__wrapped__(search).axes[0].collections[0].get_paths()
    spans = [(bar.vertices[:, 0].min(), bar.vertices[:, 0].max()) for bar in bars]
    assert np.allclose(spans, [(0, 0.7), (0.7, 1), (0, 0.5), (0.7, 0.9)])
    assert {"A+D", "mine (1)", "Music (Mu)"} <= set(svg_texts(classes.search_paths(search).svg))


@pytest.mark.parametrize(
    "values", [[0, 1, 2, 3, 4, 5, 6, 7, 9000], [-9000, 50, 51, 52, 53, 54, 55, 56, 57]]
)
def test_ticks_of_a_compressed_axis_stand_at_their_true_values(values):
    curve = pl.DataFrame(
        {"target": "E", "feature": "f", "description": "", "unit": "", "value": values, "people": 5}
    ).with_columns(effect=pl.int_range(pl.len()))
    axes = effects.local_effects.__wrapped__(curve).axes[0]
    x = axes.lines[-1].get_xdata()
    assert np.diff(x).max() < 0.8 * np.ptp(x)
    for place, text in zip(axes.get_xticks(), axes.get_xticklabels(), strict=True):
        value = float(text.get_text().replace("−", "-").replace("k", "e3"))
        assert np.sum(x < place - 1e-9) == np.sum(np.array(values) < value)


def test_stars_follow_the_adjusted_p_value():
    importance = pl.DataFrame(
        {
            "target": "E",
            "class": ["apps", "music"],
            "unique_relative": [0.81, 0.22],
            "combined_relative": [0.63, None],
            "p_unique": 0.01,
            "p_unique_holm": [0.02, 0.06],
            "p_combined_holm": [None, 0.5],
        }
    )
    ranked = pl.DataFrame({"target": ["E"], "rank": 1, "class": "apps", "day_night": True})
    scores = pl.DataFrame({"target": ["E"], "r2_median": 0.1, "lead": "r"})
    texts = svg_texts(classes.overview(scores, importance, ranked, 0.05).svg)
    assert [text for text in texts if "*" in text] == [".81*"]
    assert {".22", ".63"} <= set(texts)
