"""The messages of the API.

The `_pb2` modules are generated from `protos/fleetplan/v1`. The others hold what every layer must know
about those messages: their field rules, period labels, errors and wording.
"""

from fleetplan.v1.capacity_pb2 import Allocation, Coverage, PeriodSummary, Placement, SiteUsage
from fleetplan.v1.catalog_pb2 import Catalog
from fleetplan.v1.cloud_offer_pb2 import CloudOffer
from fleetplan.v1.decisions_pb2 import Build, Order, Rental, RunStep
from fleetplan.v1.errors import InvalidInputError
from fleetplan.v1.explanation_pb2 import Assumption, Bottleneck, Change, Conflict, Diagnostic, Origin, Remedy
from fleetplan.v1.finance_pb2 import Budget, BudgetKind, Finance, TerminalValue
from fleetplan.v1.inference_pb2 import Inference, KvOffload, Measurement, Serving
from fleetplan.v1.job_pb2 import (
    Job,
    JobError,
    JobInputs,
    JobRequest,
    JobResult,
    JobState,
    JobView,
    PlanInputs,
    Versions,
)
from fleetplan.v1.job_service_pb2 import (
    CancelJobRequest,
    CancelJobResponse,
    DeleteJobRequest,
    DeleteJobResponse,
    GetJobRequest,
    GetJobResponse,
    ListJobsRequest,
    ListJobsResponse,
    SubmitJobRequest,
    SubmitJobResponse,
    WatchJobRequest,
    WatchJobResponse,
)
from fleetplan.v1.ledger_pb2 import BudgetUsage, CategoryTotal, LedgerCategory, LedgerLine
from fleetplan.v1.model_pb2 import Model, Precision
from fleetplan.v1.plan_pb2 import Plan, PlanStatus, Provenance, StopReason, Summary, WorkloadUnit
from fleetplan.v1.planner_service_pb2 import (
    GetCatalogRequest,
    GetCatalogResponse,
    PlanFleetRequest,
    PlanFleetResponse,
    SizeWorkloadRequest,
    SizeWorkloadResponse,
    StopPlanRequest,
    StopPlanResponse,
    StreamPlanRequest,
    StreamPlanResponse,
    ValidateProblemRequest,
    ValidateProblemResponse,
)
from fleetplan.v1.problem_pb2 import Horizon, Problem
from fleetplan.v1.serverless_pb2 import ServerlessOffer, ServerlessUsage
from fleetplan.v1.site_pb2 import ExistingUnits, Site, SiteBuild
from fleetplan.v1.sizing_pb2 import Basis, Bound, Estimate, Rejection
from fleetplan.v1.solve_pb2 import Phase, PlanView, Progress, SolveOptions
from fleetplan.v1.source_pb2 import Grade, Source
from fleetplan.v1.system_pb2 import Availability, System
from fleetplan.v1.training_pb2 import Training, TrainingMethod
from fleetplan.v1.workload_pb2 import DemandUnit, Policy, Workload

__all__ = [
    "Allocation",
    "Assumption",
    "Availability",
    "Basis",
    "Bottleneck",
    "Bound",
    "Budget",
    "BudgetKind",
    "BudgetUsage",
    "Build",
    "CancelJobRequest",
    "CancelJobResponse",
    "Catalog",
    "CategoryTotal",
    "Change",
    "CloudOffer",
    "Conflict",
    "Coverage",
    "DeleteJobRequest",
    "DeleteJobResponse",
    "DemandUnit",
    "Diagnostic",
    "Estimate",
    "ExistingUnits",
    "Finance",
    "GetCatalogRequest",
    "GetCatalogResponse",
    "GetJobRequest",
    "GetJobResponse",
    "Grade",
    "Horizon",
    "Inference",
    "InvalidInputError",
    "Job",
    "JobError",
    "JobInputs",
    "JobRequest",
    "JobResult",
    "JobState",
    "JobView",
    "KvOffload",
    "LedgerCategory",
    "LedgerLine",
    "ListJobsRequest",
    "ListJobsResponse",
    "Measurement",
    "Model",
    "Order",
    "Origin",
    "PeriodSummary",
    "Phase",
    "Placement",
    "Plan",
    "PlanFleetRequest",
    "PlanFleetResponse",
    "PlanInputs",
    "PlanStatus",
    "PlanView",
    "Policy",
    "Precision",
    "Problem",
    "Progress",
    "Provenance",
    "Rejection",
    "Remedy",
    "Rental",
    "RunStep",
    "ServerlessOffer",
    "ServerlessUsage",
    "Serving",
    "Site",
    "SiteBuild",
    "SiteUsage",
    "SizeWorkloadRequest",
    "SizeWorkloadResponse",
    "SolveOptions",
    "Source",
    "StopPlanRequest",
    "StopPlanResponse",
    "StopReason",
    "StreamPlanRequest",
    "StreamPlanResponse",
    "SubmitJobRequest",
    "SubmitJobResponse",
    "Summary",
    "System",
    "TerminalValue",
    "Training",
    "TrainingMethod",
    "ValidateProblemRequest",
    "ValidateProblemResponse",
    "Versions",
    "WatchJobRequest",
    "WatchJobResponse",
    "Workload",
    "WorkloadUnit",
]
