"""Write generated scenes and dialogue cases. With seed=0 and out=data, these are the default data."""

from pipeline.grounding.generate import generate_cases
from pipeline.io.files import write
from pipeline.reference.generate import generate_trials
from pipeline.stages.run import Run

SCENES = 7


def main(run: Run) -> None:
    for name, xml in generate_trials(run.settings.domain, SCENES, run.settings.seed).items():
        write(run.out / "scenes" / name, xml)
    write(run.out / "cases.csv", generate_cases(run.settings.seed).to_csv(index=False, lineterminator="\n"))
