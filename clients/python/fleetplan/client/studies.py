"""A method for each study, which the blocking and the asyncio client share."""

from collections.abc import Coroutine
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar, overload

from google.protobuf.message import Message

from fleetplan import v1

if TYPE_CHECKING:
    from fleetplan.client.asynchronous import AsyncClient
    from fleetplan.client.synchronous import Client

Request = TypeVar("Request", bound=Message, contravariant=True)
Response = TypeVar("Response", covariant=True)


class _Method(Protocol[Request, Response]):
    def __call__(self, request: Request, *, timeout: float | None = None) -> Response: ...


class _Rpc(Generic[Request, Response]):
    def __init__(self, request_type: type[Request], response_type: type[Response]) -> None:
        self._name = request_type.__name__.removesuffix("Request")

    @overload
    def __get__(self, client: "Client", _: object) -> _Method[Request, Response]: ...
    @overload
    def __get__(
        self, client: "AsyncClient", _: object
    ) -> _Method[Request, Coroutine[Any, Any, Response]]: ...
    def __get__(self, client: Any, _: object) -> Any:
        return self if client is None else partial(self._call, client)

    def _call(self, client: Any, request: Request, *, timeout: float | None = None) -> Any:
        # gRPC would send any message, and the server might read it as this one.
        if type(request).__name__ != f"{self._name}Request":
            raise TypeError(f"Give a {self._name}Request, not a {type(request).__name__}.")
        return client._call(getattr(client._studies, self._name), request, timeout)


class StudyMethods:
    """Each takes its RPC's request and an optional `timeout`, which the study's solves share."""

    report_accounts = _Rpc(v1.ReportAccountsRequest, v1.ReportAccountsResponse)
    evaluate_plan = _Rpc(v1.EvaluatePlanRequest, v1.EvaluatePlanResponse)
    explain_plan = _Rpc(v1.ExplainPlanRequest, v1.ExplainPlanResponse)
    find_alternatives = _Rpc(v1.FindAlternativesRequest, v1.FindAlternativesResponse)
    run_what_ifs = _Rpc(v1.RunWhatIfsRequest, v1.RunWhatIfsResponse)
    roll_problem = _Rpc(v1.RollProblemRequest, v1.RollProblemResponse)
    diff_plans = _Rpc(v1.DiffPlansRequest, v1.DiffPlansResponse)
    run_backtest = _Rpc(v1.RunBacktestRequest, v1.RunBacktestResponse)
    sample_futures = _Rpc(v1.SampleFuturesRequest, v1.SampleFuturesResponse)
    stress_test_plan = _Rpc(v1.StressTestPlanRequest, v1.StressTestPlanResponse)
    trace_frontier = _Rpc(v1.TraceFrontierRequest, v1.TraceFrontierResponse)
