"""Reads an overlay: part of a problem in any form, with `null` to unset and a list `set` of settings."""

import re
from typing import Any

from fleetplan.files.document import Document
from fleetplan.files.saving import AnyPath
from fleetplan.schema.fields import is_set, locate, rule_of
from fleetplan.schema.identity import identity_of
from fleetplan.schema.paths import by_id
from fleetplan.v1 import Catalog, Overlay, Problem


class OverlayFile(Document[Problem]):
    def __init__(self, path: AnyPath, *beside: Problem | Catalog) -> None:
        super().__init__(path, Problem(), is_overlay=True, beside=beside)

    @property
    def overlay(self) -> Overlay:
        """What the file says. A message cannot hold `null`, `false` or `[]`, so those become settings."""
        paths = filter(self._clears, self._reading.places)
        cleared = [f"{by_id(self.message, path, by_identity=True)}=null" for path in paths]
        return Overlay(problem=self.message, set=[*cleared, *self._reading.settings])

    def _clears(self, path: str) -> bool:
        """Whether the file unsets the field at this path."""
        if not re.fullmatch(r"problem(\.\w+(\[\d+\])?)*\.\w+", path):
            return False
        try:
            row, field = locate(self.message, path)
        except (LookupError, AttributeError):
            return False
        stated = field.type == field.TYPE_BOOL or path in self._reading.emptied
        if not stated or is_set(row, field) or rule_of(field).identifies:
            return False
        return not self._shares_identity(row, path.rpartition(".")[0])

    def _shares_identity(self, row: Any, path: str) -> bool:
        """Whether a row has no id, and another has its identity. Such rows change nothing in the base."""
        if getattr(row, "id", "") or not path.endswith("]"):
            return False
        parent, field = locate(self.message, path)
        unnamed = [each for each in getattr(parent, field.name) if not getattr(each, "id", "")]
        identities = [identity_of(each, self.message.horizon) for each in unnamed]
        return identities.count(identity_of(row, self.message.horizon)) > 1
