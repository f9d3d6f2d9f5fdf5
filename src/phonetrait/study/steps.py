"""Every step of a study, declared once.

Their order, the tables of the study file, presets, the starter file, what is computed again, the
files in a results folder and what the report may see all follow from these declarations.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from phonetrait.analyses.behaviours.results import Behaviours
from phonetrait.analyses.behaviours.settings import BehaviourSettings
from phonetrait.analyses.checks.results import Checks
from phonetrait.analyses.checks.settings import CheckSettings
from phonetrait.analyses.controls.results import Controls
from phonetrait.analyses.controls.settings import ControlSettings
from phonetrait.analyses.descriptives.results import Descriptives
from phonetrait.analyses.explain.results import Explanation
from phonetrait.analyses.explain.settings import ExplainSettings
from phonetrait.analyses.monitoring.results import Monitoring
from phonetrait.analyses.monitoring.settings import MonitorSettings
from phonetrait.analyses.planning.results import Plan
from phonetrait.analyses.planning.settings import PlanSettings
from phonetrait.analyses.prediction.settings import PredictSettings
from phonetrait.analyses.projections.results import Projections
from phonetrait.analyses.projections.settings import ProjectionSettings
from phonetrait.analyses.screening.settings import ScreeningSettings
from phonetrait.analyses.sensors.results import Sensors
from phonetrait.analyses.sensors.settings import SensorSettings
from phonetrait.analyses.stability.results import Stability
from phonetrait.analyses.stability.settings import StabilitySettings
from phonetrait.analyses.subgroups.results import Subgroups
from phonetrait.analyses.subgroups.settings import SubgroupSettings
from phonetrait.analyses.tertiles.results import Classification
from phonetrait.analyses.tertiles.settings import TertileSettings
from phonetrait.core.results import Result
from phonetrait.core.settings import Settings
from phonetrait.features.settings import FeatureSettings
from phonetrait.ingest.settings import InclusionSettings, LogSettings
from phonetrait.models.results import Evaluation
from phonetrait.models.settings import ModelSettings
from phonetrait.study.config.columns import TableSettings
from phonetrait.study.stages.results import Estimates, Extracted, Report, Sample
from phonetrait.traits.settings import TraitSettings

Made = TypeVar("Made", bound=Result, covariant=True)


@dataclass(frozen=True, eq=False)
class Step(Generic[Made]):
    """A result, and all that it is made from.

    Its function is called as `run(*needs, *settings, **also, runner=runner)`, with any further
    keywords that the command gives.
    """

    name: str
    run: str
    """`module:function` within the package. It is imported only when there is work to do."""

    returns: type[Made]
    needs: tuple["Need", ...] = ()
    settings: Mapping[str, type[Settings]] = field(default_factory=dict)
    """The tables of the study file that it reads."""

    also: tuple[str, ...] = ()
    """Single settings of other tables, so that a change to the rest leaves this step alone."""

    reads_inputs: bool = False
    """Whether it reads users' files. Its notes are then shown as soon as it ends."""

    variant: str = ""
    """Tells apart two ways of making the step of one name."""


@dataclass(frozen=True)
class Need:
    """A part of an earlier step's result. It is None where that step is not in the folder."""

    step: Step[Any]
    attribute: str | None = None
    """What is handed over; by default the whole result."""

    tables: tuple[str, ...] = ()
    """The tables whose change calls for new work; by default the attribute, or else all."""


_NAMING_COVARIATES = ("models.groups", "controls.covariates", "subgroups.by")

FEATURES = Step(
    "features",
    "study.stages.extraction:extract",
    Extracted,
    settings={"logs": LogSettings, "features": FeatureSettings},
    reads_inputs=True,
)
DATASET = Step(
    "dataset",
    "study.stages.assembly:assemble",
    Sample,
    needs=(Need(FEATURES, tables=("features", "dictionary", "covariates", "activity")),),
    settings={
        "inclusion": InclusionSettings,
        "traits": TraitSettings,
        "screening": ScreeningSettings,
    },
    also=_NAMING_COVARIATES,
    reads_inputs=True,
)
DATASET_OF_TABLE = Step(
    "dataset",
    "study.stages.assembly:assemble_table",
    Sample,
    needs=(Need(FEATURES, tables=("features",)),),
    settings={"columns": TableSettings, "screening": ScreeningSettings},
    also=_NAMING_COVARIATES,
    reads_inputs=True,
    variant="table",
)
THE_DATASET = Need(
    DATASET,
    "dataset",
    ("x", "y", "dictionary", "alphas", "covariates", "items", "key", "labels", "row_numbers"),
)
PER_PERSON = replace(THE_DATASET, attribute="per_person")
"""For the analyses that take one row a person. Of several, they get the means."""

MODELS = Step(
    "models",
    "models.evaluation:evaluate",
    Evaluation,
    needs=(THE_DATASET,),
    settings={"models": ModelSettings},
    also=("seed",),
)
CONTROLS = Step(
    "controls",
    "analyses.controls.run:controls",
    Controls,
    needs=(THE_DATASET,),
    settings={"models": ModelSettings, "controls": ControlSettings},
    also=("seed",),
)
SUBGROUPS = Step(
    "subgroups",
    "analyses.subgroups.run:subgroups",
    Subgroups,
    needs=(THE_DATASET, Need(MODELS, "predictions")),
    settings={"models": ModelSettings, "subgroups": SubgroupSettings},
    also=("seed",),
)
BEHAVIOURS = Step(
    "behaviours",
    "analyses.behaviours.run:behaviours",
    Behaviours,
    needs=(PER_PERSON,),
    settings={"models": ModelSettings, "behaviours": BehaviourSettings},
    also=("seed",),
)
EXPLAIN = Step(
    "explain",
    "analyses.explain.run:explain",
    Explanation,
    needs=(THE_DATASET, Need(MODELS, "performance")),
    settings={"models": ModelSettings, "explain": ExplainSettings},
    also=("seed",),
)
TERTILES = Step(
    "tertiles",
    "analyses.tertiles.run:tertiles",
    Classification,
    needs=(PER_PERSON,),
    settings={"tertiles": TertileSettings},
    also=("seed", "models.groups"),
)
PROJECTIONS = Step(
    "projections",
    "analyses.projections.run:projections",
    Projections,
    needs=(PER_PERSON,),
    settings={"projections": ProjectionSettings, "tertiles": TertileSettings},
    also=("seed", "models.groups"),
)
CHECKS = Step(
    "checks",
    "analyses.checks.run:checks",
    Checks,
    needs=(PER_PERSON,),
    settings={"models": ModelSettings, "checks": CheckSettings},
    also=("seed",),
)
SENSORS = Step(
    "sensors",
    "analyses.sensors.run:sensors",
    Sensors,
    needs=(THE_DATASET,),
    settings={"models": ModelSettings, "sensors": SensorSettings},
    also=("seed",),
)

ANALYSES: tuple[Step[Any], ...] = (
    MODELS,
    CONTROLS,
    SUBGROUPS,
    BEHAVIOURS,
    EXPLAIN,
    TERTILES,
    PROJECTIONS,
    CHECKS,
    SENSORS,
)
"""What `run` does with a dataset, in order, unless an analysis has `enabled = false`."""

SLOW = (EXPLAIN, TERTILES, PROJECTIONS)
"""`run` does these last, after a first report."""

STABILITY = Step(
    "stability",
    "study.stages.stability:measure_stability",
    Stability,
    needs=(Need(FEATURES, "coverage"), THE_DATASET, Need(MODELS, "performance")),
    settings={**FEATURES.settings, "models": ModelSettings, "stability": StabilitySettings},
    also=("seed",),
)
"""It reads the logs again, so only `run` makes it."""

DESCRIPTIVES = Step(
    "descriptives",
    "analyses.descriptives.run:describe",
    Descriptives,
    needs=(
        PER_PERSON,
        Need(BEHAVIOURS, "behaviour_curves"),
        Need(EXPLAIN, "top_features"),
        Need(TERTILES, "tertile_features"),
    ),
)
ESTIMATES = Step(
    "estimates",
    "study.stages.estimation:estimate_traits",
    Estimates,
    needs=(Need(FEATURES),),
    settings={"predict": PredictSettings, "traits": TraitSettings},
    also=("seed",),
    reads_inputs=True,
)
MONITOR = Step(
    "monitor",
    "study.stages.monitoring:monitor",
    Monitoring,
    settings={"logs": LogSettings, "monitor": MonitorSettings},
    reads_inputs=True,
)
PLAN = Step(
    "plan",
    "study.stages.planning:plan",
    Plan,
    settings={"plan": PlanSettings, "models": ModelSettings},
    also=("seed",),
)
REPORT = Step(
    "report",
    "study.stages.reporting:write_report",
    Report,
    needs=tuple(Need(step) for step in (FEATURES, DATASET, *ANALYSES, STABILITY, DESCRIPTIVES)),
)

OF_A_STUDY: tuple[Step[Any], ...] = (FEATURES, DATASET, *ANALYSES, STABILITY)
"""The steps that a study file describes."""

STEPS: tuple[Step[Any], ...] = (*OF_A_STUDY, DESCRIPTIVES, ESTIMATES, MONITOR, PLAN, REPORT)
BY_NAME = {step.name: step for step in STEPS}
VARIANTS = {step.variant: step for step in (DATASET_OF_TABLE,)}
