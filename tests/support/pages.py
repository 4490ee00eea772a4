"""The pages, as a visitor gets them."""

import http.client
import threading
from contextlib import closing, contextmanager

from selectolax.lexbor import LexborHTMLParser

from ingest.config import Config
from ingest.opening import opened
from ingest.questions.view import View
from ingest.web.server import review_server
from ingest.web.site import content


def page(tool, path):
    with opened(tool.db) as store, View.opened(store) as view:
        return LexborHTMLParser(content(view, Config(None, tool.db), path).decode()).body


def texts(within, selector):
    return [" ".join(node.text().split()) for node in within.css(selector)]


def text(within, selector=None):
    return " ".join(texts(within, selector) if selector else within.text().split())


def section(within, heading):
    (found,) = (card for card in within.css("section") if text(card, "h2, h3").startswith(heading))
    return found


@contextmanager
def running(server):
    with server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.server_port
        server.shutdown()


def served(tool, config=None):
    return running(review_server(lambda: Config(config, tool.db), 0))


def fetch(port, path, method="GET", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request(method, path, headers=headers)
        reply = connection.getresponse()
        return reply.status, reply.read()
