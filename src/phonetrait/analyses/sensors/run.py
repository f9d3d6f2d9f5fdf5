"""Fit each stream alone and everything without it, and lay out their skills."""

from dataclasses import replace

import numpy as np
import polars as pl

from phonetrait.analyses.sensors.results import Sensors
from phonetrait.analyses.sensors.settings import SensorSettings
from phonetrait.analyses.sensors.skills import ridge_skills
from phonetrait.core.dataset import Dataset
from phonetrait.core.notes import private_note, shareable_note
from phonetrait.core.rarity import CROWD, is_rare
from phonetrait.core.work import SERIAL, Runner
from phonetrait.models.design import Design
from phonetrait.models.settings import ModelSettings

MOST_STREAMS = 50
"""Each takes two fits a fold, and a matrix of people by people in memory."""

_TOO_MANY = (
    "The sensors were not compared: the dictionary names {kinds:,} streams and combinations of "
    "them, and the limit is {most}."
)
_NO_ROW = (
    "stream_importance.csv has no row for {streams:20}: a stream needs a feature of its own that "
    "at least {crowd} of the analysed people have."
)


def sensors(
    dataset: Dataset,
    model_settings: ModelSettings,
    settings: SensorSettings,
    *,
    seed: int,
    runner: Runner = SERIAL,
) -> Sensors:
    """Compare the streams that the dictionary names, on the evaluation's first folds."""
    given = [name for name in ("needs", "stream") if name in dataset.dictionary.columns]
    if not given:
        return Sensors()
    needs = _spelled(dataset.dictionary[given[0]].fill_null(""))
    if (kinds := needs.n_unique()) > MOST_STREAMS:
        note = shareable_note("too_many_streams", _TOO_MANY, kinds=kinds, most=MOST_STREAMS)
        return Sensors(notes=(note,))
    filled = needs.gather(np.flatnonzero(np.isfinite(dataset.x).any(axis=0)))
    named = set().union(*map(_streams_in, filled.unique()))
    streams = sorted(named.intersection(needs.filter(~is_rare(dataset.per_person.x))))
    others = sorted(named.difference(streams))
    notes = (private_note("no_own_feature", _NO_ROW, streams=others, crowd=CROWD),) * bool(others)
    if not streams:
        return Sensors(notes=notes)

    # The engine keeps a Gram matrix for each class, so here a feature's streams are its class.
    by_stream = dataset.dictionary.with_columns(needs.alias("class"), day_night=False)
    design = Design(
        replace(dataset, dictionary=by_stream),
        model_settings.first_repeats(settings.repeats, parts=True),
        seed=seed,
    )
    blocks = dict(enumerate(_streams_in(name) for name, _ in design.block_names))
    subsets = [frozenset(blocks)]
    for stream in streams:
        subsets.append(frozenset(block for block, own in blocks.items() if own == {stream}))
        subsets.append(frozenset(block for block, own in blocks.items() if stream not in own))
    skills = ridge_skills(design, subsets, "Comparing sensors", runner)
    table = {
        "target": [target for target in design.targets for _ in streams],
        "stream": streams * len(design.targets),
        "skill_alone": skills[:, 1::2].ravel(),
        "skill_without": skills[:, 2::2].ravel(),
        "skill_all": skills[:, 0].repeat(len(streams)),
    }
    return Sensors(stream_importance=pl.DataFrame(table), notes=notes)


def _spelled(texts: pl.Series) -> pl.Series:
    """Spell each feature's streams in one way, as `calls+texts`; empty if none is named."""
    return texts.replace({text: "+".join(sorted(_streams_in(text))) for text in texts.unique()})


def _streams_in(text: str) -> set[str]:
    return {name.strip().lower() for name in text.split("+")} - {""}
