"""The demo ocean: eight years of simulated waves, wind and surf, from a seed.

`storms` and `weather` make the open ocean, and `shelter` puts the islands in it. `sensors` and
`surf` observe it, and `model` forecasts it. Only their rows leave this package, never the truth.
`settings` holds what may differ from the demo, and `worlds` draws that for a task.
"""

from surfcast.datagen.ocean.tables import Ocean

__all__ = ["Ocean"]
