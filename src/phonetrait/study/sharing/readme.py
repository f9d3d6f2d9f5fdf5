"""The README of a shared folder."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from phonetrait.core.errors import printable
from phonetrait.core.rarity import CROWD
from phonetrait.core.work import Tables
from phonetrait.study.recipe import Heading
from phonetrait.study.sharing.data import RERUN
from phonetrait.study.sharing.descriptions import FILES, TABLES

PSEUDONYMOUS = (
    "The data are pseudonymous, not anonymous. Each row describes one participant, and someone who "
    "knows a person's habits or answers may recognise their row and so learn the rest. Publish "
    "them only if the participants' consent and the ethics approval cover that."
)
_CAPTIONS = "figures/captions.csv"


def readme(
    heading: Heading,
    files: Mapping[str, bytes | pl.DataFrame],
    tables: Tables,
    commands: Sequence[str] | None,
) -> str:
    """Describe each file and, where data are shared, how to analyse them again."""
    summaries = "Apart from `data/`, it" if commands is not None else "It"
    parts = [
        f"# {_as_text(heading.title or 'Results of a smartphone-sensing study')}",
        *["All data were simulated, and say nothing about real people."] * heading.simulated,
        "This folder was written by `phonetrait share`; start with `report.html`. "
        f"{summaries} holds summaries only, and names no feature, app or stream that fewer than "
        f"{CROWD} people have. Some tables are therefore shorter or coarser than the authors' own.",
        *(_data(commands) if commands is not None else ()),
        "## Files",
        _grid(("File", "What it holds"), *((f"`{n}`", FILES[n]) for n in FILES if n in files)),
        "## Tables",
        "They are UTF-8 CSV, with an empty cell for a missing value. A target is an outcome that "
        "was predicted. Skill is the share of squared error that a model removes, compared with "
        "guessing the average. The report's methods and notes define the other statistics.",
        _grid(
            ("File", "What it holds", "Columns"),
            *(
                (f"`tables/{name}.csv`", TABLES[name], _as_text(", ".join(table.columns)))
                for name, table in tables.items()
            ),
        ),
    ]
    if isinstance(captions := files.get(_CAPTIONS), bytes):
        titles = pl.read_csv(io.BytesIO(captions), infer_schema=False)["figure", "title"].rows()
        rows = ((f"`figures/{n}.pdf`, `figures/{n}.svg`", _as_text(title)) for n, title in titles)
        parts += ["## Figures", _grid(("Files", "What they show"), *rows)]
    return "\n\n".join(parts) + "\n"


def _data(commands: Sequence[str]) -> Iterator[str]:
    yield "## The data"
    yield f"**{PSEUDONYMOUS}** Do not try to identify anyone."
    yield (
        "IDs were drawn at random, though whoever has the original data can match the rows by "
        "their values. Rare features, covariates such as age and gender, and answers to single "
        "items are left out. Where folds were grouped, the groups have random codes too."
    )
    if not commands:
        return
    yield (
        "To analyse the data again, install the versions in `versions.csv` and run this in this "
        f"folder, which writes `{RERUN}/report.html`. A line that begins with `import` is Python."
    )
    yield "\n".join(f"    {command}" for command in commands)
    yield (
        "The numbers will differ slightly from the report's, and more so in a small sample; a "
        "result near the threshold of significance may cross it. The rows are in a new order, so "
        "the same seed deals them into other folds, and the models lack any rare features that the "
        "authors' had. Behaviours and checks run with their default settings. Whatever needs "
        "covariates, items, raw logs or a model of the authors' own cannot be rerun."
    )


def _grid(header: Sequence[str], *rows: Sequence[str]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _as_text(text: str) -> str:
    """Keep a user's words from being read as Markdown or HTML."""
    return re.sub(r"[\\`*\[\]<>|&#~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))
