"""The "it" that stands for nothing, as in "it rains" and "it is known that"."""

from logictrack_vllm.english.words import pattern

_IT_IS = r"""it(?:'s|\s(?:is|was|does|(?:will|must|can|cannot)\s(?:\w+\s)?be|has\sbeen))?(?:n't)?\s
    (?:(?:not|also|either|both|always|never|indeed|therefore|thus|well|\w+ly)[\s-])*"""
_FACT = r"(?:an?|the)\s(?:[\w-]+\s){0,2}(?:fact|truth|certainty|case|rule|given)"

DUMMY_IT = pattern(
    rf"""{_IT_IS} (?: (?:rain|snow)(?:s|ed|ing|y)? | follows | seems | sunny | cloudy | \w+day
    | (?:true|false|the\scase|(?:im)?possible|necessary|(?:il)?legal|mandatory|forbidden)
      \s(?:that|to|for)
    | (?: {_FACT}|known|certain|clear|evident|obvious|undeniable|established|accepted|understood
        |proven|untrue|(?:in)?correct|holds|common\sknowledge|turns\sout )
      # In "it is a fact that matters", "that" starts no sentence.
      \sthat(?=\s\S+\s\w)(?!\s(?:is|was|has|can|will)\b) )\b"""
)
PERHAPS_DUMMY_IT = pattern(
    rf"""{_IT_IS} (?: (?:cold|hot|warm|windy|dark|late|early|night|winter|summer|after|before)\b
    | \d | \w+\s(?:that|to)\b )"""
)
IT_IS_A = pattern(rf"{_IT_IS} an?\s")
# "If Mara resigns, it is a problem" is about her resigning.
IT_OF_AN_EVENT = pattern(
    rf"""{_IT_IS} (?:(?:will|would|may|might|can)\s)?
    (?: (?:mean|matter|count|show|prove|cause|cost|take|help|hurt|affect|happen)s?
      | good|bad|sad|fine|ok(?:ay)?|fair|unfair|wrong|over|time|because|(?:il)?legal|\w+ing
      | an?\s(?:\w+\s)?(?:\w*day|night|sign|problem|shame|surprise|mistake|miracle|success|failure
        |disaster|crime|offen[cs]e|breach|violation|emergency|accident|win|loss|draw|foul) )\b"""
)
