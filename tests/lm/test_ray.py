"""Ray, on loopback only."""

import os
import subprocess
import sys

import pandas as pd
import pytest

pytestmark = pytest.mark.extra

# Two nodes. In the second round, the worker node is killed as the first batch comes back.
CLUSTER = """
import sys
import numpy as np, ray
from ray.cluster_utils import Cluster
from pipeline.lm import Compute, ModelSpec, open_model

cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 1, "include_dashboard": False})
try:
    worker = cluster.add_node(num_cpus=1)
    assert cluster.address.startswith("127.0.0.1:")
    spec = ModelSpec(name=sys.argv[1])
    spread = open_model(spec, Compute(workers=2, ray_address=cluster.address, pass_tokens=60), None)
    alone = open_model(spec, Compute(), None)

    def compare(word):
        prompts = [f"{word} {n} " * 10 + "is" for n in range(150)]
        pairs = [(prompt, f" {colour} chair") for prompt in prompts for colour in ("red", "blue")]
        scores = [[score.logprob for score in lm.score(pairs)] for lm in (spread, alone)]
        return np.abs(np.subtract(*scores)).max()

    def nodes():
        where = lambda _: ray.get_runtime_context().get_node_id()
        actors = spread._runner.actors
        return len(set(ray.get([actor.__ray_call__.remote(where) for actor in actors])))

    def kill_the_worker(_):
        if cluster.worker_nodes:
            cluster.remove_node(worker, allow_graceful=False)

    print("RESULT", compare("one"), nodes())
    spread.calls.cache.put = kill_the_worker
    print("RESULT", compare("two"), nodes())
finally:
    ray.shutdown()
    cluster.shutdown()
"""


@pytest.mark.full
def test_two_nodes_give_the_single_process_scores_even_if_one_is_killed(tmp_path, tiny):
    # These keep Ray from asking cloud metadata addresses, and from reporting that statistics
    # are off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    offline = {
        "HOME": str(tmp_path),
        "RAY_USAGE_STATS_REPORT_URL": "none",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    command = [sys.executable, "-c", CLUSTER, tiny]
    done = subprocess.run(
        command, env=os.environ | offline, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr[-3000:]
    results = [line.split()[1:] for line in done.stdout.splitlines() if line.startswith("RESULT")]
    assert [nodes for _, nodes in results] == ["2", "1"]
    assert all(float(gap) < 1e-3 for gap, _ in results)


def test_one_setting_starts_workers_on_this_machine(pragmeter, tiny, small):
    arguments = [
        *small,
        "model=hf",
        f"model.name={tiny}",
        "stages=[parse,utterances,score_llm]",
        "cache.dir=null",
    ]
    pragmeter(*arguments, "out=alone")
    subprocess.run(
        [sys.executable, "-m", "pipeline", *arguments, "out=spread", "compute.workers=2"],
        check=True,
        timeout=300,
    )
    pd.testing.assert_frame_equal(
        *(pd.read_parquet(f"{out}/llm_scores.parquet") for out in ("alone", "spread")), atol=1e-3
    )
