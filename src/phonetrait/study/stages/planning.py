"""The step of `plan`: its simulation, figure and paragraph."""

from dataclasses import replace
from importlib.metadata import version

from phonetrait.analyses.planning import run
from phonetrait.analyses.planning.pilot import Pilot
from phonetrait.analyses.planning.results import Plan
from phonetrait.analyses.planning.settings import PlanSettings
from phonetrait.core.notes import shareable_note
from phonetrait.core.results import files_table
from phonetrait.core.work import Runner
from phonetrait.models.settings import ModelSettings
from phonetrait.report.figures.planning import power_curves
from phonetrait.report.preregistration import paragraph
from phonetrait.report.references import cited_in, plain


def plan(
    settings: PlanSettings, models: ModelSettings, *, pilot: Pilot | None, seed: int, runner: Runner
) -> Plan:
    """Simulate the studies, then draw and word what came of them."""
    made = run.plan(settings, models, pilot=pilot, seed=seed, runner=runner)
    text = paragraph(made.plan, made.plan_assumptions, version("phonetrait"))
    figure = power_curves(made.plan, made.plan_assumptions)
    files = {
        "preregistration.txt": ("\n\n".join([text, *map(plain, cited_in(text))]) + "\n").encode(),
        "figures/plan.svg": figure.svg,
        "figures/plan.pdf": figure.pdf,
    }
    return replace(
        made,
        files=files_table(files),
        notes=(shareable_note("preregistration", "{text}", text=text),),
    )
