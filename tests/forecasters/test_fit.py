import json
import logging
import shutil
from concurrent.futures import ThreadPoolExecutor

import duckdb
import numpy as np
import pytest
from click.testing import CliRunner

from surfcast import archive
from surfcast.cli import cli
from surfcast.contract import FITTED_BUILT_INS
from surfcast.errors import InputError, LeakageError
from surfcast.forecasters.cache import cached_program
from surfcast.forecasters.fit import fit
from surfcast.forecasters.fitting import network
from surfcast.forecasters.fitting.tuned import least_absolute
from surfcast.inputs.development import development_digest
from surfcast.programs.gains import KNOTS_DEG, fit_table
from surfcast.programs.inputs import Spot
from surfcast.programs.network import chances, layers, medians
from tests.programs.support import small_archive

CHANGES = (
    "update buoys set hs_m = 2 * hs_m, tp_s = tp_s + 1, dir_deg = 7 where available_at {}",
    "update winds set speed_ms = speed_ms + 3 where available_at {}",
    "update surf_reports set high_ft = high_ft + 5 where available_at {}",
    "update guidance set hs_m = hs_m / 2, swell_tp_s = 9 where valid_at {}",
    "update tides set height_m = height_m + 1 where valid_at {}",
)


def files(folder):
    paths = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def changed_from(built_once, day):
    """A shared copy of the small archive, in which every table's rows differ from that day on."""

    def build(target):
        draft = shutil.copy(small_archive(built_once), target.with_suffix(".draft"))
        with archive.writing(draft) as connection:
            for change in CHANGES:
                assert connection.execute(change.format(f">= '{day} 00:00Z'")).fetchall()[0][0] > 0
            archive.note_data_change(connection, "synthetic")
        draft.rename(target)

    return built_once(f"fitting-changed-{day}.duckdb", build)


@pytest.mark.parametrize("name", FITTED_BUILT_INS)
@pytest.mark.slow
def test_only_data_from_before_2024_changes_a_coefficient(built_once, tmp_path, name):
    later = changed_from(built_once, "2024-01-01")
    earlier = changed_from(built_once, "2023-12-28")
    fitted = files(cached_program(name, small_archive(built_once)))
    assert files(fit(name, tmp_path / "later", db=later)) == fitted
    assert files(fit(name, tmp_path / "earlier", db=earlier)) != fitted


def test_eight_callers_fit_once(empty_db, caplog):
    caplog.set_level(logging.INFO, "surfcast")
    with ThreadPoolExecutor(8) as pool:
        [first] = set(pool.map(cached_program, ["reference"] * 8, [empty_db] * 8))
    assert caplog.text.count("Fitting reference") == 1
    assert first.parent.name == "own.duckdb.programs"


def test_an_edit_in_plain_duckdb_fits_again_unless_it_is_to_withheld_rows(empty_db):
    def fitted_after(statement):
        with duckdb.connect(empty_db) as connection:
            connection.execute(statement)
        return cached_program("climatology", empty_db)

    def waimea_hs_m(program):
        return json.loads((program / "coefficients.json").read_text())["hs_m"]["51201"]

    record = "insert into buoys values ('51201', '{0} 00:00Z', '{0} 01:00Z', 2, 12, 300, 'test')"
    first = fitted_after(record.format("2023-06-01"))
    assert waimea_hs_m(first) == [2] * 12
    second = fitted_after("update buoys set hs_m = 3")
    assert waimea_hs_m(second) == [3] * 12
    assert not first.exists()
    assert fitted_after(record.format("2024-06-01")) == second


def test_an_edit_to_any_table_that_a_fit_reads_changes_the_digest(built_once, tmp_path):
    db = shutil.copy(small_archive(built_once), tmp_path / "own.duckdb")
    edits = [change.format("< '2023-09-10 00:00Z'") for change in CHANGES]
    edits.append("update spots set shore_normal_deg = 1 where spot = 'velzyland'")
    with archive.writing(db) as connection:
        digests = {development_digest(connection)}
        for edit in edits:
            connection.execute(edit)
            digests.add(development_digest(connection))
    assert len(digests) == 1 + len(edits)


def test_a_fit_is_stopped_if_a_withheld_row_reaches_it(built_once, tmp_path, monkeypatch):
    too_late = "timestamptz '2024-01-02 00:00Z'"
    monkeypatch.setattr("surfcast.inputs.development._end", lambda _: too_late)
    with pytest.raises(LeakageError, match="withheld observed_at"):
        fit("climatology", tmp_path / "mine", db=small_archive(built_once))


def test_a_cache_that_cannot_be_written_does_not_stop_a_grade(empty_db, caplog):
    empty_db.with_name("own.duckdb.programs").write_text("mine")
    assert (cached_program("constant", empty_db) / "forecast.py").is_file()
    assert "Cannot write beside" in caplog.text


@pytest.mark.slow
def test_the_command_writes_a_submission_with_its_coefficients(built_once, tmp_path):
    arguments = ["fit", "reference", "--out", tmp_path / "mine", "--db", small_archive(built_once)]
    done = CliRunner().invoke(cli, list(map(str, arguments)))
    assert done.exit_code == 0, done.output
    coefficients = json.loads((tmp_path / "mine/coefficients.json").read_text())
    assert list(coefficients["forecast"]["tables"]["face_ft"]) == ["sunset-beach"]
    assert (tmp_path / "mine/forecast.py").is_file()


def test_a_wrong_name_or_a_used_folder_is_refused(empty_db, tmp_path):
    with pytest.raises(InputError, match="Did you mean 'tuned'"):
        fit("tunde", tmp_path / "new", db=empty_db)
    with pytest.raises(InputError, match="already holds other files"):
        fit("tuned", tmp_path, db=empty_db)
    assert [path.name for path in tmp_path.iterdir()] == ["own.duckdb"]


def test_a_table_recovers_known_gains_in_spite_of_outliers():
    rng = np.random.default_rng(0)
    spot = Spot(None, "reef", 0, 300, 60, "B", "W", "T", "P")
    dir_deg, hs_m = rng.choice([330.0, 90.0], 400), rng.uniform(1, 4, 400)
    observed = hs_m * np.where(dir_deg == 330, 0.9, 0.3)
    observed[::10] = 20
    table = fit_table(spot, "hs_m", {"hs_m": hs_m, "dir_deg": dir_deg}, observed)
    gains = dict(zip(KNOTS_DEG, table["by_direction"], strict=True))
    assert (table["power"], gains[330], gains[90]) == pytest.approx((1, 0.9, 0.3))


def test_least_absolute_error_finds_the_median_not_the_mean():
    targets = np.tile([0, 0.1, 0.2, 0.3, 9], 200)
    found = least_absolute(np.ones((1000, 1)), targets, np.ones(1000))
    assert found == pytest.approx([0.2], abs=0.02)


def test_the_networks_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    weights = {k: v.astype(float) for k, v in network._first_weights(4, 3, rng).items()}
    inputs, targets = rng.normal(size=(6, 4)), rng.choice([-50, 50, np.nan], (6, 3))

    def loss(changed_weights):
        return np.nansum(np.abs(layers(changed_weights, inputs)[-1] - targets)) / 6

    for name, gradient in network.gradients(weights, inputs, targets).items():
        step = 1e-7 * rng.normal(size=gradient.shape)
        change = loss(weights | {name: weights[name] + step}) - loss(weights)
        assert change == pytest.approx((gradient * step).sum(), rel=1e-3), name


def test_the_bins_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    weights = {k: v.astype(float) for k, v in network._first_weights(4, 3 + 2 * 5, rng).items()}
    inputs, targets = rng.normal(size=(6, 4)), np.full((6, 3), np.nan)
    shares = rng.dirichlet(np.ones(5), (6, 2))
    shares[0, 1] = np.nan

    def loss(changed_weights):
        log_chances = np.log(chances(layers(changed_weights, inputs)[-1]))
        return -network._BINS_WEIGHT * np.nansum(shares * log_chances) / 6

    for name, gradient in network.gradients(weights, inputs, targets, shares).items():
        step = 1e-7 * rng.normal(size=gradient.shape)
        change = loss(weights | {name: weights[name] + step}) - loss(weights)
        assert change == pytest.approx((gradient * step).sum(), rel=1e-3), name


def test_the_median_of_two_peaks_lies_in_the_likelier_one():
    shares = np.array([[[0.6, 0.01, 0.39], [0.39, 0.01, 0.6]]])
    edges = np.array([[6, 9, 12, 15], [-60, 0, 60, 120]])
    assert medians(shares, edges)[0] == pytest.approx([8.5, 70])
