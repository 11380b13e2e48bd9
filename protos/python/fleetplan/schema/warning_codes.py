"""The code of every warning, with what it means and what to do about it.

The code that says that a study was cut short needs no entry here. It follows from the study's section.
"""

from enum import StrEnum, auto
from typing import Self

from fleetplan.schema.studies import STUDY_SECTIONS
from fleetplan.v1.explanation_pb2 import Diagnostic


def _code(meaning: str, advice: str, section: str = "") -> tuple[auto, str, str, str]:
    return auto(), meaning, advice, section


class WarningCode(StrEnum):
    """The `code` of a warning. Each member is the text of its own name, which never changes."""

    meaning: str
    advice: str
    section: str  # The study's section of a plan that it is about, if any. The two are cleared together.

    def __new__(cls, name: str, meaning: str, advice: str, section: str) -> Self:
        code = str.__new__(cls, name)
        code._value_ = name
        code.meaning = meaning
        code.advice = advice
        code.section = section
        return code

    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[str]) -> str:
        return name

    def at(self, field: str, description: str) -> Diagnostic:
        """A warning with this code, about the field at a path."""
        return Diagnostic(code=self, field=field, description=description)

    # What a problem states.
    SYSTEM_FITS_NOWHERE = _code("No site can take a system on offer.", "Ease a limit that the warning names.")
    SYSTEM_SERVES_NOTHING = _code(
        "No workload runs on a system that is at hand.", "Give a throughput, or remove it."
    )
    OFFER_SERVES_NOTHING = _code("No workload may use a serverless offer.", "Check its model and its region.")
    ONLY_SERVERLESS = _code(
        "Only a serverless offer can serve a workload.", "Check its latency, or add a system."
    )
    NOT_ON_OFFER = _code(
        "A catalog system has a throughput, but is not on offer.", "List it under `systems`."
    )
    NO_PRICE = _code("A system on offer has no price.", "Give its `unit_price`, or a rate for USD.")
    NO_SUPPORT_COST = _code(
        "A catalog system has no support cost.", "Give one, its price, or a rate for USD."
    )
    ARRIVES_TOO_LATE = _code(
        "A system cannot arrive within the horizon.", "Check its dates, or plan further."
    )
    WEIGHT_UNKNOWN = _code("A site has a floor limit, and a system has no weight.", "Give its `weight_kg`.")
    FAR_FROM_CATALOG = _code(
        "A figure is 25 times or more off the catalog's, or a price is 0.", "Check its unit."
    )
    UNUSUAL_RATE = _code(
        "A price, buffer, factor or throughput looks to be in the wrong unit.", "Check its unit."
    )
    QUOTE_UNUSABLE = _code(
        "Nothing can ever be ordered under a quote.", "Check its dates and its allocation."
    )
    SOLE_VENDOR = _code(
        "The only vendor's share is capped, so nothing can be bought.", "Add another's quote."
    )
    VENDOR_UNKNOWN = _code(
        "A signed order or a price has no vendor, so it dilutes the caps on vendors.", "Name its vendor."
    )
    NETWORK_PAID_TWICE = _code(
        "A system needs equipment, and its price already includes network and storage.",
        "Set `exclude_network_storage`, or give a price without them.",
    )
    RETROFIT_DIFFERS = _code(
        "A retrofit names another campus or region than its site's.", "Remove that field."
    )
    NO_EFFECT = _code("A row or field can change nothing.", "Give what it needs, or remove it.")
    DAY_NOT_CUT = _code("A daily shape is held at its peak all day.", "Give `horizon.block_start_hours`.")
    CONTEXT_TOO_LONG = _code("A request has more tokens than its model allows.", "Check the lengths.")
    MEASUREMENT_FAR_FROM_ESTIMATE = _code(
        "A measurement of yours is far from the estimate.",
        "Check that it counts output tokens for one GPU, and measure the other systems too.",
    )
    MEASUREMENT_UNUSED = _code("A measurement of yours fits no workload.", "Check its job and its precision.")
    NO_SCENARIOS = _code(
        "`uncertainty` is empty, so the plan is for the forecast.", "Add scenarios or spreads."
    )
    SPREADS_UNUSED = _code(
        "The plan is for the scenarios listed, and only a stress test uses the spreads.",
        "To plan for the spreads, remove the scenarios.",
    )
    LEFT_OUT = _code(
        "Part of a file was not read, or a row of your plan has a count of 0.", "Mend or remove it."
    )

    # What a plan does.
    UNSERVED_DEMAND = _code("The plan leaves demand unserved.", "Raise the price of that, or ease a limit.")
    THIN_BUFFER = _code("The plan serves demand with part of its buffer missing.", "Raise the price of that.")
    UNFINISHED_RUN = _code("A training run misses its deadline.", "Widen its window, or ease a limit.")
    SHORT_RUN = _code(
        "A training run needs its GPUs for under a quarter of the period that it holds them.",
        "Add an hourly cloud offer, or plan in shorter periods.",
    )
    IDLE_CAPACITY = _code(
        "Over a fifth of the GPUs are surplus in some period.", "Check lot sizes and terms."
    )
    CLOSE_CALL = _code(
        "An error in a rate, within its band, would change the choice.", "Measure what it names."
    )
    VOLUME_PROMISE = _code("A first order gets a discount that only later orders earn.", "Be sure of those.")
    MINIMUM_SPEND = _code("A rental binds you to a minimum spend, or part of one buys nothing.", "Review it.")
    ORDERED_FOR_TERMS = _code("The plan orders idle units only for a deal's terms.", "Ask for other terms.")
    DEMAND_FALLING = _code(
        "Demand is still falling at the horizon's end.", "Give the workload's `later_growth`."
    )
    CATALOG_PRICE = _code("The plan orders at a catalog price.", "Give your quotes before you sign.")
    ANNOUNCED_HARDWARE = _code("The plan orders hardware that does not ship yet.", "Confirm its figures.")

    # How the search ended.
    WIDE_GAP = _code(
        "The search ended with a gap over 5%, or none, so the plan is `UNPROVEN`.",
        "Do not act on it. Give the search more time.",
    )
    PENALTY_DOMINATES = _code(
        "Shortfalls cost more than all spending, and the gap is over 1% of that spending.",
        "Ask for a smaller gap, or lower their price.",
    )
    NEAR_MISS = _code(
        "A cheaper plan passes a budget by a hair, so the gap stays open.", "Try a larger budget."
    )
    NO_TIME = _code("The time limit or a stop came before there was a plan.", "Raise the time limit.")
    PROBABLY_INFEASIBLE = _code("Time ran out before infeasibility was confirmed.", "Raise the time limit.")
    TIME_LIMIT_CAPPED = _code(
        "The server cut the time limit to the most it allows.", "Ask its operator for more."
    )
    SERVER_STOPPED = _code("The server had to stop, and gave its best plan so far.", "Plan again.")
    OVER_CAP = _code(
        "The solve passed a cap of the server's, and gave its best plan so far.",
        "Make the problem smaller, or ask the operator to raise the cap.",
    )

    # Saved plans and studies.
    PLAN_REMADE = _code(
        "The plan given does not fit the problem, so one was made from it.", "Check the new plan."
    )
    FIGURE_REPLACED = _code("A figure of an edited plan was worked out again.", "Use the new figure.")
    FAILS_AUDIT = _code(
        "A saved plan was changed, and fails the audit.", "Price it with `fleetplan evaluate`."
    )
    BASE_FORECAST = _code(
        "The figures are for the forecast, not the scenarios.", "Run a stress test for those."
    )
    CHEAPER_PLAN = _code(
        "A study came upon a cheaper plan.",
        "To go on from it, save the answer as JSON and give that to `fleetplan plan --plan`.",
    )
    NOT_ALL_TRIED = _code(
        "`why` left some unused options untried.", "Raise `--max-confirmed`.", section="reasons"
    )
    EARLIER_PLAN_UNPROVEN = _code(
        "The earlier plan of a `diff` is unproven.", "Plan it with more time.", section="diff"
    )
    NOT_TESTED = _code(
        "A stress test ended before it solved any scenario.", "Give it more time.", section="stress_test"
    )
    PRICING_CUT_SHORT = _code("The pricing of given decisions was cut short.", "Give it more time.")
    COMPARISON_CUT_SHORT = _code(
        "The comparison with baselines was cut short.", "Give it more time.", section="evaluation"
    )


def cut_short_code(section: str) -> str:
    """The code that says that a section's study was cut short, such as FRONTIER_CUT_SHORT for `frontier`.

    A code that `WarningCode` lists for that purpose takes its place.
    """
    if section not in STUDY_SECTIONS:
        raise ValueError(f"Plan has no field `{section}` with the option `added_by`.")
    listed = (code for code in WarningCode if code.section == section and code.endswith("_CUT_SHORT"))
    return next(listed, f"{section.upper()}_CUT_SHORT")


def codes_about(section: str) -> set[str]:
    """The codes of all the warnings that are about a study's section."""
    return {cut_short_code(section), *(code for code in WarningCode if code.section == section)}


def explanations() -> dict[str, tuple[str, str]]:
    """The meaning of every code, and what to do about it."""
    of_studies = {
        cut_short_code(section): (f"`{study.command}` was cut short.", "Give it more time.")
        for section, study in STUDY_SECTIONS.items()
    }
    return of_studies | {code: (code.meaning, code.advice) for code in WarningCode}
