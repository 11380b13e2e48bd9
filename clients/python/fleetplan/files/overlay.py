"""Reads an overlay: part of a problem in any form, with `null` to unset and a list `set` of settings."""

import re

from fleetplan.files.document import Document
from fleetplan.files.saving import AnyPath
from fleetplan.v1 import Overlay, Problem
from fleetplan.v1.paths import by_id
from fleetplan.v1.schema import is_set, locate


class OverlayFile(Document[Problem]):
    def __init__(self, path: AnyPath) -> None:
        super().__init__(path, Problem(), takes_settings=True)

    @property
    def overlay(self) -> Overlay:
        """A message cannot hold `null`, `false` or an empty list, so those become settings."""
        cleared = [f"{by_id(self.message, path)}=null" for path in self._reading.places if self._clears(path)]
        return Overlay(problem=self.message, set=[*cleared, *(self._reading.settings or ())])

    def _clears(self, path: str) -> bool:
        if not re.fullmatch(r"problem(\.\w+(\[\d+\])?)*\.\w+", path):
            return False
        try:
            row, field = locate(self.message, path)
        except (LookupError, AttributeError):
            return False
        # A row without an id replaces what is beneath, and so has nothing to unset.
        replaces = re.search(r"\[\d+\]", by_id(self.message, path)) and not getattr(row, "id", "")
        stated = field.type == field.TYPE_BOOL or path in self._reading.emptied
        return bool(stated and not is_set(row, field) and not replaces)
