"""The port of a command that serves this machine."""

import socket

from viscoref.core.errors import ResourceError


def listen_on(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise ResourceError(f"port {port} can't be used; choose another with --port") from error
    # Otherwise a reply's body waits 40 ms for its header to be acknowledged. Connections inherit this.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
