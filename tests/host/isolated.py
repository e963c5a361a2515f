"""Runs a server that listens on every address, in a network that has only loopback.

`isolated.py FD PORT COMMAND...` becomes the command. A child relays to its port from an inherited listening socket,
which still belongs to the test's network, until standard input is closed.
"""

import os
import socket
import sys
import threading
import time
from contextlib import suppress


def pump(source, sink):
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def relay(door, port):
    while True:
        outer = door.accept()[0]
        while (inner := socket.socket()).connect_ex(("127.0.0.1", port)):
            time.sleep(0.02)
        for ends in ((outer, inner), (inner, outer)):
            threading.Thread(target=pump, args=ends, daemon=True).start()


if __name__ == "__main__":
    if os.fork():
        os.execvp(sys.argv[3], sys.argv[3:])
    threading.Thread(target=relay, args=[socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2])], daemon=True).start()
    sys.stdin.read()
