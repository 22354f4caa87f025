"""Compare the model, as a listener, with the literal and the pragmatic listener."""

from pipeline.io.files import write_json
from pipeline.reference.listening import listen, summarise
from pipeline.reference.scenes import from_table
from pipeline.report.values import as_json
from pipeline.stages.run import Run


def main(run: Run) -> None:
    settings = run.settings
    scenes = from_table(run.read("objects.parquet"), settings.domain)
    table = listen(run.model(), scenes.values(), settings.domain, settings.prompt, settings.rsa, settings.seed)
    summary = summarise(table)
    run.write("listener.parquet", table)
    write_json(run.out / "listener.json", as_json(summary))
    print(
        f"{settings.model.label} as a listener:", *(f"  {name}: {value}" for name, value in summary.items()), sep="\n"
    )
