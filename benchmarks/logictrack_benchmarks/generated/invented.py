"""Made-up words, which a translator can only get right by copying them."""

from itertools import product
from random import Random

_ONSETS = "b bl br ch d dr f fl g gl gr j k kr l m n p pl qu r sh sk sn st t th tr v w y z"
_MIDDLES = "al amb and arn eb elt emp erp ib ild imp isk ob olv omp orn ub ulg ump urn"
_NOUN_ENDINGS = "et ock ite pus le on ax ling ard o"
_ADJECTIVE_ENDINGS = "y ish ic ous al ive ful ent"
_VERB_ENDINGS = "ate ify ize en er le"


def words() -> dict[str, object]:
    """Lists for a topic, as `words.toml` would give them."""
    random = Random(0)

    def coined(endings: str, count: int, form: str = "{}") -> list[str]:
        spellings = list(product(_ONSETS.split(), _MIDDLES.split(), endings.split()))
        return [form.format("".join(parts)) for parts in random.sample(spellings, count)]

    objects = [word for form in ("a {}", "the {}") for word in coined(_NOUN_ENDINGS, 900, form)]
    lists = {
        "nouns": coined(_NOUN_ENDINGS, 3000),
        "modifiers": coined(_ADJECTIVE_ENDINGS, 1000),
        "adjectives": coined(_ADJECTIVE_ENDINGS, 3000),
        "possessions": coined(_NOUN_ENDINGS, 1000, "a {}"),
        "actions": coined(_VERB_ENDINGS, 1000),
        "relations": coined(_VERB_ENDINGS, 1000),
    }
    names = ", ".join(name.capitalize() for name in coined(_NOUN_ENDINGS, 3000))
    return {key: ", ".join(entries) for key, entries in lists.items()} | {
        "weight": 12,
        "names": {"it": names},
        "verbs": {v: ", ".join(random.sample(objects, 4)) for v in coined(_VERB_ENDINGS, 1000)},
    }
