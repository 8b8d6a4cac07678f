"""Serves one fresh AWS to each connection, as a fork of a process that has loaded moto once.

A connection carries lines of JSON, a question and then its answer. The port is printed on standard
output. The server and its forks end when its standard input does.
"""

import gc
import json
import os
import selectors
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress

from . import desk
from .wire import Json
from .world import World


class Line:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self._reader = connection.makefile("rb")

    def send(self, message: Json) -> None:
        self.connection.sendall(json.dumps(message, default=str).encode() + b"\n")

    def receive(self) -> Json | None:
        line = self._reader.readline()
        return dict(json.loads(line)) if line else None

    def close(self) -> None:
        self._reader.close()
        self.connection.close()


def in_child(work: Callable[[], None]) -> None:
    if os.fork() == 0:
        try:
            work()
        finally:
            os._exit(0)


class Session:
    """Answers one connection. A fork from before the latest write answers stale reads."""

    def __init__(self, world: World, line: Line) -> None:
        self._world = world
        self._line = line
        self._past: Line | None = None

    def serve(self) -> None:
        while question := self._line.receive():
            try:
                answer = self._answer(question)
            except Exception:
                answer = {"broken": traceback.format_exc()}
            self._line.send(answer)

    def _answer(self, question: Json) -> Json:
        if question.pop("stale", False) and self._past:
            # The past does not know the credentials that were issued since.
            self._past.send(question | {"trusted": True})
            return self._past.receive() or {"broken": "the copy for stale reads has ended"}
        if not question.pop("write", False):
            return desk.answer(self._world, question)
        before = self._freeze() if question.get("remember") else None
        answer = desk.answer(self._world, question)
        if answer["status"] == 200:
            self._past, before = before, self._past
        if before:
            before.close()
        return answer

    def _freeze(self) -> Line:
        ours, theirs = socket.socketpair()

        def serve_the_past() -> None:
            ours.close()
            for inherited in filter(None, (self._line, self._past)):
                inherited.close()
            Session(self._world, Line(theirs)).serve()

        in_child(serve_the_past)
        theirs.close()
        return Line(ours)


def end_forks() -> None:
    """The server leads a process group, which holds nothing but its forks."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.killpg(os.getpid(), signal.SIGTERM)
    # With SIGCHLD ignored, this fails once the last of them is gone.
    with suppress(ChildProcessError):
        os.wait()


def main() -> None:
    # The forks are short-lived, and collecting would copy every page that they share.
    gc.disable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    world = World()
    desk.warm_up(world)
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)

    def serve(connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        in_child(Session(world, Line(connection)).serve)
        connection.close()

    waiting = selectors.DefaultSelector()
    waiting.register(listener, selectors.EVENT_READ)
    waiting.register(sys.stdin, selectors.EVENT_READ)
    while all(key.fileobj is listener for key, _ in waiting.select()):
        serve(listener.accept()[0])
    end_forks()
    os._exit(0)


main()
