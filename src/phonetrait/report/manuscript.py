"""Arrange the report's blocks as the Method and Results of a manuscript in APA 7 style."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import TypeAlias, TypeGuard, TypeVar

from phonetrait.core.errors import listing
from phonetrait.report import words
from phonetrait.report.blocks import Block, Figure, Items, Link, ReportTable, Sentences, Text
from phonetrait.report.manuscript_file import WordFile
from phonetrait.report.references import cited_in

Section: TypeAlias = tuple[str, Sequence[Block]]
Numbered = TypeVar("Numbered", ReportTable, Figure)

MOST_ROWS = 80
"""A folded table with more rows is for looking things up, so only its CSV file is named."""

_HEADINGS = {"The answer": "Summary"}


def manuscript(
    title: str, *, method: Sequence[Block], results: Sequence[Section], appendix: Sequence[Section]
) -> bytes:
    """Return the Word file. Glossaries and the tables that the page folds go to the appendix."""
    glossaries = [glossary for _, section in results for glossary in _glossaries(section)]
    apart = {id(block) for heading, rest in glossaries for block in (heading, *rest)}
    results = [(name, _without(section, apart)) for name, section in results]
    appendix = [*((heading.text, rest) for heading, rest in glossaries), *appendix]
    blocks = [block for _, section in (*results, *appendix) for block in section]
    in_results = [block for _, section in results for block in section]
    moved = [block for block in in_results if _is_folded(block) and not _is_too_long(block)]
    main = [block for block in in_results if not _is_folded(block)]
    last = [block for _, section in appendix for block in section if not _is_too_long(block)]
    labels = _labels(main, "") | _labels([*last, *moved], "A")
    writer = _Writer(blocks, labels)
    file = writer.file
    file.paragraph("Title", title)
    file.heading("Method", 1, new_page=True)
    writer.write(method, level=2)
    file.heading("Results", 1)
    for heading, section in results:
        file.heading(_HEADINGS.get(heading, heading), 2)
        writer.write(section, level=3, later=moved)
    # The appendix follows the references, but what it cites is among them.
    notes = (block.note for block in (*last, *moved) if isinstance(block, ReportTable | Figure))
    if references := cited_in(" ".join([file.text, *notes, *_texts(last)])):
        file.heading("References", 1, new_page=True)
        for reference in references:
            file.reference(reference)
    if appendix or moved:
        file.heading("Appendix", 1, new_page=True)
    for heading, section in appendix:
        file.heading(heading, 2)
        writer.write(section, level=3)
    if moved:
        file.heading("Further tables", 2)
    for table in moved:
        file.table(labels[id(table)], writer.noted(table))
    return file.save()


def _glossaries(blocks: Sequence[Block]) -> Iterator[tuple[Text, list[Block]]]:
    """Find each list whose items the page links to, with its heading and any note."""
    for n, (heading, items) in enumerate(pairwise(blocks)):
        if _has_role(heading, "heading") and isinstance(items, Items) and items.anchors:
            yield heading, [items, *(b for b in blocks[n + 2 : n + 3] if _has_role(b, "note"))]


def _without(blocks: Sequence[Block], identities: set[int]) -> Sequence[Block]:
    return [block for block in blocks if id(block) not in identities]


def _has_role(block: Block, role: str) -> TypeGuard[Text]:
    return isinstance(block, Text) and block.role == role


def _is_folded(block: Block) -> TypeGuard[ReportTable]:
    return isinstance(block, ReportTable) and block.folded


def _is_too_long(block: Block) -> bool:
    return _is_folded(block) and len(block.rows) > MOST_ROWS


def _labels(blocks: Sequence[Block], letter: str) -> dict[int, str]:
    """Number tables and figures, by each block's identity: two may be equal."""
    return {
        id(block): f"{name} {letter}{number}"
        for name, kind in (("Table", ReportTable), ("Figure", Figure))
        for number, block in enumerate((b for b in blocks if isinstance(b, kind)), 1)
    }


def _texts(blocks: Sequence[Block]) -> Iterator[str]:
    for block in blocks:
        if isinstance(block, Text):
            yield block.text
        elif isinstance(block, Items):
            yield from map(" ".join, block.items)


class _Writer:
    """Writes blocks, with a number in place of each link of the page."""

    def __init__(self, blocks: Sequence[Block], labels: dict[int, str]) -> None:
        self.file, self._labels = WordFile(labels.values()), labels
        self._by_title: dict[str, str] = {}
        self._figures: dict[str, str] = {}
        self._glossed: set[str] = set()
        for block in blocks:
            if isinstance(block, ReportTable | Figure) and id(block) in labels:
                self._by_title.setdefault(block.title, labels[id(block)])
            if isinstance(block, Figure):
                self._figures[f"figure-{block.name}"] = f" in {labels[id(block)]}"
            if isinstance(block, Items):
                self._glossed.update(block.anchors)

    def write(self, blocks: Sequence[Block], *, level: int, later: Sequence[Block] = ()) -> None:
        """Write a section, but only call out the tables that come `later`."""
        for are_numbered, run in groupby(blocks, lambda b: isinstance(b, ReportTable | Figure)):
            if are_numbered:
                self._numbered([b for b in run if isinstance(b, ReportTable | Figure)], later)
            else:
                for block in run:
                    self._prose(block, level)

    def _numbered(self, blocks: Sequence[ReportTable | Figure], later: Sequence[Block]) -> None:
        shown = [block for block in blocks if id(block) in self._labels]
        if shown:
            self.file.go_on(f"See {listing((self._labels[id(b)] for b in shown), most=100)}.")
        for block in blocks:
            if isinstance(block, ReportTable) and id(block) not in self._labels:
                place = f"{block.source}.csv" if block.source else "report.html"
                rows = words.count(len(block.rows))
                self.file.go_on(f"For “{block.title}” ({rows} rows), see {place}.")
        for block in shown:
            if isinstance(block, Figure):
                self.file.figure(self._labels[id(block)], self.noted(block))
            elif not any(block is other for other in later):
                self.file.table(self._labels[id(block)], self.noted(block))

    def noted(self, block: Numbered) -> Numbered:
        """Number the tables and figures that a note names."""
        return replace(block, note=self._pointing(block.note))

    def _prose(self, block: Block, level: int) -> None:
        if _has_role(block, "heading"):
            self.file.heading(block.text, level)
        elif isinstance(block, Text):
            self.file.paragraph("Body Text", self._pointing(block.text))
        elif isinstance(block, Items):
            for item in block.items:
                self.file.paragraph("List Bullet", self._pointing(" ".join(item).strip()))
        elif isinstance(block, Sentences):
            for start, parts in block.items:
                self.file.paragraph("Body Text", self._pointing(start + self._unlinked(parts)))

    def _unlinked(self, parts: Sequence[str | Link]) -> str:
        """Give links to figures their numbers, and take those to a glossary out of their aside."""

        def spelled(link: Link) -> str:
            glossed = link.anchor in self._glossed
            return "\0" if glossed else link.text + self._figures.get(link.anchor, "")

        text = "".join(part if isinstance(part, str) else spelled(part) for part in parts)
        return re.sub(r" \(\0\)|, \0|\0, ", "", text)

    def _pointing(self, text: str) -> str:
        """Replace the quoted title of a table or figure by its number."""
        return re.sub("“(.+?)”", lambda quoted: self._by_title.get(quoted[1], quoted[0]), text)
