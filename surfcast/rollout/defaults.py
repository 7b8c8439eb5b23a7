"""The defaults that Python and the commands share. `--help` imports this, so it imports nothing."""

MAX_TURNS = 120
DEFAULT_RETRIES = 5
DEFAULT_CONCURRENCY = 4
