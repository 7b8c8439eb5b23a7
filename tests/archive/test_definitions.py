from dataclasses import replace

import pytest

from surfcast import GraderError, LeakageError
from surfcast.archive.installer import library
from surfcast.archive.installer.compiled import compile_sql
from surfcast.archive.installer.definitions import in_order, parse_files
from surfcast.archive.installer.leakage_proof import prove_no_leakage

VISIBLE_BUOYS = "rules_v1.visible_buoys"
SENSOR_RECORDS = "rules_v1.sensor_records"


def chapter(text, path):
    return {path: f"-- A header.\n\n{text}"}


def view(name, query):
    return chapter(f"create view rules_v1.{name} as {query}", f"rules/v1/{name}.sql")


def macro(signature, body):
    return chapter(f"create macro rules_v1.{signature} as {body}", "rules/v1/m.sql")


def edited(name, old, new):
    text = library.packaged_definitions()[name].text
    assert old in text
    return chapter(text.replace(old, new, 1), "rules/v1/edited.sql")


def parse_definitions(files):
    return in_order(parse_files(files))


def packaged_with(files):
    return library.packaged_definitions() | parse_files(files)


def test_each_definition_of_a_chapter_keeps_its_own_comment_and_blank_lines():
    first = (
        "-- The first;\n-- of two.\ncreate view rules_v1.a as\nselect ';'\n\nunion select 'b';\n"
    )
    second = "-- The second.\ncreate macro rules_v1.b() as 2;\n"
    found = parse_files(chapter(f"{first}\n{second}", "rules/v1/both.sql")).values()
    assert [(each.name, each.text, each.description) for each in found] == [
        ("rules_v1.a", first, "The first; of two."),
        ("rules_v1.b", second, "The second."),
    ]


def test_the_digest_of_the_rules_covers_what_their_python_does_and_not_its_layout():
    released = library.released_versions()["v1"]

    def digest(source):
        return replace(released, python=[source]).digest

    reworded = '''"""Words."""\nimport os\n\nSHARE = (\n    0.5  # A half.\n)\n'''
    assert digest("SHARE = 0.5") == digest(reworded) != digest("SHARE = 0.6")
    assert released.python and library.released_versions()["v3"].python


def test_views_come_after_the_views_and_macros_that_they_read():
    files = view("a", "select rules_v1.m(n) from rules_v1.b") | view("b", "select 1 as n")
    files |= macro("m(n)", "(select n from rules_v1.b)")
    assert list(parse_definitions(files)) == ["rules_v1.b", "rules_v1.m", "rules_v1.a"]


def test_the_digest_follows_meaning_and_not_layout():
    def digest(query):
        return parse_definitions(view("a", query))["rules_v1.a"].digest

    assert digest("select 1 < 2") == digest("SELECT\n  1<2 -- a comment") != digest("select 1 <= 2")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (view("a", "select * from buoys"), "without naming its schema"),
        (view("a", "select * from query_table('buoys')"), "query_table"),
        (view("a", "select * from read_parquet('buoys.parquet')"), "read_parquet"),
        (view("a", "from buoys, (with buoys as (select 1) from buoys)"), "reads buoys without"),
        (view("a", "with buoys as (from buoys) from buoys"), "reads buoys without"),
        (
            view("a", "select m()") | macro("m()", "1"),
            "calls m without",
        ),
        (view("a", "unpivot main.buoys on hs_m, tp_s"), "see into"),
        (view("a", "select 1; drop table main.buoys"), "one view or macro"),
        (chapter("create view main.b as select 1", "rules/v1/a.sql"), "line 3 .* schema rules_v1"),
        (view("a", "from rules_v1.b") | view("b", "from rules_v1.a"), "read each other"),
    ],
)
def test_sql_that_hides_what_it_reads_is_refused(files, message):
    with pytest.raises(GraderError, match=message):
        parse_definitions(files)


LEAKS = {
    "the table itself": view("input_extra", "select * from main.buoys"),
    "a view between": view("input_extra", "from rules_v1.b") | view("b", "from main.winds"),
    "the truth": view("input_extra", "from rules_v1.truth"),
    "recorded pairs": view("input_extra", "from main.grade_pairs"),
    "a macro": view("input_extra", "select rules_v1.m()")
    | macro("m()", "(select max(hs_m) from main.buoys)"),
    "a cut with a way round": edited(VISIBLE_BUOYS, "on rules_v1", "on true or rules_v1"),
    "a cut on the wrong time": edited(VISIBLE_BUOYS, "available_at, issues", "observed_at, issues"),
    "an outer join": edited(VISIBLE_BUOYS, "inner join", "left join"),
    "a shifted issue time": edited(
        VISIBLE_BUOYS,
        "issues.issue_time,",
        "rules_v1.hours_after(issues.issue_time, -9) as issue_time,",
    ),
    "a second look": edited(VISIBLE_BUOYS, "buoys.hs_m,", "(select max(hs_m) from main.buoys),"),
    "a flag that looks ahead": edited(SENSOR_RECORDS, "lag(observed_at)", "lead(observed_at)"),
    "a flag that lags forward": edited(SENSOR_RECORDS, "lag(hs_m)", "lag(hs_m, -1)"),
    "a record dated earlier": edited(
        SENSOR_RECORDS,
        "as sensor, * from main.buoys",
        "as sensor, * replace (observed_at - interval 1 day as observed_at) from main.buoys",
    ),
    "guidance with no cut": view("input_extra", "from main.guidance"),
    "a table of the user's": view("input_extra", "from rules_v1.input_buoys, main.mine"),
    "another issue time's rows": view(
        "input_extra", "select * replace (max(hs_m) over () as hs_m) from rules_v1.input_buoys"
    ),
    "rows handed to an earlier issue time": view(
        "input_extra",
        "select * replace (issue_time - interval 1 day as issue_time) from rules_v1.input_buoys",
    ),
    "a join of two issue times": view(
        "input_extra", "from rules_v1.input_buoys as a join rules_v1.input_buoys as b using (hs_m)"
    ),
    "a flag over all time": edited(
        SENSOR_RECORDS, "rows unbounded preceding", "rows between 1 preceding and 9 following"
    ),
}


def test_the_packaged_rules_pass_the_proof_and_so_does_a_view_on_the_cut():
    prove_no_leakage(packaged_with(view("input_extra", "select hs_m from rules_v1.input_buoys")))


@pytest.mark.parametrize("through", LEAKS)
def test_a_leak_is_refused(through):
    with pytest.raises(LeakageError, match="goes round the leakage cut"):
        prove_no_leakage(packaged_with(LEAKS[through]))


def test_a_leaking_view_is_never_compiled(monkeypatch):
    leaking = packaged_with(LEAKS["a view between"])
    monkeypatch.setitem(vars(library.released_versions()["v1"]), "definitions", leaking)
    chain = "rules_v1.input_extra -> rules_v1.b -> main.winds"
    with pytest.raises(LeakageError, match=chain):
        compile_sql()
