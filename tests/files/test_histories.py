"""Histories for the backtest, in the units and layouts that planners keep them in."""

import pytest

from fleetplan.files.actuals import HistoryFile
from fleetplan.v1 import InvalidInputError, Problem

PROBLEM = Problem(
    horizon={"start": "2027-Q1", "periods": 2},
    workloads=[
        {
            "id": "chat",
            "demand_unit": "DEMAND_UNIT_OUTPUT_TOKENS_PER_SECOND",
            "inference": {"input_tokens": 900, "output_tokens": 100},
        },
        {"id": "daily-requests"},
    ],
)


@pytest.fixture
def history(tmp_path):
    def history(text):
        (tmp_path / "history.csv").write_text(text)
        return HistoryFile(tmp_path / "history.csv", PROBLEM)

    return history


@pytest.mark.parametrize(
    ("text", "record"),
    [
        ("Demand history\n\nperiod,chat\n2025-Q1,5", ("2025-Q1", "chat", 5)),
        ("Weekly report\nperiod,chat\n2025-Q1,5", ("2025-Q1", "chat", 5)),
        ("period,Chat (thousands)\n2025-Q1,5", ("2025-Q1", "chat", 5000)),
        ("period,chat\n2025-Q1,5k", ("2025-Q1", "chat", 5000)),
        ("Millions of tokens per day\nperiod,chat\n2025-Q1,8.64", ("2025-Q1", "chat", 100)),
        ("period,chat requests/s\n2025-Q1,5", ("2025-Q1", "chat", 500)),
        ("period,workload,demand,unit\n2025-Q1,chat,60,requests/min", ("2025-Q1", "chat", 100)),
        (f"Month,chat (tokens/month)\nFeb 2025,{28 * 86400}\nMar 2025,1", ("2025-02", "chat", 1)),
        ("date,chat\n01/02/2025,5\n01/03/2025,6\n01/04/2025,7\n01/12/2024,4", ("2025-02-01", "chat", 5)),
        ("chat,Week ending\n5,2025-01-12\n6,2025-01-19", ("2025-01-06", "chat", 5)),
        ("date,chat\n2025-02-15 10:00,5\n2025-02-19 11:00,6", ("2025-02-15", "chat", 5)),
        ("period,daily-requests\n2025-Q1,5", ("2025-Q1", "daily-requests", 5)),
    ],
)
def test_a_history_is_read_in_the_workloads_own_unit(history, text, record):
    row = history(text).rows[0]
    assert (row.period, row.workload, row.demand) == pytest.approx(record)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("period,chat (tokens)\n2025-Q1,5\n2025-Q2,6", "over what time"),
        ("period,chat (GPU-hours)\n2025-Q1,5\n2025-Q2,6", "'GPU-hours'"),
        ("Spend in $M\nperiod,chat\n2025-Q1,5\n2025-Q2,6", "own unit"),
        ("period,chat\n2025-Q1,#REF!\n2025-Q2,6", "#REF!"),
    ],
)
def test_a_unit_that_does_not_fit_is_refused_once(history, text, words):
    with pytest.raises(InvalidInputError, match=words) as raised:
        history(text)
    assert len(raised.value.errors) == 1


def test_a_column_of_figures_that_is_not_used_is_listed(history):
    table = history("period,workload,demand,peak,note\n2025-Q1,chat,5,9,launch")
    assert [cell.text for cell in table.left_out] == ["peak"]
