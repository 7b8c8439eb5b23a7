"""A fit cuts the development data by itself. It must see just what the SQL gives a run."""

import numpy as np
import pytest

from surfcast import archive
from surfcast.data.export import export
from surfcast.forecasters.fitting.cases import FolderInMemory
from surfcast.inputs import read_inputs
from surfcast.programs.features import buoy_features
from surfcast.programs.inputs import HOUR_US, LEADS_H, Folder
from surfcast.programs.known import Guidance, Series
from surfcast.programs.surf import surf_clues
from surfcast.programs.swell import usual_transfer
from surfcast.programs.wind import wind_clues
from tests.programs.support import small_archive
from tests.support import utc

# Among them the hour at which a model run comes out, the hour after, and one with little history.
ISSUE_TIMES = [
    utc(text) for text in ("2023-09-03T11", "2023-11-20T06", "2023-11-20T07", "2023-12-09")
]


def everything_shown(folder, issue_time):
    spot = folder.spots["sunset-beach"]
    guidance, issued = Guidance(spot.guidance), np.array([int(issue_time.timestamp()) // 3600])
    at_break, at_buoy = usual_transfer(spot, "face_ft"), usual_transfer(spot, "hs_m")
    features = buoy_features(spot, guidance, at_buoy, issued, LEADS_H[None])
    face_ft, surf = surf_clues(spot, guidance, at_break, at_buoy, issued, issued + LEADS_H)
    usual, wind = wind_clues(spot, guidance, issued, issued + LEADS_H)
    return [features.values, features.trust, face_ft, usual, *surf, *wind]


@pytest.fixture(scope="module")
def development(built_once, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    export(folder, db=small_archive(built_once))
    return Folder(folder)


def test_features_from_the_export_equal_those_from_an_input_folder(built_once, development):
    with archive.reading(small_archive(built_once)) as connection:
        inputs = read_inputs(connection, ISSUE_TIMES, "forecast")
    for issue_time, tables in inputs.items():
        in_a_run = everything_shown(FolderInMemory(tables), issue_time)
        in_a_fit = everything_shown(development, issue_time)
        assert np.isfinite(in_a_run[0]).mean() > 0.9
        for ran, fitted in zip(in_a_run, in_a_fit, strict=True):
            np.testing.assert_array_equal(ran, fitted)


def test_an_observation_is_seen_strictly_after_it_arrives_and_for_14_days():
    rows = {
        "observed_at": np.array([1000, 1001]) * HOUR_US,
        "available_at": np.array([1000, 1003]) * HOUR_US,
        "hs_m": np.array([1.0, 2.0]),
    }
    values, ages_h = Series(rows, "hs_m").latest(np.array([1000, 1001, 1003, 1004, 1337, 1338]))
    np.testing.assert_array_equal(values[:, 0], [np.nan, 1, 1, 2, 2, np.nan])
    np.testing.assert_array_equal(ages_h[:, 0], [np.nan, 1, 3, 3, 336, np.nan])
