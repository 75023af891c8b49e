"""The long-lived process that runs jobs for Slicer, so that torch loads once and never in Slicer.

Each line of standard input is a JSON job: {"function": "module:name", "arguments": {...}}.
It may add "path", the folder that holds the function's package.
Each line of standard output is a JSON object with one key: pid, progress, result or error.
Warnings and tracebacks go to standard error, which Slicer copies to its log.
"""

import json
import os
import pkgutil
import shutil
import sys
import traceback
from collections.abc import Callable
from typing import Any

from vertebra_labeler.errors import UserError

FOLDER_VARIABLE = "SPINE_AND_BONE_WORKER_FOLDER"  # Names the folder that holds the jobs' files.


def serve() -> None:
    """Runs jobs until standard input closes, which it also does when Slicer is killed."""
    # Whatever libraries print goes to standard error, where it cannot break a reply.
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)

    def reply(**message: object) -> None:
        print(json.dumps(message), file=replies)

    reply(pid=os.getpid())  # Slicer starts Python through a launcher, so its child is not this.
    try:
        for line in sys.stdin:
            _run(json.loads(line), reply)
    finally:
        shutil.rmtree(os.environ[FOLDER_VARIABLE], ignore_errors=True)


def _run(job: dict[str, Any], reply: Callable[..., None]) -> None:
    if job.get("path", sys.path[0]) not in sys.path:
        sys.path.append(job["path"])
    try:
        function = pkgutil.resolve_name(job["function"])
        reply(result=function(lambda fraction: reply(progress=fraction), **job["arguments"]))
    except UserError as error:
        reply(error=str(error))
    except Exception as error:
        traceback.print_exc()
        reply(error=f"{type(error).__name__}: {error}. The application log has the details.")


if __name__ == "__main__":
    serve()
