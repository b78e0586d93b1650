import pytest

from logictrack_benchmarks.data import load


def story(n):
    return [f"Pim{n} is an otter{n}.", f"Every otter{n} is wet{n}.", f"Tam{n} is dry{n}."]


def reward(name, count, separator):
    return [
        {"id": f"{name}_{n}_{claim}", "premise": separator.join(story(n)), "question": claim}
        | {"answer": "True"}
        for n in range(count)
        for claim in ("Pim is wet.", "Tam is wet.")
    ]


def logic_llm(stories):
    return [
        {"id": f"q{n}", "context": " ".join(premises), "question": "Pim is wet.", "answer": "A"}
        for n, premises in enumerate(stories)
    ]


def stories(name, data, **choices):
    return {frozenset(row.premises) for row in load(name, data=data, **choices)}


def test_a_fifth_of_the_stories_are_for_testing_whatever_the_seed(write, tmp_path):
    write("data.jsonl", reward("proofwriter", 300, " "))
    test, train = (stories("proofwriter", tmp_path, split=split) for split in ("test", "train"))
    assert 45 <= len(test) <= 75
    assert len(test | train) == len(test) + len(train) == 300
    assert stories("proofwriter", tmp_path, seed=1) == test
    assert stories("proofwriter", tmp_path, seed=1, split="train") == train
    assert load("proofwriter", data=tmp_path, seed=1) != load("proofwriter", data=tmp_path)


def test_spacing_order_and_file_do_not_move_a_story(write, tmp_path):
    write("data.jsonl", reward("proofwriter", 40, ""))
    other = write("x.json", logic_llm(reversed(story(n)) for n in range(40)))
    assert stories("proofwriter", tmp_path) == stories(f"proofwriter={other}", None)


def test_a_story_reworded_in_another_source_is_not_trained_on(write, tmp_path):
    source = write("data.jsonl", reward("folio", 40, "\n"))
    reworded = [[f"The otter{n} Pim{n} is wet{n}, unlike Tam{n}."] for n in range(40)]
    other = write("FOLIO/dev.json", logic_llm(reworded))
    held_out = {int(row.id[1:]) for row in load(f"folio={other}", data=None)}
    alone = stories(f"folio={source}", None, split="train")
    train = stories("folio", tmp_path, split="train")
    assert train == alone - {frozenset(story(n)) for n in held_out} != alone


def test_semeval_does_not_train_on_a_syllogism_hidden_in_a_test_row(write, tmp_path):
    def rows(*texts):
        return [{"id": text, "syllogism": text, "validity": True} for text in texts]

    kept = "Cats nap. Pim is a cat. Pim naps."
    write("train_data.json", rows("Kites fly. Zed is a kite. Zed flies.", kept))
    write("test_data_subtask_2.json", rows("Zed is a kite. Tea is hot. Kites fly. So, Zed flies."))
    assert [row.id for row in load("semeval", data=tmp_path, split="train")] == [kept]


def test_the_order_is_shuffled_and_does_not_depend_on_other_rows(write, tmp_path):
    rows = reward("proofwriter", 60, " ")
    write("data.jsonl", rows)
    ids = [row.id for row in load("proofwriter", data=tmp_path)]
    assert ids != [row["id"] for row in rows if row["id"] in ids]
    write("data.jsonl", rows[:59:-1])
    fewer = [row.id for row in load("proofwriter", data=tmp_path)]
    assert fewer == [key for key in ids if key in fewer]


@pytest.mark.parametrize("name", ["sara", "everyday", "mine.csv"])
def test_a_set_for_testing_only_has_no_train_split(name):
    with pytest.raises(ValueError, match="for testing only"):
        load(name, data=None, split="train")
