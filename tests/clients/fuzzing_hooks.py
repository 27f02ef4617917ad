"""Adjusts the cases that Schemathesis makes."""

from typing import Any

import schemathesis


@schemathesis.hook
def before_call(context: Any, case: Any, kwargs: Any) -> None:
    if not isinstance(case.body, dict):
        return
    # An example names the embedded embedder, which would be fetched and loaded.
    if case.body.get("model") == "local":
        case.body["model"] = "mock"
    # A strategy takes one of `prompt` and `messages`, which a flat schema cannot say. Unaided, few cases get past that.
    if case.path.split("/")[2:3] in (["bon"], ["reflexion"], ["tree"], ["router"]):
        if "messages" in case.body:
            case.body.pop("prompt", None)
        else:
            case.body.setdefault("prompt", "What is 45 + 12 - 7?")
