"""Real measurements, against figures from two independent implementations of the contract."""

import pytest

import surfcast
from tests.submissions import honest

BACKTESTS = {
    "ehukai": (
        [f"2025-09-{day:02}T18:00Z" for day in (5, 12, 19, 26, 30)],
        {
            "hs": (600, 0.2619, 0.2758, 0.4467, 0.0506),
            "tp": (600, 1.7600, 2.3167, 1.7600, 0),
            "dir": (600, 63.7500, 27.6817, 63.7500, 0),
        },
    ),
    "pyramid-rock": (
        [f"2024-{month:02}-15T18:00Z" for month in range(1, 13)],
        {
            "hs": (1439, 0.3192, 0.5336, 0.8242, 0.4018),
            "tp": (1439, 2.3320, 2.1540, 2.3320, 0),
            "dir": (1439, 39.7359, 16.1862, 39.7359, 0),
        },
    ),
}


@pytest.mark.parametrize("spot", BACKTESTS)
@pytest.mark.slow
@pytest.mark.usefixtures("in_process")
def test_six_tenths_of_the_guidance_height(real_db, tmp_path, spot):
    issue_times, expected = BACKTESTS[spot]
    grade = surfcast.grade(honest(tmp_path / "p"), db=real_db, spots=spot, issue_times=issue_times)
    assert (grade.data, grade.guidance) == ("real", "hindsight")
    assert list(grade.channels) == list(expected)
    for name, channel in grade.channels.items():
        figures = (
            channel.pairs,
            channel.mae,
            channel.persistence_mae,
            channel.passthrough_mae,
            channel.skill,
        )
        assert figures == pytest.approx(expected[name], abs=0.00005), name
