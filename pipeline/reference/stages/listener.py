"""Compare the model, as a listener, with the literal and the pragmatic listener."""

from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.io.files import write_json
from pipeline.reference import ReferenceStudy
from pipeline.reference.measures.listening import listen, summarise
from pipeline.reference.stages.shared import read_scenes
from pipeline.report.values import as_json


@stage(
    settings=["domain", "prompt", "model", "seed", "rsa.alpha", "rsa.cost", "rsa.prior"],
    reads="objects.parquet",
    writes=["listener.json", "listener.parquet"],
    needs="text",
)
def listener(run: Run[ReferenceStudy]) -> None:
    """Have the model pick the object that an utterance means."""
    settings = run.settings
    scenes, domain = read_scenes(run)
    settings.rsa.check_prior(domain)
    table = listen(
        run.model(), scenes.values(), domain, settings.prompt, settings.rsa, settings.seed
    )
    summary = summarise(table)
    run.write("listener.parquet", table)
    write_json(run.out / "listener.json", as_json(summary))
    lines = [f"  {name}: {value}" for name, value in summary.items()]
    run.show("\n".join([f"{settings.model.label} as a listener:", *lines]))
