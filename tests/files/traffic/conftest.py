"""Fixtures for the tests of profiles."""

import pytest

from fleetplan.files.traffic import ProfileOptions, profile_traffic


@pytest.fixture
def profiles(tmp_path):
    def profiles(text, **options):
        (tmp_path / "traffic.csv").write_text(text)
        return profile_traffic(tmp_path / "traffic.csv", ProfileOptions(**options))

    return profiles


@pytest.fixture
def profile(profiles):
    def profile(text, **options):
        (only,) = profiles(text, **options)
        return only

    return profile
