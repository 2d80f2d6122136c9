"""The ONNX graph of a model of the BERT family, built from its safetensors."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from polyseme_server.errors import SourceError, quoted
from polyseme_server.models.graph import Graph
from polyseme_server.models.source import NO_MASKED_HEAD, NO_SCORING_HEAD, Head


@dataclass(frozen=True)
class _Names:
    """What a family calls its weights. The defaults are BERT's."""

    prefix: str = "bert."  # before all but the head's, in a file that has a head
    layer: str = "encoder.layer"
    query: str = "attention.self.query"
    key: str = "attention.self.key"
    value: str = "attention.self.value"
    attention_output: str = "attention.output.dense"
    attention_norm: str = "attention.output.LayerNorm"
    intermediate: str = "intermediate.dense"
    output: str = "output.dense"
    output_norm: str = "output.LayerNorm"
    head_dense: str = "cls.predictions.transform.dense"
    head_norm: str = "cls.predictions.transform.LayerNorm"
    head_decoder: str = "cls.predictions.decoder"
    head_bias: str = "cls.predictions.bias"
    score_dense: str = "pooler.dense"
    score_activation: str = "Tanh"
    score_output: str = "classifier"


_ROBERTA = _Names(
    prefix="roberta.",
    head_dense="lm_head.dense",
    head_norm="lm_head.layer_norm",
    head_decoder="lm_head.decoder",
    head_bias="lm_head.bias",
    score_dense="classifier.dense",
    score_output="classifier.out_proj",
)
_MPNET = replace(
    _ROBERTA,
    prefix="mpnet.",
    query="attention.attn.q",
    key="attention.attn.k",
    value="attention.attn.v",
    attention_output="attention.attn.o",
    attention_norm="attention.LayerNorm",
)
_DISTILBERT = _Names(
    prefix="distilbert.",
    layer="transformer.layer",
    query="attention.q_lin",
    key="attention.k_lin",
    value="attention.v_lin",
    attention_output="attention.out_lin",
    attention_norm="sa_layer_norm",
    intermediate="ffn.lin1",
    output="ffn.lin2",
    output_norm="output_layer_norm",
    head_dense="vocab_transform",
    head_norm="vocab_layer_norm",
    head_decoder="vocab_projector",
    head_bias="vocab_projector.bias",
    score_dense="pre_classifier",
    score_activation="Relu",
)
FAMILIES = {
    "bert": _Names(),
    "camembert": _ROBERTA,
    "distilbert": _DISTILBERT,
    "mpnet": _MPNET,
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
}
_DISTILBERT_SETTINGS = {
    "n_layers": "num_hidden_layers",
    "n_heads": "num_attention_heads",
    "activation": "hidden_act",
}
_ACTIVATIONS = {"gelu": "Gelu", "gelu_new": "FastGelu", "gelu_pytorch_tanh": "FastGelu"}
_WORDS, _TYPES = "embeddings.word_embeddings.weight", "embeddings.token_type_embeddings.weight"
_DISTANCES = "encoder.relative_attention_bias.weight"
_BLOCK = 32  # weights that share a scale
_INT8 = 4  # onnxruntime's code for multiplying in 8 bits


def first_position(config: dict[str, Any]) -> int:
    """RoBERTa and its kin number a sequence's positions from after the padding's id."""
    is_shifted = FAMILIES.get(config.get("model_type", "")) in (_ROBERTA, _MPNET)
    return config.get("pad_token_id", 1) + 1 if is_shifted else 0


def write_graph(config: dict[str, Any], safetensors: Path, path: Path, head: Head) -> None:
    """The graph reads sequences of one length, without padding. By its head, it gives:

    states   `last_hidden_state`, (sequences, pieces, width)
    masked   `logits`, (sequences, 1, vocabulary), for the input `position`, from 8-bit matrices
    score    `logits`, (sequences, 1, labels)
    """
    config = {_DISTILBERT_SETTINGS.get(key, key): value for key, value in config.items()}
    _check("model_type", config.get("model_type"), *FAMILIES)
    _check("hidden_act", config.get("hidden_act", "gelu"), *_ACTIVATIONS)
    _check("position_embedding_type", config.get("position_embedding_type", "absolute"), "absolute")
    with safe_open(safetensors, "np") as tensors, path.with_suffix(".weights").open("wb") as file:
        graph = Graph(file)
        model = _Model(graph, config, tensors, quantized=head == "masked")
        if head == "masked":
            graph.save(path, logits=model.logits(graph.input("position", 1)))
        elif head == "score":
            graph.save(path, logits=model.score())
        else:
            graph.save(path, last_hidden_state=model.states())


def _check(setting: str, value: object, *known: str) -> None:
    if value not in known:
        raise SourceError(
            f"config.json gives {setting} as {quoted(str(value))}, and safetensors run only with "
            f"{', '.join(known)}; export the model to ONNX"
        )


class _Model:
    """Each method adds a part of the model to the graph, and gives the name of its result."""

    def __init__(self, graph: Graph, config: dict[str, Any], tensors: Any, quantized: bool) -> None:
        self._graph, self._config, self._tensors = graph, config, tensors
        self._quantized = quantized
        self._names = FAMILIES[config["model_type"]]
        self._keys = {self._usual_name(key): key for key in tensors.keys()}  # noqa: SIM118
        self._epsilon = config.get("layer_norm_eps", 1e-12)

    def states(self, position: str = "") -> str:
        """(sequences, pieces, width). With a position, the last layer gives that piece alone."""
        graph, layers = self._graph, self._config["num_hidden_layers"]
        positions = graph.input("position_ids", 1, "pieces")
        states = self._embeddings(positions)
        bias = self._distance_bias(positions) if _DISTANCES in self._keys else ""
        for number in range(layers):
            wanted = states
            if position and number == layers - 1:
                wanted = graph.apply("Gather", states, position, axis=1)
                bias = bias and graph.apply("Gather", bias, position, axis=2)
            states = self._layer(f"{self._names.layer}.{number}.", wanted, states, bias)
        return states

    def logits(self, position: str) -> str:
        """(sequences, 1, vocabulary)"""
        names = self._names
        if f"{names.head_dense}.weight" not in self._keys:
            raise SourceError(NO_MASKED_HEAD)
        state = self._activation(self._dense(names.head_dense, self.states(position)))
        state = self._norm(names.head_norm, state)
        decoder = f"{names.head_decoder}.weight"
        matrix = self._weight(decoder, _WORDS)  # Most models use their embeddings here again.
        bias = self._weight(f"{names.head_decoder}.bias", names.head_bias)
        return self._product(state, matrix, bias)

    def score(self) -> str:
        """(sequences, 1, labels), from the first piece's state."""
        graph, names = self._graph, self._names
        if not {f"{names.score_dense}.weight", f"{names.score_output}.weight"} <= self._keys.keys():
            raise SourceError(NO_SCORING_HEAD)
        first = graph.apply("Constant", value_ints=[0])
        state = self._dense(names.score_dense, self.states(first))
        return self._dense(names.score_output, graph.apply(names.score_activation, state))

    def _embeddings(self, positions: str) -> str:
        graph = self._graph
        ids = graph.input("input_ids", "sequences", "pieces")
        words = graph.apply("Gather", self._weight(_WORDS), ids)
        if _TYPES in self._keys:
            types = graph.input("token_type_ids", "sequences", "pieces")
            words = graph.apply("Add", words, graph.apply("Gather", self._weight(_TYPES), types))
        table = self._weight("embeddings.position_embeddings.weight")
        places = graph.apply("Gather", table[first_position(self._config) :], positions)
        return self._norm("embeddings.LayerNorm", graph.apply("Add", words, places))

    def _distance_bias(self, positions: str) -> str:
        """MPNet's addition to attention, by the distance between pieces: (1, heads, from, to)."""
        graph, longest = self._graph, self._config["max_position_embeddings"]
        # A negative distance indexes the table from its end.
        distances = np.concatenate([np.arange(longest), np.arange(-longest, 0)])
        # Each direction has 16 buckets: one for each distance under 8, then two for each doubling.
        size = np.abs(distances)
        far = np.minimum(np.log2(np.maximum(size, 8) ** 2).astype(int) + 2, 15)
        buckets = np.where(size < 8, size, far) + 16 * (distances > 0)
        between = graph.apply("Sub", positions, graph.apply("Transpose", positions))
        return graph.apply("Gather", self._weight(_DISTANCES)[buckets].T[None], between, axis=2)

    def _layer(self, layer: str, wanted: str, states: str, bias: str) -> str:
        """The next states of the `wanted` pieces, which attend to all `states`."""
        graph, names = self._graph, self._names
        query = self._dense(layer + names.query, wanted)
        key = self._dense(layer + names.key, states)
        value = self._dense(layer + names.value, states)
        heads = self._config["num_attention_heads"]
        mixed = graph.fused("MultiHeadAttention", query, key, value, "", "", bias, num_heads=heads)
        mixed = self._dense(layer + names.attention_output, mixed)
        mixed = self._norm(layer + names.attention_norm, graph.apply("Add", mixed, wanted))
        wide = self._activation(self._dense(layer + names.intermediate, mixed))
        narrow = self._dense(layer + names.output, wide)
        return self._norm(layer + names.output_norm, graph.apply("Add", narrow, mixed))

    def _activation(self, states: str) -> str:
        return self._graph.fused(_ACTIVATIONS[self._config.get("hidden_act", "gelu")], states)

    def _norm(self, name: str, states: str) -> str:
        scale, bias = self._weight(f"{name}.weight"), self._weight(f"{name}.bias")
        return self._graph.apply("LayerNormalization", states, scale, bias, epsilon=self._epsilon)

    def _dense(self, name: str, states: str) -> str:
        return self._product(states, self._weight(f"{name}.weight"), self._weight(f"{name}.bias"))

    def _product(self, states: str, matrix: np.ndarray, bias: np.ndarray) -> str:
        """`states @ matrix.T + bias`, for a matrix of (outputs, inputs)."""
        graph = self._graph
        if not self._quantized:
            return graph.apply("Add", graph.apply("MatMul", states, matrix.T), bias)
        # A scale for each short block, of the states too. One scale for all the states is a
        # quarter quicker, but a few huge values then make the logits' error eight times as large.
        outputs, inputs = matrix.shape
        blocks = np.pad(matrix, [(0, 0), (0, -inputs % _BLOCK)]).reshape(outputs, -1, _BLOCK)
        scales = np.maximum(np.abs(blocks).max(axis=2), 1e-12) / 127
        codes = (np.rint(blocks / scales[..., None]) + 128).astype(np.uint8)
        layout = {"K": inputs, "N": outputs, "bits": 8, "block_size": _BLOCK}
        return graph.fused(
            "MatMulNBits", states, codes, scales, "", "", bias, accuracy_level=_INT8, **layout
        )

    def _weight(self, *names: str) -> np.ndarray:
        """The first of these that the file has."""
        for name in names:
            if name in self._keys:
                return self._tensors.get_tensor(self._keys[name]).astype(np.float32, copy=False)
        raise SourceError(f"model.safetensors has no weight called {names[-1]}")

    def _usual_name(self, key: str) -> str:
        key = key.removeprefix(self._names.prefix)
        return key.replace(".gamma", ".weight").replace(".beta", ".bias")  # in older files
