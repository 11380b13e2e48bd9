"""Reads the examples out of the docs."""

import re

from tests.support.paths import ROOT


def blocks(page, language):
    """The text of each code block in that language. A relative path starts at the project's root."""
    return blocks_in((ROOT / page).read_text(), language)


def blocks_in(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def sections(page):
    """The text under each heading of a page, by that heading."""
    _, *parts = re.split(r"^##+ (.*)\n", (ROOT / page).read_text(), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))
