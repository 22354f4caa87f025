"""Ways in which log-probability code goes wrong, each against a plain forward pass."""

import re
import shutil

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedTokenizerFast

from pipeline import load_model
from pipeline.errors import UserError
from pipeline.lm import Compute, ModelSpec, Question, open_model
from tests.helpers import GPT2, SMOL, close, plain_logprobs, plain_model, plain_rows, save_tiny


@pytest.fixture(scope="module")
def gpt2():
    return load_model(GPT2)


@pytest.fixture(params=[SMOL, GPT2])
def named(request, smol, gpt2):
    return request.param, smol if request.param == SMOL else gpt2


@pytest.mark.parametrize(
    ("given_pair", "split"),
    [
        (("the red ch", "air"), ("the red ch", "air")),
        (("the desk", "top fan"), ("the desk", "top fan")),
        (("Pick the ", "red chair"), ("Pick the", " red chair")),
        (("Answer:\n\n", "red chair"), ("Answer:\n\n", "red chair")),
        (("Le", " café 🙂\n\nfin"), ("Le", " café 🙂\n\nfin")),
    ],
)
@pytest.mark.slow
def test_no_token_spans_the_join(named, given_pair, split):
    name, lm = named
    [score] = lm.score([given_pair])
    assert "".join(score.tokens) == split[1]
    assert score.token_logprobs == close(plain_logprobs(name, *split))
    assert score.logprob == close(sum(plain_logprobs(name, *split)))


@pytest.mark.slow
def test_no_space_is_added_after_a_chat_header(smol):
    prompt = smol.prompt("Name a thing.")
    [score] = smol.score([(prompt, "red chair")])
    assert prompt.endswith("Name a thing.<|im_end|>\n<|im_start|>assistant\n")
    assert score.tokens == ["red", " chair"]
    assert score.token_logprobs == close(plain_logprobs(SMOL, prompt, "red chair"))


@pytest.mark.slow
def test_a_model_with_no_template_answers_after_a_space(gpt2):
    assert gpt2.score([(gpt2.prompt("Name a thing."), "red chair")])[0].tokens == [" red", " chair"]


@pytest.fixture(scope="module")
def sentencepiece(tmp_path_factory):
    """A model whose tokenizer adds a start token and a space, as Llama 2's does.

    Its template adds a start token too.
    """
    vocabulary = {
        token: n for n, token in enumerate(["<s>", "</s>", "▁", "\n", ".", *"0abcdefghijklmnopqr"])
    }
    core = Tokenizer(models.BPE(vocabulary, []))
    core.pre_tokenizer, core.decoder = (
        kind.Metaspace(prepend_scheme="first") for kind in (pre_tokenizers, decoders)
    )
    core.post_processor = processors.TemplateProcessing(
        single="<s> $A", special_tokens=[("<s>", 0)]
    )
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=core, bos_token="<s>", eos_token="</s>")
    tokenizer.chat_template = "{{ bos_token }}{{ messages[0].content }}."
    return save_tiny(tmp_path_factory.mktemp("sentencepiece"), tokenizer=tokenizer), vocabulary


def test_there_is_exactly_one_start_token_and_no_added_space(sentencepiece):
    folder, ids = sentencepiece
    lm = load_model(folder)
    templated, bare = lm.score([(lm.prompt("a"), "bc"), ("a", " b")])
    assert templated.token_logprobs == close(
        plain_logprobs(folder, [0, ids["a"], ids["."]], [ids["b"], ids["c"]])
    )
    assert bare.token_logprobs == close(
        plain_logprobs(folder, [0, ids["▁"], ids["a"]], [ids["▁"], ids["b"]])
    )
    assert bare.tokens == [" ", "b"]


@pytest.mark.slow
def test_an_empty_prompt_is_the_start_token(named):
    name, lm = named
    score, nothing = lm.score([("", "red chair"), ("a", "")])
    assert score.token_logprobs == close(
        plain_logprobs(name, [plain_model(name)[0].bos_token_id], "red chair")
    )
    assert (len(score.tokens), nothing.tokens, nothing.logprob) == (2, [], 0)


@pytest.mark.slow
def test_a_one_token_prompt_with_nothing_to_score(smol):
    assert smol.score([("a", "")])[0].logprob == 0
    assert smol.score([]) == []


@pytest.mark.slow
def test_neighbours_do_not_change_a_score(named):
    name, lm = named
    prompt = f"Pick{plain_model(name)[0].eos_token} the"  # which is also the pad token
    pairs = [
        (prompt, " fan"),
        (prompt, " fan that stands beside the large, grey desk" * 3),
        ("Pick", " fan"),
    ]
    expected = close([sum(plain_logprobs(name, *pair)) for pair in pairs])
    assert [lm.score([pair])[0].logprob for pair in pairs] == expected
    assert [score.logprob for score in lm.score(pairs)] == expected
    assert [score.logprob for score in lm.score(pairs[::-1])][::-1] == expected


@torch.no_grad()
@pytest.mark.slow
def test_no_state_leaks_between_calls(smol):
    # After "one two", a plain pass in float32 is itself 8e-4 nats off.
    tokenizer = plain_model(SMOL)[0]
    exact = AutoModelForCausalLM.from_pretrained(SMOL, dtype=torch.float64)
    a, b = ("one two three", " four five"), ("one two red", " chair")
    for pair in [a, b, a, ("one two", " three"), ("one", " two")]:
        head, tail = map(tokenizer.encode, pair)
        rows = exact(torch.tensor([head + tail])).logits[0, len(head) - 1 :].log_softmax(-1)
        assert smol.score([pair])[0].token_logprobs == close(rows[range(len(tail)), tail].tolist())


@pytest.mark.slow
def test_half_precision_is_upcast_before_the_softmax():
    lm = load_model(SMOL, dtype="bfloat16")
    pairs = [
        ("Pick the", f" {word} walrus sofa")
        for word in "red blue green grey pink brown black white".split()
    ]
    scores = lm.score(pairs)
    values = torch.tensor([x for score in scores for x in score.token_logprobs])
    assert (values.bfloat16().float() != values).float().mean() > 0.9
    assert len({score.logprob for score in scores}) == len(pairs)
    assert [score.logprob for score in scores] == close(
        [sum(plain_logprobs(SMOL, *pair)) for pair in pairs], 0.6
    )


@pytest.mark.slow
def test_too_long_names_the_item_and_both_lengths(gpt2):
    with pytest.raises(UserError, match=r"Case 7 is 1200 tokens long.*at most 1024"):
        gpt2.score([("a", " b"), (" a" * 1199, " b")], names=["Case 6", "Case 7"])
    at_the_limit = (" a" * 1023, " b")
    assert gpt2.score([at_the_limit])[0].token_logprobs == close(
        plain_logprobs(GPT2, *at_the_limit)
    )


@pytest.mark.slow
def test_logits_are_computed_only_where_they_are_read(tmp_path, unfused):
    sizes = {"max_position_embeddings": 32768, "vocab_size": 152_064}
    lm = load_model(save_tiny(tmp_path, "qwen2", tokenizer=plain_model(SMOL)[0], **sizes))
    lm.score([("warm", " up")])
    shapes = []
    lm._runner.engine.backend.model.register_forward_hook(
        lambda _, __, out: shapes.append(out.logits.shape[1])
    )
    lm.score([(" a" * 1000, " red chair"), (" a" * 1000, " red fan")])
    assert shapes == [0, 0, 2]  # and in three passes, none of them over `pass_tokens`


@pytest.mark.slow
def test_the_stop_probability_sums_over_stop_marks(smol):
    tokenizer = plain_model(SMOL)[0]
    texts = [tokenizer.decode([token]) for token in range(len(tokenizer))]
    stops = [
        n
        for n, text in enumerate(texts)
        if set(re.split(r"\w", text)[0]) & set(".\n") or text == "<|im_end|>"
    ]
    [score] = smol.score([("Pick the", " red chair")], stop=True)
    expected = (
        plain_rows(SMOL, tokenizer.encode("Pick the red chair"))[-1, stops].logsumexp(0).item()
    )
    assert score.logprob_ended == close(
        sum(plain_logprobs(SMOL, "Pick the", " red chair")) + expected
    )


def test_the_cache_never_serves_another_model(tmp_path, tiny):
    def score(folder, **options):
        lm = load_model(folder, cache=tmp_path / "cache", **options)
        return lm.score([("a", " b")])[0].logprob, lm.calls.computed, "engine" in vars(lm._runner)

    other, mine = save_tiny(tmp_path / "other", seed=1), shutil.copytree(tiny, tmp_path / "mine")
    first = score(mine)[0]
    assert score(mine) == (first, 0, False)
    assert score(mine, dtype="bfloat16")[1] == 1
    assert score(other) == (close(sum(plain_logprobs(other, "a", " b"))), 1, True)
    third = save_tiny(tmp_path / "third", seed=2)
    shutil.copy2(third / "model.safetensors", mine)
    assert score(mine) == (close(sum(plain_logprobs(third, "a", " b"))), 1, True)


def test_random_requests_in_small_passes_match_plain_ones(tiny):
    lm = open_model(ModelSpec(name=str(tiny)), Compute(pass_tokens=5), None)
    phrases = st.lists(st.sampled_from([" a", " b", " c"]), min_size=1, max_size=7).map("".join)

    @settings(max_examples=30)
    @given(st.lists(st.tuples(phrases, phrases), min_size=1, max_size=8), st.booleans())
    def check(pairs, stop):
        for pair, score in zip(pairs, lm.score(pairs, stop=stop), strict=True):
            assert score.token_logprobs == close(plain_logprobs(tiny, *pair))

    check()


@pytest.mark.slow
def test_beam_search_is_algorithm_1_done_plainly(smol):
    prompt, width, steps = smol.prompt("Name a piece of furniture."), 4, 4
    tokenizer, stops = plain_model(SMOL)[0], list(smol.text.stops)
    beams = [(0.0, tokenizer.encode("a"), False)]
    for _ in range(steps):
        options = [beam for beam in beams if beam[2]]
        for logprob, tokens, _ in (beam for beam in beams if not beam[2]):
            row = plain_rows(SMOL, tokenizer.encode(prompt) + tokens)[-1]
            options.append((logprob + row[stops].logsumexp(0).item(), tokens, True))
            row[stops] = -torch.inf
            options += [
                (logprob + row[t].item(), [*tokens, t], False)
                for t in row.topk(width).indices.tolist()
            ]
        beams = sorted(options, reverse=True)[:width]
    [found] = smol.search([prompt], {"a": width}, steps)
    assert (
        found.texts == [tokenizer.decode(tokens) for _, tokens, finished in beams if finished] != []
    )
    assert found.unfinished == width - len(found.texts)


def test_strings_reached_by_two_tokenisations_are_merged(tmp_path):
    core = Tokenizer(
        models.BPE(
            {token: n for n, token in enumerate(["</s>", ".", "a", "b", "ab"])}, [("a", "b")]
        )
    )
    core.decoder = decoders.Fuse()
    lm = load_model(
        save_tiny(
            tmp_path, tokenizer=PreTrainedTokenizerFast(tokenizer_object=core, eos_token="</s>")
        )
    )
    # The beam is wide enough for every path, `ab` and `a` + `b` among them.
    [found] = lm.search(["b"], {"b": 100}, 3)
    pieces = ["", "a", "b", "ab"]
    assert sorted(found.texts) == sorted(
        {f"b{first}{second}" for first in pieces for second in pieces}
    )
    assert found.unfinished == 3**3


@pytest.mark.slow
def test_generation_is_greedy_at_zero_and_seeded_above(smol):
    tokenizer, model = plain_model(SMOL)
    ids = tokenizer(smol.prompt("Name a colour."), return_tensors="pt")
    greedy = model.generate(**ids, do_sample=False, max_new_tokens=6)[0, ids.input_ids.shape[1] :]
    assert smol.generate([Question("Name a colour.")], 6) == [
        tokenizer.decode(greedy, skip_special_tokens=True).strip()
    ]
    samples = smol.generate([Question("Name a colour.", seed) for seed in range(6)], 6, 1.0)
    assert len(set(samples)) > 1
    assert smol.generate([Question("Name a colour.", 3)], 6, 1.0) == [samples[3]]


def test_a_model_without_its_output_layer_is_refused(tmp_path, tiny):
    plain_model(tiny)[1].model.save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(tiny).save_pretrained(tmp_path)
    with pytest.raises(UserError, match="lm_head"):
        load_model(tmp_path).score([("a", " b")])
