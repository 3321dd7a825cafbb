"""Every exported name has a NumPy docstring, and every example in the source runs."""

import ast
import dataclasses
import doctest
import importlib
import inspect
import pkgutil
import re
import textwrap
import typing
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import forehear
from forehear import About
from forehear.experiments import jspsych

SOURCE = Path(forehear.__file__).parent
SECTIONS = [
    *("Parameters", "Attributes", "Returns", "Yields", "Other Parameters", "Raises", "Warns"),
    *("See Also", "Notes", "References", "Examples"),
]
# A summary that opens with one of these leans on the name above it.
LEANING = {"Of", "Those", "These", "That", "This", "It", "Its", "They", "Their", "As", "And", "Or"}
NOT_VERBS = LEANING | {"A", "An", "The", "In", "For", "From", "With", "How", "What", "Whether"}


def exports(module, with_constants=False):
    """Yield the name and value of each function and class that a module exports, at any depth."""
    names = getattr(module, "__all__", None)
    for name in names or [name for name in vars(module) if not name.startswith("_")]:
        value = getattr(module, name)
        if inspect.ismodule(value):
            if names:
                yield from exports(value, with_constants)
        elif (with_constants or is_ours(value)) if names else is_defined_in(module, value):
            yield f"{module.__name__}.{name}", value


def is_ours(value):
    is_definition = inspect.isclass(value) or inspect.isfunction(inspect.unwrap(value))
    return is_definition and value.__module__.startswith("forehear.")


def is_defined_in(module, value):
    return is_ours(value) and value.__module__ == module.__name__


def methods(cls):
    """Yield a class's public methods and properties, but for overrides that inherit a docstring."""
    for owner in filter(is_ours, cls.__mro__):
        for name, member in vars(owner).items():
            function = getattr(member, "__func__", member)
            if name.startswith("_") and name != "__call__":
                continue
            if inspect.isfunction(function) or is_property(function):
                is_inherited = any(hasattr(base, name) for base in owner.__mro__[1:-1])
                if function.__doc__ or not is_inherited:
                    yield f"{owner.__module__}.{owner.__name__}.{name}", function, is_inherited


def is_property(member):
    return isinstance(member, property) or type(member).__name__ == "cached_property"


def sections(docstring):
    """Split a docstring into its opening text and a list of (heading, body)."""
    opening, *rest = re.split(r"^(\w[\w ]*)\n-{3,}$", docstring, flags=re.M)
    return opening.strip(), list(zip(rest[::2], rest[1::2], strict=True))


def entries(body):
    """Map each name in a section such as Parameters to its description."""
    described = {}
    for heading, text in re.findall(r"^(\S.*)((?:\n+ +.*)*)", body, flags=re.M):
        for name in heading.split(" :")[0].split(","):
            described[name.strip(" *\\")] = text.strip()
    return described


def is_declared_with_about(cls, name):
    hint = typing.get_type_hints(cls, include_extras=True).get(name)
    return any(isinstance(note, About) and note.meaning for note in typing.get_args(hint))


def parameters(value):
    """Return the names that a callable takes, and those of them that need a description."""
    try:
        is_built = dataclasses.is_dataclass(value)
        signature = inspect.signature(value.__init__ if is_built else value)
    except ValueError:  # an exception's signature is built in
        return set(), set()
    taken = set(signature.parameters) - {"self", "cls"}
    declared = {name for name in taken if is_built and is_declared_with_about(value, name)}
    if inspect.isclass(value):  # what a documented base class takes need not be repeated
        for base in filter(is_ours, value.__mro__[1:]):
            declared |= described_in(dict(sections(inspect.getdoc(base) or "")[1])).keys()
    return taken, taken - declared


def described_in(bodies, headings=("Parameters", "Other Parameters", "Attributes")):
    return entries("\n".join(bodies.get(heading, "") for heading in headings))


def summary_faults(opening, value):
    summary = opening.split("\n\n")[0]
    words = summary.split()
    if "\n" in summary or not summary.endswith((".", "?")) or summary[0].islower():
        yield "the summary is not one line that is a sentence"
    elif len(words) < 3 or words[0] in LEANING:
        yield "the summary does not stand alone"
    elif inspect.isfunction(value) and (words[0] in NOT_VERBS or re.search("[^s]s$", words[0])):
        yield "the summary does not start with a verb in the imperative"


def faults(value, *, needs_example=True, is_override=False):
    """List all that is wrong with the form of a docstring."""
    if not value.__doc__ or value.__doc__.startswith(f"{getattr(value, '__name__', '')}("):
        return ["there is no docstring"]
    opening, parts = sections(inspect.cleandoc(value.__doc__))
    bodies = dict(parts)
    problems = list(summary_faults(opening, value))
    problems += [f"{name} is not a NumPy section" for name in bodies if name not in SECTIONS]
    if needs_example and ">>>" not in bodies.get("Examples", ""):
        problems.append("there is no example")
    if is_property(value) or (is_override and not bodies):
        return problems
    (taken, needed), described = parameters(value), described_in(bodies)
    if missing := sorted(name for name in needed if not described.get(name)):
        problems.append(f"these parameters are not described: {', '.join(missing)}")
    takes_any = "**" in str(inspect.signature(value)) if taken else False
    if dataclasses.is_dataclass(value):
        taken |= {"settings"}  # which stands for all the fields that are declared with About
    if not takes_any and (unknown := described_in(bodies, ["Parameters"]).keys() - taken):
        problems.append(f"there are no such parameters: {', '.join(sorted(unknown))}")
    if not inspect.isclass(value) and not bodies.keys() & {"Returns", "Yields"}:
        returned = inspect.signature(value).return_annotation
        if returned not in (None, "None", typing.NoReturn):
            problems.append("the result is not described")
    return problems


EXPORTED = {value: name for name, value in exports(forehear)}
METHODS = {
    name: (method, is_override)
    for cls in filter(inspect.isclass, EXPORTED)
    for name, method, is_override in methods(cls)
}
WITH_EXAMPLES = [
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(SOURCE.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("value", EXPORTED, ids=EXPORTED.values())
def test_every_exported_name_is_documented(value):
    assert not (problems := faults(value)), "; ".join(problems)


@pytest.mark.parametrize("name", METHODS)
def test_every_public_method_is_documented(name):
    method, is_override = METHODS[name]
    problems = faults(method, needs_example=False, is_override=is_override)
    assert not problems, "; ".join(problems)


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_every_example_runs(name, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(jspsych, "script", lambda: b"// not run")  # which needs the network
    module = importlib.import_module(name)
    tests = [test for test in doctest.DocTestFinder().find(module) if test.examples]
    assert len(tests) == count_docstrings_with_examples(module), "doctest overlooks an example"
    runner, report = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE), []
    for test in tests:
        assert not any(doctest.SKIP in example.options for example in test.examples), test.name
        monkeypatch.chdir(tmp_path_factory.mktemp("example"))
        runner.run(test, out=report.append)
        plt.close("all")
    assert not report, "".join(report)


def count_docstrings_with_examples(module):
    definitions = (ast.Module, ast.ClassDef, ast.FunctionDef)
    nodes = [
        n for n in ast.walk(ast.parse(inspect.getsource(module))) if isinstance(n, definitions)
    ]
    return sum(">>> " in (ast.get_docstring(node) or "") for node in nodes)


def test_the_walk_reaches_stubs_subpackages_plain_modules_and_methods():
    assert {forehear.fit, forehear.eeg.trf, forehear.gp.kernels.Harmonic} <= EXPORTED.keys()
    assert "forehear.core.listener.Listener.listen" in METHODS


@pytest.mark.parametrize(
    "package", ["forehear", "forehear.drex", "forehear.melody", "forehear.memory"]
)
def test_the_api_reference_has_every_public_name(package):
    pages = (Path(__file__).parents[1] / "docs/reference/api").glob("*.md")
    text = "\n".join(page.read_text("utf-8") for page in pages)
    # By identity, since a class that two packages export is listed under one of its names.
    listed = {id(pkgutil.resolve_name(name)) for name in re.findall(r"^::: (\S+)", text, re.M)}
    public = exports(importlib.import_module(package), with_constants=True)
    assert [name for name, value in public if id(value) not in listed] == []


GOOD = """Double a number.

Parameters
----------
x
    Any number.

Returns
-------
float
    Twice the number.

Examples
--------
>>> 2 * 2
4
"""


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("Double a number.", "Of the bound.", "does not stand alone"),
        ("Double a number.", "The doubled number.", "does not start with a verb"),
        ("Double a number.", "Double a\nnumber.", "not one line"),
        ("    Any number.\n", "", "not described: x"),
        ("x\n", "x, y\n", "no such parameters: y"),
        ("Returns", "Notes", "the result is not described"),
        ("Examples", "Notes", "there is no example"),
        (GOOD, "", "there is no docstring"),
    ],
)
def test_the_checker_finds_each_fault(old, new, fault):
    def double(x: float) -> float:
        return 2 * x

    double.__doc__ = textwrap.indent(GOOD, "    ").lstrip()
    assert faults(double) == []
    double.__doc__ = GOOD.replace(old, new)
    (problem,) = faults(double)
    assert fault in problem
