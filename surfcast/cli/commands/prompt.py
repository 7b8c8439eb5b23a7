from pathlib import Path

import click

from surfcast.cli.options import db_option, rules_option


@click.command("prompt")
@click.argument("task")
@db_option
@rules_option
def command(task: str, db: Path | None, rules: str | None) -> None:
    """Print what an agent is told at the start of TASK, such as train_ehukai_q1."""
    from surfcast.episode import prompts

    click.echo(prompts([task], db=db, rules=rules)[task])
