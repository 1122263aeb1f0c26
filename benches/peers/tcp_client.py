"""The default actuator in lock-step with firmware, over a plain blocking socket:  tcp_client.py PORT TICKS"""

import json
import math
import socket
import sys

DT = 0.001
DECAY = math.exp(-10 * DT)
X_V, V_U, X_U = (1 - DECAY) / 10, 10 * (1 - DECAY), 10 * DT - (1 - DECAY)


def main(port: int, ticks: int) -> None:
    with socket.create_connection(("127.0.0.1", port)) as link, link.makefile("rb") as replies:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for request in [b"R\n", b"S 1\n"]:
            link.sendall(request)
            replies.readline()
        x = v = top = 0.0
        for _ in range(ticks):
            link.sendall(b"T %.9f 0.001\n" % x)
            u = float(replies.readline())
            x, v = x + X_V * v + X_U * u, DECAY * v + V_U * u
            top = max(top, x)
    print(json.dumps({"overshoot_pct": 100 * max(top - 1, 0)}))


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
