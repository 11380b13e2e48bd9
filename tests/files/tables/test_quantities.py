"""Every unit, scale and time base is applied or refused by name, wherever it is written."""

import pytest

from fleetplan.files.reading import Place
from fleetplan.files.tables.cells import BadCellError, Cell
from fleetplan.files.tables.columns import read_column
from fleetplan.files.tables.numbers import POINT
from fleetplan.files.tables.quantities import Wanted, read_quantity, size_of, worth_to
from fleetplan.files.tables.units import read_unit, unit_in
from fleetplan.v1 import Workload

IN_TOKENS = worth_to(
    Workload(
        demand_unit="DEMAND_UNIT_OUTPUT_TOKENS_PER_SECOND",
        inference={"input_tokens": 2000, "output_tokens": 500},
    )
)


def quantity(text, unit, heading="", title="", **more):
    wanted = Wanted(unit, **more)
    return read_quantity(Cell(Place(), text), POINT, wanted, read_unit(heading, unit), unit_in(title))[0]


@pytest.mark.parametrize(
    ("text", "heading", "unit", "value"),
    [
        ("$12.5M", "", "money", 12.5e6),
        ("$3.2", "$M", "money", 3.2e6),
        ("$500k", "$M", "money", 5e5),
        ("3.2", "USDm", "money", 3.2e6),
        ("420", "$'000", "money", 420e3),
        ("9", "c/kWh", "money per kWh", 0.09),
        ("$90", "USD per MWh", "money per kWh", 0.09),
        ("1800", "$/kW/yr", "money per kW-month", 150),
        ("150", "$/kW/m", "money per kW-month", 150),
        ("0.002", "$/1k tokens", "money per million tokens", 2),
        ("900 kW", "MW", "kW", 900),
        ("36m", "", "months", 36),
        ("5", "years", "months", 60),
        ("9T", "", "tokens", 9e12),
        ("9 t", "", "tonnes", 9),
        ("400", "gCO2e/kWh", "kg per kWh", 0.4),
        ("70B", "", "billions", 70),
        ("120%", "", "factor", 1.2),
        ("8.64", "B tokens/day", "demand", 1e5),
        ("6k rpm", "", "demand", 100),
        ("604800", "requests a week", "demand", 1),
        ("7300", "GPU-hours per month", "demand", 10),
        ("3.6M", "tokens/hr/GPU", "demand per GPU", 1000),
    ],
)
def test_a_unit_in_a_cell_or_its_heading_is_applied(text, heading, unit, value):
    assert quantity(text, unit, heading) == pytest.approx(value)


@pytest.mark.parametrize(
    ("title", "value"),
    [
        ("Output tokens per day", 1),
        ("FY28 plan B: daily requests (000s)", 500_000),
        ("Forecast, in millions of tokens a day", 1e6),
        ("Prompt tokens per day", 0.25),
        ("Total tokens/day by service", 0.2),
        ("Monthly tokens", 12 / 365),
        ("Monthly forecast for the $5M case, per workload", 86_400),
        ("AvgRequestsPerSecond", 500 * 86_400),
    ],
)
def test_a_unit_among_the_words_of_a_title_is_applied(title, value):
    assert quantity("86400", "demand", title=title, worth=IN_TOKENS) == pytest.approx(value)


@pytest.mark.parametrize(
    ("text", "unit", "more", "words"),
    [
        ("3", "money", {"heading": "NOK m"}, "not in USD"),
        ("30k", "money", {"heading": "$/GPU", "name": "unit_price"}, "'\\$/GPU' is not in USD, the unit"),
        ("28", "money per GPU-hour", {"heading": "$/node-hr"}, "not in USD per GPU-hour"),
        ("5%", "kW", {}, "not in kW"),
        ("5", "fraction", {"heading": "% per month", "name": "growth_per_year"}, "not in fraction"),
        ("5", "demand", {"heading": "B tokens"}, "over what time"),
        ("5", "demand", {"title": "Requests per day per user"}, "own unit"),
        ("5", "demand", {"title": "Assumes 50 requests a day"}, "own unit"),
        ("5 GPUs", "demand", {"worth": IN_TOKENS}, "counts gpus, and the workload counts tokens"),
    ],
)
def test_a_unit_that_cannot_be_applied_is_refused_by_name(text, unit, more, words):
    with pytest.raises(ValueError, match=words):
        quantity(text, unit, **more)


def test_a_long_column_may_have_units_in_its_cells():
    def per_second(unit):
        return size_of(unit, Wanted("demand"))

    assert list(read_column(["120 req/s", "1.2K req/s", "60 req/m"], POINT, per_second)) == [120, 1200, 1]
    with pytest.raises(BadCellError, match="own unit") as refused:
        read_column(["1", "87 %"], POINT, per_second)
    assert refused.value.index == 1
