import pytest

from surfcast import GraderError, LeakageError, archive
from surfcast.archive import library
from surfcast.archive.definitions import parse_definition, parse_definitions
from surfcast.archive.leakage_proof import prove_no_leakage
from surfcast.archive.resources import packaged_files

VISIBLE_BUOYS = "rules/v1/1_inputs/visible_buoys.sql"
SENSOR_RECORDS = "rules/v1/1_inputs/quality/sensor_records.sql"


def view(name, query):
    return {f"rules/v1/1_inputs/{name}.sql": f"create view rules_v1.{name} as {query}"}


def edited(path, old, new):
    assert old in packaged_files("sql")[path]
    return {path: packaged_files("sql")[path].replace(old, new, 1)}


def packaged_with(files):
    changed = (parse_definition(path, text) for path, text in files.items())
    return library.packaged_definitions() | {each.name: each for each in changed}


def test_views_come_after_the_views_and_macros_that_they_read():
    files = view("a", "select rules_v1.m(n) from rules_v1.b") | view("b", "select 1 as n")
    files["rules/v1/m.sql"] = "create macro rules_v1.m(n) as (select n from rules_v1.b)"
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
            view("a", "select m()") | {"analysis/m.sql": "create macro main.m() as 1"},
            "calls m without",
        ),
        (view("a", "unpivot main.buoys on hs_m, tp_s"), "see into"),
        (view("a", "select 1; drop table main.buoys"), "one view or macro"),
        ({"rules/v1/a.sql": "create view rules_v1.b as select 1"}, "must define rules_v1.a"),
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
    | {"rules/v1/m.sql": "create macro rules_v1.m() as (select max(hs_m) from main.buoys)"},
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


def test_a_leaking_view_is_never_installed(tmp_path, monkeypatch):
    leaking = packaged_with(LEAKS["a view between"])
    monkeypatch.setitem(vars(library.released_versions()["v1"]), "definitions", leaking)
    chain = "rules_v1.input_extra -> rules_v1.b -> main.winds"
    with pytest.raises(LeakageError, match=chain), archive.creating(tmp_path / "new.duckdb"):
        pass
