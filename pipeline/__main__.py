"""The command: `pragmeter KEY=VALUE ...`, the same as `python -m pipeline`."""

import atexit
import gc
import io
import os
import sys

from pipeline.errors import UserError
from pipeline.harness import usage


def main() -> None:
    """Show the help, start a project, serve a task, or run the stages once for each job."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Users' text must be printable in a terminal that is not UTF-8.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Importing torch and transformers makes millions of lasting objects. Searching them for
    # garbage, as they are made and again at exit, would take half of a short run's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    arguments = sys.argv[1:]
    try:
        if "-h" in arguments or "--help" in arguments:
            print(usage.help_text(arguments))
        else:
            _dispatch(arguments)
    except KeyboardInterrupt:
        print(
            "\nInterrupted. Finished model calls are cached, so the same command resumes.",
            file=sys.stderr,
        )
        sys.exit(130)
    except (UserError, OSError) as error:
        if os.environ.get("HYDRA_FULL_ERROR") == "1":
            raise
        if isinstance(error, OSError) and error.filename:
            sys.exit(f"Error: {error.strerror}: {error.filename}")
        sys.exit(f"Error: {error}")


def _dispatch(arguments: list[str]) -> None:
    from pipeline.harness import command, project, serving  # slow, and the help needs none

    if arguments[:1] == ["init"]:
        print(project.init(arguments[1:]))
    elif arguments[:1] == ["dvc"]:
        print(project.update_dvc(arguments[1:]))
    elif arguments[:1] == ["serve"]:
        serving.serve(arguments[1:])
    else:
        command.run(arguments)


if __name__ == "__main__":
    main()
