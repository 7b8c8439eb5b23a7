"""A forecaster that reads only the prompt. It shares no code and no formula with the SQL: its
geometry is geographiclib's."""

import json
import re

from geographiclib.geodesic import Geodesic

SPHERE_KM = Geodesic(6371, 0)
SCALE = [
    (137, "Category 5"),
    (113, "Category 4"),
    (96, "Category 3"),
    (83, "Category 2"),
    (64, "Category 1"),
    (34, "Tropical Storm"),
    (0, "Tropical Depression"),
]


def data_block(prompt):
    return prompt.split("DATA\n")[1].split("\n\nTASK")[0]


def positions(text):
    return [
        (float(lat) * (-1 if south == "S" else 1), float(lon) * (-1 if west == "W" else 1))
        for lat, south, lon, west in re.findall(r"([\d.]+)([NS]) ([\d.]+)([EW])", text)
    ]


def amounts(text, unit):
    return [float(number) for number in re.findall(rf"([\d.]+) {unit}\b", text)]


def course(start, end):
    line = SPHERE_KM.Inverse(*start, *end)
    return line["s12"], line["azi1"] % 360


def classify(data):
    wind, unit = re.search(r"(\d+) (km/h|mph)", data).groups()
    per_kt = 1.852 if unit == "km/h" else 1.15078
    knots = int(wind) / per_kt
    label = next(name for floor, name in SCALE if knots >= floor)
    return label, None, f"The wind is {wind} {unit} / {per_kt} = {knots:.1f} kt, which is {label}."


def trend(data):
    before, (kmh,) = amounts(data, "kt")[-4], amounts(data, "km/h")
    now = round(kmh / 1.852)
    change = now - before
    label = "neither"
    if abs(change) >= 30:
        label = "rapid intensification" if change > 0 else "rapid weakening"
    steps = f"The wind is {kmh:g} km/h = {now} kt and was {before:g} kt 24 hours ago"
    return label, None, f"{steps}, a change of {change:+g} kt, so the trend is {label}."


def eta(data):
    (center, city), (speed,) = positions(data), amounts(data, "kt")
    km, _ = course(center, city)
    hours = km / (speed * 1.852)
    steps = f"The distance from {center} to {city} is {km:.1f} km. At {speed:g} kt"
    return hours, "hours", f"{steps} = {speed * 1.852:.1f} km/h, landfall is in {hours:.2f} hours."


def wind_field(data):
    center, city = positions(data)
    km, bearing = course(center, city)
    radius = amounts(data, "nm")[int(bearing // 90)]
    label = "inside" if km / 1.852 <= radius else "outside"
    steps = f"From {center} to {city} is {km / 1.852:.1f} nm on a bearing of {bearing:.1f}"
    return label, None, f"{steps}, where the radius is {radius:g} nm, so the city is {label}."


def advisory(data):
    (wind, speed), (km,) = amounts(data, "kt"), amounts(data, "km")
    hours = round(km / (speed * 1.852), 6)
    label = ("Hurricane" if wind >= 64 else "Tropical Storm") + (
        " Warning" if hours <= 36 else " Watch"
    )
    if wind < 34 or hours > 48:
        label = "No Advisory"
    steps = f"{speed:g} kt = {speed * 1.852:.1f} km/h, so {km:g} km takes {hours:.1f} hours"
    return label, None, f"{steps}. With a wind of {wind:g} kt, that means {label}."


def ace(data):
    winds = [int(wind) for wind in amounts(data, "kt")]
    squares = [f"{wind}^2 = {wind**2}" for wind in winds if wind >= 34]
    total = sum(wind**2 for wind in winds if wind >= 34)
    steps = f"Winds run from {min(winds)} to {max(winds)} kt. {', '.join(squares)}"
    return total / 1e4, "10^4 kt^2", f"{steps}. The sum is {total:,}, so ACE is {total / 1e4}."


def track_error(data):
    pairs = [positions(line) for line in data.splitlines() if int(line.split()[0]) <= 48]
    errors = [course(*pair)[0] / 1.852 for pair in pairs]
    steps = [f"{a} to {b} is {nm:.1f} nm" for (a, b), nm in zip(pairs, errors, strict=True)]
    mean = sum(errors) / len(errors)
    return mean, "nm", f"{'; '.join(steps)}. So the mean track error is {mean:.1f} nm."


BY_CUE = {
    "Saffir-Simpson": classify,
    "Name the trend": trend,
    "until landfall": eta,
    "quadrant": wind_field,
    "choose the product": advisory,
    "(ACE)": ace,
    "their mean": track_error,
}


def solution(prompt):
    (method,) = (method for cue, method in BY_CUE.items() if cue in prompt)
    return dict(zip(("answer", "unit", "reasoning"), method(data_block(prompt)), strict=True))


def solve(prompt):
    return json.dumps(solution(prompt))
