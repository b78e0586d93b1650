"""The closed classes of English that the guards know. Every other word is content."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _table(pairs: str) -> dict[str, str]:
    return dict(pair.split(":") for pair in pairs.split())


INDEFINITE = _set("a an any")
COPULAS = _set("is are am")
NEGATIONS = _set("not never no nobody nothing neither nor without unless except")
RELATIVES = _set("who that which")
PRONOUNS = _set("they he she it them him")
UNIVERSAL = _set("every each all any")
EVERYONE = _set("everyone everybody everything anyone anybody anything those")
SOMEONE = _set("someone somebody something anyone anybody anything")
GENERIC = _set("thing things person people")
SIGNS = _set("< <= = >= >")
WITHIN_PHRASE = INDEFINITE | SIGNS | _set("not never no")
"""The little words that can stand between two words of one symbol: "may not keep a pet"."""
OBJECTS = GENERIC | _set("someone something everyone everything both")
"""The little words that a predicate may spell after its first: "tries new things"."""
LITTLE = _set(
    "the do does some there if then only and but or either both this these because whose"
).union(INDEFINITE, COPULAS, NEGATIONS, RELATIVES, PRONOUNS, UNIVERSAL, EVERYONE, SOMEONE, GENERIC)

MODALS = _set("can could may might must shall should will would")
LONG_MODALS = _table("have:must required:must able:can allowed:may permitted:may")
"""What each means before "to"."""
OUTSCOPES_NOT = _set("must should shall might")
FINITE = MODALS | _set("has have had was were did")
PREPOSITIONS = _set(
    "about above after against among as at before behind below between by during for from in "
    "inside into near of on outside over than through to toward under until with within"
)
ADVERBS = _set("always often seldom still already")
VAGUE = _set(
    "most many few fewer several various numerous lots plenty almost nearly half mostly typically "
    "generally normally"
)
PARTIAL = VAGUE | _set("certain other such")
"""A noun phrase that opens with one of these is not about a whole class."""
POSSESSIVES = _set("his her its their")
HEDGES = VAGUE | _set(
    "alleged apparent artificial aspiring ex fake former future hardly likely maybe often perhaps "
    "possible possibly potential probably prospective rarely seldom sometimes supposed usually "
    "vice"
)
LEANING = HEDGES | POSSESSIVES
MUTUAL = _set(
    "adjacent agree alike allies apart brothers classmates colleagues compatible connected couple "
    "cousins coworkers dating differ different disagree divorced enemies engaged equal friends "
    "identical incompatible interact linked married match meet met neighbors neighbours opposites "
    "other overlap parallel partners related relatives rivals roommates same share siblings "
    "similar sisters spouses strangers teammates together twins"
)
"""What two things are to each other, and neither is alone."""
MEASURES = _set(
    "age amount attendance average balance bmi capacity cost count credit deposit experience "
    "fever gpa grade height "
    "income length level limit pressure price rate rating revenue salary score size speed "
    "temperature tenure total value wage weight"
)
ANIMATE = _set(
    "animal baby cat child client customer daughter dependant dependent dog employee friend guest "
    "kid minor parent partner passenger patient pet relative son spouse student tenant visitor"
)
"""As objects, these rival the subject for a later "they"."""
REFUSING = _set("avoid ban banned barred fail failed forbidden prohibited refuse refused unable")
GRANTING = _set("able allowed entitled need obliged permitted required want")
"""Like a modal, one of these reaches over a whole "or"."""
NO_CONDITION = _set(
    "even as ask asked check checked decide know knew see sure tell wonder day time year moment "
    "choose state remember"
)
"""After these, "if" means "whether" or "although", and "when" names a time."""
PERIODS = _set("week month term quarter year")
WEATHER = _set("rain raining snow snowing sunny cloudy windy")

NOT_PLURAL = _set("news goods means arms series species lens was does yes plus thus")
IRREGULAR_PLURALS = _table(
    "people:person children:child men:man women:woman mice:mouse geese:goose feet:foot "
    "teeth:tooth wolves:wolf knives:knife thieves:thief shelves:shelf gases:gas"
)
PLURALS = _set("staff personnel police cattle").union(IRREGULAR_PLURALS)
IRREGULAR = IRREGULAR_PLURALS | _table(
    "has:have were:was his:their her:their its:their "
    "himself:themselves herself:themselves itself:themselves"
)
PAST = _table(
    "pay:paid have:had go:went take:took make:made get:got give:gave see:saw buy:bought "
    "sell:sold win:won lose:lost leave:left meet:met send:sent write:wrote eat:ate come:came "
    "drive:drove fly:flew hold:held keep:kept run:ran steal:stole submit:submitted stop:stopped "
    "begin:began bite:bit break:broke bring:brought build:built catch:caught choose:chose dig:dug "
    "draw:drew drink:drank fall:fell feed:fed feel:felt fight:fought find:found forget:forgot "
    "grow:grew hear:heard hide:hid know:knew lead:led ride:rode say:said sing:sang sit:sat "
    "sleep:slept speak:spoke spend:spent swim:swam teach:taught tell:told think:thought wear:wore"
)
PAST_FORMS = _set("was were did").union(PAST.values())
NUMERALS = _table(
    "zero:0 one:1 two:2 three:3 four:4 five:5 six:6 seven:7 eight:8 nine:9 ten:10 eleven:11 "
    "twelve:12 thirteen:13 fourteen:14 fifteen:15 sixteen:16 seventeen:17 eighteen:18 nineteen:19 "
    "twenty:20 thirty:30 forty:40 fifty:50 sixty:60 seventy:70 eighty:80 ninety:90"
)
