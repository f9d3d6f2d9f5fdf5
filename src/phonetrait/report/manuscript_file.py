"""A Word file with the type, tables and figures of APA 7 style."""

import io
import re
import zipfile
from collections.abc import Iterable
from typing import Any
from xml.sax.saxutils import escape, quoteattr

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches
from docx.text.paragraph import Paragraph

from phonetrait.report.blocks import Figure, ReportTable
from phonetrait.report.manuscript_styles import STYLES, style_id

WIDTH = 6.5
"""Inches between the margins."""

TALLEST = 7.2
"""Inches of a picture that leave room on its page for the title and note."""

WHOLE_TABLE = 16
"""A table of up to this many rows stays on one page."""

_TWIPS = 1440
_NOT_IN_XML = re.compile("[^\x20-\x7e\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
# Latin letters that stand for statistics. Greek ones stay upright.
_STATISTIC = r"(?<![\w'’./-])(?:[nprqtz]|M|SD|R(?=²))(?![^\W²]|[.'’/]\w)"
_MINOR_WORDS = "a an and as at but by et al for if in nor of off on or per the to up via"


class WordFile:
    """A document that grows at its end.

    Paragraphs and tables are written as XML text: python-docx's objects take ten times as long.
    """

    def __init__(self, labels: Iterable[str]) -> None:
        """Start a file in which each of these labels, such as "Table 1", is a cross-reference."""
        self._document = document = docx.Document()
        self._labels = {label: number for number, label in enumerate(labels)}
        self._open: Paragraph | None = None
        # The template's styles, metadata and preview tell of its own author and date.
        for owner in (document.part.package, document.part):
            for key, related in list(owner.rels.items()):
                if related.reltype not in _KEPT_PARTS:
                    del owner.rels[key]
        document.styles.element[:] = _parsed(STYLES)
        document.settings.element[:] = _parsed(_AS_WORD_2013)
        section = document.sections[0]
        section.left_margin = section.right_margin = Inches(1)
        section.header.paragraphs[0]._p.extend(_parsed(_field("PAGE", "1")))

    @property
    def text(self) -> str:
        """All that has been written."""
        return "".join(self._document.element.xpath("//w:t/text()"))

    def heading(self, text: str, level: int, *, new_page: bool = False) -> None:
        """Add a heading."""
        layout = "<w:pageBreakBefore/>" * new_page
        self._add(_paragraph(f"heading {level}", self._runs(_title_case(text)), layout))

    def paragraph(self, style: str, text: str) -> None:
        """Add a paragraph."""
        added = self._add(_paragraph(style, self._runs(text)))
        self._open = added if style == "Body Text" else None

    def go_on(self, sentence: str) -> None:
        """Add a sentence to the last paragraph if that is running text, or else begin one."""
        if self._open is None:
            self.paragraph("Body Text", sentence)
        else:
            self._open._p.extend(_parsed(self._runs(f" {sentence}")))

    def reference(self, marked: str) -> None:
        """Add a reference, whose italics stand between asterisks."""
        runs = (_run(part, "<w:i/>" * (n % 2)) for n, part in enumerate(marked.split("*")))
        self._add(_paragraph("Bibliography", "".join(runs)))

    def figure(self, label: str, figure: Figure) -> None:
        """Add a figure with its number, title and note."""
        self._caption(label, figure.title)
        drawing, place = figure.drawing, self._add(_paragraph("Picture", ""))
        if drawing.png:
            width = min(WIDTH, drawing.width, drawing.width * TALLEST / drawing.height)
            picture = place.add_run().add_picture(io.BytesIO(drawing.png), Inches(width))
            picture._inline.docPr.set("descr", _NOT_IN_XML.sub(" ", figure.title))
        self._note(figure.note)

    def table(self, label: str, table: ReportTable) -> None:
        """Add a table with its number, title and note. Its header row repeats on each page."""
        self._caption(label, table.title)
        widths = [round(inches * _TWIPS) for inches in _widths(table)]
        numbers = [column.style == "number" for column in table.columns]
        keep = "<w:keepNext/>"

        def row(cells: Iterable[str], kind: str = "", *, layout: str, strong: bool = False) -> str:
            written = "".join(
                f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/></w:tcPr>'
                + _paragraph(
                    "Table Number" if is_number else "Table Text",
                    self._runs(cell, "<w:b/>" * strong),
                    layout,
                )
                + "</w:tc>"
                for cell, width, is_number in zip(cells, widths, numbers, strict=True)
            )
            return f"<w:tr><w:trPr><w:cantSplit/>{kind}</w:trPr>{written}</w:tr>"

        rows = [row((column.header for column in table.columns), "<w:tblHeader/>", layout=keep)]
        for n, (cells, group) in enumerate(zip(table.rows, table.groups, strict=True)):
            if group and (not n or group != table.groups[n - 1]):
                spanner = _paragraph("Table Text", _run(group, "<w:i/>"), keep)
                across = f'<w:tcPr><w:gridSpan w:val="{len(widths)}"/></w:tcPr>'
                rows.append(f"<w:tr><w:tc>{across}{spanner}</w:tc></w:tr>")
            with_next = len(table.rows) <= WHOLE_TABLE or n == len(table.rows) - 1
            rows.append(row(cells, layout=keep * with_next, strong=table.strong[n]))
        grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
        self._add(
            f'<w:tbl><w:tblPr><w:tblStyle w:val="{style_id("APA Table")}"/>'
            f'<w:tblW w:w="{sum(widths)}" w:type="dxa"/><w:tblLayout w:type="fixed"/>'
            '<w:tblLook w:val="0020" w:firstRow="1"/></w:tblPr>'
            f"<w:tblGrid>{grid}</w:tblGrid>{''.join(rows)}</w:tbl>"
        )
        self._note(table.note)

    def save(self) -> bytes:
        """Return the file, without the time of day that a zip keeps for each member."""
        dated, undated = io.BytesIO(), io.BytesIO()
        self._document.save(dated)
        with zipfile.ZipFile(dated) as source, zipfile.ZipFile(undated, "w") as target:
            for name in source.namelist():
                packing = zipfile.ZIP_STORED if name.endswith(".png") else zipfile.ZIP_DEFLATED
                target.writestr(zipfile.ZipInfo(name), source.read(name), packing)
        return undated.getvalue()

    def _add(self, xml: str) -> Paragraph:
        (element,), self._open = _parsed(xml), None
        self._document.element.body[-1].addprevious(element)
        return Paragraph(element, self._document)

    def _caption(self, label: str, title: str) -> None:
        """Number by a field, so that Word can renumber what is left when a table is cut."""
        name, mark = label.rstrip("0123456789"), self._labels[label]
        number = _field(f"SEQ {name.replace(' ', '')} \\* ARABIC", label.removeprefix(name))
        start = f'<w:bookmarkStart w:id="{mark}" w:name="_Ref{mark}"/>'
        end = f'<w:bookmarkEnd w:id="{mark}"/>'
        self._add(_paragraph("caption", start + _run(name) + number + end))
        self._add(_paragraph("Caption Title", _run(_title_case(title))))

    def _note(self, note: str) -> None:
        runs = _run("Note.", "<w:i/>") + self._runs(f" {note.strip()}") if note else ""
        self._add(_paragraph("Note", runs))

    def _runs(self, text: str, look: str = "") -> str:
        """Set statistics in italics, and make cross-references of labels."""
        # "Table 3 of Mønsted et al." is not ours.
        parts = re.split(rf"({_STATISTIC}|(?:Table|Figure) A?\d+\b(?! of ))", text)
        return "".join(
            _field(f"REF _Ref{self._labels[part]} \\h", part)
            if n % 2 and part in self._labels
            else _run(part, look + "<w:i/>" * (n % 2 == 1 and " " not in part))
            for n, part in enumerate(parts)
            if part
        )


_KEPT_PARTS = (
    *(RELATIONSHIP_TYPE.OFFICE_DOCUMENT, RELATIONSHIP_TYPE.STYLES),
    *(RELATIONSHIP_TYPE.SETTINGS, RELATIONSHIP_TYPE.NUMBERING),
)
_AS_WORD_2013 = (
    '<w:compat><w:compatSetting w:name="compatibilityMode" '
    'w:uri="http://schemas.microsoft.com/office/word" w:val="15"/></w:compat>'
)


def _parsed(xml: str) -> list[Any]:
    return list(parse_xml(f"<w:body {nsdecls('w')}>{xml}</w:body>"))


def _paragraph(style: str, runs: str, layout: str = "") -> str:
    return f'<w:p><w:pPr><w:pStyle w:val="{style_id(style)}"/>{layout}</w:pPr>{runs}</w:p>'


def _run(text: str, look: str = "") -> str:
    """Return text as XML. All text passes here, so that none is taken for markup."""
    start = '<w:t xml:space="preserve">'
    safe = escape(_NOT_IN_XML.sub(" ", text))
    # Word always shows a soft hyphen that is not its own kind.
    safe = safe.replace("\N{SOFT HYPHEN}", f"</w:t><w:softHyphen/>{start}")
    return f"<w:r>{look and f'<w:rPr>{look}</w:rPr>'}{start}{safe}</w:t></w:r>"


def _field(instruction: str, shown: str) -> str:
    return f"<w:fldSimple w:instr={quoteattr(instruction)}>{_run(shown)}</w:fldSimple>"


def _title_case(text: str) -> str:
    """Capitalise major words. Symbols, and names such as `x_1` or `iOS`, keep their spelling."""

    def capitalised(word: re.Match[str]) -> str:
        opens = text[: word.start()].endswith(": ")
        return word[0] if word[0] in _MINOR_WORDS.split() and not opens else word[0].capitalize()

    return re.sub(r"(?<![\w'’.])[a-z]{2,}\b", capitalised, text)


def _widths(table: ReportTable) -> list[float]:
    """Share the page's width: first to each column's longest word, then to its longest cell."""

    def inches(texts: Iterable[str]) -> float:
        return 0.14 + 0.068 * min(max(map(len, texts), default=0), 60)

    least, most = [], []
    for n, column in enumerate(table.columns):
        cells = [row[n] for row in table.rows]
        unbroken = cells if column.style == "number" else " ".join(cells).split()
        longest = inches([*unbroken, *re.split("[ \N{SOFT HYPHEN}]", column.header)])
        least.append(min(longest, WIDTH / 4))
        most.append(max(least[-1], inches(cells)))
    wanted, spare = sum(most) - sum(least), WIDTH - sum(least)
    share = min(1, max(0, spare) / wanted) if wanted else 0
    widths = [low + share * (high - low) for low, high in zip(least, most, strict=True)]
    if (left := WIDTH - sum(widths)) > 0:
        return [width + left / len(widths) for width in widths]
    return [width * WIDTH / sum(widths) for width in widths]
