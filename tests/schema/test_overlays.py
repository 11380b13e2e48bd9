"""Overlays and settings, as messages, files and flags."""

import pytest

from fleetplan import solver
from fleetplan.files import read_overlay
from fleetplan.schema.fields import is_map, key_of, rule_of
from fleetplan.schema.identity import identifying
from fleetplan.schema.overlays import overlaid
from fleetplan.schema.paths import by_id
from fleetplan.v1 import InvalidInputError, Overlay, Problem
from tests.support.problems import budget, cloud, hall, message, paper, rack, run, work

_BASE = paper(
    [10, 20, 30],
    sites=[hall(), hall(id="new", build={"cost": 500})],
    cloud_offers=cloud(hourly=True, max_gpus=5),
    finance=budget(9000),
)
_CATALOG = {
    "horizon": {"start": "2027-Q1", "periods": 2},
    "sites": [hall()],
    "workloads": [{"id": "work", "demand": 8, "gpu_equivalent": "h100"}],
}


def _filled(problem):
    found = solver.validate(problem)
    assert not found.errors
    return found.resolved_problem


def _laid(*settings, base=_BASE, **partial):
    return overlaid(message(base), Overlay(problem=message(partial), set=settings), _filled)


def test_rows_are_matched_by_id_and_a_series_is_replaced():
    laid = _laid(workloads=[{"id": "work", "demand": 7}, work(3, id="more")], policy={"spike_buffer": 0.5})
    assert laid == message(
        _BASE
        | {
            "workloads": [work(7), work(3, id="more")],
            "policy": {"target_utilization": 1, "spike_buffer": 0.5},
        }
    )


_OPEX = {"kind": "BUDGET_KIND_OPEX", "amount": 5}
_WHOLE_HORIZON = {"kind": "BUDGET_KIND_CAPEX", "first_period": "2027-Q1", "last_period": "2027-Q3"}


@pytest.mark.parametrize(
    ("budgets", "amounts"),
    [
        ([_OPEX], [9000, 5]),
        ([{"amount": 5}], [5]),
        ([{"amount": 5} | _WHOLE_HORIZON], [5]),
        ([{"amount": 5, "last_period": "2027-Q2"}], [9000, 5]),
        ([{"amount": 5}, {"amount": 9000}], [9000, 5]),
    ],
)
def test_a_row_without_an_id_changes_the_one_about_the_same_thing_or_is_added(budgets, amounts):
    assert [row.amount for row in _laid(finance={"budgets": budgets}).finance.budgets] == amounts


def test_a_changed_row_keeps_its_other_fields_and_its_neighbours():
    fleet = [{"system": "rack", "site": site, "units": 2, "unit_cost": 7} for site in ("hall", "new")]
    base = _BASE | {"existing_fleet": fleet, "pins": [{"system": "rack", "at_least": 1}]}
    laid = _laid(
        base=base, existing_fleet=[{"system": "rack", "site": "new", "units": 3}], pins=[{"at_most": 9}]
    )
    assert [(row.units, row.unit_cost) for row in laid.existing_fleet] == [(2, 7), (3, 7)]
    assert [(row.at_least, row.at_most) for row in laid.pins] == [(1, 0), (0, 9)]


def test_every_list_of_rows_says_what_matches_them():
    def lists(kind):
        for field in kind.fields:
            if field.message_type and not is_map(field):
                if field.is_repeated:
                    yield field.message_type
                yield from lists(field.message_type)

    for kind in lists(Problem.DESCRIPTOR):
        key = key_of(kind)
        assert identifying(kind) or rule_of(kind.fields_by_name[key]).required, kind.name


def test_a_row_that_could_change_either_of_two_is_refused():
    base = _BASE | {"finance": {"budgets": [{"amount": 1}, {"amount": 2}]}}
    with pytest.raises(InvalidInputError, match=r"Several rows of budgets .* budgets\[0\]"):
        _laid(base=base, finance=budget(5))


@pytest.mark.parametrize("pick", ["0", "kind=capex", "kind=capex, first_period=2027-Q1"])
def test_a_setting_drops_a_row_without_an_id(pick):
    laid = _laid(f"finance.budgets[{pick}]=null", finance={"budgets": [_OPEX]})
    assert [row.amount for row in laid.finance.budgets] == [5]


def test_a_file_unsets_a_field_of_the_row_that_it_changes(tmp_path):
    (file := tmp_path / "change.yaml").write_text("pins: [{system: rack, at_least: null, exactly: 0}]")
    base = _BASE | {"pins": [{"at_least": 1}, {"system": "rack", "at_least": 2}]}
    expected = _BASE | {"pins": [{"at_least": 1}, {"system": "rack", "exactly": 0}]}
    assert overlaid(message(base), read_overlay(file), _filled) == message(expected)


@pytest.mark.parametrize(
    ("setting", "changed"),
    [
        (
            "sites[new].it_power_kw+=1000",
            {"sites": [hall(), hall(id="new", build={"cost": 500}, it_power_kw=2000)]},
        ),
        ("sites[*].build.cost-=100", {"sites": [hall(), hall(id="new", build={"cost": 400})]}),
        ("sites[new].build=null", {"sites": [hall(), hall(id="new")]}),
        ('problem.sites["new"] = null', {"sites": [hall()]}),
        ("workloads[*].demand*=1.1", {"workloads": [work([11, 22, 33])]}),
        ("workloads[0].demand=5", {"workloads": [work(5)]}),
        ("workloads[work].demand+=[1, 2, 3]", {"workloads": [work([11, 22, 33])]}),
        ("workloads[work].demand[2027-Q2]=0", {"workloads": [work([10, 0, 30])]}),
        (
            "cloud_offers[cloud].max_gpus[2027-Q2..]*=2",
            {"cloud_offers": [cloud(hourly=True, max_gpus=[5, 10, 10])]},
        ),
        ("cloud_offers[cloud].hourly=false", {"cloud_offers": [cloud(max_gpus=5)]}),
        (
            "workloads[work].throughput_per_gpu[*]*=2",
            {"workloads": [work([10, 20, 30], throughput_per_gpu={"rack": 2})]},
        ),
        ("systems[rack].delivery_delay_months+=3", {"systems": [rack(delivery_delay_months=3)]}),
        ("systems[rack].service_life_months*=0.51", {"systems": [rack(service_life_months=31)]}),
        (
            "finance.budgets[0].kind=cash",
            {"finance": _BASE["finance"] | budget(9000, kind="BUDGET_KIND_CASH")},
        ),
    ],
)
def test_a_setting_changes_what_it_names_and_nothing_else(setting, changed):
    assert _laid(setting) == message(_BASE | changed)


def test_a_change_to_a_catalog_value_leaves_the_other_systems_on_offer():
    before, after = (
        _filled(_laid(*each, base=_CATALOG)) for each in ([], ["systems[gb300].unit_price*=0.5"])
    )
    for system in before.systems:
        system.unit_price[:] = [price / (2 if system.id == "gb300" else 1) for price in system.unit_price]
    assert [(row.id, row.orderable, row.unit_price) for row in after.systems] == [
        (row.id, row.orderable, row.unit_price) for row in before.systems
    ]
    overlay = _filled(_laid(base=_CATALOG, systems=[{"id": "b200", "order_multiple": 4}]))
    assert [row.id for row in overlay.systems if row.orderable] == ["h200", "b200", "gb200", "gb300"]


def test_a_system_that_is_only_named_stays_off_the_market():
    listed = _CATALOG | {"systems": [{"id": "b200"}]}
    _, h100 = _filled(_laid("systems[h100].power_kw+=1", base=listed)).systems
    assert (h100.orderable, h100.power_kw) == (False, _filled(message(listed)).systems[1].power_kw + 1)


def test_every_system_includes_one_that_only_a_quote_names():
    quoted = _CATALOG | {
        "systems": [{"id": "b200"}],
        "quotes": [{"id": "offer", "system": "gb300", "unit_price": 4e6}],
    }
    before, after = (
        {row.id: row for row in _filled(_laid(*each, base=quoted)).systems}
        for each in ([], ["systems[*].delivery_delay_months+=3"])
    )
    assert {name: row.delivery_delay_months for name, row in after.items()} == dict.fromkeys(before, 3)
    assert [row.orderable for row in after.values()] == [row.orderable for row in before.values()]
    assert "gb300" in after


def test_a_peak_scales_with_its_demand_unless_it_is_set_too():
    base = paper(workloads=[work(10, peak_demand=15), work(10, id="flat"), run(1)])
    for more, peak in (([], 30), (["workloads[work].peak_demand*=3"], 45)):
        laid = _laid("workloads[*].demand*=2", *more, base=base)
        assert [(row.demand, row.peak_demand) for row in laid.workloads] == [
            ([20], [peak]),
            ([20], []),
            ([], []),
        ]


def test_setting_one_peak_leaves_the_others_to_scale():
    base = paper(workloads=[work(10, id=name, peak_demand=15) for name in "ab"])
    laid = _laid("workloads[*].demand*=2", "workloads[b].peak_demand=40", base=base)
    assert [row.peak_demand for row in laid.workloads] == [[30], [40]]


def test_empty_brackets_empty_a_list():
    base = paper(workloads=work(regions=["east"]))
    assert _laid("workloads[work].regions=[]", base=base).workloads[0].regions == []


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ("sites[hal].it_power_kw=1", "Did you mean 'hall'?"),
        ("sites[hall].it_power=1", "Did you mean 'it_power_kw'?"),
        ("sites.it_power_kw=1", "Say which row"),
        ("sites[hall].it_power_kw", "not a setting"),
        ("sites[hall].it_power_kw=", "value is missing"),
        ("sites[hall].it_power_kw=1,000", "not a number"),
        ("sites[hall].it_power_kw*=20%", "as a fraction"),
        ("sites[hall].rack_positions+=1", "Give rack_positions one with ="),
        ("sites[hall].region+=1", "needs a field that is a number"),
        ("sites[hall].it_power_kw[2031-Q1]=1", "no period in 2027-Q1 to 2027-Q3"),
        ("sites[hall].it_power_kw[2027-01]=1", "not a period such as"),
        ("sites[hall].it_power_kw+=[1, 2]", "Give one value, or 3"),
        ("sites[hall].it_power_kw[2027-Q1]=null", "cannot be unset"),
        ("sites[hall].it_power_kw.x=1", "no fields of its own"),
        ("sites[hall]=3", "Name a field"),
        ("policy[0].spike_buffer=1", "Leave out the brackets"),
        ("systems[rack].gpus_per_unit*=1e99", "whole number"),
        ("finance.budgets[kind=opex]=null", "has no row for"),
        ("finance.budgets[amount=9000]=null", "does not tell these rows apart"),
        ("systems[rack]=null", "orderable=false"),
    ],
)
def test_a_bad_setting_is_refused_with_a_remedy(setting, said):
    with pytest.raises(InvalidInputError) as refused:
        _laid("policy.spike_buffer=0", setting)
    (error,) = refused.value.errors
    assert error.field == "overlay.set[1]"
    assert said in error.description


@pytest.mark.parametrize("sites", [[{"it_power_kw": 1}], [{"id": "hall"}, {"id": "hall"}]])
def test_each_row_of_an_overlay_needs_its_own_id(sites):
    with pytest.raises(InvalidInputError, match=r"overlay\.problem: .*rows? of sites"):
        _laid(sites=sites)


def test_a_file_unsets_with_null_false_and_an_empty_list(tmp_path):
    file = tmp_path / "change.yaml"
    file.write_text(
        "cloud_offers: [{id: cloud, max_gpus: null, hourly: false}]\n"
        "finance: {budgets: []}\n"
        "pins: [{system: rack, site: null, at_least: 1}]\n"
        "set:\n"
        "  - sites[new]=null\n"
    )
    pins = [{"system": "rack", "at_least": 1}]
    expected = paper([10, 20, 30], cloud_offers=cloud(), pins=pins)
    assert overlaid(message(_BASE), read_overlay(file), _filled) == message(expected)


def test_a_path_names_rows_by_id():
    problem = message(paper(sites=[hall(), hall(id="a]b")], finance=budget(1)))
    assert by_id(problem, "problem.sites[1].it_power_kw[2]") == 'sites["a]b"].it_power_kw[2]'
    assert by_id(problem, "problem.finance.budgets[0].amount") == "finance.budgets[0].amount"
    assert overlaid(problem, Overlay(set=['sites["a]b"]=null']), _filled).sites == problem.sites[:1]
