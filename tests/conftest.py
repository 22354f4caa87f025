import gc
import json
import os
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import torch
from hypothesis import settings
from transformers import T5Config, T5ForConditionalGeneration

from pipeline import load_model
from pipeline.__main__ import main
from tests.helpers import SMOL, T5, save_tiny, short_tokenizer, write_trial
from tests.lm.gguf_files import write_gguf
from tests.perspective.scenes_3d import save_tiny_vlm
from tests.relay import relaying
from tests.release.released import without_drawing

gc.freeze()  # what the imports made, which every collection would search again
gc.set_threshold(100_000)
os.environ |= {"DVC_NO_ANALYTICS": "1", "RAY_USAGE_STATS_ENABLED": "0"}
os.environ.pop("HYDRA_FULL_ERROR", None)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each new process compiles the code again
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# The files of release/ are never edited, so their tests are marked here. Those that are in
# neither set need an extra.
QUICK_IN_RELEASE = {
    "test_scores_have_not_moved",
    "test_later_stages_read_the_released_tables_and_pictures",
    "test_the_stages_options_and_defaults_are_kept",
    "test_one_setting_restores_the_released_defaults",
}
SLOW_IN_RELEASE = {
    "test_released_tables_are_reported_on_under_the_new_default_wording",
    "test_the_documented_overrides_are_accepted",
    "test_dvc_goes_on_in_a_project_of_the_released_init",
}
# Each worker takes whole files, so the longest start first and the workers finish together.
LONGEST_FILES = {
    "harness/test_dvc.py",
    "collect/test_browsers.py",
    "collect/test_live_browsers.py",
    "release/test_release.py",
    "harness/test_command.py",
    "perspective/test_study.py",
    "test_examples.py",
    "perspective/test_scenes.py",
    "reference/test_ladder_runs.py",
    "train/test_training.py",
}


@pytest.hookimpl(tryfirst=True)  # before -m selects by the marks
def pytest_collection_modifyitems(items):
    def file_of(item):
        return item.nodeid.partition("::")[0].removeprefix("tests/")

    for item in items:
        if file_of(item).startswith("release/") and item.originalname not in QUICK_IN_RELEASE:
            item.add_marker("slow" if item.originalname in SLOW_IN_RELEASE else "extra")
    items.sort(key=lambda item: file_of(item) not in LONGEST_FILES)


@pytest.fixture(scope="session")
def smol():
    return load_model(SMOL)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a tiny random Llama, with SmolLM2's commonest tokens and its chat template."""
    return save_tiny(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def tiny_t5(tmp_path_factory):
    """The folder of a tiny random T5, with flan-T5's commonest tokens."""
    folder, tokenizer = tmp_path_factory.mktemp("tiny-t5"), short_tokenizer(T5)
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 2, "num_heads": 4}
    torch.manual_seed(0)
    config = T5Config(vocab_size=len(tokenizer), decoder_start_token_id=0, **sizes)
    T5ForConditionalGeneration(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_vlm(tmp_path_factory):
    """The folder of a tiny random vision-language model, with SmolVLM's processor."""
    return save_tiny_vlm(tmp_path_factory.mktemp("tiny-vlm"), "idefics3")


@pytest.fixture(scope="session")
def gguf_f32(tmp_path_factory):
    path = write_gguf(SMOL, tmp_path_factory.mktemp("gguf") / "f32.gguf")
    yield path
    path.unlink()


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """Arguments for a run of seconds: two small scenes and two cases, in the plain wording."""
    folder = tmp_path_factory.mktemp("small")
    write_trial(
        folder / "scenes/a.xml",
        "large red chair left",
        "small red chair left",
        "large blue fan back",
    )
    write_trial(
        folder / "scenes/b.xml",
        "small grey desk front",
        "small green desk right",
        "large grey sofa front",
    )
    (folder / "cases.csv").write_text(
        "phenomenon,context,correct,wrong\n"
        'repair,"A: go north\nA: sorry, south\nB:",going south,going north\n'
        'anaphora,"A: I am in the attic\nB: where?\nA:",in the attic,in the cellar\n'
    )
    data = [f"corpus.path={folder / 'scenes'}", f"cases.path={folder / 'cases.csv'}"]
    fewer = ["utterances.beams={a:4,the:2}", "utterances.max_tokens=12", "sensitivity.repeats=1"]
    return [*data, *fewer, "conversations=none"]


@pytest.fixture
def mock():
    """Answers with the statuses and texts in `script`, and then with `ok`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            with lock:
                httpd.requests.append(
                    json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                )
                status, text = httpd.script.pop(0) if httpd.script else (200, "ok")
                httpd.active += 1
                httpd.most_active = max(httpd.most_active, httpd.active)
            time.sleep(0.03)
            with lock:
                httpd.active -= 1
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "10")
            self.end_headers()
            body = (
                {"choices": [{"message": {"content": text}}]}
                if status == 200
                else {"error": {"message": text}}
            )
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    lock = threading.Lock()
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.script, httpd.requests, httpd.active, httpd.most_active = [], [], 0, 0
        httpd.url = f"http://127.0.0.1:{httpd.server_port}/v1"
        threading.Thread(target=httpd.serve_forever, args=(0.02,), daemon=True).start()
        yield httpd
        httpd.shutdown()


@pytest.fixture
def unfused(monkeypatch):
    """Runs the Llama family through transformers, as on a GPU or with an adapter."""
    monkeypatch.setattr("pipeline.lm.fused.load.FAMILIES", set())


@pytest.fixture(params=["fused", "unfused"])
def either_pass(request):
    """Runs a test of a Llama once with each forward pass."""
    if request.param == "unfused":
        request.getfixturevalue("unfused")


@pytest.fixture
def no_drawing():
    """Leaves a report's figures empty, for a test that does not look at them."""
    with without_drawing():
        yield


@pytest.fixture
def no_pdfs(monkeypatch):
    """Draws a report's figures for the page alone, for a test that does not open their PDFs."""
    monkeypatch.setattr("pipeline.report.figures.Picture.files", lambda _: {})


@pytest.fixture
def relayed():
    """An environment in which DVC's stages run in this process."""
    with relaying() as environment:
        yield environment


@pytest.fixture
def pragmeter(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, in an empty folder, and returns all that it printed."""
    monkeypatch.chdir(tmp_path)
    # Hydra composes everything an extra time just to read `hydra.mode`, which the project never
    # sets. The tests that start a process, and those in release/, still go that way.
    monkeypatch.setattr("hydra._internal.hydra.Hydra.get_mode", lambda *_, **__: None)

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["pragmeter", *map(str, arguments)])
        message = ""
        if fails:
            with pytest.raises(SystemExit) as stopped:
                main()
            message = stopped.value.code
            assert message.startswith("Error: ")
        else:
            main()
        return "".join(capsys.readouterr()) + message

    return run
