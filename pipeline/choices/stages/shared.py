"""What the stages of the choices study share."""

from pipeline.choices import ChoicesStudy
from pipeline.choices.asking import Questionnaire
from pipeline.choices.counts import read_answers, with_counts
from pipeline.choices.items import sample
from pipeline.choices.sets import items_at
from pipeline.choices.settings import Method
from pipeline.errors import UserError
from pipeline.harness.run import Run
from pipeline.io import notices
from pipeline.lm import LanguageModel

EXAMPLE = "data/examples/choices.csv"
_KEYS = ("methods", "items", "orders", "prompt", "authors_prompts", "join")
ASKING = ("encoding", "model", "seed", *(f"choices.{key}" for key in _KEYS))


def questionnaire_of(run: Run[ChoicesStudy]) -> Questionnaire:
    """All that the model will be asked about the items at choices.path. No weights are loaded."""
    settings, path = run.settings.choices, run.data("choices.path")
    all_items = with_counts(items_at(path), read_answers(run.data("choices.answers")))
    items = sample(all_items, settings.items, run.settings.seed)
    if len(items) < len(all_items):
        notices.note(f"choices.items keeps {len(items):,} of the {len(all_items):,} items.")
    if settings.authors_prompts and not all(item.published for item in items):
        raise UserError(
            f"choices.authors_prompts is for the set of Hu et al., and {path} is not that set.",
            "Set it to false.",
        )
    questionnaire = Questionnaire(run.model(), items, _methods(run), settings, run.settings.seed)
    questionnaire.check()
    return questionnaire


def _methods(run: Run[ChoicesStudy]) -> list[Method]:
    """Those of the chosen methods that the model allows."""
    model, methods = run.model(), list(dict.fromkeys(run.settings.choices.methods))
    if isinstance(model, LanguageModel) or methods == ["written"]:
        return methods
    has_labels = "label" in methods and model.lists_first_tokens
    allowed: list[Method] = [x for x in methods if x == "written" or (x == "label" and has_labels)]
    if not allowed:
        problem = f"{model.abilities()} So it allows none of choices.methods."
        raise UserError(problem, "Set choices.methods=[written].")
    if allowed != methods:
        notices.note(f"Of choices.methods, {model.spec.label} allows only {' and '.join(allowed)}.")
    return allowed
