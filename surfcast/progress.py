"""How far a step has got that the caller did not ask for, such as building the demo archive."""

import logging

# Each record's arguments are a label, the steps done and the steps in all.
PROGRESS_LOG = logging.getLogger("surfcast.progress")


def log_progress(label: str, done: int, total: int) -> None:
    PROGRESS_LOG.debug("%s %d/%d", label, done, total)
