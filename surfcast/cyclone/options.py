"""The options that choose the cyclone desk's samples."""

from pathlib import Path

import click

from surfcast.console.options import together
from surfcast.cyclone import (
    ALL_TASK_TYPES,
    DEFAULT_N_PER_TYPE,
    DEFAULT_SEED,
    DIFFICULTIES,
    MAX_N_PER_TYPE,
)

# The names of the options below.
SAMPLE_OPTIONS = ("task_types", "n_per_type", "seed", "best_track", "official")

# `eval` and `serve` have a --difficulty of their own, which they share with surf.
options_beside_difficulty = together(
    click.option(
        "--task-type",
        "task_types",
        type=click.Choice(ALL_TASK_TYPES),
        metavar="TYPE",
        multiple=True,
        callback=lambda context, option, names: names or None,
        help="Ask only this type of cyclone task, such as eta_landfall. It may be repeated.",
    ),
    click.option(
        "--n-per-type",
        type=click.IntRange(1, MAX_N_PER_TYPE),
        metavar="N",
        default=DEFAULT_N_PER_TYPE,
        show_default=True,
        help="Make this many cyclone samples of each type.",
    ),
    click.option(
        "--seed",
        type=int,
        metavar="N",
        default=DEFAULT_SEED,
        show_default=True,
        help="Draw the cyclone samples from this seed.",
    ),
    click.option(
        "--best-track",
        type=click.Path(path_type=Path),
        metavar="FILE",
        help="Draw real storms from this HURDAT2 file, plain or gzipped.",
    ),
    click.option(
        "--official",
        type=click.Path(path_type=Path),
        metavar="FILE",
        help="Ask expert tasks about the official forecasts in this CSV file. Add --best-track.",
    ),
)

sample_options = together(
    click.option(
        "--difficulty",
        type=click.Choice(list(DIFFICULTIES)),
        help="Ask the cyclone tasks of this difficulty. Only expert tasks ask for a forecast. "
        "[default: standard]",
    ),
    options_beside_difficulty,
)
