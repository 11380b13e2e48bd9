"""The messages of the API.

The `_pb2` modules are generated from `protos/fleetplan/v1`. The others hold what every layer must know
about those messages: their field rules, period labels, errors and wording.
"""

from fleetplan.v1.capacity_pb2 import Allocation, Coverage, PeriodSummary, Placement, SiteUsage
from fleetplan.v1.catalog_pb2 import Catalog
from fleetplan.v1.cloud_offer_pb2 import CloudOffer
from fleetplan.v1.decisions_pb2 import Build, Order, Rental
from fleetplan.v1.errors import InvalidInputError
from fleetplan.v1.explanation_pb2 import Assumption, Bottleneck, Change, Conflict, Diagnostic, Origin, Remedy
from fleetplan.v1.finance_pb2 import Budget, BudgetKind, Finance, TerminalValue
from fleetplan.v1.ledger_pb2 import BudgetUsage, CategoryTotal, LedgerCategory, LedgerLine
from fleetplan.v1.plan_pb2 import Plan, PlanStatus, Provenance, StopReason, Summary
from fleetplan.v1.planner_service_pb2 import (
    GetCatalogRequest,
    GetCatalogResponse,
    PlanFleetRequest,
    PlanFleetResponse,
    StopPlanRequest,
    StopPlanResponse,
    StreamPlanRequest,
    StreamPlanResponse,
    ValidateProblemRequest,
    ValidateProblemResponse,
)
from fleetplan.v1.problem_pb2 import Horizon, Problem
from fleetplan.v1.site_pb2 import ExistingUnits, Site, SiteBuild
from fleetplan.v1.solve_pb2 import Phase, PlanView, Progress, SolveOptions
from fleetplan.v1.source_pb2 import Grade, Source
from fleetplan.v1.system_pb2 import Availability, System
from fleetplan.v1.workload_pb2 import Policy, Workload

__all__ = [
    "Allocation",
    "Assumption",
    "Availability",
    "Bottleneck",
    "Budget",
    "BudgetKind",
    "BudgetUsage",
    "Build",
    "Catalog",
    "CategoryTotal",
    "Change",
    "CloudOffer",
    "Conflict",
    "Coverage",
    "Diagnostic",
    "ExistingUnits",
    "Finance",
    "GetCatalogRequest",
    "GetCatalogResponse",
    "Grade",
    "Horizon",
    "InvalidInputError",
    "LedgerCategory",
    "LedgerLine",
    "Order",
    "Origin",
    "PeriodSummary",
    "Phase",
    "Placement",
    "Plan",
    "PlanFleetRequest",
    "PlanFleetResponse",
    "PlanStatus",
    "PlanView",
    "Policy",
    "Problem",
    "Progress",
    "Provenance",
    "Remedy",
    "Rental",
    "Site",
    "SiteBuild",
    "SiteUsage",
    "SolveOptions",
    "Source",
    "StopPlanRequest",
    "StopPlanResponse",
    "StopReason",
    "StreamPlanRequest",
    "StreamPlanResponse",
    "Summary",
    "System",
    "TerminalValue",
    "ValidateProblemRequest",
    "ValidateProblemResponse",
    "Workload",
]
