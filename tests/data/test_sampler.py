import random
from collections import Counter

import pytest
import torch

from lt_plugin.data.batching import sampler
from lt_plugin.data.batching.sampler import CostBucketSampler
from lt_plugin.data.readers.nli import NliReader
from lt_plugin.parsers.grammar.training.short_first import ShortFirstSampler

LENGTHS = [random.Random(k).choice([2, 3, 3, 10, 40]) for k in range(101)]
INSTANCES = [NliReader().text_to_instance("a " * length, "b") for length in LENGTHS]
for number, instance in enumerate(INSTANCES):
    instance["metadata"].metadata.number = number


def new(seed=1):
    return CostBucketSampler(8, max_cost=3000, cost_exponent=3, seed=seed)


def test_batches_hold_every_row_within_the_cost():
    batches = new().get_batch_indices(INSTANCES)
    assert sorted(sum(batches, [])) == list(range(101))
    assert max(map(len, batches)) == 8
    for batch in batches:
        assert len(batch) == 1 or len(batch) * max(LENGTHS[k] for k in batch) ** 3 <= 3000


def test_batches_depend_on_the_seed_and_the_pass_alone():
    first, second = new(), new()
    passes = [first.get_batch_indices(INSTANCES) for _ in range(2)]
    assert passes[0] != passes[1] and passes[0] != new(seed=2).get_batch_indices(INSTANCES)
    assert len(passes[0]) == len(passes[1]) == second.get_num_batches(INSTANCES)
    backwards = second.get_batch_indices(INSTANCES[::-1])
    assert [[100 - k for k in batch] for batch in backwards] == passes[0]


def test_the_number_of_batches_follows_the_instances():
    counting, growing = new(), INSTANCES[:50]
    for instances in (INSTANCES, INSTANCES[:1] * len(INSTANCES), growing):
        assert counting.get_num_batches(instances) == len(new().get_batch_indices(instances))
    growing += INSTANCES[50:]
    assert counting.get_num_batches(growing) == len(new().get_batch_indices(INSTANCES))


def test_short_first_reorders_the_epochs_of_its_curriculum():
    def longest(batches):
        return [max(LENGTHS[k] for k in batch) for batch in batches]

    def curriculum(**settings):
        return ShortFirstSampler(batch_size=8, max_cost=3000, cost_exponent=3, seed=1, **settings)

    plain, opening = new(), curriculum(start=3, end=12, steps=8)
    found, expected = (each.get_batch_indices(INSTANCES) for each in (opening, plain))
    assert sorted(found) == sorted(expected)
    assert max(longest(found[:6])) == 3 and max(longest(found[:8])) <= 10
    assert found[8:] == [batch for batch in expected if batch not in found[:8]]
    assert opening.get_batch_indices(INSTANCES) == plain.get_batch_indices(INSTANCES)

    plain, none_fits = new(), curriculum(start=1, end=1, steps=3 * len(expected))
    found, expected = (
        [batch for _ in range(3) for batch in each.get_batch_indices(INSTANCES)]
        for each in (none_fits, plain)
    )
    assert found == sorted(expected, key=lambda batch: longest([batch]))
    assert none_fits.get_batch_indices(INSTANCES) == plain.get_batch_indices(INSTANCES)


def test_an_epoch_can_go_through_a_small_corpus_several_times():
    count = new().get_num_batches(INSTANCES)
    repeating = ShortFirstSampler(
        steps=0, min_batches=2 * count + 1, batch_size=8, max_cost=3000, cost_exponent=3
    )
    batches = repeating.get_batch_indices(INSTANCES)
    assert len(batches) == repeating.get_num_batches(INSTANCES) == 3 * count
    assert sorted(sum(batches, [])) == sorted([*range(101)] * 3)
    assert batches[:count] != batches[count : 2 * count]


@pytest.mark.parametrize("ranks", [2, 3, 7])
def test_ranks_get_equally_many_batches(ranks, monkeypatch):
    monkeypatch.setattr(sampler, "is_distributed", lambda: True)
    monkeypatch.setattr(torch.distributed, "get_world_size", lambda: ranks)
    shares = []
    for rank in range(ranks):
        monkeypatch.setattr(torch.distributed, "get_rank", lambda rank=rank: rank)
        shares.append(new().get_batch_indices(INSTANCES))
    assert len(set(map(len, shares))) == 1
    assert sorted(k for share in shares for batch in share for k in batch) == list(range(101))


def pairs(premises):
    rng, reader = random.Random(0), NliReader()
    instances = [reader.text_to_instance(text, "b " * rng.randint(1, 6)) for text in premises]
    for number, instance in enumerate(instances):
        instance["metadata"].metadata.number = number
    return instances


def test_a_premise_s_pairs_share_a_batch_unless_they_are_too_many():
    premises = [f"{k} " * LENGTHS[k] for k in range(60) for _ in range(1 + k % 3)]
    premises += ["many pairs"] * 1000
    instances = pairs(premises)
    grouping = CostBucketSampler(8, max_cost=200, seed=1, group_by="premise")
    passes = [grouping.get_batch_indices(instances) for _ in range(3)]
    assert sorted(map(sorted, passes[0])) != sorted(map(sorted, passes[1]))
    for batches in passes:
        assert len(batches) == grouping.get_num_batches(instances)
        assert sorted(sum(batches, [])) == list(range(len(premises)))
        homes = Counter(text for batch in batches for text in {premises[k] for k in batch})
        assert homes.pop("many pairs") == 1000 / 8 and set(homes.values()) == {1}
        for batch in batches:
            longest = max(sampler.longest_sentence(instances[k]) for k in batch)
            assert len(batch) <= 8 and len(batch) * longest <= 200


@pytest.mark.parametrize("field", ["premise", "absent"])
def test_data_without_repeats_gets_the_same_batches(field):
    instances = pairs(f"{k} " * length for k, length in enumerate(LENGTHS))
    plain, grouping = (CostBucketSampler(8, seed=1, group_by=name) for name in (None, field))
    assert grouping.get_batch_indices(instances) == plain.get_batch_indices(instances)
