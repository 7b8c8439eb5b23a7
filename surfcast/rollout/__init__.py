"""Driving a model through an episode, and reading what it did. See docs/rollouts.md."""

from surfcast.rollout.evaluation import Evaluation, evaluate
from surfcast.rollout.loop import rollout
from surfcast.rollout.models import ChatModel
from surfcast.rollout.remote import remote_episode
from surfcast.rollout.scripted import ScriptedAgent
from surfcast.rollout.showing import render_html
from surfcast.rollout.trajectory import read_trajectory

__all__ = [
    "ChatModel",
    "Evaluation",
    "ScriptedAgent",
    "evaluate",
    "read_trajectory",
    "remote_episode",
    "render_html",
    "rollout",
]
