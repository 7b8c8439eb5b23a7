"""The runs behind the checks. Their numbers and verdicts are in sql/rules/v1/5_checks."""

from surfcast.conformance.probes import Probe, arguments_for, build_probes
from surfcast.conformance.scenes import Coast, read_coast

__all__ = ["Coast", "Probe", "arguments_for", "build_probes", "read_coast"]
