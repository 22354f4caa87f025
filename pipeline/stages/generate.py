"""Write generated scenes, dialogue cases and training pairs. With seed=0 and out=data, these are the default data."""

from pipeline.errors import UserError
from pipeline.grounding.generate import generate_cases
from pipeline.grounding.generate_training import generate_pairs
from pipeline.io.files import write
from pipeline.reference.generate import generate_trials
from pipeline.stages.run import Run

SCENES = 7


def main(run: Run) -> None:
    if not (attributes := run.settings.domain.attributes) or not all(a.wording for a in attributes.values()):
        raise UserError("generate needs a domain that words the values of all its attributes.", "Set domain=furniture.")
    for name, xml in generate_trials(run.settings.domain, SCENES, run.settings.seed).items():
        write(run.out / "scenes" / name, xml)
    write(run.out / "cases.csv", generate_cases(run.settings.seed).to_csv(index=False, lineterminator="\n"))
    write(run.out / "pairs.csv", generate_pairs(run.settings.seed).to_csv(index=False, lineterminator="\n"))
