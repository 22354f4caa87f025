import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pipeline.lm.tree import TokenTree

forests = st.lists(
    st.lists(st.integers(0, 2), min_size=1, max_size=6).map(tuple), min_size=1, max_size=12
)


@given(forests)
def test_each_prefix_is_one_node_that_sees_just_its_own_prefixes(sequences):
    tree = TokenTree(sequences)
    prefixes = sorted({s[:n] for s in sequences for n in range(1, len(s) + 1)})
    assert [tree.sequence(node) for node in tree.nodes] == prefixes
    assert [prefixes[tip] for tip in tree.tips] == sequences
    assert tree.sees(tree.nodes, tree.nodes).tolist() == [
        [a[: len(b)] == b for b in prefixes] for a in prefixes
    ]


@given(forests, forests)
def test_all_that_is_held_and_not_wanted_is_reused(before, after):
    earlier, tree = TokenTree(before), TokenTree(after)
    held = {earlier.sequence(node): node for node in earlier.nodes}
    for node, found in enumerate(tree.reusable(earlier, np.unique(tree.tips))):
        sequence = tree.sequence(node)
        below_wanted = any(sequence[: len(wanted)] == wanted for wanted in after)
        assert found == (-1 if below_wanted else held.get(sequence, -1))


@given(forests, st.integers(1, 3))
def test_splitting_keeps_the_wanted_nodes_in_order(sequences, leaves):
    tree = TokenTree(sequences)
    parts = list(tree.split(np.unique(tree.tips), leaves))
    assert [part.sequence(node) for part, nodes in parts for node in nodes] == sorted(
        set(sequences)
    )
    assert all(len(part.leaves) <= leaves for part, _ in parts)
