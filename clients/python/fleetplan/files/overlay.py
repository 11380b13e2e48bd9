"""Reads an overlay: part of a problem in any form, with `null` to unset and a list `set` of settings."""

import re
from typing import Any

from fleetplan.files.document import Document
from fleetplan.files.saving import AnyPath
from fleetplan.schema.fields import is_set, locate, rule_of
from fleetplan.schema.identity import identity_of
from fleetplan.schema.paths import by_id
from fleetplan.v1 import Overlay, Problem


class OverlayFile(Document[Problem]):
    def __init__(self, path: AnyPath) -> None:
        super().__init__(path, Problem(), takes_settings=True)

    @property
    def overlay(self) -> Overlay:
        """A message cannot hold `null`, `false` or an empty list, so those become settings."""
        paths = filter(self._clears, self._reading.places)
        cleared = [f"{by_id(self.message, path, by_identity=True)}=null" for path in paths]
        return Overlay(problem=self.message, set=[*cleared, *(self._reading.settings or ())])

    def _clears(self, path: str) -> bool:
        if not re.fullmatch(r"problem(\.\w+(\[\d+\])?)*\.\w+", path):
            return False
        try:
            row, field = locate(self.message, path)
        except (LookupError, AttributeError):
            return False
        stated = field.type == field.TYPE_BOOL or path in self._reading.emptied
        if not stated or is_set(row, field) or rule_of(field).identifies:
            return False
        return not self._has_twin(row, path.rpartition(".")[0])

    def _has_twin(self, row: Any, path: str) -> bool:
        """Rows with no id that are about the same thing change no row beneath, and so unset nothing."""
        name: str = getattr(row, "id", "")
        if name or not path.endswith("]"):
            return False
        holder, field = locate(self.message, path)
        unnamed = [each for each in getattr(holder, field.name) if not getattr(each, "id", "")]
        identities = [identity_of(each, self.message.horizon) for each in unnamed]
        return identities.count(identity_of(row, self.message.horizon)) > 1
