import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.models.tiny import POSITIONS, SETTINGS, save_tiny_bert, tiny_settings
from viscoref import Dialog, Resolver
from viscoref.core.errors import DownloadError, InputError
from viscoref.core.model_info import CorefInfo
from viscoref.corpora.labelled_texts import Place
from viscoref.corpora.marked_chats import marked_chat
from viscoref.corpora.records import CorefDialog
from viscoref.dialogs.turns import Turn
from viscoref.models.coref.adapters_file import save_adapters
from viscoref.models.coref.decoding import predict
from viscoref.models.coref.fine_tuned import VisCoref
from viscoref.models.coref.pointer.choosing import Pointer, judged_choices
from viscoref.models.coref.systems import load_resolver, started_network
from viscoref.resolving.links import pronouns_in

CHATS = [
    marked_chat("1", "User: [The man|1] with [the dog|2]\nAssistant: is [he|1] wet? is [it|2] wet?"),
    marked_chat("2", "User: [a dog|1], [the dog|1*]\nAssistant: yes\nUser: is [it|0] sunny? [its|1] tail?"),
    marked_chat("3", "User: [{two} dogs|1]\nAssistant: are [they|1] wet?"),
]


def network(encoder, **changes):
    torch.manual_seed(0)
    own = tiny_settings(SETTINGS.train_coref, encoder, **{"pointer_share": 1.0, "adapter_rank": 4} | changes)
    return VisCoref.untrained(CorefInfo(synthetic=False, detect=SETTINGS.detect, settings=own, negatives=[]))


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return save_tiny_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="module")
def trained(encoder):
    model = network(encoder)
    optimiser, batch = torch.optim.Adam(model.parameters(), 5e-3), model.pointer_batch(CHATS)
    for _ in range(120):
        optimiser.zero_grad()
        sum(model(batch).values()).backward()
        optimiser.step()
    return model.eval()


def test_it_learns_links_names_and_chains(trained, tmp_path):
    assert [right for _, right in judged_choices(trained.pointer, CHATS)] == [True] * 5
    trained.save(tmp_path)
    found = Resolver(tmp_path).resolve(
        Dialog(["User: a dog, the dog", "Assistant: yes", "User: is it sunny? its tail?"])
    )
    assert found.standalone == "is it sunny? the dog's tail?"
    assert [(one.type, one.name, one.named_from) for one in found.pronouns] == [
        ("non_referential", None, None),
        ("listed", "the dog", "text"),
    ]
    assert [one.text for one in found.pronouns[1].antecedents] == ["a dog", "the dog"]
    found = Resolver(tmp_path).resolve(Dialog(["User: two dogs", "Assistant: are they wet?"]))
    assert (found.standalone, found.pronouns[0].antecedents[0].text) == ("are the dogs wet?", "two dogs")


def test_it_predicts_clusters_in_a_files_own_tokens_but_has_no_pool(trained):
    sentences = [[], ["The", "man", "with", "the", "dog"], ["is", "he", "wet", "?", "is", "it", "wet", "?"]]
    dialog = CorefDialog("a", "chat", "", sentences, ["caption", "user", "assistant"], [], None, None, None)
    [found] = predict(trained, [dialog], "caption")
    assert found.predicted_clusters == [[(0, 1), (6, 6)], [(3, 4), (10, 10)]]
    with pytest.raises(InputError, match="only a pointer"):
        predict(trained, [dialog], "pool")


def test_adapters_alone_give_the_model_back_and_a_start_for_another(trained, tmp_path):
    save_adapters(trained, tmp_path)
    with_heads = trained.info.settings.model_copy(update={"pointer_share": 0.5, "pool_loss_weight": 1.0})
    started = started_network(tmp_path, trained.info.model_copy(update={"settings": with_heads})).eval()
    expected = list(judged_choices(trained.pointer, CHATS))
    for model in (load_resolver(tmp_path), started):
        for (choice, _), (wanted, _) in zip(judged_choices(model.pointer, CHATS), expected, strict=True):
            assert choice == wanted._replace(confidence=pytest.approx(wanted.confidence, abs=0.01))


def test_adapters_refuse_another_encoder_and_their_own_damage(tmp_path):
    encoder = save_tiny_bert(tmp_path / "bert")
    save_adapters(network(encoder), tmp_path / "model")
    for path, error in ((encoder / "model", DownloadError), (tmp_path / "model" / "adapters", InputError)):
        weights = path.with_suffix(".safetensors")
        weights.write_bytes(weights.read_bytes()[:-2] + b"\1\1")
        with pytest.raises(error):
            load_resolver(tmp_path / "model")


_TEXTS = st.lists(
    st.sampled_from(["it", "he", "dog", "Node.js", "a_b", "\n", "\U0001f600", "wet,", "it's"]), max_size=90
)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(_TEXTS.map(" ".join), min_size=1, max_size=6))
def test_every_pronoun_is_in_one_window_that_fits_with_only_whole_earlier_phrases(trained, texts):
    turns = [Turn("answer" if number % 2 else "question", text) for number, text in enumerate(texts)]
    windows = trained.pointer.maker.windows(turns, pronouns := pronouns_in(turns))
    assert [one for window in windows for one in window.pronouns] == pronouns
    for window in windows:
        assert len(window.ids) <= POSITIONS
        for (pronoun, index), candidates in zip(window.pronouns.items(), window.candidates, strict=True):
            assert pronoun.holds(window.subwords[index].place)
            for phrase in (window.place_of(*cell) for cell in np.argwhere(candidates)[-20:]):
                text = phrase.text_in(turns)
                assert phrase.precedes(pronoun) and text == text.strip() != "" and "\n" not in text
                assert not text.startswith(("js", ".", "_", "b")) and not text.endswith(("Node", "a", "_"))


def test_a_chain_goes_on_through_earlier_pronouns(trained):
    def to_the_last_he_or_else_the_first_word(window):
        choice = np.full(window.candidates.shape, -30, np.float32)
        for row, index in enumerate(window.pronouns.values()):
            earlier = [at for at in range(index) if window.ids[at] == window.ids[index]]
            choice[row, earlier[-1] if earlier else window.cell_of(Place(0, 0, 3))[0], 0] = 30
        return np.zeros((len(choice), 2), np.float32), choice, np.full_like(choice, -30), choice[..., 0] * 0

    turns = [Turn("question", "man"), *[Turn("answer", "is he wet")] * 60]
    pointer = Pointer(trained.pointer.maker, to_the_last_he_or_else_the_first_word)
    assert len(pointer.maker.windows(turns, pronouns_in(turns))) > 3
    assert [one.antecedents for one in pointer.choose(turns, pronouns_in(turns))] == [[Place(0, 0, 3)]] * 60
