import asyncio

import pytest

from logictrack_vllm.logic.parser import parse
from logictrack_vllm.reading.model import CutOff, ModelError
from logictrack_vllm.reading.problem import Statement
from logictrack_vllm.reading.translation.translator import Glossary, PremiseCache, Translator

RULE = Statement("Every pilot is a worker.")
FACT = Statement("Mara is a pilot.")
RULE_FORMULA = "forall x. pilot(x) -> worker(x)"


class Scripted:
    """Gives its replies in order, and raises those that are exceptions."""

    def __init__(self, *replies, version="1"):
        self.replies = list(replies)
        self.version = version
        self.prompts = []

    async def reply(self, messages, *, grammar, max_tokens, seed):
        self.prompts.append(list(messages))
        reply = self.replies.pop(0)
        if isinstance(reply, BaseException):
            raise reply
        return reply


def translator(model, repairs=3, cache=None, salt=None):
    # Only strict mode needs a solver.
    return Translator(model, None, repairs=repairs, cache=cache or PremiseCache(8), salt=salt)


async def translate(model, text, reviewed=(), repairs=3):
    premises = [Statement(sentence, parse(formula)) for sentence, formula in reviewed]
    _, glossary = await translator(model).premises(premises)
    translation, _ = await translator(model, repairs).sentence(Statement(text), glossary)
    return translation


async def test_a_refused_formula_is_asked_for_again_with_the_objection():
    model = Scripted("pilot(", "pilot(mara)", "not pilot(mara)")
    translation = await translate(model, "Mara is not a pilot.")
    assert translation.formula == parse("not pilot(mara)")
    assert 'it leaves out "not"' in model.prompts[2][-1]["content"]


async def test_when_repairs_run_out_the_reason_shows_the_last_formula():
    model = Scripted("nurse(mara)", "pilot(tom)", "pilot(mara)")
    translation = await translate(model, FACT.text, repairs=1)
    assert (translation.formula, translation.fault) == (None, False)
    assert "pilot(tom)" in translation.reason


async def test_a_prompt_is_never_sent_twice():
    model = Scripted(*["pilot(tom)"] * 4)
    await translate(model, FACT.text)
    assert len(model.prompts) == 2


async def test_a_model_that_is_down_is_a_fault_and_is_asked_once():
    model = Scripted(ModelError("connection refused"))
    translation = await translate(model, FACT.text)
    assert translation.fault
    assert "connection refused" in translation.reason


@pytest.mark.parametrize(("first", "fault"), [(CutOff(), True), ("pilot(tom)", False)])
async def test_cut_offs_are_a_fault_only_if_every_try_was_one(first, fault):
    translation = await translate(Scripted(first, CutOff(), CutOff()), FACT.text)
    assert (translation.formula, translation.fault) == (None, fault)


async def test_cancellation_propagates():
    with pytest.raises(asyncio.CancelledError):
        await translate(Scripted(asyncio.CancelledError()), FACT.text)


@pytest.mark.parametrize("text", ["", "?!", "It is.", "Mara is " + "very " * 200 + "tall."])
async def test_a_sentence_that_cannot_be_checked_is_refused_with_no_call(text):
    translation = await translate(Scripted(), text)
    assert (translation.formula, translation.fault) == (None, False)


async def test_a_known_sentence_costs_no_call():
    translation = await translate(Scripted(), " mara is a  PILOT", [(FACT.text, "flies(m)")])
    assert (translation.formula, translation.reviewed) == (parse("flies(m)"), True)


async def test_reviewed_formulas_set_the_vocabulary_wherever_they_stand():
    premises = [RULE, Statement("Pilots exist.", parse("exists x. Pilots(x)"))]
    (rule, reviewed), _ = await translator(Scripted(RULE_FORMULA)).premises(premises)
    assert rule.formula == parse("forall x. Pilots(x) -> worker(x)")
    assert (rule.reviewed, reviewed.reviewed) == (False, True)


@pytest.mark.parametrize("reply", ["has_cert(mara)", "holds_current_certificate(mara)"])
@pytest.mark.parametrize("symbol", ["has_cert", "ok"])
async def test_a_reviewed_symbol_stands_for_the_words_of_its_sentence(symbol, reply):
    rule = ("Every pilot holds a current certificate.", f"forall x. pilot(x) -> {symbol}(x)")
    model = Scripted(reply.replace("has_cert", symbol))
    translation = await translate(model, "Mara holds a current certificate.", [rule])
    assert translation.formula == parse(f"{symbol}(mara)")


async def test_a_reviewed_symbol_can_hold_a_name_or_shorten_one():
    reviewed = [("Every pilot may enter the hangar.", "forall x. pilot(x) -> may_enter(x)")]
    reviewed += [(FACT.text, "pilot(m)")]
    hangar = await translate(
        Scripted("may_enter(mara, hangar)"), "Mara may enter the hangar.", reviewed
    )
    vault = await translate(
        Scripted("may_enter(mara, vault)"), "Mara may enter the vault.", reviewed
    )
    assert (hangar.formula, vault.formula) == (parse("may_enter(m)"), parse("may_enter(m, vault)"))


async def test_words_that_no_reviewed_symbol_is_known_to_mean_make_near_duplicates():
    one = translator(Scripted("worker(mara)"))
    _, glossary = await one.premises([Statement(RULE.text, parse("forall x. p(x) -> q(x)"))])
    _, glossary = await one.sentence(Statement("Mara is a worker."), glossary)
    assert glossary.near_duplicates() == [("q", "worker")]


@pytest.mark.parametrize(
    ("reviewed", "text", "reply"),
    [
        (("Tom is not allowed.", "banned(tom)"), "Ann is allowed.", "banned(ann)"),
        (("Tom reports to Ann.", "manages(ann, tom)"), "Bo reports to Al.", "manages(bo, al)"),
        (("Tom holds a certificate.", "ok(tom)"), "Ann holds a pen.", "ok(ann)"),
    ],
)
async def test_a_reviewed_symbol_stands_for_no_other_words(reviewed, text, reply):
    translation = await translate(Scripted(reply), text, [reviewed], repairs=0)
    assert translation.formula is None


async def test_a_formula_must_fit_the_sorts_so_far():
    reviewed = [("Tom has a rank.", "ranks(tom)")]
    translation = await translate(Scripted("ranks(tom) = 3"), "Tom ranks 3.", reviewed, repairs=0)
    assert translation.formula is None


async def test_a_reviewed_claim_that_clashes_in_sorts_fails():
    one = translator(Scripted("pilot(mara)"))
    _, glossary = await one.premises([FACT])
    claim, _ = await one.sentence(Statement("Mara flies high.", parse("pilot(mara) > 3")), glossary)
    assert (claim.formula, claim.fault) == (None, False)


async def test_each_prompt_extends_the_one_before():
    model = Scripted(RULE_FORMULA, "pilot(mara)")
    await translator(model).premises([RULE, FACT])
    first, second = model.prompts
    assert second[: len(first)] == first


async def test_the_prompt_stops_growing():
    reviewed = [(f"Member {n} is a senior crew member.", f"senior(m{n})") for n in range(200)]
    model = Scripted("pilot(mara)")
    await translate(model, FACT.text, reviewed)
    assert sum(len(message["content"]) for message in model.prompts[0]) < 8_000


async def test_premises_are_translated_once():
    cache = PremiseCache(8)
    first = await translator(Scripted("pilot(mara)"), cache=cache).premises([FACT])
    assert await translator(Scripted(), cache=cache).premises([FACT]) == first


@pytest.mark.parametrize(
    ("version", "repairs", "salt"), [("2", 3, None), ("1", 0, None), ("1", 3, "tenant")]
)
async def test_the_cache_keeps_versions_repairs_and_salts_apart(version, repairs, salt):
    cache = PremiseCache(8)
    await translator(Scripted("pilot(mara)"), cache=cache).premises([FACT])
    model = Scripted("pilot(mara)", version=version)
    await translator(model, repairs, cache, salt).premises([FACT])
    assert model.prompts


@pytest.mark.parametrize(("size", "first"), [(8, ModelError("down")), (0, "pilot(mara)")])
async def test_faults_are_not_cached_and_size_zero_caches_nothing(size, first):
    model = Scripted(first, "pilot(mara)")
    one = translator(model, cache=PremiseCache(size))
    await one.premises([FACT])
    await one.premises([FACT])
    assert len(model.prompts) == 2


async def test_the_cache_forgets_the_oldest():
    model = Scripted("pilot(mara)", RULE_FORMULA, "pilot(mara)")
    one = translator(model, cache=PremiseCache(1))
    for premise in (FACT, RULE, FACT):
        await one.premises([premise])
    assert not model.replies


async def test_a_sentence_leaves_the_glossary_that_it_was_given_alone():
    empty = Glossary()
    _, grown = await translator(Scripted("pilot(mara)")).sentence(FACT, empty)
    assert (empty, grown.formulas) == (Glossary(), [parse("pilot(mara)")])


@pytest.mark.parametrize(
    ("first", "second", "replies"),
    [
        ("Tom is paid $50.", "Ann paid $50.", ["paid_dollars(tom) = 50", "paid_dollars(ann) = 50"]),
        ("Tom guards.", "Ann is not a guard.", ["guards(tom)", "not guard(ann)"]),
    ],
)
async def test_no_symbol_means_both_being_and_doing(first, second, replies):
    one = translator(Scripted(*replies), repairs=0)
    (kept, refused), _ = await one.premises([Statement(first), Statement(second)])
    assert (kept.formula, refused.formula) == (parse(replies[0]), None)
