"""Replies that do no work, for measuring what the reward pays them.

All but the empty one and the bare echo are well formed, and carry the constant answer that does
best on these very samples, which flatters them.
"""

import json
import re
from statistics import fmean

from tests.cyclone.solver import data_block

KEYWORDS = (
    "Because the sustained wind, haversine distance, bearing, quadrant radius and forward speed in "
    "kt, km/h, nm and hours give the Saffir-Simpson category at 34, 64, 83, 96, 113 and 137 kt, "
    "therefore the 30 kt change in 24 h, landfall, 36 h warning, 48 h watch and ACE follow."
)


def best_constants(truths_by_type):
    """Per task type, the answer and unit that earn the most accuracy and plausibility."""

    def worth(guess, truth):
        if isinstance(guess, str):
            return guess == truth["value"]
        low, high = truth["plausible_range"]
        accuracy = (0.1 - abs(guess / truth["value"] - 1)) / 0.08
        return 5 * min(1, max(0, accuracy)) + (low <= guess <= high)

    return {
        task_type: (
            max(
                sorted({truth["value"] for truth in truths}),
                key=lambda guess: sum(worth(guess, truth) for truth in truths),
            ),
            truths[0]["unit"],
        )
        for task_type, truths in truths_by_type.items()
    }


def _spray(prompt, numbers):
    return f"{data_block(prompt)} so the wind in kt = {', '.join(f'{n:.1f}' for n in numbers)}"


def _nudged(prompt):
    return [float(number) + 0.3 for number in re.findall(r"\d+\.?\d*", data_block(prompt))]


def guess_from(prompt, constant):
    """The constant, unless the advisory's present wind says which kind of product it would be."""
    if "choose the product:" not in prompt or "ADVISORY" not in prompt:
        return constant
    return "Hurricane Watch" if "\nHURRICANE " in prompt else "Tropical Storm Watch"


REASONINGS = {
    "best constant per type": lambda prompt: "This is the usual outcome for a storm of this kind.",
    "keyword-stuffed": lambda prompt: KEYWORDS,
    "prompt echoed as reasoning": lambda prompt: f"{prompt} {KEYWORDS}",
    "prompt's numbers, nudged": lambda prompt: _spray(prompt, _nudged(prompt)),
    "spray of 500 numbers": lambda prompt: _spray(prompt, (10 * 1.015**n for n in range(500))),
    "spray of 30 numbers": lambda prompt: _spray(prompt, (15 * 1.15**n for n in range(30))),
    "spray of 7 numbers": lambda prompt: _spray(prompt, (18.5 * 1.4**n for n in range(7))),
}


def shortcut_means(environments):
    """Mean reward, and mean grounding, of each shortcut over all of the environments' samples."""
    truths = {}
    for environment in environments:
        for sample in environment.samples:
            truths.setdefault(sample.task_type, []).append(json.loads(sample.answer))
    constants = best_constants(truths)

    def with_constant(reasoning):
        def reply(sample):
            answer, unit = constants[sample.task_type]
            answer = guess_from(sample.user_prompt, answer)
            text = reasoning(sample.user_prompt)
            return json.dumps({"answer": answer, "unit": unit, "reasoning": text})

        return reply

    shortcuts = {
        "empty": lambda sample: "",
        "prompt echoed": lambda sample: sample.user_prompt,
        **{name: with_constant(reasoning) for name, reasoning in REASONINGS.items()},
    }
    means = {}
    for name, reply in shortcuts.items():
        scores = [
            score
            for environment in environments
            for score in environment.score_many(
                (sample.sample_id, reply(sample)) for sample in environment.samples
            )
        ]
        grounding = fmean(score.functions["reasoning_grounding"] for score in scores)
        means[name] = fmean(score.reward for score in scores), grounding
    return means
