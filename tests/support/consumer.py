"""A program that keeps its own copy of a store, through the feed alone."""

import json

from manifests.references import referenced_digests


def _needs(manifest):
    return referenced_digests(json.dumps(manifest, separators=(",", ":")).encode())


class Consumer:
    def __init__(self, tool, *flags):
        self.tool, self.flags, self.cursor, self.records, self.manifests = tool, flags, None, {}, {}

    def pull(self):
        """Returns the keys that came."""
        after = ["--after", self.cursor] if self.cursor else []
        *lines, last = map(json.loads, self.tool("feed", *after, *self.flags).out.split("\n")[:-1])
        for line in lines:
            if line.pop("type") == "manifest":
                assert _needs(line["manifest"]) <= self.manifests.keys()
                self.manifests[line["digest"]] = line["manifest"]
            else:
                assert line["digest"] in self.manifests and line != self.records.get(line["key"])
                self.records[line["key"]] = line
        self.cursor = last["cursor"]
        return [line["key"] for line in lines if "key" in line]
