"""The task in which people answer the items of a forced-choice experiment."""

from collections import Counter

from pipeline.choices import ChoicesStudy
from pipeline.choices.items import ITEM, Item, sample
from pipeline.choices.sets import items_at
from pipeline.collect.tasks import Option, Task, Trial
from pipeline.harness.declarations import task
from pipeline.harness.run import Run
from pipeline.io.cells import is_number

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
    uses = Counter(map(_options_of, items))
    return Task(
        folder="choices",
        instructions=_INSTRUCTIONS,
        question="Which of these fits best?",
        trials=[
            _trial(item, uses[_options_of(item)] > 1)
            for item in sorted(items, key=lambda item: item.key)
        ],
        practice=[_PRACTICE],
        columns=[*ITEM, "option"],
        read_as="choices.answers",
        report={"stages": "choices", "out": "runs/choices"},
        summary=f"People choose among the options of {len(items):,} items from {path}.",
    )


def _options_of(item: Item) -> tuple[str, ...]:
    return tuple(option.text for option in item.options)


def _trial(item: Item, shares_options: bool) -> Trial:
    """With no right answer, options that are numbers or that other items share are a scale."""
    are_numbers = all(is_number(text.split()[0]) for text in _options_of(item))
    question = item.control if item.is_question and item.text.endswith(item.control) else ""
    return Trial(
        "choose",
        name=item.name,
        group=repr((item.set, item.name)),  # so no one gets two conditions of an item
        factors={"set": item.set, "condition": item.condition},
        is_scale=item.options[0].correct is None and (are_numbers or shares_options),
        passage=item.text.removesuffix(question).strip(),
        question=question,
        options=[
            Option(option.text, is_right=bool(option.correct), cells={"option": option.text})
            for option in item.options
        ],
        cells=dict(zip(ITEM, item.key, strict=True)),
    )
