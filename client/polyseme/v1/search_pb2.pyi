from polyseme.v1 import polyseme_pb2 as _polyseme_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class MatchReason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    MATCH_REASON_UNSPECIFIED: _ClassVar[MatchReason]
    MATCH_REASON_SAME: _ClassVar[MatchReason]
    MATCH_REASON_RELATED: _ClassVar[MatchReason]
    MATCH_REASON_TYPO: _ClassVar[MatchReason]
    MATCH_REASON_PREFIX: _ClassVar[MatchReason]
    MATCH_REASON_COMPOUND: _ClassVar[MatchReason]
MATCH_REASON_UNSPECIFIED: MatchReason
MATCH_REASON_SAME: MatchReason
MATCH_REASON_RELATED: MatchReason
MATCH_REASON_TYPO: MatchReason
MATCH_REASON_PREFIX: MatchReason
MATCH_REASON_COMPOUND: MatchReason

class ExpandRequest(_message.Message):
    __slots__ = ("space", "query", "k", "context", "max_rank")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    K_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    MAX_RANK_FIELD_NUMBER: _ClassVar[int]
    space: str
    query: str
    k: int
    context: _polyseme_pb2.Context
    max_rank: int
    def __init__(self, space: _Optional[str] = ..., query: _Optional[str] = ..., k: _Optional[int] = ..., context: _Optional[_Union[_polyseme_pb2.Context, _Mapping]] = ..., max_rank: _Optional[int] = ...) -> None: ...

class RelatedWord(_message.Message):
    __slots__ = ("word", "weight")
    WORD_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    word: str
    weight: float
    def __init__(self, word: _Optional[str] = ..., weight: _Optional[float] = ...) -> None: ...

class Expansion(_message.Message):
    __slots__ = ("word", "known", "related")
    WORD_FIELD_NUMBER: _ClassVar[int]
    KNOWN_FIELD_NUMBER: _ClassVar[int]
    RELATED_FIELD_NUMBER: _ClassVar[int]
    word: str
    known: bool
    related: _containers.RepeatedCompositeFieldContainer[RelatedWord]
    def __init__(self, word: _Optional[str] = ..., known: bool = ..., related: _Optional[_Iterable[_Union[RelatedWord, _Mapping]]] = ...) -> None: ...

class ExpandResponse(_message.Message):
    __slots__ = ("space_version", "expansions")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    EXPANSIONS_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    expansions: _containers.RepeatedCompositeFieldContainer[Expansion]
    def __init__(self, space_version: _Optional[str] = ..., expansions: _Optional[_Iterable[_Union[Expansion, _Mapping]]] = ...) -> None: ...

class EmbedRequest(_message.Message):
    __slots__ = ("space", "texts", "collection")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    TEXTS_FIELD_NUMBER: _ClassVar[int]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    space: str
    texts: _containers.RepeatedScalarFieldContainer[str]
    collection: str
    def __init__(self, space: _Optional[str] = ..., texts: _Optional[_Iterable[str]] = ..., collection: _Optional[str] = ...) -> None: ...

class Embedding(_message.Message):
    __slots__ = ("values", "unknown_words", "no_known_word")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_WORDS_FIELD_NUMBER: _ClassVar[int]
    NO_KNOWN_WORD_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedScalarFieldContainer[float]
    unknown_words: _containers.RepeatedScalarFieldContainer[str]
    no_known_word: bool
    def __init__(self, values: _Optional[_Iterable[float]] = ..., unknown_words: _Optional[_Iterable[str]] = ..., no_known_word: bool = ...) -> None: ...

class EmbedResponse(_message.Message):
    __slots__ = ("space_version", "embeddings")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    EMBEDDINGS_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    embeddings: _containers.RepeatedCompositeFieldContainer[Embedding]
    def __init__(self, space_version: _Optional[str] = ..., embeddings: _Optional[_Iterable[_Union[Embedding, _Mapping]]] = ...) -> None: ...

class SearchRequest(_message.Message):
    __slots__ = ("space", "collection", "query", "k", "context", "filters", "offset", "prefix", "sort", "facets", "facet_size", "like", "group_by", "passages", "snippet_length", "operators", "vector", "rerank")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    K_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    FILTERS_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    PREFIX_FIELD_NUMBER: _ClassVar[int]
    SORT_FIELD_NUMBER: _ClassVar[int]
    FACETS_FIELD_NUMBER: _ClassVar[int]
    FACET_SIZE_FIELD_NUMBER: _ClassVar[int]
    LIKE_FIELD_NUMBER: _ClassVar[int]
    GROUP_BY_FIELD_NUMBER: _ClassVar[int]
    PASSAGES_FIELD_NUMBER: _ClassVar[int]
    SNIPPET_LENGTH_FIELD_NUMBER: _ClassVar[int]
    OPERATORS_FIELD_NUMBER: _ClassVar[int]
    VECTOR_FIELD_NUMBER: _ClassVar[int]
    RERANK_FIELD_NUMBER: _ClassVar[int]
    space: str
    collection: str
    query: str
    k: int
    context: _polyseme_pb2.Context
    filters: _polyseme_pb2.Filter
    offset: int
    prefix: bool
    sort: str
    facets: _containers.RepeatedScalarFieldContainer[str]
    facet_size: int
    like: str
    group_by: str
    passages: int
    snippet_length: int
    operators: bool
    vector: _containers.RepeatedScalarFieldContainer[float]
    rerank: bool
    def __init__(self, space: _Optional[str] = ..., collection: _Optional[str] = ..., query: _Optional[str] = ..., k: _Optional[int] = ..., context: _Optional[_Union[_polyseme_pb2.Context, _Mapping]] = ..., filters: _Optional[_Union[_polyseme_pb2.Filter, _Mapping]] = ..., offset: _Optional[int] = ..., prefix: bool = ..., sort: _Optional[str] = ..., facets: _Optional[_Iterable[str]] = ..., facet_size: _Optional[int] = ..., like: _Optional[str] = ..., group_by: _Optional[str] = ..., passages: _Optional[int] = ..., snippet_length: _Optional[int] = ..., operators: bool = ..., vector: _Optional[_Iterable[float]] = ..., rerank: bool = ...) -> None: ...

class Match(_message.Message):
    __slots__ = ("query_word", "word", "similarity", "reason")
    QUERY_WORD_FIELD_NUMBER: _ClassVar[int]
    WORD_FIELD_NUMBER: _ClassVar[int]
    SIMILARITY_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    query_word: str
    word: str
    similarity: float
    reason: MatchReason
    def __init__(self, query_word: _Optional[str] = ..., word: _Optional[str] = ..., similarity: _Optional[float] = ..., reason: _Optional[_Union[MatchReason, str]] = ...) -> None: ...

class Passage(_message.Message):
    __slots__ = ("text", "field", "start", "end", "score")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    FIELD_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    text: str
    field: str
    start: int
    end: int
    score: float
    def __init__(self, text: _Optional[str] = ..., field: _Optional[str] = ..., start: _Optional[int] = ..., end: _Optional[int] = ..., score: _Optional[float] = ...) -> None: ...

class Hit(_message.Message):
    __slots__ = ("id", "score", "snippet", "snippet_start", "marks", "matches", "fields_json", "truncated", "snippet_field", "encoder_similarity", "passages")
    ID_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    SNIPPET_FIELD_NUMBER: _ClassVar[int]
    SNIPPET_START_FIELD_NUMBER: _ClassVar[int]
    MARKS_FIELD_NUMBER: _ClassVar[int]
    MATCHES_FIELD_NUMBER: _ClassVar[int]
    FIELDS_JSON_FIELD_NUMBER: _ClassVar[int]
    TRUNCATED_FIELD_NUMBER: _ClassVar[int]
    SNIPPET_FIELD_FIELD_NUMBER: _ClassVar[int]
    ENCODER_SIMILARITY_FIELD_NUMBER: _ClassVar[int]
    PASSAGES_FIELD_NUMBER: _ClassVar[int]
    id: str
    score: float
    snippet: str
    snippet_start: int
    marks: _containers.RepeatedScalarFieldContainer[int]
    matches: _containers.RepeatedCompositeFieldContainer[Match]
    fields_json: str
    truncated: bool
    snippet_field: str
    encoder_similarity: float
    passages: _containers.RepeatedCompositeFieldContainer[Passage]
    def __init__(self, id: _Optional[str] = ..., score: _Optional[float] = ..., snippet: _Optional[str] = ..., snippet_start: _Optional[int] = ..., marks: _Optional[_Iterable[int]] = ..., matches: _Optional[_Iterable[_Union[Match, _Mapping]]] = ..., fields_json: _Optional[str] = ..., truncated: bool = ..., snippet_field: _Optional[str] = ..., encoder_similarity: _Optional[float] = ..., passages: _Optional[_Iterable[_Union[Passage, _Mapping]]] = ...) -> None: ...

class FacetCount(_message.Message):
    __slots__ = ("value", "count")
    VALUE_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    value: _polyseme_pb2.FieldValue
    count: int
    def __init__(self, value: _Optional[_Union[_polyseme_pb2.FieldValue, _Mapping]] = ..., count: _Optional[int] = ...) -> None: ...

class Facet(_message.Message):
    __slots__ = ("field", "counts")
    FIELD_FIELD_NUMBER: _ClassVar[int]
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    field: str
    counts: _containers.RepeatedCompositeFieldContainer[FacetCount]
    def __init__(self, field: _Optional[str] = ..., counts: _Optional[_Iterable[_Union[FacetCount, _Mapping]]] = ...) -> None: ...

class SearchResponse(_message.Message):
    __slots__ = ("space_version", "hits", "context_applied", "total", "facets")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    HITS_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_APPLIED_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    FACETS_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    hits: _containers.RepeatedCompositeFieldContainer[Hit]
    context_applied: bool
    total: int
    facets: _containers.RepeatedCompositeFieldContainer[Facet]
    def __init__(self, space_version: _Optional[str] = ..., hits: _Optional[_Iterable[_Union[Hit, _Mapping]]] = ..., context_applied: bool = ..., total: _Optional[int] = ..., facets: _Optional[_Iterable[_Union[Facet, _Mapping]]] = ...) -> None: ...

class TextField(_message.Message):
    __slots__ = ("name", "weight")
    NAME_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    name: str
    weight: float
    def __init__(self, name: _Optional[str] = ..., weight: _Optional[float] = ...) -> None: ...

class DocumentField(_message.Message):
    __slots__ = ("name", "type")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    name: str
    type: str
    def __init__(self, name: _Optional[str] = ..., type: _Optional[str] = ...) -> None: ...

class CollectionInfo(_message.Message):
    __slots__ = ("name", "documents", "text_fields", "language", "encoder", "encoder_revision", "fields", "vector_dimensions", "reranker", "reranker_revision")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DOCUMENTS_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELDS_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    ENCODER_FIELD_NUMBER: _ClassVar[int]
    ENCODER_REVISION_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    VECTOR_DIMENSIONS_FIELD_NUMBER: _ClassVar[int]
    RERANKER_FIELD_NUMBER: _ClassVar[int]
    RERANKER_REVISION_FIELD_NUMBER: _ClassVar[int]
    name: str
    documents: int
    text_fields: _containers.RepeatedCompositeFieldContainer[TextField]
    language: str
    encoder: str
    encoder_revision: str
    fields: _containers.RepeatedCompositeFieldContainer[DocumentField]
    vector_dimensions: int
    reranker: str
    reranker_revision: str
    def __init__(self, name: _Optional[str] = ..., documents: _Optional[int] = ..., text_fields: _Optional[_Iterable[_Union[TextField, _Mapping]]] = ..., language: _Optional[str] = ..., encoder: _Optional[str] = ..., encoder_revision: _Optional[str] = ..., fields: _Optional[_Iterable[_Union[DocumentField, _Mapping]]] = ..., vector_dimensions: _Optional[int] = ..., reranker: _Optional[str] = ..., reranker_revision: _Optional[str] = ...) -> None: ...

class CreateCollectionRequest(_message.Message):
    __slots__ = ("space", "name", "text_fields", "language", "encoder", "date_order", "vector_dimensions", "reranker", "pooling", "query_prompt", "document_prompt")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELDS_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    ENCODER_FIELD_NUMBER: _ClassVar[int]
    DATE_ORDER_FIELD_NUMBER: _ClassVar[int]
    VECTOR_DIMENSIONS_FIELD_NUMBER: _ClassVar[int]
    RERANKER_FIELD_NUMBER: _ClassVar[int]
    POOLING_FIELD_NUMBER: _ClassVar[int]
    QUERY_PROMPT_FIELD_NUMBER: _ClassVar[int]
    DOCUMENT_PROMPT_FIELD_NUMBER: _ClassVar[int]
    space: str
    name: str
    text_fields: _containers.RepeatedCompositeFieldContainer[TextField]
    language: str
    encoder: str
    date_order: str
    vector_dimensions: int
    reranker: str
    pooling: str
    query_prompt: str
    document_prompt: str
    def __init__(self, space: _Optional[str] = ..., name: _Optional[str] = ..., text_fields: _Optional[_Iterable[_Union[TextField, _Mapping]]] = ..., language: _Optional[str] = ..., encoder: _Optional[str] = ..., date_order: _Optional[str] = ..., vector_dimensions: _Optional[int] = ..., reranker: _Optional[str] = ..., pooling: _Optional[str] = ..., query_prompt: _Optional[str] = ..., document_prompt: _Optional[str] = ...) -> None: ...

class CreateCollectionResponse(_message.Message):
    __slots__ = ("space_version", "collection")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    collection: CollectionInfo
    def __init__(self, space_version: _Optional[str] = ..., collection: _Optional[_Union[CollectionInfo, _Mapping]] = ...) -> None: ...

class DescribeCollectionRequest(_message.Message):
    __slots__ = ("space", "collection")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    space: str
    collection: str
    def __init__(self, space: _Optional[str] = ..., collection: _Optional[str] = ...) -> None: ...

class DescribeCollectionResponse(_message.Message):
    __slots__ = ("space_version", "collection")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    collection: CollectionInfo
    def __init__(self, space_version: _Optional[str] = ..., collection: _Optional[_Union[CollectionInfo, _Mapping]] = ...) -> None: ...

class DeleteCollectionRequest(_message.Message):
    __slots__ = ("space", "name")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    space: str
    name: str
    def __init__(self, space: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class DeleteCollectionResponse(_message.Message):
    __slots__ = ("space_version",)
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    def __init__(self, space_version: _Optional[str] = ...) -> None: ...

class DocumentVector(_message.Message):
    __slots__ = ("values",)
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, values: _Optional[_Iterable[float]] = ...) -> None: ...

class UpsertDocumentsRequest(_message.Message):
    __slots__ = ("space", "collection", "documents_json", "vectors")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    DOCUMENTS_JSON_FIELD_NUMBER: _ClassVar[int]
    VECTORS_FIELD_NUMBER: _ClassVar[int]
    space: str
    collection: str
    documents_json: _containers.RepeatedScalarFieldContainer[str]
    vectors: _containers.RepeatedCompositeFieldContainer[DocumentVector]
    def __init__(self, space: _Optional[str] = ..., collection: _Optional[str] = ..., documents_json: _Optional[_Iterable[str]] = ..., vectors: _Optional[_Iterable[_Union[DocumentVector, _Mapping]]] = ...) -> None: ...

class UpsertDocumentsResponse(_message.Message):
    __slots__ = ("space_version", "added", "replaced")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    ADDED_FIELD_NUMBER: _ClassVar[int]
    REPLACED_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    added: int
    replaced: int
    def __init__(self, space_version: _Optional[str] = ..., added: _Optional[int] = ..., replaced: _Optional[int] = ...) -> None: ...

class UpdateDocumentsRequest(_message.Message):
    __slots__ = ("space", "collection", "documents_json")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    DOCUMENTS_JSON_FIELD_NUMBER: _ClassVar[int]
    space: str
    collection: str
    documents_json: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, space: _Optional[str] = ..., collection: _Optional[str] = ..., documents_json: _Optional[_Iterable[str]] = ...) -> None: ...

class UpdateDocumentsResponse(_message.Message):
    __slots__ = ("space_version", "updated")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    UPDATED_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    updated: int
    def __init__(self, space_version: _Optional[str] = ..., updated: _Optional[int] = ...) -> None: ...

class DeleteDocumentsRequest(_message.Message):
    __slots__ = ("space", "collection", "ids", "filters")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    FILTERS_FIELD_NUMBER: _ClassVar[int]
    space: str
    collection: str
    ids: _containers.RepeatedScalarFieldContainer[str]
    filters: _polyseme_pb2.Filter
    def __init__(self, space: _Optional[str] = ..., collection: _Optional[str] = ..., ids: _Optional[_Iterable[str]] = ..., filters: _Optional[_Union[_polyseme_pb2.Filter, _Mapping]] = ...) -> None: ...

class DeleteDocumentsResponse(_message.Message):
    __slots__ = ("space_version", "deleted")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    DELETED_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    deleted: int
    def __init__(self, space_version: _Optional[str] = ..., deleted: _Optional[int] = ...) -> None: ...

class GetDocumentsRequest(_message.Message):
    __slots__ = ("space", "collection", "ids")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    space: str
    collection: str
    ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, space: _Optional[str] = ..., collection: _Optional[str] = ..., ids: _Optional[_Iterable[str]] = ...) -> None: ...

class GetDocumentsResponse(_message.Message):
    __slots__ = ("space_version", "documents_json")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    DOCUMENTS_JSON_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    documents_json: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, space_version: _Optional[str] = ..., documents_json: _Optional[_Iterable[str]] = ...) -> None: ...

class GetDocumentVectorsRequest(_message.Message):
    __slots__ = ("space", "collection", "ids")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    space: str
    collection: str
    ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, space: _Optional[str] = ..., collection: _Optional[str] = ..., ids: _Optional[_Iterable[str]] = ...) -> None: ...

class GetDocumentVectorsResponse(_message.Message):
    __slots__ = ("space_version", "vectors")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    VECTORS_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    vectors: _containers.RepeatedCompositeFieldContainer[DocumentVector]
    def __init__(self, space_version: _Optional[str] = ..., vectors: _Optional[_Iterable[_Union[DocumentVector, _Mapping]]] = ...) -> None: ...

class CountDocumentsRequest(_message.Message):
    __slots__ = ("space", "collection", "filters")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    FILTERS_FIELD_NUMBER: _ClassVar[int]
    space: str
    collection: str
    filters: _polyseme_pb2.Filter
    def __init__(self, space: _Optional[str] = ..., collection: _Optional[str] = ..., filters: _Optional[_Union[_polyseme_pb2.Filter, _Mapping]] = ...) -> None: ...

class CountDocumentsResponse(_message.Message):
    __slots__ = ("space_version", "count")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    count: int
    def __init__(self, space_version: _Optional[str] = ..., count: _Optional[int] = ...) -> None: ...

class ScanDocumentsRequest(_message.Message):
    __slots__ = ("space", "collection", "filters", "cursor", "limit")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    FILTERS_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    space: str
    collection: str
    filters: _polyseme_pb2.Filter
    cursor: str
    limit: int
    def __init__(self, space: _Optional[str] = ..., collection: _Optional[str] = ..., filters: _Optional[_Union[_polyseme_pb2.Filter, _Mapping]] = ..., cursor: _Optional[str] = ..., limit: _Optional[int] = ...) -> None: ...

class ScanDocumentsResponse(_message.Message):
    __slots__ = ("space_version", "documents_json", "next_cursor")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    DOCUMENTS_JSON_FIELD_NUMBER: _ClassVar[int]
    NEXT_CURSOR_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    documents_json: _containers.RepeatedScalarFieldContainer[str]
    next_cursor: str
    def __init__(self, space_version: _Optional[str] = ..., documents_json: _Optional[_Iterable[str]] = ..., next_cursor: _Optional[str] = ...) -> None: ...
