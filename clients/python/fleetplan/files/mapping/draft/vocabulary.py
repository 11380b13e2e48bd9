"""The words that planning teams use for the problem's tables and fields.

A pattern is searched for in a heading in lower case. Earlier names choose first, and a field is given once.
"""

from typing import NamedTuple


class Name(NamedTuple):
    """A field, the headings that mean it, and what to ask if the heading may mean something else."""

    target: str
    pattern: str
    doubt: str = ""


class KindOfTable(NamedTuple):
    """A table of the problem, with patterns for its title and for the fields that it must have."""

    table: str
    pattern: str
    needs: tuple[str, ...]
    names: tuple[Name, ...]


# A column of the catalog's products, or of the workbook's own sites, is known by its cells as well.
SYSTEM, MODEL, SITE = "system", "model", "site"

GPUS_PER = r"gpus? ?(per|/) ?(instance|node|server|vm)|^(# ?)?gpus$|gpu count"

_SYSTEM = Name(
    SYSTEM,
    r"^(gpu|hardware|hw|accelerator|server|instance|system|chip)( type| model)?$|^(product|sku|platform)",
)
_SITE = Name(SITE, r"^(data ?)?(hall|site|cent(er|re)|facility|location|dc|room)\b")
_REGION = Name("region", r"region|geo|country|market")
_CURRENCY = Name("currency_code", r"^(currency|ccy)")
_MONEY = r"price|cost|rate|tariff|[$€£]|usd|eur"
_COUNT = (
    r"^(#|no\.?|number|count)?( of)? ?(servers|nodes|units|racks|systems|qty|quantity|count|gpus|gpu count)\b"
)
_TERM = r"term|commitment|duration|length"

SETTINGS = (
    Name(
        "horizon.fiscal_year_start_month",
        r"(fiscal|financial|fy).*(start|begin|first)|(start|first).*(fiscal|fy)",
    ),
    Name(
        "horizon.start",
        r"^(first|start(ing)?) (quarter|month|period|year|date)|^(plan(ning)?|horizon|model) start|^start$",
    ),
    Name("horizon.periods", r"^(number of |no\.? of |# ?)?(quarters|periods|months|years)\b|horizon"),
    Name("finance.discount_rate", r"wacc|discount rate|cost of capital|hurdle"),
    Name("finance.tax_rate", r"^(corporate |income |effective )*tax"),
    Name(
        "policy.target_utilization",
        r"(target|planning|planned|max\w*) .*utili[sz]|utili[sz]ation (target|cap)",
    ),
    Name("policy.target_utilization", r"utili[sz]ation", "is this the most that mean demand may fill?"),
    Name("policy.spike_buffer", r"spike|burst|surge|peak (buffer|headroom|margin)"),
    Name("policy.spike_buffer", r"headroom|buffer", "is this held above the peak?"),
    Name("policy.spare_fraction", r"spar(e|ing)"),
    Name("policy.contingency", r"contingency"),
    Name("carbon.price_per_tonne", r"(carbon|co2\w*) (price|cost|tax)"),
    Name("currency_code", r"^(reporting |base )?(currency|ccy)"),
)

_SITES = (
    Name("id", rf"{_SITE.pattern}( name| id| code)?$|^(name|id)$"),
    _REGION,
    Name("pue", r"\bpue\b"),
    Name("contract.min_billed_kw", r"min\w* .*(commit|bill|power|kw|mw)|take.or.pay"),
    Name(
        "max_rack_kw", r"(max\w*|limit).* rack\b|rack.* (max|limit|density)|density|(kw|power) ?(/|per) ?rack"
    ),
    Name("build.lead_time_months", r"(build|construction|fit.?out).*(time|months|weeks|duration)|lead time"),
    Name("build.cost", r"(build|construction|fit.?out|retrofit).*(cost|capex)|^capex"),
    Name("rent_per_kw_month", r"rent|colo\w* (rate|fee|price|cost)|mrc|/ ?kw ?[/-] ?mo"),
    Name("carbon_kg_per_kwh", r"carbon|co2"),
    Name(
        "electricity_price_per_kwh",
        r"^electricity|(power|energy|electricity|utility) (price|cost|rate|tariff)|tariff|(/|per) ?[km]wh",
    ),
    Name("facility_power_kw", r"(facility|utility|gross|grid) (power|capacity|load|feed|mw|kw)"),
    Name("it_power_kw", r"\b(it|critical)\b.*(power|capacity|load|mw|kw)"),
    Name(
        "it_power_kw",
        r"capacity|power|\b[km]w\b",
        "is this the power for IT, without cooling? If not, use facility_power_kw",
    ),
    Name("liquid_cooling", r"cool|liquid|dlc"),
    Name("rack_positions", r"positions|cabinets|^(#|no\.?|max)?( of)? ?racks"),
    Name("contract.start_period", r"(contract|lease) (start|from)"),
    Name("contract.term_months", rf"^(contract |lease )?({_TERM})"),
    _CURRENCY,
)
_FLEET = (
    _SITE,
    _SYSTEM,
    Name("in_service_since", r"in.service|install|deployed|commissioned|purchased|since|acquired"),
    Name("last_period", r"end of|\beo[ls]\b|retire|decom|until|expir"),
    Name("resale_value", r"resale|residual|salvage|market value"),
    Name("unit_cost", r"(cost|price) (per|each|/)|unit (cost|price)"),
    Name("unit_cost", r"cost|price", "is this for one unit, and not for the whole row?"),
    Name("units", _COUNT),
    _CURRENCY,
)
_QUOTES = (
    Name("id", r"^(quote|offer|bid|ref\w*|id|name)( ?(id|name|no\.?|number|ref|#))?$"),
    Name("vendor", r"vendor|supplier|oem|reseller|partner"),
    _SYSTEM,
    Name("discounts[].fraction", r"(tier|break|volume).*(disc|off|%)|disc\w* #?\d"),
    Name("discounts[].from_units", r"(tier|break).*|(qty|quantity|threshold) #?\d"),
    Name("lease_term_months", r"lease.*(term|months)"),
    Name("lease_price_per_month", r"lease"),
    Name("lead_time_months", r"lead|delivery"),
    Name("deposit_fraction", r"deposit|down ?payment|up.?front|prepay"),
    Name("valid_from", r"(valid|available|effective) from"),
    Name("valid_until", r"valid|expir|good (until|through)"),
    Name("max_deliveries", r"(max\w*|cap\w*|allocation|supply|units).*(per |/ ?)(q|month|period)|allocation"),
    Name("min_order_units", r"moq|min\w* (order|qty|quantity)"),
    Name("unit_price", r"(net|quoted|our|discounted|final) .*price"),
    Name("unit_price", rf"^(?!.*(total|extended|h(ou)?r\b)).*({_MONEY})"),
    _CURRENCY,
)
_CLOUD = (
    Name("id", r"^(contract|offer|plan|option|deal|name|id)\b(?! (term|length|start))"),
    _SYSTEM,
    _REGION,
    Name("id", r"provider|cloud|vendor"),
    Name("price_per_gpu_hour", r"(/|per) ?(gpu|node|server)?.?(h|hr|hour)\b|hourly"),
    Name("term_months", rf"^(contract |min\w* )?({_TERM})"),
    Name("max_gpus", r"\bcap\b|max|limit|quota|available"),
    Name("prepaid_fraction", r"prepa|up.?front"),
    Name("price_per_gpu_hour", _MONEY, "is this for one GPU and one hour?"),
    _CURRENCY,
)
# What a table of cloud offers may say besides, of contracts that are signed already.
SIGNED_RENTALS = (
    Name("gpus", r"(committed|reserved|signed|contracted) (gpus|qty|quantity)|gpus (committed|reserved)"),
    Name("start_period", r"start|since|from"),
    Name("last_period", r"\bend|until|expir"),
)
WORKLOAD = Name("id", r"^(service|workload|product|app\w*|use case|feature|team|line|name|id)( name)?$")
_SERVICES = (
    WORKLOAD,
    Name("regions", r"region|geo|residency"),
    Name(f"inference.{MODEL}", r"^(llm|(base |foundation )?model( name| served)?)$"),
    Name("inference.precision", r"precision|quanti[sz]|dtype"),
    Name("inference.cached_prompt_fraction", r"cache"),
    Name("inference.max_ttft_ms", r"ttft|first token"),
    Name("inference.max_tpot_ms", r"tpot|\bitl\b|\btbt\b|inter.?token|per (output )?token"),
    Name("inference.min_tokens_per_second_per_user", r"(/|per) ?user|interactivity|speed"),
    Name("inference.input_tokens", r"input|prompt|\bisl\b|tokens in\b"),
    Name("inference.output_tokens", r"output|completion|response|answer|\bosl\b|tokens out\b"),
    Name("peak_demand (x)", r"peak.*(avg|average|mean|ratio|factor|multipl)|burst"),
    Name("growth_per_year", r"cagr|yoy|(annual|yearly) growth|growth.*(year|p\.?a)"),
    Name("demand", r"demand|traffic|volume|\b[rq]ps\b|(requests|tokens) ?(/|per)"),
)
_RUNS = (
    Name("id", r"^(run|job|project|training run|name|id)( name)?$"),
    Name(f"training.{MODEL}", r"model"),
    Name("training.gpu_hours", r"gpu.?(hours|hrs)"),
    Name("training.sequence_tokens", r"sequence|seq\b|context"),
    Name("training.tokens", r"token"),
    Name("training.earliest_start", r"earliest|start|from|not before"),
    Name("training.deadline", r"deadline|due|\bby\b|\bend|finish|latest"),
    Name("training.precision", r"precision"),
    Name("training.method", r"method"),
    Name("training.max_gpus", r"max\w* gpus"),
)
_BUDGETS = (
    Name("period", r"^(fiscal |financial )?(year|fy|period|quarter)"),
    Name("amount", r"capex|budget|amount|approved|envelope|\bcap\b|limit"),
)
_SIGNED_ORDERS = (
    Name("id", r"^(po|order|purchase order|id|ref\w*)( ?(no\.?|number|id|#))?$"),
    _SYSTEM,
    _SITE,
    Name("vendor", r"vendor|supplier"),
    Name("delivery_period", r"deliver|\beta\b|arriv|due"),
    Name("paid", r"paid"),
    Name("unit_price", r"(cost|price) (per|each|/)|unit (cost|price)"),
    Name("units", _COUNT),
    _CURRENCY,
)

TABLES = (
    KindOfTable("sites", r"hall|site|data ?cent|facilit|colo|estate|\bdcs?\b", ("^id$", "power_kw"), _SITES),
    KindOfTable("existing_fleet", r"install|fleet|existing|inventory|asset|owned", (SYSTEM, "units"), _FLEET),
    KindOfTable("quotes", r"quot|vendor|(?<!cloud )pric|supplier|bid|hardware", (SYSTEM, "price"), _QUOTES),
    KindOfTable("cloud_offers", r"cloud|rent|gpu.?aas", (SYSTEM, "price_per_gpu_hour"), _CLOUD),
    KindOfTable(
        "signed_orders", r"order|\bpos?\b|inbound|backlog", ("units", "delivery_period"), _SIGNED_ORDERS
    ),
    KindOfTable("workloads", r"service|workload|product|app|inference|slo", ("^id$", "inference"), _SERVICES),
    KindOfTable("workloads", r"train|run|fine.?tun", ("^id$", "training"), _RUNS),
    KindOfTable("budgets", r"budget|capex|funding|envelope", ("period", "amount"), _BUDGETS),
)
# A table with periods for its headings holds one series. The first that fits its title is taken.
SERIES = (
    Name("peak_demand", r"peak"),
    Name("sites.electricity_price_per_kwh", r"(power|energy|electricity) (price|cost)|tariff"),
    Name("sites.it_power_kw", r"power|\b[km]w\b"),
    Name("demand", r"forecast|demand|traffic|token|request|usage|volume|load|\b[rq]ps\b"),
)
