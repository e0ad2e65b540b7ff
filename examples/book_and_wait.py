"""Books cards, waits for the booking to start, runs a command on them, and gives back the time that is left.

    gridmatch login https://gpus.lab.example:7420
    python3 book_and_wait.py 'gpu: RTX4090, name = gpu01' 2h python3 train.py

The command runs on this machine, so the goal should name it.
"""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

SETTINGS = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
LOGIN = json.loads((SETTINGS / "gridmatch/login.json").read_text())


def call(method: str, path: str, body: dict[str, Any] | None = None) -> Any:
    headers = {"Content-Type": "application/json"}
    if LOGIN["token"]:
        headers["Authorization"] = f"Bearer {LOGIN['token']}"
    data = None if body is None else json.dumps(body).encode()
    try:
        with urllib.request.urlopen(
            urllib.request.Request(f"{LOGIN['server']}/v1{path}", data, headers, method=method)
        ) as reply:
            return json.load(reply)
    except urllib.error.HTTPError as refusal:
        sys.exit(json.load(refusal)["error"]["message"])


def main() -> int:
    goal, duration, *command = sys.argv[1:]
    booking = call("POST", "/bookings", {"goal": goal, "duration": duration, "wait": True})
    path = f"/bookings/{booking['id']}"
    print(f"Booked {booking['id']}, from {booking['start']} at the latest", file=sys.stderr)
    try:
        # A waiting booking may move up, so ask again, and do not sleep until the start that it has now.
        while not (environment := call("GET", f"{path}/env"))["is_running"]:
            time.sleep(30)
        node = environment["nodes"][0]
        if node["node"].split(".")[0] != socket.gethostname().split(".")[0]:
            sys.exit(f"The booking is on {node['node']}, and not on this machine.")
        call("POST", f"{path}/claim", {})
        return subprocess.run(command, env=os.environ | node["variables"], check=False).returncode
    finally:
        state = call("GET", path)["state"]
        if state == "claimed":
            call("POST", f"{path}/complete", {})
        elif state in ("accepted", "active"):
            call("DELETE", path)


if __name__ == "__main__":
    sys.exit(main())
