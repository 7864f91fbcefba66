"""Reading the two coreference data sets, VisPro and VD-Ref."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from viscoref.core.errors import InputError, RecordError
from viscoref.core.rejects import Rejection, all_or_error
from viscoref.core.streams import read_records
from viscoref.corpora.coco import CLASS_NAMES
from viscoref.corpora.records import CorefDialog, Pronoun, PronounType, picture_key, straighten_apostrophes
from viscoref.english.analysis import Span

MAX_WORDS = 2000
MAX_WORD_CHARACTERS = 200

Word = Annotated[
    str,
    Field(max_length=MAX_WORD_CHARACTERS),
    AfterValidator(straighten_apostrophes),
    AfterValidator(str.strip),
]


class _Raw(BaseModel):
    # Given a limit, pydantic also refuses half a surrogate pair, which Parquet can't store.
    model_config = ConfigDict(coerce_numbers_to_str=True, str_max_length=1000)


class _RawPronoun(_Raw):
    current_pronoun: Span
    candidate_NPs: list[Span]
    correct_NPs: list[Span]
    reference_type: Annotated[int, Field(ge=0, le=2)]
    not_discussed: bool


class _RawVisPro(_Raw):
    doc_key: str
    sentences: Annotated[list[list[Word]], Field(min_length=2)]
    image_file: str | None = None
    speakers: list[list[str]] | None = None
    correct_caption_NPs: list[Span] | None = None
    object_detection: list[int] | None = None
    pronoun_info: list[_RawPronoun] | None = None
    clusters: list[list[Span]] | None = None
    label_source: str | None = None


class _RawUtterance(_Raw):
    author: str
    text: list[Word]


class _RawReference(_Raw):
    sentence_id: int
    cluster_id: int
    start: int
    end: int


class _RawVdRef(_Raw):
    id: str = ""
    image: str
    dialog: Annotated[list[_RawUtterance], Field(min_length=2)]
    text_ref: list[_RawReference]


def read_vispro(path: Path, labelled: bool, *, evaluation: bool = False) -> Iterator[CorefDialog | Rejection]:
    """Without `labelled`, the labels are dropped unread, so that they can't reach a prediction."""

    def parse(value: Any) -> CorefDialog:
        if isinstance(value, dict) and not labelled:
            value = value | {"pronoun_info": None, "clusters": None}
        raw = _RawVisPro.model_validate(value)
        if labelled and raw.pronoun_info is None:
            raise RecordError("pronoun_info, which holds the labels, is missing")
        if evaluation and raw.label_source == "model":
            raise RecordError("it is model-labelled, which only a train file may be")
        return _vispro_dialog(raw)

    return read_records(path, parse, lambda dialog: f"doc_key {dialog.key}")


def read_whole_vispro(path: Path, labelled: bool) -> list[CorefDialog]:
    dialogs = list(all_or_error(read_vispro(path, labelled, evaluation=labelled), path))
    if not dialogs:
        raise InputError(f"{path} has no dialogs; give a VisPro file")
    return dialogs


def read_vd_ref(path: Path) -> Iterator[CorefDialog | Rejection]:
    return read_records(path, _vd_ref_dialog, lambda dialog: dialog.key)


def vd_ref_key(image: str, record_id: str) -> str:
    """The picture's name is not enough, because VD-Ref labels some dialogs twice under different ids."""
    return f"vd-ref:{picture_key(image)}:{record_id}"


def vd_ref_id(dialog: CorefDialog) -> str:
    return dialog.key.removeprefix(f"vd-ref:{dialog.picture}:")


def _vispro_dialog(raw: _RawVisPro) -> CorefDialog:
    length = _word_count(raw.sentences)
    check_spans("correct_caption_NPs", raw.correct_caption_NPs or [], len(raw.sentences[0]))
    check_spans("clusters", [span for cluster in raw.clusters or [] for span in cluster], length)
    for info in raw.pronoun_info or []:
        check_spans("pronoun_info", [info.current_pronoun, *info.candidate_NPs, *info.correct_NPs], length)
    if unknown := set(raw.object_detection or []) - set(CLASS_NAMES):
        raise RecordError(f"object_detection has {min(unknown)}, which is not one of COCO's ids from 1 to 90")
    if raw.speakers is None:
        speakers = ["caption"] + [("question", "answer")[turn % 2] for turn in range(len(raw.sentences) - 1)]
    elif len(raw.speakers) == len(raw.sentences):
        speakers = [sentence[0].lower() if sentence else "" for sentence in raw.speakers]
    else:
        raise RecordError(f"{len(raw.sentences)} sentences have {len(raw.speakers)} lists of speakers")
    return CorefDialog(
        key=raw.doc_key,
        source="vispro",
        picture=picture_key(raw.image_file) if raw.image_file else f"none:{raw.doc_key}",
        sentences=raw.sentences,
        speakers=speakers,
        caption_phrases=raw.correct_caption_NPs,
        objects=raw.object_detection,
        pronouns=None if raw.pronoun_info is None else [_pronoun(info) for info in raw.pronoun_info],
        clusters=raw.clusters,
    )


def _pronoun(raw: _RawPronoun) -> Pronoun:
    return Pronoun(
        raw.current_pronoun[0],
        PronounType(raw.reference_type),
        raw.candidate_NPs,
        raw.correct_NPs,
        raw.not_discussed,
    )


def _vd_ref_dialog(value: Any) -> CorefDialog:
    raw = _RawVdRef.model_validate(value)
    sentences = [utterance.text for utterance in raw.dialog]
    _word_count(sentences)
    starts = [0, *accumulate(map(len, sentences))]
    clusters = defaultdict(set)
    for reference in raw.text_ref:
        if not 0 <= reference.sentence_id < len(sentences):
            raise RecordError(f"text_ref names sentence {reference.sentence_id} of {len(sentences)}")
        check_spans("text_ref", [(reference.start, reference.end)], len(sentences[reference.sentence_id]))
        start = starts[reference.sentence_id]
        clusters[reference.cluster_id].add((start + reference.start, start + reference.end))
    picture = picture_key(raw.image)
    return CorefDialog(
        key=vd_ref_key(raw.image, raw.id),
        source="vd-ref",
        picture=picture,
        sentences=sentences,
        speakers=[utterance.author.rstrip(":").lower() for utterance in raw.dialog],
        caption_phrases=None,
        objects=None,
        pronouns=None,
        clusters=[sorted(cluster) for cluster in clusters.values()],
    )


def _word_count(sentences: list[list[str]]) -> int:
    length = sum(map(len, sentences))
    if length > MAX_WORDS:
        raise RecordError(f"the dialog has {length} tokens, and the limit is {MAX_WORDS}")
    if length == len(sentences[0]):
        raise RecordError("the dialog has no tokens after its caption")
    return length


def check_spans(field: str, spans: Iterable[Span], length: int) -> None:
    for first, last in spans:
        if not 0 <= first <= last < length:
            raise RecordError(f"{field} has [{first}, {last}], which is no inclusive span of {length} tokens")
