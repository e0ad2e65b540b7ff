"""Hands one step to cwltool, and links its outputs to where later steps look for them.

step.json describes the step. The arguments are the paths or values of its inputs, in order, and an empty word goes
before those of each input.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any
from urllib.parse import urljoin


def member(described: dict[str, Any], word: str) -> Any:
    """One file or value, as a job for cwltool gives it."""
    if described["type"] in ("File", "Directory"):
        path = Path(word).resolve() if described["made"] else Path(word).absolute()
        file = {"class": described["type"], "location": path.as_uri()}
        return {**file, "format": described["format"]} if described["format"] else file
    text = Path(word).read_text().rstrip("\n") if described["made"] else word
    try:
        return text if described["type"] == "string" else json.loads(text)
    except ValueError:
        sys.exit(f"`{described['name']}` takes a value of the type {described['type']}, and not `{text}`")


def rooted(value: Any, folder: str) -> Any:
    """A default, with each relative path starting from the run's folder."""
    if isinstance(value, list):
        return [rooted(one, folder) for one in value]
    if isinstance(value, dict) and "location" in value:
        return {**value, "location": urljoin(Path(folder).as_uri() + "/", value["location"])}
    return value


def job(step: dict[str, Any]) -> dict[str, Any]:
    groups: list[list[str]] = []
    for word in sys.argv[1:]:
        if word:
            groups[-1].append(word)
        else:
            groups.append([])
    values = {name: rooted(value, step["folder"]) for name, value in step["tool"]["values"].items()}
    for described, words in zip(step["inputs"], groups):
        members = [member(described, word) for word in words]
        values[described["name"]] = members if described["many"] else members[0]
    return values


def container_options() -> list[str]:
    """The options for the first container engine that works here. CWLTOOL_OPTIONS leaves the choice to its user."""
    engines = [("docker", "info", []), ("podman", "info", ["--podman"]), ("singularity", "version", ["--singularity"])]
    if "CWLTOOL_OPTIONS" in os.environ:
        return []
    for engine, probe, options in engines:
        if shutil.which(engine) and subprocess.run([engine, probe], check=False, capture_output=True).returncode == 0:
            return options
    return ["--no-container"]


def link(name: str, result: Any) -> None:
    """Links `name` to a file or a directory. Any other result is written to a file first."""
    if isinstance(result, dict) and "path" in result:
        os.symlink(result["path"], name)
    elif result is not None:
        file = Path(f"value-of-{name}").absolute()
        file.write_text(result if isinstance(result, str) else json.dumps(result))
        os.symlink(file, name)


def main() -> None:
    step = json.loads(Path("step.json").read_text())
    tool = Path(step["tool"].get("file", "tool.cwl"))
    if "text" in step["tool"]:
        tool.write_text(step["tool"]["text"])
    Path("job.json").write_text(json.dumps(job(step)))
    options = ["--disable-color", "--skip-schemas", "--outdir", "cwl", "--tmp-outdir-prefix", "tmp/"]
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        options += ["--preserve-environment", "CUDA_VISIBLE_DEVICES"]
    command = ["cwltool", *options, *container_options(), tool.absolute().as_uri(), "job.json"]
    done = subprocess.run(command, check=False, stdout=subprocess.PIPE)
    if done.returncode != 0:
        sys.exit(done.returncode)
    results = json.loads(done.stdout)
    for output in step["outputs"]:
        result = results.get(output["name"])
        members = result if isinstance(result, list) else [result]
        if output["many"]:
            for number, one in enumerate(members, 1):
                name = one.get("basename", "") if isinstance(one, dict) else ""
                link(f"{output['link']}-{number:06}-{name}", one)
        elif len(members) > 1:
            sys.exit(f"the output `{output['name']}` is {len(members)} files, where one was expected")
        elif members:
            link(output["link"], members[0])


main()
