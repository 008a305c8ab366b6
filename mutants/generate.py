"""Finds a file's mutants, and writes the file with all of them behind one switch."""

import json, re, subprocess
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import tree_sitter, tree_sitter_rust

PARSER = tree_sitter.Parser(tree_sitter.Language(tree_sitter_rust.language()))
# Other results seldom compile, since a verified value has no default.
RESULTS = re.compile(r"(Ok\()?(\(\)|true|false|None|vec!\[\])\)?|::std::iter::empty\(\)")
CHECKS = {b"require_", b"ensure", b"agreed"}

# A condition that may do more than give its value, so that a mutant with the same value could still differ.
HAS_EFFECTS = re.compile(rb"\?|\.await|\blet\b|insert|remove|take|next|pop")

# Appended to each crate. With no mutant on, it notes in TRACE those that a test could tell apart.
SWITCH = """
fn mutant() -> usize {
    use std::{env::var, sync::LazyLock};
    static CHOSEN: LazyLock<usize> = LazyLock::new(|| var("MUTANT").unwrap().parse().unwrap());
    *CHOSEN
}
fn reached(number: usize) {
    use std::{env::var, fs::File, io::Write, sync::atomic::*};
    static SEEN: [AtomicBool; 1 << 16] = [const { AtomicBool::new(false) }; 1 << 16];
    if !SEEN[number].swap(true, Ordering::Relaxed) && mutant() == 0 {
        let mut trace = File::options().append(true).open(var("TRACE").unwrap()).unwrap();
        trace.write_all(format!("{number}\\n").as_bytes()).unwrap();
    }
}
fn compared(number: usize, mutated: bool, real: bool) -> bool {
    if mutated != real {
        reached(number);
    }
    real
}
"""


@dataclass
class Mutant:
    name: str  # Free of line numbers, so that it outlasts other edits.
    line: int
    place: str
    function: tree_sitter.Node
    edits: list  # (start, end, text), from the last to the first.
    number: int = 0


def walk(node):
    if not (node.type == "mod_item" and node.child_by_field_name("name").text == b"tests"):
        yield node
        for child in node.named_children:
            yield from walk(child)


def brief(node):
    return " ".join(node.text.decode().replace("require_", "require!").split())[:80].strip()


def list_with_cargo_mutants(tree: Path, package: str, paths: list[str]) -> list[dict]:
    """One call for all of a package's files, since each call parses the whole package."""
    command = ["cargo", "mutants", "--list", "--json", "-p", package, *(f"--file={path}" for path in paths)]
    return json.loads(subprocess.check_output(command, cwd=tree))


def from_cargo_mutants(tree, path, root, listed):
    """cargo-mutants' own: operators, match arms and guards, and whole results."""
    lines = (tree / path).read_text().splitlines(keepends=True)

    def offset(at):
        return len("".join(lines[: at["line"] - 1] + [lines[at["line"] - 1][: at["column"] - 1]]).encode())

    for found in (found for found in listed if found["file"] == path):
        start, end, text = offset(found["span"]["start"]), offset(found["span"]["end"]), found["replacement"]
        node, edits = root.named_descendant_for_byte_range(start, end), [(start, end, text)]
        if found["genre"] != "FnValue":
            change = re.sub(r"^\S+ | in [^\n]*$", "", found["name"])[:40].strip()
            yield node, f"{change} in `{brief(node)}`", edits
        elif RESULTS.fullmatch(text):
            yield node, f"return {text}", edits


def omissions(root):
    """One check left out, or one part of it: the slips that accept more."""
    for node in walk(root):
        field, parts, dropped = node.child_by_field_name, node.named_children, []
        operator = field("operator").type if node.type == "binary_expression" else None
        if node.type == "call_expression" and field("function").text in CHECKS:
            dropped = [(field("arguments").named_children[0], "true")]
        elif node.type == "call_expression" and field("function").text.endswith(b".filter"):
            test = field("arguments").named_children[0]
            dropped = [(test.child_by_field_name("body"), "true")] if test.type == "closure_expression" else []
        elif node.type == "expression_statement" and parts[0].type == "try_expression":
            dropped = [] if node.text.startswith(tuple(CHECKS)) else [(node, "")]
        elif node.type == "if_expression" and field("condition").type[:3] != "let":
            dropped = [(field("condition"), "true"), (field("condition"), "false")]
        elif node.type == "match_arm" and field("value").text == b"false":
            dropped = [(field("value"), "true")]
        elif operator == "&&" or node.type == "let_chain":
            is_whole = lambda part: part.type != "let_condition" and all(c.type != "&&" for c in part.children)
            dropped = [(part, "true") for part in parts if is_whole(part)]
        elif operator == "==" and all(part.type == "tuple_expression" for part in parts):
            for left, right in zip(parts[0].named_children, parts[1].named_children):
                yield left, f"ignore `{brief(left)}`", [(*right.byte_range, "()"), (*left.byte_range, "()")]
        for part, text in dropped:
            yield part, f"{text or 'omit'} for `{brief(part)}`", [(*part.byte_range, text)]


def find(tree, path, listed):
    """Mutants of `path`, which must hold the source with `require!` spelt as a function."""
    root, seen = PARSER.parse((tree / path).read_bytes()).root_node, Counter()
    for node, change, edits in [*from_cargo_mutants(tree, path, root, listed), *omissions(root)]:
        function, outer = None, node
        while outer := outer.parent:
            function = outer if outer.type == "function_item" else function
        name = function and function.child_by_field_name("name").text.decode()
        if name not in (None, "fmt") and not re.match(rb"[^(]*(\(\w+\) )?const fn", function.text):
            name = f"{path.removeprefix('crates/').replace('/src/', '/')} {name}: {change}"
            seen[name] += 1
            name += f" #{seen[name]}" if seen[name] > 1 else ""
            yield Mutant(name, node.start_point.row + 1, f"{path}:{function.start_byte}", function, edits)


def statement_start(mutant: Mutant) -> int:
    """Where the innermost statement that holds the mutant begins."""
    body = mutant.function.child_by_field_name("body")
    node = body.descendant_for_byte_range(*mutant.edits[0][:2])
    if node == body:
        return body.start_byte + 1
    while node.parent.type != "block":
        node = node.parent
    while node.prev_sibling.type == "attribute_item":
        node = node.prev_sibling
    return node.start_byte


def probed(source: bytes, mutants: list[Mutant]) -> bytes:
    """The real body of their function, which notes each mutant where it could make a difference."""
    insertions = []  # (offset, rank, text). At one offset, statements go first and then the outer calls.
    for mutant in mutants:
        start, end, text = mutant.edits[0]
        is_condition = text in ("true", "false") and ": return " not in mutant.name
        if is_condition and not HAS_EFFECTS.search(source[start:end]):
            insertions.append((start, -end, f"crate::compared({mutant.number}, {text}, "))
            insertions.append((end, -end, ")"))
        else:
            insertions.append((statement_start(mutant), -len(source), f"crate::reached({mutant.number}); "))
    done, body_end = mutants[0].function.child_by_field_name("body").byte_range
    body = b""
    for offset, _, text in sorted(insertions):
        body += source[done:offset] + text.encode()
        done = offset
    return body + source[done:body_end]


def switched(source, mutants):
    """`source` with each body as a `match` over its mutants, and the lines that each takes."""
    by_function, lines, text, done = defaultdict(list), {}, b"", 0
    for mutant in mutants:
        by_function[mutant.function.start_byte].append(mutant)
    for _, group in sorted(by_function.items()):
        field = group[0].function.child_by_field_name
        start, end = field("body").byte_range
        # Each arm's closures have types of their own.
        is_iterator = field("return_type") and re.match(rb"impl \w*Iterator", field("return_type").text)
        arm = b"%s => (%s).collect::<Vec<_>>().into_iter(),\n" if is_iterator else b"%s => %s,\n"
        text += source[done:start] + b"{ match crate::mutant() {\n"
        for mutant in group:
            body = source[:end]
            for first, last, replacement in mutant.edits:
                body = body[:first] + replacement.encode() + body[last:]
            before = text.count(b"\n")
            text += arm % (b"%d" % mutant.number, body[start:])
            lines.update({line + 1: mutant for line in range(before, text.count(b"\n"))})
        text, done = text + arm % (b"_", probed(source, group)) + b"} }", end
    return text + source[done:], lines
