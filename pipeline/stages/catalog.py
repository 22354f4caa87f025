"""What each stage reads and writes. A test holds dvc.yaml against this."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stage:
    """A stage, run by `main` in the module of the same name."""

    name: str
    summary: str
    settings: tuple[str, ...] = ()  # the keys that its results depend on
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()


_GAME = ("domain", "prompt", "model", "seed")
_SPEAKER = ("rsa.speaker", "rsa.alpha", "rsa.depth", "rsa.cost", "rsa.prior")
_MEANING = ("domain", "prompt", "judge", "rsa.meanings", "rsa.rule", "rsa.threshold")

MAIN = (
    Stage(
        "parse",
        "read the scenes",
        ("corpus.path", "domain"),
        writes=("objects.parquet", "trials.parquet"),
    ),
    Stage(
        "utterances",
        "build logic and top-k utterances",
        (*_GAME, "utterances"),
        reads=("objects.parquet",),
        writes=("utterances.parquet",),
    ),
    Stage(
        "score_llm",
        "score them with the language model",
        (*_GAME, "utterances.wordings", "utterances.orders"),
        reads=("objects.parquet", "utterances.parquet"),
        writes=("llm_scores.parquet",),
    ),
    Stage(
        "score_rsa",
        "score them with the RSA speaker",
        (*_MEANING, "rsa.shots", *_SPEAKER),
        reads=("objects.parquet", "utterances.parquet"),
        writes=("meanings.parquet", "rsa_scores.parquet"),
    ),
    Stage(
        "sensitivity",
        "test whether the model adapts to the distractors",
        (*_GAME, "sensitivity"),
        writes=("sensitivity.parquet", "sensitivity_objects.parquet"),
    ),
    Stage(
        "grounding",
        "compare the perplexity of right and wrong dialogue turns",
        ("cases.path", "prompt", "model", "grounding"),
        writes=("grounding.parquet",),
    ),
    Stage(
        "correlate",
        "write the metrics, plots and report",
        ("domain", *_SPEAKER),
        reads=(
            *("objects.parquet", "trials.parquet", "llm_scores.parquet", "rsa_scores.parquet"),
            *("sensitivity.parquet", "sensitivity_objects.parquet", "grounding.parquet"),
        ),
        writes=("metrics.json", "plots", "report.html", "figures", "tables", "units.parquet", "run.json"),
    ),
)
OTHER = (
    Stage(
        "meaning_eval",
        "measure the meaning functions against known truth",
        _MEANING,
        reads=("objects.parquet", "trials.parquet"),
        writes=("meaning_eval.json", "meaning_eval.parquet"),
    ),
    Stage(
        "listener",
        "have the model pick the object that an utterance means",
        (*_GAME, "rsa.alpha", "rsa.cost", "rsa.prior"),
        reads=("objects.parquet",),
        writes=("listener.json", "listener.parquet"),
    ),
    Stage("compare", "set the runs in compare.runs side by side"),
    Stage("download", "fetch TUNA and Meetup into data/"),
    Stage("generate", "write generated scenes and cases"),
)
STAGES = {stage.name: stage for stage in MAIN + OTHER}
WRITER = {file: stage for stage in STAGES.values() for file in stage.writes}
