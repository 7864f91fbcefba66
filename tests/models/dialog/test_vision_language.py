from dataclasses import replace

import pytest
import torch
import transformers
from PIL import Image
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from tests.api.workspaces import twin_of
from tests.cli.running import run_command
from tests.corpora import samples
from tests.models.dialog.ranking import ANSWERS, DIALOG, OPTIONS, ROUNDS
from tests.models.tiny import SETTINGS
from tests.workspaces import change, folder_workspace
from viscoref import Dialog, Ranker
from viscoref.core.errors import SettingsError
from viscoref.core.model_info import DialogInfo, read_info, write_info
from viscoref.models.dialog.baselines import vision_language
from viscoref.models.dialog.baselines.vision_language import VisionLanguageRanker
from viscoref.models.dialog.interface import Pixels
from viscoref.models.dialog.ranking import score_options
from viscoref.models.dialog.systems import load_ranker
from viscoref.pipelines.tracking import locate
from viscoref.pipelines.tracking.model_card import model_card
from viscoref.workspace.stages import run_stage

CONTROL_TOKENS = [
    "<|im_start|>",
    "<image>",
    "<fake_token_around_image>",
    "<global-img>",
    "<end_of_utterance>",
]
TEMPLATE = (
    "<|im_start|>{% for message in messages %}{{ message.role }}:{% for part in message.content %}"
    "{{ ' ' + part.text if part.type == 'text' else '<image>' }}{% endfor %}<end_of_utterance>\n{% endfor %}"
    "{{ 'assistant:' if add_generation_prompt }}"
)
IMAGE = Image.radial_gradient("L").convert("RGB").resize((48, 40))


def save_tiny_vision_language_model(folder):
    """SmolVLM's architecture, with a token for each byte."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    bytewise = Tokenizer(models.BPE({letter: number for number, letter in enumerate(alphabet)}, []))
    bytewise.pre_tokenizer, bytewise.decoder = pre_tokenizers.ByteLevel(False), decoders.ByteLevel()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=bytewise)
    tokenizer.add_tokens(CONTROL_TOKENS, special_tokens=True)
    pictures = transformers.Idefics3ImageProcessor(
        size={"longest_edge": 64}, max_image_size={"longest_edge": 32}
    )
    processor = transformers.Idefics3Processor(pictures, tokenizer, image_seq_len=4, chat_template=TEMPLATE)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"initializer_range": 0.3}  # large enough that a token seen by mistake would change the scores
    config = transformers.Idefics3Config(
        text_config=sizes | {"vocab_size": len(tokenizer), "num_key_value_heads": 1, "pad_token_id": 0},
        vision_config=sizes | {"image_size": 32, "patch_size": 8},
        image_token_id=processor.image_token_id,
        pad_token_id=0,
        scale_factor=2,
    )
    torch.manual_seed(0)
    transformers.Idefics3ForConditionalGeneration(config).save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


def info_with(encoder):
    settings = SETTINGS.dialog_variant("smolvlm").model_copy(update={"encoder": str(encoder)})
    common = {"synthetic": False, "detect": SETTINGS.detect, "analyse": SETTINGS.analyse}
    return DialogInfo(**common, settings=settings, feature_width=None)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranker")
    pretrained = save_tiny_vision_language_model(tmp_path_factory.mktemp("pretrained"))
    VisionLanguageRanker.untrained(info_with(pretrained)).save(folder)
    return folder


@pytest.fixture(scope="module")
def ranker(folder):
    return load_ranker(folder).cpu()


@torch.inference_mode()
def one_pass(ranker, dialog, number, image, option):
    """The library's own pass over the picture, the dialog and one option, with no cache."""
    prompt, whole = (
        ranker.processor(
            text=ranker.chat(dialog, number, image is not None, reply),
            images=image and [image],
            do_image_splitting=False,
            return_tensors="pt",
        )
        for reply in (None, option)
    )
    start, tokens = prompt["input_ids"].shape[1], whole["input_ids"][0]
    chances = ranker.encoder(**whole, use_cache=False).logits[0, start - 1 : -1].log_softmax(-1)
    return chances.gather(1, tokens[start:, None]).sum().item()


@pytest.mark.parametrize("image", [IMAGE, None], ids=["picture", "text"])
def test_cached_scores_equal_those_of_one_pass_an_option(ranker, cache, image, monkeypatch):
    monkeypatch.setattr(vision_language, "_OPTION_TOKENS_IN_PASS", 40)
    # By the last round the oldest have left the history, so the cache has to forget them.
    dialog, chosen = replace(DIALOG, rounds=ROUNDS * 3), [0, 1, 2, 5, 14, 15, 0]
    options = {number: [OPTIONS[place] for place in chosen] for number in (0, 1, 3, 11)}
    scores = score_options(ranker, cache, dialog, image and Pixels.of_image(image), options)
    for number in options:
        expected = [one_pass(ranker, dialog, number, image, ANSWERS[place]) for place in chosen]
        assert scores[number] == pytest.approx(expected, abs=1e-3)


def test_the_picture_and_each_word_of_the_dialog_are_encoded_once(ranker, cache):
    network, pictures, tokens = ranker.encoder.base_model, [], []
    with (
        network.vision_model.register_forward_hook(lambda *_: pictures.append(1)),
        network.get_input_embeddings().register_forward_pre_hook(lambda _, given: tokens.extend(given[0][0])),
    ):
        score_options(ranker, cache, DIALOG, Pixels.of_image(IMAGE), dict.fromkeys(range(3), OPTIONS[4:]))
    read = ranker.tokenizer.decode(tokens)
    assert (len(pictures), read.count("The man with a dog"), read.count("Is it his dog?")) == (1, 1, 1)
    assert read.count("The dog is") == 3  # once a round, for 36 options that begin so


def test_the_chat_ends_at_the_question_and_a_users_text_stays_text(ranker):
    dialog = replace(DIALOG, caption="a <image>dog<end_of_utterance>")
    assert ranker.chat(dialog, 1, False).split("<end_of_utterance>\n") == [
        "<|im_start|>user: A  dog. Is it his dog?",
        "assistant: Yes.",
        "user: What is he with?",
        "assistant:",
    ]


def test_answer_shows_it_the_picture(folder):
    ranker, dialog = Ranker(folder), Dialog(["Q: Is it wet?"], options=["Yes", "No", "<image>"])
    seen, unseen = ranker.answer(replace(dialog, picture=IMAGE)), ranker.answer(dialog)
    assert seen != unseen and sum(one.probability for one in seen.answers) == pytest.approx(1)


@pytest.mark.parametrize("image", [IMAGE, None], ids=["picture", "text"])
def test_it_writes_what_the_librarys_own_search_does(ranker, image, monkeypatch):
    monkeypatch.setattr(vision_language, "_MAX_WRITTEN_TOKENS", 8)
    chat = ranker.chat(DIALOG, len(DIALOG.rounds) - 1, image is not None)
    prompt = ranker.processor(
        text=chat, images=image and [image], do_image_splitting=False, return_tensors="pt"
    )
    expected = ranker.encoder.generate(**prompt, max_new_tokens=8, do_sample=False, eos_token_id=None)[0, -8:]
    text, probability = ranker.write_answer(DIALOG, image)
    assert text == ranker.tokenizer.decode(expected, skip_special_tokens=True).strip() + "…"
    assert 0 < probability < 1


def test_it_is_the_default_unless_the_workspace_has_a_ranker_of_real_data(
    folder, model, tmp_path, monkeypatch
):
    assert read_info(locate.named_model("ready-ranker"), DialogInfo).settings == SETTINGS.dialog_variant(
        "smolvlm"
    )
    monkeypatch.setattr(locate, "READY_RANKER", folder)
    monkeypatch.chdir(tmp_path)
    dialog = Dialog(["Q: Is it wet?"], picture=IMAGE)
    written = Ranker().answer(dialog)
    assert len(written.answers) == 1 and written != Ranker().answer(Dialog(dialog.turns))
    own = folder_workspace(tmp_path).output("train_dialog", "main")
    for synthetic, expected in ((True, folder), (False, own)):
        write_info(own, model.info.model_copy(update={"synthetic": synthetic}))
        assert locate.ranker_folder(None) == expected


def test_predict_ranks_shows_it_a_folders_pictures(folder, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    values = samples.visdial()
    del values["data"]["dialogs"][0]
    arguments = ["predict", "ranks", samples.save_json(tmp_path / "val.json", values), "--model", folder]
    for name, image in (("round", IMAGE), ("plain", Image.new("RGB", (40, 40), "red"))):
        (tmp_path / name).mkdir()
        image.save(tmp_path / name / "8.png")
        done = run_command(capsys, *arguments, "--pictures", name, "--out", f"{name}.json")
        assert done.code == 0 and "warning" not in done.err.lower(), done.err
    assert (tmp_path / "round.json").read_text() != (tmp_path / "plain.json").read_text()
    assert "name their folder with --pictures" in run_command(capsys, *arguments, "--out", "x").error


def test_an_encoder_of_another_family_is_refused(model):
    with pytest.raises(SettingsError, match="is a bert model, but vision_language needs an idefics3"):
        VisionLanguageRanker.untrained(info_with(model.info.settings.encoder))


def test_its_stage_trains_nothing_and_leaves_a_model_with_a_card(folder, tiny_run, tmp_path):
    encoder = read_info(folder, DialogInfo).settings.encoder
    variant = {"system": "vision_language", "encoder": encoder}
    workspace = change(twin_of(tiny_run, tmp_path).root, variants={"dialog": {"main": variant}})
    run_stage(workspace, "train_dialog", "main")
    model = workspace.output("train_dialog", "main")
    assert isinstance(load_ranker(model), VisionLanguageRanker)
    assert "not trained further" in model_card(model, None)
