"""Checking which years, sources and mirrors a caller asks for."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

import httpx

from surfcast.datagen.downloads import (
    client,
    erddap,
    gfs_wave,
    goddard_caldwell,
    lifeguards,
    ndbc,
    open_meteo,
    pacioos,
)
from surfcast.datagen.downloads.source import Source
from surfcast.datagen.lookup import Catalog
from surfcast.errors import InputError, did_you_mean
from surfcast.names import parse_years

FIRST_YEAR = goddard_caldwell.FIRST_YEAR

_OBSERVATIONS = (ndbc.SOURCE, lifeguards.SOURCE)
# Its reports are a day's highest surf, which would blur a lifeguard's at the same spot.
_ONLY_IF_NAMED = (goddard_caldwell.SOURCE,)
_GUIDANCE = {
    "forecast": (pacioos.SOURCE, gfs_wave.SOURCE),
    "hindsight": (erddap.SOURCE, open_meteo.SOURCE),
}
# In the order that they are fetched.
SOURCES = {
    source.name: source
    for source in (*_OBSERVATIONS, *_ONLY_IF_NAMED, *_GUIDANCE["forecast"], *_GUIDANCE["hindsight"])
}


def chosen_years(given: str | int | Iterable[int]) -> list[int]:
    years, this_year = parse_years(given), client.CLOCK.now().year
    if min(years) < FIRST_YEAR or max(years) > this_year:
        raise InputError(f"--years must lie within {FIRST_YEAR}-{this_year}. Leave out the others.")
    return years


def _as_list(names: str | Iterable[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def chosen_places(
    catalog: Catalog, islands: str | Iterable[str], spots: str | Iterable[str]
) -> Catalog:
    """What these islands' spots and these spots need. With none named, everything."""
    slugs = set()
    for given in _as_list(islands):
        if not (island := catalog.find_island(given)):
            known = ", ".join(dict.fromkeys(spot["island"] for spot in catalog.spots))
            raise InputError(f"No spot is on an island {given[:40]!r}. The islands are {known}.")
        slugs |= {spot["spot"] for spot in catalog.spots if spot["island"] == island}
    for given in _as_list(spots):
        if not (slug := catalog.find_spot(given)):
            hint = did_you_mean(given[:60], (spot["spot"] for spot in catalog.spots))
            raise InputError(f"There is no spot {given[:60]!r}.{hint} `surfcast spots` lists them.")
        slugs.add(slug)
    return catalog.needed_by(slugs) if slugs else catalog


def _named(name: str) -> Source:
    if source := SOURCES.get(name.strip().lower()):
        return source
    raise InputError(
        f"There is no source {name[:40]!r}.{did_you_mean(name[:40], SOURCES)} "
        f"The sources are {', '.join(SOURCES)}."
    )


def _mirror_url(name: str, given: str) -> str:
    try:
        url = httpx.URL(given)
        is_plain = url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16
    except (httpx.InvalidURL, ValueError):
        is_plain = False
    # URLs are recorded in the archive, so they must hold no password.
    if not is_plain or url.userinfo or re.search("[?#]", given):
        raise InputError(
            f"The mirror of {name} must be an http or https URL with no password or query, "
            "like http://localhost:8000/ndbc."
        )
    return given


def chosen_sources(
    names: str | Iterable[str] | None, guidance: str | None, mirrors: Mapping[str, str]
) -> list[Source]:
    """The named sources, plus those of a kind of guidance if none of them gives any."""
    if guidance not in (None, *_GUIDANCE):
        raise InputError(f"--guidance must be {' or '.join(_GUIDANCE)}.")
    chosen = [_named(name) for given in _as_list(names) for name in given.split(",")]
    if not chosen:
        chosen = [*_OBSERVATIONS, *_GUIDANCE[guidance or "forecast"]]
    elif guidance:
        models = [source for source in chosen if source not in _OBSERVATIONS + _ONLY_IF_NAMED]
        if other := next((source for source in models if source not in _GUIDANCE[guidance]), None):
            raise InputError(f"{other.name} is not {guidance} guidance. Leave out --guidance.")
        if not models:
            chosen += _GUIDANCE[guidance]
    urls = {_named(name).name: _mirror_url(name, url) for name, url in mirrors.items()}
    return [
        replace(source, base_url=urls.get(name, source.base_url))
        for name, source in SOURCES.items()
        if source in chosen
    ]
