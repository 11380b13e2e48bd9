"""Which of the things to sign now are firm, what it costs to wait with each, and what could go wrong."""

from functools import partial

from fleetplan.report import column
from fleetplan.report.blocks import AnyBlock, CellValue, Medium, Quantity, Section, Table
from fleetplan.report.facts import differences
from fleetplan.report.facts.differences import optional
from fleetplan.report.facts.vocabulary import Vocabulary
from fleetplan.report.sections.studies import StudySections
from fleetplan.schema.words import count
from fleetplan.v1 import CheckFirmnessResponse, DecisionKind, FirmnessCase, Plan, SignedLine, Verdict

_LINES = (
    "A line is firm if all of it stays in the plan in every case below that has a plan. To wait, the other "
    "lines are signed now and this one a period later or not at all."
)
_CASES = (
    "Each case is planned with what is signed now held, and again freely. Regret is what the first costs "
    "more. Spending is capex and running costs in the horizon."
)


def findings(plan: Plan) -> list[Section]:
    if not plan.HasField("firmness"):
        return []
    blocks: list[AnyBlock] = [_lines(plan), _in_each_case(plan), _cases(plan)]
    return [Section("Firm and soft lines", blocks, anchor="firmness", sheet="Firm and soft", in_paper=True)]


def _lines(plan: Plan) -> Table:
    columns = [
        column.text("To sign now", partial(_what, Vocabulary(plan))),
        column.money("Value"),
        column.text("Firm or soft", _standing, marked="firm"),
        column.change("Cost of waiting", _cost_of_waiting),
        column.prose("Having waited", "waiting.description", Medium.DATA),
    ]
    note = f"{_LINES} {differences.caveats(plan, [line.waiting for line in plan.firmness.lines])}"
    return Table("Each line", plan.firmness.lines, columns, note=note, most=8, clip_keys=False, key_columns=1)


def _in_each_case(plan: Plan) -> Table:
    """How much of each soft line would be signed now, in each case that has a plan."""

    def signed(case: FirmnessCase, line: SignedLine) -> str:
        if (cut := next((cut for cut in line.cuts if cut.name == case.name), None)) is None:
            return "all"
        if cut.count:
            return f"{cut.count:,} of {line.count:,}"
        return "only later" if cut.rest_later else "none"

    cases = [case for case in plan.firmness.cases if case.verdict == Verdict.VERDICT_FEASIBLE]
    columns = [column.text("To sign now", partial(_what, Vocabulary(plan)))]
    columns += [column.text(case.short_name, partial(signed, case)) for case in cases]
    soft = [line for line in plan.firmness.lines if line.cuts]
    return Table("How much of each soft line would be signed now", soft, columns, most=8)


def _what(words: Vocabulary, line: SignedLine) -> str:
    match line.decision:
        case DecisionKind.DECISION_KIND_ORDERS:
            return words.units(line.count, line.system) + (f" under {line.subject}" if line.subject else "")
        case DecisionKind.DECISION_KIND_RENTALS:
            return f"{count(line.count, 'GPU')} from {line.subject}"
    return f"Build {line.subject}"


def _standing(line: SignedLine) -> str:
    if not line.HasField("firm_count"):
        return "unknown"
    if line.firm_count == line.count:
        return "firm"
    return f"soft, but {line.firm_count:,} of {line.count:,} are firm" if line.firm_count else "soft"


def _cost_of_waiting(line: SignedLine) -> CellValue:
    waiting = line.waiting
    if waiting.verdict == Verdict.VERDICT_INFEASIBLE:
        return "cannot wait"
    if waiting.verdict == Verdict.VERDICT_TIE and waiting.difference:
        return Quantity(waiting.difference, range=differences.range_of(waiting))
    return optional(waiting, "difference")


def _cases(plan: Plan) -> Table:
    columns = [
        column.text("If", "name"),
        column.text("Then", _outcome),
        column.change("Spending", "spending_change"),
        column.money("Regret"),
        column.money("Stranded capital", lambda row: row.stranded_capital or None),
        column.prose("Why", "description", ~Medium.PAGE),
    ]
    return Table(
        "What could go wrong", plan.firmness.cases, columns, note=_CASES, clip_keys=False, key_columns=1
    )


def _outcome(case: FirmnessCase) -> str:
    if case.verdict == Verdict.VERDICT_INFEASIBLE:
        return "no plan keeps the limits"
    if case.verdict == Verdict.VERDICT_UNKNOWN:
        return "not found in time"
    return "the plan adapts" if case.HasField("regret") else "other lines are needed now"


STUDY = StudySections(CheckFirmnessResponse, findings, ("firmness.lines", "firmness.cases"))
