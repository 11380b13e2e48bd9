"""Runs four quarters in a row through the SDK: plan, roll with the quarter's news, and see what changed.

fleetplan serve --listen 127.0.0.1:50051 &
python examples/quarterly.py 127.0.0.1:50051
"""

import sys
from pathlib import Path

from fleetplan.client import Client
from fleetplan.files import read_problem
from fleetplan.v1 import Delivery, DiffPlansRequest, Overlay, RollProblemRequest, Version

NEWS = {
    "2027-Q2": {"overlays": [Overlay(set=["workloads[compute].demand*=1.2"])]},
    "2027-Q3": {"deliveries": [Delivery(system="h100", units=4, delivery_period="2027-Q4")]},
    "2027-Q4": {"overlays": [Overlay(set=["cloud_offers[one-year].price_per_gpu_hour=2"])]},
}

problem = read_problem(Path(__file__).with_name("quarterly.yaml"))
with Client(sys.argv[1]) as client:
    plan = client.plan(problem)
    print(f"{problem.horizon.start}: the plan costs ${plan.summary.npv_cost:,.0f}")
    for quarter, news in NEWS.items():
        request = RollProblemRequest(problem=problem, plan=plan, to=quarter, change_cost_per_gpu=500, **news)
        rolled = client.roll_problem(request)
        problem, earlier = rolled.problem, plan
        plan = client.plan(problem)
        diff = client.diff_plans(
            DiffPlansRequest(before=Version(plan=earlier), after=Version(plan=plan))
        ).plan.diff
        change = sum(row.after - row.before for row in diff.costs)
        print(f"\n{quarter}: the cost to {diff.last_period} changes by {change:+,.0f}")
        for note in rolled.notes:
            print(f"  {note}")
        for row in diff.inputs:
            print(f"  Changed {row.field}: {row.before or 'none'} -> {row.after or 'none'}")
        for row in diff.decisions:
            print(f"  {row.period} {row.table}, {row.subject}: {row.before} -> {row.after} {row.unit}")
