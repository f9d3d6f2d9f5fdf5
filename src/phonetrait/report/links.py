"""Links from a page's text to the sections, tables, figures and features that it names."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from phonetrait.report.blocks import Block, Figure, Items, Link, ReportTable, Search

# Words in quotation marks, which may hold a quotation themselves; or a name such as call_count.
_NAMED = re.compile(r"“((?:[^“”]|“[^“”]*”)+)”|(?<![\w.])(\w[\w.-]*_[\w.-]*\w)")


class Section(Protocol):
    """A titled part of a page."""

    @property
    def anchor(self) -> str: ...  # noqa: D102
    @property
    def title(self) -> str: ...  # noqa: D102
    @property
    def blocks(self) -> Sequence[Block]: ...  # noqa: D102


@dataclass(frozen=True)
class Target:
    """Where a link leads."""

    anchor: str
    label: str = ""
    """Such as "Table 3", by which a reader finds it on paper."""

    entry: int | None = None
    """A feature's place in the dictionary."""


class Links:
    """All that can be linked to on one page. With no sections, text stays as it is."""

    def __init__(self, sections: Sequence[Section] = ()) -> None:
        self._titled: dict[str, list[tuple[int, Target]]] = defaultdict(list)
        self._features: dict[str, Target] = {}
        self._places: dict[int, int] = {}
        self._anchors: set[str] = set()
        self._sections = {section.title: Target(section.anchor) for section in sections}
        numbers: Counter[str] = Counter()
        for place, block in enumerate(b for section in sections for b in section.blocks):
            self._places[id(block)] = place
            numbers[block.kind] += 1
            if isinstance(block, ReportTable | Figure):
                number = numbers[block.kind]
                anchor = f"{block.kind}-{block.name if isinstance(block, Figure) else number}"
                target = Target(anchor, f"{block.kind.capitalize()} {number}")
                self._titled[block.title].append((place, target))
                self._anchors.add(anchor)
            elif isinstance(block, Items):
                self._anchors.update(block.anchors)
            elif isinstance(block, Search):
                self._add_features(block)

    def _add_features(self, dictionary: Search) -> None:
        columns = dictionary.first_page.columns
        for column in (n for n, one in enumerate(columns) if one.style in ("code", "prose")):
            counts = Counter(row[column] for row in dictionary.rows)
            for entry, row in enumerate(dictionary.rows):
                # A meaning that several features share does not say which one is meant.
                if counts[row[column]] == 1:
                    self._features.setdefault(row[column], Target("dictionary", entry=entry))

    def parts(self, text: str | Link, block: Block) -> Iterator[tuple[str, Target | None]]:
        """Split a block's text into runs, each with its target if it has one."""
        if isinstance(text, Link):
            yield text.text, Target(text.anchor) if text.anchor in self._anchors else None
            return
        done = 0
        for match in _NAMED.finditer(text):
            if target := self._named(match[1] or match[2], block):
                yield text[done : match.start()], None
                yield match[0], target
                done = match.end()
        yield text[done:], None

    def feature(self, cell: str) -> Target | None:
        """Return the feature that a whole cell names, perhaps after a number in brackets."""
        return self._features.get(re.sub(r"^\(\d+\) ", "", cell))

    def _named(self, name: str, block: Block) -> Target | None:
        if name in self._sections:
            return self._sections[name]
        if name in self._titled:
            # Each model has tables of the same titles, and a text means those beside it.
            here = self._places[id(block)]
            return min(self._titled[name], key=lambda one: abs(one[0] - here))[1]
        return self._features.get(name)
