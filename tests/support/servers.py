"""Runs an export's `serve` on a free port of loopback."""

import contextlib
import http.client
import json
import os
import re
import subprocess
from pathlib import Path

from support.exports import command_for
from support.programs import need_component


class Server:
    def __init__(self, process):
        self.process = process
        line = process.stdout.readline()
        found = re.search(r"listening on http://.*:(\d+)/v1", line)
        assert found, line
        self.port = int(found[1])

    def client(self, key="none"):
        need_component("program-test-tools")
        import openai

        address = f"http://127.0.0.1:{self.port}/v1"
        direct = openai.DefaultHttpxClient(trust_env=False)
        return openai.OpenAI(base_url=address, api_key=key, max_retries=0, http_client=direct)

    def send(self, path, body, method="POST", **headers):
        """Returns the connection."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        data = json.dumps(body).encode() if isinstance(body, dict | list) else body
        connection.request(method, path, data, {"Content-Type": "application/json"} | named)
        return connection

    def ask(self, *arguments, **headers):
        with contextlib.closing(self.send(*arguments, **headers)) as connection:
            response = connection.getresponse()
            return response.status, json.load(response)

    def heap_kilobytes(self):
        """Threads' stacks are left out, as each grows when it first takes a request."""
        mappings = Path(f"/proc/{self.process.pid}/smaps").read_text()
        return int(re.search(r"\[heap\].*?Rss:\s*(\d+)", mappings, re.DOTALL)[1])


@contextlib.contextmanager
def running(command, **variables):
    options = {"stdout": subprocess.PIPE, "text": True, "env": os.environ | variables}
    with subprocess.Popen([*map(str, command)], **options) as process:
        try:
            yield Server(process)
            assert process.poll() is None, "the server has ended"
        finally:
            process.terminate()


def serving(folder, *flags, **variables):
    return running([*command_for(Path(folder, "serve")), "--port=0", *flags], **variables)
