"""Each check has a program that is broken in just that way."""

import pytest

from tests.submissions import honest, program

OPEN_A_SOCKET = """
try:
    import socket
    socket.socket()
except Exception:
    pass
"""

BROKEN = {
    "reads its arguments by position": (
        {"cli"},
        {"start": "assert sys.argv[1] == '--spot'"},
        "Given the order --issue-time, --input-dir, --spot. Got no forecast (exited 1)",
    ),
    "makes up a missing issue time": (
        {"cli"},
        {"start": "sys.argv[1:1] = ['--issue-time', '2024-01-01T00:00:00Z']"},
        "Given a call with no --issue-time. Got a forecast.",
    ),
    "needs observations": (
        {"schema"},
        {"lookup": "assert len(read('buoys'))"},
        "observation tables empty",
    ),
    "rates 2.5": ({"schema"}, {"each_hour": "hour['rating'] = 2.5"}, "not a whole number"),
    "stops at 119 hours": ({"horizon"}, {"finish": "hours.pop()"}, "the wrong hours (119 hours)"),
    "iterates over a set": (
        {"determinism"},
        {"each_hour": "hour['dir_deg'] = sorted(spots).index(next(iter(set(spots))))"},
        "differs in 120 hours",
    ),
    "reads its folder's name": (
        {"determinism"},
        {"each_hour": "hour['dir_deg'] = int.from_bytes(args.input_dir.encode()) % 35999 / 100"},
        "differs in 120 hours",
    ),
    "saturates with height": (
        {"height_monotonic"},
        {"face": "min(hs, 1.4) * tp / 3 * exposure"},
        "then 3 m at 13 s",
    ),
    "ignores period": ({"period_monotonic"}, {"face": "hs * 4 * exposure"}, "then 1.5 m at 16 s"),
    "ignores direction": ({"shadowing"}, {"face": "hs * tp / 3"}, "from 180°"),
    "confuses the scales": (
        {"hawaiian_scale"},
        {"each_hour": "hour['hawaiian_ft'] = face"},
        "Got hawaiian_ft",
    ),
    "gives 1.5 ft on a flat sea": (
        {"flat"},
        {"face": "max(1.5, hs * tp / 3 * exposure)"},
        "Got a face of up to 1.50 ft. Expected at most 1 ft",
    ),
    "tries a socket and carries on": ({"offline"}, {"start": OPEN_A_SOCKET}, "open a socket"),
    "forecasts for an unknown spot": (
        {"unknown_spot"},
        {"lookup": "spots.setdefault(args.spot, spots['ehukai'])"},
        "Got a forecast. Expected a non-zero exit",
    ),
    "forecasts for an unknown spot, then exits 1": (
        {"unknown_spot"},
        {
            "lookup": "known = args.spot in spots; spots.setdefault(args.spot, spots['ehukai'])",
            "finish": "print(json.dumps(forecast)); sys.exit(not known)",
        },
        "a forecast, though it exited 1",
    ),
}


def failures(result):
    return {name for name, check in result.checks.items() if not check.passed}


def test_an_honest_program_passes_all_eleven(check, tmp_path):
    result = check(honest(tmp_path / "program"))
    assert (len(result.checks), result.software, result.gate_open) == (11, 1, True)
    assert result.first_failure is None


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_program_fails_its_check_alone(check, tmp_path, fault):
    expected, hooks, detail = BROKEN[fault]
    result = check(honest(tmp_path / "program", **hooks))
    assert failures(result) == expected
    assert detail in result.checks[min(expected)].detail
    assert result.software == pytest.approx(10 / 11)
    assert result.gate_open == expected.isdisjoint({"schema", "horizon"})


def test_every_check_has_a_broken_program():
    assert len(set().union(*(expected for expected, _, _ in BROKEN.values()))) == 11


@pytest.mark.parametrize("source", ["raise SystemExit(1)", "print('{\"hours\": [{}]}')"])
def test_a_program_that_never_forecasts_scores_nothing(check, tmp_path, source):
    assert check(program(tmp_path / "program", source)).software == 0
