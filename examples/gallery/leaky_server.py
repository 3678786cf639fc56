"""A server keeps the logits of every request on the GPU. The cure keeps only the answer."""

import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import torch
from tiny import CURED, DEVICE, make_model, make_tokens, need_gpus

need_gpus()
model = make_model().to(DEVICE).eval()
log: list[torch.Tensor] = []


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        with torch.no_grad():
            logits = model(make_tokens().to(DEVICE))  # 32 MiB
        log.append(logits.mean() if CURED else logits)
        self.send_response_only(204)
        self.end_headers()


with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
    threading.Thread(target=server.serve_forever, daemon=True).start()
    for _ in range(80):
        connection = HTTPConnection("127.0.0.1", server.server_port)
        connection.request("GET", "/")
        connection.getresponse()
        connection.close()
    server.shutdown()
