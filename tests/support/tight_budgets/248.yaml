horizon: {start: '2027', periods: 2}
systems:
- id: air
  gpus_per_unit: 4
  power_kw: 10
  weight_kg: 100
  liquid_heat_fraction: 0
  unit_price: [141256400.0, 105639100.0]
  average_power_fraction: 0.6
  max_units_per_rack: 3
  lead_time_months: 9
  order_multiple: 1
  max_deliveries: [1.0, 1.0]
- id: wet
  gpus_per_unit: 8
  power_kw: 14.3
  weight_kg: 143.0
  liquid_heat_fraction: 0.8
  unit_price: [243814100.0]
sites:
- id: hall-0
  region: a
  electricity_price_per_kwh: [1400.0000000000002, 600.0]
  facility_power_kw: [43.93, 39.86]
  max_rack_weight_kg: 250
  allowed_systems: [air]
  fixed_cost_per_month: [2758200.0, 3082900.0]
  liquid_cooling: true
  liquid_cooling_kw: [20.88]
- id: hall-1
  region: b
  electricity_price_per_kwh: [400.0]
  it_power_kw: [22.06]
  facility_power_kw: [29.8]
  air_cooling_kw: [15.23]
  max_air_kw_per_rack: 15
  liquid_cooling: true
  liquid_cooling_kw: [20.49, 18.0]
  build: {cost: 193430000}
existing_fleet: []
cloud_offers:
- id: cloud
  system: wet
  region: b
  price_per_gpu_hour: [7100.0, 8100.000000000001]
  gpu_multiple: 6
  max_gpus: [9.0]
  term_months: 1
workloads:
- id: work-0
  demand: [4081.66, 5247.08]
  throughput_per_gpu: {air: 1000, wet: 830.0}
  unserved_cost_per_demand_hour: 38.14492362948442
  regions: [a]
  serving_cost_per_demand_hour: {a: 3.7300974493127406}
- id: work-1
  demand: [4690.32]
  throughput_per_gpu: {air: 1000, wet: 1270.0}
  peak_demand: [6566.447999999999]
  serving_cost_per_demand_hour: {b: 6.500786394929525}
policy: {target_utilization: 0.9, spike_buffer: 0.1}
finance:
  obsolescence_per_year: 0.4
  terminal_value: TERMINAL_VALUE_NONE
  budgets:
  - {amount: 1456229316.94, kind: BUDGET_KIND_CASH}
