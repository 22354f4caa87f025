"""Checking a conversation's messages, and writing them out for a model with no chat template."""

from collections.abc import Mapping, Sequence

from pipeline.errors import UserError
from pipeline.lm.spec import Question

Message = Mapping[str, str]  # a role and a content
Turn = tuple[str, str]  # a role and a content, as a pair

PLAIN_CUE = "\nAnswer:"  # what a model with no chat template answers after
ROLES = ("system", "user", "assistant")
_HINT = 'Give a string, or a list such as [{"role": "user", "content": "Name it."}].'


def checked_turns(message: str | Sequence[Message], system: str | None = None) -> list[Turn]:
    """The turns of a conversation that a model can answer.

    Args:
        message: What the user says, or messages that end with a user's.
        system: A system message to put first.
    """
    if isinstance(message, str):
        message = [{"role": "user", "content": message}]
    if not isinstance(message, Sequence):
        raise UserError(f"A prompt cannot be made of {message!r:.80}.", _HINT)
    if system is not None and not isinstance(system, str):
        raise UserError(f"The system message is {system!r:.80}.", "Give a string.")
    turns = [] if system is None else [("system", system)]
    for number, entry in enumerate(message, 1):
        role, content = _checked_turn(entry, number)
        if role == "system" and turns:
            raise UserError(
                f"Message {number} is a system message that does not begin the conversation.",
                "Give one system message at most: as the first message, or as `system`.",
            )
        turns.append((role, content))
    if not turns or turns[-1][0] != "user":
        raise UserError(
            "A conversation must end with a user's message.",
            "To open the model's answer, give a `prefill`.",
        )
    return turns


def _checked_turn(message: object, number: int) -> Turn:
    if not isinstance(message, Mapping) or set(message) != {"role", "content"}:
        raise UserError(
            f"Message {number} must have a role, a content and no more, and is {message!r:.80}.",
            _HINT,
        )
    role, content = message["role"], message["content"]
    if role not in ROLES:
        raise UserError(
            f"Message {number} has the role {role!r:.80}.", f"The roles are {', '.join(ROLES)}."
        )
    if not isinstance(content, str):
        raise UserError(f"The content of message {number} is {content!r:.80}.", "Give a string.")
    return role, content


def messages_of(question: Question) -> list[Message]:
    """A question's earlier turns and its text, as checked messages.

    Args:
        question: The question. Its images and its prefill are left out.
    """
    for turn in question.earlier:
        if not isinstance(turn, tuple | list) or len(turn) != 2:
            raise UserError(
                f"A question's earlier turn is {turn!r:.80}.", "Give (role, content) pairs."
            )
    turns = [*question.earlier, ("user", question.text)]
    messages: list[Message] = [{"role": role, "content": content} for role, content in turns]
    checked_turns(messages)
    return messages


def without_system_role(turns: Sequence[Turn]) -> list[Turn]:
    """The conversation with any system message moved to the head of the first user turn.

    Args:
        turns: As `checked_turns` gives them.
    """
    (role, system), *rest = turns
    if role != "system":
        return list(turns)
    if system:
        first_user = [role for role, _ in rest].index("user")
        _, content = rest[first_user]
        rest[first_user] = ("user", f"{system}\n\n{content}")
    return rest


def transcript(turns: Sequence[Turn]) -> str:
    """The conversation as plain text: a cue precedes each answer, and a blank line each question.

    Args:
        turns: As `checked_turns` gives them.
    """
    parts = [
        f"{PLAIN_CUE} {content}" if role == "assistant" else f"\n\n{content}"
        for role, content in without_system_role(turns)
    ]
    return "".join(parts).removeprefix("\n").removeprefix("\n")
