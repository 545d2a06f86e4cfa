"""The check kit: runs the entry as a child, and writes the report."""

import json
import os
import subprocess
import sys
from collections.abc import Callable


def entry(*args: str) -> subprocess.CompletedProcess[str]:
    """Runs the entry where it cannot touch the report. Never import it here."""
    python = ".venv/bin/python" if os.path.exists(".venv") else sys.executable
    command = [os.environ.get("LAUNCHPAD_AS_ENTRY", "env"), python, "main.py", *args]
    return subprocess.run(command, capture_output=True, text=True, timeout=30, check=False)


def run(checks: dict[str, Callable[[], bool]]) -> None:
    """Each check passes if it returns true."""
    tests = [{"name": name, "status": "passed" if check() else "failed"} for name, check in checks.items()]
    with open(os.environ.get("LAUNCHPAD_GATE_OUT", "/dev/stdout"), "w") as report:
        json.dump({"tests": tests}, report)
