"""A plan's assumptions, gathered so that people can read them."""

import re

from fleetplan.files.outputs.figures import grouped
from fleetplan.files.outputs.listings import Listing, counts, texts
from fleetplan.v1 import Assumption, Grade, Origin, Plan
from fleetplan.v1.words import listing, number

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?(e[-+]?[0-9]{1,2})?")


def field_of(row: Assumption) -> str:
    return row.field.rpartition(".")[2]


def value_of(row: Assumption) -> str | float:
    return float(row.value) if _NUMBER.fullmatch(row.value) else row.value


def basis_of(row: Assumption) -> str:
    """The grade of its source, or else `Default` or `Catalog`."""
    name = Grade.Name(row.source.grade) if row.source.grade else Origin.Name(row.origin)
    return name.partition("_")[2].replace("_", " ").capitalize()


def sources(plan: Plan) -> list[str]:
    """Each citation once."""
    return list(dict.fromkeys(_cited(row) for row in plan.assumptions if row.source.citation))


def catalog_values(plan: Plan) -> Listing:
    """Values of one system or model that share a source share a row. Sources count from 1 in `sources`."""
    numbers = {source: position for position, source in enumerate(sources(plan), 1)}
    rows = (row for row in plan.assumptions if row.origin != Origin.ORIGIN_DEFAULT)
    return Listing(
        [*texts("Of", "Values", "Basis"), *counts("Source")],
        [
            (
                subject,
                "; ".join(f"{field_of(row)} {_in_words(row)}" for row in alike),
                basis,
                numbers.get(source),
            )
            for (subject, basis, source), alike in grouped(
                rows, lambda row: (row.subject, basis_of(row), _cited(row))
            ).items()
        ],
    )


def defaults(plan: Plan) -> Listing:
    """Rows that take the same default share a row."""
    rows = (row for row in plan.assumptions if row.origin == Origin.ORIGIN_DEFAULT)
    return Listing(
        texts("Field", "Value", "Of"),
        [
            (*key, listing(list(dict.fromkeys(map(_subject, alike))), most=4))
            for key, alike in grouped(rows, lambda row: (field_of(row), _in_words(row))).items()
        ],
    )


def _subject(row: Assumption) -> str:
    return row.subject or row.field.rpartition(".")[0].removeprefix("problem.")


def _in_words(row: Assumption) -> str:
    value = value_of(row)
    return number(value) if isinstance(value, float) and abs(value) >= 10_000 else row.value


def _cited(row: Assumption) -> str:
    return row.source.citation + (f" ({row.source.date})" if row.source.date else "")
