"""The machine that `ssh://[USER@]HOST[:PORT]` names."""

import re
from typing import NamedTuple

# No part can begin like an option, or mean something to a shell that a ProxyCommand starts.
_URL = re.compile(
    r"(?i:ssh)://(?:(\w[\w.@+-]*)@)?(?:(\w[\w.+-]*)|\[([0-9a-fA-F.]*:[\w:.%-]+)\])(?::(\d{1,5}))?/?",
    re.ASCII,
)


class Destination(NamedTuple):
    user: str | None
    host: str
    port: int | None

    @classmethod
    def parse(cls, url: str) -> "Destination | None":
        match = _URL.fullmatch(url)
        if not match or not 0 < int(match[4] or 22) < 1 << 16:
            return None
        return cls(match[1], match[2] or match[3], int(match[4]) if match[4] else None)

    def __str__(self) -> str:
        return f"{self.user}@{self.host}" if self.user else self.host

    def ssh_arguments(self) -> list[str]:
        return [*(["-p", str(self.port)] if self.port else []), "--", str(self)]
