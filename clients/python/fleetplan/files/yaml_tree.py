"""Parses YAML, and so JSON, into a tree that knows its lines, within limits on size.

Scalars stay text. The field that receives one decides what it means, so `NO` can be a region and `1e6` a
number.
"""

import json
import re
from dataclasses import dataclass
from typing import Any

import yaml

from fleetplan.files.reading import FileError, Place
from fleetplan.schema.words import quoted

MAX_BYTES = 4 * 2**20
MAX_DEPTH = 32
MAX_VALUES = 250_000  # Keys and values, with each alias counted at its full size.
_CHARACTERS_PER_VALUE = 100  # Longer text counts as several values, or aliases could make gigabytes of it.
_MERGE = "Merge rows that are alike."

_SURROGATE_PAIR = re.compile(r"(?<!\\)\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}", re.IGNORECASE)


@dataclass(slots=True)
class YamlNode:
    """A scalar, a list or a mapping. A mapping's keys and values alternate in `items`, repeats and all."""

    line: int
    text: str | None = None  # None for null, and for lists and mappings.
    items: "list[YamlNode] | None" = None
    is_mapping: bool = False
    columns: tuple[int, int] = (0, 0)  # Where a scalar starts and ends on its line.
    size: int = 1  # The values that it holds, as MAX_VALUES counts them.
    depth: int = 0

    @property
    def is_null(self) -> bool:
        return self.text is None and self.items is None

    @property
    def is_blank(self) -> bool:
        """Whether nothing at all was written, as opposed to `null`."""
        return self.is_null and self.columns[0] == self.columns[1]

    @property
    def is_unquoted(self) -> bool:
        """Whether the text was written without quotes."""
        return self.columns[1] - self.columns[0] == len(self.text or "")


def parse(data: bytes) -> YamlNode | None:
    """The file's one document, or None if it is empty. Raises FileError."""
    text = _decoded(data)
    if text.lstrip().startswith("{"):  # JSON escapes an emoji as two halves, which YAML refuses.
        text = _SURROGATE_PAIR.sub(lambda pair: json.loads(f'"{pair[0]}"'), text)
    try:
        return _build(yaml.parse(text, yaml.CSafeLoader))
    except yaml.MarkedYAMLError as error:
        place = Place(row=error.problem_mark.line + 1 if error.problem_mark else 0)
        opened = f", {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
        remedy = "Check the indentation (spaces, not tabs), brackets and quotes."
        raise FileError(f"Not valid YAML or JSON: {error.problem}{opened}. {remedy}", place) from None
    except yaml.YAMLError:
        raise FileError("The file holds control characters. Save it as YAML or JSON text.") from None


def _decoded(data: bytes) -> str:
    if len(data) > MAX_BYTES:
        raise FileError(f"The file is larger than {MAX_BYTES // 2**20} MiB. {_MERGE}", code="TOO_LARGE")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        place = Place(row=data.count(b"\n", 0, error.start) + 1)
        raise FileError("The file is not UTF-8 text. Save it as YAML or JSON, in UTF-8.", place) from None
    # Nearly every value brings one of these marks. Counting them refuses a large file without parsing it.
    if sum(map(text.count, (",", ":", "- "))) > MAX_VALUES:
        raise FileError(f"The file has over {MAX_VALUES:,} values. {_MERGE}", code="TOO_LARGE")
    return text


def _build(events: Any) -> YamlNode | None:
    roots: list[YamlNode] = []
    anchors: dict[str, YamlNode] = {}
    # Each list or mapping still open, its anchor, and the count of values when it began.
    unfinished: list[tuple[YamlNode, str | None, int]] = []
    siblings, values = roots, 0
    for event in events:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.ScalarEvent):
            null = not event.style and event.value in ("", "~", "null", "Null", "NULL")
            size = 1 + len(event.value) // _CHARACTERS_PER_VALUE
            node = YamlNode(line, None if null else event.value, size=size)
            anchor = event.anchor
            node.columns = event.start_mark.column, event.end_mark.column  # type: ignore[union-attr]
            values += size
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                fault = f"The alias {quoted(str(event.anchor))} has no finished anchor above it."
                raise FileError(f"{fault} Add one.", Place(row=line))
            node, anchor = anchors[event.anchor], None
            values += node.size
        elif isinstance(event, yaml.CollectionStartEvent):
            siblings = []
            node = YamlNode(line, items=siblings, is_mapping=isinstance(event, yaml.MappingStartEvent))
            unfinished.append((node, event.anchor, values))
            values += 1
            _check_limits(event, line, values, len(unfinished))
            continue
        elif isinstance(event, yaml.CollectionEndEvent):
            node, anchor, before = unfinished.pop()
            node.size, node.depth = values - before, 1 + max((item.depth for item in siblings), default=0)
            siblings = roots if not unfinished else unfinished[-1][0].items  # type: ignore[assignment]
        else:
            continue
        _check_limits(event, line, values, len(unfinished) + node.depth)
        siblings.append(node)
        if anchor:
            anchors[anchor] = node
        if len(roots) > 1 and not roots[-1].is_null:
            raise FileError("A second document starts here. Keep one in each file.", Place(row=node.line))
    return roots[0] if roots and not roots[0].is_null else None


def _check_limits(event: Any, line: int, values: int, depth: int) -> None:
    if values > MAX_VALUES:
        description = f"The file passes {MAX_VALUES:,} values here, with aliases expanded. {_MERGE}"
        raise FileError(description, Place(row=line), "TOO_LARGE")
    if depth > MAX_DEPTH:
        description = f"Nesting passes {MAX_DEPTH} levels here. No problem needs more than six."
        raise FileError(description, Place(row=line), "TOO_LARGE")
    if (tag := getattr(event, "tag", None)) and tag.startswith("!"):
        raise FileError(f"The tag {quoted(tag)} is not supported. Write the value itself.", Place(row=line))
