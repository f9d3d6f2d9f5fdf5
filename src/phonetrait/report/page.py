"""Assemble the sections into an offline page and a manuscript, or a fragment for a notebook."""

import io
from collections.abc import Mapping, Sequence
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from phonetrait.core.tables.writing import write_csv
from phonetrait.report import words
from phonetrait.report.blocks import DRAWN, Block, Drawing, Figure, Text
from phonetrait.report.findings import Findings
from phonetrait.report.manuscript import manuscript
from phonetrait.report.outcomes import wording
from phonetrait.report.sections import (
    appendix,
    controls,
    methods,
    performance,
    repeated_rows,
    sample,
    subgroups,
    tertiles,
)
from phonetrait.report.sections.answer import answer
from phonetrait.report.sections.behaviours import behaviours
from phonetrait.report.sections.checks import checks
from phonetrait.report.sections.interpretation import importances_lead, interpretation
from phonetrait.report.sections.sensors import sensors
from phonetrait.report.sections.stability import stability
from phonetrait.report.templating import as_base64, fill, script_of

MOST_BYTES = 10_000_000
"""The page must fit into an e-mail."""

_SECTIONS = (
    ("answer", "The answer", answer),
    ("participants", "Participants", sample.participants),
    ("coverage", "Coverage", sample.coverage),
    ("reliability", "Reliability", sample.reliability),
    ("performance", "Performance", performance.performance),
    ("within-between", repeated_rows.TITLE, repeated_rows.within_between),
    ("controls", controls.TITLE, controls.controls),
    ("subgroups", "Subgroups", subgroups.subgroups),
    ("context", "Published results", performance.context),
    ("behaviours", "Behaviours", behaviours),
    ("interpretation", "Interpretation", interpretation),
    ("sensors", "Sensors", sensors),
    ("stability", "Stability", stability),
    ("tertiles", "Tertile classification", tertiles.tertiles),
    ("projections", "Other item combinations", tertiles.projections),
    ("checks", "Artefact checks", checks),
    ("descriptives", "Descriptive statistics", appendix.descriptives),
    ("notes", "Notes", appendix.notes),
    ("methods", "Methods", methods.methods),
    ("dictionary", "Feature dictionary", appendix.dictionary),
)
_NOT_RESULTS = ("methods", "dictionary")
_APPENDIX = ("descriptives", "notes")
"""In the manuscript, every other section is part of the Results."""


@dataclass(frozen=True)
class _Section:
    anchor: str
    title: str
    blocks: Sequence[Block]


def render(
    tables: Mapping[str, pl.DataFrame],
    about: Mapping[str, Any],
    drawn: dict[bytes, Drawing] | None = None,
) -> dict[str, bytes]:
    """Return the page, `manuscript.docx`, `methods.txt`, `published.csv` and `figures/*` by path.

    A section whose tables are absent is left out. The same input gives the same bytes.
    Figures are taken from `drawn` if they are there, and added to it.
    """
    findings = Findings(tables, about)
    worded = wording(findings)
    context = copy_context()
    context.run(DRAWN.set, {} if drawn is None else drawn)
    sections = [
        _Section(anchor, title, blocks)
        for anchor, title, build in _SECTIONS
        if (blocks := context.run(list, map(worded, build(findings))))
    ]
    if importances_lead(findings):
        _swap(sections, "behaviours", "interpretation")
    title = (
        about.get("title")
        or f"{'Personality' if findings.big_five else 'Outcomes'} from phone data"
    )
    page = partial(
        fill,
        "report.html",
        title=title,
        simulated=about.get("simulated"),
        facts=_facts(findings),
        **script_of("page.js", "report.js"),
    )
    html = page(sections=sections).encode()
    if len(html) > MOST_BYTES:
        page = partial(page, light=True)
        html = page(sections=sections).encode()
    if len(html) > MOST_BYTES:
        html = page(sections=_lighter(sections, len(html) - MOST_BYTES)).encode()
    output = {"report.html": html, "methods.txt": worded(methods.as_text(findings)).encode()}
    if any(section.anchor == "context" for section in sections):
        output["published.csv"] = performance.PUBLISHED.write_csv().encode()
    output["manuscript.docx"] = manuscript(
        title,
        method=list(map(worded, methods.method(findings))),
        results=[(s.title, s.blocks) for s in sections if s.anchor not in _NOT_RESULTS + _APPENDIX],
        appendix=[(s.title, s.blocks) for s in sections if s.anchor in _APPENDIX],
    )
    return output | _figure_files(sections)


def _figure_files(sections: Sequence[_Section]) -> dict[str, bytes]:
    figures = [block for one in sections for block in one.blocks if isinstance(block, Figure)]
    files = {}
    for figure in figures:
        files[f"figures/{figure.name}.svg"] = figure.drawing.svg
        files[f"figures/{figure.name}.pdf"] = figure.drawing.pdf
    if captions := [{"figure": f.name, "title": f.title, "note": f.note} for f in figures]:
        write_csv(pl.DataFrame(captions), listed := io.BytesIO())
        files["figures/captions.csv"] = listed.getvalue()
    return files


def _swap(sections: list[_Section], *anchors: str) -> None:
    places = [place for place, section in enumerate(sections) if section.anchor in anchors]
    for place, section in zip(places, [sections[p] for p in reversed(places)], strict=True):
        sections[place] = section


def _lighter(sections: Sequence[_Section], excess: int) -> list[_Section]:
    """Replace figures by pointers to their files, the last first, to shed `excess` bytes."""
    lighter = []
    for section in reversed(sections):
        blocks = list(section.blocks)
        for place, block in reversed(list(enumerate(blocks))):
            if isinstance(block, Figure) and excess > 0:
                pointer = f"To keep this page small, see figures/{block.name}.svg: {block.title}."
                blocks[place] = Text(f"{pointer} {block.note}", "note")
                excess -= len(as_base64(block.drawing.svg))
        lighter.append(replace(section, blocks=blocks))
    return lighter[::-1]


def notebook_html(tables: Mapping[str, pl.DataFrame], about: Mapping[str, Any]) -> str:
    """Return the answer, its plot and the main tables as an HTML fragment with no script."""
    findings = Findings(tables, about)
    # A notebook has neither the curves nor the meanings that the sentences link to.
    blocks = list(answer(Findings(tables, {**about, "links": False})))
    if "performance" in findings:
        blocks += performance.performance_tables(findings)
    if "tertiles" in findings:
        blocks.append(tertiles.honest_table(findings))
    return fill("notebook.html", blocks=list(map(wording(findings), blocks)))


def _facts(findings: Findings) -> list[str]:
    about, facts = findings.about, []
    if about.get("people"):
        facts.append(words.people(about["people"]))
    if about.get("features"):
        facts.append(words.counted(about["features"], "feature"))
    if about.get("preset"):
        facts.append(f"preset {about['preset']}")
    if about.get("seed") not in (None, ""):
        facts.append(f"seed {about['seed']}")
    return facts
