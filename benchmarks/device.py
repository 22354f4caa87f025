"""The scorer on a GPU, beside the CPU: python -m benchmarks.device [FOLDER]

The model has the shape and the tokenizer of SmolLM2-135M, or of the one in FOLDER, and random
weights. So this runs on a machine that cannot download weights.
"""

import sys
import tempfile
import time
from statistics import median

import numpy as np
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from benchmarks.common import MODEL, REPEATS, scene_requests, warm_up
from pipeline.lm import Compute, ModelSpec, open_model

# A device, a dtype and the tokens in a pass. The others are compared with the first.
SETUPS = [
    ("cpu", "float32", 384),
    ("cuda", "float32", 384),
    ("cuda", "float32", 4096),
    ("cuda", "bfloat16", 4096),
]


def save_random_model(like, folder):
    torch.manual_seed(0)
    config = AutoConfig.from_pretrained(like)
    AutoModelForCausalLM.from_config(config, dtype=torch.float32).save_pretrained(folder)
    AutoTokenizer.from_pretrained(like).save_pretrained(folder)


def timed(lm, work):
    """The median seconds of some work, and its result. No repeat can reuse the one before."""
    seconds = []
    for _ in range(REPEATS):
        warm_up(lm._runner.engine)
        started = time.perf_counter()
        result = work(lm)
        seconds.append(time.perf_counter() - started)
    return median(seconds), result


def main(like=MODEL):
    with tempfile.TemporaryDirectory() as folder:
        save_random_model(like, folder)
        requests = scene_requests("data/scenes", folder)
        gpu = torch.cuda.get_device_name()
        print(f"{len(requests)} requests; {gpu}; torch {torch.__version__}")
        on_the_cpu = None
        for device, dtype, pass_tokens in SETUPS:
            compute = Compute(device=device, pass_tokens=pass_tokens)
            lm = open_model(ModelSpec(name=folder, dtype=dtype), compute, None)
            scoring, scores = timed(lm, lambda lm: lm.score(requests))
            logprobs = np.array([score.logprob for score in scores])
            if on_the_cpu is None:
                on_the_cpu = logprobs
            print(
                f"{device}, {dtype}, {pass_tokens} tokens a pass: scoring {scoring:.2f} s, "
                f"largest gap {abs(logprobs - on_the_cpu).max():.2g} nats"
            )
            lm.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
