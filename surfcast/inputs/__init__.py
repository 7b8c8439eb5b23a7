"""Input folders: everything that a program is given, and nothing else."""

from surfcast.inputs.folders import read_inputs, write_folder
from surfcast.inputs.leakage import assert_no_leakage

__all__ = ["assert_no_leakage", "read_inputs", "write_folder"]
