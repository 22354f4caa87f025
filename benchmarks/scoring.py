"""Score one scene's logic utterances with each tool.

python -m benchmarks.scoring CORPUS [TOOL ...]
"""

import asyncio
import sys
import tempfile
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
import torch

from benchmarks.common import MODEL, apart, measure, scene_requests, warm_up
from pipeline import load_model
from pipeline.lm.fused.linear import Linear

WARM_UP = [("Pick the", " red chair")]
BATCH = 8
GENLM_BATCH = 20


def tree(requests, name=MODEL, stop=False):
    lm = load_model(name)

    def score():
        return [result.logprob for result in lm.score(requests, stop=stop)]

    return lambda: warm_up(lm._runner.engine), score


def lm_eval(requests):
    from lm_eval.models.huggingface import HFLM

    lm = HFLM(MODEL, batch_size=BATCH, dtype="float32", device="cpu")

    # lm-eval's text interface moves the template's last newline into the continuation, so the
    # model is given our tokens instead.
    def score(pairs):
        encoded = [(pair, lm.tok_encode(pair[0]), lm.tok_encode(pair[1])) for pair in pairs]
        return [logprob for logprob, _ in lm._loglikelihood_tokens(encoded, disable_tqdm=True)]

    return lambda: score(WARM_UP), lambda: score(requests)


def minicons(requests):
    from minicons.scorer import IncrementalLMScorer

    lm = IncrementalLMScorer(MODEL, "cpu", dtype=torch.float32)

    def score(pairs):
        logprobs = []
        for at in range(0, len(pairs), BATCH):
            prompts, utterances = map(list, zip(*pairs[at : at + BATCH], strict=True))
            logprobs += lm.conditional_score(
                prompts, utterances, "", reduction=lambda tokens: tokens.sum().item()
            )
        return logprobs

    return lambda: score(WARM_UP), lambda: score(requests)


def genlm(requests, batch=GENLM_BATCH):
    """Each game's prompt is cached, and its tree of utterances is then sent a level at a time."""
    from genlm.backend.llm import AsyncTransformer

    options = {"torch_dtype": torch.float32, "device_map": "cpu"}
    lm = AsyncTransformer.from_name(MODEL, hf_opts=options, batch_size=batch, timeout=0.001)
    encode = partial(lm.tokenizer.encode, add_special_tokens=False)

    async def score_game(prompt, tails):
        lm.clear_cache()
        lm.cache_kv(prompt)
        after = {}
        for depth in range(max(map(len, tails))):
            level = sorted({tuple(tail[:depth]) for tail in tails if len(tail) > depth})
            asked = [lm.next_token_logprobs([*prompt, *node]) for node in level]
            after.update(zip(level, await asyncio.gather(*asked), strict=True))
        return [sum(after[tuple(x[:n])][x[n]].item() for n in range(len(x))) for x in tails]

    def score(pairs):
        logprobs = []
        for prompt, game in groupby(pairs, key=lambda pair: pair[0]):
            tails = [encode(text) for _, text in game]
            logprobs += asyncio.run(score_game(encode(prompt), tails))
        return logprobs

    return lambda: score(WARM_UP), lambda: score(requests)


def llama_cpp_python(requests, path):
    """Scores one sequence at a time.

    Each prompt is evaluated once, from the end of the part that it shares with the last prompt.
    """
    from llama_cpp import Llama

    threads = torch.get_num_threads()
    llm = Llama(
        str(path),
        n_ctx=512,
        logits_all=True,
        n_threads=threads,
        n_threads_batch=threads,
        verbose=False,
    )

    def score(pairs):
        results = []
        for pair in pairs:
            prompt, tail = (
                llm.tokenize(text.encode(), add_bos=False, special=True) for text in pair
            )
            evaluated = llm.input_ids[: llm.n_tokens].tolist()
            llm.n_tokens = Llama.longest_token_prefix(evaluated, prompt)
            llm.eval((prompt + tail[:-1])[llm.n_tokens :])
            logprobs = Llama.logits_to_logprobs(llm.scores[len(prompt) - 1 : llm.n_tokens])
            results.append(float(logprobs[range(len(tail)), tail].sum()))
        return results

    return lambda: score(WARM_UP), lambda: score(requests)


def matrix_multiply(size=2048):
    """The contender that shows the machine's own speed. Its work returns a count of operations."""
    rows, layer = torch.randn(384, size), Linear(torch.randn(size, size))

    def work():
        for _ in range(100):
            layer(rows)
        return 100 * 2 * len(rows) * size**2

    return lambda: layer(rows), work


def profile(requests):
    """Print where the tree's time goes, and return the number of operations in linear layers."""
    from transformers import AutoModelForCausalLM

    lm = load_model(MODEL)
    plain = AutoModelForCausalLM.from_pretrained(MODEL)
    flat_tokens = 0
    nodes, scored_nodes = set(), set()  # a node of the tree is a prefix of some request
    for pair in requests:
        prompt, response = lm.text.split(*pair)
        tokens = prompt + response
        prefixes = [tokens[:n] for n in range(1, len(tokens))]
        flat_tokens += len(tokens)
        nodes.update(prefixes)
        scored_nodes.update(prefixes[len(prompt) - 1 :])
    layers = [module for module in plain.model.modules() if isinstance(module, torch.nn.Linear)]
    weights = sum(layer.weight.numel() for layer in layers)
    print(f"{flat_tokens} tokens laid flat; {len(nodes)} nodes in the tree")
    lm.score(requests)
    warm_up(lm._runner.engine)
    with (
        torch.profiler.profile() as profiler,
        torch.profiler.record_function("Python and the rest"),
    ):
        lm.score(requests)
    times = {event.key: event.self_cpu_time_total for event in profiler.key_averages()}
    for name in sorted(times, key=times.get, reverse=True)[:5]:
        print(f"  {times[name] / sum(times.values()):4.0%}  {name}")
    return 2 * (len(nodes) * weights + len(scored_nodes) * plain.lm_head.weight.numel())


def main(corpus, *chosen):
    from tests.lm.gguf_files import write_gguf

    requests = scene_requests(corpus)
    with tempfile.TemporaryDirectory() as folder:
        f32, q8 = Path(folder, "f32.gguf"), Path(folder, "q8.gguf")
        for path in (f32, q8) if not chosen or "llama" in "".join(chosen) else ():
            apart(write_gguf, MODEL, path, path == q8)
        contenders = {
            "tree-with-stop": (tree, MODEL, True),
            "lm-eval": (lm_eval,),
            "genlm-backend": (genlm,),
            "minicons": (minicons,),
            "llama-tree": (tree, f32),
            "llama-tree-q8": (tree, q8),
            "llama-cpp-python": (llama_cpp_python, f32),
        }
        print(f"{len(requests)} requests, {torch.get_num_threads()} threads")
        ours, memory, expected = measure(tree, requests)
        print(f"{'tree':<17} {ours:7.2f} s  {memory:.2f} GB", flush=True)
        for name in chosen or contenders:
            contender, *arguments = contenders[name]
            seconds, memory, scores = measure(contender, requests, *arguments)
            gap = np.abs(np.subtract(scores, expected)).max()
            print(
                f"{name:<17} {seconds:7.2f} s  {memory:.2f} GB  "
                f"{seconds / ours:5.1f}x  {gap:.1e} nats",
                flush=True,
            )
    seconds, _, flops = measure(matrix_multiply)
    reached = profile(requests) / ours / 1e9
    print(f"Linear layers: {reached:.0f} GFLOP/s of {flops / seconds / 1e9:.0f} on this machine")


if __name__ == "__main__":
    main(*sys.argv[1:])
