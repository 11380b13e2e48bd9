"""The tables of the report and the workbook, on the screen."""

from fleetplan.report.layout import table
from fleetplan.report.listings import Listing

_LONGEST_HEADING = 11


def listed(
    listing: Listing, currency: str, *, clip: bool = True, whole: int = 0, narrow: bool = False
) -> list[str]:
    """No lines if it has no rows. With `narrow`, a long heading goes on two lines."""
    if not listing.rows:
        return []
    names = [_halves(column.name) if narrow else (column.name,) for column in listing.columns]
    header = [line for line in zip(*names, strict=True) if any(line)]
    aligns = "".join(">" if column.is_number else "<" for column in listing.columns)
    return table(aligns, [*header, *listing.in_words(currency)], clip=clip, whole=whole)


def _halves(name: str) -> tuple[str, str]:
    words = name.split() if len(name) > _LONGEST_HEADING else [name]
    cuts = [(" ".join(words[:at]), " ".join(words[at:])) for at in range(len(words))]
    return min(cuts, key=lambda halves: max(map(len, halves)))
