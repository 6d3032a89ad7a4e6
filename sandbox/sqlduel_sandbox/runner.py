"""The warm process: it holds pandas, and passes each task on its standard input to a fresh child.

Tasks and answers go by `splice`, inside the kernel. They never enter this process, so no later child inherits them.
"""

# ruff: noqa: E402
import fcntl
import gc
import os
import select
import signal
import sys
import termios
import time

# pandas would start threads with the first three, time-machine would spend time importing the last,
# and answers should not depend on what else happens to be installed.
sys.modules.update(dict.fromkeys(["pyarrow", "numexpr", "bottleneck", "pytest"]))  # type: ignore[arg-type]

from sqlduel_sandbox import rehearsal
from sqlduel_sandbox.child import Child
from sqlduel_sandbox.confinement import Confinement
from sqlduel_sandbox.protocol import CannotConfineError
from sqlduel_sandbox.wire import LENGTH, PACKET, REPLY_BYTES, Tag

_IN, _OUT = 0, 1
_CONTAINER_IDLE_SECONDS = 900
"""An owner on another machine can vanish without closing the connection."""


def serve(seconds: float, *, in_container: bool) -> None:
    rehearsal.warm_up()
    try:
        confinement = Confinement(seconds, in_container=in_container)
        gc.freeze()  # a child's collector would otherwise copy every page that it walks
        child = Child(confinement)
        child.wait_until_confined()
    except CannotConfineError as error:
        _send(Tag.UNFIT, str(error).encode())
        return
    _send(Tag.READY)
    while select.select([_IN], [], [], _CONTAINER_IDLE_SECONDS if in_container else None)[0]:
        _splice(_IN, child.task, _task_size())
        os.close(child.task)
        deadline = time.monotonic() + seconds
        _send(Tag.TAKEN)
        successor = Child(confinement)
        _send(_relay(child, deadline))
        child.end()
        child = successor
        child.wait_until_confined()


def _relay(child: Child, deadline: float) -> Tag:
    """Pass on the child's output, and say how it ended."""
    total = 0
    while (remaining := deadline - time.monotonic()) > 0:
        readable = select.select([_IN, child.output], [], [], remaining)[0]
        if _IN in readable:  # a caller says nothing during a run, so it has hung up
            raise EOFError
        if not readable:
            break
        if size := int.from_bytes(fcntl.ioctl(child.output, termios.FIONREAD, bytes(4)), sys.byteorder):
            total += size
            if total > REPLY_BYTES:
                return Tag.OVERFLOWED
            os.write(_OUT, PACKET.pack(Tag.OUTPUT, size))
            _splice(child.output, _OUT, size)
        elif child.finished():
            return Tag.FINISHED
        elif (code := child.exit_code()) is None:
            time.sleep(0.002)
        elif -code in (signal.SIGKILL, signal.SIGTERM):  # a program cannot signal itself, so it is not to blame
            sys.exit("Its child was killed from outside.")
        else:
            return Tag.CRASHED
    return Tag.TIMED_OUT


def _task_size() -> int:
    header = b""
    while len(header) < LENGTH.size:
        if not (more := os.read(_IN, LENGTH.size - len(header))):
            raise EOFError
        header += more
    return int(LENGTH.unpack(header)[0])


def _splice(source: int, sink: int, size: int) -> None:
    while size:
        if not (moved := os.splice(source, sink, size)):
            raise EOFError
        size -= moved


def _send(tag: Tag, body: bytes = b"") -> None:
    os.write(_OUT, PACKET.pack(tag, len(body)) + body)


if __name__ == "__main__":
    try:
        serve(float(sys.argv[1]), in_container=sys.argv[2] == "container")
    except (EOFError, ConnectionError):  # the caller has gone, and the kernel ends the children
        os._exit(0)
