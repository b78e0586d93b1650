"""Why a trace or a wrong step is not trained on, in the words that a user reads."""

from enum import StrEnum


class Drop(StrEnum):
    UNREADABLE = "not a trace that can be read"
    TEST_SPLIT = "from a published benchmark's test split"
    UNKNOWN_SPLIT = "from a published benchmark, with no run.json to say which split"
    OTHER_SPLIT = "from a run whose seed chose its own split, which has test stories of today's"
    EVALUATION = "logged for an evaluation, whose own folder has the gold label and the split"
    SALTED = "of a request with a cache_salt, which is used only with --salted"
    WITHHELD = "as a client got it, with its steps withheld. The server's trace log has them"
    HELD_OUT = "near a problem that is kept apart for judging"
    OTHER_METHOD = "not made by method ledger"
    DISPUTED = "read in a way that a second opinion or a gold label does not bear out"
    WORD_FOR_WORD = "of version 1, whose reading no second opinion or gold label has confirmed"
    NOT_CALIBRATED = "proved, but read by a model that had not passed `logictrack calibrate`"
    NOT_VERIFIED = "not verified"
    NO_STEPS = "without a step"
    HANDED_ANSWER = "with an answer that no step states, and that was not the reasoner's first"
    WRONG_ANSWER = "verified, but the gold label differs"
    DUPLICATE = "the same problem and path as another"

    HOLDS_TOKEN = "with <backtrack> in a step's text"
    INCOMPLETE = "with a step that is empty or cites no line"

    OUR_FAULT = "our own error, time-out or untranslated premise"
    UNCHECKED = "without a verdict against it"
    RESTATED = "a restated line, which was not rewound"
    NO_PATH = "of a problem that has no verified path"
    OTHER_READING = "judged by other formulas than those of the verified path"
    OTHER_PREFIX = "after other steps than those of a verified path"
    VERIFIED_ELSEWHERE = "verified on the path itself"
    PLACE_TAKEN = "at a position that has a wrong step already"
