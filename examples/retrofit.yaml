# Retrofit, build or rent? A 2 MW air-cooled hall is full of H100s, and demand will nearly triple.
# Hardware figures are the catalog's. Everything else is illustrative.

horizon: {start: 2027-Q1, periods: 12}

systems:
  - {id: gb300, deposit_fraction: 0.3}

sites:
  - id: hall
    it_power_kw: 2000
    electricity_price_per_kwh: 0.08
    fixed_cost_per_month: 90000
  - id: hall-liquid            # the same hall, after the works
    it_power_kw: 2000
    liquid_cooling: true
    electricity_price_per_kwh: 0.08
    fixed_cost_per_month: 100000
    build: {replaces: hall, cost: 6000000, lead_time_months: 9}
  - id: new-hall
    it_power_kw: 2000
    liquid_cooling: true
    electricity_price_per_kwh: 0.07
    fixed_cost_per_month: 120000
    build: {cost: 25000000, lead_time_months: 18}

existing_fleet:
  - system: h100
    site: hall
    units: 192
    may_retire: true
    removal_cost: 1500
    resale_value: [60000, 56000, 52000, 48000, 45000, 42000, 39000, 36000, 33000, 30000, 28000, 26000]

cloud_offers:
  - {id: h100-cloud, system: h100, price_per_gpu_hour: 2.6}

workloads:
  - id: inference              # in H100s
    demand: [1500, 1600, 1750, 1950, 2200, 2450, 2700, 3000, 3300, 3600, 3900, 4200]
    throughput_per_gpu: {h100: 1, gb300: 4.5}

policy: {target_utilization: 1, spike_buffer: 0}
