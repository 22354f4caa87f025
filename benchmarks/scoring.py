"""Score one scene's logic utterances with each tool: python -m benchmarks.scoring CORPUS [TOOL ...]"""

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
    return lambda: lm.score(WARM_UP, stop=stop), lambda: [
        score.logprob for score in lm.score(requests, stop=stop)
    ]


def lm_eval(requests):
    from lm_eval.models.huggingface import HFLM

    lm = HFLM(MODEL, batch_size=BATCH, dtype="float32", device="cpu")

    # Its text interface moves the template's last newline into the continuation, so it is given our tokens.
    def score(pairs):
        encoded = [(pair, lm.tok_encode(pair[0]), lm.tok_encode(pair[1])) for pair in pairs]
        return [logprob for logprob, _ in lm._loglikelihood_tokens(encoded, disable_tqdm=True)]

    return lambda: score(WARM_UP), lambda: score(requests)


def minicons(requests):
    from minicons.scorer import IncrementalLMScorer

    lm = IncrementalLMScorer(MODEL, "cpu", dtype=torch.float32)

    def score(pairs):
        batches = [
            list(map(list, zip(*pairs[at : at + BATCH], strict=True)))
            for at in range(0, len(pairs), BATCH)
        ]
        return [
            x
            for batch in batches
            for x in lm.conditional_score(*batch, "", reduction=lambda x: x.sum().item())
        ]

    return lambda: score(WARM_UP), lambda: score(requests)


def llama_cpp_python(requests, path):
    """One sequence at a time. Each prompt is evaluated once, after the part that it shares with the last."""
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
            llm.n_tokens = Llama.longest_token_prefix(
                llm.input_ids[: llm.n_tokens].tolist(), prompt
            )
            llm.eval((prompt + tail[:-1])[llm.n_tokens :])
            logprobs = Llama.logits_to_logprobs(llm.scores[len(prompt) - 1 : llm.n_tokens])
            results.append(float(logprobs[range(len(tail)), tail].sum()))
        return results

    return lambda: score(WARM_UP), lambda: score(requests)


def matrix_multiply(size=2048):
    a = torch.randn(size, size)
    return lambda: a @ a, lambda: [a @ a for _ in range(10)] and 10 * 2 * size**3


def profile(requests):
    """The tree's arithmetic in linear layers, and the share of its time in each kind of operation."""
    from transformers import AutoModelForCausalLM

    lm, plain = load_model(MODEL), AutoModelForCausalLM.from_pretrained(MODEL)
    splits = [lm.text.split(*pair) for pair in requests]
    prefixes = [[(p + t)[:n] for n in range(1, len(p + t))] for p, t in splits]
    nodes = len({prefix for its in prefixes for prefix in its})
    read = len(
        {
            prefix
            for its, (p, _) in zip(prefixes, splits, strict=True)
            for prefix in its[len(p) - 1 :]
        }
    )
    weights = sum(m.weight.numel() for m in plain.model.modules() if isinstance(m, torch.nn.Linear))
    print(f"{sum(len(p + t) for p, t in splits)} tokens laid flat; {nodes} nodes in the tree")
    lm.score(WARM_UP)
    with (
        torch.profiler.profile() as profiler,
        torch.profiler.record_function("Python and the rest"),
    ):
        lm.score(requests)
    times = {event.key: event.self_cpu_time_total for event in profiler.key_averages()}
    for name in sorted(times, key=times.get, reverse=True)[:5]:
        print(f"  {times[name] / sum(times.values()):4.0%}  {name}")
    return 2 * (nodes * weights + read * plain.lm_head.weight.numel())


def main(corpus, *chosen):
    from tests.gguf_files import write_gguf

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
                f"{name:<17} {seconds:7.2f} s  {memory:.2f} GB  {seconds / ours:5.1f}x  {gap:.1e} nats",
                flush=True,
            )
    seconds, _, flops = measure(matrix_multiply)
    print(
        f"Linear layers: {profile(requests) / ours / 1e9:.0f} GFLOP/s of {flops / seconds / 1e9:.0f} on this machine"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
