"""The port of a command that serves."""

import errno
import socket

from viscoref.core.errors import ResourceError


def listen_on(port: int, host: str = "127.0.0.1") -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        if error.errno in (errno.EADDRINUSE, errno.EACCES):
            raise ResourceError(f"port {port} can't be used; choose another with --port") from error
        raise ResourceError(f"{host} is no address of this machine; choose another with --host") from error
    # Otherwise a reply's body waits 40 ms for its header to be acknowledged. Connections inherit this.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
