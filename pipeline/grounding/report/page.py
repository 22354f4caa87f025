"""The grounding study's report."""

from collections.abc import Iterable, Iterator, Mapping

import pandas as pd

from pipeline.grounding.perplexity import CONTROL
from pipeline.grounding.report.findings import TESTS, Study
from pipeline.report import figures
from pipeline.report.figures import Picture
from pipeline.report.layout import Section, build
from pipeline.report.tables import Table, as_csv, label

FEW_LABELS = 20


def render(study: Study) -> dict[str, str | bytes]:
    """The page and its exports, by path."""
    models = {
        name: stamp.models["model"]["name"]
        for test in TESTS
        for name, (_, stamp) in study.found[test].items()
    }
    turns = {
        name: table[["case", "phenomenon", "next_turn"]]
        for name, (table, _) in study.found["prompt"].items()
    }
    exports = (
        {"tables/next_turns.csv": as_csv(_stacked(turns).drop(columns="level_1"))} if turns else {}
    )
    return exports | build(
        [*_tests(study), *_training(study)],
        title="Conversational grounding",
        subtitle=" ".join(
            [
                "The study of Mohapatra et al. (2024).",
                *(f"{label(k)}: {v}." for k, v in models.items()),
            ]
        ),
        statements=statements(study),
        cautions=cautions(study),
        topics=["grounding"],
    )


def statements(study: Study) -> dict[str, str]:
    """A short paragraph for each part."""

    def listed(summaries: Mapping[str, pd.DataFrame], measure: str, row: str = "all") -> str:
        return (
            "; ".join(
                f"{label(name)} {table.loc[row, measure]:.2f}" for name, table in summaries.items()
            )
            + "."
        )

    said = {}
    if study.perplexity:
        said["Perplexity test"] = (
            f"Share of cases won, where chance is 0.5: {listed(study.perplexity, 'won')}"
        )
        if len(study.changes):
            moved = study.changes.query("p_holm < 0.05")["variant"]
            said["Against " + label(study.changes["baseline"][0])] = (
                f"After Holm's correction, the share differs for: {', '.join(map(label, moved)) or 'no variant'}."
            )
    if study.prompt:
        said["Prompt test"] = (
            f"Share of correct choices: {listed(study.prompt, 'chosen')} "
            f"Share that go to the first option, where no bias is 0.5: {listed(study.prompt, 'picks_first')}"
        )
    if study.embedding:
        said["Embedding test"] = (
            f"Share of cases with D1 nearer D3 than D4: {listed(study.embedding, 'nearer_d3')}"
        )
    if study.acts:
        said["Grounding acts"] = (
            f"The tagger's macro-F1 on held-out dialogues: {listed(study.acts, 'tagger', 'macro')} "
            f"Guessing by frequency: {listed(study.acts, 'frequency', 'macro')}"
        )
    return said


def _variants(trainings: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(label(name.rpartition(": ")[0]) for name in trainings))


def cautions(study: Study) -> list[str]:
    """What limits the findings."""
    counts = {
        f"{label(name)}, {test} test": stamp.notes["cases"]
        for test in TESTS
        for name, (_, stamp) in study.found[test].items()
    }
    notes = [
        f"{name}: {x['truncated']} cases lost their first words."
        for name, x in (counts | study.trainings).items()
        if x.get("truncated")
    ]
    for name, table in study.prompt.items():
        if unreadable := table.loc["all", "unreadable"]:
            notes.append(
                f"{label(name)}: {unreadable} of {table.loc['all', 'answers']} answers are unreadable, and left out."
            )
    notes += [
        f"{label(name)} also differs in {', '.join(keys)}."
        for name, keys in study.other_settings.items()
    ]
    if tests := [
        test
        for test in TESTS
        if any(x.notes["cases"]["generated"] for _, x in study.found[test].values())
    ]:
        notes.append(f"These tests use items from model-written templates: {', '.join(tests)}.")
    for x in study.trainings.values():
        if rare := [f"{act} ({n})" for act, n in x.get("labels", {}).items() if n < FEW_LABELS]:
            notes.append(
                f"The tagger had few examples of these acts, so it will seldom give them: {', '.join(rare)}."
            )
    if generated := _variants(name for name, x in study.trainings.items() if x["generated"]):
        notes.append(f"Trained on text from model-written templates: {generated}.")
    if capped := _variants(
        name for name, x in study.trainings.items() if x["tokens"] < x["tokens_in_all_epochs"]
    ):
        notes.append(f"The cap on tokens ended these before their last epoch: {capped}.")
    if study.trainings:
        notes.append("Intervals cover the test items, and not the seed of training.")
    return notes


def _tests(study: Study) -> Iterator[Section]:
    if study.perplexity:
        totals = pd.DataFrame(
            {name: table.loc["all"] for name, table in study.perplexity.items()}
        ).T
        figure = figures.intervals({"share of cases won": totals[["won", "won_no_context"]]}, 0.5)
        control = _stacked(study.perplexity)[["variant", "phenomenon", "cases", "won", *CONTROL]]
        tables = [
            Table(
                "won",
                "Cases won",
                "The paper's Tables 2 and 6. A tie is half.",
                _across(study.perplexity, "won"),
            ),
            Table(
                "perplexity",
                "Perplexity of the correct response",
                "The paper's Tables 3 and 7. A few cases can carry the mean, so its interval is rough.",
                _across(study.perplexity, "ppl_correct"),
            ),
            Table(
                "control",
                "What the context adds",
                "The margin is in nats a token, wrong minus correct.",
                control,
            ),
        ]
        if len(study.changes):
            tables.insert(
                1,
                Table(
                    "changes", "Paired changes", "The exact p is for the share won.", study.changes
                ),
            )
        text = "A case is won if the correct response has the lower perplexity. The control removes the dialogue."
        yield Section(
            "Perplexity test", text, [Picture("won", "Cases won, by variant", figure)], tables
        )
    if study.prompt:
        note = "The paper's Table 4. Order averaged uses the mean probability. Unreadable answers are in no share."
        text = "The model picks between the two responses, in both orders. Its free turns are in tables/next_turns.csv."
        yield Section(
            "Prompt test", text, tables=[Table("prompt", "Choices", note, _stacked(study.prompt))]
        )
    if study.embedding:
        note = "The paper's Table 5. V's denominator can be near zero, so trust the median above the mean."
        text = "D1 holds the phenomenon. D2 says the same without it, D3 rewords D2, and D4 changes what D2 says."
        yield Section(
            "Embedding test",
            text,
            tables=[Table("embedding", "V", note, _stacked(study.embedding))],
        )


def _training(study: Study) -> Iterator[Section]:
    if not study.trainings:
        return
    budget = pd.DataFrame(study.trainings).T[
        ["steps", "examples", "examples_seen", "tokens", "tokens_in_all_epochs"]
    ]
    tables = [Table("training", "What was trained on", "", budget.reset_index(names="training"))]
    if study.found["finetune"]:
        rows = [
            {
                "variant": name,
                **proof["part"]
                .value_counts()
                .reindex(["train", "validation", "left_out"], fill_value=0),
            }
            | {
                f"perplexity_{when}": stamp.notes["training"][when]["perplexity"]
                for when in ("before", "after")
            }
            for name, (proof, stamp) in study.found["finetune"].items()
        ]
        note = "Dialogues that a test names or quotes are left out. Perplexity is on the validation dialogues."
        tables.append(Table("finetune", "Dialogue fine-tuning", note, pd.DataFrame(rows)))
    if len(study.on_own_pairs):
        note = "On the training pairs themselves, in nats a token."
        tables.append(Table("reward", "Training on pairs", note, study.on_own_pairs))
    if study.acts:
        note = "On held-out dialogues. Frequency guesses each act at its rate; majority gives the acts of most turns."
        tables.append(Table("acts", "F1 of grounding acts", note, _stacked(study.acts)))
    figure = figures.curves(
        {name: notes["losses"] for name, notes in study.trainings.items()}, "loss"
    )
    yield Section(
        "Training",
        "Each run trains a LoRA adapter.",
        [Picture("losses", "Loss by step", figure)],
        tables,
    )


def _stacked(summaries: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(summaries, names=["variant"]).reset_index()


def _across(summaries: Mapping[str, pd.DataFrame], measure: str) -> pd.DataFrame:
    return pd.DataFrame({name: table[measure] for name, table in summaries.items()}).T.reset_index(
        names="variant"
    )
