"""Ways for a request to go wrong. Each takes the service and the request, and answers in its place."""

import threading

from tests.support.git_host import reply

HANG_UP = (None, {}, b"")
SIGN_IN_PAGE = (203, {"Content-Type": "text/html"}, b"<html>\nSign in\n</html>\n")
STEPS = ("clone", "list", "push", "create", "update", "merge", "deploy")


def _stall(service, request):
    threading.Event().wait(30)  # the client must give up long before
    service.outwaited = True
    return HANG_UP


def _lose_reply(service, request):
    service.answer(request)
    service.settle()
    return HANG_UP


FAULTS = {
    "dropped": lambda *_: HANG_UP,
    "stalled": _stall,
    "429": lambda *_: reply(429, {"message": "Slow down"}, **{"Retry-After": "45"}),
    "503": lambda *_: (503, {"Content-Type": "text/html"}, b"<html>Service Unavailable</html>"),
    "reply lost": _lose_reply,
    "sign-in page": lambda *_: SIGN_IN_PAGE,
}
