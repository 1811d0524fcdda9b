"""NumPy's, Pillow's and the safetensors package's side of the file tests.

peer.py fixtures FOLDER   writes the small files that the specs read
peer.py write FOLDER      writes arrays of every type, shape and layout, for exchange.lua
peer.py check FOLDER      checks what exchange.lua made of them
"""

import gzip
import itertools
import sys
import zipfile
from pathlib import Path

import numpy as np
import safetensors.numpy
from PIL import Image

TYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
SHAPES = [(), (0,), (7,), (3, 0, 2), (3, 5), (2, 3, 4), (1, 2) * 6, (150, 200)]
VERSIONS = [(1, 0), (2, 0), (3, 0)]


def write_npy(path, array, version):
    with open(path, "wb") as file:
        np.lib.format.write_array(file, array, version)


def gradient(height, width):
    rows, columns = np.indices((height, width))
    return np.dstack([12 * rows, 8 * columns, 0 * rows + 100]).astype("u1")


def write_image_fixtures(folder):
    picture = Image.fromarray(gradient(16, 24))
    picture.save(folder / "gradient.png")
    picture.save(folder / "progressive.jpg", quality=95, progressive=True, subsampling=0)
    picture.save(folder / "restarts.jpg", quality=95, restart_marker_blocks=1, subsampling=0)
    Image.fromarray(np.array([[0, 0x8080, 0xFFFF]], "u2")).save(folder / "deep.png")
    palette = Image.fromarray(np.array([[0, 1]], "u1"))
    palette.putpalette([255, 0, 0, 0, 0, 255])
    palette.save(folder / "palette.png", transparency=0)


def write_fixtures(folder):
    write_image_fixtures(folder)
    grid = np.arange(6).reshape(2, 3)
    np.save(folder / "plain.npy", grid.astype("<f4"))
    np.save(folder / "fortran.npy", np.asfortranarray(np.arange(12, dtype="<i2").reshape(2, 3, 2)))
    write_npy(folder / "big_endian_v2.npy", np.array([1 + 2j, -3.5j], ">c8"), (2, 0))
    write_npy(folder / "scalar_v3.npy", np.array(2**63 + 1, ">u8"), (3, 0))
    np.save(folder / "pickled.npy", np.array([{}, None]))
    np.save(folder / "structured.npy", np.zeros(2, [("a", "i4"), ("b", "f8")]))

    named = {"grid": grid.astype("i4"), "größe/2": np.array([True, False])}
    np.savez(folder / "stored.npz", **named)
    np.savez_compressed(folder / "deflated.npz", **named)
    np.savez(folder / "with_strings.npz", x=[1.5], labels=["cat", "dog"])
    safetensors.numpy.save_file(named, folder / "model.safetensors", {"format": "np"})

    (folder / "table.txt").write_text("# x y\n1.5e0 -2\n3 nan\n")
    (folder / "table.csv.gz").write_bytes(gzip.compress(b'a,"b ""c"""\n1,2\n3,4\n', mtime=0))
    (folder / "utf16.csv").write_bytes("ä;😀\r\n1,5;1.234,5\r\n".encode("utf-16"))


def arrays():
    """Random bits, so that NaNs, subnormals and the largest integers all occur."""
    random = np.random.default_rng(1)
    for (number, shape), code in itertools.product(enumerate(SHAPES), TYPES):
        dtype = np.dtype(code)
        size = int(np.prod(shape)) * dtype.itemsize
        bits = random.integers(0, 2 if code == "?" else 256, size, dtype="u1")
        yield f"{dtype.name}_{number}", bits.view(dtype).reshape(shape)


def for_safetensors(named):
    return {name: array for name, array in named.items() if array.dtype != "c16"}


def tables():
    """Formats that between them take each of the ways from digits to a double."""
    random = np.random.default_rng(2)
    everywhere = random.integers(0, 256, 8 * 30000, dtype="u1").view("f8")
    ordinary = random.standard_normal(30000) * 10.0 ** random.integers(-12, 30, 30000)
    for (kind, values), digits in itertools.product(
        [("everywhere", everywhere), ("ordinary", ordinary)], ["18e", "17g", "6g", "4f", "30e"]
    ):
        yield f"{kind}_{digits}", values.reshape(-1, 6), f"%.{digits}"


def images():
    for mode in ["L", "LA", "RGB", "RGBA"]:
        yield f"{mode}.png", mode, {}
    for mode, progressive, subsampling in itertools.product(["L", "RGB"], [False, True], [0, 2]):
        options = {"progressive": progressive, "subsampling": subsampling, "quality": 95}
        yield f"{mode}_{progressive}_{subsampling}.jpg", mode, options
    yield "restarts.jpg", "RGB", {"restart_marker_rows": 1, "quality": 95}


def write_originals(folder):
    for name, mode, options in images():
        Image.fromarray(gradient(21, 31)).convert(mode).save(folder / name, **options)
    named = dict(arrays())
    variations = itertools.cycle(itertools.product("<>", "CF", VERSIONS))
    for name, array in named.items():
        for copy in range(5):
            endian, order, version = next(variations)
            stored = array.astype(array.dtype.newbyteorder(endian), order=order)
            write_npy(folder / f"{name}-{copy}.npy", stored, version)
    np.savez(folder / "stored.npz", **named)
    np.savez_compressed(folder / "deflated.npz", **named)
    np.savez(folder / "many.npz", **{str(i): np.int32(i) for i in range(66000)})
    np.savez(folder / "none.npz")
    safetensors.numpy.save_file(for_safetensors(named), folder / "all.safetensors")
    for name, values, form in tables():
        np.savetxt(folder / f"{name}.txt", values, form)


def assert_same(actual, expected, label):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), label
    assert actual.tobytes() == expected.tobytes(), label


def assert_all_same(actual, expected, label):
    assert sorted(actual) == sorted(expected), label
    for name, array in expected.items():
        assert_same(actual[name], array, f"{label}: {name}")


def check_copies(folder):
    copies = folder / "copies"
    named = dict(arrays())
    for (name, array), copy in itertools.product(named.items(), range(5)):
        assert_same(np.load(copies / f"{name}-{copy}.npy"), array, name)

    for stem, method in [("stored", zipfile.ZIP_STORED), ("deflated", zipfile.ZIP_DEFLATED)]:
        with np.load(copies / f"{stem}.npz") as archive:
            assert {member.compress_type for member in archive.zip.infolist()} == {method}
            assert_all_same(archive, named, stem)
    many = np.load(copies / "many.npz")
    assert len(many) == 66000 and many["65999"] == 65999
    assert len(np.load(copies / "none.npz")) == 0
    loaded = safetensors.numpy.load_file(copies / "all.safetensors")
    assert_all_same(loaded, for_safetensors(named), "safetensors")

    for name, _, _ in tables():
        expected = np.loadtxt(folder / f"{name}.txt")
        assert_same(np.load(copies / f"{name}.txt.npy"), expected, name)
        assert_same(np.loadtxt(copies / f"{name}.txt.gz"), expected, name)

    for name, mode, _ in images():
        original = np.array(Image.open(folder / name), int)
        copy = np.array(Image.open(copies / name).convert(mode), int)
        assert np.abs(copy - original).max() <= (0 if name.endswith("png") else 5), name
    print(f"NumPy {np.__version__} and safetensors {safetensors.__version__} agree with tnp")


if __name__ == "__main__":
    command = {"fixtures": write_fixtures, "write": write_originals, "check": check_copies}
    command[sys.argv[1]](Path(sys.argv[2]))
