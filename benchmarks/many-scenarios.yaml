# An overlay for `benchmarks.limits`.
uncertainty:
  demand_spreads: [{growth_spread: 0.2}]
  scenario_count: 25
