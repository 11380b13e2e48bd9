"""`fleetplan stress`."""

from typing import Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import StudyCommand, command
from fleetplan.cli.exits import Exit
from fleetplan.cli.flags import option


@command("stress")
class StressCommand(StudyCommand):
    """Test what a plan signs now against scenarios that it was not made for."""

    file: flags.ProblemFile
    plan: flags.GivenPlan = None
    futures: Annotated[int | None, option("N", "How many to draw.  [default: 100]")] = None
    growth_spread: Annotated[
        float | None,
        option("SHARE", "Test with yearly growth this far off, not the problem's demand spreads."),
    ] = None
    confidence: Annotated[
        float | None, option("SHARE", "Size the margins for this share of scenarios.  [default: 0.9]")
    ] = None
    future_gap: Annotated[float | None, option("G", "Plan each period to this gap.  [default: 0.03]")] = None
    unserved_cost_per_gpu_hour: Annotated[
        float | None,
        option("MONEY", "For unserved demand that has no price.  [default: 3 times the dearest GPU-hour]"),
    ] = None
    overlays: flags.Overlays = None
    settings: flags.Settings = None

    def run(self) -> Exit:
        from fleetplan import v1
        from fleetplan.cli.reading import read_inputs
        from fleetplan.cli.running import answer

        inputs = read_inputs(self, self.file)
        request = v1.StressTestPlanRequest(
            plan=inputs.read_decisions(self.plan),
            futures=None if self.futures is None else max(min(self.futures, 10**9), 0),
            confidence=self.confidence,
            future_gap=self.future_gap,
            unserved_cost_per_gpu_hour=self.unserved_cost_per_gpu_hour,
        )
        if self.growth_spread is not None:
            request.demand_spreads.add(growth_spread=self.growth_spread)
        inputs.labels |= dict.fromkeys(
            ("demand_spreads", "demand_spreads[0].growth_spread"), "--growth-spread"
        )
        return answer(self, request, inputs)
