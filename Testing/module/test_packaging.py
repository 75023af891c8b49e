import hashlib
import json
import re
import shutil
import subprocess
import sys
import types
import urllib.request

import pytest
import vtk
from PIL import Image

from samples import ROOT, SAMPLE

MODULES = ("VertebraLabeler", "BoneMasking")


def listedFiles(name):
    cmake = (ROOT / name / "CMakeLists.txt").read_text()
    return " ".join(re.findall(r"set\(MODULE_PYTHON_\w+\s+([^)]*)\)", cmake)).split()


@pytest.mark.parametrize("name", MODULES)
def test_cmake_lists_every_file_of_the_module(name):
    module = ROOT / name
    files = {path.relative_to(module).as_posix() for path in module.rglob("*") if path.is_file()}
    shipped = {
        name for name in files if not re.search(r"__pycache__|egg-info|CMakeLists|(^|/)\.", name)
    }
    assert sorted(listedFiles(name)) == sorted(shipped)
    assert [path.name for path in module.glob("*.py")] == [f"{name}.py"]
    assert f"add_subdirectory({name})" in (ROOT / "CMakeLists.txt").read_text()


@pytest.mark.parametrize("name", MODULES)
def test_the_icon_is_where_slicer_looks_for_it(name):
    with Image.open(ROOT / name / "Resources" / "Icons" / f"{name}.png") as icon:
        assert icon.size == (128, 128)


def test_the_catalogue_entry_matches_the_project():
    cmake = (ROOT / "CMakeLists.txt").read_text()
    entry = json.loads((ROOT / f"{re.search(r'project[(](.+)[)]', cmake)[1]}.json").read_bytes())
    assert f'EXTENSION_DEPENDS "{";".join(entry["build_dependencies"])}"' in cmake
    pictures = re.findall(r"/(Resources/[\w/]+\.png)", cmake)
    assert len(pictures) == 3 and all((ROOT / picture).is_file() for picture in pictures)


def test_the_sample_is_registered_after_startup(application):
    from VertebraLabeler import VertebraLabeler

    VertebraLabeler(types.SimpleNamespace())
    application.startupCompleted.emit()
    (sample,) = application.samples
    with urllib.request.urlopen(sample["uris"]) as file:
        assert file.read() == SAMPLE.read_bytes()
    assert sample["checksums"] == f"SHA256:{hashlib.sha256(SAMPLE.read_bytes()).hexdigest()}"


@pytest.mark.parametrize("name", MODULES)
def test_the_self_test_passes_as_installed_and_never_imports_torch(name, tmp_path):
    """Slicer puts both modules' listed files, and the sample, into one folder."""
    files = {path: ROOT / module / path for module in MODULES for path in listedFiles(module)}
    assert len(files) == sum(len(listedFiles(module)) for module in MODULES)
    for path, source in (files | {f"Resources/{SAMPLE.name}": SAMPLE}).items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, tmp_path / path)
    script = f"""
import sys
sys.path[:0] = {[str(tmp_path), str(ROOT / "Testing")]}
from host.application import Application
application = Application()
import {name}, vertebra_labeler
application.closeModule(application.openModule({name}.{name}Widget))
{name}.{name}Test().runTest()
print(vertebra_labeler.__file__.startswith(sys.path[0]), "torch" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=tmp_path)
    assert output.split()[-2:] == ["True", "False"]


def test_the_host_refuses_what_pythonqt_refuses():
    import qt

    button = qt.QPushButton("Go")
    for mistake in (
        lambda: button.text(),
        lambda: qt.QPushButton(text="Go"),
        lambda: button.setText(text="Go"),
    ):
        with pytest.raises(TypeError):
            mistake()
    with pytest.raises(AttributeError):
        button.colour = "red"
    with pytest.raises(AttributeError):
        _ = qt.Qt.AlignmentFlag
    with pytest.raises(ValueError, match="no signal"):
        button.connect("clikced()", print)
    seen = []
    button.connect("clicked(bool)", lambda value="default": seen.append(value))
    button.click()
    assert seen == [False]


def test_an_exception_in_an_observer_or_a_slot_is_caught(failOnHiddenErrors):
    import qt

    observed, button = vtk.vtkObject(), qt.QPushButton()
    observed.AddObserver("ModifiedEvent", lambda *_event: 1 / 0)
    button.connect("clicked()", lambda: [][0])
    observed.Modified()
    button.click()
    assert [type(error) for error in failOnHiddenErrors] == [ZeroDivisionError, IndexError]
    failOnHiddenErrors.clear()
