"""One job: check all that can be checked, and then run the chosen stages in order."""

import logging
import time
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

from omegaconf import DictConfig, OmegaConf

from pipeline.errors import Problems
from pipeline.harness import catalog, configs, dvc_files
from pipeline.harness.declarations import Stage
from pipeline.harness.paths import under_dvc
from pipeline.harness.reach import undeclared
from pipeline.harness.run import Run
from pipeline.harness.settings import Settings, validate
from pipeline.harness.workspace import Workspace
from pipeline.io import outputs
from pipeline.io.files import user_path

log = logging.getLogger(__name__)


def run_job(config: DictConfig, subfolder: str = "", show: Callable[[str], object] = print) -> Path:
    """Run a composed configuration, whose plugins must be loaded, and return its output folder.

    Args:
        config: The configuration.
        subfolder: For a job of a sweep, its own folder inside `out`.
        show: Takes the text that stages have for the user.
    """
    settings = settings_of(config)
    out = user_path(settings.out) / subfolder
    if subfolder:
        log.info("\nSweep job %s", out)
    for study in catalog.studies():
        if study.adjust and study.adjust(config, settings, out):
            settings = settings_of(config)
    run_stages(settings, out, show)
    return out


def settings_of(config: DictConfig) -> Settings:
    """The valid settings. Stage `check` lists the problems of the inputs together with theirs."""
    with Problems() as problems:
        values = configs.with_default_prompts(OmegaConf.to_container(config, resolve=True))
        settings = validate(values, configs.defaults(), problems)
        if problems.found and "check" in settings.stages:
            check = catalog.stages()["check"]
            silent = Workspace(settings, user_path(settings.out), show=lambda text: None)
            check.function(Run(silent, check))
    return settings


def run_stages(settings: Settings, out: Path, show: Callable[[str], object] = print) -> None:
    """Check the chosen stages, and then run them in order.

    Args:
        settings: Valid settings, whose `stages` are run.
        out: The output folder, which is locked while they run.
        show: Takes the text that stages have for the user.
    """
    stages, workspace = catalog.in_order(settings.stages), Workspace(settings, out, show)
    try:
        for stage in stages:
            Run(workspace, stage).check(stage)
            if under_dvc():
                dvc_files.warn_of_unwatched_plugins(stage, settings.plugins)
        with outputs.locked(out) if any(stage.writes for stage in stages) else nullcontext():
            for stage in stages:
                _run_stage(workspace, stage)
    finally:
        workspace.close()


def _run_stage(workspace: Workspace, stage: Stage) -> None:
    started, (computed_before, reused_before) = time.monotonic(), workspace.calls()
    with workspace.running(stage):
        run = Run[Settings](workspace, stage)
        stage.function(run)
        for path in run.out.iterdir() if stage.writes else ():
            if path.name not in stage.writes + stage.reads + stage.may_read:
                raise undeclared(stage.name, "writes", path.name, "writes")
    computed, reused = workspace.calls()[0] - computed_before, workspace.calls()[1] - reused_before
    calls = f"; model calls: {computed} computed, {reused} from the cache"
    seconds = time.monotonic() - started
    log.info("%s: done in %.1f s%s", stage.name, seconds, calls if computed or reused else "")
