"""The sheets of what changed since an earlier plan."""

from fleetplan.report import changes
from fleetplan.report.listings import Listing, texts
from fleetplan.report.render.xlsx.cells import Book
from fleetplan.report.render.xlsx.sheets import write_listing
from fleetplan.v1 import Plan


def write_changes(book: Book, plan: Plan) -> None:
    if plan.HasField("diff"):
        sentences = [(text,) for text in (changes.headline(plan), *plan.diff.notes)]
        write_listing(book, "What changed", Listing(texts("Since the earlier plan"), sentences))
        write_listing(book, "Changed inputs", changes.inputs(plan), "With defaults filled in.", 1)
        write_listing(
            book, "Changed decisions", changes.decisions(plan), "In the periods that both plans cover."
        )
        write_listing(
            book, "Changed cost", changes.costs(plan), f"Present values at {plan.diff.first_period}."
        )
