"""Puts each line of its input to a server, and prints the reply.

It uses Python's own AF_RDS sockets and knows nothing of rdsd. The shim serves them:

    rdsctl run -- python3 ask.py OWN_ADDR SERVER_ADDR PORT < REQUESTS
"""

import argparse
import errno
import socket
import sys
import time

LARGEST_REPLY = 1 << 20


def ask(client: socket.socket, server: tuple[str, int], request: bytes, seconds: float) -> bytes:
    """Linux's RDS does not report a datagram that nobody took, so only a timeout can tell."""
    deadline = time.monotonic() + seconds
    is_sent = False
    while (left := deadline - time.monotonic()) > 0:
        client.settimeout(left)
        if is_sent:
            reply, sender = client.recvfrom(LARGEST_REPLY)
            if sender == server:
                return reply
            continue
        try:
            client.sendto(request, server)
            is_sent = True
        except OSError as error:
            if error.errno != errno.ENOBUFS:
                raise
            time.sleep(0.01)  # The server's port is congested, which Python does not wait for.
    raise TimeoutError("timed out")


def main() -> None:
    parser = argparse.ArgumentParser(description="Puts each line of its input to a server.")
    parser.add_argument("own", help="an IPv4 address of this node")
    parser.add_argument("server", help="the server's IPv4 address")
    parser.add_argument("port", type=int)
    parser.add_argument("--timeout", type=float, default=30, help="seconds for each reply")
    given = parser.parse_args()
    try:
        with socket.socket(socket.AF_RDS, socket.SOCK_SEQPACKET) as client:
            client.bind((given.own, 0))
            for line in sys.stdin.buffer:
                reply = ask(client, (given.server, given.port), line.rstrip(b"\n"), given.timeout)
                print(reply.decode(errors="replace"), flush=True)
    except OSError as error:
        sys.exit(f"cannot ask {given.server}:{given.port}: {error}")


if __name__ == "__main__":
    main()
