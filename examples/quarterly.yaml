# A small fleet to re-plan every quarter, as quarterly.py does. The figures are illustrative.
horizon: {start: 2027-Q1, periods: 8}

systems:
  - {id: h100, unit_price: 250000, lead_time_months: 6, deposit_fraction: 0.2}

sites:
  - {id: hall, it_power_kw: 2000, electricity_price_per_kwh: 0.08}

cloud_offers:
  - {id: on-demand, system: h100, price_per_gpu_hour: 4}
  - {id: one-year, system: h100, price_per_gpu_hour: 2.5, term_months: 12}

workloads:
  - {id: compute, gpu_equivalent: h100, demand: [100, 140, 200, 260, 320, 380, 440, 500]}

finance:
  budgets: [{amount: 15000000, last_period: 2027-Q4}]
