"""Blocks of hours, runs, tokens bought and estimated rates, in each output."""

import re

import pytest

from fleetplan.report import text_of
from fleetplan.report.facts.wording import outcome, recommendation, reliance
from fleetplan.report.sections import demand, fleet
from fleetplan.v1 import Plan
from fleetplan.v1.futures import scenario_plan
from tests.support.plans import book_of, first_section, opened, page_of, plan_of, records


def test_the_decision_counts_the_busiest_hours_and_the_tokens():
    plan = plan_of("by the hour")
    assert re.fullmatch(
        r"Order nothing\. Rent 4 GPUs, .*\. Rent up to 24 GPUs by the hour, .*\. "
        r"Buy .* of tokens in 2027-Q1\.",
        recommendation(plan),
    )
    assert outcome(plan).startswith("By 2027-Q1 the fleet has 16 rented GPUs on average.")


def test_a_workload_is_charted_in_its_busiest_hours_and_the_fleet_by_its_mean():
    plan = plan_of("by the hour")
    day, tokens = demand.workload_charts(plan).charts
    assert (day.unit, day.bars[0].values) == ("h100 GPUs, 12:00-24:00", [pytest.approx(24, abs=1e-6)])
    assert [series.label for series in tokens.bars] == ["Serverless"]
    assert sum(series.values[0] for series in fleet.mix_chart(plan)[0].bars) == 16


def test_every_output_says_how_much_rests_on_estimates_and_how_wide_their_bands_are():
    plan = plan_of("by the hour")
    (used,) = (row for row in plan.estimates if (row.workload, row.system) == ("run", "b200"))
    band = f"a factor of {used.error_ratio:.1f}"
    sentence = f"25% of the GPU time rests on estimated throughput, which may be off by up to {band}."
    assert reliance(plan) == sentence
    assert sentence in text_of(plan)
    assert sentence in first_section(page_of("by the hour"))
    rows = records(opened(book_of("by the hour"))["Rates"])
    (row,) = (row for row in rows if row["Basis"] == "Estimate" and row["Share of GPU time"])
    assert row["Low"] == pytest.approx(used.throughput_per_gpu / used.error_ratio)


def test_runs_and_tokens_reach_every_output():
    for text in (text_of(plan_of("by the hour"), details=True), page_of("by the hour")):
        assert "Training runs" in text
        assert "Bought by the token" in text
    assert "Training: run on b200 until 2027-Q1." in " ".join(text_of(plan_of("by the hour")).split())
    assert {"Runs", "Serverless", "Estimates"} <= set(opened(book_of("by the hour")).sheetnames)


def test_the_screen_of_a_plan_over_scenarios_says_how_much_rests_on_estimates():
    plan = plan_of("by the hour")
    over_one = Plan(scenarios=[scenario_plan(plan, "only", 1)], outlook={"commit_periods": 1})
    for name in ("horizon", "summary"):
        getattr(over_one, name).CopyFrom(getattr(plan, name))
    over_one.estimates.extend(plan.estimates)
    assert "25% of the GPU time rests on estimated throughput" in text_of(over_one)
