"""The data dictionary of the six tables, for an export's README and for prompts."""

import pyarrow as pa

from surfcast.schemas import INPUT_SCHEMAS

_TABLES = {
    "spots": "One row per surf break.",
    "buoys": "One row per wave buoy and time. A spot's `buoy_id` is its truth for `hs_m`, `tp_s` "
    "and `dir_deg`. Any of those may be missing.",
    "winds": "One row per wind station and time. Speed or direction may be missing.",
    "surf_reports": "One row per spot and lifeguard report. Many spots have none.",
    "guidance": "Open-ocean waves, with no regard to the islands' shadows. An input folder has one "
    "row per point and hour; the development data has one per point, guidance cycle and hour.",
    "tides": "One row per tide station and time: the astronomical prediction.",
}
_COLUMNS = {
    "spot": "The break's slug, such as `ehukai`",
    "name": "Its display name",
    "island": "Its island",
    "lat": "Latitude, degrees north",
    "lon": "Longitude, degrees east",
    "shore_normal_deg": "The bearing from the shore straight out to sea",
    "window_from_deg": "Where the arc that is open to swell starts",
    "window_to_deg": "Where that arc ends, clockwise; it may cross north",
    "buoy_id": "Its nearshore buoy: a `station_id` in `buoys`",
    "wind_station_id": "A `station_id` in `winds`",
    "tide_station_id": "A `station_id` in `tides`",
    "guidance_point_id": "A `point_id` in `guidance`",
    "station_id": "The station",
    "point_id": "The open-ocean point",
    "observed_at": "When it was observed",
    "available_at": "When it was published",
    "guidance.available_at": "When its guidance cycle was published; null for hindsight guidance",
    "valid_at": "The time that the row describes",
    "speed_ms": "Wind speed, m/s",
    "winds.dir_deg": "Wind direction",
    "low_ft": "The low end of the reported range, face feet",
    "high_ft": "The high end of the reported range, face feet",
    "height_m": "Height above mean lower low water, m",
    "hs_m": "Significant wave height, m",
    "tp_s": "Peak period, s",
    "dir_deg": "Wave direction",
    "swell_hs_m": "Significant wave height of the swell alone, m; may be null",
    "swell_tp_s": "Peak period of the swell alone, s; may be null",
    "swell_dir_deg": "Wave direction of the swell alone; may be null",
    "wind_sea_hs_m": "Significant wave height of the wind sea alone, m; may be null",
    "wind_sea_tp_s": "Peak period of the wind sea alone, s; may be null",
    "wind_sea_dir_deg": "Wave direction of the wind sea alone; may be null",
}
_CONVENTIONS = (
    "Ids are text, even where they look like numbers. Times are UTC and time-zone aware. "
    "Directions are degrees true, coming from. Rows are sorted by id, then time."
)


def _column_row(table: str, column: pa.Field) -> str:
    kind = {pa.string(): "text", pa.float64(): "number"}.get(column.type, "time")
    meaning = _COLUMNS.get(f"{table}.{column.name}") or _COLUMNS[column.name]
    return f"| `{column.name}` | {kind} | {meaning} |"


def data_dictionary(heading: str = "##") -> str:
    """Every file and column of an input folder or export, as Markdown. It describes no data."""
    sections = [_CONVENTIONS]
    for table, schema in INPUT_SCHEMAS.items():
        rows = ["| column | type | meaning |", "|---|---|---|"]
        rows += [_column_row(table, column) for column in schema]
        sections += [f"{heading} {table}.parquet", _TABLES[table], "\n".join(rows)]
    return "\n\n".join(sections) + "\n"
