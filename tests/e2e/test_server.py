"""The web server as strangers meet it. Everything here stays on loopback."""

import json
import re
import signal
import socket
from urllib.parse import quote, urlsplit

import psutil
import pytest

from harness import PROGRAM, is_alive, namespaces, wait_until
from serving import Response, Server, read_to_end, serve

HEAD = b"GET / HTTP/1.1\r\nHost: localhost\r\n"


def test_routes_and_methods(machine):
    server = serve(machine)
    page, head = server.get("/"), server.get("/", method="HEAD")
    assert (page.status, page.headers["Content-Type"]) == (200, "text/html; charset=utf-8")
    assert int(page.headers["Content-Length"]) == len(page.body)
    assert (head.headers["Content-Length"], head.body) == (page.headers["Content-Length"], b"")
    assert server.get("/page/events?window=60", method="HEAD").body == b""

    policy = page.headers["Content-Security-Policy"]
    nonce = re.search(r"script-src 'nonce-(\w{32})';", policy)[1]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert f'<script nonce="{nonce}"'.encode() in page.body
    assert nonce not in head.headers["Content-Security-Policy"]

    (machine.directory / "notes.txt").write_text("private")
    for path in ("/notes.txt", "/../notes.txt", "/%2e%2e/", "//", "/api/status/", "/theme.css"):
        response = server.get(path)
        assert response.status == 404 and b"private" not in response.body
        assert response.headers["Content-Security-Policy"] == "default-src 'none'"
    for method in ("POST", "PUT", "DELETE", "OPTIONS", "CONNECT"):
        response = server.get("/", method=method)
        assert (response.status, response.headers["Allow"]) == (405, "GET, HEAD")
    for query in ("", "window=", "window=nan", "window=1e99", "window=%", "window=5x"):
        assert server.get(f"/page/window?{query}").status == 400
    for first, last in [(-(10**9), 10**9), (9, 1), (10**9, 10**9)]:
        assert json.loads(server.get(f"/page/range?from={first}&to={last}").body)["feeds"]


def test_bad_requests_get_their_answer(machine):
    server = serve(machine)
    for request, status in [
        (b"GET / HTTP/1.1\r\n\r\n", 400),
        (HEAD + b"Host: localhost\r\n\r\n", 400),
        (b"\x16\x03\x01\x02\x00", 400),
        (b"GET / HTTP/2.0\r\n", 505),
        (HEAD + b"Content-Length: 300000\r\n\r\n" + b"x" * 300000, 413),
        (HEAD + b"Cookie: " + b"x" * 300000, 431),
        (HEAD + b"Cookie: " + b"x" * 30000 + b"\r\n\r\n", 200),
    ]:
        assert Response.parse(read_to_end(server.connect(request))).status == status

    in_pieces = server.connect()
    in_pieces.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for byte in HEAD + b"\r\n":
        in_pieces.send(bytes([byte]))
    in_pieces.shutdown(socket.SHUT_WR)
    assert Response.parse(read_to_end(in_pieces)).body.endswith(b"</script>\n")


def test_host_header(machine):
    server = serve(machine, "--allow-host", "Hub.Example.org")
    ours = ["localhost:9999", "127.0.0.1:1", "[::1]:8050", "hub.example.ORG", socket.gethostname()]
    for host in ours:
        assert server.get("/api/status", host=host).status == 200
    for host in ("example.org", "localhost.example.org", "127.0.0.1.example.org", "notlocalhost"):
        for path in ("/", "/api/status", "/page/events?window=60"):
            response = server.get(path, host=host)
            assert response.status == 403 and f"--allow-host {host}".encode() in response.body


def test_another_address_needs_a_token(machine):
    server, second = serve(machine, "--host", "127.0.0.2"), serve(machine, "--host", "127.0.0.2")
    token = urlsplit(server.url).query.removeprefix("token=")
    assert server.address[0] == "127.0.0.2" and len(token) == 32 and token not in second.url
    for path in ("/", "/api/status", "/page/events?window=60&", "/page/range?from=0&to=1&", "/x"):
        joined = path if "?" in path else f"{path}?"
        for query in ("", "token=", f"token={token[:-1]}", f"token={token}0", "token=" + "0" * 32):
            assert server.get(joined + query).status == 401
    assert server.get(f"/?token={token}").status == 200
    assert server.get("/api/status", header=f"Authorization: Bearer {token}\r\n").status == 200
    assert server.get(f"/?token={token}", host="example.org").status == 403
    assert serve(machine, "--host", "127.0.0.2", "--no-token").get("/").status == 200


def test_a_chosen_token_also_guards_loopback(machine):
    token = machine.env["GPUTIME_TOKEN"] = "chosen+by/us="
    server = serve(machine)
    assert token not in server.greeting
    assert server.get("/").status == 401
    assert server.get(f"/?token={quote(token, safe='')}").status == 200
    machine.env["GPUTIME_TOKEN"] = "short"
    result = machine.call("serve", "--port", "0")
    assert result.returncode == 2 and "GPUTIME_TOKEN needs 8" in result.stderr


@pytest.mark.parametrize(
    ("options", "listener", "needs_token"),
    [([], "0100007F:1F72", False), (["--host", "0.0.0.0"], "00000000:1F72", True)],
)
def test_where_it_listens(machine, options, listener, needs_token):
    server = Server(machine, "serve", *options, prefix=namespaces("", "--net"))
    (program,) = psutil.Process(server.process.pid).children()
    with open(f"/proc/{program.pid}/net/tcp") as table:
        listening = [line.split()[1] for line in list(table)[1:]]
    program.terminate()
    assert listening == [listener]
    assert server.address[1] == 8050 and ("?token=" in server.url) == needs_token


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["serve", "--port", "65536"], 2, "--port needs a number up to 65535"),
        (["serve", "--port", "-1"], 2, "--port needs a number"),
        (["serve", "--host", "some-name"], 2, "--host needs an IP address"),
        (["serve", "--allow-host", "hub:443"], 2, "without a port"),
        (["serve", "--gpus", "0", "run.gputime"], 2, "does not go with a recording"),
        (["serve", "missing.gputime"], 1, "cannot read missing.gputime"),
        (["serve", "/dev/null"], 1, "not a plain file"),
        (["serve", PROGRAM], 1, "not a gputime recording"),
        (["run", "--port", "1", "true"], 125, "need --serve"),
    ],
)
def test_usage(machine, arguments, status, message):
    result = machine.call(*arguments)
    assert result.returncode == status and message in result.stderr


def test_busy_port_and_a_clean_stop(machine):
    server = serve(machine)
    port = server.address[1]
    result = machine.call("serve", "--port", str(port))
    assert result.returncode == 1
    assert f"port {port} is already in use" in result.stderr and "--port" in result.stderr

    server.gpu_when(lambda gpu: not gpu["stale"], "a reading")
    helpers = psutil.Process(server.process.pid).children(recursive=True)
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(30) == 0 and len(helpers) == 3
    wait_until(lambda: not any(map(is_alive, helpers)), "the helpers to end")
    assert Server(machine, "serve", "--port", port).get("/").status == 200


def test_slow_clients_delay_nobody(machine):
    server = serve(machine)
    server.gpu_when(lambda gpu: not gpu["stale"], "a reading")
    events = server.events()
    first = next(events)
    deaf = [server.open("/page/events?window=60") for _ in range(20)]
    # More than the server holds at once.
    idle = [server.connect(b"GET / HT") for _ in range(600)]

    assert server.get("/").status == 200
    assert idle[0].recv(1, socket.MSG_DONTWAIT | socket.MSG_PEEK) == b""
    assert Response.parse(read_to_end(idle[-1])).status == 408
    # The events that waited for us meanwhile show that sampling went on.
    later = next(
        event for event in events if event["feeds"][0]["now"] > first["feeds"][0]["now"] + 8
    )
    assert not later["status"]["gpus"][0]["stale"]
    for connection in deaf + idle:
        connection.close()


def test_streams_leave_room_for_requests(machine):
    server = serve(machine)
    streams = [server.open("/page/events?window=60") for _ in range(401)]
    statuses = [int(stream.recv(12, socket.MSG_WAITALL)[9:]) for stream in streams]
    assert statuses == [200] * 400 + [503]
    assert server.get("/api/status").status == 200
    for stream in streams:
        stream.close()
    own = psutil.Process(server.process.pid)
    wait_until(lambda: own.num_fds() < 12, "the connections to be closed")


def test_few_descriptors(machine):
    server = serve(machine, prefix=["sh", "-c", 'ulimit -n 24; exec "$@"', "sh"])
    idle = [server.connect() for _ in range(60)]
    assert server.get("/api/status").status == 200
    for connection in idle:
        connection.close()
