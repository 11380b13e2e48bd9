"""Each study as a method of both clients. `make generate` writes this file."""

from fleetplan import v1
from fleetplan.client.study_method import StudyMethod


class StudyMethods:
    """Each study's method takes its request and an optional `timeout`, which the study's solves share."""

    report_accounts = StudyMethod(v1.ReportAccountsRequest, v1.ReportAccountsResponse)
    evaluate_plan = StudyMethod(v1.EvaluatePlanRequest, v1.EvaluatePlanResponse)
    explain_plan = StudyMethod(v1.ExplainPlanRequest, v1.ExplainPlanResponse)
    find_alternatives = StudyMethod(v1.FindAlternativesRequest, v1.FindAlternativesResponse)
    run_what_ifs = StudyMethod(v1.RunWhatIfsRequest, v1.RunWhatIfsResponse)
    roll_problem = StudyMethod(v1.RollProblemRequest, v1.RollProblemResponse)
    diff_plans = StudyMethod(v1.DiffPlansRequest, v1.DiffPlansResponse)
    run_backtest = StudyMethod(v1.RunBacktestRequest, v1.RunBacktestResponse)
    sample_futures = StudyMethod(v1.SampleFuturesRequest, v1.SampleFuturesResponse)
    stress_test_plan = StudyMethod(v1.StressTestPlanRequest, v1.StressTestPlanResponse)
    trace_frontier = StudyMethod(v1.TraceFrontierRequest, v1.TraceFrontierResponse)
