"""What every environment for `verifiers.v1` shares: the model behind its relay, and a harness.

verifiers cannot be stopped from inside a task, so a fault of the set-up fails each rollout with the
same message. Its relay turns a `finish_reason` that OpenAI's client does not know into a failure of
the endpoint. Importing this needs the verifiers extra.
"""

# mypy: disable-error-code="import-not-found, misc, untyped-decorator"

import logging
from typing import Any
from weakref import WeakValueDictionary

import httpx
import verifiers.v1 as vf

from surfcast.errors import SurfCastError
from surfcast.rollout.failures import ModelError, OptionNames, SetupError
from surfcast.rollout.models import ChatModel

# Where in a trace's info a harness says why there is to be no reward.
_FAULT = "surfcast_fault"

_models_by_trace: WeakValueDictionary[str, "RelayedModel"] = WeakValueDictionary()


class RelayedModel(ChatModel):
    """The model behind verifiers' relay, which keeps the trace and the clock and never retries."""

    option_names = OptionNames(
        max_tokens="--sampling.max-tokens",
        sampling="the --sampling options",
        api_key="--client.api-key-var",
        address="--client.base-url",
    )

    def __init__(
        self, context: vf.ModelContext, trace: vf.Trace, endpoint: str, secret: str, retries: int
    ) -> None:
        super().__init__(
            context.model,
            endpoint,
            api_key=secret,
            retries=retries,
            sampling=context.sampling.model_dump(exclude_none=True),
            reply_seconds=None,
        )
        self.upstream_retry_after: str | None = None
        _models_by_trace[trace.id] = self

    def _retry_after(self, response: httpx.Response) -> str | None:
        header, self.upstream_retry_after = self.upstream_retry_after, None
        return header or super()._retry_after(response)


def _keep_retry_after(record: logging.LogRecord) -> bool:
    """The relay passes on a failure's status and body, and none of its headers.

    They can only be had from the warning that it logs, whose arguments are the trace's id, the kind
    of error and the error.
    """
    match record.args:
        case (str(trace_id), _, Exception() as error):
            model = _models_by_trace.get(trace_id)
            response = getattr(error.__cause__, "response", None)
            if model and response is not None:
                model.upstream_retry_after = response.headers.get("Retry-After")
    return True


logging.getLogger("verifiers.v1.interception.server").addFilter(_keep_retry_after)


class RelayHarness(vf.Harness[vf.HarnessConfig]):
    """Talks to the model from this process, and runs nothing in verifiers' own runtime."""

    APPENDS_SYSTEM_PROMPT = True
    EXECUTES_CODE = False
    NEEDS_CONTAINER = False

    async def converse(self, model: RelayedModel, trace: vf.Trace, data: Any) -> None:
        """Play the task. A `ModelError` means that there is to be no reward."""
        raise NotImplementedError

    async def launch(
        self,
        ctx: vf.ModelContext,
        trace: vf.Trace,
        runtime: vf.Runtime,
        endpoint: str,
        secret: str,
        mcp_urls: dict[str, str],
        data: Any,
        **_: Any,
    ) -> vf.ProgramResult:
        model = RelayedModel(ctx, trace, endpoint, secret, data.retries)
        try:
            await self.converse(model, trace, data)
        except ModelError as fault:
            trace.info[_FAULT] = str(fault)
            # After a failed exit, verifiers records the provider's error in place of our advice.
            exit_code = 0 if isinstance(fault, SetupError) else 1
            return vf.ProgramResult(exit_code=exit_code, stdout="", stderr=str(fault))
        return vf.ProgramResult(exit_code=0, stdout="", stderr="")


def require_no_fault(trace: vf.Trace) -> None:
    """Raise unless the trace ended by the model's doing. verifiers would score it either way."""
    if trace.is_timeout:
        raise SurfCastError("verifiers' time limit came first, so there is no reward.")
    if _FAULT in trace.info:
        raise SurfCastError(trace.info[_FAULT])
