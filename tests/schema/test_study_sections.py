import pytest

from fleetplan.cli.main import app
from fleetplan.schema.studies import STUDY_SECTIONS
from fleetplan.schema.warning_codes import WarningCode, codes_about, cut_short_code, explanations
from fleetplan.v1 import study_service_pb2


def test_each_study_that_answers_with_a_plan_has_marked_its_section():
    methods = study_service_pb2.DESCRIPTOR.services_by_name["StudyService"].methods
    with_a_plan = {method.name for method in methods if "plan" in method.output_type.fields_by_name}
    assert {study.rpc for study in STUDY_SECTIONS.values()} == with_a_plan


def test_each_section_names_a_command_that_exists():
    commands = {command.name for command in app.registered_commands}
    assert {study.command for study in STUDY_SECTIONS.values()} <= commands


def test_each_warning_about_a_section_names_one_that_exists():
    assert {code.section for code in WarningCode if code.section} <= set(STUDY_SECTIONS)


def test_a_cut_short_code_follows_from_the_section_unless_one_is_listed():
    assert codes_about("stress_test") == {"STRESS_TEST_CUT_SHORT", "NOT_TESTED"}
    assert codes_about("evaluation") == {"COMPARISON_CUT_SHORT"}
    assert explanations()["WHAT_IFS_CUT_SHORT"] == ("`what-if` was cut short.", "Give it more time.")


def test_a_field_that_is_not_marked_cannot_be_cut_short():
    with pytest.raises(ValueError, match="added_by"):
        cut_short_code("orders")
