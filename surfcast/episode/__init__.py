"""SurfCast as a reinforcement-learning environment, with no framework. See docs/rl.md."""

from surfcast.episode.environment import SurfEnvironment, prompts
from surfcast.episode.episode import Episode
from surfcast.episode.events import End, Turn
from surfcast.episode.limits import ShellLimits
from surfcast.episode.outcome import Outcome, ToolResult
from surfcast.episode.tools import TOOLS, Tool

__all__ = [
    "TOOLS",
    "End",
    "Episode",
    "Outcome",
    "ShellLimits",
    "SurfEnvironment",
    "Tool",
    "ToolResult",
    "Turn",
    "prompts",
]
