"""Parses YAML, and so JSON, into a tree that knows its lines, within limits on size.

Scalars stay text. The field that receives one decides what it means, so `NO` can be a region and `1e6` a
number.
"""

import json
import re
from dataclasses import dataclass
from typing import Any

import yaml

from fleetplan.schema.words import quoted

MAX_BYTES = 4 * 2**20
MAX_DEPTH = 32
MAX_VALUES = 250_000  # Keys and values, with each alias counted at its full size.
_CHARACTERS_PER_VALUE = 100  # Longer text counts as several values, or aliases could make gigabytes of it.

_SURROGATE_PAIR = re.compile(r"(?<!\\)\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}", re.IGNORECASE)


class UnreadableError(Exception):
    def __init__(self, code: str, line: int, description: str) -> None:
        super().__init__(description)
        self.code, self.line = code, line


@dataclass(slots=True)
class Node:
    """A mapping keeps its keys and values in turn in `items`, so that duplicate keys can be reported."""

    line: int
    text: str | None = None  # None for null, and for lists and mappings.
    items: "list[Node] | None" = None
    is_mapping: bool = False
    columns: tuple[int, int] = (0, 0)  # Where a scalar starts and ends on its line.
    size: int = 1
    depth: int = 0

    @property
    def is_null(self) -> bool:
        return self.text is None and self.items is None

    @property
    def is_blank(self) -> bool:
        """Nothing at all was written, as opposed to `null`."""
        return self.is_null and self.columns[0] == self.columns[1]

    @property
    def is_bare(self) -> bool:
        """Its text was written without quotes."""
        return self.columns[1] - self.columns[0] == len(self.text or "")


def parse(data: bytes) -> Node:
    if len(data) > MAX_BYTES:
        raise UnreadableError(
            "TOO_LARGE", 0, f"The file is larger than {MAX_BYTES // 2**20} MiB. Merge rows that are alike."
        )
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UnreadableError(
            "BAD_FILE", line, "The file is not UTF-8 text. Save it as YAML or JSON, in UTF-8."
        ) from None
    # Nearly every value brings one of these marks. Counting them refuses a large file without parsing it.
    if sum(map(text.count, (",", ":", "- "))) > MAX_VALUES:
        raise UnreadableError(
            "TOO_LARGE", 0, f"The file has over {MAX_VALUES:,} values. Merge rows that are alike."
        )
    if text.lstrip().startswith("{"):  # JSON escapes an emoji as two halves, which YAML refuses.
        text = _SURROGATE_PAIR.sub(lambda pair: json.loads(f'"{pair[0]}"'), text)
    try:
        root = _build(yaml.parse(text, yaml.CSafeLoader))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 0
        opened = f", {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
        remedy = "Check the indentation (spaces, not tabs), brackets and quotes."
        raise UnreadableError(
            "BAD_FILE", line, f"Not valid YAML or JSON: {error.problem}{opened}. {remedy}"
        ) from None
    except yaml.YAMLError:
        raise UnreadableError(
            "BAD_FILE", 0, "The file holds control characters. Save it as YAML or JSON text."
        ) from None
    if root is None or root.is_null:
        raise UnreadableError(
            "BAD_FILE", 0, "The file is empty. `fleetplan init` writes a problem to start from."
        )
    return root


def _build(events: Any) -> Node | None:
    roots: list[Node] = []
    anchors: dict[str, Node] = {}
    # Each list or mapping still open, its anchor, and the count of values when it began.
    unfinished: list[tuple[Node, str | None, int]] = []
    siblings, values = roots, 0
    for event in events:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.ScalarEvent):
            null = not event.style and event.value in ("", "~", "null", "Null", "NULL")
            size = 1 + len(event.value) // _CHARACTERS_PER_VALUE
            node, anchor = Node(line, None if null else event.value, size=size), event.anchor
            node.columns = event.start_mark.column, event.end_mark.column  # type: ignore[union-attr]
            values += size
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise UnreadableError(
                    "BAD_FILE",
                    line,
                    f"The alias {quoted(str(event.anchor))} has no finished anchor above it. Add one.",
                )
            node, anchor = anchors[event.anchor], None
            values += node.size
        elif isinstance(event, yaml.CollectionStartEvent):
            siblings = []
            node = Node(line, items=siblings, is_mapping=isinstance(event, yaml.MappingStartEvent))
            unfinished.append((node, event.anchor, values))
            values += 1
            _check(event, line, values, len(unfinished))
            continue
        elif isinstance(event, yaml.CollectionEndEvent):
            node, anchor, before = unfinished.pop()
            node.size, node.depth = values - before, 1 + max((item.depth for item in siblings), default=0)
            siblings = roots if not unfinished else unfinished[-1][0].items  # type: ignore[assignment]
        else:
            continue
        _check(event, line, values, len(unfinished) + node.depth)
        siblings.append(node)
        if anchor:
            anchors[anchor] = node
        if len(roots) > 1 and not roots[-1].is_null:
            raise UnreadableError(
                "BAD_FILE", node.line, "A second document starts here. Keep one in each file."
            )
    return roots[0] if roots else None


def _check(event: Any, line: int, values: int, depth: int) -> None:
    if values > MAX_VALUES:
        raise UnreadableError(
            "TOO_LARGE",
            line,
            f"The file passes {MAX_VALUES:,} values here, with aliases expanded. Merge rows that are alike.",
        )
    if depth > MAX_DEPTH:
        raise UnreadableError(
            "TOO_LARGE", line, f"Nesting passes {MAX_DEPTH} levels here. No problem needs more than six."
        )
    if (tag := getattr(event, "tag", None)) and tag.startswith("!"):
        raise UnreadableError(
            "BAD_FILE", line, f"The tag {quoted(tag)} is not supported. Write the value itself."
        )
