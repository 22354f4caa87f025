"""The command: `pragmeter KEY=VALUE ...`, the same as `python -m pipeline`."""

import io
import os
import sys

import hydra
from hydra.errors import HydraException
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from pipeline.errors import UserError
from pipeline.stages import command


def main() -> None:
    """Compose the configuration, and run the stages once for each job."""
    show_tracebacks = os.environ.get("HYDRA_FULL_ERROR") == "1"
    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that Hydra raises its errors, for us to word
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # users' text, in a terminal that is not UTF-8
    try:
        sys.argv[1:] = command.for_hydra(sys.argv[1:])
        folder = command.register_params()
        fixed_keys = command.fixed_keys(sys.argv[1:])
        hydra.main(str(folder), command.PRIMARY, version_base="1.3")(lambda config: _job(config, fixed_keys))()
    except KeyboardInterrupt:
        print("\nInterrupted. Finished model calls are cached, so the same command resumes.", file=sys.stderr)
        sys.exit(130)
    except (UserError, HydraException, OmegaConfBaseException, OSError) as error:
        if show_tracebacks:
            raise
        sys.exit(f"Error: {command.explain(error)}")
    finally:
        if not show_tracebacks:
            del os.environ["HYDRA_FULL_ERROR"]


def _job(config: DictConfig, fixed_keys: set[str]) -> None:
    from pipeline.stages.job import run_job  # pandas and the rest, which --help does not need

    run_job(config, fixed_keys)


if __name__ == "__main__":
    main()
