"""Remarks on the premises. Each has a false twin, which must not be verified."""

import pytest

from tests.audit.prose.test_checker import audited
from tests.audit.prose.test_splitter import said
from tests.scripted import problem

RULE = "all red, cold things are nice"
PREMISES = {
    "Bo is big.": "big(bo)",
    "Al is red.": "red(al)",
    "Al is cold.": "cold(al)",
    "Cy is teal.": "teal(cy)",
    "Di is old.": "old(di)",
    "All red, cold things are nice.": "forall x. red(x) and cold(x) -> nice(x)",
    "All old things are kind.": "forall x. old(x) -> kind(x)",
    "All nice things are blue.": "forall x. nice(x) -> blue(x)",
    "All kind things are blue.": "forall x. kind(x) -> blue(x)",
}
PHRASES = PREMISES | {
    **{f"{who} is nice.": f"nice({who.lower()})" for who in ("Al", "Bo")},
    **{f"{who} is kind.": f"kind({who.lower()})" for who in ("Di", "Bo")},
    **{f"Al is {each}.": f"{each}(al)" for each in ("big", "blue", "kind")},
    "Bo is red.": "red(bo)",
    "If something is old then it is kind.": "forall x. old(x) -> kind(x)",
    "If something is old then it is blue.": "forall x. old(x) -> blue(x)",
    "If something is blue then it is old.": "forall x. blue(x) -> old(x)",
}
TWINS = [
    ("There is no information about {}'s colour.", "Bo", "Al"),
    ("We do not know the color of {}.", "Bo", "Di"),
    ("No premise mentions {}'s age or colour.", "Bo", "Cy"),
    ("We know nothing about Bo's {}.", "age", "past"),
    ("We know nothing about {}'s kindness.", "Bo", "Di"),
    ("The only information given about {}.", "Bo is that he is big", "Al is that he is red"),
    ("We only know that {}.", "Bo is big", "Di is old"),
    ("Al is red. Bo is big. No premise gives any other information about {}.", "Bo", "Al"),
    ("We do not have enough information about {} to tell whether he is nice.", "Bo", "Al"),
    ("There is no connection between being old and being {}.", "big or red", "big or blue"),
    ("No premise directly links being old to being {}.", "blue", "kind"),
    ("Being {} does not necessarily imply being {}.", "blue|old", "old|blue"),
    ("Being {} implies being {}.", "old|blue", "blue|old"),
    ("Al is not described as {}.", "nice", "red"),
    ("Al is described as being {}.", "red", "nice"),
    ("We cannot confirm or deny that {} is nice.", "Bo", "Al"),
    (f"The premise that {RULE} applies to {{}}.", "Al", "Bo"),
    (f"The premise that {RULE} does not apply to {{}}.", "Bo", "Al"),
    (f"We know that {RULE}, which is true for {{}}.", "Al", "Bo"),
    (f"{{}}. We cannot use the premise that {RULE}.", "Bo is big", "Al is red. Bo is big"),
    (
        f"{{}}. We know that {RULE}. Since both conditions are met, Al is nice.",
        "Al is red",
        "Bo is big",
    ),
    (f'We cannot conclude from the premise "{RULE}" that {{}} is nice.', "Bo", "Al"),
    (f'Since Al is {{}}, from the premise "{RULE}", we know that Al is nice.', "red", "big"),
    (f"The premise that {RULE} implies that {{}} is nice.", "Al", "Bo"),
    ("There is no information about Bo being kind, nice or {}.", "red", "big"),
    ("We do not know if Bo is kind, let alone whether {} is nice.", "Bo", "Al"),
    ("We cannot tell if Bo is kind or any rule that could imply that {} is nice.", "Bo", "Al"),
    ("{}. We know nothing about his colour.", "Bo is big", "Al is red"),
    ("Al is red, cold and {}.", "nice", "big"),
    (f'From the premise "{RULE}", we can infer that since Al is {{}}, Al is nice.', "red", "big"),
    (
        "No premise states that {0} is nice or any rule that could imply that {0} is nice.",
        "Bo",
        "Al",
    ),
    ("Al is not described as being nice, big or {}.", "kind", "cold"),
    ("No rule indicates that {} is nice or not nice.", "Bo", "Al"),
    ("We do not know if Bo is kind, nor do we know if {} is nice.", "Bo", "Al"),
    ("We do not know whether Bo is red, and therefore whether {} is nice.", "Bo", "Al"),
    ("Since Al is red, cold and {}, Al is blue.", "nice", "big"),
    ("Since Al is red, and we know that Al is {}, then Al is nice.", "cold", "big"),
    ("If something is {}, it is {}.", "old|blue", "blue|old"),
    ("Al is red, and by extension, Al is {}.", "nice", "big"),
    (f'From the premise "{RULE}", we know that {{}} is red, so Al is nice.', "Al", "Bo"),
    (f"{{}} is red. {RULE}. We have met the conditions of this rule.", "Al", "Di is old. Bo"),
    ("There are no premises that directly tell us Al is {}.", "nice", "red"),
    ('According to the condition "If something is old then it is kind", {} is kind.', "Di", "Bo"),
    ("By inference, we can say that {} is nice.", "Al", "Bo"),
    ("Al, who is red, is cold, nice and {}.", "blue", "big"),
    ("This makes {} nice.", "Al", "Bo"),
]


async def status(sentence, words, premises=PREMISES):
    reasoning = f"{sentence.format(*words.split('|'))}\nAl is nice.\nAnswer: True"
    return (await audited(reasoning, problem(premises, "Al is nice."), phrases=PHRASES)).status


@pytest.mark.parametrize(("sentence", "true", "false"), TWINS)
async def test_a_true_remark_is_verified_and_its_false_twin_is_not(sentence, true, false):
    assert await status(sentence, true) == "verified"
    assert await status(sentence, false) == "unverified"


async def test_silence_is_not_verified_while_a_premise_has_no_formula():
    premises = [*PREMISES, "Bo is the colour of grass."]
    assert await status("We do not know {}'s colour.", "Bo", premises) != "verified"


@pytest.mark.parametrize(
    ("sentence", "claims"),
    [
        ("Bo is big, and that red things are nice.", ["Bo is big.", "Red things are nice."]),
        ("We can determine that because Bo is big, Al is red.", ["Bo is big.", "Al is red."]),
        (
            "The cat and the dog chase each other.",
            ["The cat chases the dog.", "The dog chases the cat."],
        ),
        ("Bo is big but not red.", ["Bo is big.", "Bo is not red."]),
        ("All big red things are nice.", ["All big, red things are nice."]),
        ("Summary: In both cases, Bo is big.", ["Bo is big."]),
        ("The cat is big and chases the dog.", ["The cat is big.", "The cat chases the dog."]),
        ("Bo sees the cat and the bald eagle.", ["Bo sees the cat.", "Bo sees the bald eagle."]),
        ("Both Bo and Al chase the cat.", ["Bo chases the cat.", "Al chases the cat."]),
        ("Bo and Al chase the cat.", ["Bo and Al chase the cat."]),
        ("Bo sees the cat and the dog barks.", ["Bo sees the cat and the dog barks."]),
        ("Bo does not see the cat and the dog.", ["Bo does not see the cat and the dog."]),
        ("Someone is big and chases the dog.", ["Someone is big and chases the dog."]),
        ("Someone is big, red and nice.", ["Someone is big, red and nice."]),
        ("The dog should chase the cat.", ["The dog chases the cat."]),
        ("If Bo were red, then Bo would have to be nice.", ["If Bo is red then Bo is nice."]),
        ("Being red implies that Bo is nice.", ["Bo is red.", "Bo is nice."]),
    ],
)
def test_other_ways_to_assert(sentence, claims):
    assert said(sentence) == [f"holds: {each}" for each in claims]


@pytest.mark.parametrize(
    "reasoning",
    [
        "We cannot draw the conclusion that because Bo is big, Bo is red.",
        "Let's check whether Al is big. This is stated in the premises.",
        "Bo is big. It is false.",
    ],
)
def test_an_unclear_scope_or_reference_is_not_guessed(reasoning):
    assert said(reasoning)[-1].startswith("unread")
