"""Runs a workload's container as a plain process, from what the API server holds.

Usage: run_pod.py KIND/NAME ROOT PROGRAM. The pod's volumes are written under the folder ROOT, and its paths are
moved there. A claim is whatever the caller has put at its mount path.
"""

import base64
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any


def get(name: str) -> Any:
    return json.loads(subprocess.check_output(["kubectl", "get", name, "--output=json"]))


def files_of(volume: Any) -> dict[str, bytes]:
    if "configMap" in volume:
        return {name: text.encode() for name, text in get(f"configmap/{volume['configMap']['name']}")["data"].items()}
    secrets = [source["secret"] for source in volume.get("projected", {}).get("sources", [])]
    return {
        item["path"]: base64.b64decode(get(f"secret/{secret['name']}")["data"][item["key"]])
        for secret in secrets
        for item in secret["items"]
    }


def main(workload: str, root: str, program: str) -> None:
    pod = get(workload)["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    mounts = {mount["mountPath"]: volumes[mount["name"]] for mount in container["volumeMounts"]}
    for path, volume in mounts.items():
        Path(root + path).mkdir(parents=True, exist_ok=True)
        for name, content in files_of(volume).items():
            Path(root + path, name).write_bytes(content)

    def moved(text: str) -> str:
        return next((text.replace(path, root + path, 1) for path in mounts if path in text), text)

    environment = {variable["name"]: moved(variable["value"]) for variable in container["env"]}
    # The pod's own address would open a port to the whole network.
    environment["BELIEFD_METRICS__LISTEN"] = os.environ["PROBES"]
    arguments = [f"--listen={os.environ['API']}" if it.startswith("--listen=") else it for it in container["args"]]
    os.chdir(root + container.get("workingDir", ""))
    os.execve(program, [program, *map(moved, arguments)], environment)


if __name__ == "__main__":
    main(*sys.argv[1:])
