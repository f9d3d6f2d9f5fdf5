import numpy as np
import pytest

from phonetrait.models.learners.forest.columns import sort_columns
from phonetrait.models.learners.forest.growing import grow
from phonetrait.models.learners.forest.splits import best_cut, scratch_for
from phonetrait.models.learners.forest.walking import changes, predict


def mixed_table(rows, columns, seed):
    """Dense, zero-inflated, median-imputed, coarse and constant columns, in turn."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns))
    x[:, 1::5] = np.abs(x[:, 1::5]) * (rng.random(x[:, 1::5].shape) < 0.2)
    x[:, 2::5] *= rng.random(x[:, 2::5].shape) < 0.4
    x[:, 3::5] = np.round(x[:, 3::5])
    x[:, 4::5] = 7.0
    return x, x[:, rng.integers(min(4, columns))] + rng.normal(size=rows)


def forest(x, y, **options):
    options = {"trees": 20, "mtry": min(3, x.shape[1]), "node_size": 5, "seed": 1} | options
    return grow(x, sort_columns(x), y, **options)


def squared_error(y, left):
    return sum(((side - side.mean()) ** 2).sum() for side in (y[left], y[~left]))


@pytest.mark.parametrize(
    ("rows", "in_node", "columns", "most_draws"),
    [
        (2, 2, 4, 3),
        (40, 7, 10, 3),
        (300, 32, 90, 3),  # several tiles
        (300, 20, 10, 90),  # too many draws for a short tally
        (300, 33, 10, 3),
        (300, 300, 10, 3),
        (3000, 60, 10, 3),  # sorted through the bit set
        (70_000, 100, 5, 3),  # levels past 16 bits
    ],
)
def test_the_cut_is_the_best_of_all(rows, in_node, columns, most_draws):
    scratch = scratch_for(rows)
    for seed in range(2 if rows > 10_000 else 25):
        rng = np.random.default_rng(seed)
        x, y = mixed_table(rows, columns, seed)
        table = sort_columns(x)
        node = rng.choice(rows, in_node, replace=False).astype(np.uint32)
        draws = rng.integers(1, most_draws + 1, rows)
        candidates = rng.permutation(columns)[: columns - 1].astype(np.uint32)
        drawn = np.repeat(node, draws[node])

        column, level = best_cut(
            table, y, draws, node, len(drawn), y[drawn].mean(), candidates, scratch
        )

        least = min(
            squared_error(y[drawn], x[drawn, candidate] <= value)
            for candidate in candidates
            for value in np.unique(x[drawn, candidate])[:-1]
        )
        left = x[drawn, column] <= np.unique(x[:, column])[level]
        assert column in candidates
        assert squared_error(y[drawn], left) == pytest.approx(least, abs=1e-5 * len(drawn))


def test_nodes_of_at_most_the_node_size_are_leaves_and_all_others_are_split():
    rng = np.random.default_rng(0)
    nodes, roots = forest(rng.normal(size=(200, 4)), rng.normal(size=200), node_size=12)
    inner = np.flatnonzero(nodes["column"] >= 0)
    left = inner + nodes["left"][inner]
    sums = nodes["size"] * nodes["mean"]

    assert (nodes["size"][roots] == 200).all()
    assert np.array_equal(inner, np.flatnonzero(nodes["size"] > 12))
    assert np.array_equal(nodes["size"][inner], nodes["size"][left] + nodes["size"][left + 1])
    assert sums[inner] == pytest.approx(sums[left] + sums[left + 1])


@pytest.mark.parametrize(("low", "high"), [(2.0, 10.0), (-1.7e308, 1.7e308), (1 - 2**-53, 1.0)])
def test_a_step_is_cut_between_its_values(low, high):
    x = np.repeat([low, high], 30)[:, None]
    trees = forest(x, np.repeat([0.0, 1.0], 30))

    assert predict(trees, np.array([[low], [high]])).tolist() == [0, 1]
    assert trees.nodes["threshold"][0] == pytest.approx(low / 2 + high / 2)
    assert len(trees.nodes) == 3 * 20


def test_equal_columns_are_chosen_equally_often():
    x, y = mixed_table(80, 1, 0)
    nodes, _ = forest(np.hstack([x, -x, x]), y, trees=200)
    used = np.bincount(nodes["column"][nodes["column"] >= 0])
    assert used / used.sum() == pytest.approx([1 / 3] * 3, abs=0.03)


def test_constant_columns_or_targets_give_stumps():
    x, y = mixed_table(50, 5, 0)
    assert len(forest(x[:, 4:], y).nodes) == 20
    assert predict(forest(x, np.full(50, 0.1)), x) == pytest.approx(0.1)


def test_the_seed_alone_decides_and_the_targets_units_do_not():
    x, y = mixed_table(150, 10, 0)
    first = predict(forest(x, y), x)
    assert np.array_equal(first, predict(forest(x, y), x))
    assert not np.array_equal(first, predict(forest(x, y, seed=2), x))
    assert np.array_equal(first, predict(forest(x, y * 2.0**-200), x) * 2.0**200)


def test_a_forest_serves_larger_node_sizes():
    x, y = mixed_table(200, 10, 0)
    read_larger = predict(forest(x, y, trees=600), x, node_size=40)
    grown_larger = predict(forest(x, y, trees=600, node_size=40), x)
    as_grown = predict(forest(x, y, trees=600), x)
    assert np.std(read_larger - grown_larger) < 0.2 * np.std(as_grown - grown_larger)


def test_changes_equal_predicting_again_with_one_column_replaced():
    x, y = mixed_table(120, 7, 3)
    trees, rows = forest(x[:100], y[:100]), x[100:]
    others = np.stack([rows[::-1], np.roll(rows, 1, axis=0)])

    found = changes(trees, rows, others)

    for version, column in np.ndindex(2, 7):
        replaced = rows.copy()
        replaced[:, column] = others[version, :, column]
        expected = predict(trees, replaced) - predict(trees, rows)
        assert found[version, :, column] == pytest.approx(expected, abs=1e-12)
