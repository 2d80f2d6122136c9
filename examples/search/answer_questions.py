"""Answer questions from a folder of text or Markdown files, by quoting the best passages.

    python examples/search/answer_questions.py FOLDER "Who approves my leave?"

Without a question it reads one from each line of its input. It needs no server. For better answers,
add `--encoder Xenova/all-MiniLM-L6-v2 --reranker cross-encoder/ms-marco-MiniLM-L6-v2`.
"""

import argparse
import sys
import tempfile
import textwrap
from pathlib import Path

import polyseme

SUFFIXES = {".md", ".rst", ".txt"}


def read_folder(folder: Path) -> dict[str, str]:
    """Each file's text, by its path in the folder."""
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)
    return {
        path.relative_to(folder).as_posix(): path.read_text("utf-8-sig", errors="replace")
        for path in paths
        if path.is_file()
    }


def answer(client: polyseme.Client, texts: dict[str, str], question: str, count: int) -> str:
    """The best passages, each under its file and line. Give these to a language model to word."""
    # A question is prose, in which a dash or a quotation mark is no operator.
    hits = client.search(question, k=count, passages=count, operators=False)
    found = [(hit.id, passage) for hit in hits for passage in hit.passages]
    found.sort(key=lambda pair: -pair[1].score)
    quotes = []
    for name, passage in found[:count]:
        line = 1 + texts[name].count("\n", 0, passage.start)
        quotes.append(f"{name}:{line}\n{textwrap.indent(passage.text, '    ')}")
    return "\n\n".join(quotes) or "No passage answers that."


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("questions", nargs="*")
    parser.add_argument("--passages", type=int, default=2, help="for each question")
    parser.add_argument("--encoder")
    parser.add_argument("--reranker")
    args = parser.parse_args()
    texts = read_folder(args.folder)
    if not texts:
        sys.exit(f"{args.folder} has no {', '.join(sorted(SUFFIXES))} files")
    with tempfile.TemporaryDirectory() as home, polyseme.create(Path(home, "space")) as client:
        client.create_collection("files", encoder=args.encoder, reranker=args.reranker)
        client.upsert_documents([{"id": name, "text": text} for name, text in texts.items()])
        for question in filter(str.strip, args.questions or sys.stdin):
            print(answer(client, texts, question, args.passages), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
