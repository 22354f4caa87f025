"""The grounding study's report."""

from collections.abc import Iterable, Mapping

import pandas as pd

from pipeline.grounding.perplexity import CONTROL
from pipeline.grounding.report.chapter import OVER_WHOLE_TEXT
from pipeline.grounding.report.findings import TESTS, Study
from pipeline.report import figures
from pipeline.report.figures import Picture
from pipeline.report.layout import Section, build
from pipeline.report.tables import Table, as_csv, label

FEW_LABELS = 20  # an act with fewer training examples than this gets a caution


def render(study: Study, all_cautions: list[str]) -> dict[str, str | bytes]:
    """The page and its exports, by path."""
    sections = []
    if study.perplexity:
        sections.append(_perplexity_section(study))
    if study.prompt:
        sections.append(_prompt_section(study))
    if study.embedding:
        sections.append(_embedding_section(study))
    if study.trainings:
        sections.append(_training_section(study))
    return _exports(study) | build(
        sections,
        title="Conversational grounding",
        subtitle=_subtitle(study),
        statements=statements(study),
        cautions=all_cautions,
        topics=["grounding"],
    )


def _exports(study: Study) -> dict[str, str | bytes]:
    """The free turns that each variant wrote in the prompt test."""
    turns = {
        variant: table[["case", "phenomenon", "next_turn"]]
        for variant, (table, _) in study.found["prompt"].items()
    }
    if not turns:
        return {}
    return {"tables/next_turns.csv": as_csv(_stacked(turns).drop(columns="level_1"))}


def _subtitle(study: Study) -> str:
    models = {
        variant: stamp.models["model"]["name"]
        for test in TESTS
        for variant, (_, stamp) in study.found[test].items()
    }
    sentences = [f"{label(variant)}: {model}." for variant, model in models.items()]
    return " ".join(["The study of Mohapatra et al. (2024).", *sentences])


def statements(study: Study) -> dict[str, str]:
    """A short paragraph for each part of the study, by its heading."""
    paragraphs = {}
    if study.perplexity:
        won = _listed(study.perplexity, "won")
        paragraphs["Perplexity test"] = f"Share of cases won, where chance is 0.5: {won}"
        if len(study.changes):
            baseline = label(study.changes["baseline"][0])
            changed = study.changes.query("p_holm < 0.05")["variant"]
            names = ", ".join(map(label, changed)) or "no variant"
            paragraphs[f"Against {baseline}"] = (
                f"After Holm's correction, the share differs for: {names}."
            )
    if study.prompt:
        chosen = _listed(study.prompt, "chosen")
        picks_first = _listed(study.prompt, "picks_first")
        paragraphs["Prompt test"] = (
            f"Share of correct choices: {chosen} "
            f"Share that go to the first option, where no bias is 0.5: {picks_first}"
        )
    if study.embedding:
        paragraphs["Embedding test"] = (
            "Share of cases in which D1's distance from D2 is more like D3's than D4's, so that V "
            f"is above 1: {_listed(study.embedding, 'v_above_1')} "
            "V is also high if D4 is very near D2. Share in which the rewording D3 is nearer D2 "
            f"than the changed D4 is: {_listed(study.embedding, 'rewording_nearer')}"
        )
    if study.acts:
        tagger = _listed(study.acts, "tagger", "macro")
        frequency = _listed(study.acts, "frequency", "macro")
        paragraphs["Grounding acts"] = (
            f"The tagger's macro-F1 on held-out dialogues: {tagger} "
            f"Guessing by frequency: {frequency}"
        )
    return paragraphs


def _listed(summaries: Mapping[str, pd.DataFrame], measure: str, row: str = "all") -> str:
    """One cell of each variant's summary, as a sentence."""
    cells = [
        f"{label(variant)} {table.loc[row, measure]:.2f}" for variant, table in summaries.items()
    ]
    return "; ".join(cells) + "."


def cautions(study: Study) -> list[str]:
    """What limits the findings."""
    return [*_truncation_cautions(study), *_test_cautions(study), *_training_cautions(study)]


def _truncation_cautions(study: Study) -> list[str]:
    tests = {
        f"{label(variant)}, {test} test": stamp.notes["cases"]
        for test in TESTS
        for variant, (_, stamp) in study.found[test].items()
    }
    return [
        f"{name}: {counts['truncated']} cases lost their first words."
        for name, counts in (tests | study.trainings).items()
        if counts.get("truncated")
    ]


def _test_cautions(study: Study) -> list[str]:
    notes = []
    for variant, table in study.prompt.items():
        if unreadable := table.loc["all", "unreadable"]:
            answers = table.loc["all", "answers"]
            notes.append(
                f"{label(variant)}: {unreadable} of {answers} answers are unreadable, and left out."
            )
    for variant, keys in study.other_settings.items():
        notes.append(f"{label(variant)} also differs in {', '.join(keys)}.")
    if any(stamp.notes["cases"].get("whole") for _, stamp in study.found["perplexity"].values()):
        notes.append(OVER_WHOLE_TEXT)
    generated = [
        test
        for test in TESTS
        if any(stamp.notes["cases"]["generated"] for _, stamp in study.found[test].values())
    ]
    if generated:
        notes.append(f"These tests use items from model-written templates: {', '.join(generated)}.")
    return notes


def _training_cautions(study: Study) -> list[str]:
    notes, generated, capped = [], [], []
    for name, training in study.trainings.items():
        labels = training.get("labels", {})
        if rare := [f"{act} ({count})" for act, count in labels.items() if count < FEW_LABELS]:
            notes.append(f"The tagger had few examples of these acts: {', '.join(rare)}.")
        if written := training.get("written_exchanges"):
            notes.append(f"The tagger was also trained on {written} model-written exchanges.")
        if training.get("step_kept") == 0:
            notes.append(f"Training never helped on validation data, so nothing was kept: {name}.")
        if training["generated"]:
            generated.append(name)
        if training["tokens"] < training["tokens_in_all_epochs"]:
            capped.append(name)
    if variants := _variants_of(generated):
        notes.append(f"Trained on text from model-written templates: {variants}.")
    if variants := _variants_of(capped):
        notes.append(f"The cap on tokens ended these before their last epoch: {variants}.")
    if study.trainings:
        notes.append("Intervals cover the test items, and not the seed of training.")
    return notes


def _variants_of(trainings: Iterable[str]) -> str:
    """List the variants, each once, of trainings that are named `variant: part`."""
    variants = [label(name.rpartition(": ")[0]) for name in trainings]
    return ", ".join(dict.fromkeys(variants))


def _perplexity_section(study: Study) -> Section:
    text = (
        "A case is won if the correct response has the lower perplexity. "
        "The control removes the dialogue."
    )
    summaries = study.perplexity
    totals = pd.DataFrame({variant: table.loc["all"] for variant, table in summaries.items()}).T
    figure = figures.intervals({"share of cases won": totals[["won", "won_no_context"]]}, 0.5)

    note = "The paper's Tables 2 and 6. A tie is half."
    tables = [Table("won", "Cases won", note, _across(summaries, "won"))]
    if len(study.changes):
        note = "The exact p is for the share won."
        tables.append(Table("changes", "Paired changes", note, study.changes))

    note = (
        "The paper's Tables 3 and 7. A few cases can carry the mean, so its interval is rough. "
        "The paper's figures for Llama-7B seem to be over context and response together, so set "
        "ours beside them only with grounding.perplexity=whole."
    )
    perplexities = _across(summaries, "ppl_correct")
    tables.append(Table("perplexity", "Perplexity of the correct response", note, perplexities))
    medians = _across(summaries, "ppl_correct_median")
    tables.append(Table("median_perplexity", "Its median", "", medians))

    note = "The margin is in nats a token, wrong minus correct."
    control = _stacked(summaries)[["variant", "phenomenon", "cases", "won", *CONTROL]]
    tables.append(Table("control", "What the context adds", note, control))
    picture = Picture("won", "Cases won, by variant", figure)
    return Section("Perplexity test", text, [picture], tables)


def _prompt_section(study: Study) -> Section:
    text = (
        "The model picks between the two responses, in both orders. "
        "Its free turns are in tables/next_turns.csv."
    )
    note = (
        "The paper's Table 4. Order averaged uses the mean probability. "
        "Unreadable answers are in no share."
    )
    table = Table("prompt", "Choices", note, _stacked(study.prompt))
    return Section("Prompt test", text, tables=[table])


def _embedding_section(study: Study) -> Section:
    text = (
        "D1 holds the phenomenon. "
        "D2 says the same without it, D3 rewords D2, and D4 changes what D2 says."
    )
    note = (
        "The paper's Table 5. V's denominator can be near zero, so trust the median above the mean."
    )
    table = Table("embedding", "V", note, _stacked(study.embedding))
    return Section("Embedding test", text, tables=[table])


def _training_section(study: Study) -> Section:
    counts = ["steps", "examples", "examples_seen", "tokens", "tokens_in_all_epochs"]
    trainings = pd.DataFrame(study.trainings).T
    note = ""
    if "step_kept" in trainings:
        counts += ["stopped_after", "step_kept"]
        note = "A training that stopped early did not use all of the steps and tokens."
    budget = trainings[counts].reset_index(names="training")
    tables = [Table("training", "What was trained on", note, budget)]
    if study.found["finetune"]:
        tables.append(_finetune_table(study))
    if len(study.on_own_pairs):
        note = "On the training pairs themselves, in nats a token."
        tables.append(Table("reward", "Training on pairs", note, study.on_own_pairs))
    if study.acts:
        note = (
            "On held-out dialogues. "
            "Frequency guesses each act at its rate; majority gives the acts of most turns."
        )
        tables.append(Table("acts", "F1 of grounding acts", note, _stacked(study.acts)))
    losses = {name: training["losses"] for name, training in study.trainings.items()}
    picture = Picture("losses", "Loss by step", figures.curves(losses, "loss"))
    return Section("Training", "Each run trains a LoRA adapter.", [picture], tables)


def _finetune_table(study: Study) -> Table:
    rows = []
    for variant, (dialogues, stamp) in study.found["finetune"].items():
        sizes = dialogues["part"].value_counts()
        sizes = sizes.reindex(["train", "validation", "left_out"], fill_value=0)
        row = {"variant": variant, **sizes}
        for when in ("before", "after"):
            row[f"perplexity_{when}"] = stamp.notes["training"][when]["perplexity"]
        rows.append(row)
    note = (
        "Dialogues that a test names or quotes are left out. "
        "Perplexity is on the validation dialogues."
    )
    return Table("finetune", "Dialogue fine-tuning", note, pd.DataFrame(rows))


def _stacked(summaries: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The variants' tables, one under another."""
    return pd.concat(summaries, names=["variant"]).reset_index()


def _across(summaries: Mapping[str, pd.DataFrame], measure: str) -> pd.DataFrame:
    """One measure, with a row for each variant and a column for each phenomenon."""
    by_variant = {variant: table[measure] for variant, table in summaries.items()}
    return pd.DataFrame(by_variant).T.reset_index(names="variant")
