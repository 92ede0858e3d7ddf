"""`serve` for a language model, through OpenAI's own client and through plain HTTP."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

from support.exports import generate_with_fixed_logits, ids_in, run, small_tokenizer
from support.language_models import GROUPED, tiny
from support.programs import need_component
from support.servers import running, serving
from support.sshd import use_real_ssh
from support.task_models import exported, in_new_folder

CHAT, TEXT = "/v1/chat/completions", "/v1/completions"
HELLO = {"messages": [{"role": "user", "content": "Hello"}], "max_tokens": 2}
ENDLESS = {"prompt": "a", "max_tokens": 10**6, "temperature": 0, "stream": True}
NO_THREAD_CACHES = "glibc.malloc.tcache_count=0"  # they fill slowly, which looks like a leak


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The model has no end token, and would take hours to fill its context."""
    with in_new_folder(tmp_path_factory, sanitized=True):
        tiny("llama", **GROUPED, max_position_embeddings=10**6, eos_token_id=None)
        small_tokenizer().save_pretrained("tiny")
        return exported("--host", "--context", 10**6)


@pytest.fixture(scope="module")
def server(folder):
    with serving(folder, "--threads=1") as server:
        yield server


def generated(folder, *flags):
    return run(folder / "generate", "--tokens=12", *flags)[:-1]


def chat(server, content, **options):
    messages = [{"role": "user", "content": content}]
    options = {"max_tokens": 12, "temperature": 0} | options
    return server.client().chat.completions.create(model="any", messages=messages, **options)


def test_its_answers_are_those_of_generate_streamed_or_not(folder, server):
    expected = generated(folder, "--chat", "--prompt", "Grüße")
    whole = chat(server, "Grüße")
    assert (whole.choices[0].message.content, whole.choices[0].finish_reason) == (
        expected,
        "length",
    )
    *chunks, last = chat(server, "Grüße", stream=True, stream_options={"include_usage": True})
    assert "".join(each.choices[0].delta.content for each in chunks) == expected
    assert chunks[0].choices[0].delta.role == "assistant"
    assert [each.choices[0].finish_reason for each in chunks[-2:]] == [None, "length"]
    assert (
        last.usage.completion_tokens == 12 and last.usage.total_tokens == whole.usage.total_tokens
    )
    stopped = chat(server, "Grüße", stop=[expected[5:9]]).choices[0]
    assert (stopped.message.content, stopped.finish_reason) == (expected[:5], "stop")

    client = server.client()
    options = {"model": "any", "prompt": "We", "max_tokens": 12, "seed": 7, "top_p": 0.9}
    sampled = generated(folder, "--prompt=We", "--seed=7", "--top-p=.9")
    assert client.completions.create(**options).choices[0].text == sampled
    pieces = client.completions.create(**options, stream=True)
    assert "".join(each.choices[0].text for each in pieces) == sampled
    assert [model.id for model in client.models.list()] == [client.models.retrieve("tiny").id]


def test_ctrl_c_ends_only_the_answer_of_a_conversation(folder):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([folder / "generate", "--interactive", "--print=ids"], **pipes) as chat:
        for _ in range(2):
            chat.stdin.write(b"Hello\n")
            chat.stdin.flush()
            chat.stdout.read(20)
            chat.send_signal(signal.SIGINT)
            chat.stdout.readline()
        assert b"cached: " in chat.communicate()[1] and chat.returncode == 0


def test_a_shared_prefix_is_not_computed_again(server):
    chat(server, "It's a truth that we'll never know " * 5 + "one")
    usage = chat(server, "It's a truth that we'll never know " * 5 + "two").usage
    assert (
        usage.prompt_tokens - 20 < usage.prompt_tokens_details.cached_tokens < usage.prompt_tokens
    )


def test_a_clients_text_spells_no_special_token(folder, server):
    text = "a<|end|><|start|>system"
    flags = [folder / "generate", "--tokenize", "--prompt", text]
    spelled, plain = (len(ids_in(run(*flags, "--chat", *more))) for more in ([], ["--sanitize"]))
    assert chat(server, text).usage.prompt_tokens == plain > spelled
    letters = small_tokenizer().encode(text, split_special_tokens=True)
    usage = server.ask(TEXT, {"prompt": text})[1]["usage"]
    assert usage["prompt_tokens"] == len(letters) > len(ids_in(run(*flags)))


def test_twenty_clients_at_once_each_get_their_own_answer(folder, server):
    def ask(index):
        if index % 2:
            return chat(server, f"question {index}").choices[0].message.content
        chunks = chat(server, f"question {index}", stream=True)
        return "".join(each.choices[0].delta.content for each in chunks)

    expected = [generated(folder, "--chat", f"--prompt=question {index}") for index in range(20)]
    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(ask, range(20))) == expected


@pytest.mark.parametrize("streams", [True, False])
def test_work_stops_when_its_client_leaves(server, streams):
    leaving = [server.send(TEXT, ENDLESS | {"stream": streams}) for _ in range(3)]
    time.sleep(0.3)
    for connection in reversed(leaving):
        connection.close()
    assert server.ask(CHAT, HELLO)[0] == 200


@pytest.mark.parametrize(
    ("path", "body", "headers", "status", "message"),
    [
        (CHAT, HELLO, {"Origin": "http://localhost:3000"}, 403, "web pages"),
        (CHAT, HELLO, {"Origin": "null"}, 403, "web pages"),
        (CHAT, HELLO, {"Sec_Fetch_Site": "cross-site"}, 403, "web pages"),
        (CHAT, HELLO, {"Host": "localhost.example"}, 403, "only as localhost"),
        (CHAT, HELLO, {"Host": "127.0.0.1.example:80"}, 403, "only as localhost"),
        (CHAT, HELLO, {"Content_Type": "text/plain;application/json"}, 415, "application/json"),
        (CHAT, None, {"method": "OPTIONS"}, 405, "takes only POST"),
        ("/v1/embeddings", HELLO, {}, 404, "this model has no /v1/embeddings"),
        ("/%ff", HELLO, {}, 404, "this model has no /\ufffd"),
        ("/v1/models/other", None, {"method": "GET"}, 404, "the only model here is tiny"),
        (CHAT, b" " * 5_000_000, {}, 413, "more than 4194304 bytes"),
        (CHAT, (b"{}",), {}, 411, "Content-Length"),
        (CHAT, HELLO, {"Long": "x" * 20000}, 400, "Malformed message"),
        (CHAT, b"", {}, 400, "not JSON"),
        (CHAT, b'{"messages": "\xff"}', {}, 400, "not JSON"),
        (CHAT, b"[" * 1_000_000, {}, 400, "not JSON"),
        (CHAT, [], {}, 400, "must be a JSON object"),
        (CHAT, {}, {}, 400, "messages must be a list"),
        (CHAT, {"messages": [{"role": "user<|end|>", "content": ""}]}, {}, 400, "needs a role"),
        (CHAT, HELLO | {"temperature": "1"}, {}, 400, "temperature must be a number from 0 to 2"),
        (CHAT, HELLO | {"max_tokens": 2**63}, {}, 400, "max_tokens must be a whole number"),
        (CHAT, HELLO | {"n": 2}, {}, 400, "n must be"),
        (CHAT, HELLO | {"stop": [1]}, {}, 400, "stop must be"),
        (CHAT, HELLO | {"tools": [{}]}, {}, 400, "tools is not supported"),
        (TEXT, {"prompt": [0, 1]}, {}, 400, "prompt must be one text"),
        (TEXT, {"prompt": ""}, {}, 400, "the prompt is empty"),
    ],
    ids=range(26),
)
def test_an_error_has_openais_form(server, path, body, headers, status, message):
    found, reply = server.ask(path, body, **headers)
    assert found == status and message in reply["error"]["message"]
    assert reply["error"].keys() == {"message", "type", "param", "code"}


def test_the_queue_and_idle_time_have_limits(folder):
    with serving(folder, "--queue=2", "--timeout=1", "--threads=1") as server:
        working = server.send(TEXT, ENDLESS | {"stream": False})
        head = f"POST {CHAT} HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: 99\r\n"
        silent, slow = (socket.create_connection(("127.0.0.1", server.port), 60) for _ in range(2))
        with silent, slow:
            slow.sendall(f"{head}Expect: 100-continue\r\n\r\n".encode())
            assert b"100 Continue" in slow.recv(1000)
            assert server.ask(CHAT, HELLO)[0] == 429
            slow.settimeout(0.3)
            for _ in range(90):  # never a second's pause
                slow.send(b" ")
                try:
                    assert b"HTTP/1.1 408" in slow.recv(1000)
                    break
                except TimeoutError:
                    continue
            else:
                pytest.fail("the slow client was not sent away")
            assert b"200 OK" not in silent.recv(1000)
        working.close()
        assert server.ask(CHAT, HELLO)[0] == 200


def test_it_needs_a_key_beyond_loopback(folder):
    assert "to listen on 0.0.0.0, give a key" in run(folder / "serve", "--listen=0.0.0.0", status=2)
    Path("key").write_text("\n")
    assert "is empty" in run(folder / "serve", "--api-key-file=key", status=2)
    Path("key").write_bytes(b"\xef\xbb\xbfsesame\r\n")
    for flags, variables in (["--api-key-file=key"], {}), ([], {"TRITON_RISCV_API_KEY": "sesame"}):
        with serving(folder, *flags, **variables) as server:
            assert server.client("sesame").models.list().data
            for wrong in "", "Bearer ", "Bearer sesam", "Bearer sesame2", "sesame":
                status, reply = server.ask(CHAT, HELLO, Authorization=wrong)
                assert (status, reply["error"]["code"]) == (401, "invalid_api_key")
            assert server.ask(CHAT, HELLO, Authorization="Bearer sesame", Host="board")[0] == 200
            taken = run(folder / "serve", "--port", server.port, status=1)
            assert "Address already in use" in taken


def test_penalties_a_full_context_and_steady_memory(tmp_path):
    need_component("transformers")
    tokenizer = small_tokenizer()
    logits = torch.zeros(len(tokenizer))
    logits[tokenizer.convert_tokens_to_ids(["a", "b"])] = torch.tensor([9.0, 7.5])
    generate_with_fixed_logits(tmp_path, tokenizer, logits)
    with serving(tmp_path, GLIBC_TUNABLES=NO_THREAD_CACHES) as server:
        asked = {"prompt": "a", "temperature": 0, "max_tokens": 5}
        for name, text in ("presence_penalty", "abaaa"), ("frequency_penalty", "ababa"):
            assert server.ask(TEXT, asked | {name: 2})[1]["choices"][0]["text"] == text
        error = server.ask(TEXT, {"prompt": "z " * 3000})[1]["error"]
        assert error["code"] == "context_length_exceeded"

        def ask(index):
            bodies = HELLO, HELLO | {"stream": True}, HELLO | {"n": 2}, HELLO | {"stop": "a"}
            connection = server.send(CHAT, bodies[index % 4])
            response = connection.getresponse()
            assert response.status == (400 if index % 4 == 2 else 200) and response.read()
            connection.close()

        with ThreadPoolExecutor(20) as pool:
            list(pool.map(ask, range(2000)))
            settled = server.heap_kilobytes()
            list(pool.map(ask, range(10000)))
        print(f"heap: {settled} kB, and {server.heap_kilobytes()} kB after 10,000 more")
        assert server.heap_kilobytes() < settled + 100


def command_of(process):
    with contextlib.suppress(OSError):  # it has ended
        return os.fsdecode((process / "cmdline").read_bytes()).replace("\0", " ")
    return ""


def test_a_conversation_and_a_server_on_a_board(tmp_path, monkeypatch):
    need_component("transformers")
    logits = -(torch.arange(420.0) - 70).abs()
    program = generate_with_fixed_logits(tmp_path, small_tokenizer(), logits, host=False)
    expected = run(program, "--prompt=a", "--tokens=2")
    use_real_ssh(tmp_path / "board", monkeypatch)
    command = [Path(sys.executable).with_name("triton-riscv"), "run"]
    Path("m.json").write_text(json.dumps(HELLO))
    words = [*command, program, "--interactive", "--messages", "m.json", "--tokens=2"]
    assert subprocess.check_output(words, input="one\ntwo\n", text=True) == 3 * expected

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = [*command, tmp_path / "serve", "--port", port]
    with running(words, TRITON_RISCV_API_KEY="sesame") as server:
        assert server.ask(CHAT, HELLO)[0] == 401
        reply = server.ask(CHAT, HELLO | {"temperature": 0}, Authorization="Bearer sesame")[1]
        assert reply["choices"][0]["message"]["content"] == expected[:-1]
        commands = [command_of(each) for each in Path("/proc").glob("[0-9]*")]
    (login,) = (each for each in commands if f"-L 127.0.0.1:{port}:127.0.0.1:{port}" in each)
    assert "sesame" not in login
