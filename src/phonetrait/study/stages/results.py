"""What the stages return."""

from functools import cached_property
from typing import Any

import polars as pl

from phonetrait.core import coarsening
from phonetrait.core.dataset import Dataset
from phonetrait.core.packing import matrix_of, pack
from phonetrait.core.rarity import RareFeatures
from phonetrait.core.results import Result, Sharing, internal, shareable, table, whole_files

_BY_STREAM = ("stream",)


class Extracted(Result):
    """Everyone's features, and an account of every row of the logs."""

    features: pl.DataFrame = table(stored_as="_values", columns_in="dictionary")
    dictionary: pl.DataFrame = table()
    people: pl.DataFrame = table()
    audit: pl.DataFrame = table()
    coverage: pl.DataFrame = table()
    period_features: pl.DataFrame = table()
    period_dictionary: pl.DataFrame = table()
    period_coverage: pl.DataFrame = table()
    row_counts: pl.DataFrame = shareable(streams=_BY_STREAM)
    audit_summary: pl.DataFrame = shareable(streams=_BY_STREAM, coarsen=coarsening.pooled_reasons)
    coverage_summary: pl.DataFrame = shareable(streams=_BY_STREAM, coarsen=coarsening.typical_days)
    coverage_by_day: pl.DataFrame = shareable(
        streams=_BY_STREAM, coarsen=coarsening.counts_in_crowds
    )
    app_time_summary: pl.DataFrame = shareable(coarsen=coarsening.common_categories)
    silent_phones: pl.DataFrame = table()
    """Only `check` asks for these."""

    covariates: pl.DataFrame = internal("_people")
    activity: pl.DataFrame = internal("_activity")
    """What the inclusion rules need to know of each person."""

    vocabulary: pl.DataFrame = internal("_vocabulary")
    """The apps that have features of their own."""

    formats: pl.DataFrame = internal("_formats")


class Sample(Result):
    """The people and columns that are analysed, and who was left out."""

    x: pl.DataFrame = internal("_x")
    y: pl.DataFrame = internal("_y")
    alphas: pl.DataFrame = internal("_alphas")
    covariates: pl.DataFrame = internal("_covariates")
    items: pl.DataFrame = internal("_items")
    key: pl.DataFrame = internal("_key")
    labels: pl.DataFrame = internal("_labels")
    row_numbers: pl.DataFrame = internal("_row_numbers")
    levels: pl.DataFrame = table(published=False, stored_as="_levels", sharing=Sharing())
    # dictionary.csv describes features.csv, where there is one.
    dictionary: pl.DataFrame = table(
        yields=True, sharing=Sharing(features=("feature",), only_as="common_features")
    )
    people: pl.DataFrame = table()
    scores: pl.DataFrame = table()
    flow: pl.DataFrame = shareable()
    exclusions: pl.DataFrame = shareable()
    reliability: pl.DataFrame = shareable(people="n")

    @classmethod
    def of(cls, dataset: Dataset, **others: Any) -> "Sample":
        """Lay a dataset out as tables."""
        alphas = {"target": list(dataset.reliability), "alpha": list(dataset.reliability.values())}
        lines = dataset.row_numbers
        return cls(
            x=pack(dataset.people, dataset.x),
            y=pl.DataFrame(dataset.y, schema=list(dataset.targets), orient="row"),
            alphas=pl.DataFrame(alphas, schema={"target": pl.String, "alpha": pl.Float64}),
            covariates=dataset.covariates,
            levels=dataset.levels,
            dictionary=dataset.dictionary,
            items=pl.DataFrame() if dataset.items is None else dataset.items,
            key=pl.DataFrame() if dataset.key is None else dataset.key,
            labels=pl.DataFrame(dict(dataset.labels)),
            row_numbers=pl.DataFrame({} if lines is None else {"line": lines}),
            **others,
        )

    @cached_property
    def dataset(self) -> Dataset:
        """What the analyses work on."""
        return Dataset(
            people=tuple(self.x["person"]),
            x=matrix_of(self.x),
            dictionary=self.dictionary,
            y=self.y.to_numpy(order="c", writable=True),
            targets=tuple(self.y.columns),
            covariates=self.covariates,
            items=self.items if self.items.width else None,
            key=self.key if self.key.width else None,
            reliability=dict(self.alphas.iter_rows()),
            labels={labels.name: (labels[0], labels[1]) for labels in self.labels},
            row_numbers=self.row_numbers["line"].to_numpy() if self.row_numbers.width else None,
        )

    @property
    def per_person(self) -> Dataset:
        """The same with one row a person."""
        return self.dataset.per_person

    @cached_property
    def rare(self) -> RareFeatures:
        """What few of these people have."""
        rows = Sample.of(self.per_person) if self.row_numbers.width else self
        return RareFeatures(rows.x, self.dictionary, rows.y)


class Estimates(Result):
    """New people's estimated traits."""

    estimates: pl.DataFrame = table()
    validation: pl.DataFrame = shareable(people="n")


class Report(Result):
    """The page and the files beside it."""

    files: pl.DataFrame = whole_files()
