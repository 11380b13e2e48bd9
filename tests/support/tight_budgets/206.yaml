horizon: {start: 2027-11, periods: 3}
systems:
- id: air
  gpus_per_unit: 4
  power_kw: 10
  weight_kg: 100
  liquid_heat_fraction: 0
  unit_price: [83612500.0]
  average_power_fraction: 0.6
  max_units_per_rack: 3
  support_cost_per_year: 4480000
  lead_time_months: 0
- id: wet
  gpus_per_unit: 8
  power_kw: 14.3
  weight_kg: 143.0
  liquid_heat_fraction: 0.8
  unit_price: [279962500.0]
  order_multiple: 2
sites:
- id: hall-0
  region: b
  electricity_price_per_kwh: [1700.0000000000002]
  facility_power_kw: [40.85]
  max_rack_weight_kg: 250
  allowed_systems: [air]
existing_fleet: []
cloud_offers: []
workloads:
- id: work-0
  demand: [2.95]
  throughput_per_gpu: {air: 1, wet: 1.92}
  unserved_cost_per_demand_hour: 19818.93619867829
  peak_demand: [4.13]
  regions: [b]
  thin_buffer_cost_per_demand_hour: 15344.00283942273
- id: work-1
  demand: [4444.45]
  throughput_per_gpu: {air: 1000, wet: 910.0}
  peak_demand: [6222.23]
  regions: [b]
  spike_buffer: 0
policy: {target_utilization: 0.9, spike_buffer: 0.1}
finance:
  obsolescence_per_year: 0.4
  terminal_value: TERMINAL_VALUE_NONE
  budgets:
  - {amount: 167224999.0}
