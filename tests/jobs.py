"""Jobs in the released project, for tests that run many. Hydra composes the settings only once."""

import copy
import io
import logging
import tempfile
from contextlib import redirect_stdout
from functools import cache, reduce
from pathlib import Path
from unittest.mock import patch

import pytest
import yaml

from pipeline.errors import UserError
from pipeline.harness.job import run_stages
from pipeline.harness.settings import schema
from tests.release.released import run_in, unpack, without_drawing


@cache
def _composed():
    with tempfile.TemporaryDirectory() as folder:
        return yaml.safe_load(run_in(unpack(Path(folder)), "--cfg job"))


def job(*overrides, fails=False):
    """Run with some KEY=VALUE in the working directory, and return all that was printed."""
    config, printed, log = copy.deepcopy(_composed()), io.StringIO(), logging.getLogger("pipeline")
    for key, _, value in (override.partition("=") for override in overrides):
        *sections, name = key.split(".")
        reduce(dict.get, sections, config)[name] = yaml.safe_load(value)
    settings = schema().model_validate(config)
    log.setLevel(logging.INFO)
    with (
        patch.object(log, "handlers", [logging.StreamHandler(printed)]),
        redirect_stdout(printed),
        without_drawing(),
    ):
        if fails:
            with pytest.raises(UserError) as stopped:
                run_stages(settings, Path(settings.out))
            return str(stopped.value)
        run_stages(settings, Path(settings.out))
    return printed.getvalue()
