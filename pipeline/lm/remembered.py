"""A vocabulary that answers from the cache, so that a cached run loads no tokenizer.

A call is cached under its prompt, and writing a prompt takes the model's template and tokenizer.
Importing their library would take most of a cached run's time. So the library's own answers are
cached too. All that pragmeter concludes from them is worked out afresh in each run.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from pipeline.errors import UserError, first_line
from pipeline.io.files import digest
from pipeline.lm.backend import Named, Vocabulary
from pipeline.lm.cache import CallCache

VERSION = 1  # raise it when a back end's vocabulary reads a model's files in another way
_FACTS = list(Vocabulary.__annotations__)
_SAVED_AT_ONCE = 1024  # answers


class RememberedVocabulary:
    """See `pipeline.lm.backend.Vocabulary`.

    Args:
        load: Loads the real vocabulary, at the first question that the cache cannot answer.
        identity: Names the model's files and the library that reads them, as a JSON value.
        cache: Where the answers are kept.
        unchanged: Whether the model's files are still those that `identity` names.
    """

    family: str
    encoder_decoder: bool
    size: int
    limit: int | None
    window: int | None
    template: str | None
    frames_chats: bool
    special: dict[str, int]
    added: dict[str, int]
    starts: Named
    ends: Named
    decoder_lead: Named

    def __init__(
        self,
        load: Callable[[], Vocabulary],
        identity: object,
        cache: CallCache,
        unchanged: Callable[[], bool],
    ) -> None:
        self._load, self._cache, self._unchanged = load, cache, unchanged
        self._identity = digest(["vocabulary", VERSION, identity])
        self._real: Vocabulary | None = None
        self._unsaved: dict[str, Any] = {}
        vars(self).update(self._answer(_FACTS, lambda real: {x: getattr(real, x) for x in _FACTS}))

    def __getattr__(self, name: str) -> Any:
        """Whatever more the back end's own vocabulary has."""
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._load(), name)

    def frame(self) -> tuple[list[int], list[int]]:
        before, after = self._answer(["frame"], lambda real: real.frame())
        return before, after

    def encode(self, text: str, *, controls: bool = True, label: bool = False) -> list[int]:
        question = ["encode", text, controls, label]
        return self._answer(
            question, lambda real: real.encode(text, controls=controls, label=label)
        )

    def decode(self, ids: Sequence[int]) -> str:
        return self._answer(["decode", list(map(int, ids))], lambda real: real.decode(ids))

    def pieces(self) -> list[str]:
        return self._answer(["pieces"], lambda real: real.pieces())

    def render(self, turns: list[dict[str, Any]], *, chat_template: str, **options: Any) -> str:
        def text_or_fault(real: Vocabulary) -> tuple[str, str | None]:
            try:
                return real.render(turns, chat_template=chat_template, **options), None
            except Exception as error:  # which conversations a template refuses is a fact too
                return "", first_line(error)

        text, fault = self._answer(["render", turns, chat_template, options], text_or_fault)
        if fault is not None:
            raise ValueError(fault)
        return text

    def save(self) -> None:
        """Store the new answers. They are cheap to get again, so a cache may refuse them."""
        unsaved, self._unsaved = self._unsaved, {}
        if unsaved and self._unchanged():
            with suppress(UserError):
                self._cache.put(unsaved)

    def _answer(self, question: object, ask: Callable[[Vocabulary], Any]) -> Any:
        key = digest([self._identity, question])
        if self._real is None:
            if known := self._cache.get([key]):
                return known[key]
            self._real = self._load()
        answer = self._unsaved[key] = ask(self._real)
        if len(self._unsaved) >= _SAVED_AT_ONCE:
            self.save()
        return answer
