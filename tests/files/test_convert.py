"""Every field survives every form of file: today's, and the kinds that the schema may grow."""

import math
import random
import struct

import pytest
from google.protobuf import descriptor_pool, message_factory, text_format
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from fleetplan.files import SaveError, read_problem, write_problem
from fleetplan.files.document import Document
from fleetplan.files.saving import Replace, save_folder
from fleetplan.files.writing import write_message
from fleetplan.schema.fields import is_map, rule_of
from fleetplan.schema.periods import Calendar
from fleetplan.v1 import Problem
from fleetplan.v1 import field_rule_pb2 as rules
from tests.support.paths import ROOT
from tests.support.problems import message
from tests.support.thorough import first

FORMS = ("p.json", "p.yaml", "p.xlsx", "csv")
EXAMPLES = sorted((ROOT / "examples").glob("*.yaml"))
_TEXTS = (
    *(
        "hall",
        "Hall",
        "Box",
        "b200",
        "=1+1<script>",
        "'=1",
        "+1",
        "-x",
        "@a",
        "{=A1}",
        "007",
        "1e5",
        "1,234",
    ),
    *("2027-Q1", "Q1 2027", "Total", "notes", "id", "row", "period", "system", "unit", "value", "workload"),
    *(
        "#1",
        "#REF!",
        " a ",
        "",
        "a;b",
        "a, b",
        "a|b",
        'a"b',
        '"a"',
        "a\\b",
        "a\nb",
        "\t",
        "\x01",
        "é🏭",
        "\u2028",
    ),
    *("null", "~", "NO", "yes", "<<", "a: b", "a.csv", "_x0041_", "<r>a</r>", "a (kW)", "demand", "Note: a"),
)
_NUMBERS = (
    0.0,
    1.0,
    1.234,
    0.1 + 0.2,
    1 / 3,
    1e18,
    5e-324,
    1.7976931348623157e308,
    -2.5,
    math.inf,
    2027.0,
)


def _future_problem():
    """Rows nested three deep, with and without ids, and maps and series at every level."""
    kinds = {
        "Future": "horizon:.Horizon currency_code:string terms:Terms deals:*Deal loose:*Loose sites:*.Site",
        "Terms": "rates:{double carbon:~ inner:Inner steps:*Step note:?string",
        "Inner": "deeper:Deeper flag:?bool",
        "Deeper": "price:~ kinds:*#Grade",
        "Deal": "id:!string labels:{string flags:{bool price:~ inner:Inner parts:*Part sites:*.Site",
        "Part": "id:!string deal:string price:~ steps:*Step tags:*string",
        "Loose": "price:~ labels:{string steps:*Step",
        "Step": "units:?int32 price:~",
    }
    text = 'name: "future.proto" package: "future" syntax: "proto2" dependency: "fleetplan/v1/problem.proto"'
    text += ' dependency: "fleetplan/v1/site.proto" dependency: "fleetplan/v1/source.proto"'
    for name, fields in kinds.items():
        text += f' message_type {{ name: "{name}"'
        for number, (field, kind) in enumerate((each.split(":") for each in fields.split()), 1):
            label = "REPEATED" if kind[0] in "*{~" else "OPTIONAL"
            rule = {"~": "series: true", "!": "key: true"}.get(kind[0], "")
            base = kind.lstrip("*{~?!").replace("#", ".") or "double"
            typed = f"type: TYPE_{base.upper()}" if base.islower() else f'type_name: "{base}"'
            if kind[0] == "{":
                text += f""" nested_type {{ name: "{field.title()}Entry" options {{ map_entry: true }}
                    field {{ name: "key" number: 1 label: LABEL_OPTIONAL type: TYPE_STRING }}
                    field {{ name: "value" number: 2 label: LABEL_OPTIONAL {typed} }} }}"""
                typed = f'type_name: "{field.title()}Entry"'
            text += f""" field {{ name: "{field}" number: {number} label: LABEL_{label}
                {typed.replace('".', '".fleetplan.v1.')} options {{ [fleetplan.v1.rule] {{ {rule} }} }} }}"""
        text += " }"
    file = descriptor_pool.Default().Add(text_format.Parse(text, FileDescriptorProto()))
    return message_factory.GetMessageClass(file.message_types_by_name["Future"])


Future = _future_problem()


def _scalar(draw, field, calendar):
    if field.enum_type:
        return draw.choice(field.enum_type.values).number
    if field.type == field.TYPE_STRING:
        is_period = rule_of(field).refers_to == rules.REFERENCE_PERIOD and draw.random() < 0.7
        text = calendar.label(draw.randint(-2, 9)) if is_period else draw.choice(_TEXTS)
        if rule_of(field).refers_to == rules.REFERENCE_PERIOD or field.name == "start":
            text = text.replace("Q1 2027", "2027-Q1")  # Every form reads the one as the other.
        # A sheet reads a system that the problem lacks as the catalog's, whose ids are in lower case.
        return "b200" if rule_of(field).refers_to == rules.REFERENCE_SYSTEM and text != text.lower() else text
    if field.type == field.TYPE_DOUBLE:
        (any_bits,) = struct.unpack("d", struct.pack("Q", draw.getrandbits(62)))
        return draw.choice((draw.choice(_NUMBERS), draw.uniform(0, 1e6), any_bits))
    return draw.random() < 0.5 if field.type == field.TYPE_BOOL else draw.choice((0, 1, -7, 2**31 - 1))


def fill(draw, target, calendar, share):
    """Gives `share` of the fields a value, at every depth."""
    for field in target.DESCRIPTOR.fields:
        if draw.random() >= share:
            continue
        value = getattr(target, field.name)
        if is_map(field):
            for key in draw.sample(_TEXTS, 3):
                value[key] = _scalar(draw, field.message_type.fields_by_name["value"], calendar)
        elif field.message_type and field.is_repeated:
            for _ in range(draw.randint(1, 2)):
                fill(draw, value.add(), calendar, share)
        elif field.message_type:
            value.SetInParent()
            fill(draw, value, calendar, share)
        elif field.is_repeated:
            length = draw.choice((1, calendar.periods, calendar.periods, 7))
            value.extend(
                _scalar(draw, field, calendar) for _ in range(min(length, rule_of(field).max_items or length))
            )
        else:
            setattr(target, field.name, _scalar(draw, field, calendar))


def filled(kind, seed):
    draw, made = random.Random(seed), kind()
    horizon = {"start": draw.choice(("2027-Q3", "2027-11", "2027")), "periods": draw.randint(1, 4)}
    fill(draw, made, Calendar.of(message({"horizon": horizon}).horizon), (1, 0.7, 0.3)[seed % 3])
    if seed % 5 < 4:  # Otherwise the horizon is nonsense, or missing.
        made.horizon.start, made.horizon.periods = horizon.values()
        made.currency_code = draw.choice(("", "EUR"))
    return made


def assert_survives(original, folder):
    for form in FORMS:
        write_message(original, folder / form)
        read = Document(folder / form, type(original)()).checked()
        assert text_format.MessageToString(read) == text_format.MessageToString(original), form


@pytest.mark.parametrize("kind", [Problem, Future])
@pytest.mark.parametrize("seed", first(2, range(5)))
def test_every_field_survives_every_form(tmp_path, kind, seed):
    assert_survives(filled(kind, seed), tmp_path)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_every_example_survives_every_form(tmp_path, example):
    assert_survives(read_problem(example), tmp_path)


def test_a_folder_written_again_loses_its_old_tables_and_keeps_other_files(tmp_path):
    write_problem(message({"sites": [{"id": "a"}]}), tmp_path)
    (tmp_path / "notes.csv").write_text("mine")
    write_problem(other := message({"workloads": [{"id": "w"}]}), tmp_path)
    assert (read_problem(tmp_path), (tmp_path / "notes.csv").read_text()) == (other, "mine")


def test_a_folder_that_no_problem_was_written_to_keeps_its_forecast(tmp_path):
    (tmp_path / "forecast.csv").write_text("mine")
    with pytest.raises(SaveError, match=r"forecast\.csv is not from an earlier problem"):
        write_problem(Problem(), tmp_path)
    assert (tmp_path / "forecast.csv").read_text() == "mine"


def test_a_folder_that_cannot_be_written_whole_stays_as_it_was(tmp_path):
    (tmp_path / "a.csv").write_text("old")
    (tmp_path / "b.csv").mkdir()
    with pytest.raises(SaveError, match="cannot be written"):
        save_folder(tmp_path, {"a.csv": b"new", "b.csv": b"new"}, "problem", (), Replace.ANYTHING, ())
    assert ((tmp_path / "a.csv").read_text(), len(list(tmp_path.iterdir()))) == ("old", 2)
