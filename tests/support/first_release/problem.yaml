horizon: {start: 2027-Q1, periods: 2}
systems:
  - {id: rack, gpus_per_unit: 10, power_kw: 100, unit_price: 1000000, service_life_months: 24}
sites:
  - {id: hall, it_power_kw: 1000, max_air_kw_per_rack: 1000, electricity_price_per_kwh: 0.1}
existing_fleet:
  - {system: rack, site: hall, units: 1, last_period: 2027-Q4}
workloads:
  - {id: work, demand: [20, 30], throughput_per_gpu: {rack: 1}}
policy: {target_utilization: 1, spike_buffer: 0}
