"""A policy in Markdown, HTML or plain text, as its sentences, each with its place."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import PurePath

from bs4 import BeautifulSoup, Tag
from bs4.element import NavigableString, PageElement
from markdown_it import MarkdownIt
from mdit_py_plugins.front_matter import front_matter_plugin

from logictrack_vllm.english.lines import read_lines
from logictrack_vllm.english.sentences import split_sentences

MAX_DOCUMENT_CHARACTERS = 1_000_000
MAX_PASSAGES = 2_000

_HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"]
_BLOCKS = {*_HEADINGS, "p", "li", "dt", "dd", "td", "th", "caption", "blockquote", "pre", "div"}
_UNSEEN = "head, script, style, template, nav, del, s, strike, [hidden]"
_MAX_SPAN = 100
# A site's template tag, where Markdown expects a link's address.
_TEMPLATED_LINK = re.compile(r"\]\(\{[%{][^\n)]{0,300}\)")
_UNMARKED_HEADING = re.compile(
    r"""(?: \A | (?<=\n\n) ) [ ]{0,3}
    (?: (?P<number> (?:Section[ ])? \d{1,3} (?:\.\d{1,3})* ) [.:]? [ \t]+ [A-Z][^\n.:;,|]{0,60}
      | [A-Z][A-Z\d &/'-]{3,60} )
    (?= \n (?! [ ]* \d+[.)] | [=-]{3} | [ ]* [a-z] ) )""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Passage:
    """A sentence, or a table's row. `mark` shows how deep in lists it stands, and its number."""

    text: str
    section: str | None
    mark: str = ""


def read_document(text: str, name: str) -> list[Passage]:
    """The file's `name` gives its format. Raises `ValueError` if it is empty or past a limit."""
    if len(text) > MAX_DOCUMENT_CHARACTERS:
        raise ValueError(f"{name} has more than {MAX_DOCUMENT_CHARACTERS:,} characters, the limit")
    suffix = PurePath(name).suffix.lower()
    is_html = suffix in (".html", ".htm", ".xhtml")
    page = BeautifulSoup(text if is_html else _html(text, suffix), "lxml")
    for unseen in page.select(_UNSEEN):
        unseen.extract()
    for listed in page("ol"):
        first = _number(listed, "start")
        for number, item in enumerate(listed("li", recursive=False), first):
            item["value"] = str(number)
    passages = []
    for passage in _passages(page):
        passages.append(passage)
        if len(passages) > MAX_PASSAGES:
            raise ValueError(f"{name} has more than {MAX_PASSAGES:,} sentences. Split it up")
    if not passages:
        raise ValueError(f"{name} has no text")
    return passages


def _html(text: str, suffix: str) -> str:
    """Plain text is Markdown with no tags. In a policy, indented text is never code."""

    def marked(heading: re.Match[str]) -> str:
        depth = heading["number"].count(".") + 1 if heading["number"] else 0
        return f"{'#' * min(2 + depth, 6)} {heading[0].strip()}"

    text = re.sub(r"[ \t]*(?:\r\n?|\n)", "\n", text.removeprefix("\ufeff"))
    text = _UNMARKED_HEADING.sub(marked, _TEMPLATED_LINK.sub("]()", text))
    options = {"html": suffix in (".md", ".markdown"), "breaks": True, "maxNesting": 100}
    parser = MarkdownIt("commonmark", options).enable(["table", "strikethrough"]).disable("code")
    return str(parser.use(front_matter_plugin).render(text))


def _passages(page: BeautifulSoup) -> Iterator[Passage]:
    """A heading with nothing under it may be a rule in disguise, so it is a passage."""
    headings: dict[int, str] = {}
    bare: tuple[int, Passage] | None = None
    for block, text in _blocks(page):
        level = _level(block, text)
        if bare and 0 < level <= bare[0]:
            yield bare[1]
        if level:
            headings = {at: each for at, each in headings.items() if at < level}
        section = " > ".join(headings.values()) or None
        bare = (level, Passage(text, section)) if level else None
        if level:
            headings[level] = " ".join(text.split())
        elif block.name == "table":
            yield from (Passage(row, section, "- ") for row in _rows(block))
        else:
            mark = _mark(block)
            for line in read_lines(text):
                own = mark + "- " * line.item + (f"({line.letter}) " if line.letter else "")
                yield from (Passage(each, section, own) for each in split_sentences(line.text))
    if bare:
        yield bare[1]


def _blocks(page: BeautifulSoup) -> Iterator[tuple[Tag, str]]:
    """Each run of text with the block that it stands in. A table of data is one block."""
    tables = {id(each) for each in page("table") if not each.find(["table", *_HEADINGS])}

    def block_of(piece: PageElement) -> Tag:
        around = list(piece.parents)
        inner = next((each for each in around if each.name in _BLOCKS), page)
        table = next((each for each in around if id(each) in tables), None)
        return table if table and inner.name != "caption" else inner

    pieces = ((block_of(each), _text(each)) for each in page.descendants if _text(each))
    for _, run in groupby(pieces, lambda piece: id(piece[0])):
        blocks, texts = zip(*run, strict=True)
        if text := "".join(texts).strip():
            yield blocks[0], text


def _text(piece: PageElement) -> str:
    if type(piece) is NavigableString:
        return str(piece) if piece.find_parent("pre") else re.sub(r"\s+", " ", piece)
    return "\n" if isinstance(piece, Tag) and piece.name == "br" else ""


def _level(block: Tag, text: str) -> int:
    """0 for no heading. A short paragraph that is all bold, and no sentence, is the lowest."""
    if block.name in _HEADINGS:
        return int(block.name[1])
    bold = block.find(["b", "strong"]) if block.name == "p" else None
    is_title = bold and bold.get_text().split() == text.split() and text[-1] not in ".:?!"
    return len(_HEADINGS) + 1 if is_title and not block.find_parent("li") else 0


def _mark(block: Tag) -> str:
    items = [each for each in (block, *block.parents) if each.name in ("li", "dd")]
    number = items[0].get("value") if items else None
    return "- " * len(items) + (f"({number}) " if number else "")


def _rows(table: Tag) -> Iterator[str]:
    """Each with its columns' headings, so that it can be quoted alone."""
    grid: dict[int, dict[int, str]] = {}
    rows = table("tr")
    for top, row in enumerate(rows):
        for cell in row(["td", "th"]):
            taken = grid.setdefault(top, {})
            left = next(at for at in range(len(taken) + 1) if at not in taken)
            for down in range(top, min(top + _number(cell, "rowspan"), len(rows))):
                across = range(left, left + _number(cell, "colspan"))
                grid.setdefault(down, {}).update(dict.fromkeys(across, _cell(cell)))
    headings: dict[int, list[str]] = {}
    for at, row in enumerate(rows):
        cells = sorted(grid.get(at, {}).items())
        if row.find_parent("thead") or (not row.find("td") and at + 1 < len(rows)):
            earlier = headings if at and not rows[at - 1].find("td") else {}
            headings = {n: list(dict.fromkeys([*earlier.get(n, ()), text])) for n, text in cells}
        elif said := [": ".join(filter(None, (*headings.get(n, ()), t))) for n, t in cells if t]:
            yield "; ".join(dict.fromkeys(said) if headings else said)


def _cell(cell: Tag) -> str:
    return " ".join(cell.get_text(" ").split())


def _number(tag: Tag, name: str) -> int:
    """An attribute that counts from 1."""
    value = str(tag.get(name, ""))
    return min(max(int(value[:9]), 1), _MAX_SPAN) if value.isdecimal() else 1
