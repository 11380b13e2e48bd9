horizon: {start: '2027', periods: 3}
systems:
- id: air
  gpus_per_unit: 4
  power_kw: 10
  weight_kg: 100
  liquid_heat_fraction: 0
  unit_price: [962796.9999999999]
  max_units_per_rack: 2
  deposit_fraction: 0.3
  order_cost: [40010.0]
- id: wet
  gpus_per_unit: 8
  power_kw: 14.3
  weight_kg: 143.0
  liquid_heat_fraction: 0.8
  unit_price: [1824120.0, 1690740.0000000002, 1800708.0000000002]
  average_power_fraction: 0.6
  order_cost: [165181.0, 176224.0, 136038.0]
  lead_time_months: 1
  service_life_months: 43
  order_multiple: 2
  max_deliveries: [2.0]
sites:
- id: hall-0
  region: b
  electricity_price_per_kwh: [6.0, 9.0, 11.0]
  it_power_kw: [27.07]
  max_rack_kw: 28.6
  liquid_cooling: true
existing_fleet:
- {system: air, site: hall-0, units: 1, last_period: '2027'}
cloud_offers: []
workloads:
- id: work-0
  demand: [6249.97, 8614.37, 11124.89]
  throughput_per_gpu: {air: 1000, wet: 1330.0}
  unserved_cost_per_demand_hour: 0.49915568201908356
  peak_demand: [8749.958, 12060.118, 15574.845999999998]
  regions: [b]
  target_utilization: 1
  serving_cost_per_demand_hour: {b: 0.007755612711001414}
- id: work-1
  demand: [7.72, 0.03, 6.09]
  throughput_per_gpu: {air: 1, wet: 1.22}
  unserved_cost_per_demand_hour: 190.49312679575394
  peak_demand: [10.808, 0.041999999999999996, 8.526]
  thin_buffer_cost_per_demand_hour: 6.092956648068997
  serving_cost_per_demand_hour: {b: 54.49665143926744}
policy: {target_utilization: 0.9, spare_fraction: 0.05}
finance:
  terminal_value: TERMINAL_VALUE_NONE
  budgets:
  - {amount: 1925593.98}
