"""The saved network: an .npz of plain arrays with a JSON header. docs/formats.md defines it."""

from __future__ import annotations

import io
import json
import math
import os
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netspec.base import limits
from netspec.base.errors import NetspecError, Place, require
from netspec.base.files import AnyPath, open_input, replacing
from netspec.convert.description import describe, items, pair, read_domain, read_readout, to_json, typed
from netspec.convert.migration import migrated
from netspec.model.circuit import Circuit
from netspec.model.layer import Digits, Layer, check_size
from netspec.model.report import Report

VERSION = 3
_WITHOUT_WORDS = 2  # such a network needs nothing newer, so earlier releases can read it

_FLOAT, _INT, _BYTE = "<f8", "<i8", "|u1"
_MOST_HEADER = 1 << 29
_REMAKE = "compile its spec again, or fetch another copy"


def save(circuit: Circuit, report: Report, path: AnyPath) -> None:
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, dtype, array in _arrays(circuit, report):
            member = zipfile.ZipInfo(f"{name}.npy")  # dated 1980, so that equal networks give equal bytes
            member.create_system, member.external_attr = 3, 0o644 << 16
            content = io.BytesIO()
            np.lib.format.write_array(content, np.ascontiguousarray(array, dtype), (1, 0), allow_pickle=False)
            archive.writestr(member, content.getvalue(), zipfile.ZIP_DEFLATED, compresslevel=1)


def _arrays(circuit: Circuit, report: Report) -> Iterator[tuple[str, str, NDArray[Any]]]:
    layers = [
        {
            "kind": layer.kind,
            "activation": layer.activation,
            "shape": layer.weights.shape,
            "storage": "digits" if layer.digits else "dense" if layer.dense else "sparse",
            "names": layer.names,
        }
        for layer in circuit.layers
    ]
    version = VERSION if circuit.has_words else _WITHOUT_WORDS
    header = {"format": "netspec", "version": version, **describe(circuit)}
    yield "header", _BYTE, _bytes(to_json({**header, "layers": layers, "report": vars(report)}))
    yield "taps", _INT, circuit.taps
    yield "votes", _INT, circuit.votes
    for number, layer in enumerate(circuit.layers, 1):
        yield f"bias{number}", _FLOAT, layer.bias
        yield f"strict{number}", _BYTE, layer.strict
        if layer.dense:
            yield f"weights{number}", _FLOAT, layer.weights
        else:
            weights = layer.weights
            yield f"weights{number}", _FLOAT, weights.data
            yield f"indices{number}", _INT, weights.indices
            yield f"indptr{number}", _INT, weights.indptr
        if layer.digits:
            yield f"digits{number}", _BYTE, _bytes(" ".join(map(str, layer.digits.wholes.ravel().tolist())))
            yield f"places{number}", _INT, layer.digits.places


def _bytes(text: str) -> NDArray[np.uint8]:
    return np.frombuffer(text.encode("ascii"), np.uint8)


class _Unusable(NetspecError):
    """A file that may well be whole, and so is not to be called damaged."""


def load(path: AnyPath) -> tuple[Circuit, Report]:
    place = Place(os.fspath(path))
    with open_input(path) as file:
        try:
            start = file.read(2)
            if start != b"PK":
                raise _foreign()
            with zipfile.ZipFile(file if file.seekable() else io.BytesIO(start + file.read())) as archive:
                header = _header(archive)
                return _circuit(archive, header), _report(typed(header.get("report"), "the report", dict))
        except _Unusable as error:
            raise NetspecError(error.problems[0].message, place, error.problems[0].help) from None
        except ImportError:  # a browser has no scipy for sparse layers, which is no fault of the file's
            raise
        except MemoryError:
            raise NetspecError("there is not enough memory to load this network", place) from None
        except Exception as error:  # zipfile, zlib, json and numpy raise a dozen types between them
            reason = error.problems[0].message if isinstance(error, NetspecError) else "it cannot be unpacked"
            raise NetspecError(f"this saved network is damaged: {reason}", place, _REMAKE) from error


def _foreign() -> _Unusable:
    return _Unusable("this is not a saved network", help="make one with: netspec compile SPEC -o net.npz")


def _header(archive: zipfile.ZipFile) -> dict[str, Any]:
    if "header.npy" not in archive.namelist():
        raise _foreign()
    try:
        header = json.loads(_read(archive, "header", _BYTE, _MOST_HEADER).tobytes())
    except ValueError:
        raise _foreign() from None
    if not isinstance(header, dict) or header.get("format") != "netspec":
        raise _foreign()
    version = typed(header.get("version"), "the version", int)
    require(version >= 1, f"there is no format {version}")
    if version > VERSION:
        message = f"this network is saved in format {version}, and this netspec reads up to format {VERSION}"
        raise _Unusable(message, help="upgrade netspec, or compile the spec again")
    return migrated(header)


def _read(archive: zipfile.ZipFile, name: str, dtype: str, size: tuple[int, ...] | int) -> NDArray[Any]:
    """An array of a known shape, or a vector of at most so many items. Only then is its data read."""
    try:
        member = archive.getinfo(f"{name}.npy")
    except KeyError:
        raise NetspecError(f"the array {name} is missing") from None
    # zipfile inflates other methods whole, however little is asked for.
    require(member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), "its compression is unknown")
    with archive.open(member) as file:
        require(np.lib.format.read_magic(file) == (1, 0), f"the array {name} is of an unknown version")
        shape, by_column, found = np.lib.format.read_array_header_1_0(file)
        fits = shape == size if isinstance(size, tuple) else len(shape) == 1 and 0 <= shape[0] <= size
        require(fits and found == dtype and not by_column, f"the array {name} has the wrong shape or type")
        length = math.prod(shape) * found.itemsize
        # Reading to the very end is also what makes zipfile compare the checksum.
        require(file.tell() + length == member.file_size, f"the array {name} has the wrong length")
        return np.frombuffer(file.read(length), found).reshape(shape).astype(found.newbyteorder("="))


def _circuit(archive: zipfile.ZipFile, header: dict[str, Any]) -> Circuit:
    layers = []
    units = weights = 0
    for number, fields in enumerate(items(header.get("layers"), "the layers", dict), 1):
        shape = items(fields.get("shape"), f"the shape of layer {number}", int)
        require(len(shape) == 2 and min(shape) > 0, f"layer {number} has an impossible shape")
        units += shape[0]
        check_size(units, weights, "")
        if fields.get("storage") == "sparse":
            weights += int(_read(archive, f"indptr{number}", _INT, (shape[0] + 1,))[-1].clip(0))
        else:
            weights += math.prod(shape)
        check_size(units, weights, "")
        layers.append(_layer(archive, number, fields))
    taps = _read(archive, "taps", _INT, limits.UNITS)
    require(layers and len(taps), "it has no output units")
    readout = read_readout(header, taps, _read(archive, "votes", _INT, taps.shape))
    return Circuit(read_domain(header), tuple(layers), readout, pair(header.get("picture"), "the picture", int))


def _layer(archive: zipfile.ZipFile, number: int, fields: dict[str, Any]) -> Layer:
    def read(name: str, dtype: str, size: tuple[int, ...] | int) -> NDArray[Any]:
        return _read(archive, f"{name}{number}", dtype, size)

    units, columns = fields["shape"]
    storage = fields.get("storage")
    names = fields.get("names")
    require(storage in ("dense", "digits", "sparse"), f"layer {number} is stored in an unknown way")
    digits = None
    if storage == "sparse":
        from scipy.sparse import csr_array

        starts = read("indptr", _INT, (units + 1,))
        count = (int(starts[-1]),)
        weights = csr_array((read("weights", _FLOAT, count), read("indices", _INT, count), starts), (units, columns))
    else:
        weights = read("weights", _FLOAT, (units, columns))
    if storage == "digits":
        count_of_numbers = units * (columns + 1)
        text = read("digits", _BYTE, count_of_numbers * (limits.PLACES + 311)).tobytes()  # floats reach 1e308
        wholes = np.array([int(word) for word in text.split(maxsplit=count_of_numbers)], object)
        digits = Digits(wholes.reshape(units, columns + 1), read("places", _INT, (units,)))
    return Layer(
        typed(fields.get("kind"), f"the kind of layer {number}", str),
        typed(fields.get("activation"), f"the activation of layer {number}", str),
        weights,
        read("bias", _FLOAT, (units,)),
        read("strict", _BYTE, (units,)) != 0,
        digits,
        None if names is None else items(names, f"the names of layer {number}", str),
    )


def _report(fields: dict[str, Any]) -> Report:
    """A field that the file lacks keeps its default, so that a later Report can have more."""
    found = {}
    for name, default in vars(Report()).items():
        value, what = fields.get(name, default), f"the report's {name}"
        if isinstance(default, tuple):
            found[name] = items(
                value, what, {"history": float, "proofs": dict}.get(name, int if name.endswith("rows") else str)
            )
        elif name == "ok":
            found[name] = typed(value, what, bool, type(None))
        else:
            found[name] = typed(value, what, type(default))
    return Report(**found)  # type: ignore[arg-type]
