"""How a sentence model makes one vector of a text, as its sentence-transformers files say."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from polyseme_server.errors import SourceError, quoted
from polyseme_server.models.install import pieces_read
from polyseme_server.models.source import Source, is_folder
from polyseme_server.options import option

# (pieces, width) to (width,), under sentence-transformers' names and in its order.
POOLINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "cls": lambda states: states[0],
    "max": lambda states: states.max(axis=0),
    "mean": lambda states: states.mean(axis=0),
    "mean_sqrt_len_tokens": lambda states: states.sum(axis=0) / len(states) ** 0.5,
    "weightedmean": lambda states: np.average(states, 0, np.arange(1, len(states) + 1)),
    "lasttoken": lambda states: states[-1],
}
ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "Identity": lambda vector: vector,
    "Tanh": np.tanh,
}
# Exports of the model that the manual uses are recognised without the network.
_KNOWN_ORIGIN = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass
class Recipe:
    """The defaults are those of all-MiniLM-L6-v2."""

    pooling: list[str] = field(default_factory=lambda: ["mean"])  # Several are joined end to end.
    query_prompt: str = ""
    document_prompt: str = ""
    pools_prompt: bool = True
    lower_case: bool = False
    max_pieces: int = 256
    dense: list[str] = field(default_factory=list)  # the activation of each layer after pooling


def read_recipe(
    source: Source, options: Mapping[str, str], *, is_export: bool, is_pooled: bool
) -> tuple[Recipe, list[Path]]:
    """With the weights of each dense layer. `options` override the files.

    Exports to ONNX often leave the files behind, so they are looked for in the original too.
    A graph that `is_pooled` gives the text's vector itself.
    """
    recipe, dense = _read(source)
    trouble = ""
    if not recipe.pooling and is_export:
        try:
            recipe, dense = _read_origin(source) or (recipe, dense)
        except SourceError as error:
            trouble = f" ({error})"
    if is_pooled and "pooling" not in options:
        recipe.pooling, recipe.dense, dense = [], [], []
    elif not recipe.pooling and "pooling" not in options:
        if "ForSequenceClassification" in str(source.json("config.json").get("architectures")):
            raise SourceError(
                "it gives scores, not vectors; if it is a cross-encoder, "
                f"give it as {option('reranker')}"
            )
        raise SourceError(
            f"its files do not say how to pool its pieces into one vector{trouble}; "
            f"give {option('pooling')} as mean, cls or lasttoken, whichever its authors use"
        )
    return with_options(recipe, options), dense


def with_options(recipe: Recipe, options: Mapping[str, str]) -> Recipe:
    """A copy, with the `pooling`, `query_prompt` and `document_prompt` that are given."""
    recipe = replace(
        recipe,
        pooling=[options["pooling"]] if "pooling" in options else recipe.pooling,
        query_prompt=options.get("query_prompt", recipe.query_prompt),
        document_prompt=options.get("document_prompt", recipe.document_prompt),
    )
    for mode in recipe.pooling:
        if mode not in POOLINGS:
            raise SourceError(f"the pooling {quoted(mode)} is not one of {', '.join(POOLINGS)}")
    return recipe


def _pooling_modes(config: Mapping[str, Any]) -> list[str]:
    """sentence-transformers 6 names the modes. Earlier versions saved a flag for each."""
    if "pooling_mode" in config:
        modes = config["pooling_mode"]
        return [modes] if isinstance(modes, str) else list(modes)
    spellings = ("pooling_mode_{}", "pooling_mode_{}_token", "pooling_mode_{}_tokens")
    return [mode for mode in POOLINGS if any(config.get(s.format(mode)) for s in spellings)]


def _read(source: Source) -> tuple[Recipe, list[Path]]:
    pooling = source.json("1_Pooling/config.json") or source.json("pooling.json")
    activations, dense = [], []
    for module in source.json("modules.json"):
        kind, folder = module["type"].rpartition(".")[2], module["path"]
        if kind == "Pooling":
            pooling = source.json(f"{folder}/config.json")
        elif kind == "Dense":
            activation = source.json(f"{folder}/config.json").get("activation_function", "Tanh")
            activations.append(activation.rpartition(".")[2])
            dense.append(source.needed(f"{folder}/model.safetensors"))
            if activations[-1] not in ACTIVATIONS:
                raise SourceError(f"its activation {quoted(activation)} is not supported")
        elif kind not in ("Transformer", "Normalize"):
            raise SourceError(f"its module {quoted(module['type'])} is not supported")

    transformer = source.json("sentence_bert_config.json")
    recipe = Recipe(
        _pooling_modes(pooling),
        *_prompts(source),
        pools_prompt=pooling.get("include_prompt", True),
        lower_case=transformer.get("do_lower_case", False),
        max_pieces=pieces_read(source),
        dense=activations,
    )
    return recipe, dense


def _read_origin(export: Source) -> tuple[Recipe, list[Path]] | None:
    in_card = re.findall(r"^base_model:[\s-]*(\S+)", _card(export), re.MULTILINE)
    for name in [export.json("config.json").get("_name_or_path", ""), *in_card]:
        if name == _KNOWN_ORIGIN:
            return Recipe(), []
        # A name on the hub, and not a path on its author's machine.
        if re.fullmatch(r"\w[\w.-]*/[\w.-]+", name) and not is_folder(name):
            try:
                return _read(Source(name))
            except SourceError as error:
                raise SourceError(f"it was exported from {name}: {error}") from error
    return None


def _prompts(source: Source) -> tuple[str, str]:
    """What goes before a query, and before a document."""
    config = source.json("config_sentence_transformers.json")
    prompts = {name: text for name, text in (config.get("prompts") or {}).items() if text}
    if not prompts:  # The e5 models give theirs only in the model card.
        card = _card(source)
        is_like_e5 = '"query: "' in card and '"passage: "' in card
        return ("query: ", "passage: ") if is_like_e5 else ("", "")
    default = prompts.get(config.get("default_prompt_name"), "")
    documents = [prompts[name] for name in ("document", "passage", "corpus") if name in prompts]
    return prompts.get("query", default), documents[0] if documents else default


def _card(source: Source) -> str:
    path = source.file("README.md")
    return path.read_text("utf-8", "replace") if path else ""
