import pytest
from tokenizers import processors
from transformers import AutoTokenizer

from pipeline import load_model
from pipeline.errors import UserError
from pipeline.lm import Compute, ModelSpec, open_model
from pipeline.reference.corpora.corpus import read_corpus
from pipeline.reference.scenes import logic_utterances
from pipeline.reference.speaking.games import games_of
from tests.helpers import (
    FURNITURE,
    PROMPTS,
    ROOT,
    SMOL,
    close,
    plain_logprobs,
    plain_model,
    save_tiny,
)
from tests.lm.gguf_files import write_gguf

pytestmark = pytest.mark.extra

DRIFT = 0.05


@pytest.fixture(scope="module")
def llama(gguf_f32):
    return load_model(gguf_f32)


@pytest.mark.full
def test_a_scenes_logic_utterances_match_transformers(llama, smol):
    scene = read_corpus(ROOT / "data/scenes", FURNITURE).scenes[0]
    messages = [game.message(PROMPTS) for game in games_of([scene], ["plain"], 1, 0)]
    assert llama.prompt(messages[0]) == smol.prompt(messages[0])
    pairs = [
        (smol.prompt(m), text)
        for m in messages
        for text in logic_utterances(scene.things, FURNITURE)
    ]
    assert [s.logprob for s in llama.score(pairs)] == close(
        [s.logprob for s in smol.score(pairs)], DRIFT
    )


def test_nothing_is_shifted_by_one_and_no_state_leaks(llama):
    a, b = ("one two three", " four"), ("one two red", " chair, café 🙂")
    for pair in [a, b, a, ("one two", " three four"), ("the red ch", "air")]:
        [score] = llama.score([pair])
        expected = plain_model(SMOL)[0](list(pair)).input_ids
        assert [list(ids) for ids in llama.text.split(*pair)] == expected
        assert score.token_logprobs == close(plain_logprobs(SMOL, *pair), DRIFT)
        assert "".join(score.tokens) == pair[1]


def test_beam_search_matches_transformers(llama, smol):
    arguments = [smol.prompt("Name a piece of furniture.")], {"a": 4, "the": 2}, 5
    assert llama.search(*arguments) == smol.search(*arguments)


def test_buffers_are_sized_from_the_work(llama):
    llama.close()
    llama.score([("Pick the", " red chair")])
    assert llama._runner.engine.backend._context.cells == 1024  # the model's context is 8192


def test_many_leaves_long_prompts_and_one_start_token(tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(SMOL)  # its template begins with the start token
    special = [(tokenizer.bos_token, tokenizer.bos_token_id)]
    tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing(
        f"{special[0][0]} $A", special_tokens=special
    )
    folder = save_tiny(tmp_path / "model", tokenizer=tokenizer)
    lm = open_model(
        ModelSpec(backend="llama.cpp", path=str(write_gguf(folder, tmp_path / "m.gguf"))),
        Compute(),
        None,
    )
    assert lm.text.vocabulary.adds_start
    words = [
        f" {word} one" for word in sorted(tokenizer.vocab) if word.isalpha() and word.isascii()
    ][::60][:300]
    for prompt in (lm.prompt("Hello"), lm.prompt("a b " * 700)):
        for word, score in list(
            zip(words, lm.score([(prompt, word) for word in words]), strict=True)
        )[::60]:
            assert score.token_logprobs == close(plain_logprobs(folder, prompt, word), DRIFT)
    assert lm.score([("one", " two")])[0].token_logprobs == close(
        plain_logprobs(folder, "<|im_start|>one", " two"), DRIFT
    )


@pytest.mark.full
def test_a_quantised_file_drifts_a_little(tmp_path):
    path = write_gguf(SMOL, tmp_path / "q8.gguf", quantise=True)
    [score] = load_model(path).score([("one two three", " four five")])
    path.unlink()
    assert score.token_logprobs == close(plain_logprobs(SMOL, "one two three", " four five"), 0.5)


def test_a_file_that_is_no_model(tmp_path):
    (tmp_path / "broken.gguf").write_text("not a model")
    with pytest.raises(UserError, match=r"cannot load .*broken\.gguf"):
        load_model(tmp_path / "broken.gguf").score([("a", " b")])
