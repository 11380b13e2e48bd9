"""What a workbook's cell formats say about the values under them."""

import re
from typing import NamedTuple
from xml.etree.ElementTree import Element

from fleetplan.files.sheets.grid import MONTH

# The built-in formats that are percentages, dates or times (ECMA-376, part 1, 18.8.30).
_BUILT_IN = (
    dict.fromkeys((9, 10), "0%")
    | dict.fromkeys((14, 15, 16, 22, *range(27, 37), *range(50, 59)), "yyyy-mm-dd")
    | dict.fromkeys((18, 19, 20, 21, 45, 46, 47), "h:mm")
    | {17: "mmm-yy"}
)
_PADDING = re.compile(r"[_*].|\[[^$\]][^\]]*\]|General", re.IGNORECASE)
_LITERAL = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|([$€£¥₹₩])')


class CellStyle(NamedTuple):
    is_date: bool = False
    shown: str = ""
    is_scaled: bool = False
    is_struck: bool = False


def read_styles(root: Element) -> list[CellStyle]:
    codes = _BUILT_IN | {
        int(entry.attrib["numFmtId"]): entry.get("formatCode", "")[:255]
        for entry in root.iterfind("{*}numFmts/{*}numFmt")
    }
    struck = {
        str(index)
        for index, font in enumerate(root.iterfind("{*}fonts/{*}font"))
        for strike in font.iterfind("{*}strike")
        if strike.get("val") not in ("0", "false")
    }
    styles = []
    for entry in root.iterfind("{*}cellXfs/{*}xf"):
        style = _style_of(codes.get(int(entry.get("numFmtId", 0)), ""))
        styles.append(style._replace(is_struck=entry.get("fontId") in struck))
    return styles


def _style_of(code: str) -> CellStyle:
    positive = _PADDING.sub("", code.split(";")[0])
    bare = _LITERAL.sub("", positive).lower()
    if re.search("[dmyhs]", bare):
        return CellStyle(True, MONTH if "m" in bare and "y" in bare and "d" not in bare else "")
    if "%" in bare:
        return CellStyle(shown="%")
    shown = "".join("".join(groups) for groups in _LITERAL.findall(positive)).strip(" ()+-\xa0")
    # A format that ends in commas shows thousands or millions, so its `M` is no part of the value.
    if re.search(r"[0#],+(?![,0#])", bare):
        return CellStyle(shown="".join(re.findall(r"[$€£¥₹₩]|\b[A-Z]{3}\b", shown)), is_scaled=True)
    return CellStyle(shown=shown)
