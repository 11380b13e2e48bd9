# No plan can keep these limits, and fleetplan says what would mend that. The figures are illustrative.
# By 2027-Q4 the forecast needs 400 GPUs. The hall holds four racks (288 GPUs), and 96 can be rented.
horizon: {start: 2027-Q1, periods: 4}
systems:
  - {id: gb200, lead_time_months: 3}
sites:
  - {id: hall-a, it_power_kw: 600, liquid_cooling: true, electricity_price_per_kwh: 0.09}
cloud_offers:
  - {id: cloud, system: gb200, price_per_gpu_hour: 10.50, gpu_multiple: 4, max_gpus: 96}
workloads:
  - id: reasoning
    demand: [120000, 280000, 450000, 560000]  # tokens per second
    throughput_per_gpu: {gb200: 2000}
