"""From `submit` to its reward on a warm environment, beside a whole `surfcast grade`.

With the openreward extra it also measures through `surfcast serve`. Give an archive and a program
to use those in place of a new demo archive and the starter.
"""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from benchmarks.measure import demo_and_starter, median_run
from surfcast.cli.tables import print_rows
from surfcast.episode import SurfEnvironment
from surfcast.rollout import remote_episode

TASK = "train_ehukai_q1"
REPEATS = 7
AT_ONCE = 16


def timed(function, *arguments):
    began = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - began, result


def load(episode, program):
    for path in program.glob("*.py"):
        episode.call("write", {"file_path": path.name, "content": path.read_text()})
    return episode


def measure(start, program):
    """Rows of a step's name, its seconds and its reward."""
    starts, commands, submits = [], [], []
    for _ in range(REPEATS):
        with ExitStack() as stack:
            seconds, episode = timed(stack.enter_context, start(TASK))
            starts.append(seconds)
            commands.append(timed(load(episode, program).call, "bash", {"command": "true"})[0])
            seconds, result = timed(episode.call, "submit")
            submits.append(seconds)
    yield "start an episode", median(starts), None
    yield "an empty bash call", median(commands), None
    yield "submit to reward", median(submits), result.outcome.reward
    with ExitStack() as stack, ThreadPoolExecutor(AT_ONCE) as pool:
        episodes = [load(stack.enter_context(start(TASK)), program) for _ in range(AT_ONCE)]
        seconds, results = timed(lambda: list(pool.map(lambda it: it.call("submit"), episodes)))
    [reward] = {it.outcome.reward for it in results}
    yield f"{AT_ONCE} submits at once, in all", seconds, reward


@contextmanager
def served(db):
    command = [sys.executable, "-m", "surfcast", "serve", "--port=0", "--only=surfcast", "--db", db]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield partial(remote_episode, server.stdout.readline().strip())
        finally:
            server.terminate()


@contextmanager
def in_process(db):
    @contextmanager
    def start(task):
        with environment.start(task) as episode:
            yield episode

    with SurfEnvironment(db) as environment:
        yield start


def main():
    given = [*map(Path, sys.argv[1:])]
    with nullcontext(given) if given else demo_and_starter() as (db, program):
        rows = []
        ways = {"in process": in_process, "served": served}
        for name, way in ways.items() if find_spec("openreward") else [*ways.items()][:1]:
            with ExitStack() as stack:
                seconds, start = timed(stack.enter_context, way(db))
                rows.append((name, "start up, with the export", seconds, None))
                rows += [(name, *row) for row in measure(start, program)]
        cost = median_run(3, "grade", program, "--db", db, "--task", TASK, "--json")
        rows.append(("baseline", "surfcast grade", cost.seconds, json.loads(cost.stdout)["reward"]))
    print_rows(["way", "step", "seconds", "reward"], [(*r[:2], round(r[2], 2), r[3]) for r in rows])


if __name__ == "__main__":
    main()
