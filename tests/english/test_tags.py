from viscoref.english.tags import TAGS, tag_id


def test_indices_that_checkpoints_rely_on():
    assert TAGS[:2] == ("NONE", "MASK")
    assert len(set(TAGS)) == len(TAGS) == 36
    assert (tag_id("NN"), tag_id("PRP")) == (13, 16)


def test_folding():
    penn = ["NNS", "NNP", "NNPS", "PRP$", "VBZ", ",", "-LRB-", "HYPH", "ADD", ""]
    folded = ["NN", "NN", "NN", "PRP", "VBZ", "PUNCT", "PUNCT", "PUNCT", "X", "X"]
    assert [TAGS[tag_id(tag)] for tag in penn] == folded
