"""The server of the Open Reward Standard. Importing this needs the openreward extra."""

# mypy: disable-error-code="import-not-found, misc, untyped-decorator"

import json
import socket
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, ClassVar
from weakref import WeakSet

import uvicorn
from fastapi import HTTPException, Request
from openreward.environments import Environment, Server, TextBlock, ToolOutput, tool
from pydantic import BaseModel, Field, TypeAdapter
from starlette.datastructures import Headers
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from surfcast.adapters.background import AsyncEpisode
from surfcast.contract import SPLIT_YEARS
from surfcast.episode import SurfEnvironment, Tool
from surfcast.episode.episode import withholding_causes
from surfcast.episode.events import End, Note
from surfcast.errors import InputError, SurfCastError
from surfcast.sandbox.host import total_memory_bytes

Spec = Mapping[str, Any]

_SHUTDOWN_SECONDS = 2
# With the second header, OpenReward's client goes on trying for minutes, and not just three times.
_TRY_AGAIN = {"Retry-After": "5", "X-Backend-State": "starting"}
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
# The warm grader with its runs, and an agent's command that is fitting a model with pandas.
_SERVER_BYTES = 2 * 1024**3
_SESSION_BYTES = 384 * 1024**2
_NOTE: TypeAdapter[Note] = TypeAdapter(Annotated[Note, Field(discriminator="event")])

# The open sessions whose clients tell of their turns and endings, by the key that each chose.
_sessions_by_key: dict[str, AsyncEpisode] = {}


def sessions_that_fit() -> int:
    """How many sessions this host, or its container, has the memory for if all of them work."""
    return max(1, (total_memory_bytes() - _SERVER_BYTES) // _SESSION_BYTES)


class ServedEnvironment(Environment):
    """What surf's sessions and any other environment's have in common. An instance is a session."""

    # The names to record an episode under, where its task spec gives none.
    default_model: ClassVar[str]
    default_run: ClassVar[str | None]
    # Clients can invent task specs, so one may hold only its id and these.
    optional_keys: ClassVar[Sequence[str]] = ("model", "run")

    def __init__(self, task_spec: Spec, secrets: Mapping[str, str]) -> None:
        super().__init__(task_spec)
        are_names = all(isinstance(text, str) and len(text) <= 200 for text in task_spec.values())
        if not are_names or task_spec.keys() - set(self.optional_keys) != {"id"}:
            raise HTTPException(
                400,
                'A task spec holds only its id, as in {"id": "..."}. It may also name a "model" '
                'and an evaluation, as "run". Each is text of up to 200 characters.',
            )
        self._task_id: str = task_spec["id"]
        self._model: str = task_spec.get("model") or self.default_model
        self._run: str | None = task_spec.get("run") or self.default_run

    @classmethod
    def list_splits(cls) -> list[str]:
        return list(SPLIT_YEARS)

    @classmethod
    def subclass(cls, name: str, model: str | None, run: str | None, **members: Any) -> type:
        """openreward makes sessions from a class, so what they share must be its attributes."""
        return type(
            name, (cls,), {"default_model": model or "served", "default_run": run, **members}
        )


class SessionCap:
    """Counts the open sessions. The server may drop one without a word, so it is held weakly."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._open: WeakSet[object] = WeakSet()
        self._lock = threading.Lock()

    def admit(self, session: object) -> None:
        with self._lock:
            if len(self._open) >= self._most:
                message = f"All {self._most} sessions are in use. Try again when one has ended."
                raise HTTPException(503, message, _TRY_AGAIN)
            self._open.add(session)

    def release(self, session: object) -> None:
        with self._lock:
            self._open.discard(session)


class _Surf(ServedEnvironment):
    optional_keys = (*ServedEnvironment.optional_keys, "notes_key")
    cap: ClassVar[SessionCap]
    shared: ClassVar[SurfEnvironment]
    max_turns: ClassVar[int | None]

    def __init__(self, task_spec: Spec, secrets: Mapping[str, str]) -> None:
        super().__init__(task_spec, secrets)
        self._notes_key: str = task_spec.get("notes_key", "")
        self._episode: AsyncEpisode | None = None
        self.cap.admit(self)

    @classmethod
    def name(cls) -> str:
        return "surfcast"

    @classmethod
    def list_tasks(cls, split: str) -> list[Spec]:
        with withholding_causes("list the tasks"):
            return [{"id": name} for name in cls.shared.tasks(split)]

    async def setup(self) -> None:
        # The name is only a label, so that a client which reports its model's start can replace it.
        start = partial(
            self.shared.start,
            self._task_id,
            label=self._model,
            run=self._run,
            max_turns=self.max_turns,
            driver="server",
        )
        self._episode = AsyncEpisode(start)
        if self._notes_key:
            _sessions_by_key[self._notes_key] = self._episode
        try:
            self._prompt = (await self._episode.ready()).prompt
        except SurfCastError as error:
            self._leave()
            raise HTTPException(400 if isinstance(error, InputError) else 500, str(error)) from None

    def _leave(self) -> None:
        self.cap.release(self)
        _sessions_by_key.pop(self._notes_key, None)

    async def teardown(self) -> None:
        self._leave()
        if self._episode:
            # A client deletes its session whether its model gave up or its endpoint failed. So only
            # a submission, or an ending that the client has told of, earns a reward.
            await self._episode.close("interrupted")

    async def get_prompt(self) -> list[TextBlock]:
        return [TextBlock(text=self._prompt)]


def _method(spec: Tool) -> Any:
    """An episode's tool as a method, with the annotations that the server reads."""

    async def method(self: _Surf, arguments: BaseModel) -> ToolOutput:
        assert self._episode
        result = await self._episode.call(spec.name, arguments.model_dump())
        text = result.text.encode(errors="replace").decode()
        if outcome := result.outcome:
            details = {"metadata": outcome.to_dict(), "reward": outcome.reward, "finished": True}
        else:
            details = {"metadata": {"is_error": result.is_error}}
        return ToolOutput(blocks=[TextBlock(text=text)], **details)

    method.__doc__ = spec.description
    method.__annotations__["arguments"] = spec.arguments
    return tool(exclusive=spec.name == "submit")(method)


def surf_class(
    environment: SurfEnvironment,
    *,
    model: str | None = None,
    run: str | None = None,
    max_turns: int | None = None,
    max_sessions: int | None = None,
) -> type:
    """The `openreward` environment class whose sessions are episodes of `environment`.

    They are recorded under `model` and `run`, unless a client names its own. By default, as many
    may be open at once as this host has memory for.
    """
    methods = {spec.name: _method(spec) for spec in environment.tools}
    cap = SessionCap(max_sessions or sessions_that_fit())
    return _Surf.subclass(
        "SurfCast", model, run, shared=environment, max_turns=max_turns, cap=cap, **methods
    )


async def _take_note(key: str, request: Request) -> dict[str, Any] | None:
    """Add a client's event to its episode's record. The answer to an ending is what it earned."""
    episode = _sessions_by_key.get(key)
    if not episode:
        raise HTTPException(404, 'No open session has that key. Put it in the spec as "notes_key".')
    try:
        event = _NOTE.validate_python(json.loads(await request.body()))
    except (ValueError, RecursionError):
        raise HTTPException(
            400, 'Send one event as JSON, such as {"event": "end", "reason": "turn_limit"}.'
        ) from None
    await episode.note(event)
    if not isinstance(event, End):
        return None
    try:
        outcome = await episode.settle(event)
    except SurfCastError as error:
        raise HTTPException(500, str(error)) from None
    return outcome.to_dict() if outcome else None


class OwnClientsOnly:
    """Refuses a request that names another host, or that a page of another origin sent.

    The server runs commands and has no authentication, so no web page may drive it.
    A page can point its own name at this machine, and then the `Host` header gives it away.
    Starlette's CORS middleware only withholds an answer from a page, so `Origin` is checked here.
    """

    def __init__(self, app: ASGIApp, hosts: Sequence[str]) -> None:
        self._app = app
        self._hosts = [*_LOOPBACK_NAMES, *filter(None, hosts)]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        if self._is_from_another_origin(Headers(scope=scope)):
            await PlainTextResponse("Invalid origin header", status_code=403)(scope, receive, send)
            return
        hosts = list(self._hosts)
        if scope.get("server"):
            # A server that listens on every address is reached by any one of them.
            address = scope["server"][0]
            hosts.append(f"[{address}]" if ":" in address else address)
        await TrustedHostMiddleware(self._app, hosts, www_redirect=False)(scope, receive, send)

    def _is_from_another_origin(self, headers: Headers) -> bool:
        if "origin" not in headers:
            return False
        # If any host is allowed, an origin that agrees with it proves nothing.
        return "*" in self._hosts or headers["origin"] != f"http://{headers.get('host')}"


def make_server(classes: Sequence[type], hosts: Sequence[str] = ()) -> Any:
    """Its `app` is an ASGI application. It never sends a client an unexpected exception's text.

    It answers under loopback's names, the address that a client reached, and `hosts`.
    """
    server = Server(list(classes), return_errors="none")
    server.app.post("/surfcast/notes/{key}")(_take_note)
    server.app.add_middleware(OwnClientsOnly, hosts=hosts)
    return server


def serve(
    classes: Sequence[type],
    listener: socket.socket,
    on_ready: Callable[[], None],
    hosts: Sequence[str] = (),
) -> None:
    """Answer on a listening socket until interrupted.

    Unlike `Server.run`, this makes no connection of its own, to check for updates or otherwise.
    """
    config = uvicorn.Config(
        make_server(classes, hosts).app,
        log_level="warning",
        timeout_keep_alive=60,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    on_ready()
    uvicorn.Server(config).run([listener])
