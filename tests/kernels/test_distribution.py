"""Retries on a toy model that is small enough to enumerate."""

import math
import random

import pytest
import torch

from logictrack_kernels.arguments import MAX_STEPS, MAX_TOKENS, RefutedStep
from logictrack_kernels.trie import BAN, Trie, as_drawn, steer_rows

END, VOCABULARY, LONGEST = 0, 3, 4


def toy(output):
    """Its grammar forbids an empty step, and forces the end after a repeat or at the limit."""
    rng = random.Random(str(output))
    logits = [rng.gauss(0, 1.5) for _ in range(VOCABULARY)]
    if not output:
        logits[END] = -math.inf
    elif len(output) == LONGEST - 1 or output[-2:] == (2, 2):
        logits[1:] = [-math.inf] * (VOCABULARY - 1)
    return logits


class Sampler:
    """vLLM's order, in its float32: the grammar, the hook, then the temperature."""

    def __init__(self, model, refuted, temperature):
        self.model, self.temperature = model, temperature or 1
        self.tries = Trie.stack([Trie.of(refuted, temperature)])

    def logprobs(self, output):
        logits = torch.tensor([self.model(output)])
        outputs = torch.tensor([[*output] + [0] * (MAX_TOKENS - len(output))])
        steer_rows(logits, torch.tensor([0]), self.tries, outputs, torch.tensor([len(output)]))
        return (logits[0] / self.temperature).log_softmax(0).tolist()

    def record(self, tokens):
        return RefutedStep(tokens, [self.logprobs(tokens[:i])[t] for i, t in enumerate(tokens)])

    def greedy(self, output=()):
        if output[-1:] == (END,):
            return output
        logprobs = self.logprobs(output)
        return self.greedy((*output, logprobs.index(max(logprobs))))

    def distribution(self, output=()):
        if output[-1:] == (END,):
            return {output: 1.0}
        return {
            step: math.exp(logprob) * rest
            for token, logprob in enumerate(self.logprobs(output))
            if logprob > -math.inf
            for step, rest in self.distribution((*output, token)).items()
        }


def without(distribution, refuted):
    def allowed(step):
        return all(step[: len(each.tokens)] != each.tokens for each in refuted)

    total = sum(p for step, p in distribution.items() if allowed(step))
    return {step: p / total * allowed(step) for step, p in distribution.items()}


@pytest.mark.parametrize("temperature", [0.5, 0.7, 1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_every_retry_is_an_exact_sample_of_the_other_steps(temperature, seed):
    rng, refuted = random.Random(seed), []
    base = Sampler(toy, [], temperature).distribution()
    for _ in base:
        sampler = Sampler(toy, refuted, temperature)
        retry = sampler.distribution()
        assert retry == pytest.approx(without(base, refuted), abs=1e-4)
        assert all(retry[step.tokens] < 1e-100 for step in refuted)
        refuted.append(sampler.record(*rng.choices(list(retry), retry.values())))


def test_a_step_may_be_the_beginning_of_an_earlier_one():
    refuted = []
    for tokens in [(1, 2, 1, END), (1, 2)]:
        refuted.append(Sampler(toy, refuted, 1).record(tokens))
    expected = without(Sampler(toy, [], 1).distribution(), refuted)
    assert Sampler(toy, refuted, 1).distribution() == pytest.approx(expected, abs=1e-6)


def test_greedy_retries_write_every_step_once():
    steps, refuted = Sampler(toy, [], 1).distribution(), []
    for _ in steps:
        sampler = Sampler(toy, refuted, 0)
        refuted.append(sampler.record(sampler.greedy()))
    assert {step.tokens for step in refuted} == set(steps)


def test_retries_differ_when_the_log_probabilities_have_rounded_to_zero():
    refuted = []
    for _ in range(6):
        sampler = Sampler(toy, refuted, 0.01)
        refuted.append(sampler.record(sampler.greedy()))
    assert not any(refuted[0].logprobs)
    assert len({step.tokens for step in refuted}) == len(refuted)


def test_a_greedy_retry_leaves_where_the_model_was_unsure():
    def unsure_of_the_second_token(output):
        return [[-9.0, 9, 0], [-9.0, 1, 0], [-9.0, 9, 0], [9.0, 0, 0]][len(output)]

    first = Sampler(unsure_of_the_second_token, [], 0)
    assert first.greedy() == (1, 1, 1, END)
    retry = Sampler(unsure_of_the_second_token, [first.record(first.greedy())], 0)
    assert retry.greedy() == (1, 2, 1, END)


def test_a_step_is_not_repeated_when_the_context_has_changed():
    def changed(output):
        return [3 * logit + token for token, logit in enumerate(toy(output))]

    for tokens in Sampler(toy, [], 1).distribution():
        refuted = [Sampler(toy, [], 1).record(tokens)]
        assert Sampler(changed, refuted, 1).distribution()[tokens] == 0


def test_a_step_is_still_written_when_every_step_was_refuted():
    refuted = []
    for _ in range(MAX_STEPS):
        sampler = Sampler(toy, refuted, 0)
        assert sum(sampler.distribution().values()) == pytest.approx(1)
        refuted.append(sampler.record(sampler.greedy()))


def test_a_tiny_chance_of_leaving_is_not_rounded_away():
    shifts = Trie.of([RefutedStep([1, 2, 3], [0, -1e-20, 0])], 1).shifts
    assert shifts[0, :3].tolist() == pytest.approx([math.log(1e-20), BAN, BAN])


@pytest.mark.parametrize("temperature", [0, 0.7, 2])
def test_raw_odds_give_the_probabilities_at_which_a_step_was_drawn(temperature):
    refuted = []
    for _ in range(6):
        sampler = Sampler(toy, refuted, temperature)
        tokens = sampler.greedy()
        raw = [torch.tensor(toy(tokens[:depth])).log_softmax(0) for depth in range(len(tokens))]
        odds = [dict(enumerate(each.tolist())) for each in raw]
        step = as_drawn(tokens, odds, refuted, temperature)
        assert step.logprobs == pytest.approx(sampler.record(tokens).logprobs, abs=1e-4)
        refuted = [*refuted, step]
