"""A plan's scenarios on the screen."""

from fleetplan.report import outlook
from fleetplan.report.layout import left_out, paragraph, table
from fleetplan.schema.words import money, percent
from fleetplan.v1 import Plan


def sections(plan: Plan, most_rows: int | None) -> list[tuple[str, list[str]]]:
    return [
        ("How it fares", paragraph(" ".join([*outlook.sentences(plan), outlook.FORESIGHT]), "  ")),
        ("", _futures(plan, most_rows)),
    ]


def _futures(plan: Plan, most: int | None) -> list[str]:
    """From the cheapest to the dearest. If not all fit, some at even steps."""
    ranked = sorted(plan.scenarios, key=lambda row: row.summary.objective)
    shown = ranked
    if most and len(ranked) > most:
        steps = max(most - 2, 1)
        shown = [ranked[(len(ranked) - 1) * step // steps] for step in range(steps + 1)]
    rows = [
        (
            *(row.id, percent(row.probability), money(row.summary.npv_cost, plan.currency_code)),
            *(percent(row.shortfall) if row.shortfall else "-", outlook.next_step(plan, row)),
        )
        for row in shown
    ]
    lines = table("<>>><", [("Future", "Chance", "Cost", "Unserved", "Its next step"), *rows], clip=True)
    return lines + [left_out(len(ranked) - len(shown))] * (len(shown) < len(ranked))
