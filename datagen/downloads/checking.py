"""Trying each service with one small file, to learn early whether it has changed."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing.pool import ThreadPool

from surfcast.datagen.downloads import client
from surfcast.datagen.downloads.download import RequestResult, read_answer, result_of
from surfcast.datagen.downloads.source import Request, ServiceAnswer, Source
from surfcast.datagen.sources.parsed import counted, quoted

_CHECK_SILENCE_SECONDS = 60.0


@dataclass(frozen=True)
class SourceCheck:
    source: str
    works: bool
    # The rows that were read, or else what the service sent.
    result: str
    url: str
    notes: tuple[str, ...] = ()


def _try(source: Source, asker: client.Client, request: Request) -> SourceCheck:
    """Ask once for a file and read it. A list of files leads on to one of them."""
    sent: list[ServiceAnswer] = []

    def read(answer: ServiceAnswer) -> RequestResult:
        sent.append(answer)
        return read_answer(source, request, answer)

    url = f"{source.base_url.rstrip('/')}/{request.path}"
    failed = partial(SourceCheck, source.name, False, url=url)
    try:
        outcome = asker.ask(request, read, waits=())
    except client.DownloadError as error:
        body = sent[-1].body if sent else None
        start = f" It sent {quoted(body[:200].decode(errors='replace'))}." if body else ""
        return failed(f"{str(error).rstrip('.')}.{start}")
    if request.year is None and outcome.follow_ups:
        for follow_up in outcome.follow_ups:
            checked = _try(source, asker, follow_up)
            # One file is enough to judge by, but a list may name another list with none in it.
            if checked.works or follow_up.year:
                break
        return checked
    if not (parsed := outcome.parsed):
        return failed(outcome.empty_because or "it says that it has no such data.")
    notes = tuple(note for note in parsed.notes if not note.startswith("Columns not read"))
    result = f"{counted(parsed.rows_kept, 'row')} of {parsed.format}"
    return SourceCheck(source.name, True, result, sent[-1].url, notes)


def _check(source: Source) -> SourceCheck:
    source = replace(source, silence_seconds=min(source.silence_seconds, _CHECK_SILENCE_SECONDS))
    with closing(client.Client(source)) as asker:
        return _try(source, asker, source.sample(client.CLOCK.now()))


def check(sources: Sequence[Source]) -> list[SourceCheck]:
    """Try every source at once. There is no second try, and nothing is kept."""
    with ThreadPool(len(sources)) as pool:
        return result_of(pool.map_async(_check, sources))
