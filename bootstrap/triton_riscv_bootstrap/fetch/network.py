"""HTTP with the manners of a good client: retries, back-off, Retry-After and a stall limit."""

import email.utils
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import urlsplit

import requests
import urllib3

from triton_riscv_bootstrap.errors import BootstrapError, redact
from triton_riscv_bootstrap.fetch import addresses, pip_settings
from triton_riscv_bootstrap.report import Reporter

T = TypeVar("T")

_ATTEMPTS = 4
_FIRST_PAUSE = 0.25
_LONGEST_RETRY_AFTER = 120
_NOT_FOUND = {404, 410}
_TRANSIENT = {408, 425, 429, 500, 502, 503, 504}


class Unavailable(Exception):
    """One source cannot give the file; another may."""


class Absent(Unavailable):
    """The source answers, and says that it has no such file."""


class Retry(Unavailable):
    def __init__(self, cause: str, *, after: float = 0, attempts: int = 1) -> None:
        super().__init__(cause)
        self.after = after
        self.attempts = attempts  # how many of the source's attempts this one uses up


@dataclass(frozen=True)
class Page:
    address: str  # after any redirects, so relative links start here
    content: bytes


def every_source_failed(what: str, registry: str, failures: list[str]) -> BootstrapError:
    details = "".join(f"\n  {failure}" for failure in failures) or " no address is configured"
    variable = addresses.mirror_variable(registry)
    hint = f"Check the network, or name a mirror in {variable}."
    if any("mismatch" in failure for failure in failures):
        hint = (
            "The file was discarded. If it was changed on purpose, update its pin and run "
            f"`triton-riscv lock`; else name another source in {variable}."
        )
    elif any("web page" in failure for failure in failures):
        hint = f"The server may want a login: check the address, or name a mirror in {variable}."
    return BootstrapError(redact(f"cannot get {what}:{details}"), hint)


class Network:
    def __init__(self, reporter: Reporter, *, offline: bool = False) -> None:
        self.reporter = reporter
        self.offline = offline

    @property
    def stall_seconds(self) -> float:
        setting = os.environ.get("TRITON_RISCV_TIMEOUT")
        if not setting:
            return max(30, pip_settings.read().timeout)
        if not setting.replace(".", "", 1).isdecimal() or not float(setting):
            raise BootstrapError(
                f"TRITON_RISCV_TIMEOUT is {setting!r}", "Set it to a positive number of seconds."
            )
        return float(setting)

    def retrying(self, address: str, attempt: Callable[[], T]) -> T:
        used = 0
        while True:
            try:
                return attempt()
            except Retry as failure:
                used += failure.attempts
                if used >= _ATTEMPTS or failure.after > _LONGEST_RETRY_AFTER:
                    raise
                pause = max(failure.after, _FIRST_PAUSE * 2**used if used else 0)
                line = f"{address}: {failure}; trying again in {pause:g} s"
                (self.reporter.say if pause > 2 else self.reporter.log)(line)
                self.reporter.sleep(pause)

    @contextmanager
    def open(self, address: str, headers: dict[str, str]) -> Iterator[requests.Response]:
        """One attempt. Failures, also while the body is read, become Retry or Unavailable."""
        if self.offline:
            raise Unavailable("not tried, as --offline is given")
        pip = pip_settings.read()
        try:
            with requests.get(
                address,
                headers=headers,
                stream=True,
                timeout=self.stall_seconds,
                verify=pip.certificates or os.environ.get("SSL_CERT_FILE") or True,
                proxies={"all": pip.proxy} if pip.proxy else None,
            ) as response:
                status = f"HTTP {response.status_code} {response.reason}"
                if response.status_code in _TRANSIENT:
                    raise Retry(status, after=_retry_after(response))
                if response.status_code in _NOT_FOUND:
                    raise Absent(status)
                if not response.ok and not (response.status_code == 416 and "Range" in headers):
                    raise Unavailable(status)
                yield response
        except (requests.Timeout, urllib3.exceptions.TimeoutError) as error:
            raise Retry(f"stalled for {self.stall_seconds:g} s", attempts=2) from error
        except requests.exceptions.SSLError as error:
            raise Unavailable(_root_cause(error)) from error
        except (
            requests.ConnectionError,
            requests.exceptions.ChunkedEncodingError,
            urllib3.exceptions.HTTPError,
        ) as error:
            raise Retry(_root_cause(error)) from error
        except requests.RequestException as error:
            raise Unavailable(_root_cause(error)) from error

    def read(self, address: str) -> bytes:
        """A small document, such as an index."""
        return self.page(address).content

    def page(self, address: str, accept: str = "*/*") -> Page:
        if path := addresses.local_path(address):
            path = path / "index.html" if path.is_dir() else path
            try:
                return Page(path.as_uri(), path.read_bytes())
            except FileNotFoundError as error:
                raise Absent(str(error.strerror)) from error
            except OSError as error:
                raise Unavailable(str(error.strerror)) from error

        def attempt() -> Page:
            with self.open(address, {"Accept": accept}) as response:
                return Page(_with_login(response.url, address), response.content)

        return self.retrying(address, attempt)


def _with_login(address: str, asked: str) -> str:
    """A redirect drops the credentials, which the same server still wants for its files."""
    parts, first = urlsplit(address), urlsplit(asked)
    is_same = (parts.scheme, parts.netloc) == (first.scheme, first.netloc.rpartition("@")[2])
    return parts._replace(netloc=first.netloc).geturl() if is_same else address


def _retry_after(response: requests.Response) -> float:
    value = response.headers.get("Retry-After", "").strip()
    if value.isdecimal():
        return float(value)
    date = email.utils.parsedate_tz(value)
    return max(0, email.utils.mktime_tz(date) - time.time()) if date else 0


def _root_cause(error: BaseException) -> str:
    while inner := error.__cause__ or error.__context__:
        error = inner
    return str(error) or type(error).__name__
