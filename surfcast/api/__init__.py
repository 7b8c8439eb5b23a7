"""The Python API, a module per area. The package root exports it."""
