"""Scenarios for problems on paper, and seeded ones for any problem."""

from random import Random


def future(name, probability, demand_factor=None, **fields):
    return {"id": name, "probability": probability, "demand_factor": demand_factor} | fields


def over(problem, *scenarios, **terms):
    return problem | {"uncertainty": {"scenarios": list(scenarios)} | terms}


def with_tree(problem, seed, parting, **terms):
    """Each future follows the forecast, and has its own demand and prices from its period in `parting`."""
    chance, periods = Random(seed), problem["horizon"]["periods"]

    def series(first, low, high):
        return [1] * first + [round(chance.uniform(low, high), 3) for _ in range(first, periods)]

    scenarios = [
        future(
            f"f{index}",
            1 / len(parting),
            series(first, 0.3, 1.6),
            price_factor=series(first, 0.8, 1.3),
            cloud_price_factor=series(first, 0.7, 1.5),
        )
        for index, first in enumerate(parting)
    ]
    return over(problem, *scenarios, **terms)


def with_futures(problem, seed, count=3, **terms):
    """They differ in everything that a scenario can change."""
    chance, periods = Random(seed), problem["horizon"]["periods"]

    def series(low, high):
        return [round(chance.uniform(low, high), 2) for _ in range(periods)]

    def scenario(index, probability):
        late = [{"id": row["id"], "delay_months": 1} for row in problem["sites"] if "build" in row]
        changes = {
            "price_factor": series(0.8, 1.3),
            "energy_price_factor": series(0.5, 2),
            "cloud_price_factor": series(0.7, 1.5),
            "cloud_supply_factor": series(0.6, 1.2),
            "throughput_factor": round(chance.uniform(0.8, 1.2), 2),
            "systems": [{"id": chance.choice(problem["systems"])["id"], "delay_months": 1}],
            "sites": late[:1],
        }
        some = {name: value for name, value in changes.items() if chance.random() < 0.25}
        return future(f"f{index}", probability, series(0.3, 1.6), **some)

    weights = [chance.randint(1, 5) for _ in range(count)]
    scenarios = [scenario(index, weight / sum(weights)) for index, weight in enumerate(weights)]
    return over(problem, *scenarios, **{"commit_periods": chance.randint(1, 2)} | terms)
