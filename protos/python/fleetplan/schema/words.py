"""Numbers and lists as a buyer would write them."""

import difflib
import re
from collections.abc import Iterable, Sequence

# Every control character but the tab and the line feed. The spelling is valid inside JSON's strings too.
_ESCAPES = {code: f"\\u{code:04x}" for code in (*range(0x20), *range(0x7F, 0xA0)) if chr(code) not in "\t\n"}


def escaped(text: str) -> str:
    """The text with its control characters spelt out."""
    return text.translate(_ESCAPES)


def number(value: float) -> str:
    """A quantity with thousands separators, and no more decimals than matter."""
    if value and not 0.01 <= abs(value) < 1e15:
        return f"{value:.3g}"
    decimals = 0 if abs(value) >= 10_000 else 2 if abs(value) >= 1 else 3
    text = f"{value + 0.0:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def money(amount: float, currency: str, *, exact: bool = False, always_cents: bool = False) -> str:
    """An amount as `$3.25M`, or with `exact` as `$3,250,000`."""
    size = abs(amount)
    if size >= 1e6 and not exact:
        text = f"{size / 1e9:,.2f}B" if round(size, -4) >= 1e9 else f"{size / 1e6:.2f}M"
    else:
        text = f"{size:,.2f}" if exact or size < 1000 else f"{size:,.0f}"
    sign = "-" if amount < 0 else ""
    return sign + _symbol(currency) + (text if always_cents else text.removesuffix(".00"))


def price(amount: float, currency: str) -> str:
    """A price with all its digits, as `$0.077` or `$4,875,000`."""
    if amount == round(amount, 2):
        return money(amount, currency, exact=True)
    return f"{_symbol(currency)}{amount:,.10f}".rstrip("0")


def _symbol(currency: str) -> str:
    return "$" if currency == "USD" else f"{currency} "


def count(amount: float, noun: str) -> str:
    """An amount with its noun: `1 rack`, `2 racks`."""
    return f"{number(amount)} {noun}{'' if amount == 1 else 's'}"


def listing(items: Sequence[str], *, most: int = 6, joiner: str = "and") -> str:
    """Items in a sentence, as `a, b and c`, cut short after `most` of them."""
    shown = [*items[:most], f"{len(items) - most} more"] if len(items) > most else list(items)
    *others, last = shown or [""]
    return f" {joiner} ".join(part for part in (", ".join(others), last) if part)


def quoted(text: str) -> str:
    """A user's text, made short and safe to print."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` is most likely a misspelling of.

    Another model number is another thing: `gh200` is no slip for `h200`, nor `hall-3` for `hall-2`.
    Nor is a maximum any slip for a minimum.
    """
    word = word[:100].lower()
    numbers = _model_numbers(word)
    opposite = {"max_": "min_", "min_": "max_"}.get(word[:4])
    by_lower = {choice.lower(): choice for choice in choices if choice[:4] != opposite}
    matches = difflib.get_close_matches(word, by_lower, n=10, cutoff=0.8 if numbers else 0.6)
    return next((by_lower[match] for match in matches if _model_numbers(match) == numbers), None)


def _model_numbers(name: str) -> list[str]:
    return re.findall(r"[a-z]{0,2}\d+", re.sub(r"[\s_-]", "", name))


def suggest(word: str, choices: Sequence[str]) -> str:
    """A remedy for an unknown word: `Did you mean ...?`, or else the choices."""
    if match := nearest(word, choices):
        return f"Did you mean {quoted(match)}?"
    return f"Use {listing(choices, most=8, joiner='or')}." if choices else "None is defined."


def percent(share: float) -> str:
    """A share as `35%`, `2.5%` or `0.04%`."""
    value = 100 * share
    if 99.5 <= value < 99.995:  # It is not all, and must not read so.
        return f"{value:.2f}".rstrip("0") + "%"
    if value >= 10 or not value:
        return f"{value:.0f}%"
    return f"{value:.2g}%" if value >= 0.01 else "under 0.01%"
