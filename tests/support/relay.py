import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from select import select


@contextmanager
def relay(port, lets_through):
    """Passes TCP on to a port on loopback, and hangs up once `lets_through` refuses what a client has sent."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as server, suppress(ConnectionError):
                other = {self.request: server, server: self.request}
                while True:
                    for source in select(list(other), [], [])[0]:
                        data = source.recv(65536)
                        if not data or (source is self.request and not lets_through(data)):
                            return
                        other[source].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads, server.block_on_close = True, False
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.server_address[1]
        server.shutdown()
