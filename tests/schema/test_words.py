"""Numbers in words."""

from fleetplan.schema.words import money, nearest, percent


def test_rounding_never_reads_as_all_or_as_a_thousand_million():
    assert [percent(share) for share in (0.994, 0.996, 0.9999, 1)] == ["99%", "99.6%", "99.99%", "100%"]
    assert money(999_999_000, "USD") == "$1.00B"


def test_a_minimum_is_never_suggested_for_a_maximum():
    fields = ["min_total_units", "max_deliveries"]
    assert [nearest(word, fields) for word in ("max_total_units", "min_units")] == [None, "min_total_units"]
