import pickle
import re

from fleetplan.schema.warning_codes import WarningCode
from fleetplan.v1 import Diagnostic
from tests.support.paths import ROOT


def test_a_code_is_its_own_name():
    for code in WarningCode:
        assert Diagnostic(code=code).code == f"{code}" == code.name
        assert pickle.loads(pickle.dumps(code)) is code


def test_the_source_uses_every_code_and_spells_none_as_text():
    folders = ("solver", "server", "clients/python", "protos/python/fleetplan/schema")
    source = "".join(file.read_text() for folder in folders for file in (ROOT / folder).rglob("*.py"))
    assert set(re.findall(r"WarningCode\.([A-Z_]+)", source)) == set(WarningCode)
    assert [code for code in WarningCode if f'"{code}"' in source] == []
