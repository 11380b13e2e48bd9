horizon: {start: 2027-11, periods: 3}
systems:
- id: air
  gpus_per_unit: 4
  power_kw: 10
  weight_kg: 100
  liquid_heat_fraction: 0
  unit_price: [80965900.0]
  average_power_fraction: 0.6
  max_units_per_rack: 2
  lead_time_months: 0
- id: wet
  gpus_per_unit: 8
  power_kw: 14.3
  weight_kg: 143.0
  liquid_heat_fraction: 0.8
  unit_price: [257438300.00000003, 281963900.0, 271927900.0]
  average_power_fraction: 0.6
  max_units_per_rack: 2
  deposit_fraction: 0.3
  order_cost: [8539700.0, 28798600.0, 21917000.0]
  max_deliveries: [1.0]
sites:
- id: hall-0
  region: b
  electricity_price_per_kwh: [1100.0]
  it_power_kw: [38.27]
  facility_power_kw: [46.95]
  max_rack_kw: 28.6
  fixed_cost_per_month: [1371800.0]
existing_fleet:
- {system: air, site: hall-0, units: 1}
cloud_offers:
- id: cloud
  system: air
  region: b
  price_per_gpu_hour: [8600.0]
  gpu_multiple: 6
  max_gpus: [9.0]
  term_months: 3
workloads:
- id: work-0
  demand: [8.02, 5.81, 8.97]
  throughput_per_gpu: {air: 1, wet: 1.62}
  unserved_cost_per_demand_hour: 31678.21401001753
  target_utilization: 1
  thin_buffer_cost_per_demand_hour: 15506.815822347062
- id: work-1
  demand: [10436.17]
  throughput_per_gpu: {air: 1000, wet: 1140.0}
  unserved_cost_per_demand_hour: 31.90847293495642
  spike_buffer: 0
policy: {spike_buffer: 0.1, contingency: 0.2}
finance:
  terminal_value: TERMINAL_VALUE_NONE
  budgets:
  - {amount: 161931799.98}
