"""A field's comment, which people read, says what its rule, which the code reads, says."""

import re
import subprocess
import sys

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from fleetplan import v1
from fleetplan.schema.fields import is_map, rule_of
from tests.support.paths import ROOT

_PROTOS = ROOT / "protos"


def _fields_under(descriptor):
    """A plan inside a request or another plan is left out: its fields are outputs, and are checked once."""
    for field in descriptor.fields:
        yield field
        if field.name in ("saved_plan", "cheaper_plan"):
            continue
        if field.message_type and field.message_type.file.package == "fleetplan.v1" and not is_map(field):
            yield from _fields_under(field.message_type)


_INPUTS = dict.fromkeys(_fields_under(v1.PlanFleetRequest.DESCRIPTOR))


@pytest.fixture(scope="module")
def comments(tmp_path_factory):
    """By the field's full name."""
    out = tmp_path_factory.mktemp("protos") / "all.binpb"
    protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{_PROTOS}", "--include_source_info", f"-o{out}"]
    subprocess.run([*protoc, *_PROTOS.glob("fleetplan/v1/*.proto")], check=True)
    found = {}
    for file in FileDescriptorSet.FromString(out.read_bytes()).file:
        for place in file.source_code_info.location:
            if len(place.path) == 4 and place.path[::2] == [4, 2]:  # A field of a message.
                message = file.message_type[place.path[1]]
                name = f"{file.package}.{message.name}.{message.field[place.path[3]].name}"
                found[name] = " ".join(place.leading_comments.split())
    return found


def _stated(comment, label):
    match = re.search(rf"{label}(.*?)\.( |$)", comment)
    return match[1] if match else ""


def test_each_input_fields_comment_gives_the_unit_default_and_range_of_its_rule(comments):
    for field in _INPUTS:
        rule, comment = rule_of(field), comments[field.full_name]
        default = _stated(comment, "Default: ")
        assert ("Required." in comment, bool(default)) == (rule.required, not rule.required), field.full_name
        assert default == rule.fallback or not rule.HasField("fallback"), field.full_name
        assert rule.HasField("fallback") or not re.fullmatch(r"true|[1-9][\d.]*|0\.\d+", default), (
            field.full_name
        )
        assert _stated(comment, "Unit: ") == rule.unit, field.full_name
        assert ("A series." in comment) == rule.series, field.full_name
        assert int(_stated(comment, "At most ").partition(" ")[0] or 0) == rule.max_items, field.full_name
        if rule.unit:
            assert [float(end) for end in _stated(comment, "Range: ").split(" to ")] == [
                rule.min,
                rule.max,
            ], field.full_name


def test_every_input_number_has_a_unit_and_a_range_and_can_tell_zero_from_unset():
    for field in _INPUTS:
        value = field.message_type.fields_by_name["value"] if is_map(field) else field
        if value.type in (field.TYPE_DOUBLE, field.TYPE_INT32):
            rule = rule_of(field)
            assert all([rule.unit, rule.HasField("min"), rule.HasField("max")]), field.full_name
            assert field.has_presence or field.is_repeated, field.full_name


def test_each_output_fields_comment_gives_its_unit(comments):
    for field in _fields_under(v1.StreamPlanResponse.DESCRIPTOR):
        assert _stated(comments[field.full_name], "Unit: ") == rule_of(field).unit, field.full_name


def test_the_generated_messages_have_the_fields_of_the_protos(comments):
    pool = v1.Problem.DESCRIPTOR.file.pool
    assert [pool.FindFieldByName(name).full_name for name in comments] == list(comments)
