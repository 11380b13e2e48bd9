"""Numbers in the unit that a reader wants. Every unit that is stated is applied, or refused by name."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from fleetplan.files.tables.cells import Cell
from fleetplan.files.tables.numbers import POINT, Notation
from fleetplan.files.tables.units import CURRENCIES, MONTH, Unit, UnitWord, read_unit
from fleetplan.schema.words import quoted
from fleetplan.v1 import DemandUnit, Workload

_RATIOS = ("fraction", "ratio", "factor", "relative demand")
_NO_DEMANDS = ("money", "power", "energy", "ratio", "unit")
_DEMANDS = ("tokens/s", "requests/s", "GPUs")
_GPUS_IN_A_SERVER = 8


@dataclass(frozen=True)
class Wanted:
    """The unit to convert to, as a field's rule spells it, and what a conversion to it depends on."""

    unit: str
    currency: str = "USD"
    name: str = ""  # The field's. `max_rack_kw` takes `kW/rack`, since its name says the rest.
    # For demand, what one of each kind of thing counts as. If it is empty, any kind counts as one.
    worth: Mapping[str, float] = field(default_factory=dict)
    month_seconds: float = MONTH  # The length of a month in the period that the number is for.
    gpus_per_unit: int = 0  # Of the system that the number is about, if that is known.


def worth_to(workload: Workload) -> dict[str, float]:
    """What a request, a token or a GPU counts as in a workload's demand. It is empty if that is not known."""
    prompt, answer = workload.inference.input_tokens, workload.inference.output_tokens
    in_a_request = {
        "request": 1,
        "token": answer,
        "input token": prompt,
        "total token": prompt and prompt + answer,
    }
    own = {
        DemandUnit.DEMAND_UNIT_REQUESTS_PER_SECOND: "request",
        DemandUnit.DEMAND_UNIT_OUTPUT_TOKENS_PER_SECOND: "token",
    }.get(workload.demand_unit)
    if own is None:
        return {"gpu": 1} if workload.gpu_equivalent else {}
    others = {kind: in_a_request[own] / count for kind, count in in_a_request.items() if count > 0 < answer}
    return others | {own: 1}


def read_quantity(cell: Cell, notation: Notation, wanted: Wanted, *around: Unit) -> tuple[float, Unit]:
    """A cell's number as wanted, and the unit that it was in. Raises ValueError, with a remedy.

    `around` has the units of its heading, its row and its title, the nearest first.
    """
    text = cell.trusted()
    try:
        if text.startswith("="):
            raise ValueError("is a formula that was never calculated. Save its value")
        digits, written = (POINT if cell.is_number else notation).read(text)
        unit = own = read_unit(written, wanted.unit)
        for outer in around:
            unit = unit.under(outer)
        if not unit.text:
            return float(digits), unit
        if not written and unit.text == "%" and 0 < abs(number := float(digits)) < 1:
            raise ValueError(f"could be {number:g}% or {number * 100:g}%. Write one of those")
        if cell.is_scaled and unit.scale != 1:
            raise ValueError("is scaled by both its number format and its heading. Keep one of the two")
        if own.counts and not own.currency and unit.scale != own.scale:
            raise ValueError("has a whole unit of its own, and a scale in its heading. Keep one of the two")
        exact = Fraction(digits) * size_of(unit, wanted)  # So that 70% is the 0.7 that one would type.
        return float(exact), unit
    except (ValueError, OverflowError) as error:
        clause = error if isinstance(error, ValueError) else "is too large. Give a smaller number"
        units = "".join(f" in {quoted(outer.text)}" for outer in around if outer.text)
        raise ValueError(f"{quoted(text)}{units} {clause}.") from None


def size_of(unit: Unit, wanted: Wanted) -> Fraction:
    """What to multiply a number in this unit by. Raises ValueError with a clause."""
    codes = CURRENCIES.get(unit.currency.lower(), unit.currency.upper())
    if wanted.unit.startswith("money") and codes and wanted.currency not in codes.split():
        remedy = "Convert it, or set the currency_code of the row or the problem"
        raise ValueError(f"is not in {wanted.currency}. {remedy}")
    if not unit.counts and not unit.per:
        return unit.scale / (10**9 if wanted.unit == "billions" and unit.text else 1)
    if wanted.unit.startswith("demand"):
        return _demand_size(unit, wanted)
    if unit.counted == "money" and wanted.unit.startswith("money") and not unit.per:
        return _size(unit)  # `$0.09` need not say per what.
    for demand in _DEMANDS if "per demand" in wanted.unit else [""]:
        target = read_unit("ratio" if wanted.unit in _RATIOS else wanted.unit.replace("demand", demand))
        for stated in _readings(unit, wanted):
            stated = stated._replace(counts=stated.counts or target.counts)
            if _kinds(stated) == _kinds(target) and (wanted.unit in _RATIOS or stated.counted != "ratio"):
                return _size(stated) / _size(target)
    expected = wanted.unit.replace("money", wanted.currency)
    raise ValueError(
        f"is not in {expected}, the unit of this field. Convert it" if expected else "takes no unit"
    )


def _demand_size(unit: Unit, wanted: Wanted) -> Fraction:
    if wanted.unit.endswith("per GPU"):
        unit = unit._replace(per=tuple(measure for measure in unit.per if measure.kind != "gpu"))
    kinds, counted = _kinds(unit), unit.counted
    is_rate = kinds.pop("time", 0) == (0 if counted == "gpu" else -1)
    if len(kinds) != bool(counted) or min(kinds.values(), default=1) < 0 or counted in _NO_DEMANDS:
        raise ValueError("is not in the workload's own unit. Give tokens or requests over a time, or GPUs")
    if not is_rate:
        raise ValueError(
            "does not say over what time. Write the unit as in tokens/s, tokens/day or tokens/month"
        )
    worth = wanted.worth.get(counted) if wanted.worth and counted else 1
    if worth is None or (not wanted.worth and counted in ("input token", "total token")):
        own = next((f"{kind}s" for kind, each in wanted.worth.items() if each == 1), "its own unit")
        remedy = "Convert it, or give the workload a demand_unit and the lengths of its requests"
        raise ValueError(f"counts {counted}s, and the workload counts {own}. {remedy}")
    is_by_calendar = (unit.seconds or 0) >= MONTH
    return _size(unit) * Fraction(worth) * (MONTH / Fraction(wanted.month_seconds) if is_by_calendar else 1)


def _readings(unit: Unit, wanted: Wanted) -> Iterator[Unit]:
    """The unit as it is, and then with GPUs counted in whole units, or servers in GPUs."""
    gpus = Fraction(wanted.gpus_per_unit)
    swaps = [("gpu", "unit", 1 / gpus)] if gpus else []
    swaps += [("unit", "gpu", gpus)] if 0 < gpus <= _GPUS_IN_A_SERVER else []  # A rack is several servers.
    forms = [unit]
    for old, new, size in swaps:
        counts, per = (
            [UnitWord(new) if word.kind == old else word for word in side] for side in (unit.counts, unit.per)
        )
        scale = unit.scale * size ** _kinds(unit).get(old, 0)
        forms.append(unit._replace(scale=scale, counts=tuple(counts), per=tuple(per)))
    for form in forms:
        yield form
        yield _without_implied(form, wanted)


def _without_implied(unit: Unit, wanted: Wanted) -> Unit:
    """The unit without a `per` that the field's name says already. A price is of one unit."""
    names = re.sub("^(discount|tax)_rate$", "year", wanted.name).split("_")
    names += (
        ["unit", "rack"] if re.search("unit_|resale_|^power_kw|^weight|support_|lease_", wanted.name) else []
    )
    implied = {measure for name in names for measure in read_unit(name).counts}
    said = read_unit(wanted.unit).per
    kinds = {measure.kind for measure in said}
    return unit._replace(per=tuple(each for each in unit.per if each not in implied or each.kind in kinds))


def _kinds(unit: Unit) -> dict[str, int]:
    """The power of each kind of measure in a unit."""
    powers = Counter(measure.kind.replace("input ", "") for measure in unit.counts)
    powers.subtract(measure.kind.replace("input ", "") for measure in unit.per)
    return {kind: power for kind, power in powers.items() if power and kind != "ratio"}


def _size(unit: Unit) -> Fraction:
    size = unit.scale
    for measure in unit.counts:
        size *= measure.size
    for measure in unit.per:
        size /= measure.size
    return size
