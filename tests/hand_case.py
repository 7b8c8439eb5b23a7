"""One run with all five channels, and its figures worked by hand.

The guidance is 5 ft at 14 s from 350 degrees, whose face is 10.0237 ft. The program always says
5.5 ft, 1.1 m, 12 s, 358 degrees and rating 2.

    channel  truth          program        persistence          passthrough
    surf     6-8, 3-5       .5 + .5        (3 ft) 3 + 0         2.0237 + 5.0237
    hs       1.0, 1.2, 1.4  .1 + .1 + .3   (2.0) 1 + .8 + .6    .524 + .324 + .124
    tp       12, 14, 8      0 + 2 + 4      (11) 1 + 3 + 3       2 + 0 + 6
    dir      355, 5, 340    3 + 7 + 18     (10) 15 + 5 + 30     5 + 15 + 10
    rating   2              0              (3) 1                (4) 2

    true rating         7 ft, 8 s, 4 m/s onshore:           .40 + .0625 + .13125 = .59375
    persistence rating  3 ft, 11 s, 4 m/s of no direction:  .16 + .15625 + .30625 = .6225
    passthrough rating  10 ft, 14 s, the same wind:         .40 + .25 + .30625 = .95625
"""

from datetime import timedelta

import surfcast as api
from tests.support import utc

ISSUE_TIME = utc("2024-06-15T00:00")
CONSTANT = {"face": "5.5", "each_hour": "hour.update(hs_m=1.1, tp_s=12, dir_deg=358)"}
EXPECTED = {
    "surf": (2, 1.0, 3.0, 7.0474, 2 / 3),
    "hs": (3, 0.5, 2.4, 0.972, 1 - 0.5 / 0.972),
    "tp": (3, 6.0, 7.0, 8.0, 1 / 7),
    "dir": (3, 28.0, 50.0, 30.0, 1 / 15),
    "rating": (1, 0.0, 1.0, 2.0, 1.0),
}


def at(hours, minutes=0):
    return (ISSUE_TIME + timedelta(hours=hours, minutes=minutes)).isoformat()


def fill(empty_db, tmp_path):
    [spot] = api.query("from spots where spot = 'ehukai'", db=empty_db).to_dicts()
    wind, point = spot["wind_station_id"], spot["guidance_point_id"]
    files = {
        "buoys": [
            "station_id,observed_at,available_at,hs_m,tp_s,dir_deg",
            f"51201,{at(-2)},{at(-2, 30)},2.0,11,10",
            f"51201,{at(0, -20)},{at(0, 10)},9.0,20,200",
            f"51201,{at(1)},{at(1, 30)},1.0,12,355",
            f"51201,{at(2, 26)},{at(2, 56)},1.2,14,5",
            f"51201,{at(22)},{at(22, 30)},1.4,8,340",
        ],
        "winds": [
            "station_id,observed_at,speed_ms,dir_deg",
            f"{wind},{at(-3)},4,",
            f"{wind},{at(21)},4,{spot['shore_normal_deg']}",
        ],
        "surf_reports": [
            "spot,observed_at,available_at,low_ft,high_ft",
            f"ehukai,{at(-2, -30)},{at(-1)},2,4",
            f"ehukai,{at(21, 45)},{at(25)},6,8",
            f"ehukai,{at(46)},{at(49)},3,5",
        ],
        "guidance": [
            "point_id,valid_at,hs_m,tp_s,dir_deg",
            *(f"{point},{at(lead)},1.524,14,350" for lead in range(1, 121)),
        ],
    }
    for name, lines in files.items():
        (tmp_path / f"{name}.csv").write_text("\n".join(lines))
    api.ingest(*tmp_path.glob("*.csv"), db=empty_db)
    return empty_db
