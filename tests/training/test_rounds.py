"""The loop's decisions, with its stages and the server stood in for."""

from types import SimpleNamespace

import pytest

from logictrack_training import loop
from logictrack_training.judging import Grades
from logictrack_vllm.adapters.rehearsal import Grade


class Interrupted(Exception):
    pass


class World:
    """Round N's adapter is named N, and gets `scores[N]` tenths of the validation rows."""

    def __init__(self, out, scores):
        self.out, self.scores = out, scores
        self.aliases, self.log = {}, []
        self.stop_after_loading = None

    async def run(self, last):
        plan = SimpleNamespace(
            out=self.out, alias="live", trial_alias="trial", warm_start=9, rounds=last, start=None
        )
        best = await loop.Loop(plan, self, self).run()
        return best and best.parent.name

    async def get(self, alias):
        return self.aliases.get(alias)

    async def load(self, alias, path):
        self.serve(alias, number(path))
        if alias == self.stop_after_loading:
            raise Interrupted
        return self.aliases[alias]

    def serve(self, alias, name):
        old = self.aliases.get(alias)
        self.aliases[alias] = SimpleNamespace(
            alias=alias, version=f"{alias}@{name}", previous=old and old.version
        )

    async def unload(self, alias):
        del self.aliases[alias]

    async def collect(self, number, model, out):
        self.log.append(f"collect with {self._version(model)}")

    async def judge(self, model, out):
        version = self._version(model)
        self.log.append(f"judge {version}")
        score = self.scores[version.rpartition("@")[2]]
        return Grades(
            version, {n: Grade.PROVED if n < 10 * score else Grade.WRONG for n in range(100)}
        )

    async def build(self, sources, generated, out):
        out.mkdir(parents=True, exist_ok=True)

    async def train(self, examples, start, out):
        self.log.append(f"train {number(out)} from {start and number(start)}")

    def _version(self, model):
        return self.aliases[model].version if model else "base"


def number(adapter):
    return adapter.parent.name.removeprefix("round-")


@pytest.fixture
def world(tmp_path):
    return World(tmp_path, {"base": 1, "0": 5, "1": 4, "2": 7})


async def test_only_a_winner_is_served_collected_with_and_trained_from(world):
    assert await world.run(2) == "round-2"
    assert world.log == [
        *("train 0 from None", "judge trial@0", "judge base"),
        *("collect with live@0", "train 1 from 0", "judge trial@1", "judge live@0"),
        *("collect with live@0", "train 2 from 0", "judge trial@2", "judge live@0"),
    ]
    assert [each.version for each in world.aliases.values()] == ["live@2"]


async def test_finished_rounds_are_skipped_and_a_restarted_server_gets_the_winner_back(world):
    await world.run(1)
    world.aliases, world.log = {}, []
    assert await world.run(1) == "round-0"
    assert (world.aliases["live"].version, world.log) == ("live@0", [])


async def test_what_an_operator_has_put_there_since_is_what_a_candidate_must_beat(world):
    await world.run(1)
    world.aliases["live"].version, world.scores["theirs"] = "live@theirs", 9
    await world.run(2)
    assert world.aliases["live"].version == "live@theirs"


@pytest.mark.parametrize(("restarted", "serves"), [(True, "live@0"), (False, "live@first")])
async def test_a_beaten_version_is_replaced_after_a_restart_and_kept_after_a_rollback(
    world, restarted, serves
):
    world.scores["first"] = 2
    world.serve("live", "first")
    await world.run(1)
    if restarted:
        world.aliases.clear()
    world.serve("live", "first")
    await world.run(1)
    assert world.aliases["live"].version == serves


async def test_a_winner_is_not_lost_to_an_interrupted_swap(world):
    world.stop_after_loading = "live"
    with pytest.raises(Interrupted):
        await world.run(0)
    world.stop_after_loading = None
    assert await world.run(0) == "round-0"


async def test_a_failed_judging_leaves_no_alias_behind(world):
    del world.scores["0"]
    with pytest.raises(KeyError):
        await world.run(0)
    assert world.aliases == {}
