from polyseme.v1 import polyseme_pb2 as _polyseme_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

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
    __slots__ = ("space", "texts")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    TEXTS_FIELD_NUMBER: _ClassVar[int]
    space: str
    texts: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, space: _Optional[str] = ..., texts: _Optional[_Iterable[str]] = ...) -> None: ...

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
    __slots__ = ("space", "collection", "query", "k", "context", "filters")
    class FiltersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    SPACE_FIELD_NUMBER: _ClassVar[int]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    K_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    FILTERS_FIELD_NUMBER: _ClassVar[int]
    space: str
    collection: str
    query: str
    k: int
    context: _polyseme_pb2.Context
    filters: _containers.ScalarMap[str, str]
    def __init__(self, space: _Optional[str] = ..., collection: _Optional[str] = ..., query: _Optional[str] = ..., k: _Optional[int] = ..., context: _Optional[_Union[_polyseme_pb2.Context, _Mapping]] = ..., filters: _Optional[_Mapping[str, str]] = ...) -> None: ...

class Match(_message.Message):
    __slots__ = ("query_word", "word", "similarity")
    QUERY_WORD_FIELD_NUMBER: _ClassVar[int]
    WORD_FIELD_NUMBER: _ClassVar[int]
    SIMILARITY_FIELD_NUMBER: _ClassVar[int]
    query_word: str
    word: str
    similarity: float
    def __init__(self, query_word: _Optional[str] = ..., word: _Optional[str] = ..., similarity: _Optional[float] = ...) -> None: ...

class Hit(_message.Message):
    __slots__ = ("id", "score", "snippet", "snippet_start", "marks", "matches", "fields_json", "truncated")
    ID_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    SNIPPET_FIELD_NUMBER: _ClassVar[int]
    SNIPPET_START_FIELD_NUMBER: _ClassVar[int]
    MARKS_FIELD_NUMBER: _ClassVar[int]
    MATCHES_FIELD_NUMBER: _ClassVar[int]
    FIELDS_JSON_FIELD_NUMBER: _ClassVar[int]
    TRUNCATED_FIELD_NUMBER: _ClassVar[int]
    id: str
    score: float
    snippet: str
    snippet_start: int
    marks: _containers.RepeatedScalarFieldContainer[int]
    matches: _containers.RepeatedCompositeFieldContainer[Match]
    fields_json: str
    truncated: bool
    def __init__(self, id: _Optional[str] = ..., score: _Optional[float] = ..., snippet: _Optional[str] = ..., snippet_start: _Optional[int] = ..., marks: _Optional[_Iterable[int]] = ..., matches: _Optional[_Iterable[_Union[Match, _Mapping]]] = ..., fields_json: _Optional[str] = ..., truncated: bool = ...) -> None: ...

class SearchResponse(_message.Message):
    __slots__ = ("space_version", "hits", "context_applied")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    HITS_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_APPLIED_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    hits: _containers.RepeatedCompositeFieldContainer[Hit]
    context_applied: bool
    def __init__(self, space_version: _Optional[str] = ..., hits: _Optional[_Iterable[_Union[Hit, _Mapping]]] = ..., context_applied: bool = ...) -> None: ...
