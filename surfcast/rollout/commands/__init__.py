"""The commands of this feature. Each imports what it needs when it runs, so `--help` is quick."""

from surfcast.rollout.commands import playing, records

COMMANDS = [
    playing.eval_command,
    playing.rollout_command,
    records.trajectory_command,
    records.merge_command,
]
