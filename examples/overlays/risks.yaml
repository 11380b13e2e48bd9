# What may go wrong in enterprise.yaml. The figures are illustrative. Lay it over that with --overlay.
uncertainty:
  demand_spreads:
    - {workloads: [chat], growth_spread: 0.3}   # 45% to 105% a year
    - {workloads: [reasoning], growth_spread: 0.6}
  price_spread: 0.15
  cloud_price_spread: 0.2
  throughput_spread: 0.15
  delay_risks:
    - {site: iowa-new, probability: 0.3, months: 6}
    - {system: gb200, probability: 0.2, months: 3}
