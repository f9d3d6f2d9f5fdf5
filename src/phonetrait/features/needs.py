"""Which streams a study's features could not do without: the dictionary's column `needs`."""

import polars as pl

from phonetrait.core.logs import Logs
from phonetrait.core.rarity import common_streams
from phonetrait.features import catalogue
from phonetrait.features.missing import needing_other_streams
from phonetrait.features.plan import FeaturePlan


def app_lengths(logs: Logs) -> pl.DataFrame:
    """Count the starts of apps whose length is `stated`, and those that leave it to the screen."""
    lengths = logs.streams["apps"]["duration"] if "apps" in logs.streams else pl.Series([])
    return pl.DataFrame({"stated": [lengths.count()], "unstated": [lengths.null_count()]})


def with_needs(plan: FeaturePlan, lengths: pl.DataFrame, coverage: pl.DataFrame) -> pl.DataFrame:
    """Return the dictionary with `needs`, given `app_lengths` and the coverage of all batches.

    Unlike `stream`, it leaves out the streams that only add their events to others', as calls do
    to the uses of the phone, and it has the screen where that ends most uses of apps.
    """
    by_screen = lengths["unstated"].sum() > lengths["stated"].sum()
    needs: list[str | None] = [None] * plan.dictionary.height
    for measure, blocks in plan.work:
        streams = set(catalogue.streams_of(measure))
        if by_screen and "app_stretches" in catalogue.behind(catalogue.tables_of(measure)):
            streams.add("screen")
        for block in blocks:
            for column in block.columns[block.columns >= 0].tolist():
                needs[column] = "+".join(sorted(streams)) or None
    return of_common_streams(
        plan.dictionary.with_columns(needs=pl.Series(needs, dtype=pl.String)), coverage
    )


def of_common_streams(dictionary: pl.DataFrame, coverage: pl.DataFrame) -> pl.DataFrame:
    """Take out of `needs` the streams that no crowd has, where the others give the feature."""
    if "needs" not in dictionary.columns:  # Earlier releases stored none.
        return dictionary
    common = common_streams(coverage)
    narrowed = {
        text: "+".join(name for name in text.split("+") if name in common) or text
        for text in dictionary["needs"].drop_nulls().unique()
    }
    given = pl.Series(~needing_other_streams(dictionary, common))
    return dictionary.with_columns(
        needs=pl.when(given).then(pl.col("needs").replace(narrowed)).otherwise("needs")
    )
