"""Reading problems from files: what just works, and what is refused with its line."""

import json

import pytest

from fleetplan.files import read_catalog, read_overlay, read_problem, to_json
from fleetplan.v1 import BudgetKind, InvalidInputError
from tests.support.generate import tiny
from tests.support.problems import message, rows

_PLAIN = """\
horizon: {start: 2027, periods: 2}
sites:
  - id: hall
    region: NO
    it_power_kw: 1e6
finance:
  budgets: [{amount: 1_000, kind: cash}]
"""


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "p.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_problem(tmp_path / "p.yaml")

    return read


@pytest.fixture
def refusal(read):
    def refusal(content):
        with pytest.raises(InvalidInputError) as caught:
            read(content)
        return caught.value.errors

    return refusal


@pytest.mark.parametrize(
    "content",
    [
        _PLAIN,
        _PLAIN.encode("utf-8-sig"),
        _PLAIN.encode("utf-16"),
        _PLAIN.replace("\n", "\r\n"),
        f"---\n{_PLAIN}---\n",
    ],
    ids=["plain", "byte-order mark", "utf-16", "windows line ends", "document markers"],
)
def test_ordinary_files_just_work(read, content):
    problem = read(content)
    assert problem.horizon.start == "2027"
    assert rows(problem.sites, "region", "it_power_kw") == [("NO", [1e6])]
    assert rows(problem.finance.budgets, "amount", "kind") == [(1000, BudgetKind.BUDGET_KIND_CASH)]


@pytest.mark.parametrize("seed", range(4))
def test_a_problem_written_as_json_reads_back_the_same(read, seed):
    assert read(to_json(message(tiny(seed)))) == message(tiny(seed))


@pytest.mark.parametrize("indent", [None, "\t"])
def test_json_may_use_camel_case_tabs_nulls_and_escapes(read, indent):
    text = json.dumps({"sites": [{"id": "é/🏭", "itPowerKw": ["5"], "build": None}]}, indent=indent).replace(
        "/", "\\/"
    )
    assert read(text) == message({"sites": [{"id": "é/🏭", "it_power_kw": 5}]})


def test_anchors_and_merges_share_fields_between_rows(read):
    problem = read("sites:\n- &a {id: a, it_power_kw: 5, air_pue: 1.2}\n- {<<: *a, id: b, air_pue: 1.3}")
    assert rows(problem.sites, "id", "it_power_kw", "air_pue") == [("a", [5], 1.2), ("b", [5], 1.3)]


def test_an_empty_build_still_makes_a_candidate(read):
    assert read("sites: [{id: a, build: {}}]").sites[0].HasField("build")


def test_a_catalog_is_read_the_same_way(tmp_path):
    (tmp_path / "c.yaml").write_text("systems: [{id: b200, unit_price: 4e5}]")
    assert rows(read_catalog(tmp_path / "c.yaml").systems, "id", "unit_price") == [("b200", [4e5])]


@pytest.mark.parametrize(
    ("reader", "remedy"),
    [(read_problem, "`fleetplan init`"), (read_overlay, "a list `set`"), (read_catalog, "systems or models")],
)
def test_the_remedy_for_an_empty_file_fits_what_it_was_meant_to_hold(tmp_path, reader, remedy):
    (tmp_path / "empty.yaml").touch()
    with pytest.raises(InvalidInputError, match=f"empty.yaml: The file is empty.*{remedy}"):
        reader(tmp_path / "empty.yaml")


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("it_power_kw", "it_powr_kw", 5, "Did you mean 'it_power_kw'?"),
        ("region: NO", "lead_time_months: 3", 4, "It is a field of 'build'."),
        ("region: NO", "id: again", 4, "already given on line 3"),
        ("region: NO", "itPowerKw: 5", 5, "already given on line 4"),
        ("kind: cash", "kind: csah", 7, "Did you mean 'cash'?"),
        ("1e6", "70%", 5, "not in kW"),
        ("1e6", "1.5 MVA", 5, "not in kW"),
        ("1e6", "1,200", 5, "could be 1200 or 1.2"),
        ("1e6", "[1,000]", 5, "thousands separators"),
        ("1e6", "[1, null]", 5, "missing"),
        ("1e6", "{a: 1}", 5, "one number, or a list"),
        ("1e6", "!include other.yaml", 5, "not supported"),
        ("1e6", "*nowhere", 5, "no finished anchor"),
        ("1e6", "&self [*self]", 5, "no finished anchor"),
        ("periods: 2", "periods: 2.5", 1, "whole number"),
        ("periods: 2", "periods: 1e10", 1, "whole number"),
        ("periods: 2", "periods: .inf", 1, "whole number"),
        ("region: NO", "liquid_cooling: maybe", 4, "neither true nor false"),
        ("    region", "\tregion", 4, "spaces, not tabs"),
        ("finance:", "---\nfinance:", 7, "second document"),
    ],
)
def test_a_mistake_is_reported_with_its_line_and_a_remedy(refusal, old, new, line, words):
    (error,) = refusal(_PLAIN.replace(old, new))
    assert f"p.yaml:{line}: " in error.description
    assert words in error.description


def test_all_mistakes_come_at_once(refusal):
    errors = refusal(_PLAIN.replace("region", "regoin").replace("1e6", "lots").replace("cash", "gold"))
    assert rows(errors, "field") == [
        "problem.sites[0].regoin",
        "problem.sites[0].it_power_kw[0]",
        "problem.finance.budgets[0].kind",
    ]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "empty"),
        ("# Only a comment.\n", "empty"),
        (b"\xef\xbb\xbf", "empty"),
        ("- a list", "names with values"),
        (b"sites: [{id: caf\xe9}]", "not UTF-8"),
        (b"PK\x03\x04\x14\x00", "control characters"),
    ],
)
def test_a_file_that_is_no_problem_at_all_is_refused(refusal, content, words):
    (error,) = refusal(content)
    assert words in error.description


def test_a_million_digits_that_are_no_number_do_not_hang_the_reader(refusal):
    assert rows(refusal(_PLAIN.replace("1e6", "1" * 10**6 + "x")), "code") == ["BAD_VALUE"]


@pytest.mark.parametrize("name", ["missing.yaml", "."])
def test_a_path_that_cannot_be_read_is_bad_input(tmp_path, name):
    with pytest.raises(InvalidInputError, match="cannot be read"):
        read_problem(tmp_path / name)


_TOO_LARGE = {
    "bytes": "#" * (4 * 2**20 + 1),
    "nesting": "sites: " + "[" * 500,
    "nesting by alias": "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(40)),
    "aliases": "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)),
    "aliases of long text": f"sites: [{{region: &a {'x' * 100_000}, allowed_systems: [{'*a, ' * 2000}]}}]",
    "values": "sites: [{it_power_kw: [" + "1," * 250_000 + "]}]",
    "rows": "sites: [" + "{}," * 2001 + "]",
}


@pytest.mark.parametrize("kind", _TOO_LARGE)
def test_a_file_past_a_limit_is_refused(refusal, kind):
    assert rows(refusal(_TOO_LARGE[kind]), "code") == ["TOO_LARGE"]
