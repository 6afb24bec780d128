"""Tables pasted from a console or a chat, with their rules and fences."""

import re

RULE = re.compile(
    r"(?m)^(?:```.*|[ |:+]*[-=]{3}[-=|:+ ]*|[─-╿ ]*[─━═╌]{3}[─-╿ ]*|shape: \(.*\))\r?$\n?"
)
BAR = re.compile(r"[│┆┃║]")
EDGES = re.compile(r"(?m)^ *\|(.*)\|[ \r]*$")
HEAD_BYTES = 4096


def without_frame(data: bytes) -> bytes:
    """The same text without rules, fences and the bars at each line's ends."""
    head = data[:HEAD_BYTES].decode(errors="ignore")
    if not RULE.search("\n".join(head.split("\n")[:6])) or '"' in head.split("\n", 1)[0]:
        return data
    return EDGES.sub(r"\1", BAR.sub("|", RULE.sub("", data.decode()))).encode()
