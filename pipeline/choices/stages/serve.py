"""The task in which people answer the items of a forced-choice experiment."""

from pipeline.choices import ChoicesStudy
from pipeline.choices.items import ITEM, Item, sample
from pipeline.choices.sets import items_at
from pipeline.collect.tasks import Option, Task, Trial
from pipeline.harness.declarations import task
from pipeline.harness.run import Run

# The instructions and the practice are model-written.
_INSTRUCTIONS = """\
# What to do

You will read some short texts. After each one, choose the option that fits best.
If you are unsure, go by your first impression.
"""
_PRACTICE = Trial(
    "choose",
    passage="Mia looks out of the window, and takes her umbrella from its hook.",
    question="What is the weather probably like?",
    options=[
        Option(text, is_right=text == "It is raining.", cells={"option": text})
        for text in ("It is raining.", "It is dry and clear.")
    ],
    explanation="An umbrella suggests rain.",
)


@task(data="choices.path", settings=["choices.items", "seed"])
def choices(run: Run[ChoicesStudy]) -> Task:
    """Pick one of an item's options."""
    path = run.data("choices.path")
    items = sample(items_at(path), run.settings.choices.items, run.settings.seed)
    return Task(
        folder="choices",
        instructions=_INSTRUCTIONS,
        question="Which of these fits best?",
        trials=[_trial(item) for item in sorted(items, key=lambda item: item.key)],
        practice=[_PRACTICE],
        columns=[*ITEM, "option"],
        read_as="choices.answers",
        report={"stages": "choices", "out": "runs/choices"},
        summary=f"People choose among the options of {len(items):,} items from {path}.",
    )


def _trial(item: Item) -> Trial:
    question = item.control if item.is_question and item.text.endswith(item.control) else ""
    return Trial(
        "choose",
        name=item.name,
        group=repr((item.set, item.name)),  # so no one gets two conditions of an item
        passage=item.text.removesuffix(question).strip(),
        question=question,
        options=[
            Option(option.text, is_right=bool(option.correct), cells={"option": option.text})
            for option in item.options
        ],
        cells=dict(zip(ITEM, item.key, strict=True)),
    )
