"""A dive rounds an LP's solution to whole lots that fit."""

import math

import pytest

from fleetplan.solver.highs import in_own_thread
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.matrix import FEW_COUNTS
from fleetplan.solver.model import formulate
from fleetplan.solver.search import Clock
from fleetplan.solver.search.heuristic.binaries import Binaries
from fleetplan.solver.search.heuristic.counts import CountRounder
from fleetplan.solver.search.heuristic.diving import STYLES, Dive
from fleetplan.solver.search.heuristic.lp import WarmLp
from fleetplan.solver.search.heuristic.packing import PackingRows
from fleetplan.solver.search.heuristic.reduction import Reduction
from tests.support.problems import cloud, hall, owned, paper, rack, resolved, work


@pytest.mark.parametrize("style", STYLES)
def test_a_dive_uses_the_positions_that_a_retirement_frees(style):
    # Four small servers fill both positions. One new rack in place of two of them meets the demand for
    # 1,000, where renting would cost over 15,000.
    old = rack(id="old", gpus_per_unit=1, power_kw=10, max_units_per_rack=2, orderable=False)
    problem = paper(
        systems=[rack(), old],
        sites=hall(rack_positions=2),
        existing_fleet=owned(4, system="old", may_retire=True),
        workloads=work(11, throughput_per_gpu={"rack": 1, "old": 1}),
        cloud_offers=cloud(),
    )
    matrix = formulate(Inputs(resolved(problem))).matrix
    reduction = Reduction(matrix, matrix.hints)

    def dive():
        lp = WarmLp(reduction.reduced, Clock())
        return Dive(lp, reduction, Binaries(reduction.reduced), PackingRows(reduction), style).run(math.inf)

    assert matrix.cost @ reduction.lift(in_own_thread(dive)) == pytest.approx(1000)


def test_many_replicas_are_rounded_with_no_more_rented_than_they_need():
    # Each workload needs 7.5 GPUs, and so two replicas of 4. Slack of half a replica would call for three.
    count = FEW_COUNTS + 1
    problem = paper(
        sites=[],
        workloads=[work(7.5, id=f"work-{n}", gpus_per_replica={"rack": 4}) for n in range(count)],
        cloud_offers=cloud(),
    )
    matrix = formulate(Inputs(resolved(problem))).matrix
    reduction = Reduction(matrix, matrix.hints)

    def rounded():
        lp = WarmLp(reduction.reduced, Clock())
        dive = Dive(lp, reduction, Binaries(reduction.reduced), PackingRows(reduction), STYLES[0])
        return CountRounder(reduction, Clock()).complete(dive.run(math.inf))

    assert matrix.cost @ in_own_thread(rounded) == pytest.approx(count * 8 * 2190)
