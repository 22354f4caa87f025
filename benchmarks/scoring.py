"""Score one scene's logic utterances with each tool.

python -m benchmarks.scoring CORPUS [TOOL ...]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch

from benchmarks.common import MODEL, apart, measure, scene_requests
from pipeline import load_model

WARM_UP = [("Pick the", " red chair")]
BATCH = 8


def tree(requests, name=MODEL, stop=False):
    lm = load_model(name)

    def score(pairs):
        return [result.logprob for result in lm.score(pairs, stop=stop)]

    return lambda: score(WARM_UP), lambda: score(requests)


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
    matrix = torch.randn(size, size)

    def work():
        products = [matrix @ matrix for _ in range(10)]
        return len(products) * 2 * size**3

    return lambda: matrix @ matrix, work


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
    lm.score(WARM_UP)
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
        for path in (f32, q8):
            apart(write_gguf, MODEL, path, path == q8)
        contenders = {
            "tree-with-stop": (tree, MODEL, True),
            "lm-eval": (lm_eval,),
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
