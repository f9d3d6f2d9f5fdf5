"""The styles of the Word file. Lengths are in twentieths of a point, and type in half points."""


def style_id(name: str) -> str:
    """Return the name by which a document refers to a style."""
    return name.title().replace(" ", "")


def _spacing(line: int = 240, before: int = 0, after: int = 0) -> str:
    return f'<w:spacing w:before="{before}" w:after="{after}" w:line="{line}" w:lineRule="auto"/>'


def _rule(side: str) -> str:
    return f'<w:{side} w:val="single" w:sz="6" w:space="0" w:color="000000"/>'


_DOUBLE, _KEEP, _CENTRE = 480, "<w:keepNext/>", '<w:jc w:val="center"/>'
_BOLD, _ITALIC, _SMALL = "<w:b/>", "<w:i/>", '<w:sz w:val="20"/>'
_HANGING = '<w:ind w:left="720" w:hanging="360"/>'
_IN_CELL = _spacing(before=40, after=40)

_PARAGRAPHS = {
    "Body Text": (_spacing(_DOUBLE) + '<w:ind w:firstLine="720"/>', ""),
    "Title": (_spacing(_DOUBLE, before=2000) + _CENTRE, _BOLD),
    "heading 1": (_KEEP + _spacing(_DOUBLE) + _CENTRE + '<w:outlineLvl w:val="0"/>', _BOLD),
    "heading 2": (_KEEP + _spacing(_DOUBLE) + '<w:outlineLvl w:val="1"/>', _BOLD),
    "heading 3": (_KEEP + _spacing(_DOUBLE) + '<w:outlineLvl w:val="2"/>', _BOLD + _ITALIC),
    # The first numbering of python-docx's template is a bullet.
    "List Bullet": ('<w:numPr><w:numId w:val="1"/></w:numPr>' + _spacing(_DOUBLE) + _HANGING, ""),
    "Bibliography": (_spacing(_DOUBLE) + '<w:ind w:left="720" w:hanging="720"/>', ""),
    "header": ('<w:jc w:val="right"/>', ""),
    "caption": (_KEEP + _spacing(before=240, after=240), _BOLD),
    "Caption Title": (_KEEP + _spacing(after=240), _ITALIC),
    "Picture": (_KEEP, ""),
    "Note": ("<w:keepLines/>" + _spacing(before=120, after=240), _SMALL),
    "Table Text": (_IN_CELL, _SMALL),
    "Table Number": (_IN_CELL + _CENTRE, _SMALL),
}
"""The layout and the type of each kind of paragraph. Word knows the names in small letters."""

STYLES = (
    "<w:docDefaults><w:rPrDefault><w:rPr>"
    '<w:rFonts w:ascii="Times New Roman" w:hAnsi="Times New Roman" w:cs="Times New Roman"/>'
    '<w:sz w:val="24"/><w:lang w:val="en-GB"/></w:rPr></w:rPrDefault></w:docDefaults>'
    '<w:style w:type="paragraph" w:default="1" w:styleId="Normal"><w:name w:val="Normal"/>'
    "<w:qFormat/><w:pPr><w:widowControl/></w:pPr></w:style>"
    + "".join(
        f'<w:style w:type="paragraph" w:styleId="{style_id(name)}"><w:name w:val="{name}"/>'
        f'<w:basedOn w:val="Normal"/><w:qFormat/><w:pPr>{layout}</w:pPr><w:rPr>{look}</w:rPr>'
        "</w:style>"
        for name, (layout, look) in _PARAGRAPHS.items()
    )
    + f'<w:style w:type="table" w:styleId="{style_id("APA Table")}"><w:name w:val="APA Table"/>'
    f"<w:tblPr><w:tblBorders>{_rule('top')}{_rule('bottom')}</w:tblBorders><w:tblCellMar>"
    '<w:left w:w="60" w:type="dxa"/><w:right w:w="60" w:type="dxa"/></w:tblCellMar></w:tblPr>'
    f'<w:tblStylePr w:type="firstRow"><w:tcPr><w:tcBorders>{_rule("bottom")}</w:tcBorders>'
    '<w:vAlign w:val="bottom"/></w:tcPr></w:tblStylePr></w:style>'
)
