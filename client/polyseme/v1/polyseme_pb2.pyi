from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Method(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    METHOD_UNSPECIFIED: _ClassVar[Method]
    METHOD_SUM: _ClassVar[Method]
    METHOD_PRODUCT: _ClassVar[Method]
    METHOD_SENSES: _ClassVar[Method]

class Operator(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    OPERATOR_UNSPECIFIED: _ClassVar[Operator]
    OPERATOR_EQ: _ClassVar[Operator]
    OPERATOR_NE: _ClassVar[Operator]
    OPERATOR_LT: _ClassVar[Operator]
    OPERATOR_LTE: _ClassVar[Operator]
    OPERATOR_GT: _ClassVar[Operator]
    OPERATOR_GTE: _ClassVar[Operator]
    OPERATOR_IN: _ClassVar[Operator]
    OPERATOR_NIN: _ClassVar[Operator]
    OPERATOR_EXISTS: _ClassVar[Operator]
    OPERATOR_CONTAINS: _ClassVar[Operator]
    OPERATOR_PREFIX: _ClassVar[Operator]
METHOD_UNSPECIFIED: Method
METHOD_SUM: Method
METHOD_PRODUCT: Method
METHOD_SENSES: Method
OPERATOR_UNSPECIFIED: Operator
OPERATOR_EQ: Operator
OPERATOR_NE: Operator
OPERATOR_LT: Operator
OPERATOR_LTE: Operator
OPERATOR_GT: Operator
OPERATOR_GTE: Operator
OPERATOR_IN: Operator
OPERATOR_NIN: Operator
OPERATOR_EXISTS: Operator
OPERATOR_CONTAINS: Operator
OPERATOR_PREFIX: Operator

class WordList(_message.Message):
    __slots__ = ("words",)
    WORDS_FIELD_NUMBER: _ClassVar[int]
    words: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, words: _Optional[_Iterable[str]] = ...) -> None: ...

class WeightedWord(_message.Message):
    __slots__ = ("word", "weight")
    WORD_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    word: str
    weight: float
    def __init__(self, word: _Optional[str] = ..., weight: _Optional[float] = ...) -> None: ...

class ScoredWord(_message.Message):
    __slots__ = ("word", "score", "rank", "fields_json")
    WORD_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    RANK_FIELD_NUMBER: _ClassVar[int]
    FIELDS_JSON_FIELD_NUMBER: _ClassVar[int]
    word: str
    score: float
    rank: int
    fields_json: str
    def __init__(self, word: _Optional[str] = ..., score: _Optional[float] = ..., rank: _Optional[int] = ..., fields_json: _Optional[str] = ...) -> None: ...

class Context(_message.Message):
    __slots__ = ("text", "word_list")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    WORD_LIST_FIELD_NUMBER: _ClassVar[int]
    text: str
    word_list: WordList
    def __init__(self, text: _Optional[str] = ..., word_list: _Optional[_Union[WordList, _Mapping]] = ...) -> None: ...

class Interchangeable(_message.Message):
    __slots__ = ("words",)
    WORDS_FIELD_NUMBER: _ClassVar[int]
    words: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, words: _Optional[_Iterable[str]] = ...) -> None: ...

class Opposite(_message.Message):
    __slots__ = ("positive", "negative", "two_sided")
    POSITIVE_FIELD_NUMBER: _ClassVar[int]
    NEGATIVE_FIELD_NUMBER: _ClassVar[int]
    TWO_SIDED_FIELD_NUMBER: _ClassVar[int]
    positive: _containers.RepeatedScalarFieldContainer[str]
    negative: _containers.RepeatedScalarFieldContainer[str]
    two_sided: bool
    def __init__(self, positive: _Optional[_Iterable[str]] = ..., negative: _Optional[_Iterable[str]] = ..., two_sided: bool = ...) -> None: ...

class Relative(_message.Message):
    __slots__ = ("concept", "members")
    CONCEPT_FIELD_NUMBER: _ClassVar[int]
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    concept: str
    members: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, concept: _Optional[str] = ..., members: _Optional[_Iterable[str]] = ...) -> None: ...

class Relation(_message.Message):
    __slots__ = ("interchangeable", "opposite", "relative")
    INTERCHANGEABLE_FIELD_NUMBER: _ClassVar[int]
    OPPOSITE_FIELD_NUMBER: _ClassVar[int]
    RELATIVE_FIELD_NUMBER: _ClassVar[int]
    interchangeable: Interchangeable
    opposite: Opposite
    relative: Relative
    def __init__(self, interchangeable: _Optional[_Union[Interchangeable, _Mapping]] = ..., opposite: _Optional[_Union[Opposite, _Mapping]] = ..., relative: _Optional[_Union[Relative, _Mapping]] = ...) -> None: ...

class DimensionList(_message.Message):
    __slots__ = ("dimensions",)
    DIMENSIONS_FIELD_NUMBER: _ClassVar[int]
    dimensions: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, dimensions: _Optional[_Iterable[int]] = ...) -> None: ...

class TopDimensions(_message.Message):
    __slots__ = ("relation", "count")
    RELATION_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    relation: Relation
    count: int
    def __init__(self, relation: _Optional[_Union[Relation, _Mapping]] = ..., count: _Optional[int] = ...) -> None: ...

class Subset(_message.Message):
    __slots__ = ("listed", "top", "name")
    LISTED_FIELD_NUMBER: _ClassVar[int]
    TOP_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    listed: DimensionList
    top: TopDimensions
    name: str
    def __init__(self, listed: _Optional[_Union[DimensionList, _Mapping]] = ..., top: _Optional[_Union[TopDimensions, _Mapping]] = ..., name: _Optional[str] = ...) -> None: ...

class SubsetInfo(_message.Message):
    __slots__ = ("name", "dimensions", "index")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DIMENSIONS_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    name: str
    dimensions: _containers.RepeatedScalarFieldContainer[int]
    index: IndexInfo
    def __init__(self, name: _Optional[str] = ..., dimensions: _Optional[_Iterable[int]] = ..., index: _Optional[_Union[IndexInfo, _Mapping]] = ...) -> None: ...

class IndexInfo(_message.Message):
    __slots__ = ("kind", "recall")
    KIND_FIELD_NUMBER: _ClassVar[int]
    RECALL_FIELD_NUMBER: _ClassVar[int]
    kind: str
    recall: float
    def __init__(self, kind: _Optional[str] = ..., recall: _Optional[float] = ...) -> None: ...

class SensesInfo(_message.Message):
    __slots__ = ("count", "reconstruction_cosine", "per_word", "unused", "version")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    RECONSTRUCTION_COSINE_FIELD_NUMBER: _ClassVar[int]
    PER_WORD_FIELD_NUMBER: _ClassVar[int]
    UNUSED_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    count: int
    reconstruction_cosine: float
    per_word: float
    unused: int
    version: str
    def __init__(self, count: _Optional[int] = ..., reconstruction_cosine: _Optional[float] = ..., per_word: _Optional[float] = ..., unused: _Optional[int] = ..., version: _Optional[str] = ...) -> None: ...

class Limits(_message.Message):
    __slots__ = ("k", "batch_size", "results", "word_length", "context_length", "set_size", "list_size", "message_bytes", "subsets", "concurrent_calls", "call_seconds", "call_megabytes", "spaces")
    K_FIELD_NUMBER: _ClassVar[int]
    BATCH_SIZE_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    WORD_LENGTH_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_LENGTH_FIELD_NUMBER: _ClassVar[int]
    SET_SIZE_FIELD_NUMBER: _ClassVar[int]
    LIST_SIZE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_BYTES_FIELD_NUMBER: _ClassVar[int]
    SUBSETS_FIELD_NUMBER: _ClassVar[int]
    CONCURRENT_CALLS_FIELD_NUMBER: _ClassVar[int]
    CALL_SECONDS_FIELD_NUMBER: _ClassVar[int]
    CALL_MEGABYTES_FIELD_NUMBER: _ClassVar[int]
    SPACES_FIELD_NUMBER: _ClassVar[int]
    k: int
    batch_size: int
    results: int
    word_length: int
    context_length: int
    set_size: int
    list_size: int
    message_bytes: int
    subsets: int
    concurrent_calls: int
    call_seconds: int
    call_megabytes: int
    spaces: int
    def __init__(self, k: _Optional[int] = ..., batch_size: _Optional[int] = ..., results: _Optional[int] = ..., word_length: _Optional[int] = ..., context_length: _Optional[int] = ..., set_size: _Optional[int] = ..., list_size: _Optional[int] = ..., message_bytes: _Optional[int] = ..., subsets: _Optional[int] = ..., concurrent_calls: _Optional[int] = ..., call_seconds: _Optional[int] = ..., call_megabytes: _Optional[int] = ..., spaces: _Optional[int] = ...) -> None: ...

class DescribeRequest(_message.Message):
    __slots__ = ("space", "field_values")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    FIELD_VALUES_FIELD_NUMBER: _ClassVar[int]
    space: str
    field_values: int
    def __init__(self, space: _Optional[str] = ..., field_values: _Optional[int] = ...) -> None: ...

class DescribeResponse(_message.Message):
    __slots__ = ("space_version", "name", "size", "dimensions", "precision", "index", "senses", "subsets", "collections", "spaces", "limits", "keys", "fields", "uncompacted_writes", "shards", "context_model", "metric")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    DIMENSIONS_FIELD_NUMBER: _ClassVar[int]
    PRECISION_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    SENSES_FIELD_NUMBER: _ClassVar[int]
    SUBSETS_FIELD_NUMBER: _ClassVar[int]
    COLLECTIONS_FIELD_NUMBER: _ClassVar[int]
    SPACES_FIELD_NUMBER: _ClassVar[int]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    UNCOMPACTED_WRITES_FIELD_NUMBER: _ClassVar[int]
    SHARDS_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_MODEL_FIELD_NUMBER: _ClassVar[int]
    METRIC_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    name: str
    size: int
    dimensions: int
    precision: str
    index: IndexInfo
    senses: SensesInfo
    subsets: _containers.RepeatedScalarFieldContainer[str]
    collections: _containers.RepeatedScalarFieldContainer[str]
    spaces: _containers.RepeatedScalarFieldContainer[str]
    limits: Limits
    keys: str
    fields: _containers.RepeatedCompositeFieldContainer[FieldInfo]
    uncompacted_writes: int
    shards: _containers.RepeatedCompositeFieldContainer[ShardInfo]
    context_model: str
    metric: str
    def __init__(self, space_version: _Optional[str] = ..., name: _Optional[str] = ..., size: _Optional[int] = ..., dimensions: _Optional[int] = ..., precision: _Optional[str] = ..., index: _Optional[_Union[IndexInfo, _Mapping]] = ..., senses: _Optional[_Union[SensesInfo, _Mapping]] = ..., subsets: _Optional[_Iterable[str]] = ..., collections: _Optional[_Iterable[str]] = ..., spaces: _Optional[_Iterable[str]] = ..., limits: _Optional[_Union[Limits, _Mapping]] = ..., keys: _Optional[str] = ..., fields: _Optional[_Iterable[_Union[FieldInfo, _Mapping]]] = ..., uncompacted_writes: _Optional[int] = ..., shards: _Optional[_Iterable[_Union[ShardInfo, _Mapping]]] = ..., context_model: _Optional[str] = ..., metric: _Optional[str] = ...) -> None: ...

class ShardInfo(_message.Message):
    __slots__ = ("size", "replicas", "ready")
    SIZE_FIELD_NUMBER: _ClassVar[int]
    REPLICAS_FIELD_NUMBER: _ClassVar[int]
    READY_FIELD_NUMBER: _ClassVar[int]
    size: int
    replicas: int
    ready: int
    def __init__(self, size: _Optional[int] = ..., replicas: _Optional[int] = ..., ready: _Optional[int] = ...) -> None: ...

class FieldInfo(_message.Message):
    __slots__ = ("name", "types", "texts")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TYPES_FIELD_NUMBER: _ClassVar[int]
    TEXTS_FIELD_NUMBER: _ClassVar[int]
    name: str
    types: _containers.RepeatedScalarFieldContainer[str]
    texts: _containers.RepeatedCompositeFieldContainer[TextCount]
    def __init__(self, name: _Optional[str] = ..., types: _Optional[_Iterable[str]] = ..., texts: _Optional[_Iterable[_Union[TextCount, _Mapping]]] = ...) -> None: ...

class TextCount(_message.Message):
    __slots__ = ("text", "count")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    text: str
    count: int
    def __init__(self, text: _Optional[str] = ..., count: _Optional[int] = ...) -> None: ...

class VectorsRequest(_message.Message):
    __slots__ = ("space", "words", "standardized", "packed", "guess_unknown", "skip_missing")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    STANDARDIZED_FIELD_NUMBER: _ClassVar[int]
    PACKED_FIELD_NUMBER: _ClassVar[int]
    GUESS_UNKNOWN_FIELD_NUMBER: _ClassVar[int]
    SKIP_MISSING_FIELD_NUMBER: _ClassVar[int]
    space: str
    words: _containers.RepeatedScalarFieldContainer[str]
    standardized: bool
    packed: bool
    guess_unknown: bool
    skip_missing: bool
    def __init__(self, space: _Optional[str] = ..., words: _Optional[_Iterable[str]] = ..., standardized: bool = ..., packed: bool = ..., guess_unknown: bool = ..., skip_missing: bool = ...) -> None: ...

class WordVector(_message.Message):
    __slots__ = ("word", "rank", "values", "packed_values", "guessed", "missing")
    WORD_FIELD_NUMBER: _ClassVar[int]
    RANK_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    PACKED_VALUES_FIELD_NUMBER: _ClassVar[int]
    GUESSED_FIELD_NUMBER: _ClassVar[int]
    MISSING_FIELD_NUMBER: _ClassVar[int]
    word: str
    rank: int
    values: _containers.RepeatedScalarFieldContainer[float]
    packed_values: bytes
    guessed: bool
    missing: bool
    def __init__(self, word: _Optional[str] = ..., rank: _Optional[int] = ..., values: _Optional[_Iterable[float]] = ..., packed_values: _Optional[bytes] = ..., guessed: bool = ..., missing: bool = ...) -> None: ...

class VectorsResponse(_message.Message):
    __slots__ = ("space_version", "vectors", "dimensions")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    VECTORS_FIELD_NUMBER: _ClassVar[int]
    DIMENSIONS_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    vectors: _containers.RepeatedCompositeFieldContainer[WordVector]
    dimensions: int
    def __init__(self, space_version: _Optional[str] = ..., vectors: _Optional[_Iterable[_Union[WordVector, _Mapping]]] = ..., dimensions: _Optional[int] = ...) -> None: ...

class WordsRequest(_message.Message):
    __slots__ = ("space", "start", "count", "prefix", "among", "from_word", "from_vector", "closer_than", "with_distances")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    PREFIX_FIELD_NUMBER: _ClassVar[int]
    AMONG_FIELD_NUMBER: _ClassVar[int]
    FROM_WORD_FIELD_NUMBER: _ClassVar[int]
    FROM_VECTOR_FIELD_NUMBER: _ClassVar[int]
    CLOSER_THAN_FIELD_NUMBER: _ClassVar[int]
    WITH_DISTANCES_FIELD_NUMBER: _ClassVar[int]
    space: str
    start: int
    count: int
    prefix: str
    among: WordList
    from_word: str
    from_vector: _containers.RepeatedScalarFieldContainer[float]
    closer_than: str
    with_distances: bool
    def __init__(self, space: _Optional[str] = ..., start: _Optional[int] = ..., count: _Optional[int] = ..., prefix: _Optional[str] = ..., among: _Optional[_Union[WordList, _Mapping]] = ..., from_word: _Optional[str] = ..., from_vector: _Optional[_Iterable[float]] = ..., closer_than: _Optional[str] = ..., with_distances: bool = ...) -> None: ...

class WordsResponse(_message.Message):
    __slots__ = ("space_version", "words", "distances", "total")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    DISTANCES_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    words: _containers.RepeatedScalarFieldContainer[str]
    distances: _containers.RepeatedScalarFieldContainer[float]
    total: int
    def __init__(self, space_version: _Optional[str] = ..., words: _Optional[_Iterable[str]] = ..., distances: _Optional[_Iterable[float]] = ..., total: _Optional[int] = ...) -> None: ...

class Query(_message.Message):
    __slots__ = ("positive", "negative", "vector", "context", "method", "sense", "subset", "k", "max_rank", "allow", "exclude", "min_score", "exact", "filters", "with_fields", "senses_version", "cosmul", "guess_unknown", "offset", "group_by")
    POSITIVE_FIELD_NUMBER: _ClassVar[int]
    NEGATIVE_FIELD_NUMBER: _ClassVar[int]
    VECTOR_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    SENSE_FIELD_NUMBER: _ClassVar[int]
    SUBSET_FIELD_NUMBER: _ClassVar[int]
    K_FIELD_NUMBER: _ClassVar[int]
    MAX_RANK_FIELD_NUMBER: _ClassVar[int]
    ALLOW_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_FIELD_NUMBER: _ClassVar[int]
    MIN_SCORE_FIELD_NUMBER: _ClassVar[int]
    EXACT_FIELD_NUMBER: _ClassVar[int]
    FILTERS_FIELD_NUMBER: _ClassVar[int]
    WITH_FIELDS_FIELD_NUMBER: _ClassVar[int]
    SENSES_VERSION_FIELD_NUMBER: _ClassVar[int]
    COSMUL_FIELD_NUMBER: _ClassVar[int]
    GUESS_UNKNOWN_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    GROUP_BY_FIELD_NUMBER: _ClassVar[int]
    positive: _containers.RepeatedCompositeFieldContainer[WeightedWord]
    negative: _containers.RepeatedCompositeFieldContainer[WeightedWord]
    vector: _containers.RepeatedScalarFieldContainer[float]
    context: Context
    method: Method
    sense: int
    subset: Subset
    k: int
    max_rank: int
    allow: WordList
    exclude: _containers.RepeatedScalarFieldContainer[str]
    min_score: float
    exact: bool
    filters: Filter
    with_fields: bool
    senses_version: str
    cosmul: bool
    guess_unknown: bool
    offset: int
    group_by: str
    def __init__(self, positive: _Optional[_Iterable[_Union[WeightedWord, _Mapping]]] = ..., negative: _Optional[_Iterable[_Union[WeightedWord, _Mapping]]] = ..., vector: _Optional[_Iterable[float]] = ..., context: _Optional[_Union[Context, _Mapping]] = ..., method: _Optional[_Union[Method, str]] = ..., sense: _Optional[int] = ..., subset: _Optional[_Union[Subset, _Mapping]] = ..., k: _Optional[int] = ..., max_rank: _Optional[int] = ..., allow: _Optional[_Union[WordList, _Mapping]] = ..., exclude: _Optional[_Iterable[str]] = ..., min_score: _Optional[float] = ..., exact: bool = ..., filters: _Optional[_Union[Filter, _Mapping]] = ..., with_fields: bool = ..., senses_version: _Optional[str] = ..., cosmul: bool = ..., guess_unknown: bool = ..., offset: _Optional[int] = ..., group_by: _Optional[str] = ...) -> None: ...

class Neighborhood(_message.Message):
    __slots__ = ("neighbors", "resolved", "skipped_words", "context_applied", "guessed_words", "missing")
    class ResolvedEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    NEIGHBORS_FIELD_NUMBER: _ClassVar[int]
    RESOLVED_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_WORDS_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_APPLIED_FIELD_NUMBER: _ClassVar[int]
    GUESSED_WORDS_FIELD_NUMBER: _ClassVar[int]
    MISSING_FIELD_NUMBER: _ClassVar[int]
    neighbors: _containers.RepeatedCompositeFieldContainer[ScoredWord]
    resolved: _containers.ScalarMap[str, str]
    skipped_words: _containers.RepeatedScalarFieldContainer[str]
    context_applied: bool
    guessed_words: _containers.RepeatedScalarFieldContainer[str]
    missing: bool
    def __init__(self, neighbors: _Optional[_Iterable[_Union[ScoredWord, _Mapping]]] = ..., resolved: _Optional[_Mapping[str, str]] = ..., skipped_words: _Optional[_Iterable[str]] = ..., context_applied: bool = ..., guessed_words: _Optional[_Iterable[str]] = ..., missing: bool = ...) -> None: ...

class NeighborsRequest(_message.Message):
    __slots__ = ("space", "query")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    space: str
    query: Query
    def __init__(self, space: _Optional[str] = ..., query: _Optional[_Union[Query, _Mapping]] = ...) -> None: ...

class NeighborsResponse(_message.Message):
    __slots__ = ("space_version", "result")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    result: Neighborhood
    def __init__(self, space_version: _Optional[str] = ..., result: _Optional[_Union[Neighborhood, _Mapping]] = ...) -> None: ...

class NeighborsBatchRequest(_message.Message):
    __slots__ = ("space", "queries", "skip_missing")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    QUERIES_FIELD_NUMBER: _ClassVar[int]
    SKIP_MISSING_FIELD_NUMBER: _ClassVar[int]
    space: str
    queries: _containers.RepeatedCompositeFieldContainer[Query]
    skip_missing: bool
    def __init__(self, space: _Optional[str] = ..., queries: _Optional[_Iterable[_Union[Query, _Mapping]]] = ..., skip_missing: bool = ...) -> None: ...

class NeighborsBatchResponse(_message.Message):
    __slots__ = ("space_version", "results")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    results: _containers.RepeatedCompositeFieldContainer[Neighborhood]
    def __init__(self, space_version: _Optional[str] = ..., results: _Optional[_Iterable[_Union[Neighborhood, _Mapping]]] = ...) -> None: ...

class NeighborsStreamRequest(_message.Message):
    __slots__ = ("space", "queries")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    QUERIES_FIELD_NUMBER: _ClassVar[int]
    space: str
    queries: _containers.RepeatedCompositeFieldContainer[Query]
    def __init__(self, space: _Optional[str] = ..., queries: _Optional[_Iterable[_Union[Query, _Mapping]]] = ...) -> None: ...

class NeighborsStreamResponse(_message.Message):
    __slots__ = ("space_version", "answers")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    ANSWERS_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    answers: _containers.RepeatedCompositeFieldContainer[QueryAnswer]
    def __init__(self, space_version: _Optional[str] = ..., answers: _Optional[_Iterable[_Union[QueryAnswer, _Mapping]]] = ...) -> None: ...

class QueryAnswer(_message.Message):
    __slots__ = ("result", "error")
    RESULT_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    result: Neighborhood
    error: QueryError
    def __init__(self, result: _Optional[_Union[Neighborhood, _Mapping]] = ..., error: _Optional[_Union[QueryError, _Mapping]] = ...) -> None: ...

class QueryError(_message.Message):
    __slots__ = ("code", "message", "field", "suggestions")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    FIELD_FIELD_NUMBER: _ClassVar[int]
    SUGGESTIONS_FIELD_NUMBER: _ClassVar[int]
    code: int
    message: str
    field: str
    suggestions: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, code: _Optional[int] = ..., message: _Optional[str] = ..., field: _Optional[str] = ..., suggestions: _Optional[_Iterable[str]] = ...) -> None: ...

class WordPair(_message.Message):
    __slots__ = ("first", "second", "first_set", "second_set")
    FIRST_FIELD_NUMBER: _ClassVar[int]
    SECOND_FIELD_NUMBER: _ClassVar[int]
    FIRST_SET_FIELD_NUMBER: _ClassVar[int]
    SECOND_SET_FIELD_NUMBER: _ClassVar[int]
    first: str
    second: str
    first_set: Context
    second_set: Context
    def __init__(self, first: _Optional[str] = ..., second: _Optional[str] = ..., first_set: _Optional[_Union[Context, _Mapping]] = ..., second_set: _Optional[_Union[Context, _Mapping]] = ...) -> None: ...

class SimilarityRequest(_message.Message):
    __slots__ = ("space", "pairs", "context", "method", "subset", "guess_unknown", "skip_missing", "word_movers")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    PAIRS_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    SUBSET_FIELD_NUMBER: _ClassVar[int]
    GUESS_UNKNOWN_FIELD_NUMBER: _ClassVar[int]
    SKIP_MISSING_FIELD_NUMBER: _ClassVar[int]
    WORD_MOVERS_FIELD_NUMBER: _ClassVar[int]
    space: str
    pairs: _containers.RepeatedCompositeFieldContainer[WordPair]
    context: Context
    method: Method
    subset: Subset
    guess_unknown: bool
    skip_missing: bool
    word_movers: bool
    def __init__(self, space: _Optional[str] = ..., pairs: _Optional[_Iterable[_Union[WordPair, _Mapping]]] = ..., context: _Optional[_Union[Context, _Mapping]] = ..., method: _Optional[_Union[Method, str]] = ..., subset: _Optional[_Union[Subset, _Mapping]] = ..., guess_unknown: bool = ..., skip_missing: bool = ..., word_movers: bool = ...) -> None: ...

class SimilarityResponse(_message.Message):
    __slots__ = ("space_version", "scores", "resolved", "skipped_words", "context_applied", "guessed_words")
    class ResolvedEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    RESOLVED_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_WORDS_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_APPLIED_FIELD_NUMBER: _ClassVar[int]
    GUESSED_WORDS_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    scores: _containers.RepeatedScalarFieldContainer[float]
    resolved: _containers.ScalarMap[str, str]
    skipped_words: _containers.RepeatedScalarFieldContainer[str]
    context_applied: bool
    guessed_words: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, space_version: _Optional[str] = ..., scores: _Optional[_Iterable[float]] = ..., resolved: _Optional[_Mapping[str, str]] = ..., skipped_words: _Optional[_Iterable[str]] = ..., context_applied: bool = ..., guessed_words: _Optional[_Iterable[str]] = ...) -> None: ...

class ContextualizeRequest(_message.Message):
    __slots__ = ("space", "word", "context", "method", "all_senses")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    WORD_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    ALL_SENSES_FIELD_NUMBER: _ClassVar[int]
    space: str
    word: str
    context: Context
    method: Method
    all_senses: bool
    def __init__(self, space: _Optional[str] = ..., word: _Optional[str] = ..., context: _Optional[_Union[Context, _Mapping]] = ..., method: _Optional[_Union[Method, str]] = ..., all_senses: bool = ...) -> None: ...

class Sense(_message.Message):
    __slots__ = ("id", "words", "before", "after", "members")
    ID_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    id: int
    words: _containers.RepeatedScalarFieldContainer[str]
    before: float
    after: float
    members: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, id: _Optional[int] = ..., words: _Optional[_Iterable[str]] = ..., before: _Optional[float] = ..., after: _Optional[float] = ..., members: _Optional[_Iterable[int]] = ...) -> None: ...

class ContextualizeResponse(_message.Message):
    __slots__ = ("space_version", "word", "vector", "senses", "skipped_words", "context_applied", "senses_version")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    WORD_FIELD_NUMBER: _ClassVar[int]
    VECTOR_FIELD_NUMBER: _ClassVar[int]
    SENSES_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_WORDS_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_APPLIED_FIELD_NUMBER: _ClassVar[int]
    SENSES_VERSION_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    word: str
    vector: _containers.RepeatedScalarFieldContainer[float]
    senses: _containers.RepeatedCompositeFieldContainer[Sense]
    skipped_words: _containers.RepeatedScalarFieldContainer[str]
    context_applied: bool
    senses_version: str
    def __init__(self, space_version: _Optional[str] = ..., word: _Optional[str] = ..., vector: _Optional[_Iterable[float]] = ..., senses: _Optional[_Iterable[_Union[Sense, _Mapping]]] = ..., skipped_words: _Optional[_Iterable[str]] = ..., context_applied: bool = ..., senses_version: _Optional[str] = ...) -> None: ...

class SubstitutesQuery(_message.Message):
    __slots__ = ("word", "sentence", "at", "k", "max_rank")
    WORD_FIELD_NUMBER: _ClassVar[int]
    SENTENCE_FIELD_NUMBER: _ClassVar[int]
    AT_FIELD_NUMBER: _ClassVar[int]
    K_FIELD_NUMBER: _ClassVar[int]
    MAX_RANK_FIELD_NUMBER: _ClassVar[int]
    word: str
    sentence: str
    at: int
    k: int
    max_rank: int
    def __init__(self, word: _Optional[str] = ..., sentence: _Optional[str] = ..., at: _Optional[int] = ..., k: _Optional[int] = ..., max_rank: _Optional[int] = ...) -> None: ...

class Substitution(_message.Message):
    __slots__ = ("words", "senses", "model", "resolved", "skipped_words", "context_applied", "senses_version", "missing")
    class ResolvedEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    WORDS_FIELD_NUMBER: _ClassVar[int]
    SENSES_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    RESOLVED_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_WORDS_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_APPLIED_FIELD_NUMBER: _ClassVar[int]
    SENSES_VERSION_FIELD_NUMBER: _ClassVar[int]
    MISSING_FIELD_NUMBER: _ClassVar[int]
    words: _containers.RepeatedCompositeFieldContainer[ScoredWord]
    senses: _containers.RepeatedCompositeFieldContainer[Sense]
    model: str
    resolved: _containers.ScalarMap[str, str]
    skipped_words: _containers.RepeatedScalarFieldContainer[str]
    context_applied: bool
    senses_version: str
    missing: bool
    def __init__(self, words: _Optional[_Iterable[_Union[ScoredWord, _Mapping]]] = ..., senses: _Optional[_Iterable[_Union[Sense, _Mapping]]] = ..., model: _Optional[str] = ..., resolved: _Optional[_Mapping[str, str]] = ..., skipped_words: _Optional[_Iterable[str]] = ..., context_applied: bool = ..., senses_version: _Optional[str] = ..., missing: bool = ...) -> None: ...

class SubstitutesRequest(_message.Message):
    __slots__ = ("space", "query")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    space: str
    query: SubstitutesQuery
    def __init__(self, space: _Optional[str] = ..., query: _Optional[_Union[SubstitutesQuery, _Mapping]] = ...) -> None: ...

class SubstitutesResponse(_message.Message):
    __slots__ = ("space_version", "result")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    result: Substitution
    def __init__(self, space_version: _Optional[str] = ..., result: _Optional[_Union[Substitution, _Mapping]] = ...) -> None: ...

class SubstitutesBatchRequest(_message.Message):
    __slots__ = ("space", "queries", "skip_missing")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    QUERIES_FIELD_NUMBER: _ClassVar[int]
    SKIP_MISSING_FIELD_NUMBER: _ClassVar[int]
    space: str
    queries: _containers.RepeatedCompositeFieldContainer[SubstitutesQuery]
    skip_missing: bool
    def __init__(self, space: _Optional[str] = ..., queries: _Optional[_Iterable[_Union[SubstitutesQuery, _Mapping]]] = ..., skip_missing: bool = ...) -> None: ...

class SubstitutesBatchResponse(_message.Message):
    __slots__ = ("space_version", "results")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    results: _containers.RepeatedCompositeFieldContainer[Substitution]
    def __init__(self, space_version: _Optional[str] = ..., results: _Optional[_Iterable[_Union[Substitution, _Mapping]]] = ...) -> None: ...

class Label(_message.Message):
    __slots__ = ("name", "examples")
    NAME_FIELD_NUMBER: _ClassVar[int]
    EXAMPLES_FIELD_NUMBER: _ClassVar[int]
    name: str
    examples: _containers.RepeatedCompositeFieldContainer[Context]
    def __init__(self, name: _Optional[str] = ..., examples: _Optional[_Iterable[_Union[Context, _Mapping]]] = ...) -> None: ...

class DiscriminateRequest(_message.Message):
    __slots__ = ("space", "word", "context", "labels", "method")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    WORD_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    space: str
    word: str
    context: Context
    labels: _containers.RepeatedCompositeFieldContainer[Label]
    method: Method
    def __init__(self, space: _Optional[str] = ..., word: _Optional[str] = ..., context: _Optional[_Union[Context, _Mapping]] = ..., labels: _Optional[_Iterable[_Union[Label, _Mapping]]] = ..., method: _Optional[_Union[Method, str]] = ...) -> None: ...

class ScoredLabel(_message.Message):
    __slots__ = ("name", "score")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    name: str
    score: float
    def __init__(self, name: _Optional[str] = ..., score: _Optional[float] = ...) -> None: ...

class DiscriminateResponse(_message.Message):
    __slots__ = ("space_version", "word", "labels", "skipped_words", "context_applied")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    WORD_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_WORDS_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_APPLIED_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    word: str
    labels: _containers.RepeatedCompositeFieldContainer[ScoredLabel]
    skipped_words: _containers.RepeatedScalarFieldContainer[str]
    context_applied: bool
    def __init__(self, space_version: _Optional[str] = ..., word: _Optional[str] = ..., labels: _Optional[_Iterable[_Union[ScoredLabel, _Mapping]]] = ..., skipped_words: _Optional[_Iterable[str]] = ..., context_applied: bool = ...) -> None: ...

class TopWordsRequest(_message.Message):
    __slots__ = ("space", "dimensions", "senses", "k", "lowest", "max_rank", "filters", "with_fields", "senses_version")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    DIMENSIONS_FIELD_NUMBER: _ClassVar[int]
    SENSES_FIELD_NUMBER: _ClassVar[int]
    K_FIELD_NUMBER: _ClassVar[int]
    LOWEST_FIELD_NUMBER: _ClassVar[int]
    MAX_RANK_FIELD_NUMBER: _ClassVar[int]
    FILTERS_FIELD_NUMBER: _ClassVar[int]
    WITH_FIELDS_FIELD_NUMBER: _ClassVar[int]
    SENSES_VERSION_FIELD_NUMBER: _ClassVar[int]
    space: str
    dimensions: _containers.RepeatedScalarFieldContainer[int]
    senses: _containers.RepeatedScalarFieldContainer[int]
    k: int
    lowest: bool
    max_rank: int
    filters: Filter
    with_fields: bool
    senses_version: str
    def __init__(self, space: _Optional[str] = ..., dimensions: _Optional[_Iterable[int]] = ..., senses: _Optional[_Iterable[int]] = ..., k: _Optional[int] = ..., lowest: bool = ..., max_rank: _Optional[int] = ..., filters: _Optional[_Union[Filter, _Mapping]] = ..., with_fields: bool = ..., senses_version: _Optional[str] = ...) -> None: ...

class Ranking(_message.Message):
    __slots__ = ("id", "words")
    ID_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    id: int
    words: _containers.RepeatedCompositeFieldContainer[ScoredWord]
    def __init__(self, id: _Optional[int] = ..., words: _Optional[_Iterable[_Union[ScoredWord, _Mapping]]] = ...) -> None: ...

class TopWordsResponse(_message.Message):
    __slots__ = ("space_version", "rankings")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    RANKINGS_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    rankings: _containers.RepeatedCompositeFieldContainer[Ranking]
    def __init__(self, space_version: _Optional[str] = ..., rankings: _Optional[_Iterable[_Union[Ranking, _Mapping]]] = ...) -> None: ...

class ScoreRelationRequest(_message.Message):
    __slots__ = ("space", "relation")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    RELATION_FIELD_NUMBER: _ClassVar[int]
    space: str
    relation: Relation
    def __init__(self, space: _Optional[str] = ..., relation: _Optional[_Union[Relation, _Mapping]] = ...) -> None: ...

class ScoreRelationResponse(_message.Message):
    __slots__ = ("space_version", "scores", "resolved")
    class ResolvedEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    RESOLVED_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    scores: _containers.RepeatedScalarFieldContainer[float]
    resolved: _containers.ScalarMap[str, str]
    def __init__(self, space_version: _Optional[str] = ..., scores: _Optional[_Iterable[float]] = ..., resolved: _Optional[_Mapping[str, str]] = ...) -> None: ...

class ApplyRelationRequest(_message.Message):
    __slots__ = ("space", "relative", "word", "top_dimensions", "k", "max_rank")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    RELATIVE_FIELD_NUMBER: _ClassVar[int]
    WORD_FIELD_NUMBER: _ClassVar[int]
    TOP_DIMENSIONS_FIELD_NUMBER: _ClassVar[int]
    K_FIELD_NUMBER: _ClassVar[int]
    MAX_RANK_FIELD_NUMBER: _ClassVar[int]
    space: str
    relative: Relative
    word: str
    top_dimensions: int
    k: int
    max_rank: int
    def __init__(self, space: _Optional[str] = ..., relative: _Optional[_Union[Relative, _Mapping]] = ..., word: _Optional[str] = ..., top_dimensions: _Optional[int] = ..., k: _Optional[int] = ..., max_rank: _Optional[int] = ...) -> None: ...

class ApplyRelationResponse(_message.Message):
    __slots__ = ("space_version", "result")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    result: Neighborhood
    def __init__(self, space_version: _Optional[str] = ..., result: _Optional[_Union[Neighborhood, _Mapping]] = ...) -> None: ...

class CreateSubsetRequest(_message.Message):
    __slots__ = ("space", "name", "subset", "replace")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SUBSET_FIELD_NUMBER: _ClassVar[int]
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    space: str
    name: str
    subset: Subset
    replace: bool
    def __init__(self, space: _Optional[str] = ..., name: _Optional[str] = ..., subset: _Optional[_Union[Subset, _Mapping]] = ..., replace: bool = ...) -> None: ...

class CreateSubsetResponse(_message.Message):
    __slots__ = ("space_version", "subset")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    SUBSET_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    subset: SubsetInfo
    def __init__(self, space_version: _Optional[str] = ..., subset: _Optional[_Union[SubsetInfo, _Mapping]] = ...) -> None: ...

class ListSubsetsRequest(_message.Message):
    __slots__ = ("space",)
    SPACE_FIELD_NUMBER: _ClassVar[int]
    space: str
    def __init__(self, space: _Optional[str] = ...) -> None: ...

class ListSubsetsResponse(_message.Message):
    __slots__ = ("space_version", "subsets")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    SUBSETS_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    subsets: _containers.RepeatedCompositeFieldContainer[SubsetInfo]
    def __init__(self, space_version: _Optional[str] = ..., subsets: _Optional[_Iterable[_Union[SubsetInfo, _Mapping]]] = ...) -> None: ...

class DeleteSubsetRequest(_message.Message):
    __slots__ = ("space", "name")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    space: str
    name: str
    def __init__(self, space: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class DeleteSubsetResponse(_message.Message):
    __slots__ = ("space_version",)
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    def __init__(self, space_version: _Optional[str] = ...) -> None: ...

class Entry(_message.Message):
    __slots__ = ("key", "vector", "packed_vector", "fields_json")
    KEY_FIELD_NUMBER: _ClassVar[int]
    VECTOR_FIELD_NUMBER: _ClassVar[int]
    PACKED_VECTOR_FIELD_NUMBER: _ClassVar[int]
    FIELDS_JSON_FIELD_NUMBER: _ClassVar[int]
    key: str
    vector: _containers.RepeatedScalarFieldContainer[float]
    packed_vector: bytes
    fields_json: str
    def __init__(self, key: _Optional[str] = ..., vector: _Optional[_Iterable[float]] = ..., packed_vector: _Optional[bytes] = ..., fields_json: _Optional[str] = ...) -> None: ...

class UpsertRequest(_message.Message):
    __slots__ = ("space", "entries")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    space: str
    entries: _containers.RepeatedCompositeFieldContainer[Entry]
    def __init__(self, space: _Optional[str] = ..., entries: _Optional[_Iterable[_Union[Entry, _Mapping]]] = ...) -> None: ...

class UpsertResponse(_message.Message):
    __slots__ = ("space_version", "added", "replaced")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    ADDED_FIELD_NUMBER: _ClassVar[int]
    REPLACED_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    added: int
    replaced: int
    def __init__(self, space_version: _Optional[str] = ..., added: _Optional[int] = ..., replaced: _Optional[int] = ...) -> None: ...

class UpdateFieldsRequest(_message.Message):
    __slots__ = ("space", "keys", "fields_json")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    FIELDS_JSON_FIELD_NUMBER: _ClassVar[int]
    space: str
    keys: _containers.RepeatedScalarFieldContainer[str]
    fields_json: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, space: _Optional[str] = ..., keys: _Optional[_Iterable[str]] = ..., fields_json: _Optional[_Iterable[str]] = ...) -> None: ...

class UpdateFieldsResponse(_message.Message):
    __slots__ = ("space_version", "updated")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    UPDATED_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    updated: int
    def __init__(self, space_version: _Optional[str] = ..., updated: _Optional[int] = ...) -> None: ...

class DeleteRequest(_message.Message):
    __slots__ = ("space", "keys", "filters")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    FILTERS_FIELD_NUMBER: _ClassVar[int]
    space: str
    keys: _containers.RepeatedScalarFieldContainer[str]
    filters: Filter
    def __init__(self, space: _Optional[str] = ..., keys: _Optional[_Iterable[str]] = ..., filters: _Optional[_Union[Filter, _Mapping]] = ...) -> None: ...

class DeleteResponse(_message.Message):
    __slots__ = ("space_version", "deleted")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    DELETED_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    deleted: int
    def __init__(self, space_version: _Optional[str] = ..., deleted: _Optional[int] = ...) -> None: ...

class CompactRequest(_message.Message):
    __slots__ = ("space",)
    SPACE_FIELD_NUMBER: _ClassVar[int]
    space: str
    def __init__(self, space: _Optional[str] = ...) -> None: ...

class CompactResponse(_message.Message):
    __slots__ = ("space_version",)
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    def __init__(self, space_version: _Optional[str] = ...) -> None: ...

class FieldsRequest(_message.Message):
    __slots__ = ("space", "keys", "skip_missing")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    SKIP_MISSING_FIELD_NUMBER: _ClassVar[int]
    space: str
    keys: _containers.RepeatedScalarFieldContainer[str]
    skip_missing: bool
    def __init__(self, space: _Optional[str] = ..., keys: _Optional[_Iterable[str]] = ..., skip_missing: bool = ...) -> None: ...

class FieldsResponse(_message.Message):
    __slots__ = ("space_version", "fields_json")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    FIELDS_JSON_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    fields_json: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, space_version: _Optional[str] = ..., fields_json: _Optional[_Iterable[str]] = ...) -> None: ...

class CountRequest(_message.Message):
    __slots__ = ("space", "filters")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    FILTERS_FIELD_NUMBER: _ClassVar[int]
    space: str
    filters: Filter
    def __init__(self, space: _Optional[str] = ..., filters: _Optional[_Union[Filter, _Mapping]] = ...) -> None: ...

class CountResponse(_message.Message):
    __slots__ = ("space_version", "count")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    count: int
    def __init__(self, space_version: _Optional[str] = ..., count: _Optional[int] = ...) -> None: ...

class ScanRequest(_message.Message):
    __slots__ = ("space", "filters", "cursor", "limit", "packed", "omit_vectors")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    FILTERS_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    PACKED_FIELD_NUMBER: _ClassVar[int]
    OMIT_VECTORS_FIELD_NUMBER: _ClassVar[int]
    space: str
    filters: Filter
    cursor: str
    limit: int
    packed: bool
    omit_vectors: bool
    def __init__(self, space: _Optional[str] = ..., filters: _Optional[_Union[Filter, _Mapping]] = ..., cursor: _Optional[str] = ..., limit: _Optional[int] = ..., packed: bool = ..., omit_vectors: bool = ...) -> None: ...

class ScanResponse(_message.Message):
    __slots__ = ("space_version", "entries", "next_cursor")
    SPACE_VERSION_FIELD_NUMBER: _ClassVar[int]
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    NEXT_CURSOR_FIELD_NUMBER: _ClassVar[int]
    space_version: str
    entries: _containers.RepeatedCompositeFieldContainer[Entry]
    next_cursor: str
    def __init__(self, space_version: _Optional[str] = ..., entries: _Optional[_Iterable[_Union[Entry, _Mapping]]] = ..., next_cursor: _Optional[str] = ...) -> None: ...

class Filter(_message.Message):
    __slots__ = ("condition", "all", "any", "negated", "elem_match")
    CONDITION_FIELD_NUMBER: _ClassVar[int]
    ALL_FIELD_NUMBER: _ClassVar[int]
    ANY_FIELD_NUMBER: _ClassVar[int]
    NEGATED_FIELD_NUMBER: _ClassVar[int]
    ELEM_MATCH_FIELD_NUMBER: _ClassVar[int]
    condition: Condition
    all: FilterList
    any: FilterList
    negated: Filter
    elem_match: ElemMatch
    def __init__(self, condition: _Optional[_Union[Condition, _Mapping]] = ..., all: _Optional[_Union[FilterList, _Mapping]] = ..., any: _Optional[_Union[FilterList, _Mapping]] = ..., negated: _Optional[_Union[Filter, _Mapping]] = ..., elem_match: _Optional[_Union[ElemMatch, _Mapping]] = ...) -> None: ...

class ElemMatch(_message.Message):
    __slots__ = ("field", "filter")
    FIELD_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    field: str
    filter: Filter
    def __init__(self, field: _Optional[str] = ..., filter: _Optional[_Union[Filter, _Mapping]] = ...) -> None: ...

class FilterList(_message.Message):
    __slots__ = ("filters",)
    FILTERS_FIELD_NUMBER: _ClassVar[int]
    filters: _containers.RepeatedCompositeFieldContainer[Filter]
    def __init__(self, filters: _Optional[_Iterable[_Union[Filter, _Mapping]]] = ...) -> None: ...

class Condition(_message.Message):
    __slots__ = ("field", "operator", "values")
    FIELD_FIELD_NUMBER: _ClassVar[int]
    OPERATOR_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    field: str
    operator: Operator
    values: _containers.RepeatedCompositeFieldContainer[FieldValue]
    def __init__(self, field: _Optional[str] = ..., operator: _Optional[_Union[Operator, str]] = ..., values: _Optional[_Iterable[_Union[FieldValue, _Mapping]]] = ...) -> None: ...

class FieldValue(_message.Message):
    __slots__ = ("text", "number", "integer", "large_integer", "boolean")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    INTEGER_FIELD_NUMBER: _ClassVar[int]
    LARGE_INTEGER_FIELD_NUMBER: _ClassVar[int]
    BOOLEAN_FIELD_NUMBER: _ClassVar[int]
    text: str
    number: float
    integer: int
    large_integer: int
    boolean: bool
    def __init__(self, text: _Optional[str] = ..., number: _Optional[float] = ..., integer: _Optional[int] = ..., large_integer: _Optional[int] = ..., boolean: bool = ...) -> None: ...
