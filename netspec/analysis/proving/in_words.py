"""Proofs are about bits. This gives their results in the words that the user has."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from netspec.analysis.proving.results import Result, answer_words, point_words
from netspec.model.domain import Column
from netspec.model.readout import Output
from netspec.model.words import joined, word_and_bit


def in_words(result: Result, *groups: Sequence[Column | Output]) -> Result:
    """With the words among these columns and outputs."""
    return _in_words(result, {part.name for group in groups for part in group if part.width})


def _in_words(result: Result, words: set[str]) -> Result:
    changes: dict[str, Any] = {}
    texts = {}
    for field, text_of in (("point", point_words), ("answer", answer_words), ("expected", answer_words)):
        bits: Any = getattr(result, field)
        if isinstance(bits, dict):
            changes[field] = joined(bits, lambda name, _: name in words)
            texts[text_of(bits)] = text_of(changes[field])
    subject, _, rest = result.claim.partition(" ")
    if (bit := word_and_bit(subject)) and bit[0] in words and rest == "changes":
        texts[subject] = bit[0]
    # A word that changes in several bits is reported once.
    parts = {(part.claim, part.place): part for part in (_in_words(part, words) for part in result.results)}
    claim, detail = _reworded(result.claim, texts), _reworded(result.detail, texts)
    return replace(result, claim=claim, detail=detail, results=tuple(parts.values()), **changes)


def _reworded(text: str, texts: Mapping[str, str]) -> str:
    for old, new in texts.items():
        text = text.replace(old, new)
    return text
