"""Scales the money in a problem."""

PER_DEMAND = {
    "unserved_cost_per_demand_hour",
    "thin_buffer_cost_per_demand_hour",
    "serving_cost_per_demand_hour",
}
MONEY = PER_DEMAND | {
    "unit_price",
    "order_cost",
    "support_cost_per_year",
    "electricity_price_per_kwh",
    "rent_per_kw_month",
    "fixed_cost_per_month",
    "cost",
    "price_per_gpu_hour",
    "amount",
}


def scaled(data, fields, factor, inside=False):
    """A copy with every number in these fields multiplied."""
    if isinstance(data, dict):
        return {name: scaled(value, fields, factor, inside or name in fields) for name, value in data.items()}
    if isinstance(data, list):
        return [scaled(item, fields, factor, inside) for item in data]
    return data * factor if inside else data
