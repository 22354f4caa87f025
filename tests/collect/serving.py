"""A real server in a process of its own, and scripts that play the part of a page."""

import http.client
import json
import os
import re
import secrets
import shlex
import signal
import subprocess
import sys
import time
from io import StringIO
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd

ROOT = Path(__file__).parents[2]
COPYCAT = [f"plugins={ROOT / 'examples/add_a_backend.py'}", "model=copycat"]  # has no weights
SCENES = "corpus.path=data/examples/animals.csv"


def eventually(condition, seconds=30):
    """What a function gives, as soon as that is true."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


def table(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


class Server:
    """`pragmeter serve` on a free port of loopback. It keeps that port when it starts again."""

    def __init__(self, folder, *arguments):
        self.folder, self.arguments, self.port = Path(folder), list(map(str, arguments)), 0
        self.log = self.folder / "server.log"

    def start(self):
        command = [sys.executable, "-m", "pipeline", "serve", *self.arguments]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, f"serve.port={self.port}"],
                cwd=self.folder,
                env=os.environ | {"PYTHONPATH": str(ROOT)},
                stdout=log,
                stderr=log,
            )
        eventually(lambda: "Ctrl-C" in self.printed or self.process.poll() is not None, 120)
        assert self.process.poll() is None, self.printed
        self.link, self.preview, self.researcher = re.findall(r"http://\S+", self.printed)
        self.link, self.port = self.link.partition("?")[0], urlsplit(self.link).port
        self.token = self.researcher.partition("=")[2]
        self.code = re.search(r"Completion code: +(\S+)", self.printed)[1]
        return self

    def stop(self, how=signal.SIGINT):
        if self.process.poll() is None:
            self.process.send_signal(how)
            self.process.wait(30)
        assert "Traceback" not in self.printed, self.printed

    def kill(self):
        self.stop(signal.SIGKILL)

    __enter__ = start

    def __exit__(self, *_):
        self.stop()

    @property
    def printed(self):
        return self.log.read_text()

    @property
    def report_command(self):
        """The arguments of the command that the server says will give the report."""
        return shlex.split(re.search(r"For the report, run:\n(.*)", self.printed)[1])[1:]

    def send(self, path, body=None, headers=()):
        """The status, text and headers of the reply. A body makes the request a POST."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        try:
            content = json.dumps(body) if isinstance(body, dict) else body
            connection.request("GET" if body is None else "POST", path, content, dict(headers))
            reply = connection.getresponse()
            return reply.status, reply.read().decode(errors="replace"), reply.headers
        finally:
            connection.close()

    def download(self, name):
        """A table as it stands now."""
        return table(StringIO(self.send(f"/researcher/{name}?token={self.token}")[1]))


class Page:
    """What a participant's page does. With `is_automated=False`, it passes for a person's."""

    def __init__(self, server, id=None, is_automated=True):
        self.server, self.key = server, secrets.token_hex(16)
        self.arrival = {"id": id, "is_automated": is_automated}
        self.received = []

    def send(self, path, body=None):
        status, text, _ = self.server.send(f"/api/{path}", body, {"Participant-Key": self.key})
        self.received.append(text)
        return status, json.loads(text) if text.startswith("{") else text

    def ask(self, path, body=None):
        status, self.state = self.send(path, body)
        assert status == 200, self.state
        return self.state

    def join(self):
        self.ask("join", self.arrival)
        return self

    def answer(self, **reply):
        """Answer the present trial. By default: the marked words, the first option or a corner."""
        return self.ask("answer", reply_to(self.state) | reply)

    def finish(self):
        while "position" in self.state:
            self.answer()
        return self

    def move(self, **move):
        return self.ask("move", {"id": secrets.token_hex(8), "move": move})


def reply_to(state):
    """A plain answer to a trial, which passes the built-in attention checks."""
    reply = {"position": state["position"], "seconds": 1.5}
    texts = [option.get("text") for option in state["options"]]
    if state["step"] == "write":
        marked = [option.get("text") for option in state["options"] if option["is_marked"]]
        return reply | {"text": next(filter(None, marked), "the one on the left")}
    if state["step"] == "click":
        return reply | {"point": [1, 1]}
    asked = re.search("“(.*)”", state["question"])
    return reply | {"option": texts.index(asked[1]) if asked else 0}
