"""The three renderers, on sections that have nothing to do with a plan."""

from fleetplan.report import column
from fleetplan.report.blocks import Bullets, Charts, Medium, Paragraph, Quantity, Section, Table, TotalRow
from fleetplan.report.charts import DARK, Tornado, TornadoBar, TornadoRow
from fleetplan.report.render import html, text, xlsx
from fleetplan.report.sections.studies import all_studies
from fleetplan.v1 import StudyResponse, Variant
from tests.support.plans import opened, records

_FRUIT = Table(
    "Fruit",
    [
        ["apples", 1_200_000, 0.25, None, "Crisp."],
        ["<pears>", Quantity(2_400_000, "2*{Cost:above}", range=(5, None)), 0.5, None, ""],
    ],
    [
        column.text("Name"),
        column.money("Cost"),
        column.share("Ripe", media=Medium.DATA),
        column.count("Empty"),
        column.prose("Taste"),
    ],
    totals=[TotalRow("All", {"Cost": Quantity(3_600_000, "{Cost:apples}+{Cost:<pears>}")})],
    sheet="Stall",
)
_SECTIONS = [
    Section("", [Paragraph("It is open.", lead="The market.")], sheet="Front"),
    Section("Goods", [_FRUIT]),
    Section("Nothing", [Paragraph(), Bullets("None", []), Table("No rows", [], [], sheet="Unused")]),
]


def test_text_has_words_for_numbers_ranges_as_rows_and_prose_as_a_list():
    assert text.render(_SECTIONS).splitlines() == [
        "The market. It is open.",
        "",
        "Fruit",
        "  Name           Cost",
        "  apples       $1.20M",
        "  <pears>      $2.40M",
        "    at least       $5",
        "    at most   unknown",
        "  All          $3.60M",
        "",
        "  - apples: Crisp.",
    ]
    assert "25%" in text.render(_SECTIONS, medium=Medium.DETAILS)


def test_a_page_escapes_text_and_leaves_out_what_is_empty_or_not_for_it():
    page = html.render(_SECTIONS, "USD", "Market", "The end.").partition("<body>")[2]
    assert all(part in page for part in ("&lt;pears&gt;", "$1.20M", "<small>$5 or more</small>", "Crisp."))
    assert not any(part in page for part in ("Nothing", "Empty", "Ripe"))


def test_a_workbook_has_numbers_and_turns_names_in_formulas_into_addresses():
    content = xlsx.render(_SECTIONS, "USD", "Market", "", {}, {})
    assert opened(content).sheetnames == ["Contents", "Front", "Stall"]
    rows = records(opened(content, formulas=True)["Stall"])
    assert rows[0] == {"Name": "apples", "Cost": 1_200_000, "Ripe": 0.25, "Taste": "Crisp."}
    assert (rows[1]["Cost"], rows[-1]["Cost"]) == ("=2*B4", "=B4+B5")
    assert records(opened(content)["Stall"])[-1]["Cost"] == 3_600_000


def test_one_tornado_is_drawn_by_every_renderer():
    rows = [
        TornadoRow("rain", TornadoBar("", -10, (-10, -10), "Sure"), TornadoBar("", 20, (15, 25), "Sure")),
        TornadoRow("frost", None, TornadoBar("", 10, (10, 10), "Sure")),
    ]
    sections = [_SECTIONS[0], Section("", [Charts([Tornado("Weather", rows, {"Sure": DARK}, "Range")])])]
    assert "#######|############## +$20" in " ".join(text.render(sections).split())
    assert 'aria-label="Weather"' in html.render(sections, "USD", "", "")
    data = opened(xlsx.render(sections, "USD", "", "", {}, {}))["Chart data"]
    assert ("frost", 0, 10) in data.iter_rows(values_only=True)


def test_an_optional_field_that_is_unset_gives_an_empty_cell_and_not_a_zero():
    cells = [column.money("Difference").cell(row) for row in (Variant(), Variant(difference=0))]
    assert cells == [None, 0]


def test_every_study_has_its_sections():
    responses = [field.message_type for field in StudyResponse.DESCRIPTOR.fields]
    assert [study.response.DESCRIPTOR for study in all_studies()] == responses
