"""Colours and hatches. A system looks the same in every chart, and each look differs in grey too."""

from collections import Counter
from dataclasses import dataclass, replace

from fleetplan.report.facts.figures import Supply
from fleetplan.v1 import Plan

INK, MUTED, RULE, WASH, ALERT = "#14263c", "#5b6777", "#d5dae1", "#f2f4f7", "#b3261e"


@dataclass(frozen=True)
class Look:
    """A bar, or a line that is `dashed` or not. `hatch` is in matplotlib's notation."""

    colour: str
    hatch: str = ""
    pale: bool = False
    dashed: bool = False

    @property
    def fill(self) -> str:
        if not self.pale:
            return self.colour
        return "#" + "".join(
            f"{round(255 - 0.2 * (255 - part)):02x}" for part in bytes.fromhex(self.colour[1:])
        )

    @property
    def stroke(self) -> str:
        """The colour of the hatch."""
        return self.colour if self.pale else "#ffffff"


# Okabe and Ito's colours, which colour-blind readers can tell apart, less their yellow and black.
_SYSTEMS = (
    Look("#0072b2"),
    Look("#e69f00", "///"),
    Look("#009e73", "..."),
    Look("#cc79a7", "\\\\\\"),
    Look("#56b4e9", "xxx"),
    Look("#d55e00", "---"),
    Look("#6a4c93", "|||"),
)
_OTHERS = "other systems"
_OTHERS_LOOK = Look("#7a7a7a", "+++")

# What is not a system is drawn in greys, so that a colour always means a system.
DARK, MID, LIGHT = Look("#33445a"), Look("#8f9bab", "///"), Look("#8f9bab", pale=True)
CROSSED = Look("#5b6777", "xxx", pale=True)
DOTTED = Look("#5b6777", "...", pale=True)
LINE, DASHED, LIMIT = Look(INK), Look(INK, dashed=True), Look(ALERT, dashed=True)


class Palette:
    """Past the number of looks that can be told apart, the systems that a plan uses least share one."""

    def __init__(self, plan: Plan) -> None:
        gpus: Counter[str] = Counter()
        for table in (plan.placements or plan.orders, plan.rentals):
            for row in table:
                gpus[row.system] += row.gpus
        chief = sorted(system for system, _ in gpus.most_common(len(_SYSTEMS)))
        self._looks = dict(zip(chief, _SYSTEMS, strict=False))

    def shown_as(self, supply: Supply) -> Supply:
        return supply if supply.system in self._looks else Supply(supply.rented, _OTHERS)

    def look(self, supply: Supply) -> Look:
        """Rented GPUs are a pale form of their system."""
        return replace(self._looks.get(supply.system, _OTHERS_LOOK), pale=supply.rented)
