import pytest

from tools.sql_style import faults


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-- One row.\nselect\n    'Oʻahu' as island;\n", []),
        ("select 1;\n", ["start with a comment"]),
        ("-- One row.\nSELECT 1;\n", ["write SELECT in lower case"]),
        (
            "-- One row.\nselect\n  1 \n",
            ["a tab or trailing", "indent by fours", "end with a semi"],
        ),
        ("-- One row.\nselect avg(error);\n", ["avg skips nulls"]),
    ],
)
def test_faults_are_named(text, expected):
    found = [fault for _, fault in faults(text, is_rule=True)]
    assert len(found) == len(expected)
    assert all(map(str.startswith, found, expected))
