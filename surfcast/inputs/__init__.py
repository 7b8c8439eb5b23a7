"""Input folders: everything that a program is given, and nothing else."""

from surfcast.inputs.folders import assert_no_leakage, read_inputs, write_folder

__all__ = ["assert_no_leakage", "read_inputs", "write_folder"]
