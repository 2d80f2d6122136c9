"""The handlers that read one word in a context: its senses, its label and its substitutes."""

from collections.abc import Iterator
from typing import Any

from polyseme.v1 import polyseme_pb2 as pb
from polyseme_server.api import costs, requests
from polyseme_server.api.call import Call
from polyseme_server.api.neighbor_handlers import add_words
from polyseme_server.errors import within
from polyseme_server.methods.meanings import Meaning
from polyseme_server.substitutes import answer
from polyseme_server.vectors.space import senses
from polyseme_server.vectors.space.queries import Remarks
from polyseme_server.vectors.space.space import Space
from polyseme_server.vectors.space.unknown import Skipped


def contextualize(call: Call, request: pb.ContextualizeRequest) -> pb.ContextualizeResponse:
    space, remarks = call.space, Remarks()
    result = senses.contextualize(
        space,
        call.limits.word(request.word, "word"),
        requests.read_optional_context(request, call.limits),
        requests.read_method(request.method, call),
        request.all_senses,
        remarks,
    )
    response = pb.ContextualizeResponse(
        word=result.word,
        vector=result.vector.tolist(),
        senses_version=space.model.senses_version,
        **context_remarks(remarks),
    )
    _add_senses(response.senses, space, result.meanings)
    return response


def discriminate(call: Call, request: pb.DiscriminateRequest) -> pb.DiscriminateResponse:
    limits, remarks = call.limits, Remarks()
    limits.check("batch_size", sum(len(label.examples) or 1 for label in request.labels), "labels")
    labels = []
    for number, label in enumerate(request.labels):
        with within(f"labels[{number}]"):
            examples = [requests.read_context(each, "examples", limits) for each in label.examples]
            labels.append((limits.word(label.name, "name"), examples))
    scored = senses.discriminate(
        call.space,
        limits.word(request.word, "word"),
        requests.read_context(request.context, "context", limits),
        labels,
        requests.read_method(request.method, call),
        remarks,
        call.checkpoint,
    )
    return pb.DiscriminateResponse(
        word=remarks.resolved[request.word],
        labels=[pb.ScoredLabel(name=name, score=score) for name, score in scored],
        **context_remarks(remarks),
    )


def substitutes(call: Call, request: pb.SubstitutesRequest) -> pb.SubstitutesResponse:
    space = call.space
    with within("query"):
        question = _read_question(call, request.query)
        return pb.SubstitutesResponse(result=_substitution(call, space, question, Remarks()))


def substitutes_batch(
    call: Call, request: pb.SubstitutesBatchRequest
) -> Iterator[pb.SubstitutesBatchResponse]:
    """Every query is checked before the first is answered."""
    call.limits.check("batch_size", len(request.queries), "queries")
    space, questions = call.space, []
    for number, query in enumerate(request.queries):
        call.checkpoint()
        with within(f"queries[{number}]"):
            questions.append(_read_question(call, query))
            if not request.skip_missing:
                space.resolve_query([query.word], "word", Remarks())
    call.limits.check("results", sum(question.k for question in questions), "queries")
    seconds = costs.substitutes_seconds(questions, call.registry.context_model is not None)
    call.spend("queries", seconds=seconds)

    def results() -> Iterator[pb.Substitution]:
        for number, question in enumerate(questions):
            call.checkpoint()
            try:
                with within(f"queries[{number}]"):
                    yield _substitution(
                        call, space, question, Remarks(skip_missing=request.skip_missing)
                    )
            except Skipped:
                yield pb.Substitution(missing=True)

    for some in call.in_replies(results(), pb.Substitution.ByteSize):
        yield pb.SubstitutesBatchResponse(results=some)


def _read_question(call: Call, query: pb.SubstitutesQuery) -> answer.Question:
    limits = call.limits
    limits.check("context_length", len(query.sentence), "sentence")
    word = limits.word(query.word, "word")
    slot = answer.find_slot(word, query.sentence, query.at if query.HasField("at") else None)
    return answer.Question(
        word, slot, requests.read_k(query, limits), requests.read_max_rank(query)
    )


def _substitution(
    call: Call, space: Space, question: answer.Question, remarks: Remarks
) -> pb.Substitution:
    model = call.registry.context_model
    if model:
        call.before_slow_step()
    ranked, meanings, read_by = answer.substitutes(space, question, model, remarks)
    result = pb.Substitution(
        model=read_by,
        resolved=remarks.resolved,
        senses_version=space.model.senses_version,
        **context_remarks(remarks),
    )
    add_words(result.words, call, ranked, with_fields=False)
    _add_senses(result.senses, space, meanings)
    return result


def _add_senses(messages: Any, space: Space, meanings: list[Meaning]) -> None:
    for meaning in meanings:
        messages.add(
            id=meaning.senses[0],
            words=senses.label(space, meaning.senses[0]),
            before=meaning.before,
            after=meaning.after,
            members=meaning.senses,
        )


def context_remarks(remarks: Remarks) -> dict[str, Any]:
    return {"skipped_words": list(remarks.skipped), "context_applied": remarks.context_applied}
