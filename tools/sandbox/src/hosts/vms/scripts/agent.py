#!/usr/bin/python3
"""A stand-in for the SSM agent, and the guest's only link to the sandbox. agent.ts describes the messages.

Each argument is a loopback ADDRESS:PORT, which is relayed to the same place outside the guest.
"""

import binascii
import contextlib
import json
import os
import queue
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable

PORT = os.open("/dev/virtio-ports/sandbox", os.O_RDWR)
OUTPUT = open(PORT, "wb", closefd=False)
SENDING = threading.Lock()
INBOXES: dict[str, queue.SimpleQueue[dict]] = {}


def send(**message: object) -> None:
    # The first line break ends any line that an earlier agent left unfinished.
    with SENDING:
        OUTPUT.write(f"\n{json.dumps(message)}\n".encode())
        OUTPUT.flush()


def start(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def pump(stream: str, read: Callable[[int], bytes], fd: int) -> None:
    with contextlib.suppress(OSError):
        while data := read(65536):
            send(id=stream, fd=fd, data=binascii.b2a_base64(data, newline=False).decode())


def drain(stream: str, write: Callable[[bytes], object], end: Callable[[], None]) -> None:
    """Passes on what the sandbox sends, until it closes the stream."""
    while "close" not in (message := INBOXES[stream].get()):
        with contextlib.suppress(OSError):
            write(binascii.a2b_base64(message["data"])) if "data" in message else end()
    del INBOXES[stream]


def feed(stream: str, child: subprocess.Popen[bytes]) -> None:
    drain(stream, child.stdin.write, child.stdin.close)
    child.stdin.close()
    if child.poll() is None:
        os.killpg(child.pid, signal.SIGTERM)


def run(stream: str, request: dict) -> None:
    scripts = [f"/run/sandbox/{stream}.sh"] if "script" in request else []
    for path in scripts:
        with open(path, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o700)) as file:
            file.write(request["script"])
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    environment = os.environ | request["env"]
    child = subprocess.Popen(request["argv"] + scripts, bufsize=0, env=environment, start_new_session=True, **pipes)
    start(feed, stream, child)
    pumps = [start(pump, stream, child.stdout.read, 1), start(pump, stream, child.stderr.read, 2)]
    status = child.wait()
    for path in scripts:
        os.remove(path)
    # A process left in the background may hold the output open for ever.
    for thread in pumps:
        thread.join(10)
    send(id=stream, status=status if status >= 0 else 128 - status)


def relay(connection: socket.socket, endpoint: str) -> None:
    stream = os.urandom(8).hex()
    INBOXES[stream] = queue.SimpleQueue()
    send(id=stream, connect=endpoint)
    start(lambda: (pump(stream, connection.recv, 1), send(id=stream, end=True)))
    drain(stream, connection.sendall, lambda: connection.shutdown(socket.SHUT_WR))
    with connection, contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def accept(server: socket.socket, endpoint: str) -> None:
    while True:
        start(relay, server.accept()[0], endpoint)


def main() -> None:
    for endpoint in sys.argv[1:]:
        address, port = endpoint.split(":")
        start(accept, socket.create_server((address, int(port))), endpoint)
    socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"READY=1", os.environ.pop("NOTIFY_SOCKET"))
    send(ready=True)
    for line in open(PORT, "rb", 65536, closefd=False):
        try:
            message = json.loads(line)
        except ValueError:
            continue  # An earlier agent read the start of this line.
        if "argv" in message:
            INBOXES[message["id"]] = queue.SimpleQueue()
            start(run, message["id"], message)
        elif inbox := INBOXES.get(message["id"]):
            inbox.put(message)


main()
