"""A version of the rules, as an archive has it."""

from dataclasses import dataclass

from surfcast.archive.connect import Connection, literal
from surfcast.archive.live import require_unedited
from surfcast.errors import InputError, did_you_mean


@dataclass(frozen=True)
class Rules:
    """Its schema is a whole grader."""

    version: str
    digest: str
    probes_digest: str
    # The views that a grade saves, each after those that it reads.
    stages: list[str]
    is_installed: bool
    is_released: bool
    # Whether its probes are made from the backtest's folders, and not from nothing.
    probes_the_backtest: bool

    def view(self, name: str) -> str:
        return f"rules_{self.version}.{name}"


def _no_such_rules(connection: Connection, version: str) -> InputError:
    query = f"select fault from main.own_rules where rules = {literal(version)}"
    for (fault,) in connection.execute(query).fetchall():
        return InputError(
            f"Rules {version} are not installed: {fault} Mend that and run `surfcast rules "
            "restore`, or add mended files under a new name."
        )
    known = connection.execute("select rules from main.rule_versions where is_installed").fetchall()
    suggestion = did_you_mean(version, [each for (each,) in known])
    return InputError(
        f"There are no rules {version!r}.{suggestion} `surfcast rules list` shows those there are."
    )


def read_rules(connection: Connection, version: str, *, even_if_removed: bool = False) -> Rules:
    rows = connection.execute(f"""
        select rules, rules_digest, probes_digest, stages, is_installed,
            rules not in (select rules from main.own_rules) and is_installed,
            'rules_' || rules || '.probe_changes' in (select name from main.installed_sql)
        from main.rule_versions
        where rules = {literal(version)} and (is_installed or {even_if_removed})
    """).fetchall()
    if not rows:
        raise _no_such_rules(connection, version)
    return Rules(*rows[0])


def trusted_rules(connection: Connection, version: str) -> Rules:
    """The version, once its live SQL is seen to be what was installed. Open with `to_grade`."""
    rules = read_rules(connection, version)
    require_unedited(connection, version)
    return rules
