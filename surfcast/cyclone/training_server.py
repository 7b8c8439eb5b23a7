"""The desk as an environment of `surfcast serve`. Importing this needs the openreward extra."""

# mypy: disable-error-code="import-not-found, misc, untyped-decorator"

from collections.abc import Mapping
from typing import ClassVar

from fastapi import HTTPException
from openreward.environments import Message, TextBlock, ToolOutput, terminal, tool
from pydantic import BaseModel

from surfcast.adapters.background import in_thread
from surfcast.adapters.ors import ServedEnvironment, Spec
from surfcast.contract import SPLIT_YEARS
from surfcast.cyclone.episodes import DeskEnvironment
from surfcast.episode.episode import withholding_causes
from surfcast.errors import InputError


class DeskAnswer(BaseModel, extra="forbid"):
    response: str


class _Cyclone(ServedEnvironment):
    shared: ClassVar[DeskEnvironment]
    # The task of each sample, by the sample's id, which is what clients name it by.
    task_names: ClassVar[Mapping[str, str]]

    def __init__(self, task_spec: Spec, secrets: Mapping[str, str]) -> None:
        super().__init__(task_spec, secrets)
        task = self.task_names.get(self._task_id)
        if not task:
            raise HTTPException(
                400, f"There is no sample {self._task_id!r}. Take one from the task list."
            )
        try:
            self._episode = self.shared.start(
                task, model=self._model, run=self._run, driver="server"
            )
        except InputError as error:
            raise HTTPException(400, str(error)) from None

    @classmethod
    def name(cls) -> str:
        return "cyclone"

    @classmethod
    def list_tasks(cls, split: str) -> list[Spec]:
        return [{"id": cls.shared.desk_of(task)[1]} for task in cls.shared.tasks(split)]

    async def get_messages(self) -> list[Message]:
        texts = {"system": self._episode.system_prompt, "user": self._episode.prompt}
        return [Message(role=role, blocks=[TextBlock(text=text)]) for role, text in texts.items()]

    async def teardown(self) -> None:
        # As with surf, a session that is left without a reply has no reward.
        await in_thread(self._episode.close, "interrupted")

    @terminal
    @tool
    async def answer(self, given: DeskAnswer) -> ToolOutput:
        """Score the model's whole reply."""
        with withholding_causes("score the reply"):
            outcome = await in_thread(self._episode.answer, given.response)
        blocks = [TextBlock(text=f"Reward {outcome.reward:.3f}.")]
        return ToolOutput(
            blocks=blocks, metadata=outcome.functions, reward=outcome.reward, finished=True
        )


def cyclone_class(
    desk: DeskEnvironment, *, model: str | None = None, run: str | None = None
) -> type:
    """The `openreward` environment class whose sessions are episodes of `desk`.

    They are recorded under `model` and `run`, unless a client names its own.
    """
    tasks = [task for split in SPLIT_YEARS for task in desk.tasks(split)]
    task_names = {desk.desk_of(task)[1]: task for task in tasks}
    return _Cyclone.subclass("Cyclone", model, run, shared=desk, task_names=task_names)
