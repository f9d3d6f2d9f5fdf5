"""Which columns of a user's own feature table play which part."""

from phonetrait.core.settings import Codes, InputPath, Names, TextSettings


class TableSettings(TextSettings):
    """Options that `evaluate` and `tertiles` share."""

    targets: Names
    """Columns to predict: comma-separated names or glob patterns."""

    id: str | None = None
    """The column of person IDs, if it has none of the usual names."""

    dictionary: InputPath | None = None
    """Table of `feature, class, day_night` that names the predictors."""

    predictors: Names = ()
    """Names or glob patterns of the predictors, where there is no dictionary."""

    traits: InputPath | None = None
    """Table of the targets, joined on the ID. Every other column of TABLE is then a predictor."""

    covariates: Names = ()
    """Columns such as wave or site, for grouped folds and artefact checks. Never predictors."""

    missing: Codes = ()
    """Codes or labels that mean "missing" in predictors and targets, such as -99."""

    only: Names = ()
    """Analyse only this subgroup, such as "gender=female" or "age=18..30". Several conditions on
    one covariate are alternatives."""
