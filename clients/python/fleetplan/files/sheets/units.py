"""Checks the unit written beside a number against its field's, and converts it."""

import re
from fractions import Fraction
from functools import lru_cache

_DOLLARS = "USD CAD AUD NZD SGD HKD TWD MXN"
_CURRENCIES = {"$": _DOLLARS, "¢": _DOLLARS, "€": "EUR", "£": "GBP", "¥": "JPY CNY", "₹": "INR", "₩": "KRW"}
_CURRENCIES |= {"us$": "USD", "c$": "CAD", "ca$": "CAD", "a$": "AUD", "s$": "SGD", "hk$": "HKD", "r$": "BRL"}
_POWERS_OF_TEN = {3: "k thousand 000", 6: "m mm mn mio million", 9: "b bn billion", 12: "t trillion"}
_MAGNITUDES = {word: 10**power for power, words in _POWERS_OF_TEN.items() for word in words.split()}
_SIZES: dict[str, dict[str, float]] = {
    "power": {"w": 0.001, "kw": 1, "mw": 1e3, "gw": 1e6},
    "energy": {"kwh": 1, "mwh": 1e3, "gwh": 1e6},
    "mass": {"g": 0.001, "kg": 1, "t tonne": 1e3, "lb": 0.45359237},
    "time": {"ms": 0.001, "s sec second": 1, "h hr hour": 3600},
    "calendar": {"m mo month": 1, "quarter": 3, "y yr year": 12},
    "bytes": {"mb": 0.001, "gb": 1, "tb": 1e3},
    "bits": {"Gb gbit": 1, "Tb tbit": 1e3},
    "token": {"tok": 1},
    "request": {"req": 1},
    "money": {"cent ct": 0.01},
    "": {"fraction ratio x": 1},
}
_WORDS = {
    word: (kind, Fraction(str(size)))
    for kind, sizes in _SIZES.items()
    for words, size in sizes.items()
    for word in words.split()
}
_WORD = re.compile(r"(?i:us|ca?|a|s|hk|r)\$|[^\W_]+|[^\s\-·*'\u2019]")
_CURRENCY_CODE = re.compile("(?!GPU|KWH|MWH)[A-Z]{3}")
# Demand is in the workload's own unit, so these say what it counts and convert nothing.
_DEMAND = ("demand", "tokens/s", "output tokens/s", "requests/s", "GPUs")
_OPENING = r"(?:\bin |units?: |[(\[])"
_SIGN = r"(?:[$€£] ?|[(\[]|(?-i:\b(?:USD|EUR|GBP)) ?)"
_SCALE = re.compile(
    rf"(?P<thousands>\b(?:thousands|000s)|{_SIGN}(?:k|'?000)|{_OPENING}'?000)\b"
    rf"|(?P<millions>\bmillions|{_SIGN}(?:mm?|mn|million))\b"
    rf"|(?P<billions>\bbillions|{_SIGN}(?:bn|billion))\b"
    rf"|(?P<megawatts>{_OPENING}MWh?)\b",
    re.IGNORECASE,
)

Dimensions = tuple[list[str], list[str]]  # A unit's numerator and denominator: (["money"], ["energy"]).


def scales_in(text: str) -> dict[str, str]:
    """Each scale that a title or a heading gives, by a name that is the same for `$M` and for `millions`."""
    return {str(match.lastgroup): match[0].strip("([") for match in _SCALE.finditer(text)}


def is_unit(text: str) -> bool:
    """Whether text starts as a unit does: `MW`, `EUR`, `per month`, `k tokens/s`."""
    word = "".join(_WORD.findall(text[:40])[:1])
    is_code = any(word in codes.split() for codes in _CURRENCIES.values())
    known = {*_WORDS, *_MAGNITUDES, *_CURRENCIES, "per", "%"}
    return is_code or not known.isdisjoint([word.lower(), word.lower().removesuffix("s")])


@lru_cache(maxsize=1024)
def scale_of(written: str, heading: str, unit: str, currency: str) -> Fraction:
    """What to multiply a number by, for the units beside and above it. Raises ValueError with a clause."""
    own, is_complete = _scale(written, unit, currency)
    above, _ = _scale(heading, unit, currency)
    # A currency sign alone says nothing of millions, or of MWh.
    if not written or (own == 1 and unit.startswith("money") and not re.search("/|per", written)):
        return above
    if above != 1 and not is_complete:
        raise ValueError("has one scale of its own and one in its heading. Write the whole unit in the cell")
    return own


def _scale(written: str, unit: str, currency: str) -> tuple[Fraction, bool]:
    """The size of what is written in the field's unit, and whether it says all that the unit does."""
    words = _WORD.findall(written)
    if words == ["%"] and unit in ("fraction", "relative demand"):
        return Fraction(1, 100), True
    wanted = [_measure(_WORD.findall(unit.replace("demand", each)), currency) for each in _DEMAND]
    readings = [(words, 1)] + [
        (words[:index] + words[index + 1 :], _MAGNITUDES[singular])
        for index, word in enumerate(words[:2])
        if (singular := word.lower().removesuffix("s")) in _MAGNITUDES and word.lower() != "ms"
    ]
    for rest, magnitude in readings:
        dimensions, size = _measure(rest, currency)
        if not rest:
            return Fraction(magnitude, 10**9 if unit == "billions" and words else 1), False
        for wanted_dimensions, wanted_size in wanted:
            if dimensions == wanted_dimensions:
                return magnitude * size / wanted_size, True
        if dimensions == (["money"], []) and unit.startswith("money"):  # `$0.09` need not say per what.
            return magnitude * size, False
    currencies = [word for word in words if word.lower() in _CURRENCIES or _CURRENCY_CODE.fullmatch(word)]
    if unit.startswith("money") and currencies and "money" not in _measure(words, currency)[0][0]:
        remedy = "Convert it, or set the currency_code of the row or the problem"
        raise ValueError(f"is not in {currency}. {remedy}")
    expected = "the workload's own unit" if unit == "demand" else unit.replace("money", currency)
    raise ValueError(f"is not in {expected}, the unit of this field. Convert it" if unit else "takes no unit")


def _measure(words: list[str], currency: str) -> tuple[Dimensions, Fraction]:
    numerator: list[str] = []
    denominator: list[str] = []
    side, size = numerator, Fraction(1)
    for word in words:
        if word.lower() in ("per", "/"):
            side = denominator
            continue
        kind, factor = _dimension_and_size(word, currency)
        side += [kind] if kind else []
        size *= factor if side is numerator else 1 / factor
    return (sorted(numerator), sorted(denominator)), size


def _dimension_and_size(word: str, currency: str) -> tuple[str, Fraction]:
    """What a word measures, and its size. An unknown word, such as `racks`, is a dimension of its own."""
    lower = word.lower()
    if lower in ("money", currency.lower()) or currency in _CURRENCIES.get(lower, "").split():
        return "money", Fraction(1, 100 if word == "¢" else 1)
    singular = lower.removesuffix("s")
    return _WORDS.get(word) or _WORDS.get(lower) or _WORDS.get(singular) or (singular, Fraction(1))
