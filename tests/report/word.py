"""Reading a Word file back, as python-docx sees it."""

import io

import docx
from docx.table import Table


def text_of(paragraph):
    """Unlike `paragraph.text`, this includes fields."""
    return "".join(paragraph._p.xpath(".//w:t/text()"))


def opened(content):
    return docx.Document(io.BytesIO(content))


def paragraphs(document, *styles):
    chosen = (p for p in document.paragraphs if not styles or p._p.style in styles)
    return [text_of(paragraph) for paragraph in chosen]


def tables(document):
    """Return each table's rows by its title in small letters; a row's group is under ""."""
    found, title = {}, None
    for part in document.iter_inner_content():
        if isinstance(part, Table):
            cells = (
                ["".join(c.xpath(".//w:t/text()")) for c in r.tc_lst] for r in part._tbl.tr_lst
            )
            header, group, found[title] = next(cells), None, []
            for row in cells:
                if len(row) < len(header):
                    (group,) = row
                else:
                    found[title].append({"": group} | dict(zip(header, row, strict=True)))
        else:
            title = text_of(part).lower()
    return found
