# Ten lines make a problem. The catalog supplies the hardware, and the figures here are illustrative.
horizon: {start: 2027-Q1, periods: 6}
sites:
  - {id: hall, it_power_kw: 1000, liquid_cooling: true, electricity_price_per_kwh: 0.09}
cloud_offers:
  - {id: cloud, system: b200, price_per_gpu_hour: 8.10}
workloads:
  - id: chat
    demand: [600000, 800000, 1000000, 1200000, 1400000, 1600000]  # tokens per second
    throughput_per_gpu: {h200: 1400, b200: 3900, gb200: 5200, gb300: 5700}
