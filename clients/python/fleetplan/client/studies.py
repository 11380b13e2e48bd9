"""Each study as a method of both clients. `make generate` writes this file."""

from fleetplan import v1
from fleetplan.client.method_types import study_method


class StudyMethods:
    """Each study's method takes its request and an optional `timeout`, which the study's solves share."""

    report_accounts = study_method(v1.ReportAccountsRequest, v1.ReportAccountsResponse)
    evaluate_plan = study_method(v1.EvaluatePlanRequest, v1.EvaluatePlanResponse)
    explain_plan = study_method(v1.ExplainPlanRequest, v1.ExplainPlanResponse)
    find_alternatives = study_method(v1.FindAlternativesRequest, v1.FindAlternativesResponse)
    run_what_ifs = study_method(v1.RunWhatIfsRequest, v1.RunWhatIfsResponse)
    roll_problem = study_method(v1.RollProblemRequest, v1.RollProblemResponse)
    diff_plans = study_method(v1.DiffPlansRequest, v1.DiffPlansResponse)
    run_backtest = study_method(v1.RunBacktestRequest, v1.RunBacktestResponse)
    sample_futures = study_method(v1.SampleFuturesRequest, v1.SampleFuturesResponse)
    stress_test_plan = study_method(v1.StressTestPlanRequest, v1.StressTestPlanResponse)
    trace_frontier = study_method(v1.TraceFrontierRequest, v1.TraceFrontierResponse)
    check_firmness = study_method(v1.CheckFirmnessRequest, v1.CheckFirmnessResponse)
    make_pack = study_method(v1.MakePackRequest, v1.MakePackResponse)
