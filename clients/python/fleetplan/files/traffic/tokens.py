"""Whole prompts and answers, from the parts that a provider counts.

OpenAI's and LiteLLM's input includes the cached tokens, and Anthropic's leaves them out. Most outputs include
the reasoning, and Gemini's and xAI's leave it out. The figures say which it is, or else the names do.
"""

from dataclasses import dataclass

import pandas as pd

from fleetplan.files.traffic import names
from fleetplan.schema.words import quoted


@dataclass(frozen=True)
class TokenCount:
    """The tokens in each row, and the columns that were added up to give them."""

    values: "pd.Series[float]"
    columns: list[str]

    @property
    def source(self) -> str:
        return " + ".join(map(quoted, self.columns))


def token_counts(figures: pd.DataFrame, input: str | None, output: str | None) -> dict[str, TokenCount]:
    """Those of `input`, `output` and `cached` that the columns give."""
    columns: dict[str, list[str]] = {part: [] for part in names.TOKEN_PARTS}
    for name in figures.columns:
        if part := names.token_part(name):
            columns[part].append(name)
    prompt = _main(columns["input"], input, "--input-column")
    answer = _main(columns["output"], output, "--output-column")

    def largest(part: str) -> list[str]:
        """The column that counts all of a part. Others repeat it, or count its text or audio alone."""
        return [str(figures[columns[part]].sum().idxmax())] if columns[part] else []

    def total(chosen: list[str]) -> "pd.Series[float]":
        return figures[chosen].sum(axis=1, min_count=1)

    def are_left_out(parts: list[str], main: list[str], by_name: bool) -> bool:
        if (total(parts) > total(main)).any():
            return True
        if (whole := largest("total")) and prompt and answer:
            unexplained = total(whole) - total(prompt + answer)
            return bool(((unexplained >= total(parts)) & (total(parts) > 0)).any())
        return by_name

    cache = largest("cache read") + (largest("cache write") or columns["timed cache write"])
    reasoning = largest("reasoning")
    inputs, outputs = prompt, answer
    if not prompt or prompt[0] in columns["uncached"]:
        inputs = (prompt or largest("uncached")) + cache if columns["uncached"] else []
    elif not columns["uncached"] and are_left_out(cache, prompt, names.is_beside_input(prompt[0], cache)):
        inputs = prompt + cache
    if answer and are_left_out(reasoning, answer, any("thought" in name.lower() for name in reasoning)):
        outputs = answer + reasoning
    found = {"input": inputs, "output": outputs, "cached": largest("cache read") if inputs else []}
    counts = {part: TokenCount(total(chosen), chosen) for part, chosen in found.items() if chosen}
    if cached := counts.get("cached"):  # A request that found nothing in the cache may not say so.
        cached.values[cached.values.isna() & counts["input"].values.notna()] = 0
    return counts


def _main(columns: list[str], given: str | None, flag: str) -> list[str]:
    return [name] if (name := given or names.only(columns, flag)) else []
