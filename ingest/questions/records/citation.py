"""How to cite a result, so that it is told from every other."""

import re
from dataclasses import dataclass

from ingest.questions.boards.board import group_name
from ingest.questions.view import View
from ingest.render.latex import escaped
from store.versions import Version


@dataclass(frozen=True)
class Citation:
    author: str
    date: str
    title: str
    credit: str
    link: str | None
    key: str
    digest: str
    accessed: str
    remarks: list[str]
    """Its state if it is not active, and any footnote that its source asks for."""

    def _identity(self) -> list[str]:
        return [f"Record {self.key}", f"Manifest {self.digest}", f"Accessed {self.accessed}", *self.remarks]

    def as_text(self) -> str:
        published = ", ".join(filter(None, (self.credit, self.link)))
        parts = [f"{self.author} ({self.date})", self.title, published, *self._identity()]
        return ". ".join(part.removesuffix(".") for part in parts) + "."

    def as_bibtex(self) -> str:
        fields = {
            "author": f"{{{escaped(self.author)}}}",  # the second braces keep a team's name from being taken apart
            "title": f"{{{escaped(self.title)}}}",
            "year": self.date[:4],
            "howpublished": escaped(self.credit),
            "url": re.sub(r"[^!-~]|[{}\\]", "", self.link or ""),
            "note": escaped(". ".join(part.removesuffix(".") for part in self._identity())),
        }
        lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
        return f"@misc{{{self.key.partition('/')[0]}-{self.digest[7:19]},\n{lines}}}"


def citation_of(view: View, version: Version, read_at: str | None, footnote: str | None) -> Citation:
    record, adapter = version.record, view.adapter(version.source)
    where = ", ".join(filter(None, (record.benchmark, group_name(view, version.source, record))))
    state = f"This result is {version.state}" if version.state != "active" else None
    return Citation(
        author=(record.author_name or "").strip() or "Unnamed author",
        date=record.observed_at[:10],
        title=f"{where}: {record.external_id}",
        credit=adapter.credit_for(record),
        link=view.page_of(version) or adapter.homepage,
        key=record.key,
        digest=record.digest,
        accessed=(read_at or "")[:10],
        remarks=[remark for remark in (state, footnote) if remark],
    )
