"""Beam search on the tree and with transformers' generate: python -m benchmarks.beams CORPUS

Neither may stop early, so both do the same work, and must end with the same beams.
"""

import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.common import MODEL, measure, scene_requests, warm_up
from pipeline import load_model
from pipeline.lm.engine import Engine
from pipeline.lm.spec import Compute

WIDTH = 60
STEPS = 16  # the pipeline's default length cap


def tree(ids):
    """The contender that searches on pragmeter's token tree."""
    engine = Engine(load_model(MODEL).source.backend(Compute(device="cpu")), Compute().pass_tokens)

    def search():
        return {tokens for tokens, _ in engine.search(tuple(ids), [((), WIDTH)], (), STEPS)}

    return lambda: warm_up(engine), search


def generate(ids):
    """The contender that searches with transformers."""
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    model.generation_config.eos_token_id = None

    def search(prompt, steps):
        options = {
            "num_beams": WIDTH,
            "num_return_sequences": WIDTH,
            "length_penalty": 0.0,
            "max_new_tokens": steps,
        }
        inputs = torch.tensor([prompt])
        beams = model.generate(
            inputs, attention_mask=torch.ones_like(inputs), do_sample=False, **options
        )
        return {tuple(beam[len(prompt) :]) for beam in beams.tolist()}

    return lambda: search([100, 101], 2), lambda: search(ids, STEPS)


def main(corpus):
    first_prompt, _ = scene_requests(corpus)[0]
    ids = AutoTokenizer.from_pretrained(MODEL).encode(first_prompt + "a")
    ours, our_memory, our_beams = measure(tree, ids)
    theirs, their_memory, their_beams = measure(generate, ids)
    shared = len(our_beams & their_beams)
    print(f"Width {WIDTH}, {STEPS} steps, after {len(ids)} tokens; {shared} beams are the same")
    print(f"tree     {ours:6.2f} s  {our_memory:.2f} GB")
    print(f"generate {theirs:6.2f} s  {their_memory:.2f} GB  {theirs / ours:.1f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
