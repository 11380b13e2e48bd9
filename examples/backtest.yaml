# One hall, one kind of server and two cloud offers, for `fleetplan backtest`. The figures are illustrative.
# The history replaces `demand`, and each plan looks six quarters ahead.
horizon: {start: 2027-Q1, periods: 6}

systems:
  - {id: h100, unit_price: 250000, lead_time_months: 6, deposit_fraction: 0.2}

sites:
  - {id: hall, it_power_kw: 20000, electricity_price_per_kwh: 0.08, rent_per_kw_month: 150}

cloud_offers:
  - {id: on-demand, system: h100, price_per_gpu_hour: 4, max_gpus: 256}
  - {id: one-year, system: h100, price_per_gpu_hour: 2.5, term_months: 12}

workloads:
  - {id: compute, gpu_equivalent: h100, demand: 100, unserved_cost_per_demand_hour: 12}
