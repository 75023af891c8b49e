"""PySide6 behind PythonQt's rules, so that code which Slicer would refuse fails here too.

Properties shadow their getters, new attributes and keyword arguments are refused, and signals
are connected by signature. An unknown signature raises, where PythonQt only warns.
"""

import inspect
import types

from PySide6 import QtCore, QtGui, QtWidgets

# Each of these has been checked to exist in Qt 5.15, which Slicer 5.12 is built with.
_CLASSES = """
    QApplication QByteArray QColor QFile QFileDialog QHeaderView QIcon QKeySequence QMenu QPixmap
    QPushButton QSettings QShortcut QTableWidgetItem QTimer Qt
"""


def unwrap(value):
    return value._target if isinstance(value, Strict) else value


def wrap(value):
    if isinstance(value, list):
        return [wrap(item) for item in value]
    return Strict(value) if isinstance(value, QtCore.QObject) else value


def _positional(function):
    def call(*arguments):
        return wrap(function(*map(unwrap, arguments)))

    return call


class Strict:
    def __init__(self, target):
        object.__setattr__(self, "_target", target)

    def _property(self, name):
        meta = self._target.metaObject()
        index = meta.indexOfProperty(name)
        return meta.property(index) if index >= 0 else None

    def __getattr__(self, name):
        if name == "name" and not self._property(name):  # PythonQt's alias.
            name = "objectName"
        if self._property(name):
            return wrap(self._target.property(name))
        value = getattr(self._target, name)
        return _positional(value) if callable(value) else value

    def __setattr__(self, name, value):
        found = self._property(name)
        if not found or not found.isWritable():
            raise AttributeError(f"{type(self._target).__name__} has no writable property {name}")
        setter = getattr(self._target, f"set{name[0].upper()}{name[1:]}", None)
        setter(unwrap(value)) if setter else found.write(self._target, unwrap(value))

    def connect(self, signature, slot):
        meta = self._target.metaObject()
        index = meta.indexOfSignal(signature)
        if index < 0:
            raise ValueError(f"{meta.className()} has no signal {signature}")
        offered = meta.method(index).parameterCount()
        parameters = inspect.signature(slot).parameters.values()
        # A slot gets as many of the signal's arguments as it declares, defaulted ones too.
        taken = offered if any(p.kind == p.VAR_POSITIONAL for p in parameters) else len(parameters)
        signal = getattr(self._target, signature.split("(")[0])
        if signature == "clicked(bool)":
            signal = signal[bool]
        signal.connect(lambda *arguments: slot(*arguments[: min(taken, offered)]))
        return True


class StrictClass:
    def __init__(self, target):
        self._class = target

    def __call__(self, *arguments):
        return _positional(self._class)(*arguments)

    def __getattr__(self, name):
        value = getattr(self._class, name)
        if isinstance(value, type):
            raise AttributeError(f"PythonQt has no nested enum {name}: name the value directly")
        return _positional(value) if callable(value) else value


def make_module():
    module = types.ModuleType("qt")
    for name in _CLASSES.split():
        source = next(part for part in (QtCore, QtGui, QtWidgets) if hasattr(part, name))
        setattr(module, name, StrictClass(getattr(source, name)))
    return module
