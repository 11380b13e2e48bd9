"""One problem, written in random units, scales and layouts, reads as the same figures or is refused."""

import csv
import random
from contextlib import suppress

import pytest

from fleetplan.files import read_problem
from fleetplan.v1 import InvalidInputError
from tests.support.workbooks import months, save_workbook

TOKENS_PER_SECOND = (50_000, 125_000)  # In each quarter.
POWER_KW, USD_PER_KWH = 2500, 0.075
_ANSWER_TOKENS = 500
_YAML = f"""\
horizon: {{start: 2027-Q1, periods: 2}}
workloads:
  - id: chat
    demand_unit: output_tokens_per_second
    inference: {{model: qwen3-32b, input_tokens: 1000, output_tokens: {_ANSWER_TOKENS}}}
"""
_SCALES = {"": 1, "k ": 1e3, "thousand ": 1e3, "M ": 1e6, "million ": 1e6, "B ": 1e9}
_TIMES = {
    "/s": 1,
    " per second": 1,
    "/min": 60,
    " per hour": 3600,
    "/day": 86_400,
    " a day": 86_400,
    "/week": 604_800,
}
_COUNTED = {"tokens": 1, "output tokens": 1, "requests": _ANSWER_TOKENS}


def forecast(draw):
    """The rows of a table of demand, with its unit in one of four places."""
    scale, time, counted = (draw.choice(list(sizes)) for sizes in (_SCALES, _TIMES, _COUNTED))
    unit, size = f"{scale}{counted}{time}", _SCALES[scale] * _COUNTED[counted] / _TIMES[time]
    periods = draw.choice(
        [["2027-Q1", "2027-Q2"], ["Q1 2027", "Q2 2027"], [f"{day:%b %Y}" for day in months(2027, 1, 6)]]
    )
    values = [rate / size for rate in TOKENS_PER_SECOND for _ in range(len(periods) // 2)]
    place = draw.choice(["title", "name", "column", "cell"])
    cells = [f"{value:.12f} {unit}" if place == "cell" else value for value in values]
    name = f"chat ({unit})" if place == "name" else "chat"
    heading, of_row = (["unit"], [unit]) if place == "column" else ([], [])
    layouts = {
        "across": [["workload", *heading, *periods], [name, *of_row, *cells]],
        "long": [
            ["workload", "period", *heading, "demand"],
            *([name, at, *of_row, cell] for at, cell in zip(periods, cells, strict=True)),
        ],
        "down": [
            ["period", name, *heading],
            *([at, cell, *of_row] for at, cell in zip(periods, cells, strict=True)),
        ],
    }
    title = (
        [[draw.choice(["Forecast, {}", "Demand ({})", "In {}"]).format(unit)], []] if place == "title" else []
    )
    return title + layouts[draw.choice(list(layouts))]


def sites(draw):
    power, price = (
        draw.choice([("kW", 1), ("MW", 1e3), ("W", 1e-3)]),
        draw.choice([("$/kWh", 1), ("$/MWh", 1e-3), ("cents/kWh", 0.01)]),
    )
    header, row = ["id"], ["hall"]
    for field, value, (unit, size) in (
        ("it_power_kw", POWER_KW, power),
        ("electricity_price_per_kwh", USD_PER_KWH, price),
    ):
        in_cell = draw.random() < 0.5
        header.append(field if in_cell else f"{field} ({unit})")
        row.append(f"{value / size:.4f} {unit}" if in_cell else value / size)
    return [header, row]


def saved(folder, name, table, draw):
    """The name of a file with the table: a workbook, or CSV with either decimal mark."""
    if draw.random() < 0.3:
        return save_workbook(folder / f"{name}.xlsx", Sheet1=table).name
    separator, mark = draw.choice([(",", "."), (";", ","), ("\t", ".")])
    texts = [[f"{cell:.12f}" if isinstance(cell, float) else cell for cell in row] for row in table]
    with (folder / f"{name}.csv").open(
        "w", newline="", encoding=draw.choice(["utf-8", "utf-8-sig", "utf-16"])
    ) as file:
        csv.writer(file, delimiter=separator).writerows(
            [cell.replace(".", mark) for cell in row] for row in texts
        )
    return f"{name}.csv"


@pytest.mark.parametrize("seed", range(4))
def test_a_problem_in_any_units_and_layout_reads_the_same_or_is_refused(seed, tmp_path):
    draw, read = random.Random(seed), 0
    for _ in range(25):
        tables = {"demand": forecast(draw), "sites": sites(draw)}
        pointers = "".join(
            f"{name}: {saved(tmp_path, name, table, draw)}\n" for name, table in tables.items()
        )
        (tmp_path / "problem.yaml").write_text(_YAML + pointers)
        with suppress(InvalidInputError):
            problem = read_problem(tmp_path / "problem.yaml")
            figures = (
                *problem.workloads[0].demand,
                *problem.sites[0].it_power_kw,
                *problem.sites[0].electricity_price_per_kwh,
            )
            assert figures == pytest.approx((*TOKENS_PER_SECOND, POWER_KW, USD_PER_KWH), rel=1e-4), tables
            read += 1
    assert read >= 18  # Refusing everything would be no way to pass.
