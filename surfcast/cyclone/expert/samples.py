"""Making the expert samples: a prompt, and the row of cyclone.scenarios that scores a reply."""

import json
import math
from collections.abc import Sequence
from pathlib import Path

from surfcast.cyclone.dice import Dice
from surfcast.cyclone.expert.invented import InventedSituations
from surfcast.cyclone.expert.questions import TASKS, ExpertTask, Question, best_answers
from surfcast.cyclone.expert.real import RealSituations
from surfcast.cyclone.expert.situation import WIND, Briefing, Situations, briefing_lines
from surfcast.cyclone.expert.storm_model import StormModel, fitted_model
from surfcast.cyclone.prompts import SYSTEM_PROMPT
from surfcast.cyclone.samples import DrawnSample, Sample
from surfcast.errors import InputError

_MAX_ATTEMPTS = 200


def situations_from(best_track: Path | None, official: Path | None, split: str) -> Situations:
    if best_track and official:
        return RealSituations(fitted_model(), best_track, official, split)
    return InventedSituations(fitted_model())


def make_expert_samples(
    situations: Situations, task_types: Sequence[str], n_per_type: int, seed: str
) -> list[DrawnSample]:
    """Draw samples. The task types take turns, so a smaller set starts a larger one."""
    drawn = []
    for index in range(n_per_type):
        for task_type in task_types:
            sample_id = f"{task_type}-{seed}-{index:04d}{situations.id_suffix}"
            drawn.append(_draw(situations, Dice(seed, task_type, index), task_type, sample_id))
    return drawn


def _draw(situations: Situations, dice: Dice, task_type: str, sample_id: str) -> DrawnSample:
    model = fitted_model()
    for _ in range(_MAX_ATTEMPTS):
        situation = situations.draw(dice)
        if task := TASKS[task_type](dice, situation.briefing):
            questions = task.questions(situation.futures)
            # A real storm that was no longer tracked may have left a question with no outcome.
            if all(math.isfinite(value) for each in questions for value in each.outcomes):
                break
    else:
        raise InputError(
            f"The files hold too few advisories that suit {task_type}. "
            "Name files with more storms, or leave that task type out."
        )
    anchors = best_answers(questions)
    truth: dict[str, object] = {"value": anchors}
    if situation.source:
        anchors = best_answers(task.questions(model.official_futures(situation.briefing)))
        truth |= {"official": anchors, "source": situation.source}
    prompt = _prompt(model, situation.briefing, task, questions)
    scenario = {
        "sample_id": sample_id,
        "task_type": task_type,
        "system_prompt": SYSTEM_PROMPT,
        "user_prompt": prompt,
        "questions": [vars(each) | {"anchor": anchors[each.name]} for each in questions],
        "is_real": situation.source is not None,
    }
    sample = Sample(sample_id, task_type, SYSTEM_PROMPT, prompt, json.dumps(truth))
    return DrawnSample(sample, scenario, truth=None)


def _prompt(
    model: StormModel, briefing: Briefing, task: ExpertTask, questions: Sequence[Question]
) -> str:
    radii_nm = model.radii_nm(briefing.official_from_now[:, WIND], briefing.size)
    # The placeholders are not JSON, so an echo of the prompt holds no answer.
    wanted = ", ".join(
        f'"{each.name}": <{each.lowest:g} to {each.highest:g}>' for each in questions
    )
    return "\n".join(
        [
            "A tropical cyclone is over open water. Hours count from its latest fix.",
            "",
            *briefing_lines(briefing, radii_nm, model.mean_errors),
            "",
            "TASK",
            task.text,
            "",
            "OUTPUT",
            "Reply with exactly one JSON object, with a number in each of the ranges shown:",
            f'{{"reasoning": <string>, "answer": {{{wanted}}}}}',
            "Only the numbers are paid for, by a proper score, so you do best to give what you "
            "believe. A number that you leave out counts as the worst that you could have given.",
        ]
    )
