"""Lists weft's public names, as Clang sees them. Run it to print each with the place of its declaration.

Constructors, assignments and conversions have no name of their own, and are left out.
"""

import re
import subprocess
import sys
from pathlib import Path

from clang.cindex import AccessSpecifier, Cursor, CursorKind, Diagnostic, Index, TranslationUnit, conf

INCLUDE = Path(__file__).resolve().parents[3] / "include"

# What docs/reference/README.md excludes from the promise. Boost.Hana dictates the name of its accessor.
PRIVATE = re.compile(r"(^|::)(detail$|detail_|hana_accessors_impl$)|^WEFT_DETAIL_|^op::\w+::")
NAMELESS = re.compile(r"operator=$|operator |<deduction guide|type-parameter|(?!operator)\w+<")

CLASSES = {
    CursorKind.CLASS_DECL,
    CursorKind.CLASS_TEMPLATE,
    CursorKind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION,
    CursorKind.STRUCT_DECL,
    CursorKind.UNION_DECL,
}
ALIASES = {CursorKind.TYPE_ALIAS_DECL, CursorKind.TYPE_ALIAS_TEMPLATE_DECL}
NOT_MEMBERS = {
    CursorKind.CONSTRUCTOR,
    CursorKind.DESTRUCTOR,
    CursorKind.TEMPLATE_NON_TYPE_PARAMETER,
    CursorKind.TEMPLATE_TEMPLATE_PARAMETER,
    CursorKind.TEMPLATE_TYPE_PARAMETER,
}

conf.lib.clang_Cursor_isInlineNamespace.argtypes = [Cursor]  # The bindings leave this function out.


def parse():
    source = "".join(f"#include <weft/{header.name}>\n" for header in sorted(INCLUDE.glob("weft/*.hpp")))
    libraries = subprocess.check_output(["pkg-config", "--cflags-only-I", "eigen3", "mpi-cxx"], text=True).split()
    unit = Index.create().parse(
        "all.cpp",
        ["-std=c++20", f"-I{INCLUDE}", *libraries],
        [("all.cpp", source)],
        TranslationUnit.PARSE_SKIP_FUNCTION_BODIES | TranslationUnit.PARSE_INCOMPLETE,
    )
    if errors := [str(message) for message in unit.diagnostics if message.severity >= Diagnostic.Error]:
        sys.exit("\n".join(errors))
    return unit.cursor


def is_ours(cursor):
    return cursor.location.file is not None and Path(cursor.location.file.name).is_relative_to(INCLUDE)


def is_detail(cursor):
    return cursor is not None and (cursor.spelling == "detail" or is_detail(cursor.semantic_parent))


def classes_in(cursor):
    """Yields the classes and type parameters of ours that a base specifier or an alias mentions, in order."""
    for part in cursor.walk_preorder():
        if part.kind in (CursorKind.TYPE_REF, CursorKind.TEMPLATE_REF):
            named = part.referenced.get_definition() or part.referenced
            if named.kind in ALIASES:
                yield from classes_in(named) if is_ours(named) else ()
            elif named.kind in CLASSES or named.kind == CursorKind.TEMPLATE_TYPE_PARAMETER:
                yield named


def inherited(specifier, prefix, arguments):
    """The members of a base. A template that derives from its parameter gets those of the classes passed to it."""
    base, *passed = classes_in(specifier)
    if base.kind == CursorKind.TEMPLATE_TYPE_PARAMETER:
        for argument in arguments:
            yield from members(argument, prefix)
    elif is_ours(base):
        yield from members(base, prefix, [*arguments, *(c for c in passed if c.kind in CLASSES and is_detail(c))])


def members(scope, prefix, arguments=()):
    """Yields the qualified name and the cursor of each public declaration in a namespace, a class or an enum."""
    for cursor in scope.get_children():
        if cursor.kind == CursorKind.FRIEND_DECL:
            cursor = next(cursor.get_children())
            if cursor.spelling.startswith("operator"):
                yield prefix + cursor.spelling, cursor
        elif cursor.access_specifier in (AccessSpecifier.PRIVATE, AccessSpecifier.PROTECTED):
            continue
        elif cursor.kind == CursorKind.CXX_BASE_SPECIFIER:
            yield from inherited(cursor, prefix, arguments)
        elif cursor.kind.is_declaration() and cursor.kind not in NOT_MEMBERS:
            yield from declared(cursor, prefix)


def declared(cursor, prefix):
    name = prefix + cursor.spelling
    is_namespace = cursor.kind == CursorKind.NAMESPACE
    in_namespace = cursor.lexical_parent.kind == CursorKind.NAMESPACE
    specialises_detail = in_namespace and is_detail(cursor.semantic_parent)
    is_constructor = cursor.spelling == cursor.lexical_parent.spelling and not in_namespace
    nameless = not cursor.spelling or is_constructor or NAMELESS.match(cursor.spelling)
    if nameless or specialises_detail or PRIVATE.search(name):
        return
    if is_namespace:
        yield from members(cursor, prefix if conf.lib.clang_Cursor_isInlineNamespace(cursor) else f"{name}::")
        return
    yield name, cursor
    if cursor.kind in CLASSES or cursor.kind == CursorKind.ENUM_DECL:
        yield from members(cursor, f"{name}::")
    elif cursor.kind in ALIASES and in_namespace and is_detail(target := next(classes_in(cursor), None)):
        yield from members(target, f"{name}::")


def public_names():
    """Maps each public name, without `weft::`, to the place of its first declaration."""
    places = {}
    for top in parse().get_children():
        if top.kind == CursorKind.NAMESPACE and top.spelling == "weft":
            for name, cursor in members(top, ""):
                places.setdefault(name, f"{cursor.location.file.name}:{cursor.location.line}")
    # The text also shows the macros that weft only tests for, which the compiler has no record of.
    for header in sorted(INCLUDE.rglob("*.hpp")):
        for number, line in enumerate(header.read_text().splitlines(), 1):
            for name in re.findall(r"\bWEFT_\w+", line) if line.startswith("#") else ():
                if not PRIVATE.search(name):
                    places.setdefault(name, f"{header}:{number}")
    return places


if __name__ == "__main__":
    for name, place in public_names().items():
        print(name, place)
