"""The days that the headings of a series stand for."""

import pytest

from fleetplan.files.tables.cells import BadCellError
from fleetplan.files.tables.periods import is_period
from fleetplan.files.tables.timeline import read_timeline
from fleetplan.v1 import Horizon

QUARTERS = Horizon(start="2027-Q1", periods=3)
WHOLE = [("2027-01-01", 90), ("2027-04-01", 91), ("2027-07-01", 92)]
MONTHS = [("2027-01-01", 31), ("2027-02-01", 28), ("2027-03-01", 31)]


@pytest.mark.parametrize(
    ("texts", "spans"),
    [
        ("Q1 2027|2Q27|2027q3", WHOLE),
        ("Mar-27|June 2027|2027-09", WHOLE),
        ("2027-01-01 00:00:00|01.04.2027|7/1/2027", WHOLE),
        ("2027-03-31|2027-06-30|2027-09-30", WHOLE),
        ("2027-01-03|2027-04-04|2027-07-04", WHOLE),
        ("2027-04-03|2027-07-03|2027-10-02", WHOLE),
        ("Jan '27|2027M02|03.2027", MONTHS),
        ("1/1/27|2/1/27|3/1/27", MONTHS),
        ("1/1/27|1/2/27|1/3/27", MONTHS),
        ("31 Jan 2027|Feb 28, 2027|31/03/2027", MONTHS),
        ("1/4/27|1/11/27|1/18/27", [("2027-01-04", 7), ("2027-01-11", 7), ("2027-01-18", 7)]),
    ],
)
def test_a_date_stands_for_as_long_as_the_step_between_dates(texts, spans):
    assert [(str(span.start), span.days) for span in read_timeline(texts.split("|"), QUARTERS)] == spans


def test_a_year_is_not_cut_into_quarters():
    with pytest.raises(BadCellError, match="is a year"):
        read_timeline(["2027", "2028"], QUARTERS)


@pytest.mark.parametrize(
    "text", ["3500.5", "2027.5", "2027-13", "hall 27", "mon 27", "b200", "1-2", "may", "1.2.3"]
)
def test_numbers_and_names_are_no_periods(text):
    assert not is_period(text)
