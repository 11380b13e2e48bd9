"""MakePack: the board paper and its workbook, with the studies that they need."""

from datetime import UTC, date, datetime

from fleetplan import report
from fleetplan.schema.words import quoted
from fleetplan.solver.context import RunContext
from fleetplan.solver.inputs.validate.findings import refusal
from fleetplan.solver.pipeline.base_plan import signed_as_given
from fleetplan.solver.pipeline.finish import in_view
from fleetplan.solver.pipeline.pricing.decisions import stated_in
from fleetplan.solver.pipeline.pricing.price import completed, price
from fleetplan.solver.pipeline.status import clear_section, has_plan
from fleetplan.solver.studies.accounts import write_accounts
from fleetplan.solver.studies.accounts.usage import check_revenue
from fleetplan.solver.studies.evaluate.compare import compared
from fleetplan.solver.studies.firmness import write_firmness
from fleetplan.solver.studies.flexibility import write_flexibility
from fleetplan.solver.studies.shared.question import BaseCase, Question
from fleetplan.v1 import Authorship, Cover, MakePackRequest, MakePackResponse, PackFile, Plan

_SHARE_TO_SOLVE = 0.9  # Of the time. The rest is for drawing the files.


def make_pack(request: MakePackRequest, context: RunContext) -> MakePackResponse:
    context = context.within(_SHARE_TO_SOLVE * context.seconds_each(1))
    question = Question(request, context)
    cover = _dated(request.cover)
    check_revenue(question.prepared.problem)
    if request.HasField("own_plan"):
        stated_in(question.prepared.problem, request.own_plan, "own_plan")
    base = question.base()
    plan = question.answer_in_full(base, "cover")
    plan.cover.CopyFrom(cover)
    if has_plan(plan):
        _add_studies(request, question, base, plan)
    files = [PackFile(name=name, content=content) for name, content in report.pack_of(plan).items()]
    return MakePackResponse(plan=in_view(plan, question.view), files=files)


def _dated(given: Cover) -> Cover:
    try:
        day = date.fromisoformat(given.date) if given.date else datetime.now(UTC).astimezone().date()
    except ValueError:
        description = f"{quoted(given.date)} is not a date. Write one such as 2027-01-31."
        raise refusal("BAD_DATE", "cover.date", description) from None
    return Cover(company=given.company, name=given.name, author=given.author, date=day.isoformat())


def _add_studies(request: MakePackRequest, question: Question, base: BaseCase, plan: Plan) -> None:
    """Add the accounts, the comparison, and the firmness or over scenarios the price of flexibility.

    Each may take a share of the time that is left.
    """
    context, prepared = question.context, question.prepared
    authorship = plan.evaluation.authorship
    for section in ("accounts", "evaluation", "firmness", "flexibility"):
        clear_section(plan, section)
    plan.evaluation.authorship = authorship
    write_accounts(prepared, plan, context.within(context.seconds_each(1) / 5))
    own = _own_plan(request, question) if request.HasField("own_plan") else None
    compared(prepared, own, context.within(context.seconds_each(1) / 3), chosen=plan)
    (write_flexibility if plan.scenarios else write_firmness)(question, base, plan, context)


def _own_plan(request: MakePackRequest, question: Question) -> Plan:
    """The buyer's own plan, priced. If it falls short of demand, with the least that must be added to it."""
    context = question.context.within(question.context.seconds_each(1) / 5)
    if question.prepared.has_scenarios:
        return signed_as_given(question.prepared, request.own_plan, context)
    own = price(question.prepared, request.own_plan, context, "own_plan")
    if has_plan(own) or not has_plan(whole := completed(question.prepared, request.own_plan, context)):
        return own
    whole.evaluation.authorship = Authorship.AUTHORSHIP_COMPLETED
    return whole
