import asyncio
import re
from contextlib import closing

import pytest

from logictrack_vllm.audit.methods import ledger
from logictrack_vllm.reading.model import ModelError
from logictrack_vllm.search.events import Kept
from logictrack_vllm.service import Job, Service
from logictrack_vllm.settings import Settings
from tests.scripted import (
    HANG,
    LOOSE_PREMISES,
    PREMISES,
    Phrasebook,
    Reader,
    Scripted,
    audit,
    problem,
    roles,
)

WORKER = "S1. From P3, P1: Mara is a worker.\n"
INSURED = "S2. From S1, P2: Mara is insured.\n"
COOK = "S2. From S1: Mara is a cook.\n"
RICH = "S2. From S1: Mara is rich.\n"
WRONG = "S2. From S1: Mara is not a pilot.\n"
PROOF = WORKER + INSURED + "Answer: True"
SHOWN = "S1. From P1, P3: Mara is a worker.\nS2. From P2, S1: Mara is insured.\nAnswer: True"
LOOSE = problem(LOOSE_PREMISES)


async def test_a_sound_proof_takes_one_submission_and_is_verified():
    reasoner = Scripted(PROOF)
    outcome = await audit(reasoner)
    assert outcome.content == SHOWN
    assert (outcome.trace.status, outcome.end.finish_reason) == ("verified", "stop")
    assert len(reasoner.submissions) == 1
    assert outcome.usage.discarded == 0


async def test_a_reasoner_is_held_to_the_problems_own_phrases():
    reasoner = Scripted(PROOF)
    await audit(reasoner)
    (first,) = reasoner.submissions
    assert re.fullmatch(first.grammar, PROOF) and re.fullmatch(first.grammar, WRONG + PROOF)
    for other in ("Mara is a cook.", "Bo is a worker.", "A worker is what Mara is."):
        assert not re.fullmatch(first.grammar, PROOF.replace("Mara is a worker.", other))


async def test_with_a_premise_unread_a_reasoner_may_use_any_words():
    reasoner = Scripted(PROOF)
    await audit(reasoner, problem([*PREMISES, "Most pilots cook."]))
    assert re.fullmatch(reasoner.submissions[0].grammar, COOK + PROOF)


async def test_a_bad_step_rewinds_to_the_accepted_token_ids_plus_feedback():
    reasoner = Scripted(WORKER + COOK + INSURED, INSURED + "Answer: True")
    outcome = await audit(reasoner)
    *kept, feedback, _ = reasoner.submissions[1].reply
    assert "".join(piece.text for piece in kept) == WORKER
    assert all(piece.token is not None for piece in kept)
    assert feedback.text.startswith('Checker: "Mara is a cook." does not follow.')
    assert outcome.content == SHOWN
    (rejected,) = outcome.trace.rejected
    assert (rejected.position, rejected.status, rejected.reward) == (2, "unsupported", 0.75)
    assert (rejected.reused_tokens, rejected.recomputed_tokens) == (100, len(kept) + 2)
    assert outcome.usage.discarded > 0


async def test_a_token_that_straddles_two_steps_is_cut_at_the_boundary():
    tokens = ["S1. From P3, P1:", " Mara is a worker", ".\nS2", ". From S1: Mara is a cook.\n"]
    reasoner = Scripted(tokens, INSURED + "Answer: True")
    assert (await audit(reasoner)).content == SHOWN
    kept = reasoner.submissions[1].reply[:-2]
    assert [(piece.text, piece.token is None) for piece in kept[1:]] == [
        (" Mara is a worker", False),
        (".\n", True),
    ]


async def test_when_retries_run_out_the_best_attempt_is_forced_marked_and_never_trusted():
    reasoner = Scripted(WORKER + WRONG, COOK, RICH, "S3. From S2: Mara is not rich.\n")
    outcome = await audit(reasoner)
    forced = outcome.trace.steps[1]
    assert (forced.text, forced.status, forced.forced) == ("Mara is a cook.", "unsupported", True)
    assert "S2 [not verified: unsupported]. From S1: Mara is a cook.\n" in outcome.content
    assert reasoner.submissions[3].context.endswith(COOK)
    assert "Mara is a cook." not in [each.text for each in outcome.trace.rejected]


async def test_a_forced_step_cannot_support_a_later_one():
    posed = problem([*PREMISES, ("Cooks are rich.", "forall x. cook(x) -> rich(x)")])
    outcome = await audit(Scripted(WORKER + COOK, RICH), posed, retries=0)
    assert [step.status for step in outcome.trace.steps[1:]] == ["unsupported", "unsupported"]


async def test_a_forced_step_leaves_the_trace_unverified_though_the_answer_is_verified():
    outcome = await audit(Scripted(WORKER + COOK, INSURED + "Answer: True"), retries=0)
    assert (outcome.trace.status, outcome.trace.answer_status) == ("unverified", "verified")
    assert outcome.content.endswith(
        "[unverified: S2 is unsupported, so the steps are no proof]\nAnswer: True"
    )


async def test_a_restated_line_is_dropped_without_a_rewind_and_its_label_still_cites_it():
    script = "S1. From P3: Mara is a pilot.\nS2. From S1, P1: Mara is a worker.\n"
    reasoner = Scripted(script + "S3. From S2, P2: Mara is insured.\nAnswer: True")
    outcome = await audit(reasoner)
    assert (outcome.content, len(reasoner.submissions)) == (SHOWN, 1)
    assert [step.cited for step in outcome.trace.steps] == [("P3", "P1"), ("S1", "P2")]
    assert [(each.status, each.rewound) for each in outcome.trace.rejected] == [
        ("redundant", False)
    ]


async def test_a_loop_is_rewound_without_spending_a_retry():
    reasoner = Scripted(WORKER * 2, WORKER, INSURED + "Answer: True")
    outcome = await audit(reasoner, retries=0)
    assert outcome.content == SHOWN
    assert [each.rewound for each in outcome.trace.rejected] == [True, True]


async def test_a_reasoner_that_only_repeats_itself_is_asked_for_its_answer():
    reasoner = Scripted(WORKER * 2, WORKER, WORKER, "Answer: True")
    await audit(reasoner, retries=0)
    onward = SHOWN.partition("\n")[2]
    assert re.fullmatch(reasoner.submissions[2].grammar, onward)
    assert not re.fullmatch(reasoner.submissions[3].grammar, onward)


async def test_a_lower_step_threshold_lets_an_unsupported_step_pass_but_still_marks_it():
    outcome = await audit(Scripted(WORKER + COOK + INSURED + "Answer: True"), step_threshold=0.7)
    assert outcome.trace.rejected == ()
    assert "S2 [not verified: unsupported]" in outcome.content


async def test_the_mean_threshold_rewinds_a_step_that_passes_by_itself():
    outcome = await audit(Scripted(WORKER + COOK), step_threshold=0.7, mean_threshold=0.9)
    assert [each.text for each in outcome.trace.rejected] == ["Mara is a cook."]


async def test_a_refuted_answer_is_rewound_and_the_first_one_is_recorded():
    outcome = await audit(Scripted(WORKER + INSURED + "Answer: False", "Answer: True"))
    assert outcome.content == SHOWN
    assert (outcome.trace.first_answer, outcome.trace.answer) == ("False", "True")
    assert [(each.kind, each.text) for each in outcome.trace.rejected] == [("answer", "False")]


async def test_the_first_answer_stands_when_every_retry_is_refuted():
    outcome = await audit(Scripted(WORKER + "Answer: False", "Answer: Unknown", "Answer: Unknown"))
    assert (outcome.trace.answer, outcome.trace.status) == ("False", "refuted")
    assert outcome.content.endswith("Answer: False")


async def test_a_right_answer_with_no_proof_is_sent_back_for_the_missing_step():
    reasoner = Scripted(WORKER + "Answer: True", INSURED + "Answer: True")
    assert (await audit(reasoner)).content == SHOWN
    assert not re.fullmatch(reasoner.submissions[1].grammar, "Answer: True")


async def test_asking_for_a_proof_never_loses_a_right_answer():
    outcome = await audit(Scripted(WORKER + "Answer: True", "Answer: False", "Answer: False"))
    assert (outcome.trace.answer, outcome.trace.status) == ("True", "unverified")


@pytest.mark.parametrize("trouble", ["((", [ModelError("down")]], ids=["nonsense", "down"])
async def test_a_useless_translator_changes_nothing_that_the_reasoner_writes(trouble):
    reasoner = Scripted(WORKER + COOK + "Answer: True")
    outcome = await audit(reasoner, LOOSE, translator=Scripted(*[trouble] * 50))
    assert (outcome.trace.answer, outcome.trace.status) == ("True", "unverified")
    assert len(reasoner.submissions) == 1
    assert outcome.content.count("[not verified") == 2


async def test_a_translator_that_is_down_is_called_once_a_request():
    translator = Scripted([ModelError("down")])
    loose = "S1. From P1: A worker is what Mara is.\nS2. From S1: Insured is what Mara is.\n"
    outcome = await audit(Scripted(loose + "Answer: True"), translator=translator)
    assert len(translator.submissions) == 1
    assert [(step.status, step.reward) for step in outcome.trace.steps] == [("error", None)] * 2


async def test_a_cut_off_translation_marks_the_step_and_causes_no_rewind():
    translator = Phrasebook({"A cook is what Mara is.": ["cook(mara)"] + [" "] * 999})
    reasoner = Scripted(f"{WORKER}S2. From S1: A cook is what Mara is.\n{INSURED}Answer: True")
    outcome = await audit(reasoner, translator=translator, repairs=0)
    assert (outcome.trace.steps[1].status, outcome.trace.rejected) == ("error", ())


@pytest.mark.parametrize("lead", [0, 1, 2])
async def test_decoding_runs_ahead_of_a_slow_verdict_by_the_lead_and_no_further(lead):
    slow = "S1. From P3, P1: A worker is what Mara is.\n"
    reasoner = Scripted(slow * 9)
    translator = Phrasebook({"A worker is what Mara is.": [HANG]})
    await audit(reasoner, translator=translator, lead=lead, time_budget=0.5)
    assert reasoner.submissions[0].written == slow * (lead + 1)


async def test_decoding_resumes_from_the_last_step_after_a_pause():
    reasoner = Scripted(PROOF, INSURED, "Answer: True")
    assert (await audit(reasoner, lead=0)).content == SHOWN
    assert [each.context for each in reasoner.submissions] == ["", WORKER, WORKER + INSURED]


async def test_the_step_budget_asks_for_the_answer_and_says_that_it_ran_out():
    outcome = await audit(Scripted(PROOF, "Answer: True"), step_budget=1)
    assert len(outcome.trace.steps) == 1
    assert (outcome.trace.answer, outcome.trace.status) == ("True", "unverified")
    assert (outcome.trace.budget, outcome.end.finish_reason) == ("steps", "length")


@pytest.mark.parametrize("limit", [{"job": {"max_tokens": 20}}, {"token_budget": 20}])
async def test_a_token_limit_keeps_whole_checked_steps_and_no_answer(limit):
    outcome = await audit(Scripted(PROOF), **limit)
    assert outcome.content == "S1. From P1, P3: Mara is a worker.\n"
    assert (outcome.trace.answer, outcome.trace.status) == (None, "unverified")
    assert (outcome.trace.budget, outcome.end.finish_reason) == ("tokens", "length")
    assert outcome.usage.kept <= 20


@pytest.mark.parametrize(
    "scripts",
    [
        (WORKER + COOK, INSURED + "Answer: True"),
        (WORKER + INSURED + "Answer: False", "Answer: True"),
        ("S0. From P3: Mara is a pilot.\n" + PROOF,),
    ],
)
async def test_discarded_tokens_do_not_count_against_max_tokens(scripts):
    needed = (await audit(Scripted(PROOF))).usage.kept
    outcome = await audit(Scripted(*scripts), job={"max_tokens": needed})
    assert (outcome.content, outcome.usage.kept, outcome.trace.budget) == (SHOWN, needed, None)


async def test_an_answer_stands_unverified_if_time_runs_out_during_its_check(monkeypatch):
    monkeypatch.setattr(ledger, "check_answer", lambda *_: asyncio.Event().wait())
    trace = (await audit(Scripted(PROOF), time_budget=1)).trace
    assert (trace.answer, trace.status, trace.budget) == ("True", "unverified", "time")


async def test_a_low_mean_never_rewinds_a_verified_step():
    outcome = await audit(Scripted(COOK, PROOF), retries=0, mean_threshold=0.99)
    assert [step.forced for step in outcome.trace.steps] == [True, False, False]


async def test_the_time_budget_keeps_the_first_answer():
    reasoner = Scripted(WORKER + "Answer: False", [HANG])
    outcome = await audit(reasoner, time_budget=0.5)
    assert (outcome.trace.answer, outcome.trace.status) == ("False", "refuted")
    assert (outcome.trace.budget, outcome.end.finish_reason) == ("time", "length")
    assert reasoner.running == 0


async def test_a_translator_that_hangs_on_the_premises_leaves_time_for_an_answer():
    outcome = await audit(Scripted(PROOF), LOOSE, translator=Scripted([HANG]), time_budget=1.5)
    assert (outcome.trace.answer, outcome.trace.status) == ("True", "unverified")
    assert outcome.trace.reason.startswith("time ran out during translation")
    assert [premise.text for premise in outcome.trace.premises] == list(LOOSE_PREMISES)


@pytest.mark.parametrize("stop", ["insured", ".\nS2", "\n"])
async def test_a_stop_string_cuts_the_clients_text_even_across_steps(stop):
    outcome = await audit(Scripted(PROOF), job={"stop": [stop]})
    assert outcome.content == SHOWN.partition(stop)[0]
    assert (outcome.trace.answer, outcome.end.finish_reason) == (None, "stop")


async def test_a_stop_string_in_rejected_text_stops_nothing():
    reasoner = Scripted(WORKER + COOK, INSURED + "Answer: True")
    assert (await audit(reasoner, job={"stop": ["cook", "True!"]})).content == SHOWN


async def test_a_seed_gives_each_choice_and_each_attempt_its_own_repeatable_seed():
    async def seeds(seed):
        reasoner = Scripted(*[COOK] * 4)
        await audit(reasoner, job={"seed": seed, "n": 2})
        return sorted(each.seed for each in reasoner.submissions)

    first = await seeds(7)
    assert len(set(first)) == len(first) > 4
    assert not set(first) & set(await seeds(-7))
    assert len(set(first) & set(await seeds(7))) > 4


async def test_a_reasoner_that_writes_prose_is_asked_once_for_its_answer():
    outcome = await audit(Scripted("Let me see.\n" + "so " * 400, "I cannot say."))
    assert outcome.content == "[unverified: there is no answer]\n"


async def test_a_failing_reasoner_raises_after_the_steps_that_it_finished():
    with closing(Service(Settings(reading="literal"))) as service:
        reasoner = Scripted([WORKER, ModelError("engine died")])
        run = await service.prepare(Job(problem(), service.settings), roles(reasoner))
        kept = []
        with pytest.raises(ModelError, match="engine died"):
            async with run.events() as events:
                async for _, event in events:
                    kept += [event.step.text] if isinstance(event, Kept) else []
    assert kept == ["Mara is a worker."]


async def test_leaving_the_event_stream_stops_every_task():
    before = asyncio.all_tasks()
    with closing(Service(Settings(reading="literal"))) as service:
        reasoner = Scripted([WORKER, HANG], [WORKER, HANG])
        run = await service.prepare(Job(problem(), service.settings, n=2), roles(reasoner))
        async with run.events() as events:
            async for _, event in events:
                if isinstance(event, Kept):
                    break
        assert reasoner.running == 0
    assert asyncio.all_tasks() == before


async def test_premises_are_translated_once_for_each_cache_salt():
    reading = "3 | Mara is a pilot. | pilot(mara)\nASK 4 | Is Mara insured? | insured(mara)"

    async def translations(salt):
        translator = Reader(reading)
        run = await service.prepare(
            Job(LOOSE, service.settings, cache_salt=salt), roles(Scripted(), translator)
        )
        async with run.events() as events:
            [_ async for _ in events]
        return len(translator.asked("reader"))

    with closing(Service(Settings(reading="literal"))) as service:
        assert [await translations(salt) for salt in ("a", "a", "b")] == [1, 0, 1]


async def test_without_citation_repair_a_true_step_with_wrong_citations_is_rewound():
    reasoner = Scripted("S1. From P2: Mara is a worker.\n", PROOF)
    outcome = await audit(reasoner, citation_repair=False)
    assert [each.status for each in outcome.trace.rejected] == ["leap"]
    assert outcome.content == SHOWN


async def test_without_the_answer_check_the_first_answer_stands_with_its_true_status():
    trace = (await audit(Scripted(WORKER + "Answer: False", PROOF), answer_check=False)).trace
    assert (trace.answer, trace.status, trace.rejected) == ("False", "refuted", ())


async def test_without_hints_feedback_names_no_line_and_no_next_step():
    reasoner = Scripted(WRONG, WORKER + "Answer: True", INSURED + "Answer: True")
    await audit(reasoner, hints=False)
    assert re.findall("Checker: (.*)", reasoner.submissions[-1].context) == [
        '"Mara is not a pilot." is wrong.',
        "no step proves that answer.",
    ]


async def test_decoding_stops_once_a_line_cannot_fit_in_max_tokens():
    outcome = await audit(Scripted(["S1", ".", *[" "] * 590]), job={"max_tokens": 30})
    assert outcome.end.finish_reason == "length"
    assert outcome.usage.discarded <= 32
