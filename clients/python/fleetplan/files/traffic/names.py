"""What the name of a column or a metric says that it holds."""

import re
from collections.abc import Iterable
from functools import lru_cache

from fleetplan.files.reading import FileError
from fleetplan.schema.words import listing, quoted

_TOKENS = "tokens?|toks?|len|length|tps|tpm"
_NO_COUNT = r"max|min(?<!per min)|limit|p\d+|median|time|ms|cost|price|spend|ratio|percent|pct|hit rate"
# The first that fits a name of tokens says what part of them it counts. The last two have no subtotals.
TOKEN_PARTS = {
    "uncached": "uncached|no cache|non cached|cache miss",
    "timed cache write": "cache (write|creation).* (5m|1h)",
    "cache write": "cache (write|creation)",
    "cache read": "cached?",
    "reasoning": "reasoning|thinking|thoughts?",
    "total": "^total (tokens|token count)$",
    "output": "output|completion|generat(ed|ion)|response|candidates|decode|out|osl",
    "input": "input|prompt|context|prefill|in|^request (tokens|len|length)|isl",
}
# Of several columns of times, the first of these is when a request came or an interval began.
STARTS = ("^start time", "start(ing|ed) at", "timestamp", "date", "^time$", "created")


def words(name: str) -> str:
    """The words of a name: `ContextTokens` is `context tokens`. A query's labels are not among them."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|\{.*?\}", " ", name).replace("/", " per ").lower()
    return " ".join(re.findall(r"[^\W_]+", spaced))


@lru_cache(4096)
def has(name: str, pattern: str) -> bool:
    """Whether `pattern` matches whole words of the name."""
    return bool(re.search(rf"\b({pattern})\b", words(name)))


def is_time(name: str) -> bool:
    when = "t|ts|time|timestamp|date|datetime|epoch|unix|created|arrival|arrived|elapsed|at|period|bucket"
    other = "per|latency|duration|response|processing|queue|first token|total|zone|of (day|week)"
    return has(name, f"{when}|seconds?|minutes?|hours?|days?|weeks?|months?") and not has(name, other)


def token_part(name: str) -> str | None:
    """Which of TOKEN_PARTS a column counts, if any."""
    name = re.sub(r".*usage\w*\.", "", name, flags=re.IGNORECASE)  # `response.usage.` says nothing of it.
    if not has(name, f"{_TOKENS}|[io]sl") or has(name, _NO_COUNT):
        return None
    part = next((part for part, pattern in TOKEN_PARTS.items() if has(name, pattern)), None)
    is_subtotal = has(name, "details|text|audio|image|tool use")
    return None if part in ("input", "output") and is_subtotal else part


def is_beside_input(prompt: str, cache: list[str]) -> bool:
    """Whether columns are named as Anthropic's are, whose cached tokens are no part of the input."""
    apart = (has(name, "cache (read|write|creation)") and not has(name, "details") for name in cache)
    return has(prompt, "input") and any(apart)


def is_mean(name: str) -> bool:
    return has(name, "mean|avg|average|per req(uest)?")


def is_demand(name: str) -> bool:
    """Whether a column counts requests, or gives their rate."""
    named = has(
        name, "[rq]p[smh]|requests|reqs|req per|queries|calls|(request|req|arrival) (rate|count|success)"
    )
    return (named or has(name, "^(rate|count|hits|successful)$")) and not is_other_measure(name)


def is_other_measure(name: str) -> bool:
    others = r"errors?|failed|running|waiting|queued|concurrent|active|max|peak|limit|p\d+|tool|web search"
    return has(name, f"tokens?|{others}")


def is_total(name: str) -> bool:
    return has(name, "total$|cumulative|counter")


def is_sum_of_others(name: str) -> bool:
    """Whether a column or a label is called as a total of the others is."""
    return words(name) in ("total", "all", "sum", "grand total")


def names_a_service(name: str) -> bool:
    return has(name, "model|service|workload|deployment|app") and not names_an_account(name)


def names_an_account(name: str) -> bool:
    """Whether a column says who is billed, or how. A provider's report is split by those."""
    return has(name, "key|user|project|workspace|organization|tier|batch|usage type|context window|^id$")


def is_label(name: str) -> bool:
    """Whether a column names things, even if it does so by numbers."""
    return has(name, "id$|^(model|user|status( code)?|pod|instance)$")


def describes_a_request(name: str) -> bool:
    traits = (
        "(request|req|trace|user) id|status|method|path|ur[il]|endpoint|latency|duration|ttft|response time"
    )
    return has(name, f"{traits}|^tokens$|total tokens") and not has(name, r"mean|avg|average|max|p\d+")


def without_unit(name: str) -> str:
    """A name without the unit at its end: `chat` for `chat_rps`, and nothing for `requests`."""
    unit = r"[rqt]p[smh]|requests?|reqs?|rate|count|total|value|(output.)?tokens|per|s|sec|second|minute|hour"
    return re.sub(rf"((^|[\W_]+)({unit}))+[\W_]*$", "", name, flags=re.IGNORECASE)


def choice(columns: Iterable[str]) -> str:
    return listing([quoted(name) for name in columns], joiner="or")


def only(columns: list[str], flag: str) -> str | None:
    """The one column for a role, if any. A record's own value comes before those that are nested in it."""
    outermost = [name for name in columns if name.count(".") == min(each.count(".") for each in columns)]
    if len(outermost) > 1:
        raise FileError(f"Say which column to use with {flag}: {choice(outermost)}.")
    return outermost[0] if outermost else None
