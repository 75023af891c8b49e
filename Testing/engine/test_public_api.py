"""The names that docs/python.md calls public."""

import doctest
import importlib
import inspect
import re
import shutil

import pytest

from bone_masking import mask_bones
from dicom_writer import write_series
from samples import ROOT, SAMPLE
from vertebra_labeler import label_vertebrae

ROWS = re.findall(r"^\| `([\w.]+)` \| (.+?) \|", (ROOT / "docs/python.md").read_text(), re.M)
PUBLIC = {module: re.findall(r"`(\w+)`", names) for module, names in ROWS}


def public_objects(module):
    """Its classes and functions. A constant or a type alias has no docstring of its own."""
    things = {name: getattr(importlib.import_module(module), name) for name in PUBLIC[module]}
    return {name: thing for name, thing in things.items() if callable(thing)}


def test_the_manuals_examples_import_only_public_names():
    imports = re.findall(r"^from (\S+) import (.+)", (ROOT / "docs/python.md").read_text(), re.M)
    assert imports
    for module, names in imports:
        assert set(names.split(", ")) <= set(PUBLIC[module])


@pytest.mark.parametrize("module", PUBLIC)
def test_a_module_exports_what_the_manual_lists(module):
    assert sorted(importlib.import_module(module).__all__) == sorted(PUBLIC[module])


@pytest.mark.parametrize("module", PUBLIC)
def test_every_public_name_and_method_is_documented(module):
    undocumented = []
    for name, thing in public_objects(module).items():
        # A dataclass without a docstring is given its signature as one.
        if not thing.__doc__ or thing.__doc__.startswith(f"{name}("):
            undocumented.append(name)
        for key, member in vars(thing).items():
            is_code = inspect.isroutine(member) or isinstance(member, property)
            if is_code and not key.startswith("_") and not member.__doc__:
                undocumented.append(f"{name}.{key}")
    assert undocumented == []


@pytest.mark.parametrize("module", PUBLIC)
def test_a_modules_examples_run(module, tmp_path, monkeypatch):
    (tmp_path / "Resources").mkdir()
    shutil.copy(SAMPLE, tmp_path / "Resources")
    monkeypatch.chdir(tmp_path)
    results = doctest.testmod(importlib.import_module(module), optionflags=doctest.ELLIPSIS)
    assert results.attempted and not results.failed


@pytest.mark.parametrize("function", [label_vertebrae, mask_bones])
def test_the_result_says_what_the_reader_interpolated(small, tmp_path, function):
    folder = write_series(tmp_path, small, [*range(7), *range(8, 20)])
    assert "interpolat" in function(folder).note.lower()
