"""A module per command. Each defines `command` and imports the library only when run."""
