"""Compare the model, as a listener, with the literal and the pragmatic listener."""

from pipeline.io.files import write_json
from pipeline.reference.listening import listen, summarise
from pipeline.report.values import as_json
from pipeline.stages.run import Run
from pipeline.stages.scenes import read_scenes


def main(run: Run) -> None:
    settings = run.settings
    scenes, domain = read_scenes(run)
    settings.rsa.check_prior(domain)
    table = listen(run.model(), scenes.values(), domain, settings.prompt, settings.rsa, settings.seed)
    summary = summarise(table)
    run.write("listener.parquet", table)
    write_json(run.out / "listener.json", as_json(summary))
    print(
        f"{settings.model.label} as a listener:", *(f"  {name}: {value}" for name, value in summary.items()), sep="\n"
    )
