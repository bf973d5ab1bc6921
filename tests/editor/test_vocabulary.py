"""The glossary and the TextMate grammar keep up with the language."""

import json
import re

import pytest
from paths import ROOT

from netspec.editor import glossary
from netspec.editor.parsing import keywords, statement_keywords
from netspec.read.language import readouts
from netspec.read.language.declarations import TYPES
from netspec.read.language.expressions import FUNCTIONS
from netspec.read.language.shapes import SHAPES
from netspec.read.language.syntax import DATA_OPTIONS
from netspec.read.language.units import ACTIVATIONS
from netspec.read.language.yaml_spec import KEYS
from netspec.synthesis.methods import METHODS, option_names

TEXTMATE = json.loads((ROOT / "grammars/netspec.tmLanguage.json").read_text("utf-8"))["repository"]
CALLED = {*FUNCTIONS, *SHAPES, *ACTIVATIONS}


def test_the_keywords_are_all_the_words_of_the_grammar():
    grammar = re.sub(r"(?m)^//.*", "", (ROOT / "grammars/netspec.lark").read_text("utf-8"))
    phrases = [phrase.replace(r"\s+", " ") for phrase in re.findall(r"/([a-z]+\\s\+[a-z]+)/", grammar)]
    assert set(keywords().values()) == {*re.findall(r'"([a-z]+)"', grammar), *phrases}


@pytest.mark.parametrize(
    ("explained", "words"),
    [
        (glossary.KEYWORDS, keywords().values()),
        (glossary.KEYS, {"file", *KEYS} - set(keywords().values())),
        (glossary.TYPES, TYPES),
        (glossary.FUNCTIONS, CALLED),
        (glossary.METHODS, METHODS),
        (glossary.READOUT_OPTIONS, readouts.OPTIONS),
    ],
)
def test_the_glossary_explains_each_word(explained, words):
    assert set(explained) == set(words)


def test_the_glossary_explains_each_option():
    assert set(glossary.OPTIONS) == {option for method in METHODS for option in option_names(method)}


def words_of(pattern):
    return set(re.findall(r"(?<![\\\w])[a-z]+", pattern.replace(r"\b", " ").partition("(?!\\s*(")[0]))


def test_the_textmate_grammar_colours_each_word():
    operators, constants, functions, _ = (words_of(rule["match"]) for rule in TEXTMATE["word"]["patterns"])
    options = words_of(TEXTMATE["data"]["patterns"][-1]["match"])
    assert words_of(TEXTMATE["statement"]["match"]) == set(statement_keywords())
    assert options == words_of(TEXTMATE["data"]["end"]) == set(DATA_OPTIONS)
    assert operators == {word for each in keywords().values() for word in each.split()} - options - {
        *statement_keywords()
    }
    assert constants == set(glossary.NAMES)
    assert functions == CALLED
