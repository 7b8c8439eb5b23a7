"""An episode on a `surfcast serve`, over the Open Reward Standard. It needs no extra."""

import json
import threading
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import httpx
import tenacity

from surfcast.episode import TOOLS, Outcome, ToolResult
from surfcast.episode.events import End, Exchange, Note, Start, Turn, without
from surfcast.episode.tools import as_written, offered, parse_call
from surfcast.errors import GraderError, InputError, SurfCastError
from surfcast.rollout.http import beneath, open_client, parse_url, public

_ENVIRONMENT = "surfcast"
_PING_SECONDS = 10.0
# The server speaks every 10 s during a call, but starting an episode may wait for an export.
_SILENCE_SECONDS = 300.0
_START_SECONDS = 600.0
_LONGEST_PAUSE_SECONDS = 60.0


def _asks_to_wait(response: httpx.Response) -> bool:
    """Whether the session is still starting, or the server has no room for another yet."""
    return response.status_code == httpx.codes.SERVICE_UNAVAILABLE and _pause_asked(response) > 0


def _pause_asked(response: httpx.Response) -> float:
    header = response.headers.get("Retry-After", "")
    return min(float(header), _LONGEST_PAUSE_SECONDS) if header.isdecimal() else 0


def _events(stream: str) -> Iterator[tuple[str, str]]:
    """The name and data of each server-sent event."""
    for block in stream.replace("\r\n", "\n").split("\n\n"):
        name = ""
        data = []
        for line in block.split("\n"):
            field, _, value = line.partition(":")
            if field == "event":
                name = value.strip()
            elif field == "data":
                data.append(value.removeprefix(" "))
        yield name, "\n".join(data)


class RemoteEpisode:
    """Has the `task`, `prompt`, `tools`, `call`, `note` and `settle` of an `Episode`."""

    def __init__(self, url: httpx.URL, client: httpx.Client, task: str) -> None:
        self._url = url
        self._client = client
        self.task = task
        self.prompt = ""
        self.tools = TOOLS
        # The model never sees this, so it cannot pass its own failure off as the endpoint's.
        self.notes_key = uuid.uuid4().hex
        self._secret: str | None = None
        # Whether a driver has reported a start or an ending.
        self.has_driver = False

    def request(self, path: str, body: object = None, method: str = "POST") -> httpx.Response:
        """Send a request, and repeat it for as long as the server asks for that."""
        content = None if body is None else json.dumps(body)
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_result(_asks_to_wait),
            wait=lambda state: _pause_asked(state.outcome.result()) if state.outcome else 0,
            stop=tenacity.stop_after_delay(_START_SECONDS),
        )
        try:
            response = retrying(
                self._client.request, method, beneath(self._url, path), content=content
            )
        except tenacity.RetryError as error:
            response = error.last_attempt.result()
        except httpx.RequestError as error:
            raise SurfCastError(
                f"No answer from {public(self._url)} ({error}). Is `surfcast serve` running?"
            ) from None
        if not response.is_success:
            raise self._refusal(response)
        return response

    def _refusal(self, response: httpx.Response) -> SurfCastError:
        detail = f"HTTP {response.status_code}"
        with suppress(ValueError, LookupError, TypeError):
            detail = str(response.json()["detail"])
        kind = InputError if response.status_code == httpx.codes.BAD_REQUEST else SurfCastError
        return kind(f"{public(self._url)} answered: {detail}")

    def note(self, event: Note, secret: str | None = None) -> None:
        self._secret = secret or self._secret
        if isinstance(event, Start | End):
            self.has_driver = True
        if not isinstance(event, Start | Turn | Exchange | End):
            return
        try:
            self._send(event)
        except SurfCastError:
            # A server that is gone must not hide the error that an `End` tells of.
            if not isinstance(event, End):
                raise

    def _send(self, event: Note) -> httpx.Response:
        text = json.dumps(event.model_dump(exclude={"logprobs", "tools", "outcome"}))
        redacted = json.loads(without(self._secret, text))
        return self.request(f"{_ENVIRONMENT}/notes/{self.notes_key}", redacted)

    def settle(self, end: End) -> Outcome | None:
        earned = self._send(end).json()
        return Outcome(**earned) if earned else end.earned

    def call(self, name: str, arguments: Mapping[str, Any] | str | None = None) -> ToolResult:
        # Checked here, so that a model reads the same words as in a local episode.
        try:
            given = parse_call(name, arguments, self.tools).model_dump(exclude_unset=True)
        except InputError as error:
            self.note(Exchange(name=name, arguments=as_written(arguments), text=str(error)))
            return ToolResult(str(error), is_error=True)
        response = self.request(f"{_ENVIRONMENT}/call", {"name": name, "input": given})
        events = list(_events(response.content.decode()))
        if "end" not in dict(events):
            broke_off = "The server broke off its answer, so there is no reward. See its log."
            raise GraderError(dict(events).get("error", broke_off))
        result = json.loads("".join(data for event, data in events if event in ("chunk", "end")))
        if not result["ok"]:
            return ToolResult(result["error"], is_error=True)
        output = result["output"]
        text = "".join(block["text"] for block in output["blocks"])
        if output["finished"]:
            return ToolResult(text, outcome=Outcome(**output["metadata"]))
        return ToolResult(text, is_error=output["metadata"]["is_error"])


@contextmanager
def remote_episode(server: str, task: str, *, run: str | None = None) -> Iterator[RemoteEpisode]:
    """Open a session, keep it alive while the model thinks, and delete it afterwards."""
    url = parse_url(server, "The server")
    done = threading.Event()
    with open_client(url, {"X-Session-ID": str(uuid.uuid4())}, _SILENCE_SECONDS) as client:
        episode = RemoteEpisode(url, client, task)

        def ping() -> None:
            while not done.wait(_PING_SECONDS):
                with suppress(SurfCastError, RuntimeError):
                    episode.request("ping")

        spec = {"id": task, "notes_key": episode.notes_key}
        if run:
            spec["run"] = run
        episode.request("create", {"env_name": _ENVIRONMENT, "task_spec": spec})
        threading.Thread(target=ping, daemon=True).start()
        try:
            response = episode.request(f"{_ENVIRONMENT}/prompt", method="GET")
            try:
                episode.prompt = "".join(block["text"] for block in response.json())
                listed = episode.request(f"{_ENVIRONMENT}/tools", method="GET").json()["tools"]
                episode.tools = offered(any(tool["name"] == "backtest" for tool in listed))
            except (ValueError, LookupError, TypeError):
                raise InputError(
                    f"{public(url)} does not answer as `surfcast serve` does. Give the address "
                    "that the server printed when it started."
                ) from None
            yield episode
            if not episode.has_driver:
                episode.note(End(reason="unsubmitted"))
        finally:
            done.set()
            with suppress(SurfCastError):
                episode.request("delete")
