import pytest

from logictrack_vllm.logic.parser import parse
from logictrack_vllm.reading.messages import read_problem
from logictrack_vllm.reading.problem import Statement

ASK = "Based on the above information, is the following statement true, false, or uncertain? "
FOLIO = {
    "premises": ["[BG] All otters swim. ", "Pim is an otter."],
    "premises-FOL": ["∀x (Otter(x) → Swims(x))", "Otter(pim)"],
    "conclusion": "Pim swims.",
    "conclusion-FOL": "Swims(pim)",
    "label": "True",
}


def reward(write, name, premise, question, answer):
    row = {"id": f"{name}_1", "premise": premise, "question": question, "answer": answer}
    write("rollout/data.jsonl", [row, row | {"id": "another_1"}])


def problem(row):
    return read_problem(
        row.messages,
        premises=[Statement(premise) for premise in row.premises],
        claim=row.claim and Statement(row.claim),
        options=[Statement(option) for option in row.options],
        required=True,
    )


def test_esnli_tokens_are_joined(write, only):
    reward(write, "esnli", ["An", "otter", "dives."], ["It", "rains."], "neutral")
    row = only("esnli")
    assert (row.premises, row.claim) == (("An otter dives.",), "It rains.")
    assert row.labels["Unknown"] == row.gold == "neutral"


def test_false_and_unknown_are_both_not_entailment_in_logiqa(write, only):
    reward(write, "logiqa", "Tea is hot.", "Tea is green.", "not-entailment")
    row = only("logiqa")
    assert row.labels["False"] == row.labels["Unknown"] == row.gold


def test_sentences_without_spaces_are_split(write, only):
    reward(write, "proofwriter", "Pim is wet.Pim is shy.", "Pim is wet.", "True")
    assert only("proofwriter").premises == ("Pim is wet.", "Pim is shy.")


def test_a_two_way_set_says_so_without_adding_a_premise(write, only):
    row = {"id": "P_1", "context": "Pim is a glorp.", "answer": "B"}
    row["question"] = "Is the following statement true or false? Pim is shy."
    path = write("ProntoQA/dev.json", [row])
    row = only(f"prontoqa={path}")
    assert (row.claim, row.gold) == ("Pim is shy.", "False")
    assert row.instruction and "Unknown" not in row.labels
    assert (len(problem(row).premises), problem(row).doubts) == (1, ())


@pytest.mark.parametrize("stem", ["What do otters eat?", "otters eat ", "Otters hunt. For what?"])
def test_qasc_has_two_facts_options_and_a_question_that_the_server_keeps(write, only, stem):
    reward(write, "qasc", "otters eat fish Trout are fish.", f"{stem} (A) hay (B) trout", "B")
    row = only("qasc")
    assert row.premises == ("Otters eat fish.", "Trout are fish.")
    assert (row.options, row.gold) == (("hay", "trout"), "B")
    assert problem(row).question == row.message


def test_folio_brings_its_formulas(write, only):
    row = only(f"folio={write('folio-validation.jsonl', [FOLIO])}")
    assert row.premises == ("All otters swim.", "Pim is an otter.")
    assert row.logic.premises[1] == ("Pim is an otter.", parse("Otter(pim)"))
    assert row.logic.claim == ("Pim swims.", parse("Swims(pim)"))


@pytest.mark.parametrize("formulas", [["Otter(pim)"], ["∀x (Otter(x)", "Otter(pim)"]])
def test_faulty_formulas_give_no_logic(write, only, formulas):
    assert only(f"folio={write('f.jsonl', [FOLIO | {'premises-FOL': formulas}])}").logic is None


@pytest.mark.parametrize(("claim", "has_formula"), [("Pim swims.", True), ("Pim flies.", False)])
def test_a_copy_of_a_folio_story_gets_its_formulas(write, only, claim, has_formula):
    write("folio-validation.jsonl", [FOLIO])
    reward(write, "folio", "Pim is an otter.\nAll otters swim.", claim, "True")
    logic = only("folio").logic
    assert logic.premises[0] == ("Pim is an otter.", parse("Otter(pim)"))
    assert (logic.claim is not None) is has_formula


def test_proverqa_has_a_formula_for_a_repeated_sentence(write, only):
    row = {"id": 1, "context": "Pim swims. Pim swims.", "question": f"{ASK}Pim flies."}
    row |= {"answer": "C", "nl2fol": {"Pim swims.": "swim(Pim)"}, "conclusion_fol": "fly(Pim)"}
    write("easy.json", [row])
    row = only("proverqa")
    assert (row.id, row.claim, row.gold) == ("easy_1", "Pim flies.", "Uncertain")
    assert len(row.logic.premises) == 2


@pytest.mark.parametrize(
    ("last", "claim"),
    [
        ("Therefore, it must be the case that no kite is a drum.", "No kite is a drum."),
        ("From this, we can deduce that a kite that hums is red.", "A kite that hums is red."),
        ("This means some kites hum.", "Some kites hum."),
        ("The conclusion that all kites hum is inescapable.", "All kites hum."),
        ("Thus, it is not the case that all kites hum.", "It is not the case that all kites hum."),
        ("It is false that kites hum.", "It is false that kites hum."),
        ("A kite that hums is a drum.", "A kite that hums is a drum."),
    ],
)
def test_a_syllogisms_claim_loses_its_opening_but_not_its_negation(write, only, last, claim):
    row = {"id": "a", "syllogism": f"Kites fly. Drums hum. {last}", "validity": False}
    write("test_data_subtask_2.json", [row])
    row = only("semeval")
    assert (row.premises, row.claim, row.gold) == (("Kites fly.", "Drums hum."), claim, "invalid")


def test_pubmedqa_never_shows_the_long_answer(write, only):
    row = {"QUESTION": "Does tea help?", "CONTEXTS": ["We gave tea. Pain fell."]}
    write("ori_pqal.json", {"17": row | {"final_decision": "yes", "LONG_ANSWER": "Giveaway."}})
    row = only("pubmedqa")
    assert (row.id, row.message, row.labels["True"]) == ("17", "Does tea help?", row.gold)
    assert row.premises == ("We gave tea.", "Pain fell.")
    assert "Giveaway" not in repr(row)


def test_sara_brings_the_statute_and_drops_numeric_rows(write, only):
    write("sara/statutes.txt", "Section 9. Boats\n(a) Fee\nA boat pays $5.\n(b) Rafts\nNone pay.\n")
    write(
        "sara/test.tsv",
        "Pim has a boat.\tPim pays $5 under section 9(a).\tEntailment\n"
        "Pim has a boat.\tHow much does Pim pay?\t$5\n",
    )
    write("other/test.tsv", "something\telse\n")
    assert only("sara").premises == ("Section 9(a): A boat pays $5.", "Pim has a boat.")


def test_an_unknown_label_names_its_place(write, only):
    reward(write, "esnli", "Tea is hot.", "Tea is green.", "perhaps")
    with pytest.raises(ValueError, match=r"data.jsonl, line 1: the answer 'perhaps' is not one of"):
        only("esnli")
