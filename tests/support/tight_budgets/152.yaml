horizon: {start: '2027', periods: 3}
systems:
- id: air
  gpus_per_unit: 4
  power_kw: 10
  weight_kg: 100
  liquid_heat_fraction: 0
  unit_price: [145975400.0, 98147000.0, 135872400.0]
  deposit_fraction: 0.3
  order_cost: [8673400.0, 9355700.0, 3184900.0]
  lead_time_months: 6
  order_multiple: 1
- id: wet
  gpus_per_unit: 8
  power_kw: 14.3
  weight_kg: 143.0
  liquid_heat_fraction: 0.8
  unit_price: [161371100.0, 259623400.0, 220271300.0]
  max_units_per_rack: 3
  deposit_fraction: 0.3
  order_cost: [29208400.0]
  support_cost_per_year: 15970000
  order_multiple: 2
sites:
- id: hall-0
  region: b
  electricity_price_per_kwh: [1600.0]
  it_power_kw: [34.51]
  facility_power_kw: [45.03, 47.62, 41.46]
  air_pue: 1.3
  max_rack_weight_kg: 250
  rent_per_kw_month: [513500.0, 339000.0, 293400.0]
existing_fleet: []
cloud_offers:
- id: cloud
  system: wet
  region: a
  price_per_gpu_hour: [11000.0]
  gpu_multiple: 6
  max_gpus: [12.0, 13.0, 16.0]
workloads:
- id: work-0
  demand: [5.32, 7.33, 3.4]
  throughput_per_gpu: {air: 1, wet: 1.91}
  target_utilization: 1
  spike_buffer: 0
  serving_cost_per_demand_hour: {b: 4208.664490549643}
policy: {}
finance:
  discount_rate: 0
  terminal_value: TERMINAL_VALUE_NONE
  budgets:
  - {amount: 1570147963.17, kind: BUDGET_KIND_CASH}
