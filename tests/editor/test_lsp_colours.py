from lsprotocol import types

from netspec.editor.colours import KINDS

TEXT = '\ufeffinputs "😀", unit: bit, weight in 0..9 # note\r\nA = {"#.\r\n.#"}\r\n'
TEXT += 'data "f" label x1 assert abs(−.5) or none'


def test_each_piece_has_its_colour(editor):
    uri = editor.open(TEXT)
    params = types.SemanticTokensParams(types.TextDocumentIdentifier(uri))
    numbers = editor.wait(lambda: editor.client.text_document_semantic_tokens_full_async(params)).data
    found = {}
    line = column = 0
    for at in range(0, len(numbers), 5):
        lines, columns, length, kind, _ = numbers[at : at + 5]
        line, column = line + lines, columns if lines else column + columns
        piece = types.Range(types.Position(line, column), types.Position(line, column + length))
        found.setdefault(KINDS[kind], []).append(editor.marked(uri, piece))
    assert found == {
        "keyword": ["inputs", "in", "data", "label", "assert", "or", "none"],
        "string": ['"😀"', '"#.', '.#"', '"f"'],
        "type": ["bit"],
        "number": ["0", "9", ".5"],
        "comment": ["# note"],
        "function": ["abs"],
    }
