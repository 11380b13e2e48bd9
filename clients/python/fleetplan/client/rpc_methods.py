"""The methods of both clients that take a request. `make generate` writes this file."""

from fleetplan import v1
from fleetplan.client.method_types import rpc_method


class RpcMethods:
    """The studies and the workspace's calls. Each takes its request and an optional `timeout`."""

    report_accounts = rpc_method("_studies", v1.ReportAccountsRequest, v1.ReportAccountsResponse)
    evaluate_plan = rpc_method("_studies", v1.EvaluatePlanRequest, v1.EvaluatePlanResponse)
    explain_plan = rpc_method("_studies", v1.ExplainPlanRequest, v1.ExplainPlanResponse)
    find_alternatives = rpc_method("_studies", v1.FindAlternativesRequest, v1.FindAlternativesResponse)
    run_what_ifs = rpc_method("_studies", v1.RunWhatIfsRequest, v1.RunWhatIfsResponse)
    roll_problem = rpc_method("_studies", v1.RollProblemRequest, v1.RollProblemResponse)
    diff_plans = rpc_method("_studies", v1.DiffPlansRequest, v1.DiffPlansResponse)
    run_backtest = rpc_method("_studies", v1.RunBacktestRequest, v1.RunBacktestResponse)
    sample_futures = rpc_method("_studies", v1.SampleFuturesRequest, v1.SampleFuturesResponse)
    stress_test_plan = rpc_method("_studies", v1.StressTestPlanRequest, v1.StressTestPlanResponse)
    trace_frontier = rpc_method("_studies", v1.TraceFrontierRequest, v1.TraceFrontierResponse)
    check_firmness = rpc_method("_studies", v1.CheckFirmnessRequest, v1.CheckFirmnessResponse)
    make_pack = rpc_method("_studies", v1.MakePackRequest, v1.MakePackResponse)
    price_flexibility = rpc_method("_studies", v1.PriceFlexibilityRequest, v1.PriceFlexibilityResponse)

    create_project = rpc_method("_workspace", v1.CreateProjectRequest, v1.CreateProjectResponse)
    list_projects = rpc_method("_workspace", v1.ListProjectsRequest, v1.ListProjectsResponse)
    get_project = rpc_method("_workspace", v1.GetProjectRequest, v1.GetProjectResponse)
    delete_project = rpc_method("_workspace", v1.DeleteProjectRequest, v1.DeleteProjectResponse)
    read_upload = rpc_method("_workspace", v1.ReadUploadRequest, v1.ReadUploadResponse)
    save_version = rpc_method("_workspace", v1.SaveVersionRequest, v1.SaveVersionResponse)
    get_version = rpc_method("_workspace", v1.GetVersionRequest, v1.GetVersionResponse)
    list_versions = rpc_method("_workspace", v1.ListVersionsRequest, v1.ListVersionsResponse)
    delete_version = rpc_method("_workspace", v1.DeleteVersionRequest, v1.DeleteVersionResponse)
    study_version = rpc_method("_workspace", v1.StudyVersionRequest, v1.StudyVersionResponse)
    roll_version = rpc_method("_workspace", v1.RollVersionRequest, v1.RollVersionResponse)
    review_version = rpc_method("_workspace", v1.ReviewVersionRequest, v1.ReviewVersionResponse)
    compare_versions = rpc_method("_workspace", v1.CompareVersionsRequest, v1.CompareVersionsResponse)
    get_version_file = rpc_method("_workspace", v1.GetVersionFileRequest, v1.GetVersionFileResponse)
    list_project_events = rpc_method("_workspace", v1.ListProjectEventsRequest, v1.ListProjectEventsResponse)
