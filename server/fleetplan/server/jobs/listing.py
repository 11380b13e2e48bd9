"""The filter and the page token of ListJobs, as conditions in SQL. A caller's text is only ever a value."""

import base64
import hashlib
import re
from collections import deque
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta

from fleetplan.schema.fields import short_names
from fleetplan.schema.outcomes import OUTCOMES
from fleetplan.schema.studies import PLAN, STUDIES
from fleetplan.schema.words import quoted, suggest
from fleetplan.server.jobs.columns import COLUMNS
from fleetplan.server.status import invalid
from fleetplan.v1 import InvalidInputError, Job, JobState

_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[!<>]=|[^\s"'()=!<>]+|\S""")
_MOST_DEPTH = 8
_EXAMPLE = 'Write it as in: state = failed AND create_time > "2027-01-01".'
_CHOICES: dict[str, Mapping[str, str | int]] = {
    "state": short_names(JobState.DESCRIPTOR),
    "done": {"true": 1, "false": 0},
    "kind": {kind: kind for kind in (PLAN, *STUDIES)},
    "outcome": {outcome: outcome for outcome in ("", *OUTCOMES)},
}
_TEXTS = set(COLUMNS) - {"state", "done", "create_time"}
_CHARACTER = re.compile(r"\\?.", re.DOTALL)


def condition_of(filter_text: str, page_token: str) -> tuple[str, list[str | int]]:
    parser = _Filter(filter_text)
    condition = parser.whole()
    if not page_token:
        return condition, parser.values
    try:
        text = base64.urlsafe_b64decode(page_token).decode()
    except ValueError:
        text = ""
    if not (match := re.fullmatch(rf"{_filter_digest(filter_text)} ([0-9]{{1,18}}) (\S+)", text)):
        remedy = "Give the `next_page_token` of a call with the same filter."
        raise invalid("BAD_PAGE_TOKEN", "page_token", f"It is not of this list. {remedy}")
    return f"({condition}) AND (create_time, id) < (?, ?)", [*parser.values, int(match[1]), match[2]]


def page_token_after(job: Job, filter_text: str) -> str:
    """The token of the page after this job. It holds only a place in the order, and grants no access."""
    text = f"{_filter_digest(filter_text)} {job.create_time.ToMicroseconds()} {job.id}"
    return base64.urlsafe_b64encode(text.encode()).decode()


def _filter_digest(filter_text: str) -> str:
    return hashlib.sha256(filter_text.encode()).hexdigest()[:8]


def _fault(description: str) -> InvalidInputError:
    return invalid("BAD_FILTER", "filter", description)


class _Filter:
    """Parses the comparisons and logic of Google's AIP-160, in which OR binds tighter than AND."""

    def __init__(self, text: str) -> None:
        self._tokens = deque(_TOKEN.findall(text))
        self.values: list[str | int] = []

    def whole(self) -> str:
        condition = self._all_of(0) if self._tokens else "TRUE"
        if self._tokens:
            raise _fault(f"AND or OR must come before {quoted(self._tokens[0])}. {_EXAMPLE}")
        return condition

    def _all_of(self, depth: int) -> str:
        return self._joined("AND", lambda: self._joined("OR", lambda: self._term(depth)))

    def _joined(self, word: str, part: Callable[[], str]) -> str:
        parts = [part()]
        while self._took(word):
            parts.append(part())
        return parts[0] if len(parts) == 1 else f"({f' {word} '.join(parts)})"

    def _term(self, depth: int) -> str:
        if depth > _MOST_DEPTH:
            raise _fault(f"It is nested more than {_MOST_DEPTH} deep. Make it simpler.")
        if self._tokens and len(self._tokens[0]) > 1 and self._tokens[0].startswith("-"):
            self._tokens.extendleft([self._tokens.popleft()[1:], "-"])
        if self._took("NOT") or self._took("-"):
            return f"NOT {self._term(depth + 1)}"
        if not self._took("("):
            return self._comparison()
        inner = self._all_of(depth + 1)
        if not self._took(")"):
            raise _fault("A bracket is not closed.")
        return inner

    def _comparison(self) -> str:
        self._split_off_colon()
        if len(self._tokens) < 3:
            raise _fault(f"A comparison needs a field, a sign and a value. {_EXAMPLE}")
        name, sign, value = (self._tokens.popleft() for _ in range(3))
        if name not in COLUMNS:
            raise _fault(f"{quoted(name)} is not a field to filter by. {suggest(name, COLUMNS)}")
        if sign == ":":
            return _has(name, value)
        if sign not in ("=", "!=", *(("<", "<=", ">", ">=") if name == "create_time" else ())):
            raise _fault(f"{quoted(sign)} cannot compare {name}. Use = or !=, or for a time <, <=, > or >=.")
        if len(value) == 1 and value in "\"'()=!<>":
            raise _fault(f"{quoted(value)} is not a value. Put text between a pair of quotes.")
        written = value[1:-1] if value[0] in "\"'" else value
        if name in _TEXTS and "*" in _CHARACTER.findall(written):
            self.values.append("".join(map(_as_glob, _CHARACTER.findall(written))))
            return f"{name} {'GLOB' if sign == '=' else 'NOT GLOB'} ?"
        self.values.append(_value_of(name, re.sub(r"\\(.)", r"\1", written)))
        return f"{name} {sign} ?"

    def _split_off_colon(self) -> None:
        """Makes a colon after a field a token of its own. Anywhere else it is text, as in a time."""
        for place in range(min(len(self._tokens), 2)):
            before, colon, after = self._tokens[place].partition(":")
            if colon and (before in COLUMNS if place == 0 else not before):
                del self._tokens[place]
                for token in filter(None, (after, colon, before)):
                    self._tokens.insert(place, token)
                return

    def _took(self, word: str) -> bool:
        if found := bool(self._tokens) and self._tokens[0] == word:
            self._tokens.popleft()
        return found


def _has(name: str, value: str) -> str:
    """The condition for AIP-160's `:`, of which only `:*` means anything on a job's plain fields."""
    if value != "*" or name not in _TEXTS:
        remedy = f'To find part of a text, write {name} = "*part*".' if name in _TEXTS else "Use =."
        raise _fault(f"A colon only asks whether a text is set, as in outcome:*. {remedy}")
    return f"{name} != ''"


def _as_glob(character: str) -> str:
    """One character as SQL's GLOB takes it. Only a star with no backslash stands for any text."""
    if character == "*":
        return character
    return f"[{character[-1]}]" if character[-1] in "*?[" else character[-1]


def _value_of(name: str, text: str) -> str | int:
    if choices := _CHOICES.get(name):
        if (choice := text.lower().removeprefix("job_state_")) not in choices:
            raise _fault(f"{quoted(text)} is not a value of {name}. {suggest(text, list(choices))}")
        return choices[choice]
    if name != "create_time":
        return text
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise _fault(f'{quoted(text)} is not a time. Write "2027-01-31" or "2027-01-31T09:00:00Z".') from None
    since = time.replace(tzinfo=time.tzinfo or UTC) - datetime.fromtimestamp(0, UTC)
    return since // timedelta(microseconds=1)
