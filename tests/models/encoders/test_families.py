"""Tiny models of every tested family, in both tasks."""

import json
from functools import cache

import pytest
import torch
import transformers
from tokenizers import ByteLevelBPETokenizer, Tokenizer, processors

from tests.cli.running import run_command
from tests.models.coref.resolving import NEGATIVES, inputs_of, sample_dialogs
from tests.models.dialog.ranking import DIALOG, PICTURE, TEXTS, batch_of, every_round
from tests.models.tiny import POSITIONS, SETTINGS, library_twin, save_tiny_bert, tiny_settings
from tests.workspaces import folder_workspace
from viscoref.core.model_info import CorefInfo, DialogInfo
from viscoref.corpora.strings import FreshStrings
from viscoref.english.lexicon import LexiconAnalyser
from viscoref.english.tags import TAGS
from viscoref.models.coref.decoding import predict
from viscoref.models.coref.systems import NETWORKS, load_resolver
from viscoref.models.coref.targets import vispro_labels
from viscoref.models.dialog.interface import Example
from viscoref.models.dialog.packing import pack
from viscoref.models.dialog.ranking import score_options
from viscoref.models.dialog.systems import load_ranker
from viscoref.models.dialog.transformer import DialogTransformer
from viscoref.models.encoders.families import TESTED_FAMILIES
from viscoref.pipelines.data.ranker_inputs import RankerInputs
from viscoref.pipelines.evaluation.attention_analyses import dialog_attention

STRINGS = FreshStrings(TEXTS, LexiconAnalyser())
OWN_OPTIONS = {
    "albert": {"embedding_size": 8},
    "electra": {"embedding_size": 8},
    "distilbert": {"hidden_dim": 32},
    "roberta": {"type_vocab_size": 1},
    # Its second layer sees four positions to each side, which is less than the dialog.
    "modernbert": {
        "local_attention": 8,
        "cls_token_id": 0,
        "sep_token_id": 2,
        "bos_token_id": 0,
        "eos_token_id": 2,
    },
}
every_family = pytest.mark.parametrize("family", TESTED_FAMILIES)


def byte_pair_tokenizer():
    special = {"cls": "<s>", "pad": "<pad>", "sep": "</s>", "unk": "<unk>", "mask": "<mask>"}
    trained = ByteLevelBPETokenizer()
    trained.train_from_iterator(TEXTS.values(), 320, 1, False, list(special.values()))
    trained.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    names = {f"{name}_token": token for name, token in special.items()}
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(trained.to_str()), **names
    )


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    @cache
    def save(family):
        folder = tmp_path_factory.mktemp(family)
        if family in ("roberta", "mpnet", "modernbert"):
            tokenizer = byte_pair_tokenizer()
        else:
            tokenizer = transformers.AutoTokenizer.from_pretrained(save_tiny_bert(folder))
        sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
        config = transformers.AutoConfig.for_model(
            family,
            vocab_size=len(tokenizer),
            pad_token_id=tokenizer.pad_token_id,
            max_position_embeddings=POSITIONS,
            initializer_range=0.3,
            **sizes | OWN_OPTIONS.get(family, {}),
        )
        torch.manual_seed(0)
        transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return folder

    return save


def ranker(folder, **changes):
    settings = tiny_settings(
        SETTINGS.train_dialog, folder, max_positions=POSITIONS, mask_share=0.3, **changes
    )
    common = {"synthetic": True, "detect": SETTINGS.detect, "analyse": SETTINGS.analyse}
    torch.manual_seed(0)
    return DialogTransformer.untrained(DialogInfo(**common, settings=settings, feature_width=8))


def assert_learns(model, batch):
    optimiser, losses = torch.optim.Adam(model.parameters(), 3e-3), []
    for _ in range(5):
        optimiser.zero_grad()
        losses.append(sum(model(batch).values()))
        losses[-1].backward()
        optimiser.step()
    assert losses[-1] < losses[0]
    model.eval()


@every_family
def test_a_ranker_trains_saves_and_predicts(family, encoder, tmp_path):
    model = ranker(encoder(family), options_per_round=4)
    subwords = model.subword_cache(STRINGS)
    assert_learns(model, batch_of(model, subwords, Example(DIALOG, PICTURE, 0)))
    model.save(tmp_path)
    ours, loaded = (
        score_options(one, subwords, DIALOG, PICTURE, every_round(DIALOG))
        for one in (model, load_ranker(tmp_path).cpu())
    )
    assert ours == loaded and len(set(ours[0])) > 1
    shown = dialog_attention(RankerInputs(model, STRINGS, None), DIALOG).example["pieces"]
    assert [one["text"] for one in shown if one["is_the_pronoun"]] == ["he"]
    (window,) = subwords.windows(DIALOG, every_round(DIALOG), POSITIONS)
    assert [TAGS[tag] for tag in window.utterances[1][1]] == ["VBZ", "PRP", "PRP", "NN", "NONE"]


@every_family
@pytest.mark.parametrize("system", NETWORKS)
def test_a_resolver_trains_saves_and_predicts(family, system, encoder, tmp_path):
    settings = tiny_settings(SETTINGS.train_coref, encoder(family), system=system, link_threshold=0.02)
    torch.manual_seed(0)
    model = NETWORKS[system].untrained(
        CorefInfo(synthetic=True, detect=SETTINGS.detect, settings=settings, negatives=NEGATIVES)
    )
    dialogs = sample_dialogs(tmp_path)[:2]
    examples = list(zip(inputs_of(dialogs, "caption"), map(vispro_labels, dialogs), strict=True))
    assert_learns(model.eval(), model.training_batch(examples))
    model.save(tmp_path / "model")
    assert predict(load_resolver(tmp_path / "model").cpu(), dialogs, "pool") == predict(
        model, dialogs, "pool"
    )


@every_family
@torch.no_grad()
def test_the_shared_form_gives_the_librarys_states_under_the_same_mask(family, encoder):
    """One option at a time, so that the library numbers the positions itself."""
    model = ranker(encoder(family), tag_embedding=False, sentence_embedding=False).eval()
    twin = library_twin(model)
    packed = pack([(*model.subword_cache(STRINGS).windows(DIALOG, every_round(DIALOG), POSITIONS), None)])
    states = model.encode(packed)
    for option in packed.options[::17]:
        own = packed.utterances == option
        seen = own | ((packed.windows >= 0) & (packed.sentences < packed.sentences[own][0]))
        sentences, places = packed.sentences[seen], torch.arange(int(seen.sum()))
        mask = torch.where(sentences <= sentences[:, None], 0.0, -torch.inf)[None, None]
        given = {"input_ids": packed.subwords[seen][None], "attention_mask": mask}
        if family in ("bert", "albert", "electra"):
            given["token_type_ids"] = sentences[None] % 2
        if family == "modernbert":
            near = mask.masked_fill((places - places[:, None]).abs() > 4, -torch.inf)
            given["attention_mask"] = {"full_attention": mask, "sliding_attention": near}
        expected = twin.base_model(**given).last_hidden_state[0]
        torch.testing.assert_close(states[seen], expected, atol=1e-4, rtol=0)
        torch.testing.assert_close(model.adapter.word_logits(expected), twin(**given).logits[0])


@pytest.mark.parametrize(
    ("section", "family", "cause"),
    [
        ("train_coref", "gpt2", "is not a BERT-like text encoder"),
        ("train_dialog", "t5", "is not a BERT-like text encoder"),
        ("train_dialog", "no-such-family", "library doesn't know"),
        ("train_dialog", "convbert", "the ranker can't rearrange"),
        ("train_coref", "convbert", None),
        ("train_dialog", "xlm-roberta", None),
    ],
)
def test_doctor_tries_any_other_family(section, family, cause, tmp_path, capsys, monkeypatch):
    folder_workspace(tmp_path, acquire={"source": "demo"}, **{section: {"encoder": "mine"}})
    (tmp_path / "mine").mkdir()
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 8, "vocab_size": 50}
    (tmp_path / "mine" / "config.json").write_text(json.dumps({"model_type": family, **sizes}))
    monkeypatch.chdir(tmp_path)
    if cause:
        assert cause in run_command(capsys, "run").error and not (tmp_path / "outputs").exists()
    else:
        assert run_command(capsys, "doctor").code == 0
