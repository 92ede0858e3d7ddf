"""The C of tokenisers and chat templates under the sanitisers, with many of each in one program.

A finding or a leak fails the test. Requests and answers are 32-bit numbers, sent through pipes.
"""

import struct
import subprocess
from array import array
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from support.sanitizers import RUNTIME, build_sanitized
from triton_riscv.export.c_libraries import include_flags

Job = IntEnum(
    "Job", "TOKENIZE RENDER TOKENIZE_CHAT SANITIZE_CHAT DECODE_UTF8 TOKENIZE_PLAIN WRITE", start=0
)
Status = IntEnum("Status", "OK REJECTED FAILED UNSUPPORTED TOO_LARGE", start=0)


@dataclass
class Request:
    job: Job
    messages: list
    tokenizer: int = 0
    chat: int = 0
    add_generation_prompt: bool = True
    now: int = 0
    failing_allocation: int = 0  # counted from 1

    def numbers(self):
        yield from (self.job, self.tokenizer, self.chat, self.failing_allocation)
        yield from (self.add_generation_prompt, self.now, len(self.messages))
        for message in self.messages:
            for text in message["role"], message["content"]:
                yield len(text)
                yield from map(ord, text)


@dataclass
class Answer:
    status: int
    numbers: list
    error: str

    @property
    def text(self):
        return "".join(map(chr, self.numbers))


def said(content, role="user"):
    return [{"role": role, "content": content}]


class TextDriver:
    """A chat is a tokeniser's, or else the source of a template that has only `eos_token`."""

    def __init__(self, folder, tokenizers=(), chats=()):
        from triton_riscv.export.tokenizer import chat
        from triton_riscv.export.tokenizer.pipeline import c_tokenizer
        from triton_riscv.export.tokenizer.tables import Tables

        tables = Tables()

        def c_chat(each):
            if not isinstance(each, str):
                return chat.c_chat(each, tables)
            template = chat.c_template(each, {"eos_token": "<|end|>"}, tables)
            return f"&(const struct chat){{.template = {template}}}"

        c_tokenizers = "".join(f"{c_tokenizer(each, tables)}, " for each in tokenizers)
        c_chats = "".join(f"{c_chat(each)}, " for each in chats)
        for name, content in tables.files.items():
            (folder / name).write_bytes(content)
        (folder / "tables.c").write_text(
            f'#include "llm/chat.h"\n{tables.declarations()}'
            f"const struct tokenizer *const tokenizers[] = {{{c_tokenizers}0}};\n"
            f"const struct chat *const chats[] = {{{c_chats}0}};\n"
        )
        sources = [*RUNTIME.glob("text/**/*.c"), RUNTIME / "llm/chat.c"]
        sources += [RUNTIME / "llm/text_stream.c", RUNTIME / "libraries/utf8proc.c"]
        sources += [folder / "tables.c", Path(__file__).with_suffix(".c")]
        flags = ["-O0", f"-I{folder}", *include_flags(), "-Wl,--wrap=calloc,--wrap=realloc"]
        self.program = build_sanitized(folder / "driver", sources, flags)

    def ask(self, requests):
        numbers = array("I", (number for request in requests for number in request.numbers()))
        done = subprocess.run([self.program], input=numbers.tobytes(), capture_output=True)
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        answers, at = [], 0
        for _ in requests:
            status, count, length = struct.unpack_from("3I", done.stdout, at)
            found = list(struct.unpack_from(f"{count}I", done.stdout, at + 12))
            at += 12 + 4 * count + length
            answers.append(Answer(status, found, done.stdout[at - length : at].decode()))
        return answers
