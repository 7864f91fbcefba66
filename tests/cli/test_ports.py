import socket

from viscoref.cli.ports import listen_on


def test_a_connection_sends_its_replies_without_delay():
    with listen_on(0) as listener, socket.create_connection(listener.getsockname()):
        connection, _ = listener.accept()
        with connection:
            assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
