"""What commands print when they end."""

import datetime as dt
import os
import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from phonetrait.core.errors import counted, listing

if TYPE_CHECKING:
    import polars as pl

    from phonetrait.core.dataset import Traits
    from phonetrait.study.commands.forget import Withdrawal
    from phonetrait.study.commands.init import Starter
    from phonetrait.study.results import Results

_MOST_ROWS = 40
_FURTHER = {
    "within_between": ("Within and between people", "level", "n", "r", "low", "high", "p_holm"),
    "increments": ("Skill that behaviour adds to the controls", "gain", "low", "high", "p_holm"),
    "subgroups": ("Subgroups; p tests their difference", "covariate", "level", "n", "r", "p_holm"),
}


def say(message: str = "") -> None:
    """Print a line."""
    print(message)


def typed(path: Path) -> str:
    """Spell a path for a command that the user may copy."""
    text = str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
    if re.fullmatch(r"[\w./:-]+", text):
        return text
    return f'"{text}"' if os.name == "nt" else shlex.quote(text)


def table(frame: "pl.DataFrame", title: str | None = None) -> None:
    """Print a table, unless it is empty."""
    if frame.is_empty():
        return
    shown = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for name, kind in frame.schema.items():
        justify = "right" if kind.is_numeric() else "left"
        shown.add_column(name.replace("_", " "), justify=justify, overflow="fold")  # type: ignore[arg-type]
    for row in frame.iter_rows(named=True):
        shown.add_row(*(Text(_cell(name, value)) for name, value in row.items()))
    console = Console(highlight=False)
    if title:
        console.print(Text(f"\n{title}", "bold"))
    console.print(shown, width=None if console.is_terminal else 160, crop=False)


def _cell(column: str, value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dt.datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    if isinstance(value, float):
        if column == "p_holm" and value < 0.001:
            return "<0.001"
        if column == "r_low" and 0 < abs(value) < 0.001:
            return f"{value:.1g}"
        is_coarse = abs(value) >= 100 or column.endswith("days")
        return f"{value:,.1f}".removesuffix(".0") if is_coarse else f"{value:.3f}"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def findings(results: "Results") -> None:
    """Print the main results of `run`, `evaluate` or `tertiles`."""
    if "performance" in results:
        models = results.performance.filter(results.performance["model"] != "baseline")
        title = "Held-out performance (skill = 1 - SSE of the model / SSE of the baseline)"
        if "confidence" in models and (level := models.item(0, "confidence")) is not None:
            shown = ["r", "r_low", "r_high"]
            title += f"\nThe {100 * level:.4g}% interval of r excludes zero for a detected trait."
        else:
            # As in the report's answer: the mean over folds, withheld where they are small.
            has_r = models["lead"] == "r"
            models = models.with_columns(r=models["r_mean"].set(~has_r, None))
            shown = ["r"] * has_r.any()
        shown += ["auc"] * ("auc" in models)
        columns = ["target", "model", "n", "skill", *shown, "p_holm", "significant"]
        table(models.select(columns).rename({"significant": "detected"}), title)
    for name, (title, *figures) in _FURTHER.items():
        if name in results:
            table(results[name].select("target", "model", *figures), title)
    _behaviours(results)
    if "tertiles" in results:
        columns = ["target", "n", "accuracy", "baseline", "improvement", "p_holm", "significant"]
        honest = results.tertiles.filter(protocol="honest").select(columns)
        table(honest.rename({"significant": "detected"}), "Tertiles, honest protocol")
    if "checks" in results:
        flagged = results.checks.filter("flagged")
        for finding in flagged.filter(flagged["check"] != "detectable_effect")["finding"]:
            say(f"Flagged: {finding}")
    say(f"\nReport: {results.report}")


def _behaviours(results: "Results") -> None:
    if (
        "behaviours" in results
        and (found := results.behaviours.filter("significant", rank=1)).height
    ):
        columns = ("target", "behaviour", "r", "p_holm", "feature", "rho")
        table(found.select(columns), "The leading behaviour of each trait, where one passes")


def explained(results: "Results") -> None:
    """Print the leading behaviours, and each explained model's top features."""
    _behaviours(results)
    if "top_features" in results:
        columns = ("target", "model", "feature", "importance")
        table(results.top_features.select(columns), "Most important features")
    else:
        say("No single model was explained: none beat the baseline. --targets overrides this.")
    say(f"\nReport: {results.report}")


def extracted(results: "Results") -> None:
    """Print how many rows became how many features."""
    table(results.row_counts, "Rows (audit.csv gives the reasons)")
    features = counted(results.dictionary.height, "feature", "features")
    say(f"\nWrote {features} of {counted(results.people.height)} to {results.folder}")
    if "period_features" in results:
        features = counted(results.period_dictionary.height, "feature", "features")
        periods = counted(results.period_features.height, "period", "periods")
        say(f"period_features.csv has {features} of {periods}.")


def checked(results: "Results") -> None:
    """Print what `check` found."""
    for name, title in (
        ("coverage_summary", "Coverage"),
        ("row_counts", "Rows"),
        ("audit_summary", "Rows set aside"),
        ("reliability", "Reliability"),
        ("flow", "Participants"),
        ("exclusions", "Left out"),
        ("planned", "Planned work"),
    ):
        if name in results:
            table(results[name], title)
    if "silent_phones" in results:
        title = "Silent phones, at the newest event in the logs"
        _first_rows(results.silent_phones, title, "`phonetrait monitor` lists {} more.")
    notes = results.private_notes.sort("person", maintain_order=True)
    _first_rows(notes, "Notes", "A run lists {} more in private_notes.csv.")


def _first_rows(frame: "pl.DataFrame", title: str, rest: str) -> None:
    table(frame.head(_MOST_ROWS), title)
    if frame.height > _MOST_ROWS:
        say(rest.format(frame.height - _MOST_ROWS))


def monitored(results: "Results") -> None:
    """Print who is silent, and since when."""
    urgent = results.to_contact
    _first_rows(urgent, "Whom to contact, the most urgent first", "to_contact.csv lists {} more.")
    people = counted(results.monitor["person"].n_unique())
    say(f"\nTo contact: {urgent['person'].n_unique():,} of {people}.")
    if results.folder:
        say(f"Page (personal data): {results.folder / 'monitor.html'}")


def planned(results: "Results") -> None:
    """Print the power at each size, and the paragraph for a preregistration."""
    table(results.plan.select("people", "r_expected", "^power.*$"), "Simulated studies")
    say(f"\n{results.notes['note'].item()}")
    say(f"\nWrote plan.csv, preregistration.txt and figures/plan.pdf to {results.folder}")


def starter(written: "Starter") -> None:
    """Print what `init` chose and what it left open."""
    say(f"Wrote {written.file}")
    for finding in written.findings:
        say(f"  {finding}")
    for task in written.to_do:
        say(f"  To fill in, {task}")
    say(f"Read it through, then: phonetrait check {typed(written.file)}")


def scored(traits: "Traits", out: Path) -> None:
    """Print the reliabilities and notes of a scored questionnaire."""
    if traits.reliability is not None:
        table(traits.reliability, "Reliability")
    for note in traits.notes:
        say(note)
    say(f"\nWrote the scores of {counted(traits.scores.height)} to {out}")


def dictionary(found: "pl.DataFrame") -> None:
    """Print dictionary entries, one a line, so that they can be searched further."""
    for name, kind, unit, text in found.select("feature", "class", "unit", "description").rows():
        say(f"{name}\t{kind}\t{unit or ''}\t{text}")
    if found.is_empty():
        say("No feature matches. Try fewer words, or a pattern such as 'call_*'.")


def estimated(results: "Results") -> None:
    """Print how many estimates were given, why others were not, and any validation."""
    estimates = results.estimates
    outcomes = estimates.with_columns(estimated=estimates["estimate"].is_not_null())
    counts = outcomes.group_by("target", "estimated", "note", maintain_order=True).len("people")
    table(counts.select("target", "people", "estimated", "note"), "Estimates")
    if "validation" in results:
        shown = results.validation.select("target", "n", "^(r|r_low|r_high|auc|skill|coverage)$")
        table(shown, "External validation (validation.csv has more)")
    say("\nEstimates this uncertain support research on groups, not decisions about a person.")
    say(f"Wrote estimates.csv to {results.folder}")


def withdrawal(done: "Withdrawal") -> None:
    """Print what `forget` removed and what it could not."""
    if done.found:
        say(f"Removed their data, and all that was computed from it, from {done.folder}")
    else:
        say(f"{done.folder} holds nothing of them.")
    if done.deleted:
        say(f"Deleted edited copies: {listing((path.name for path in done.deleted), most=20)}.")
    say("They stay out of later runs. Run the study again for results without them.")
    if done.lists:
        say(f"Keep the hidden lists that see to this: {listing(map(typed, done.lists))}.")
    if done.unconfirmed:
        say(f"The inputs could not be read, so check the spelling of {listing(done.unconfirmed)}.")
    if done.unmatched:
        say(f"Still in the study, but in only one input: {listing(done.unmatched, most=20)}.")
        say("If one of these IDs is theirs, mistyped, forget it too.")
    say("If you have other results folders (--out, predict, monitor), repeat this for each.")
    say("phonetrait never changes your own files. Remove the person from these, and any copies:")
    for path in (*done.sources, *done.untouched):
        say(f"  {path}")
