"""What it costs to force a system, quote or site into the plan, and the price at which it comes by itself."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from fleetplan.schema.chances import weighed_scenarios
from fleetplan.schema.paths import selector_of
from fleetplan.schema.words import listing, percent, quoted, suggest
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.validate.findings import refusal
from fleetplan.solver.model import Formulation
from fleetplan.solver.model.linear import ONE
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.solve import solve
from fleetplan.solver.pipeline.start import columns_near, with_room_for
from fleetplan.solver.pipeline.status import has_plan, objective_of
from fleetplan.solver.studies.shared.cheaper_plan import noise_in
from fleetplan.solver.studies.shared.question import BaseCase
from fleetplan.solver.studies.shared.scenario_parts import parts_of
from fleetplan.solver.studies.shared.tail_difference import tail_difference
from fleetplan.solver.studies.shared.variants import SolvedVariant, VariantProblem, solve_variant
from fleetplan.v1 import DecisionKind, Overlay, Pin, Plan, Problem, Quote, ScenarioPlan, System

_MOST_SOLVES = 3  # In search of one price.
_CLOSE_ENOUGH = 0.005  # Of the price.
_LEAST_FACTOR = 1e-4
_LIKELY = 0.5 - 1e-9  # An even chance, however its parts were rounded.


@dataclass(frozen=True)
class Unused:
    """A system, quote or site that the plan is unlikely to use, and the pins that would force it in."""

    subject: str
    description: str
    pins: list[Pin]
    price: float | None = None
    price_paths: list[str] = field(default_factory=list)  # All that would fall with it.


def unused_by(formulation: Formulation, plan: Plan) -> Iterator[Unused]:
    """What the plan does not use, and then what only its less likely scenarios use.

    The latter gets no break-even price, since a cut would also save on what those scenarios buy already.
    """
    choices = list(_choices(formulation.inputs, plan))
    yield from (choice for chance, choice in choices if not chance)
    for chance, choice in choices:
        if 0 < chance < _LIKELY:
            description = f"{choice.description} whatever comes (now {percent(chance)})"
            yield Unused(choice.subject, description, choice.pins)


def _choices(inputs: Inputs, plan: Plan) -> Iterator[tuple[float, Unused]]:
    """Systems, then candidate sites, quotes and open sites, each with the chance that the plan uses it."""
    problem = inputs.problem
    ordered = _chances(plan, lambda scenario: {row.system for row in scenario.orders})
    for system, serves in zip(problem.systems, inputs.serves, strict=True):
        if (prices := _prices_of(problem, system)) and serves and problem.sites:
            pin = Pin(system=system.id, at_least=1)
            choice = Unused(system.id, f"Order {system.id}", [pin], _lowest(prices), list(prices))
            yield ordered[system.id], choice
    built = _chances(plan, lambda scenario: {row.site for row in scenario.builds})
    for site in problem.sites:
        if site.HasField("build"):
            pin = Pin(decision=DecisionKind.DECISION_KIND_BUILDS, site=site.id, at_least=1)
            paths = [f"sites{selector_of(site.id)}.build.cost"]
            yield built[site.id], Unused(site.id, f"Build {site.id}", [pin], site.build.cost, paths)
    taken = _chances(plan, lambda scenario: {row.quote for row in scenario.orders})
    for quote in problem.quotes:
        # Where the system is forced in, the quote that the plan takes for it would only repeat that.
        if ordered[quote.system] >= _LIKELY or (ordered[quote.system] and not taken[quote.id]):
            path, price = _quoted(quote)
            pin = Pin(quote=quote.id, at_least=1)
            yield taken[quote.id], Unused(quote.id, f"Take the quote {quote.id}", [pin], price, [path])
    used = _chances(
        plan,
        lambda scenario: {row.site for row in scenario.placements} | {row.site for row in scenario.exits},
    )
    for site in problem.sites:
        if not site.HasField("build"):
            yield used[site.id], Unused(site.id, f"Order for {site.id}", [Pin(site=site.id, at_least=1)])


def _chances(plan: Plan, ids_in: Callable[[Plan | ScenarioPlan], set[str]]) -> defaultdict[str, float]:
    """The chance that each id is among those of the scenario that comes."""
    chances: defaultdict[str, float] = defaultdict(float)
    for chance, scenario in weighed_scenarios(plan):
        for name in ids_in(scenario):
            chances[name] += chance
    return chances


def only(problem: Problem, names: Sequence[str]) -> Unused:
    """The choice to order these systems and no other. Raises InvalidInputError for one that is not sold."""
    prices = {system.id: _prices_of(problem, system) for system in problem.systems}
    on_offer = [name for name in prices if prices[name]]
    names = list(dict.fromkeys(names))
    for name in names:
        if name not in on_offer:
            description = f"The problem has no price or quote for {quoted(name)}. {suggest(name, on_offer)}"
            raise refusal("UNKNOWN_ID", "only_systems", description)
    pins = [
        Pin(system=name, at_least=1) if name in names else Pin(system=name, exactly=0) for name in on_offer
    ]
    choice = Unused(", ".join(names), f"Order only {listing(names)}", pins)
    if len(names) > 1:
        return choice
    return replace(choice, price=_lowest(prices[names[0]]), price_paths=list(prices[names[0]]))


def _prices_of(problem: Problem, system: System) -> dict[str, float]:
    """The first price of each way to order a system, by its path."""
    own = {f"systems{selector_of(system.id)}.unit_price": price for price in system.unit_price[:1]}
    quotes = dict(_quoted(quote) for quote in problem.quotes if quote.system == system.id)
    return own | quotes if system.orderable else quotes


def _lowest(prices: dict[str, float]) -> float:
    """The lowest price to buy at, or else to lease at."""
    return min([price for path, price in prices.items() if path.endswith("unit_price")] or prices.values())


def _quoted(quote: Quote) -> tuple[str, float]:
    name = "unit_price" if quote.unit_price else "lease_price_per_month"
    return f"quotes{selector_of(quote.id)}.{name}", getattr(quote, name)[0]


def force(
    base: BaseCase, seconds: float, unused: Unused, cancel: threading.Event
) -> tuple[SolvedVariant, float | None]:
    """The plan that has to use it, and the highest price found at which such a plan matches the base.

    A plan's cost is linear in the price, so each plan found gives the price at which it breaks even. At
    that price a plan that uses more of it may be cheaper still, and so break even at a higher one.
    """
    deadline = time.monotonic() + seconds
    forced = _forced(base, unused, 1)
    solved = solve_variant(base, seconds / 2, VariantProblem(forced, tightens=True), cancel)
    if not unused.price or not has_plan(solved.plan):
        return solved, None
    target = base.objective + noise_in(base.objective)
    plan, cost = solved.plan, objective_of(solved.plan)
    factor = 1.0  # Of the price.
    confirmed = factor if cost <= target else None
    half = _forced(base, unused, 0.5)
    for _ in range(_MOST_SOLVES):
        if confirmed == 1 or cancel.is_set():
            break
        if (slope := 2 * (_cost_of(forced, plan) - _cost_of(half, plan))) <= 0:
            break
        even = math.floor(1e4 * (factor + (base.objective - cost) / slope)) / 1e4
        even = min(max(even, _LEAST_FACTOR), 1)
        if even == factor or (confirmed and even < confirmed * (1 + _CLOSE_ENOUGH)):
            break
        factor = even
        cheaper = _forced(base, unused, factor)
        plan = solve(cheaper, start=replace(base.start, plan=plan), deadline=deadline, cancel=cancel)
        if not has_plan(plan):
            break
        later = tail_difference(parts_of(base.prepared.problem, base.plan), parts_of(cheaper.problem, plan))
        cost = objective_of(plan) + later
        confirmed = factor if cost <= target else confirmed
    if not confirmed or confirmed == _LEAST_FACTOR:  # A price of next to nothing is no answer.
        return solved, None
    return solved, math.floor(100 * confirmed * unused.price + 1e-6) / 100


def _forced(base: BaseCase, unused: Unused, factor: float) -> Prepared:
    overlay = Overlay(set=[f"{path}*={factor}" for path in unused.price_paths if factor != 1])
    overlay.problem.pins.extend([*base.problem.pins, *unused.pins])
    return base.changed(overlay)


def _cost_of(prepared: Prepared, plan: Plan) -> float:
    """The cost of the decisions, less what depends on their allocation and what every plan pays."""
    total = 0.0
    for part in parts_of(prepared.problem, plan):
        formulation = with_room_for(Inputs(part.problem), part.plan)
        x = columns_near(formulation, part.plan)
        x[ONE] = 0
        total += part.probability * float(formulation.matrix.cost @ x)
    return total
