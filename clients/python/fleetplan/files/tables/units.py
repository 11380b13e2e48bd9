"""Units as people write them: `$M`, `B tokens/day`, `EUR per kW-month`, or somewhere in a title."""

import re
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

DAY = 86_400
MONTH = 730 * 3600  # As the plan counts it.
_DOLLARS = "USD CAD AUD NZD SGD HKD TWD MXN"
CURRENCIES = {"$": _DOLLARS, "€": "EUR", "£": "GBP", "¥": "JPY CNY", "₹": "INR", "₩": "KRW", "us$": "USD"}
CURRENCIES |= {"c$": "CAD", "ca$": "CAD", "a$": "AUD", "s$": "SGD", "hk$": "HKD", "r$": "BRL"}
_CODES = f"{' '.join(CURRENCIES.values())} CHF SEK NOK DKK PLN AED SAR".lower().split()
_POWERS = {3: "k thousand 000", 6: "m mm mn mio mil million", 9: "b bn bil billion", 12: "t tn tri trillion"}
_SCALES = {word: 10**power for power, words in _POWERS.items() for word in words.split()}
# For each kind of thing that is measured, the size of each word for it.
_SIZES: dict[str, dict[str, float]] = {
    "power": {"w watt": 0.001, "kw kilowatt": 1, "mw megawatt": 1e3, "gw gigawatt": 1e6},
    "energy": {"kwh": 1, "mwh": 1e3, "gwh": 1e6},
    "mass": {"g": 0.001, "kg": 1, "tonne": 1e3, "lb": 0.45359237},
    "time": {
        "ms milli millisecond": 0.001,
        "s sec second": 1,
        "min minute": 60,
        "h hr hour": 3600,
        "d day": DAY,
    }
    | {"wk week": 7 * DAY, "mo mth month": MONTH, "qtr quarter": 3 * MONTH, "y yr year annum": 12 * MONTH},
    "bytes": {"mb": 0.001, "gb": 1, "tb": 1e3},
    "bits": {"Gb gbit": 1, "Tb tbit": 1e3},
    "token": {"tok token": 1},
    "input token": {"inputtoken": 1},
    "total token": {"totaltoken": 1},
    "request": {"req request query queries call": 1},
    "gpu": {"gpu": 1},
    "unit": {"unit server node": 1},
    "money": {"money": 1, "cent ct ¢": 0.01},
    "ratio": {"fraction ratio factor x \u00d7": 1, "% percent pct": 0.01},
}
_ADVERBS = {"hourly": "hour", "daily": "day", "weekly": "week", "monthly": "month", "quarterly": "quarter"}
_ADVERBS |= {"yearly": "year", "annual": "year", "annually": "year"}
_RATES = {"s": "s", "m": "min", "h": "h", "d": "d"}
# Spellings that are rewritten before a unit is split into words.
_SPELLINGS = [
    (r"\b([rqt])p([smhd])\b", lambda m: f"{'tok' if m[1] in 'tT' else 'req'}/{_RATES[m[2].lower()]}"),
    (r"\b(?:reqps|(?:ops|c)/s)\b", "req/s"),  # These two are Grafana's.
    (r"\b(?:req|ops|c)/m(?:in)?\b", "req/min"),
    (r"\bc/kwh", "cent/kwh"),
    (r"\bp\.a\.?|\b(?:an?|each|every) (?=(second|minute|hour|day|week|month|quarter|year)\b)", "/"),
    (r"/$", "/year"),
    (r"\b(k|m|b|bn)(tok|usd|eur|gbp)|\b(usd|eur|gbp)(k|mn?|mm|bn)\b", r"\1 \2\3 \4"),
    (r"co[2₂](e|eq)?\b|\b(output|completion|generated) (?=tok)", " "),
    (r"\b(?:input|prompt) tok(en)?s?\b", "inputtoken"),
    (r"\btotal tok(en)?s?\b", "totaltoken"),
    (r"\b1 ?(?=[km]\b)|\b1,?(?=000s?\b)", ""),
]
# Phrases that say, from anywhere in a text, which tokens it counts.
_KINDS_OF_TOKEN = {
    re.compile(
        r"\b(in|input|prompt)s? ?(\+|&|and|plus) ?(out|output|completion)s?\b"
        r"|\bincl\w*\.? (input|prompt)s?\b",
        re.I,
    ): "totaltoken",
    re.compile(r"\((input|prompt)s?( only)?\)", re.I): "inputtoken",
}
_TOKENS = re.compile(r"\b(total )?tok(en)?s?\b", re.IGNORECASE)
_WORD = re.compile(r"(?i:\b(?:us|ca?|a|s|hk|r))\$|[^\W_]+|[^\s\-·*'\u2019_.,:]")
_FILLERS = ("of", "in", "avg", "average", "mean", "(", ")", "[", "]")


class UnitWord(NamedTuple):
    """What a word measures, and its size. An unknown word, such as `racks`, is a kind of its own."""

    kind: str
    size: Fraction = Fraction(1)


_MEASURES = {
    word: UnitWord(kind, Fraction(str(size)))
    for kind, sizes in _SIZES.items()
    for words, size in sizes.items()
    for word in words.split()
}


class Unit(NamedTuple):
    """A unit, or the part of one that is written in one place. Times are in seconds."""

    text: str = ""
    scale: Fraction = Fraction(1)  # Thousands, millions and the like.
    counts: tuple[UnitWord, ...] = ()  # What stands before any `per`.
    per: tuple[UnitWord, ...] = ()
    currency: str = ""  # The sign or the code, as it was written.

    @property
    def counted(self) -> str:
        """The kind of thing that it counts, such as `token`, `request`, `gpu` or `money`, if it says."""
        return " ".join(sorted(measure.kind for measure in self.counts if measure.kind != "time"))

    @property
    def seconds(self) -> Fraction | None:
        """The time that it is a rate over, if any: 86,400 for `tokens/day`."""
        return next((measure.size for measure in self.per if measure.kind == "time"), None)

    def under(self, outer: "Unit") -> "Unit":
        """This unit, completed by that of its heading or title. Raises ValueError with a clause."""
        if not outer.text or not self.text:
            return self if self.text else outer
        is_unspecific = self.counted == "token" and not re.search("out|complet|generat", self.text.lower())
        if is_unspecific and outer.counted in ("total token", "input token"):
            return self._replace(counts=outer.counts).under(outer)
        if self.counts and outer.counts and self.counted != outer.counted:
            return self if self.per or not outer.seconds else self._replace(per=outer.per)
        # A currency sign alone says nothing of millions, where `kW` does say that it is not `MW`.
        is_whole = self.counts and outer.counts and (self.scale != 1 or self.per or not self.currency)
        if not is_whole and self.scale != 1 and outer.scale not in (1, self.scale):
            raise ValueError("has one scale of its own and one in its heading. Write the whole unit once")
        scale = self.scale if is_whole or self.scale != 1 else outer.scale
        counts, per = self.counts or outer.counts, self.per or outer.per
        return Unit(f"{self.text}, {outer.text}", scale, counts, per, self.currency or outer.currency)


def _words(text: str) -> list[str]:
    for phrase, kind in _KINDS_OF_TOKEN.items():
        if phrase.search(text):
            text = phrase.sub(" ", text)
            text = _TOKENS.sub(kind, text) if _TOKENS.search(text) else f"{kind} {text}"
    for spelling, plain in _SPELLINGS:
        text = re.sub(spelling, plain, text, flags=re.IGNORECASE)  # type: ignore[call-overload]
    return ["/" if word.lower() == "per" else word for word in _WORD.findall(text)]


def _scale(word: str) -> int | None:
    return None if word.lower() == "ms" else _SCALES.get(word.lower().removesuffix("s"))


def _measure(word: str) -> UnitWord | None:
    lower = word.lower()
    if lower in CURRENCIES or lower in _CODES:
        return UnitWord("money")
    return _MEASURES.get(word) or _MEASURES.get(lower) or _MEASURES.get(lower.removesuffix("s"))


@lru_cache(maxsize=4096)
def read_unit(text: str, expected: str = "") -> Unit:
    """Text that is all unit. The `expected` unit tells whether a last `m` is months, and a `t` tonnes."""
    words = [word for word in _words(text[:100]) if word.lower() not in _FILLERS]
    counts: list[UnitWord] = []
    per: list[UnitWord] = []
    side, scale, currency = counts, Fraction(1), ""
    for word, following in zip(words, [*words[1:], "/"], strict=False):
        lower = word.lower()
        if (
            following == "/"
            and lower == "m"
            and "month" in expected
            and (side is per or expected == "months")
        ):
            lower = "month"
        if following == "/" and lower == "t" and re.search("tonne|kg", expected):
            lower = "tonne"
        if word == "/":
            side = per
        elif lower in _ADVERBS:
            per.append(_MEASURES[_ADVERBS[lower]])
        elif (size := _scale(lower)) and side is counts:
            scale *= size
        elif size and following != "/":
            per.append(UnitWord("ratio", Fraction(size)))
        else:
            is_code = expected.startswith("money") and side is counts and re.fullmatch("[A-Z]{3}", word)
            measure = _measure(word) or _measure(lower) or UnitWord("money" if is_code else lower.rstrip("s"))
            side.append(measure)
            currency = word if measure == UnitWord("money") and lower != "money" else currency
    return Unit(text, scale, tuple(counts), tuple(per), currency)


def is_unit(text: str) -> bool:
    """Whether text starts as a unit does: `MW`, `EUR`, `per month`, `k tokens/s`."""
    word = "".join(_words(text[:40])[:1])
    return word == "/" or bool(_scale(word) or _measure(word))


def is_all_unit(text: str) -> bool:
    """Whether every word of the text is one of a unit, as is not so of `per Treasury`."""
    unit = read_unit(text)
    return is_unit(text) and all(word.kind in _SIZES for word in (*unit.counts, *unit.per))


_AMOUNT = re.compile(
    r"[$€£] ?[1-9][\d.,]*( ?(k|m|bn?|[mb]illion)\b)?|\b\d[\d.,]* ?(%|[kMG]W\b)|\ba million", re.IGNORECASE
)
_NAMED_KINDS = ("power", "energy", "token", "input token", "total token", "request", "money")
_LAYOUT = re.compile(r"(workload|service|product|site|hall|region|model|team|period|scenario)s?", re.I)


@lru_cache(maxsize=4096)
def unit_in(prose: str, expected: str = "") -> Unit:
    """The unit that a title or a heading states among other words, as in `Avg requests per day (000s)`.

    A word such as `weeks` or `%` counts only if the `expected` unit is of its kind.
    """
    words = _words(_AMOUNT.sub(" ", re.sub("(?<=[a-z]{2})(?=[A-Z][a-z])", " ", prose[:600])))
    kinds = (*_NAMED_KINDS, *(word.kind for word in read_unit(expected).counts))

    def is_noun(word: str) -> bool:
        return _kind(word) in kinds and word.lower() != "min" and (len(word) > 1 or not word.isalpha())

    top: dict[object, str] = {}  # By what each word means, so that one said twice counts once.
    bottom: dict[object, str] = {}
    last = None  # The part that the word before went to.
    for index, word in enumerate(words):
        before = words[index - 1] if index else ""
        after = "".join(words[index + 1 : index + 2])
        lower, meaning = word.lower(), _scale(word) or _measure(word) or word
        is_alone = before in ("(", "[") and after in (")", "]", "/")
        if word == "/":
            continue
        if before == "/":
            is_plain = _kind(word) and len(word) > 1
            last = bottom if (last is not None or is_plain) and not _LAYOUT.fullmatch(word) else None
        elif last is bottom and (_scale(before) or (_kind(word) == "time" != _kind(before))):
            last = bottom  # As in `per 1M tokens` and `per kW-month`.
        elif is_noun(word) or (is_alone and (word == "%" or _kind(word) in kinds)):
            last = top
        elif _scale(word):
            is_sure = len(word) > 3 or is_alone or (word == "000" and not before.isdigit())
            last = top if is_sure or is_noun(before) or is_noun(after) else None
        elif lower in _ADVERBS and (
            lower in ("hourly", "daily", "weekly") or _counts_next(words[index + 1 :])
        ):
            last, word, meaning = bottom, _ADVERBS[lower], _MEASURES[_ADVERBS[lower]]
        else:  # An amount, as in `assumes 50 requests a day`, is kept so that the unit fits no field.
            last = top if word.isdigit() and len(word) != 4 and (_scale(after) or is_noun(after)) else None
        if last is not None:
            last.setdefault(meaning, word)
    counts = " ".join(sorted(top.values(), key=lambda word: not _scale(word)))
    counts = counts.replace("totaltoken", "total tokens").replace("inputtoken", "input tokens")
    return read_unit(f"{counts}/{' '.join(bottom.values())}".removesuffix("/"), expected)


def _kind(word: str) -> str:
    return measure.kind if (measure := _measure(word)) else ""


def _counts_next(words: list[str]) -> bool:
    """Whether these words start with what is counted: `monthly tokens` is a rate, `monthly forecast` none."""
    return bool(
        re.match(r"(\w+token|tokens|requests|queries|(token|request) volume)", " ".join(words).lower())
    )
