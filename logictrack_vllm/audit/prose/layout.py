"""From a chain's lines to its sentences."""

import re
from collections.abc import Iterator

from logictrack_vllm.audit.prose.phrases import phrase
from logictrack_vllm.english.sentences import split_sentences
from logictrack_vllm.english.words import plain

_MARKUP = re.compile(r"\*\*|__|`|✅|</?(?:think|reasoning)>|\$(?=\\boxed)|(?<=\})\$")
_MARKER = phrase(
    r"""^(?:[-*•>] |#+ |(?:step |S)\d{1,3}(?:(?:[.:)]| [-–—])(?: |$)|$)
    |\d{1,3}[.)] |\(\d{1,3}\) )+"""
)
_LETTER = re.compile(r"^([A-Z])\. ")
"""In "A. True" the stop ends no sentence."""
_RULING = " -=_*#~.$[]\\"
"""A line of only these is a divider or a fence."""
_BOXED = re.compile(r"(?:\\\[ ?)?\\boxed ?\{(?:\\\w+\{)?([^{}]*)\}+(?: ?\\\])?")
_TAGGED = phrase("<answer>([^<]*)</answer>")


def sentences(reasoning: str) -> Iterator[tuple[int, str]]:
    """Each with the number of its line, and without list markers or Markdown."""
    for number, line in enumerate(re.split(r"\r\n?|\n", plain(reasoning)), 1):
        line = _TAGGED.sub(r"Answer: \1", _MARKUP.sub("", line))
        line = _LETTER.sub(r"\1) ", _MARKER.sub("", " ".join(line.split())))
        line = _BOXED.sub(r"Answer: \1" if _BOXED.match(line) else r"\1", line)
        for sentence in split_sentences(line):
            if sentence.strip(_RULING):
                yield number, sentence
