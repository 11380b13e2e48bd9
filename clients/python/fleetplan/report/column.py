"""Makes a column of each type, as in `column.money("Capex")`, and puts cells into words."""

from functools import partial

from fleetplan.report.blocks import CellType, CellValue, Column, Quantity
from fleetplan.schema import words

text = partial(Column, CellType.TEXT)
prose = partial(Column, CellType.PROSE)  # Sentences, which a terminal lists under the table.
count = partial(Column, CellType.COUNT)
number = partial(Column, CellType.NUMBER)  # In words it is whole from 10 up.
decimal = partial(Column, CellType.DECIMAL)  # In words it keeps the decimals that matter.
share = partial(Column, CellType.SHARE)  # A fraction, shown in percent.
error_band = partial(Column, CellType.ERROR_BAND)  # A ratio, which a page also draws as an error bar.
money = partial(Column, CellType.MONEY)
price = partial(Column, CellType.PRICE)  # Money for one of something, which may be less than a cent.
change = partial(Column, CellType.CHANGE)  # A difference in money, shown with its sign.


def about(value: float) -> str:
    """A number that is whole from 10 up."""
    return words.number(round(value) if abs(value) >= 10 else value)


def signed(amount: float, currency: str) -> str:
    """A difference in whole money, such as `+$5`."""
    return ("+" if round(amount) > 0 else "") + words.money(round(amount), currency)


def in_words(cell: CellValue, type: CellType, currency: str) -> str:
    """A cell as a page or a terminal shows it."""
    if isinstance(cell, Quantity):
        return in_words(cell.value, cell.type or type, currency)
    if cell is None or isinstance(cell, str):
        return cell or ""
    match type:
        case CellType.MONEY:
            return words.money(cell, currency)
        case CellType.PRICE:
            return words.money(cell, currency, always_cents=True)
        case CellType.CHANGE:
            return signed(cell, currency)
        case CellType.SHARE:
            return words.percent(cell)
        case CellType.ERROR_BAND:
            return f"{cell:.1f}x"
        case CellType.DECIMAL:
            return words.number(cell)
    return about(cell)


def range_in_words(cell: CellValue, type: CellType, currency: str) -> str:
    """A cell's range, such as `9% to 16%` or `9% or more`. It is empty if there is none to speak of."""
    if not isinstance(cell, Quantity) or not cell.range:
        return ""
    low, high = (in_words(end, cell.type or type, currency) for end in cell.range)
    if low and high:
        return "" if low == high else f"{low} to {high}"
    if low:
        return f"{low} or more"
    return f"up to {high}" if high else ""
