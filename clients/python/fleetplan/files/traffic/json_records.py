"""The records in a JSON file: a log's lines, or the rows in the pages that a usage API answers with."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from fleetplan.files.reading import FileError, Place
from fleetplan.files.traffic import names

Record = dict[str, str]

# Objects whose limits, prices and subtotals would pass for usage.
_SETTINGS = re.compile("model_map|parameters|headers|cost|breakdown")
_NEXT_VALUE = re.compile(r"\S|\Z")


def json_values(text: TextIO) -> Iterator[tuple[int, Any]]:
    """Each JSON value in a file, with its line. JSON Lines are read one at a time."""
    decode = json.JSONDecoder().raw_decode
    for number, line in enumerate(text, 1):
        is_whole = line.isspace() or (line.startswith("{") and line.rstrip().endswith("}"))
        part, end = line if is_whole else line + text.read(), 0
        while (start := next(_NEXT_VALUE.finditer(part, end)).start()) < len(part):
            try:
                value, end = decode(part, start)
            except (ValueError, RecursionError) as error:
                fault = "This is not the JSON of a Prometheus query, a usage report or a log."
                place = Place(row=number + getattr(error, "lineno", 1) - 1)
                raise FileError(f"{fault} Check that it was saved whole.", place) from None
            yield number if is_whole else 0, value


def json_records(values: Iterable[tuple[int, Any]], warnings: list[str]) -> Iterator[tuple[int, Record]]:
    """Each record, with its line. Adds to `warnings` if the last page says that others follow."""
    for line, value in values:
        for record in _records(value, {}):
            yield line, record
    match value[-1] if isinstance(value, list) and value else value:
        case {"has_more": True} | {"metadata": {"has_more": True}}:
            warnings.append("The report has more pages. Fetch them, and add each to the end of the file.")


def _records(value: Any, interval: Record) -> Iterator[Record]:
    """The rows in a value. Those in a bucket take its times, which are the `interval`."""
    match value:
        case list():
            for each in value:
                yield from _records(each, interval)
        case {"date": date, "breakdown": {"models": dict(models)}} if models:  # A day of LiteLLM's.
            for model, usage in models.items():
                yield flat({"date": date, "model": model, "api_key": None, "usage": usage})
        case {"data": list(rows)} | {"results": list(rows)} if "usage" not in value:
            times = flat({key: each for key, each in value.items() if names.is_time(key)})
            yield from _records(rows or ([{}] if times else []), times)
        case dict():
            yield interval | flat(value)
        case _:
            raise FileError("The JSON holds a value that is no record. Give an object for each row.")


def flat(value: dict[str, Any], prefix: str = "") -> Record:
    """An object's values as text. Those inside it are named as in `usage.prompt_tokens`."""
    record: Record = {}
    for key, each in value.items():
        if isinstance(each, dict) and not _SETTINGS.search(key):
            record |= flat(each, f"{prefix}{key}.")
        elif not isinstance(each, dict | list):
            record[prefix + key] = "" if each is None else str(each)
    return record
