"""From a server's own traffic to examples, and to the problems that judge an adapter."""

import stat
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import pytest

from logictrack_training import loop
from logictrack_training.data import harvest
from logictrack_training.judging import HeldOut
from logictrack_training.sources import Drop, Rows, holds_traces
from logictrack_vllm.adapters.rehearsal import Grade, Rehearsal, rehearse
from logictrack_vllm.audit.steps import Training
from logictrack_vllm.service import Service
from logictrack_vllm.settings import Settings
from tests.policies.leave import EXPENSES, approved, compiled
from tests.scripted import Reader, Scripted, roles
from tests.training.traffic import NAMES, Question, drink, fee, logged, mixed

KINDS = ["amount", "system prompt", "rule set", "date", "missing fact"]


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.jsonl"


@pytest.fixture(params=KINDS)
async def question(request):
    leave = approved(await compiled()).as_policy("leave")
    date = Question(
        "My holiday starts on 15 March 2027. By when must I ask?",
        "1 | The first day of leave. | start(user) = 2027-03-15\n"
        "ASK 2 | What is the last day to ask? | deadline(user) = ?",
        "2027-03-01",
        ("S1. From P4, P7: Your last day to ask is 2027-03-01.\nAnswer: 2027-03-01",),
        leave,
    )
    missing = Question(
        "I was off for 5 days. Do I have to get a sick note?",
        "1 | Off 5 days. | days_sick(user) = 5\nASK 2 | Is a note needed? | note(user)",
        "Unknown",
        ("S1. Open: You need a doctor's note.\nAnswer: Unknown",),
        leave,
    )
    polite = replace(fee("Jo", 20), system="You work at the front desk.")
    kinds = fee("Jo", 20), polite, drink("wine"), date, missing
    return kinds[KINDS.index(request.param)]


def trained(*scripts):
    return Scripted(*scripts, training=Training.BACKTRACKS)


async def test_an_example_has_the_prompt_that_a_trained_reasoner_is_served(question, log):
    (path,) = harvest([await logged(log, [question])]).trajectories
    example, reasoner = path.example(), trained(question.scripts[-1])
    await question.put(reasoner, log.parent)
    assert example["prompt"] == reasoner.messages
    assert example["completion"][0]["content"] == "<backtrack>".join(question.scripts)


async def test_an_unknown_with_no_rule_set_may_be_a_misreading_and_is_not_learnt(log):
    reading = "1 | Jo is a pilot. | pilot(jo)\nASK 2 | Is Jo insured? | insured(jo)"
    script = "S1. Open: Jo is insured.\nAnswer: Unknown"
    question = Question("Jo flies for a living. Is she insured?", reading, "Unknown", (script,))
    assert harvest([await logged(log, [question])]).dropped == {Drop.NOT_VERIFIED: 1}


async def test_a_misreading_does_not_teach_the_model_to_take_back_its_right_step(log):
    misread = Question(
        "Every employee may enter. Interns must not enter. Jo is both. May Jo enter?",
        "1 | Every employee may enter. | forall x. employee(x) -> may_enter(x)\n"
        "3 | Jo is an employee. | employee(jo)\nASK 4 | May Jo enter? | may_enter(jo)",
        "No",
        ("S1. From P2: Jo may not enter.\n", "S1. From P1, P2: Jo may enter.\nAnswer: True"),
    )
    fooled = replace(misread, opinion="Yes")
    assert harvest([await logged(log, [fooled])]).trajectories[0].wrong
    found = harvest([await logged(log, [misread])])
    assert (found.trajectories, found.dropped) == ([], {Drop.DISPUTED: 2})


async def rehearsed(question, trace, reasoner):
    """The reader may not be asked anything."""
    policies, reader = {"any": question.policy} if question.policy else {}, Reader()
    sent = Rehearsal(trace=trace, system=question.system).model_dump_json()
    with closing(Service(Settings())) as service:
        job = Rehearsal.model_validate_json(sent).job(service.settings, policies)
        grade = await rehearse(service, job, roles(reasoner, reader))
    assert reader.calls == []
    return grade


async def test_a_rehearsal_is_the_served_problem_with_no_second_reading(question, tmp_path):
    served, again = trained(question.scripts[-1]), trained(question.scripts[-1])
    grade = await rehearsed(question, await question.put(served, tmp_path), again)
    assert grade == (Grade.RIGHT if question.opinion == "Unknown" else Grade.UNAIDED)
    assert again.messages == served.messages
    assert again.submissions[0].grammar == served.submissions[0].grammar


async def test_a_rehearsal_grades_rewinds_and_wrong_answers(tmp_path):
    wine, sum = drink("wine"), fee("Jo", 20)
    trace = await wine.put(Scripted(*wine.scripts), tmp_path)
    assert await rehearsed(wine, trace, trained(*wine.scripts)) == Grade.PROVED
    with pytest.raises(ValueError, match="no rule set expenses with that hash"):
        await rehearsed(sum, trace, trained())
    trace = await sum.put(Scripted(*sum.scripts), tmp_path)
    assert await rehearsed(sum, trace, trained(*["Answer: 26"] * 3)) == Grade.WRONG
    # As when it is served, a prompted model's answer is its second opinion.
    assert await rehearsed(sum, trace, Scripted(*["Answer: 26"] * 3)) == Grade.RIGHT


def chosen(log, most=100, rules=(EXPENSES.rules,)):
    return HeldOut.chosen([log], most, rules, salted=False)


async def test_a_fifth_is_held_out_and_nothing_near_it_is_trained_on(log):
    held = chosen(await logged(log, mixed()))
    assert (len(held.cases), len(chosen(log, most=2).cases)) == (6, 2)
    assert {bool(case.trace.rules) for case in held.cases} == {True, False}
    assert not any(case.trace.rules for case in chosen(log, rules=()).cases)
    reworded = [replace(each, text=each.text.replace("?", ", please?")) for each in mixed()]
    found = harvest([await logged(log, reworded)], is_held_out=held.guard([]))
    assert found.dropped == {Drop.HELD_OUT: 12, Drop.DUPLICATE: 24}


async def test_problems_that_the_reasoner_failed_are_held_out_and_disputed_ones_never(log):
    failed = [replace(each, scripts=()) for each in mixed()[:5]]
    disputed = [replace(each, opinion="Yes") for each in mixed()[5:15]]
    (case,) = chosen(await logged(log, [*failed, *disputed])).cases
    assert (case.trace.status, case.trace.second_opinion) == ("unverified", "False")


async def test_premises_that_all_problems_share_do_not_make_them_one(log):
    rules = "Every pilot is a worker. Every worker is insured. Every cook is tall. No cat is rich."

    def about(name, what="a worker"):
        proof = f"S1. From P1, P5: {name} is a worker.\nAnswer: True"
        return Question(f"{rules} {name} is a pilot. Is {name} {what}?", "", "Yes", (proof,))

    held = chosen(await logged(log, map(about, NAMES.split())))
    await logged(log, (about(name, "insured") for name in NAMES.split()))
    found = harvest([log], is_held_out=held.guard([]))
    assert (len(held.cases), found.dropped[Drop.HELD_OUT], len(found.trajectories)) == (3, 6, 12)


async def test_a_logged_problem_that_is_a_validation_row_is_not_trained_on(log, problems):
    (row,) = rows = Rows.load([problems], None, validation=1).validation
    script = f"S1. From P1: {row.premises[0]}\nAnswer: True"
    text = f"{row.premises[0]} Is {row.premises[0].replace(' is', '')[:-1]}?"
    await logged(log, [Question(text, "", "Yes", (script,))])
    assert harvest([log], is_held_out=HeldOut().guard(rows)).dropped == {Drop.HELD_OUT: 1}


async def test_a_log_is_told_from_a_file_of_problems(log, problems):
    await logged(log, [fee("Jo", 20)])
    log.write_text(f'cut short"}}\n{log.read_text()}')
    assert (holds_traces(log), holds_traces(type(log)(problems))) == (True, False)


class TestFolder:
    @pytest.fixture
    def hold_out(self, log, tmp_path):
        def hold_out(has_begun=False, rules=(EXPENSES.rules,)):
            plan = SimpleNamespace(
                out=tmp_path, traces=[log], validation=100, salted=False, has_begun=has_begun
            )
            return loop.held_out(plan, Rows([], []), rules)

        return hold_out

    async def test_it_keeps_its_cases_private_and_to_them_as_the_log_grows(self, log, hold_out):
        await logged(log, mixed())
        first = hold_out()
        await logged(log, [fee("Pat", amount) for amount in range(50, 55)])
        assert hold_out(has_begun=True) == first
        assert stat.S_IMODE(log.with_name("held-out.json").stat().st_mode) == 0o600
        with pytest.raises(ValueError, match="expenses, which the server lacks or has changed"):
            hold_out(has_begun=True, rules=())

    async def test_too_short_a_log_is_refused_with_what_it_holds(self, log, hold_out, capsys):
        await logged(log, [drink("wine"), replace(drink("beer"), opinion="Yes")])
        with pytest.raises(ValueError, match="30 or more different problems"):
            hold_out()
        assert f"1  {Drop.DISPUTED}" in capsys.readouterr().err
