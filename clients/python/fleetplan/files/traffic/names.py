"""What the name of a column or a metric says of it."""

import re

from fleetplan.files.traffic.options import Kind, Unit


def _has(name: str, pattern: str) -> bool:
    """Whether `pattern` matches whole words of the name: `ContextTokens` is `context tokens`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).replace("/", " per ").lower()
    return bool(re.search(rf"\b({pattern})\b", " ".join(re.findall(r"[^\W_]+", spaced))))


def is_time(name: str) -> bool:
    when = "t|ts|time|timestamp|date|datetime|epoch|unix|created|arrival|arrived|elapsed|at|period|bucket"
    other = "per|latency|duration|response|processing|queue|first token|total|zone|of (day|week)"
    return _has(name, f"{when}|seconds?|minutes?|hours?|days?|weeks?|months?") and not _has(name, other)


def time_unit_in(name: str) -> str | None:
    units = {
        "ms": "ms|millis|milliseconds",
        "s": "s|secs?|seconds?",
        "min": "mins?|minutes?",
        "h": "hours?",
        "d": "days?",
    }
    return next((unit for unit, pattern in units.items() if _has(name, pattern)), None)


def is_input(name: str) -> bool:
    sides = "input|prompt|context|prefill|in|^request (tokens|len|length)"
    return (_is_length(name, sides) and not is_output(name)) or _has(name, "isl")


def is_output(name: str) -> bool:
    return _is_length(name, "output|completion|generat(ed|ion)|response|decode|out") or _has(name, "osl")


def _is_length(name: str, side: str) -> bool:
    return (
        _has(name, side)
        and _has(name, "tokens?|toks?|len|length|tps|tpm")
        and not _has(name, r"cached?|max|min(?<!per min)|limit|p\d+|median|time|ms|cost|price|reasoning")
    )


def is_mean(name: str) -> bool:
    return _has(name, "mean|avg|average|per req(uest)?")


def is_demand(name: str) -> bool:
    """Whether a column counts requests, or gives their rate."""
    named = _has(name, "[rq]p[smh]|requests|reqs|req per|queries|calls|(request|req|arrival) (rate|count)")
    other = r"tokens?|errors?|failed|running|waiting|queued|concurrent|active|max|peak|limit|p\d+"
    return (named or _has(name, "^(rate|count|hits)$")) and not _has(name, other)


def kind_in(name: str) -> Kind | None:
    kinds: dict[Kind, str] = {
        "per-minute": "[rqt]pm|per min(ute)?",
        "per-hour": "[rqt]ph|per (h|hr|hour)",
        "per-second": "[rqt]ps|per (s|sec|second)|rate",
    }
    return next((kind for kind, pattern in kinds.items() if _has(name, pattern)), None)


def is_total(name: str) -> bool:
    return _has(name, "total$|cumulative|counter")


def unit_in(name: str) -> Unit | None:
    """What a column counts, or None for tokens that may be those of prompts."""
    if is_output(name):
        return "output-tokens"
    return None if _has(name, "tokens?|toks?|tps|tpm") else "requests"


def names_a_service(name: str) -> bool:
    return _has(name, "model|service|workload|deployment|app")


def without_unit(name: str) -> str:
    """A name without the unit at its end: `chat` for `chat_rps`, and nothing for `requests`."""
    unit = r"[rqt]p[smh]|requests?|reqs?|rate|count|total|value|(output.)?tokens|per|s|sec|second|minute|hour"
    return re.sub(rf"((^|[\W_]+)({unit}))+[\W_]*$", "", name, flags=re.IGNORECASE)
