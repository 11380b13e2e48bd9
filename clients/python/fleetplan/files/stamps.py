"""Stamps, which record what fleetplan wrote, so that it can tell its own unchanged outputs from other files.

A stamp is a small JSON file: `.NAME.fleetplan` beside a file, or `.fleetplan` inside a folder of CSV files.
It gives each file's kind and SHA-256 by its name. The outputs themselves hold no mark.
"""

import hashlib
import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Literal, Self

Kind = Literal["plan", "problem", "starter problem", "model", "comparison", "mapping"]

_ENDING = ".fleetplan"


class Stamp:
    def __init__(self, path: Path) -> None:
        self.path, self._entries = path, _entries_in(path)

    @classmethod
    def of_file(cls, file: Path) -> Self:
        return cls(file.with_name(f".{file.name}{_ENDING}"))

    @classmethod
    def of_folder(cls, folder: Path) -> Self:
        return cls(folder / _ENDING)

    def objection(self, file: Path, kind: Kind) -> str:
        """Why an output of this kind should not replace the file, as a clause. Empty if nothing is lost."""
        if not file.is_file() or not file.stat().st_size:
            return ""
        if (entry := self._entries.get(file.name)) is None:
            return "exists, and has no stamp to show that fleetplan wrote it"
        with file.open("rb") as content:
            if hashlib.file_digest(content, "sha256").hexdigest() != entry["sha256"]:
                return "was changed after fleetplan wrote it"
        return "" if entry["kind"] == kind else f"holds a {entry['kind']}, and not a {kind}"

    def renewed(self, files: Mapping[str, bytes], kind: Kind, removed: Collection[str] = ()) -> bytes:
        """The stamp's content once these files are written, and those are removed."""
        entries = {name: entry for name, entry in self._entries.items() if name not in removed}
        for name, content in files.items():
            entries[name] = {"kind": kind, "sha256": hashlib.sha256(content).hexdigest()}
        return (json.dumps(entries, indent=1, sort_keys=True) + "\n").encode()


def _entries_in(path: Path) -> dict[str, dict[str, str]]:
    """A stamp's entries by file name. One that is missing or damaged has none."""
    try:
        entries = json.loads(path.read_bytes()) if path.is_file() else {}
        return {name: {"kind": row["kind"], "sha256": row["sha256"]} for name, row in entries.items()}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}
