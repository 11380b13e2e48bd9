"""The solver as a plain call: progress, stopping early, and what a plan claims to have proved."""

import threading

import pytest

from fleetplan import solver
from fleetplan.v1 import InvalidInputError, Phase, PlanStatus, PlanView, SolveOptions, StopReason
from tests.support.generate import hard
from tests.support.problems import OPTIMAL, UNFINISHED, best, message, paper, rows, solve


def test_a_finished_plan_says_what_it_proved_and_what_made_it(every_backend):
    plan = best(paper(), every_backend)
    assert (plan.summary.lower_bound, plan.summary.relative_gap) == (1000, 0)
    assert (plan.stop_reason, plan.provenance.backend) == (StopReason.STOP_REASON_FINISHED, every_backend)


def test_a_loose_gap_is_proven_by_a_true_bound():
    plan = solve(hard(), relative_gap=0.2)
    assert plan.status == OPTIMAL
    assert 0.8 * plan.summary.objective <= plan.summary.lower_bound < plan.summary.objective


def test_a_time_limit_ends_the_search_and_claims_no_more_than_it_proved(backend):
    plan = solve(hard(), backend, time_limit={"nanos": 700_000_000})
    assert plan.stop_reason == StopReason.STOP_REASON_TIME_LIMIT
    assert plan.status in (UNFINISHED if plan.HasField("summary") else [PlanStatus.PLAN_STATUS_NO_PLAN_FOUND])


def test_a_cancel_gives_the_best_plan_so_far_and_progress_only_improves():
    cancel, seen = threading.Event(), []

    def watch(progress):
        seen.append(progress)
        if progress.HasField("relative_gap") and progress.relative_gap < 0.2:
            cancel.set()

    plan = solver.plan(message(hard()), SolveOptions(relative_gap=0), on_progress=watch, cancel=cancel)
    assert (plan.status in UNFINISHED, plan.stop_reason) == (True, StopReason.STOP_REASON_STOPPED)
    objectives = [row.objective for row in seen if row.HasField("objective")]
    bounds = [row.lower_bound for row in seen if row.HasField("lower_bound")]
    assert (objectives, bounds) == (sorted(objectives, reverse=True), sorted(bounds))
    assert bounds[-1] <= plan.summary.objective <= objectives[-1] * (1 + 1e-9)
    assert list(dict.fromkeys(rows(seen, "phase"))) == [
        Phase.PHASE_FORMULATING,
        Phase.PHASE_SEARCHING,
        Phase.PHASE_EVALUATING,
    ]


def test_a_cancel_before_any_plan_is_not_called_infeasible(backend):
    cancel = threading.Event()
    cancel.set()
    plan = solver.plan(message(paper()), SolveOptions(backend=backend), cancel=cancel)
    assert (plan.status, plan.stop_reason) == (
        PlanStatus.PLAN_STATUS_NO_PLAN_FOUND,
        StopReason.STOP_REASON_STOPPED,
    )


def test_the_basic_view_leaves_out_the_large_tables_and_nothing_else():
    full = best(paper())
    for table in ("placements", "allocations", "coverage", "ledger", "site_usage"):
        assert getattr(full, table)
        full.ClearField(table)
    assert full.provenance.problem.workloads
    full.provenance.ClearField("problem")
    assert best(paper(), view=PlanView.PLAN_VIEW_BASIC) == full


def test_the_callers_messages_are_left_as_they_were():
    problem, options = message(paper()), SolveOptions()
    solver.plan(problem, options)
    assert (problem, options) == (message(paper()), SolveOptions())


def test_pyomo_is_given_only_the_names_of_known_solvers():
    with pytest.raises(InvalidInputError, match="not a back end"):
        solve(paper(), "pyomo:nonesuch")
