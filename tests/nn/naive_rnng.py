"""The recurrent neural network grammar, one action and one hypothesis at a time."""

import math
from typing import NamedTuple

import torch

GEN, REDUCE, OPEN = 0, 1, 2


class Entry(NamedTuple):
    vector: torch.Tensor
    label: int | None  # Only while the node is open.
    states: list


class Hypothesis(NamedTuple):
    stack: tuple
    actions: tuple
    log_prob: torch.Tensor

    @property
    def open(self):
        return sum(entry.label is not None for entry in self.stack)


def push(model, stack, vector, label=None):
    states, inputs = [], vector
    for layer, cell in enumerate(model.stack):
        states.append(cell(inputs, stack[-1].states[layer] if stack else None))
        inputs = states[-1][0]
    return (*stack, Entry(vector, label, states))


def start(model):
    return Hypothesis(push(model, (), model.label_vectors[-1]), (), model.word_bias.new_zeros(()))


def read(cell, vectors):
    state = None
    for vector in vectors:
        state = cell(vector, state)
    return state[0]


def act(model, hypothesis, action, word=None):
    stack = hypothesis.stack
    summary = model.summary(stack[-1].states[-1][0]).relu()
    possible = list(range(OPEN, OPEN + model.num_labels))
    if hypothesis.open:
        possible += [GEN] if stack[-1].label is not None else [GEN, REDUCE]
    scores = model.actions(summary)
    log_prob = hypothesis.log_prob + scores[action] - scores[possible].logsumexp(0)
    assert action in possible
    if action == GEN:
        log_prob = log_prob + (model.word_vectors @ summary + model.word_bias).log_softmax(0)[word]
        stack = push(model, stack, 10 * model.word_vectors[word])
    elif action == REDUCE:
        at = max(k for k, entry in enumerate(stack) if entry.label is not None)
        label, *children = (entry.vector for entry in stack[at:])
        left = read(model.readers[0], [label, *children])
        right = read(model.readers[1], [label, *reversed(children)])
        stack = push(model, stack[:at], model.composed(torch.cat([left, right])).relu())
    else:
        stack = push(model, stack, model.label_vectors[action - OPEN], action - OPEN)
    return Hypothesis(stack, (*hypothesis.actions, action), log_prob)


def joint(model, words, brackets):
    hypothesis = start(model)
    for position, word in enumerate(words):
        for label, first, _ in brackets:
            if first == position:
                hypothesis = act(model, hypothesis, OPEN + label)
        hypothesis = act(model, hypothesis, GEN, word)
        for _, _, end in brackets:
            if end == position + 1:
                hypothesis = act(model, hypothesis, REDUCE)
    return hypothesis.log_prob


def restructurings(model, hypothesis):
    """Every way to open or close one node, when a word is still to come."""
    if hypothesis.open > 1 and hypothesis.actions[-1] < OPEN:
        yield act(model, hypothesis, REDUCE)
    recent = hypothesis.actions[-model.max_opens_in_a_row :]
    if hypothesis.open < model.max_open and (
        len(recent) < model.max_opens_in_a_row or min(recent) < OPEN
    ):
        yield from (act(model, hypothesis, OPEN + label) for label in range(model.num_labels))


def best(hypotheses, count):
    return sorted(hypotheses, key=lambda hypothesis: -hypothesis.log_prob)[:count]


def total(hypotheses):
    return torch.stack([hypothesis.log_prob for hypothesis in hypotheses]).logsumexp(0).item()


@torch.no_grad()
def search(model, words, beam_size=None, word_beam_size=None):
    """The finished hypotheses and each word's surprisal. Without sizes, this is brute force."""
    beam, bits = [start(model)], []
    for word in words:
        before, done = total(beam), []
        while beam:
            done += [act(model, h, GEN, word) for h in beam if h.open]
            beam = best([new for h in beam for new in restructurings(model, h)], beam_size)
        beam = best(done, word_beam_size)
        bits.append((before - total(beam)) / math.log(2))
    finished = []
    for hypothesis in beam:
        while hypothesis.open:
            hypothesis = act(model, hypothesis, REDUCE)
        finished.append(hypothesis)
    return best(finished, None), bits
