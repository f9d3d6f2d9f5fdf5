"""Each subcommand: its arguments, the API call and what it prints."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import phonetrait as api
from phonetrait.analyses.controls.settings import ControlSettings
from phonetrait.analyses.explain.settings import ExplainSettings
from phonetrait.analyses.monitoring.settings import MonitorSettings
from phonetrait.analyses.planning.settings import PlanSettings
from phonetrait.analyses.prediction.settings import PredictSettings
from phonetrait.analyses.screening.settings import ScreeningSettings
from phonetrait.analyses.subgroups.settings import SubgroupSettings
from phonetrait.analyses.tertiles.settings import TertileSettings
from phonetrait.cli import display
from phonetrait.cli.options import flags
from phonetrait.core.settings import Preset
from phonetrait.features.settings import OF_PERIODS, FeatureSettings
from phonetrait.ingest.settings import LogSettings
from phonetrait.models.settings import ModelSettings
from phonetrait.study.config.arguments import DEMO_FOLDER, STUDY_FILE
from phonetrait.study.config.columns import TableSettings
from phonetrait.study.config.compute import ComputeSettings
from phonetrait.synthetic.settings import SimulationSettings
from phonetrait.traits.settings import TraitSettings

Logs = Annotated[Path, Parameter(help="The export: a folder, a zip or one file.")]
Table = Annotated[Path, Parameter(help="One row a person: CSV, Excel, SPSS, Parquet or R.")]
StudyFile = Annotated[Path, Parameter(help=f"The study file; {STUDY_FILE} by default.")]
Where = Annotated[Path, Parameter(help=f"A study file or results folder; {STUDY_FILE} by default.")]
Out = Annotated[Path, Parameter(help="The results folder: new, empty, or from an earlier run.")]
StudyOut = Annotated[
    Path | None, Parameter(help="The results folder; by default `results` beside the study file.")
]
Paper = Annotated[Preset | None, Parameter(help="Follow one paper's choices.")]

_STUDY = Path(STUDY_FILE)
_running = flags("Running", ComputeSettings)
_columns = flags("Columns", TableSettings)
_screening = flags("Screening", ScreeningSettings)
_reading_logs = flags(
    "Logs",
    LogSettings,
    *("timezone", "format", "start", "end", "date_order", "people", "devices", "timezones"),
    *("bluetooth_addresses", "audio_features", "time_format", "encoding", "decimal", "missing"),
    "readers",
)


def _help_of(kind: Any, name: str) -> Parameter:
    return Parameter(help=" ".join(kind.model_fields[name].description.split()), metavar="TEXT...")


def _all_but(kind: Any, *left_out: str) -> list[str]:
    return [name for name in kind.model_fields if name not in left_out]


@_running
def demo(*, out: Out = Path(DEMO_FOLDER), **options: Any) -> None:
    display.findings(api.demo(out, **options))


@_running
@flags("Models", ModelSettings, "alpha", "folds")
@flags("Assumptions", PlanSettings)
def plan(
    study: Annotated[Path | None, Parameter(help="A study file with a [plan] table.")] = None,
    /,
    *,
    out: Annotated[Path, Parameter(help="A folder for the plan alone; it may be used again.")],
    **options: Any,
) -> None:
    display.planned(api.plan(study, out, **options))


@_reading_logs
def init(
    logs: Logs,
    /,
    *,
    out: Annotated[Path, Parameter(help=f"The file to write; {STUDY_FILE} by default.")] = _STUDY,
    traits: Annotated[Path | None, Parameter(help="The questionnaire, if not found.")] = None,
    preset: Paper = None,
    **options: Any,
) -> None:
    display.starter(api.init(logs, out, traits=traits, preset=preset, **options))


@_running
def check(study: StudyFile = _STUDY, /, **options: Any) -> None:
    display.checked(api.check(study, **options))


@_running
@_reading_logs
@flags("Monitoring", MonitorSettings)
def monitor(
    logs: Annotated[Path, Parameter(help="The export, or a study file that describes it.")],
    /,
    *,
    out: Annotated[Path, Parameter(help="A folder for monitoring alone; it may be used again.")],
    **options: Any,
) -> None:
    display.monitored(api.monitor(logs, out, **options))


@_running
def run(study: StudyFile = _STUDY, /, *, out: StudyOut = None, **options: Any) -> None:
    display.findings(api.run(study, out, **options))


def status(where: Where = _STUDY, /, *, out: StudyOut = None) -> None:
    display.table(api.status(where, out))


@_running
@flags("Periods", FeatureSettings, *OF_PERIODS)
@flags(
    "Features",
    FeatureSettings,
    "include",
    "exclude",
    "streams",
    "exclude_streams",
    "modules",
    "app_catalogue",
    "max_apps",
)
@_reading_logs
def extract(
    logs: Annotated[Path, Parameter(help="The export, or a study file that describes it.")],
    /,
    *,
    out: Out,
    preset: Paper = None,
    **options: Any,
) -> None:
    display.extracted(api.extract(logs, out, preset=preset, **options))


def features(
    *words: Annotated[str, Parameter(help="Words to look for, or a pattern like 'call_*'.")],
    study: Annotated[Path | None, Parameter(help="Use this study's features.")] = None,
) -> None:
    display.dictionary(api.find_features(" ".join(words), study=study))


@flags("Questionnaire", TraitSettings, *_all_but(TraitSettings, "file", "labels", "covariates"))
def score(
    file: Table,
    /,
    *,
    out: Annotated[Path, Parameter(help="The CSV file to write.")],
    **options: Any,
) -> None:
    display.scored(api.score(file, out=out, **options), out)


@_running
@flags("Models", ModelSettings, *_all_but(ModelSettings, "preparation", "forest", "net", "own"))
@_screening
@_columns
def evaluate(
    table: Table,
    /,
    *,
    out: Out,
    preset: Paper = None,
    checks: Annotated[bool, Parameter(negative="--no-checks", help="Check for artefacts.")] = True,
    behaviours: Annotated[
        bool, Parameter(negative="--no-behaviours", help="Say which behaviours go with each trait.")
    ] = True,
    sensors: Annotated[
        bool,
        Parameter(negative="--no-sensors", help="Compare the streams that a dictionary names."),
    ] = True,
    controls: Annotated[list[str] | None, _help_of(ControlSettings, "covariates")] = None,
    subgroups: Annotated[list[str] | None, _help_of(SubgroupSettings, "by")] = None,
    **options: Any,
) -> None:
    options |= {"checks": checks, "behaviours": behaviours, "sensors": sensors}
    options |= {"controls": ",".join(controls or ()), "subgroups": ",".join(subgroups or ())}
    display.findings(api.evaluate(table, out=out, preset=preset, **options))


@_running
@flags("Interpretation", ExplainSettings, *_all_but(ExplainSettings, "enabled"))
def explain(
    folder: Annotated[Path, Parameter(help="The results folder of run or evaluate.")],
    /,
    **options: Any,
) -> None:
    display.explained(api.explain(folder, **options))


@_running
@flags("Classification", TertileSettings, *_all_but(TertileSettings, "enabled"))
@flags("Groups", ModelSettings, "groups")
@_screening
@_columns
def tertiles(table: Table, /, *, out: Out, preset: Paper = None, **options: Any) -> None:
    display.findings(api.tertiles(table, out=out, preset=preset, **options))


@_running
@_reading_logs
@flags("Estimates", PredictSettings)
def predict(
    study: Annotated[Path, Parameter(help="A finished study: its file or results folder.")],
    new: Annotated[Path, Parameter(help="The new people's logs, feature table or study file.")],
    /,
    *,
    out: Out,
    **options: Any,
) -> None:
    display.estimated(api.predict(study, new, out, **options))


def share(
    results: Annotated[Path, Parameter(help="A finished results folder, or its study file.")],
    /,
    *,
    out: Annotated[Path, Parameter(help="A new or empty folder.")],
    with_data: Annotated[
        bool, Parameter(help="Add features and scores under new IDs: pseudonymous, not anonymous.")
    ] = False,
) -> None:
    from phonetrait.study.sharing.readme import PSEUDONYMOUS

    folder = api.share(results, out, with_data=with_data)
    display.say(f"Wrote {folder}. Its README.md describes each file; read it before you upload.")
    if with_data:
        display.say(PSEUDONYMOUS)


def forget(
    *ids: Annotated[
        str,
        Parameter(
            help=f"One or more IDs, then a study file or results folder if not {STUDY_FILE}."
        ),
    ],
    out: StudyOut = None,
) -> None:
    people, where = ids, _STUDY
    if len(ids) > 1 and (ids[-1].lower().endswith(".toml") or Path(ids[-1]).is_dir()):
        people, where = ids[:-1], Path(ids[-1])
    display.withdrawal(api.forget(people, where, out))


@_running
@flags("Simulation", SimulationSettings)
def simulate(
    *, out: Annotated[Path, Parameter(help="A new or empty folder.")], **options: Any
) -> None:
    study = display.typed(api.simulate(out, **options))
    display.say(f"Wrote a simulated study. To run it: phonetrait run {study}")
