"""Prints, as JSON, what Harbor's own loader reads from each task in a folder."""

import json
import sys
from pathlib import Path

from harbor.models.task.task import Task  # type: ignore[import-not-found]

loaded = {}
for folder in Path(sys.argv[1]).iterdir():
    task = Task(folder)
    assert Task.is_valid_dir(folder) and task.paths.solve_path.exists()
    loaded[task.name] = {"instruction": task.instruction, "network": task.config.agent.network_mode}
print(json.dumps(loaded))
