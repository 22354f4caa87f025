"""The text of `pragmeter --help`. It imports nothing slow."""

import textwrap

from pipeline.stages.catalog import FLOWERS, GROUNDING, MAIN, OTHER, PERSPECTIVE
from pipeline.stages.paths import option_files

_HELP = """pragmeter: how pragmatically does a language model communicate?

Usage: pragmeter [-m] [KEY=VALUE ...]    run stages; -m sweeps over lists of values
       pragmeter init DIR                start a DVC project of your own

Examples:
  pragmeter model=smollm2-360m out=runs/360m
  pragmeter model=hf model.name=HUB_ID_OR_FOLDER
  pragmeter stages=check corpus.path=data/examples/animals.csv
  pragmeter 'stages=[parse,utterances]' corpus.path=data/tuna.zip
  pragmeter -m rsa.alpha=0.5,1,2,4 out=runs/alpha

{stages}

Options, from conf/:
{options}

`pragmeter --cfg job` shows every setting, with its value."""


def help_text() -> str:
    """The usage, with the stages and the options that are there now."""
    groups = {
        "Stages that run by default": MAIN,
        "Other stages": OTHER,
        "The studies' stages": GROUNDING + FLOWERS + PERSPECTIVE,
    }
    stages = [
        "\n".join([f"{title}:", *(f"  {stage.name:<22} {stage.summary}" for stage in its)])
        for title, its in groups.items()
    ]
    options: dict[str, list[str]] = {}
    for group, name in sorted(option_files()):
        options.setdefault("+experiment" if group == "experiment" else group, []).append(name)
    lines = [
        textwrap.fill(
            f"  {group + '=':<22} {', '.join(names)}", 100, subsequent_indent=" " * 25, break_on_hyphens=False
        )
        for group, names in options.items()
    ]
    return _HELP.format(stages="\n\n".join(stages), options="\n".join(lines))
