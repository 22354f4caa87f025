"""People's single answers, counted for each option."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pipeline.choices.items import ITEM, Item
from pipeline.errors import Problems, UserError
from pipeline.io import notices
from pipeline.io.answers import read_peoples, same_text
from pipeline.io.cells import as_meant, is_number
from pipeline.io.rows import Row


def read_answers(path: Path) -> list[Row]:
    """The rows of the table at choices.answers, which may have none."""
    return as_meant(read_peoples(path, ["participant", "item", "option"]), ITEM)


def with_counts(items: Sequence[Item], rows: Sequence[Row]) -> list[Item]:
    """The items with the counts of these answers, in place of any that they had."""
    if not rows:
        return list(items)
    by_name: dict[str, list[Item]] = {}
    for item in items:
        by_name.setdefault(item.name.casefold(), []).append(item)
    counts: dict[tuple[str, ...], Counter[str]] = {}
    first_rows: dict[tuple[str, ...], Row] = {}
    with Problems() as problems:
        for row in rows:
            with problems.noting():
                item = _item_of(row, by_name.get(row["item"].casefold(), []))
                first = first_rows.setdefault((row["participant"], *item.key), row)
                if first is not row:
                    problem = f"{row.place}: this participant answered the item in {first.place}."
                    raise UserError(problem, "Delete one of the two rows.")
                counts.setdefault(item.key, Counter())[_option_of(row, item)] += 1
    if any(item.options[0].people is not None for item in items):
        notices.note("The answers at choices.answers replace the counts that the items have.")

    def counted(item: Item) -> Item:
        of_item = counts.get(item.key)
        options = [replace(x, people=of_item[x.text] if of_item else None) for x in item.options]
        return replace(item, options=tuple(options))

    return list(map(counted, items))


def _item_of(row: Row, named: Sequence[Item]) -> Item:
    """A row needs its set and its condition only where the item's name is not enough."""
    fitting = [
        item
        for item in named
        if row.get("set").casefold() in {"", item.set.casefold()}
        and row.get("condition").casefold() in {"", item.condition.casefold()}
    ]
    if len(fitting) > 1 and not row.get("condition"):
        fitting = [item for item in fitting if not item.condition] or fitting
    if len(fitting) != 1:
        raise UserError(
            f"{row.place}: {len(fitting) or 'no'} items at choices.path fit '{row['item']}'.",
            "Give the item, set and condition as that table has them.",
        )
    return fitting[0]


def _option_of(row: Row, item: Item) -> str:
    for option in item.options:
        if same_text(option.text, row["option"]):
            return option.text
    for option in item.options:  # a spreadsheet saves 0.50 as 0.5, and +2 as 2
        if is_number(option.text) and is_number(row["option"]):
            first, second = (float(x.replace(",", ".")) for x in (option.text, row["option"]))
            if first == second:
                return option.text
    raise UserError(
        f"{row.place}: item '{item.name}' has no option '{row['option']:.60}'.",
        f"Its options are {notices.listed(option.text for option in item.options)}.",
    )
