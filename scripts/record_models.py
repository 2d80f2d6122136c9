"""Record what torch makes of some models, for tests/models to compare the runner with.

    pip install sentence-transformers
    python scripts/record_models.py tests/models/recorded.tar.xz

The archive holds tiny random models as transformers and sentence-transformers save them, and
`expected.json`: their outputs, and those of real models on the hub.
"""

import json
import sys
import tarfile
import tempfile
from pathlib import Path

import tokenizers
import torch
import transformers
from sentence_transformers import CrossEncoder, SentenceTransformer, models

FAMILIES = ["bert", "distilbert", "roberta", "xlm-roberta", "mpnet"]
TEXTS = [
    "She is a bright student.",
    "We would like to book a table for two, if one is still free after the show.",
    "The river bank " + "is very far and " * 150 + "steep",  # longer than any model reads
]
REAL_ENCODERS = {
    "sentence-transformers/all-MiniLM-L6-v2": {},
    "sentence-transformers/all-mpnet-base-v2": {},
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": {},
    "intfloat/e5-small-v2": {"query": "query: ", "document": "passage: "},  # as its card asks
}
REAL_MASKED = "distilbert/distilbert-base-uncased"
REAL_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
WIDTH = 16


def tiny_tokenizer(**settings):
    words = sorted({word.strip(".,") for word in " ".join(TEXTS).lower().split()})
    pieces = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", ".", ",", ":", "##s", "ask", *words]
    ids = {piece: id_ for id_, piece in enumerate(pieces)}
    tokenizer = tokenizers.BertWordPieceTokenizer(ids)._tokenizer
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        pad_token="[PAD]",
        cls_token="[CLS]",
        sep_token="[SEP]",
        **settings,
    )


def tiny_model(kind, family, tokenizer, folder, **settings):
    sizes = {"hidden_dim": 40} if family == "distilbert" else {"intermediate_size": 40}
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=len(tokenizer),
        hidden_size=WIDTH,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=160,
        pad_token_id=1,
        **sizes,
        **settings,
    )
    model = kind.from_config(config).eval()
    for weight in model.parameters():  # Biases start at zero, which would hide a missing one.
        weight += 0.2 * torch.randn_like(weight)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model


def tiny_masked(family, folder):
    tokenizer = tiny_tokenizer()
    model = tiny_model(transformers.AutoModelForMaskedLM, family, tokenizer, folder)
    ids = tokenizer(TEXTS[1]).input_ids
    return {"ids": ids, "logits": rounded(model(torch.tensor([ids])).logits[0])}


def tiny_encoders(root):
    def encoder(family, pooling, *more, prompts=None, **options):
        transformer = models.Transformer(str(root / family), max_seq_length=150)
        modules = [transformer, models.Pooling(WIDTH, pooling, **options), *more]
        return SentenceTransformer(modules=modules, prompts=prompts)

    for family in FAMILIES:
        yield f"{family}-mean", encoder(family, "mean")
    for pooling in ("cls", "max", "lasttoken", "weightedmean"):
        yield f"bert-{pooling}", encoder("bert", pooling)
    joined = ("cls", "mean_sqrt_len_tokens")
    yield "bert-dense", encoder("bert", joined, models.Dense(2 * WIDTH, 8))
    prompts = {"query": "ask: ", "document": "show: "}
    yield "bert-prompts", encoder("bert", "mean", prompts=prompts)
    yield "bert-unpooled-prompts", encoder("bert", "mean", prompts=prompts, include_prompt=False)


def tiny_reranker(family, folder, labels=1):
    types = ["token_type_ids"] if family == "bert" else []
    inputs = ["input_ids", *types, "attention_mask"]
    tokenizer = tiny_tokenizer(model_max_length=150, model_input_names=inputs)
    if not types:  # RoBERTa's layout of a pair: two separators, and one type
        tokenizer.backend_tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
            "[CLS] $A [SEP]", "[CLS] $A [SEP] [SEP] $B [SEP]", [("[CLS]", 0), ("[SEP]", 2)]
        )
    kind = transformers.AutoModelForSequenceClassification
    tiny_model(kind, family, tokenizer, folder, num_labels=labels)
    return str(folder)


def scores(name):
    """(queries, passages) logits, for every pair of the texts."""
    pairs = [(query, passage) for query in TEXTS for passage in TEXTS]
    logits = CrossEncoder(name).predict(pairs, activation_fn=torch.nn.Identity())
    return rounded(logits.reshape(len(TEXTS), -1))


def vectors(model):
    return {
        "queries": rounded(model.encode_query(TEXTS[:1], normalize_embeddings=True)),
        "documents": rounded(model.encode_document(TEXTS, normalize_embeddings=True)),
    }


def real_masked():
    ids = transformers.AutoTokenizer.from_pretrained(REAL_MASKED)(TEXTS[1]).input_ids
    model = transformers.AutoModelForMaskedLM.from_pretrained(REAL_MASKED).eval()
    best = model(torch.tensor([ids])).logits[0].topk(20)
    return {"ids": ids, "best": best.indices.tolist(), "logits": rounded(best.values)}


def rounded(rows):
    return [[round(value, 5) for value in row] for row in rows.tolist()]


def main(archive):
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        expected = {"texts": TEXTS, REAL_MASKED: real_masked()}
        for family in FAMILIES:
            expected[family] = tiny_masked(family, root / family)
        for name, model in tiny_encoders(root):
            model.save(str(root / name), create_model_card=False)
            expected[name] = vectors(model)
        for name, prompts in REAL_ENCODERS.items():
            expected[name] = vectors(SentenceTransformer(name, prompts=prompts or None))
        for family in FAMILIES:
            name = f"{family}-reranker"
            expected[name] = scores(tiny_reranker(family, root / name))
        tiny_reranker("bert", root / "bert-classifier", labels=3)
        expected[REAL_RERANKER] = scores(REAL_RERANKER)
        (root / "expected.json").write_text(json.dumps(expected))
        with tarfile.open(archive, "w:xz") as tar:
            tar.add(root, ".")


if __name__ == "__main__":
    main(sys.argv[1])
