"""A child process that answers its parent's requests, and whose errors become the parent's."""

import signal
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from gymnasium.vector.utils import CloudpickleWrapper
from torch._utils import ExceptionWrapper

from rl_lightning.common.errors import RLError, TrainingError


class Child:
    """`start` runs in the child, and returns the function that answers each request there.

    The child ends when its pipe does, so it never outlives its parent.
    """

    def __init__(self, context: Any, name: str, start: Callable[[], Callable[[Any], Any]]) -> None:
        self.name = name
        self.connection, theirs = context.Pipe()
        inherited = [self.connection] if context.get_start_method() == "fork" else []
        arguments = (name, CloudpickleWrapper[Any](start), theirs, inherited)
        self.process = context.Process(target=_serve, args=arguments, daemon=True)
        self.process.start()
        theirs.close()

    def send(self, request: Any) -> None:
        with suppress(OSError):  # a child that has failed has left its error to be read
            self.connection.send(request)

    def receive(self) -> Any:
        try:
            answer = self.connection.recv()
        except EOFError, OSError:
            self.process.join()
            raise TrainingError(
                f"The process of {self.name} died with exit code {self.process.exitcode}."
            ) from None
        if isinstance(answer, RLError):
            raise answer
        if isinstance(answer, ExceptionWrapper):
            answer.reraise()
        return answer

    def close(self) -> None:
        self.process.kill()
        self.process.join()
        self.connection.close()


def _serve(name: str, start: Any, connection: Connection, inherited: Iterable[Connection]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)  # the parent saves first, and then ends us
    for parents_end in inherited:
        parents_end.close()
    try:
        answer = start()
        while True:
            connection.send(answer(connection.recv()))
    except BaseException as error:
        with suppress(OSError):  # if the parent has gone, there is nobody to tell
            is_ours = isinstance(error, RLError)
            connection.send(error if is_ours else ExceptionWrapper(where=f"in {name}"))
