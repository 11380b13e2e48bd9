"""Whole counts are fitted into the space that there is."""

import numpy as np
from scipy import sparse

from fleetplan.solver.highs import in_own_thread
from fleetplan.solver.matrix import Matrix, Role
from fleetplan.solver.search.fitting import fit_counts, fit_most_counts, fits


def packing(spaces, sizes, need):
    """A count of each size in each space. Together they must bring `need`."""
    takes = np.kron(np.eye(len(spaces)), sizes)
    columns = takes.shape[1]
    return Matrix(
        rows=sparse.csr_array(np.vstack([takes, -takes.sum(axis=0)])),
        row_lower=np.full(len(spaces) + 1, -np.inf),
        row_upper=np.array([*spaces, -need], dtype=float),
        cost=takes.sum(axis=0),
        lower=np.zeros(columns),
        upper=np.full(columns, np.inf),
        role=np.full(columns, Role.COUNT),
        period=np.zeros(columns, dtype=np.int64),
    )


def test_a_space_holds_only_whole_counts():
    # A space of 70 holds 64 in counts of 24 and 8, and one of 30 holds 24.
    program = packing(spaces=[70, 30], sizes=[24, 8], need=88)
    assert fits(program, in_own_thread(fit_counts, program))
    assert in_own_thread(fit_counts, packing(spaces=[70, 30], sizes=[24, 8], need=89)) is None


def test_where_the_need_cannot_be_met_the_counts_fill_all_that_they_can():
    program = packing(spaces=[70, 30], sizes=[24, 8], need=99)
    assert list(program.rows @ in_own_thread(fit_most_counts, program)) == [64, 24, -88]
