"""The long-lived process that runs jobs for Slicer, so that torch loads once and never in Slicer.

Each line of standard input is a JSON job: {"function": "module:name", "arguments": {...}}.
It may add "path", the folder that holds the function's package.
Each line of standard output is a JSON object with one key: pid, progress, result or error.
"""

import json
import os
import pkgutil
import sys
import traceback

from vertebra_labeler.errors import UserError


def serve() -> None:
    # Whatever libraries print goes to standard error, where it cannot break a reply.
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)

    def reply(**message: object) -> None:
        print(json.dumps(message), file=replies)

    reply(pid=os.getpid())  # Slicer starts Python through a launcher, so its child is not this.
    for line in sys.stdin:
        job = json.loads(line)
        if job.get("path", sys.path[0]) not in sys.path:
            sys.path.append(job["path"])
        try:
            function = pkgutil.resolve_name(job["function"])
            reply(result=function(lambda fraction: reply(progress=fraction), **job["arguments"]))
        except (UserError, OSError) as error:
            reply(error=str(error))
        except Exception as error:
            traceback.print_exc()
            reply(error=f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    serve()
