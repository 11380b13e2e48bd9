"""Each study as a function of the library. `make generate` writes this file."""

from fleetplan import v1
from fleetplan.solver.operations import StudyFunction

report_accounts = StudyFunction(v1.ReportAccountsRequest, v1.ReportAccountsResponse)
evaluate_plan = StudyFunction(v1.EvaluatePlanRequest, v1.EvaluatePlanResponse)
explain_plan = StudyFunction(v1.ExplainPlanRequest, v1.ExplainPlanResponse)
find_alternatives = StudyFunction(v1.FindAlternativesRequest, v1.FindAlternativesResponse)
run_what_ifs = StudyFunction(v1.RunWhatIfsRequest, v1.RunWhatIfsResponse)
roll_problem = StudyFunction(v1.RollProblemRequest, v1.RollProblemResponse)
diff_plans = StudyFunction(v1.DiffPlansRequest, v1.DiffPlansResponse)
run_backtest = StudyFunction(v1.RunBacktestRequest, v1.RunBacktestResponse)
sample_futures = StudyFunction(v1.SampleFuturesRequest, v1.SampleFuturesResponse)
stress_test_plan = StudyFunction(v1.StressTestPlanRequest, v1.StressTestPlanResponse)
trace_frontier = StudyFunction(v1.TraceFrontierRequest, v1.TraceFrontierResponse)
check_firmness = StudyFunction(v1.CheckFirmnessRequest, v1.CheckFirmnessResponse)
make_pack = StudyFunction(v1.MakePackRequest, v1.MakePackResponse)
price_flexibility = StudyFunction(v1.PriceFlexibilityRequest, v1.PriceFlexibilityResponse)
