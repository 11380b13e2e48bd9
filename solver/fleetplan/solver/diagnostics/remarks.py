"""Adds to an audited plan for one scenario its bottlenecks and its warnings."""

from collections.abc import Sequence

from fleetplan.solver.diagnostics.bottlenecks import bottlenecks
from fleetplan.solver.diagnostics.close_calls import close_calls
from fleetplan.solver.diagnostics.plan_warnings import plan_warnings
from fleetplan.solver.model import Formulation
from fleetplan.solver.model.categories import CAPEX
from fleetplan.v1 import Assumption, Estimate, Plan


def add_remarks(
    formulation: Formulation, plan: Plan, assumptions: Sequence[Assumption], estimates: Sequence[Estimate]
) -> None:
    for total in plan.summary.categories:
        total.is_capex = total.category in CAPEX
    plan.bottlenecks.extend(bottlenecks(formulation, plan))
    plan.warnings.extend(plan_warnings(formulation.inputs, plan, assumptions))
    plan.warnings.extend(close_calls(formulation, plan, estimates))
