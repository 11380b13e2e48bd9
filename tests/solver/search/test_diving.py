"""A dive rounds an LP's solution to whole lots that fit."""

import math

import pytest

from fleetplan.solver.highs import in_own_thread
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import formulate
from fleetplan.solver.search import Clock
from fleetplan.solver.search.heuristic.binaries import Binaries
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
