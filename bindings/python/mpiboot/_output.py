"""Ranks' output for a sys.stdout that is not the process's own, as in a notebook."""

from __future__ import annotations

import codecs
import re
import sys
from typing import TextIO

from ._events import Event, EventKind

LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)")  # a progress bar ends its lines with \r
LONGEST_LINE = 1 << 20


def is_redirected() -> bool:
    return sys.stdout is not sys.__stdout__ and None not in (sys.stdout, sys.stderr)


class Stream:
    """One stream of one rank, passed on in whole lines so that ranks do not mix."""

    def __init__(self, target: TextIO, tag: str) -> None:
        self.target = target
        self.tag = tag
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.rest = ""

    def write(self, data: bytes) -> None:
        text = self.rest + self.decoder.decode(data)
        end = max(text.rfind("\n"), text.rfind("\r")) + 1
        self.rest = text[end:]
        self.target.write("".join(self.tag + line for line in LINE.findall(text, 0, end)))
        if len(self.rest) > LONGEST_LINE:
            self.finish()
        self.target.flush()

    def finish(self) -> None:
        rest, self.rest = self.rest + self.decoder.decode(b"", final=True), ""
        if rest:
            self.target.write(f"{self.tag}{rest}\n")


class Printer:
    def __init__(self, tagged: bool) -> None:
        self.tagged = tagged
        self.targets = {EventKind.STDOUT: sys.stdout, EventKind.STDERR: sys.stderr}
        self.streams: dict[tuple[object, ...], Stream] = {}

    def show(self, event: Event) -> None:
        if event.kind not in self.targets:
            return
        key = (event.kind, event.host, event.rank, event.attempt)
        if key not in self.streams:
            tag = f"[{event.host}:{event.rank}] " if self.tagged and event.rank is not None else ""
            self.streams[key] = Stream(self.targets[event.kind], tag)
        self.streams[key].write(event.data)

    def finish(self) -> None:
        for stream in self.streams.values():
            stream.finish()
