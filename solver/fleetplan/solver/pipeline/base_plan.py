"""What every study does with a plan: make one, and tell how much work that is."""

from dataclasses import replace

from fleetplan.solver.inputs.resolve.scenarios import without_uncertainty
from fleetplan.solver.model import Formulation
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.solve import Resources, solve
from fleetplan.solver.pipeline.start import Start
from fleetplan.solver.search.heuristic import EXACT_UP_TO
from fleetplan.v1 import Plan


def planned(prepared: Prepared, resources: Resources, start: Start | None = None) -> Plan:
    return solve(
        prepared,
        start=start,
        executor=resources.executor,
        deadline=resources.deadline,
        cancel=resources.cancel,
        on_progress=resources.on_progress,
    )


def forecast_of(prepared: Prepared) -> Prepared:
    return replace(prepared, problem=without_uncertainty(prepared.problem))


def is_small(formulation: Formulation) -> bool:
    """Whether solving it exactly takes little longer than solving it to a gap."""
    return len(formulation.matrix.whole) <= EXACT_UP_TO
