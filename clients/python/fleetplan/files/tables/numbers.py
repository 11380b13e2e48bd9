"""Numbers as people type them: `1 234,5`, `$3.2M`, `(70%)`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

_LONGEST = 100
_PARTS = re.compile(
    r"(?P<sign>[-+]?)(?P<before>[^\d.,+-]{0,4}?) ?(?P<late_sign>-?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,]|[ '_](?=[0-9]))*)(?P<exponent>[eE][-+]?[0-9]{1,3})? ?(?P<after>\D*)"
)
_BY_DECIMAL_MARK = {
    ".": re.compile(r"([1-9]\d{0,2}([, '_]\d{3})+|[1-9]\d?(,\d\d)+,\d{3}|\d*)(\.\d*)?"),
    ",": re.compile(r"([1-9]\d{0,2}([. '_]\d{3})+|\d*)(,\d+)?"),
}
_PLAIN_MARKS = str.maketrans("\u00a0\u202f\u2009\u2019\u2212", "   '-")


def _split(text: str) -> tuple[re.Match[str], dict[str, str]] | None:
    """A number's parts, and its plain digits under each decimal mark that it could have."""
    text = text.translate(_PLAIN_MARKS)
    if text.startswith("(") and text.endswith(")"):  # An accountant's minus.
        text = "-" + text[1:-1]
    if len(text) > _LONGEST or not (parts := _PARTS.fullmatch(text)):
        return None
    digits = parts["digits"]
    readings = {
        mark: re.sub(f"[^0-9{mark}]", "", digits).replace(mark, ".")
        for mark, spelling in _BY_DECIMAL_MARK.items()
        if spelling.fullmatch(digits) and (not parts["exponent"] or mark in digits or digits.isdigit())
    }
    return (parts, readings) if readings else None


def is_number(text: str) -> bool:
    return _split(text) is not None


def is_bare(text: str) -> bool:
    """Whether text is a number with no unit."""
    return (found := _split(text)) is not None and not found[0]["before"] + found[0]["after"]


def is_ambiguous(text: str) -> bool:
    return (found := _split(text)) is not None and len(set(found[1].values())) > 1


@dataclass(frozen=True)
class Notation:
    """The decimal marks that the numbers of one sheet show beyond doubt."""

    marks: frozenset[str] = frozenset()
    comma_separated: bool = False

    @classmethod
    def of(cls, texts: Iterable[str], comma_separated: bool) -> Self:
        found = filter(None, (_split(text) for text in set(texts) if "," in text or "." in text))
        marks = frozenset(mark for _, readings in found if len(readings) == 1 for mark in readings)
        return cls(marks, comma_separated)

    def read(self, text: str) -> tuple[str, str]:
        """A number's plain digits, and the unit written around it. Raises ValueError with a clause."""
        if text.isascii() and text.isdigit() and len(text) <= _LONGEST:
            return text, ""
        if not (found := _split(text)):
            raise ValueError("is not a number. Give one, or leave the cell blank for none")
        parts, readings = found
        if len(set(readings.values())) > 1:
            readings = self._choose(parts["digits"], readings)
        elif "." not in readings and len(self.marks) > 1:
            raise ValueError("has a decimal comma, and other numbers here have a point. Keep to one")
        sign = "-" if "-" in parts["sign"] + parts["late_sign"] else ""
        digits = next(iter(readings.values())) + (parts["exponent"] or "")
        return sign + digits, f"{parts['before']} {parts['after']}".strip()

    def _choose(self, digits: str, readings: dict[str, str]) -> dict[str, str]:
        marks = self.marks or ({"."} if self.comma_separated and "." in digits else set())
        if len(marks) != 1:
            whole = re.sub("[.,]", "", digits)
            raise ValueError(
                f"could be {whole} or {int(whole) / 1000:g}, and the sheet does not show which mark is the "
                f"decimal one. Write {whole}, or {int(whole) / 1000:.4f} if the smaller is meant"
            )
        return {mark: readings[mark] for mark in marks}


POINT = Notation(frozenset("."))
