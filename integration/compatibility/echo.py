"""An echo server and its client, on Python's socket.AF_RDS. It knows nothing of rdsd."""

import argparse
import random
import selectors
import socket
import sys

PORT = 4000
SIZES = [0, 1, 64, 4095, 4096, 4097, 65536, 100_000]
ROUNDS = 5
WINDOW = 50
LARGEST = 1 << 20
LAST = b"last"


def open_socket(address: str, port: int) -> socket.socket:
    made = socket.socket(socket.AF_RDS, socket.SOCK_SEQPACKET)
    made.bind((address, port))
    return made


def serve(address: str) -> None:
    with open_socket(address, PORT) as server, selectors.EpollSelector() as selector:
        selector.register(server, selectors.EVENT_READ)
        print("bound", flush=True)
        while selector.select():
            try:
                data, sender = server.recvfrom(LARGEST, socket.MSG_DONTWAIT)
            except BlockingIOError:
                continue  # Linux wakes a poller for every congestion map.
            if data == LAST:
                return
            server.sendto(data, sender)


def ask(address: str, server: tuple[str, int]) -> None:
    noise = random.Random(0)
    batches = [[noise.randbytes(size)] for size in SIZES * ROUNDS]
    batches += [[noise.randbytes(1000) for _ in range(WINDOW)] for _ in range(ROUNDS)]
    with open_socket(address, 0) as client:
        for batch in batches:
            for data in batch:
                client.sendmsg([data[:10], data[10:]], [], 0, server)
            for data in batch:
                if client.recvfrom(LARGEST) != (data, server):
                    sys.exit(f"the echo of {len(data)} bytes is wrong")
        client.sendto(LAST, server)
        # Linux drops what a closed socket has not sent. The answer to a ping comes behind it.
        client.sendto(b"", (server[0], 0))
        client.recvfrom(0)
    print(f"Python got {sum(map(len, batches))} echoes from {server[0]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address", help="an IPv4 address of this host")
    parser.add_argument("--ask", metavar="SERVER", help="be the client of this address")
    given = parser.parse_args()
    if given.ask:
        ask(given.address, (given.ask, PORT))
    else:
        serve(given.address)


if __name__ == "__main__":
    main()
