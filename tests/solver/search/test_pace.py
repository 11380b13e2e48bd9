"""One core keeps pace with another by counts of work alone."""

import math
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import formulate
from fleetplan.solver.search.pace import Pace, count_work
from tests.support.problems import paper, resolved


@pytest.fixture(scope="module")
def matrix():
    return formulate(Inputs(resolved(paper()))).matrix


def followed(pace, matrix, *, leader_pause=0.0, follower_pause=0.0):
    """The steps of 10 that a follower takes, while the leader takes ten of 100."""

    def follow():
        done = 0
        while pace.allows(done):
            time.sleep(follower_pause)
            done += 10
        return done

    with ThreadPoolExecutor(1) as second_core:
        following = second_core.submit(follow)
        with pace.leading():
            for _ in range(10):
                time.sleep(leader_pause)
                count_work(100, matrix)
        count_work(100, matrix)  # It no longer leads.
        return following.result()


def test_the_follower_does_the_same_work_whichever_is_the_slower(matrix):
    slow_leader = followed(Pace(matrix, 0, math.inf), matrix, leader_pause=0.003)
    slow_follower = followed(Pace(matrix, 0, math.inf), matrix, follower_pause=0.001)
    assert 500 <= slow_leader == slow_follower <= 1000


@pytest.mark.parametrize(("least", "most", "done"), [(5000, math.inf, 5000), (0, 50, 50), (0, 0, 0)])
def test_the_follower_keeps_to_its_limits(matrix, least, most, done):
    assert followed(Pace(matrix, least, most), matrix) == done
