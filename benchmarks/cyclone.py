"""What the cyclone reward pays for work and for shortcuts, and how fast it is scored."""

import json
import time
from statistics import fmean, median, quantiles

from surfcast.api.cyclone import CycloneEnvironment
from surfcast.archive.memory import in_memory
from surfcast.cli.tables import print_rows
from surfcast.cyclone.rows import insert, prepare_inserts
from tests.cyclone.shortcuts import shortcut_means
from tests.cyclone.solver import solve

SEEDS = range(20)
RESPONSES = 10_000


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def solved(environment):
    return [(sample.sample_id, solve(sample.user_prompt)) for sample in environment.samples]


def rewards():
    environments = [CycloneEnvironment(seed=seed) for seed in SEEDS]
    scores = [score for each in environments for score in each.score_many(solved(each))]
    worked = fmean(it.reward for it in scores)
    grounding = fmean(it.functions["reasoning_grounding"] for it in scores)
    means = {"worked solver": (worked, grounding), **shortcut_means(environments)}
    print(f"Invented storms, {len(SEEDS)} seeds, {len(scores)} samples")
    print_rows(
        ["reply", "mean reward", "mean grounding"],
        [[name, *(round(mean, 3) for mean in pair)] for name, pair in means.items()],
    )
    print(f"The worked solver's lowest reward: {min(it.reward for it in scores):.3f}\n")


def speed():
    start = time.perf_counter()
    environment = CycloneEnvironment(n_per_type=RESPONSES // 7 + 1)
    drawing = time.perf_counter() - start
    responses = solved(environment)[:RESPONSES]
    singles = [seconds(environment.score, *pair) for pair in responses[:210]][10:]

    connection = in_memory("cyclone")
    prepare_inserts(connection, "samples", "responses")
    tables = environment.score_as_grade(responses[:1], "baseline").tables
    for table in ("samples", "responses"):
        insert(connection, table, tables[table])
    unprepared = [seconds(connection.execute, "from cyclone.rewards") for _ in range(20)]

    timings = {
        f"draw {len(environment.samples):,} samples": drawing,
        f"score {RESPONSES:,} responses": seconds(environment.score_many, responses),
        "  baseline: only parse their JSON": seconds(lambda: [json.loads(r) for _, r in responses]),
        "score one, warm: median": median(singles),
        "score one, warm: 95th percentile": quantiles(singles, n=20)[-1],
        "  baseline: the same view, planned each time": median(unprepared),
    }
    print_rows(["step", "ms"], [[name, round(1000 * it, 1)] for name, it in timings.items()])


if __name__ == "__main__":
    rewards()
    speed()
