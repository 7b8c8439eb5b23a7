"""Episodes put straight into an archive."""

import secrets

from surfcast import archive

_USUAL = {
    "tool_calls": 1,
    "started_at": "2026-01-01 00:00:00+00",
    "seconds": 1,
    "driver": "python",
    "max_turns": 120,
    "practice": 0,
    "limits": "{}",
    "rules": "v1",
    "rules_digest": "rules",
    "data_kind": "synthetic",
    "guidance_kind": "forecast",
    "data_digest": "data",
    "draw_digest": "draw",
    "release": "test",
}


def add_episodes(db, model, rewards, split="train", **columns):
    """`rewards` has a list for each of the tasks t0, t1 and so on."""
    with archive.writing(db) as connection:
        for task, group in rewards.items():
            for reward in group:
                row = _USUAL | {"episode_id": secrets.token_hex(8), "run": f"{model}-run"}
                row |= {"model": model, "task": f"{split}_mixed_{task[1:]}", "reward": reward}
                row |= {"reason": {None: "error", 0: "stalled"}.get(reward, "submitted"), **columns}
                values = ", ".join(f"${name} as {name}" for name in row)
                connection.execute(f"insert into episode_records by name select {values}", row)
