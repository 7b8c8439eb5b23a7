"""The runs behind the eleven checks. Their verdicts are in sql/rules/v1/conformance."""

from surfcast.conformance.probes import Probe, arguments_for, build_probes
from surfcast.conformance.scenes import Coast, read_coast

__all__ = ["Coast", "Probe", "arguments_for", "build_probes", "read_coast"]
