"""One command at work in a results folder: it makes steps current and shows their files."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from phonetrait.core.errors import InputError, counted
from phonetrait.core.results import Result
from phonetrait.core.work import Runner
from phonetrait.study.config.arguments import Location
from phonetrait.study.config.compute import ComputeSettings, SlurmSettings
from phonetrait.study.execution.workers import workers
from phonetrait.study.outputs import outputs_of
from phonetrait.study.privacy.withdrawals import Forgotten, list_in, read_forgotten
from phonetrait.study.recipe import MADE_BY, Agenda, Heading, Kind, Recipe
from phonetrait.study.results import Results
from phonetrait.study.steps import FEATURES, REPORT, Made, Need, Step
from phonetrait.study.store.cache import Cache
from phonetrait.study.store.folder import Folder, opened
from phonetrait.study.store.publishing import publish


class Pipeline:
    """An open results folder, with the workers that fill it."""

    def __init__(self, folder: Folder, runner: Runner) -> None:
        self.folder = folder
        self.runner = runner
        self.cache = Cache(folder)
        self.agenda = Agenda.of(folder)
        self.drawn: dict[bytes, Any] = {}
        """The figures of this command's earlier report."""

    def forgotten(self, *also: Path) -> Forgotten:
        """Return who has withdrawn, by this folder's list and any others, and remember them."""
        forgotten = read_forgotten(list_in(self.folder), *also)
        if forgotten.entries:
            forgotten.save(list_in(self.folder))
            self.runner.announce(forgotten.remark)
        return forgotten

    def claim(self, kind: Kind) -> None:
        """Stop if the folder holds another kind of results, which this command would replace."""
        held = self.agenda.heading.kind or kind
        # Features alone can become part of a study or an evaluation, but `predict` drops them.
        apart = kind in ("prediction", "plan")
        lost = [step for step in self.cache if step is not FEATURES or apart]
        if held != kind and lost:
            raise InputError(
                f"{self.folder.path} holds the results of {MADE_BY[held]}, which this command "
                "would replace. Choose another --out folder."
            )
        if held != kind:
            self.agenda = Agenda(self.agenda.recipes, Heading())
        self.intend(kind=kind)

    def intend(self, *recipes: Recipe[Any], **heading: Any) -> None:
        """Add steps to the agenda, or replace those of the same name."""
        intended = {**self.agenda.recipes, **{recipe.name: recipe for recipe in recipes}}
        self.replace_agenda(Agenda(intended, self.agenda.heading.model_copy(update=heading)))

    def replace_agenda(self, agenda: Agenda) -> None:
        """Write down another agenda."""
        self.agenda = agenda
        agenda.save(self.folder)

    def keep_only(self, steps: Collection[Step[Any]]) -> None:
        """Drop every other step, from the cache and from the agenda."""
        names = {step.name for step in steps}
        for step in [step for step in self.cache if step.name not in (*names, REPORT.name)]:
            self.cache.drop(step)
        kept = {name: recipe for name, recipe in self.agenda.recipes.items() if name in names}
        self.replace_agenda(Agenda(kept, self.agenda.heading))

    def make(self, recipe: Recipe[Made], **given: Any) -> Made:
        """Make a step current, show its files at once, and return its result.

        `given` goes to the step's function. Whatever in it can change the result must have a
        digest among the recipe's values.
        """
        step = recipe.step

        def compute(runner: Runner) -> Made:
            return self.compute(recipe, *map(self._meet, step.needs), **given, runner=runner)

        self.intend(recipe)
        if self.cache.ensure(recipe, compute, self.runner):
            if step.reads_inputs:
                self._say_notes(self.cache[step])
            self.publish()
        return self.cache[step]

    def compute(self, recipe: Recipe[Made], /, *needs: object, **given: Any) -> Made:
        """Call a step's function, and keep nothing."""
        step = recipe.step
        module, _, function = step.run.partition(":")
        run = getattr(import_module(f"phonetrait.{module}"), function)
        also = {key.rpartition(".")[2]: recipe.values[key] for key in step.also}
        result: Made = run(
            *needs, *recipe.settings.values(), **also, **{"runner": self.runner} | given
        )
        notes = tuple(replace(note, topic=note.topic or step.name) for note in result.notes)
        return replace(result, notes=notes)

    def _meet(self, need: Need) -> object:
        if need.step not in self.cache:
            return None
        result = self.cache[need.step]
        return getattr(result, need.attribute) if need.attribute else result

    def _say_notes(self, result: Result) -> None:
        for note in result.notes:
            if note.person is None:
                self.runner.announce(str(note))
        if others := sum(note.person is not None for note in result.notes):
            rest = counted(others, "note on a single person is", "notes on single people are")
            self.runner.announce(f"{rest} in private_notes.csv.")

    def publish(self) -> None:
        """Bring the folder's files into line with its steps."""
        if not self.folder.temporary:
            publish(self.folder, outputs_of(self.cache), self.runner.announce)

    def results(self, about: Mapping[str, Any] | None = None) -> Results:
        """Finish: publish, and return every table."""
        self.publish()
        path = None if self.folder.temporary else self.folder.path
        return Results(self.cache.held(), path, about or {})


@contextmanager
def open_pipeline(
    out: Location | None, compute: ComputeSettings, slurm: SlurmSettings | None = None
) -> Iterator[Pipeline]:
    """Open a results folder, or a temporary one, for one command."""
    with opened(None if out is None else Path(out)) as folder, workers(compute, slurm) as runner:
        yield Pipeline(folder, runner)
