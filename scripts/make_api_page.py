"""Write docs/api.md from the comments in proto/. It needs `buf`, from the lint extra."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from google.protobuf import descriptor_pb2 as pb

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/api.md"

_HEAD = """\
# gRPC reference

`python scripts/make_api_page.py` writes this page from the files in [proto/](../proto).
[Other languages](languages.md) shows how to call these methods and lists the errors.
[Operations](operations.md#limits) gives the limits' defaults.
"""

# Where a part's comment is found: the numbers of descriptor.proto's own fields.
_SYNTAX, _MESSAGES, _ENUMS, _SERVICES, _MEMBERS, _ONEOFS = 12, 4, 5, 6, 2, 8

Comments = dict[tuple[int, ...], str]


def read_protos(buf: str) -> list[pb.FileDescriptorProto]:
    command = [buf, "build", "--as-file-descriptor-set", "--exclude-imports", "--output", "-"]
    built = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
    return sorted(pb.FileDescriptorSet.FromString(built).file, key=lambda file: file.name)


def read_comments(file: pb.FileDescriptorProto) -> Comments:
    return {
        tuple(location.path): " ".join(location.leading_comments.split())
        for location in file.source_code_info.location
    }


def render(files: list[pb.FileDescriptorProto]) -> str:
    lines = [_HEAD]
    for file in files:
        lines += _services(file, read_comments(file))
    for file in files:
        comments = read_comments(file)
        lines += [f"## Messages of {file.name}", ""]
        lines += [*_messages(file, comments), *_enums(file, comments)]
    return "\n".join(lines)


def _services(file: pb.FileDescriptorProto, comments: Comments) -> Iterator[str]:
    for at, service in enumerate(file.service):
        yield f"## {file.package}.{service.name}\n\n{comments[_SYNTAX,]}\n"
        yield f"{comments[_SERVICES, at]}\n"
        yield from _table_head("method", "request", "response", "access", "meaning")
        for number, method in enumerate(service.method):
            reads = method.options.idempotency_level == pb.MethodOptions.NO_SIDE_EFFECTS
            yield _row(
                f"`{method.name}`",
                "stream of " * method.client_streaming + _link(method.input_type),
                "stream of " * method.server_streaming + _link(method.output_type),
                "reads" if reads else "writes",
                comments[_SERVICES, at, _MEMBERS, number],
            )
        yield ""


def _messages(file: pb.FileDescriptorProto, comments: Comments) -> Iterator[str]:
    for at, message in enumerate(file.message_type):
        yield f"### {message.name}\n\n{comments[_MESSAGES, at]}\n"
        yield from _table_head("field", "type", "meaning")
        for number, field in enumerate(message.field):
            meaning = comments[_MESSAGES, at, _MEMBERS, number]
            if field.HasField("oneof_index") and not field.proto3_optional:
                group = message.oneof_decl[field.oneof_index].name
                meaning += (
                    f" Part of `{group}`: {comments[_MESSAGES, at, _ONEOFS, field.oneof_index]}"
                )
            yield _row(f"`{field.name}`", _type(field, message), meaning)
        yield ""


def _enums(file: pb.FileDescriptorProto, comments: Comments) -> Iterator[str]:
    for at, enum in enumerate(file.enum_type):
        yield f"### {enum.name}\n\n{comments[_ENUMS, at]}\n"
        yield from _table_head("value", "meaning")
        for number, value in enumerate(enum.value):
            yield _row(f"`{value.name}`", comments[_ENUMS, at, _MEMBERS, number])
        yield ""


def _type(field: pb.FieldDescriptorProto, message: pb.DescriptorProto) -> str:
    for nested in message.nested_type:
        if nested.options.map_entry and field.type_name.endswith(f".{nested.name}"):
            return "map from {} to {}".format(*(_type(part, nested) for part in nested.field))
    scalar = field.Type.Name(field.type).removeprefix("TYPE_").lower()
    name = _link(field.type_name) if field.type_name else scalar
    if field.label == field.LABEL_REPEATED:
        return f"repeated {name}"
    return f"optional {name}" if field.proto3_optional else name


def _link(full_name: str) -> str:
    name = full_name.rpartition(".")[2]
    return f"[{name}](#{name.lower()})"


def _table_head(*headings: str) -> list[str]:
    return [_row(*headings), _row(*["---"] * len(headings))]


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


if __name__ == "__main__":
    buf = shutil.which("buf", path=f"{sys.prefix}/bin") or "buf"
    PAGE.write_text(render(read_protos(buf)), encoding="utf-8")
