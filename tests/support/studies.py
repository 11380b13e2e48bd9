"""A small request for every study."""

from fleetplan import v1
from fleetplan.schema.studies import name_of
from tests.support.problems import cloud, hall, message, paper, rack

PLAIN = paper([10, 20, 30, 40], cloud_offers=cloud())
UNSURE = PLAIN | {"uncertainty": {"demand_spreads": [{"growth_spread": 0.3}], "scenario_count": 3}}
_HISTORY = [{"period": f"{2025 + n // 4}-Q{n % 4 + 1}", "demand": 10 + n * n} for n in range(6)]
_ASKED = [
    (
        v1.RunWhatIfsRequest,
        {"problem": PLAIN, "what_ifs": [{"overlay": {"set": ["workloads[*].demand*=2"]}}]},
    ),
    (v1.SampleFuturesRequest, {"problem": UNSURE}),
    (v1.ReportAccountsRequest, {"problem": PLAIN}),
    (v1.EvaluatePlanRequest, {"problem": PLAIN, "compare": True}),
    (v1.ExplainPlanRequest, {"problem": PLAIN}),
    (v1.FindAlternativesRequest, {"problem": PLAIN}),
    (v1.RollProblemRequest, {"problem": PLAIN, "to": "2027-Q2"}),
    (
        v1.DiffPlansRequest,
        {"before": {"problem": PLAIN}, "after": {"problem": PLAIN | {"sites": [hall(it_power_kw=200)]}}},
    ),
    (v1.RunBacktestRequest, {"problem": PLAIN, "history": _HISTORY, "known_periods": 5}),
    (v1.StressTestPlanRequest, {"problem": UNSURE, "futures": 10}),
    (v1.CheckFirmnessRequest, {"problem": PLAIN}),
    (v1.MakePackRequest, {"problem": PLAIN, "cover": {"date": "2027-01-31"}}),
    (v1.PriceFlexibilityRequest, {"problem": UNSURE | {"systems": [rack(lead_time_months=3)]}}),
    (v1.TraceFrontierRequest, {"problem": UNSURE, "risk_weights": [0.5]}),
]
REQUESTS = {name_of(kind()): message(data, kind) for kind, data in _ASKED}
