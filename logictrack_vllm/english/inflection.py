"""The forms of nouns and verbs, told by their looks. Only the irregular ones are listed."""

import re
from collections.abc import Container
from functools import lru_cache


def _table(pairs: str) -> dict[str, str]:
    return dict(pair.split(":") for pair in pairs.split())


_SINGULARS = _table(
    "people:person children:child men:man women:woman mice:mouse geese:goose feet:foot "
    "teeth:tooth wolves:wolf knives:knife thieves:thief shelves:shelf gases:gas wives:wife "
    "calves:calf halves:half loaves:loaf elves:elf scarves:scarf"
)
_ONLY_LOOK_PLURAL = re.compile("news|goods|means|arms|series|species|lens|gas|canvas|atlas|bias")
_EITHER_NUMBER = re.compile("fish|sheep|deer|staff|personnel|police|cattle|aircraft|species")
_PASTS = _table(
    "be:was do:did pay:paid have:had go:went take:took make:made get:got give:gave see:saw "
    "buy:bought sell:sold win:won lose:lost leave:left meet:met send:sent write:wrote eat:ate "
    "come:came drive:drove fly:flew hold:held keep:kept run:ran steal:stole submit:submitted "
    "begin:began bite:bit break:broke bring:brought build:built catch:caught choose:chose dig:dug "
    "draw:drew drink:drank fall:fell feed:fed feel:felt fight:fought find:found forget:forgot "
    "grow:grew hear:heard hide:hid know:knew lead:led ride:rode say:said sing:sang sit:sat "
    "sleep:slept speak:spoke spend:spent swim:swam teach:taught tell:told think:thought wear:wore"
)
_PRESENTS = {past: verb for verb, past in _PASTS.items()}
_PARTICIPLE = re.compile(r"\w*[aeiouy]\w*ing|given|taken|written|born|known|seen|chosen|driven")
_ADVERB = re.compile(r"(?!family)\w{2,}[^fp]ly")
_PLURAL = re.compile(r".+[^sui']s")
_PAST = re.compile(r".*[aeiouy].*[^e]ed|.*[^-]ied|used|owed|aged")


@lru_cache(maxsize=16_384)
def stem(word: str) -> str:
    """What singular and plural, or "like" and "likes", share. It is a key, and may be no word."""
    word = "have" if word == "has" else _SINGULARS.get(word, word)
    if len(word) < 3 or _ONLY_LOOK_PLURAL.fullmatch(word):
        return word
    # No rule tells "emitted" from "limited", so neither keeps a double letter.
    word = re.sub(r"^(.*[aeiou][^aeiou]+[aeiou])([rt])\2ed$", r"\1\2ed", word)
    # "Cactus" must meet "cactuses" and "menu" must meet "menus", so none of them keeps its s.
    word = re.sub(r"(?<=.u)ses?$|(?<!s)s$", "", word)
    return re.sub(r"(?:(?<=ss|ch|sh)|(?<=[xzo]))e$", "", re.sub(r"(?<=..)ie$", "y", word))


def has_s(word: str) -> bool:
    """As a plural noun has, and a verb whose subject is singular."""
    return bool(_PLURAL.fullmatch(word))


def is_plural(noun: str) -> bool:
    return noun in _SINGULARS or (has_s(noun) and not _ONLY_LOOK_PLURAL.fullmatch(noun))


def agrees(noun: str, *, plural: bool) -> bool:
    return is_plural(noun) == plural or bool(_EITHER_NUMBER.fullmatch(noun))


def is_past(word: str) -> bool:
    return word in _PRESENTS or bool(_PAST.fullmatch(word))


def is_participle(word: str) -> bool:
    return is_past(word) or bool(_PARTICIPLE.fullmatch(word))


def is_adverb(word: str) -> bool:
    return bool(_ADVERB.fullmatch(word))


def singular(noun: str) -> str:
    """A guess: "movies" looks just like "cities". The `stem` of the result is right."""
    if not is_plural(noun):
        return noun
    return _SINGULARS.get(noun) or base(re.sub(r"(?<=[^ao]us)es$", "s", noun))


def base(verb: str) -> str:
    """Without the -s of the third person."""
    if verb == "has":
        return "have"
    return re.sub(r"(?<=ss|ch|sh|zz|.x|[^h]o)es$|s$", "", re.sub(r"(?<=..)ies$", "ys", verb))


def third_person(verb: str) -> str:
    if verb == "have":
        return "has"
    if re.search(r"[^aeiou]y$", verb):
        return f"{verb[:-1]}ies"
    return f"{verb}es" if re.search(r"(?:[sxz]|[cs]h|[^o]o)$", verb) else f"{verb}s"


def past(verb: str) -> str:
    doubled = re.sub(r"^([^aeiou]+[aeiou])([bdgmnprt])$", r"\1\2\2", verb)
    return _PASTS.get(verb) or re.sub(r"(?<=[^aeiou])y$", "i", doubled).removesuffix("e") + "ed"


def present(verb: str, known: Container[str]) -> str | None:
    """The bare form of a past tense. "Hired" and "entered" look alike, so a text must say."""
    guesses = (verb[:-1], verb[:-2], verb[:-3], f"{verb[:-3]}y")
    fitting = [each for each in guesses if each and past(each) == verb]
    said = [each for each in fitting if each in known or third_person(each) in known]
    is_sure = verb.endswith(("ssed", "shed", "ched", "cked", "yed", "xed"))
    return _PRESENTS.get(verb) or next(iter(said), verb[:-2] if is_sure else None)


def with_article(noun: str) -> str:
    vowel = re.match(r"[aio]|e(?!u)|u(?!ni[^nmd]|[rst][aeiou])|hour|hon|heir", noun.lower())
    return f"{'an' if vowel else 'a'} {noun}"
