"""Putting a model into a folder of ours, where it needs nothing else to run.

model.onnx       the graph
tokenizer.json
...              any weights that the graph names
"""

import shutil
from pathlib import Path, PurePosixPath

from polyseme_server.errors import SourceError, quoted
from polyseme_server.models.source import Head, Source
from polyseme_server.readers.messages import library_errors

GRAPH, TOKENIZER = "model.onnx", "tokenizer.json"

SAFETENSORS = "model.safetensors"
# The preferred first: 8 bits are three times as quick.
ONNX_FILES = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")

_LONGEST_READ = 512  # pieces; attention's cost grows with their square


def install(source: Source, weights: str, directory: Path, head: Head = "states") -> None:
    """Copy the ONNX file that `weights` names, or build a graph from the safetensors file."""
    shutil.copyfile(source.needed(TOKENIZER, f"onnx/{TOKENIZER}"), directory / TOKENIZER)
    if weights == SAFETENSORS:
        from polyseme_server.models.bert import write_graph

        with library_errors(f"{weights} is damaged, or does not fit config.json"):
            config = source.json("config.json")
            write_graph(config, source.needed(weights), directory / GRAPH, head)
        return
    shutil.copyfile(source.needed(weights), directory / GRAPH)
    for name in _external_files(directory / GRAPH):
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        beside_graph = PurePosixPath(weights).parent / name
        shutil.copyfile(source.needed(str(beside_graph)), directory / name)


def pieces_read(source: Source) -> int:
    """How many pieces the model's authors give it, if it has positions for them."""
    from polyseme_server.models.bert import first_position

    stated = source.json("sentence_bert_config.json").get("max_seq_length")
    stated = stated or source.json("tokenizer_config.json").get("model_max_length")
    config = source.json("config.json")
    positions = config.get("max_position_embeddings", _LONGEST_READ) - first_position(config)
    return int(min(stated or _LONGEST_READ, positions, _LONGEST_READ))


def _external_files(graph: Path) -> set[PurePosixPath]:
    import onnx

    with library_errors("not a model in ONNX form"):
        model = onnx.load(graph, load_external_data=False)
    constants = [attribute.t for node in model.graph.node for attribute in node.attribute]
    names = {
        PurePosixPath(entry.value)
        for tensor in [*model.graph.initializer, *constants]
        for entry in tensor.external_data
        if entry.key == "location"
    }
    for name in names:
        if name.is_absolute() or ".." in name.parts:
            raise SourceError(f"its graph names weights outside its folder: {quoted(str(name))}")
    return names
