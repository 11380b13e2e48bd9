"""The text of each kind of answer."""

from typing import Any

from fleetplan.report.render.text import cycle, pricing, questions, risk
from fleetplan.report.render.text.details import details_of
from fleetplan.report.render.text.screen import screen_of
from fleetplan.v1 import (
    DiffPlansResponse,
    ExplainPlanResponse,
    FindAlternativesResponse,
    Plan,
    ReportAccountsResponse,
    RunBacktestResponse,
    RunWhatIfsResponse,
    SampleFuturesResponse,
    StressTestPlanResponse,
    TraceFrontierResponse,
)


def text_of(answer: Any, *, details: bool = False) -> str:
    """A plan, or a study's response, as text for a terminal. With `details`, every table is in full."""
    match answer:
        case SampleFuturesResponse():
            return risk.scenarios_text(answer)
        case RunBacktestResponse():
            return cycle.backtest_text(answer.backtest, details=details)
        case DiffPlansResponse():
            return cycle.diff_text(answer.plan, None) if details else cycle.diff_text(answer.plan)
    plan = answer if isinstance(answer, Plan) else answer.plan
    if details:
        return details_of(plan)
    match answer:
        case ExplainPlanResponse():
            return questions.answer_of(plan, questions.reasons)
        case FindAlternativesResponse():
            return questions.answer_of(plan, questions.alternatives)
        case RunWhatIfsResponse():
            return questions.answer_of(plan, questions.what_ifs)
        case StressTestPlanResponse():
            return risk.stress_text(plan)
        case TraceFrontierResponse():
            return risk.frontier_text(plan)
        case ReportAccountsResponse() if plan.HasField("accounts"):
            return pricing.accounts_of(plan)
    return screen_of(plan)
