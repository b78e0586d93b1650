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

from logictrack_vllm.english.layout import read_lines, split_sentences

MAX_DOCUMENT_CHARACTERS = 1_000_000
MAX_PASSAGES = 2_000

_HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"]
_BLOCKS = {*_HEADINGS, "p", "li", "dt", "dd", "td", "th", "caption", "blockquote", "pre", "div"}
_UNSEEN = "head, script, style, template, nav, del, s, strike, [hidden]"
_UNSEEN_STYLE = re.compile(
    r"line-through|display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE
)
_MAX_SPAN = 20
_MAX_DEPTH = 60
_MAX_CELLS = 50 * MAX_PASSAGES
_BINARY = (".pdf", ".doc", ".docx", ".odt", ".rtf")
_GUESSED = "\u2063"
"""Marks a heading that was not written as one. It is invisible, and Markdown leaves it alone."""
# In plain text these are only characters: "2*3*4", "> 5 years", "[Note]: …".
_MARKUP = ["emphasis", "blockquote", "reference", "link", "image", "backticks", "escape", "fence"]
# Markdown takes "<your manager>" for a tag.
_PLACEHOLDER = re.compile(
    r"<(?!!|https?:|mailto:|/?(?:a|b|br|code|del|details|div|em|h[1-6]|hr|i|img|ins|li|ol|p|s"
    r"|script|span|strike|strong|style|su[bp]|summary|t[dhr]|table|tbody|thead|u|ul)"
    r"(?:\s*/?>|\s[^<>=]{0,80}=))(?=[a-z])",
    re.IGNORECASE,
)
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
    if suffix in _BINARY:
        raise ValueError(f"{name} cannot be read. Save it as HTML, Markdown or plain text")
    is_html = suffix in (".html", ".htm", ".xhtml")
    page = BeautifulSoup(text if is_html else _html(text, suffix), "lxml")
    _require_shallow(page, name)
    for unseen in _unseen(page):
        unseen.extract()
    for raised in page("sup"):
        raised.insert(0, " ^")  # Or a footnote's 1 would make 141 days of 14.
    for listed in page("ol"):
        for number, item in enumerate(listed("li", recursive=False), _number(listed, "start")):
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
    """Of Markdown, plain text has only lists and tables. In a policy, indented text is no code."""

    def marked(heading: re.Match[str]) -> str:
        depth = heading["number"].count(".") + 1 if heading["number"] else 0
        return f"{'#' * min(2 + depth, 6)} {_GUESSED}{heading[0].strip()}"

    lines = (line.rstrip() for line in text.removeprefix("\ufeff").splitlines())
    text = "\n".join(lines) + "\n"
    text = _UNMARKED_HEADING.sub(marked, _TEMPLATED_LINK.sub("]()", text))
    is_markdown = suffix in (".md", ".markdown")
    parser = MarkdownIt("commonmark", {"html": is_markdown, "breaks": True, "maxNesting": 100})
    parser.enable("table").disable("code")
    if is_markdown:
        parser.enable("strikethrough").use(front_matter_plugin)
        return str(parser.render(_PLACEHOLDER.sub("&lt;", text)))
    columns = re.sub(r"(?<=\S\S\S)\t|(?<=[^\s.)•*-])\t|(?<=\t)\t(?=\S)", " | ", text)
    compared = re.sub(r"(?m)^> ?(?=\W?\d)", "more than ", columns)  # It is no quotation.
    return str(parser.disable(_MARKUP).render(compared))


def _require_shallow(page: BeautifulSoup, name: str) -> None:
    depths = {id(page): 0}
    for tag in page(True):
        depths[id(tag)] = depth = depths[id(tag.parent)] + 1
        if depth > _MAX_DEPTH:
            raise ValueError(f"{name} is nested more than {_MAX_DEPTH} deep, which is the limit")


def _unseen(page: BeautifulSoup) -> list[Tag]:
    """What is hidden or struck out: by its tag, its own style, or that of a class."""
    rules = (rule.partition("{") for sheet in page("style") for rule in sheet.text.split("}"))
    selectors = (
        each
        for names, _, style in rules
        if _UNSEEN_STYLE.search(style)
        for each in names.split(",")
    )
    classes = {
        found[1] for each in selectors if (found := re.fullmatch(r"\w*\.([\w-]+)", each.strip()))
    }

    def is_styled(tag: Tag) -> bool:
        is_own = _UNSEEN_STYLE.search(str(tag.get("style", "")))
        return bool(is_own) or not classes.isdisjoint(tag.get_attribute_list("class"))

    return [*page.select(_UNSEEN), *page(is_styled)]


def _passages(page: BeautifulSoup) -> Iterator[Passage]:
    """What only looks like a heading may be a rule, so it is a passage too."""
    headings: dict[int, str] = {}
    for block, text in _blocks(page):
        if level := _level(block, text):
            headings = {at: each for at, each in headings.items() if at < level}
            headings[level] = " ".join(text.replace(_GUESSED, "").split())
        section = " > ".join(headings.values()) or None
        if level:
            if text.startswith(_GUESSED) or block.name not in _HEADINGS:
                yield Passage(headings[level], section)
        elif block.name == "table":
            yield from (Passage(row, section, "- ") for row in _rows(block))
        else:
            mark = _mark(block)
            for line in read_lines(text):
                own = mark + "- " * line.item + (f"({line.letter}) " if line.letter else "")
                yield from (Passage(each, section, own) for each in split_sentences(line.text))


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
    rows, cells_seen = table("tr"), 0
    for top, row in enumerate(rows):
        for cell in row(["td", "th"]):
            taken = grid.setdefault(top, {})
            left = next(at for at in range(len(taken) + 1) if at not in taken)
            high, wide = (min(_number(cell, each), _MAX_SPAN) for each in ("rowspan", "colspan"))
            if (cells_seen := cells_seen + high * wide) > _MAX_CELLS or left > 10 * _MAX_SPAN:
                raise ValueError("a table in the policy is too large")
            for down in range(top, min(top + high, len(rows))):
                across = range(left, left + wide)
                grid.setdefault(down, {}).update(dict.fromkeys(across, _cell(cell)))
    headings: dict[int, list[str]] = {}
    for at, row in enumerate(rows):
        cells = sorted(grid.get(at, {}).items())
        if row.find_parent("thead") or (at + 1 < len(rows) and _heads(row, is_first=not at)):
            earlier = headings if at and not rows[at - 1].find("td") else {}
            headings = {n: list(dict.fromkeys([*earlier.get(n, ()), text])) for n, text in cells}
        elif any(text for _, text in cells) and headings:
            said = (": ".join(filter(None, (*headings.get(n, ()), t))) for n, t in cells if t)
            yield "; ".join(dict.fromkeys(said))
        elif any(text for _, text in cells):
            yield " | ".join(text for _, text in cells)  # An empty cell keeps its place.


def _heads(row: Tag, *, is_first: bool) -> bool:
    """Word processors write a heading's cells as ordinary ones, in bold."""
    bold = "".join(each.get_text() for each in row(["b", "strong"]))
    return not row.find("td") or (is_first and "".join(bold.split()) == "".join(row.text.split()))


def _cell(cell: Tag) -> str:
    return " ".join(cell.get_text(" ").split())


def _number(tag: Tag, name: str) -> int:
    """An attribute that counts from 1."""
    value = str(tag.get(name, ""))
    return max(int(value[:9]), 1) if value.isdecimal() else 1
