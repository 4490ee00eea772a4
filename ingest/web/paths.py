"""Where each page lives. A source's names go into paths reversibly, and can never climb out of the site."""

import re

from ingest.reports.blocks import Link

_LONGEST_STEP = 220


def encoded(name: str) -> str:
    """Slashes stay. Any other odd byte becomes ~XX, and a step that is too long goes on after `~~/`."""

    def step(text: str) -> str:
        safe = re.sub(r"[^A-Za-z0-9_.-]|^\.|\.(?=$|html$|json$)", lambda m: "~" + m[0].encode().hex("~"), text) or "~-"
        return "~~/".join(re.findall(r"(?:~..|.){1,70}", safe)) if len(safe) > _LONGEST_STEP else safe

    return "/".join(map(step, name.split("/")))


def decoded(path: str) -> str:
    joined = path.replace("~~/", "").replace("~-", "").encode()
    return re.sub(rb"~([0-9a-f]{2})", lambda match: bytes([int(match[1], 16)]), joined).decode(errors="replace")


def path_of(link: Link) -> str:
    return f"{link.to}s/{encoded('/'.join(link.id))}.html"
