"""A proxy in front of a test's own server, which gives each client a backend of its own."""
import contextlib
import select
import socket
import threading

KEY_DATA = b"K\0\0\0\x0c"  # the message with a backend's pid and its cancel key


class Relay:
    """`choose` gives the server's port for each client. With `own_keys` it makes up the pids."""

    def __init__(self, choose, own_keys=False, listener=None):
        self.choose, self.own_keys, self.clients = choose, own_keys, 0
        self.listener = listener or socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.listener, contextlib.suppress(OSError):
            self.listener.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client = self.listener.accept()[0]
                self.clients += 1
                threading.Thread(target=self._copy, args=(client, self.choose(self.clients)),
                                 daemon=True).start()

    def _copy(self, client, port):
        rewrite = self.own_keys
        with contextlib.suppress(OSError), client, \
                socket.create_connection(("127.0.0.1", port)) as server:
            while data := (end := select.select([client, server], [], [])[0][0]).recv(65536):
                if rewrite and end is server and KEY_DATA in data:
                    before, _, after = data.partition(KEY_DATA)
                    data, rewrite = before + KEY_DATA + b"\x7f\0\0\1" + after[4:], False
                (server if end is client else client).sendall(data)
