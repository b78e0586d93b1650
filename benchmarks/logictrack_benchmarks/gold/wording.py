"""The differences of wording that never change what a sentence says."""

import re

_LEAD = re.compile(r"^(?:(?:therefore|thus|hence|so),? )?(?:it (?:is true|follows) that )?")
_SPELLED_OUT = {"cannot": "can not", "can't": "can not", "won't": "will not", "n't": " not"}


def plain(sentence: str) -> str:
    """In lower case, without contractions, spare spaces, the final stop or a leading "So"."""
    text = " ".join(sentence.lower().replace("’", "'").split()).removesuffix(".").strip()
    for short, long in _SPELLED_OUT.items():
        text = text.replace(short, long)
    return _LEAD.sub("", text)
