import gc
import io
import pickle
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps
from sklearn.datasets import load_digits, load_sample_images

from fitgap import InputError
from fitgap.pictures.album import Entry
from fitgap.pictures.cache import Cache
from fitgap.pictures.decoding import Shape, decode, survey
from fitgap.pictures.likeness import copy_pairs
from fitgap.pictures.sources import labelled_album, unlabelled_album
from samples import hooks

COLOUR = Shape(8, 3)


def decoded(pictures, shape=COLOUR):
    return decode([Entry(each, "x") for each in pictures], shape, 2, lambda _: None)


def listing(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    album = labelled_album(folder)
    return {(entry.side, entry.label) for entry in album.entries}, list(album.strays)


@pytest.mark.parametrize("above", ["", "archive/", "train/", "data/Training/", "train/train/"])
def test_classes_are_found_below_any_wrapping(tmp_path, above):
    names = [above + name for name in ("cat/a.JPG", "cat/2020/b.png", "dog/c.webp")]
    assert listing(tmp_path, *names) == ({("train", "cat"), ("train", "dog")}, [])


def test_sides_and_strays(tmp_path):
    images = ["Train/a/1.png", "Train/b/1.png", "valid/a/1.png", "test/test/b/1.png"]
    strays = ["Train/a/._1.png", "Train/a/Thumbs.db", "notes.txt", "test/unlabelled.png"]
    hidden = ["__MACOSX/Train/a/1.png", "Train/.ipynb_checkpoints/1.png"]
    found = {("train", "a"), ("train", "b"), ("val", "a"), ("test", "b")}
    assert listing(tmp_path, *images, *strays, *hidden) == (found, strays)


@pytest.mark.parametrize(
    "layout",
    ["{side}Set/{c}", "{side}2017/{c}", "{side}/images/{c}", "{c}/{side}", "{side}/{c}/images"],
)
def test_sides_as_people_lay_them_out(tmp_path, layout):
    every = {(side, c) for side in ("train", "test") for c in "ab"}
    names = [layout.format(side=side, c=c) + "/1.png" for side, c in every]
    assert listing(tmp_path, *names) == (every, [])


def test_a_lone_folder_of_test_images_is_a_class_only_if_training_has_it(tmp_path):
    found = listing(tmp_path, "train/a/1.png", "train/b/1.png", "val/images/1.png", "test/a/1.png")
    assert found == ({("train", "a"), ("train", "b"), ("test", "a")}, ["val/images/1.png"])


def test_values_with_no_known_white_and_lazy_damage_are_named(tmp_path):
    Image.fromarray(np.full((8, 8), -1000, np.int32)).save(tmp_path / "ct.tif")
    Image.fromarray(np.full((8, 8), 200, np.float32)).save(tmp_path / "float.tif")
    Image.fromarray(hooks(1, 64)["images"][0]).save(whole := io.BytesIO(), "JPEG")
    cut = Image.open(io.BytesIO(whole.getvalue()[:-200]))
    failures = decoded([tmp_path / "ct.tif", tmp_path / "float.tif", cut]).failures
    assert ["-1000" in failures[0], "200" in failures[1], "truncated" in failures[2]] == [True] * 3


def test_a_class_may_be_called_train_and_links_may_loop(tmp_path):
    (tmp_path / "bus").mkdir()
    (tmp_path / "bus" / "again").symlink_to(tmp_path)
    found, _ = listing(tmp_path, "train/1.png", "bus/1.png", "test/1.png")
    assert found == {("train", "train"), ("train", "bus"), ("train", "test")}


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["a.txt"], "no image"),
        (["a.png"], "not in class folders"),
        (["train/a/1.png", "b/1.png"], "beside b"),
        (["train/1.png", "test/1.png"], "split into test, train"),
        (["images/train/1.png", "images/val/1.png"], "split into train, val"),
        (["val/a/1.png", "test/a/1.png"], "no training folder"),
    ],
)
def test_a_folder_that_cannot_be_read_as_classes_is_refused(tmp_path, names, cause):
    with pytest.raises(InputError, match=cause):
        listing(tmp_path, *names)


def test_every_kind_of_file_gives_the_same_upright_pixels(tmp_path):
    upright = np.zeros((48, 32, 3), np.uint8)
    upright[:24], upright[24:, :16] = 255, 102
    image, turned = Image.fromarray(upright), Image.Exif()
    turned[0x0112] = 6
    image.rotate(90, expand=True).save(tmp_path / "exif.jpg", exif=turned, quality=100)
    image.convert("CMYK").save(tmp_path / "cmyk.jpg", quality=100)
    for mode, suffix in (
        ("L", "bmp"),
        ("P", "gif"),
        ("RGBA", "webp"),
        ("LA", "png"),
        ("RGB", "tif"),
    ):
        image.convert(mode).save(tmp_path / f"{mode}.{suffix}", lossless=True)
    Image.fromarray(upright[..., 0].astype(np.uint16) * 257).save(tmp_path / "deep.png")
    clear = np.dstack([upright * (upright < 255), 255 * (upright[..., :1] < 255)])
    Image.fromarray(clear.astype(np.uint8)).save(tmp_path / "clear.png")
    image.save(tmp_path / "misnamed.jpg", "PNG")
    files = sorted(tmp_path.iterdir())
    for shape in (COLOUR, Shape(8, 1)):
        found = decoded(files, shape)
        assert not found.failures
        expected = np.asarray(image.resize((8, 8)), int)[..., : shape.channels]
        assert np.abs(found.cache.whole() - expected).max() <= 4


def test_sixteen_bits_are_kept(tmp_path):
    Image.fromarray(np.full((9, 9), 40000, np.uint16)).save(path := tmp_path / "deep.png")
    shape = survey([Entry(path, "x")])
    assert shape == Shape(9, 1, deep=True)
    assert (decoded([path], shape).cache.whole() == 40000).all()
    assert (decoded([path]).cache.whole() == round(0.61 * 255)).all()


def test_damaged_files_are_named_and_huge_ones_refused(tmp_path):
    Image.fromarray(hooks(1, 64)["images"][0]).save(whole := tmp_path / "whole.png")
    png = whole.read_bytes()
    for name, content in {"cut.png": png[:200], "empty.png": b"", "page.jpg": b"<html>"}.items():
        (tmp_path / name).write_bytes(content)
    assert list(decoded([*sorted(tmp_path.iterdir()), tmp_path / "gone.png"]).failures) == [
        0,
        1,
        2,
        4,
    ]
    header = b"IHDR" + struct.pack(">II", 15_000, 15_000) + png[24:29]
    whole.write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    limit = Image.MAX_IMAGE_PIXELS
    with pytest.raises(InputError, match="limit is 200,000,000"):
        survey([Entry(whole, "x")])
    assert limit == Image.MAX_IMAGE_PIXELS


def test_arrays_as_people_save_them(tmp_path):
    clean = hooks(6)
    images, numbers, classes = (
        clean["images"],
        np.arange(6) % 3,
        np.array(["left", "right", "ring"]),
    )
    for arrays in (
        {"images": images / 255, "labels": clean["labels"].astype("S")},
        {"images": images.astype(np.float32), "labels": numbers[:, None], "classes": classes},
        {"images": images.transpose(0, 3, 1, 2), "labels": np.eye(3)[numbers], "classes": classes},
        {
            "images": np.pad(images, [(0, 0)] * 3 + [(0, 1)], constant_values=255),
            "labels": clean["labels"],
        },
    ):
        np.savez(tmp_path / "a.npz", **arrays)
        entries = labelled_album(tmp_path / "a.npz").entries
        assert [entry.label for entry in entries] == list(clean["labels"])
        assert (
            decoded([entry.picture for entry in entries], Shape(16, 3)).cache.whole() == images
        ).all()
    assert [len(unlabelled_album(each)) for each in (images, images[0], images[..., 0])] == [
        6,
        1,
        6,
    ]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"labels": None}, "no 'labels'"),
        ({"labels": np.array([{}] * 6)}, "Python objects"),
        ({"labels": np.zeros(5)}, "6 images but labels"),
        ({"labels": np.linspace(0, 1, 6)}, "fractions"),
        ({"labels": np.arange(6), "classes": ["a"]}, "Renumber"),
        ({"images": np.zeros((6, 784))}, "must be"),
        ({"images": np.full((6, 8, 8), np.nan)}, "from 0 to 1"),
    ],
)
def test_bad_arrays_are_refused(tmp_path, changes, cause):
    np.savez(tmp_path / "a.npz", **{k: v for k, v in (hooks(6) | changes).items() if v is not None})
    with pytest.raises(InputError, match=cause):
        labelled_album(tmp_path / "a.npz")


def test_a_large_cache_is_a_shared_file_that_goes_with_it(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (tmp_path / "fitgap-pixels-killed").mkdir()
    (tmp_path / "fitgap-pixels-killed/pixels").touch()
    cache = Cache((100, 1000, 1000), np.dtype(np.uint8))
    cache.put(7, np.full((2, 1000, 1000), 5, np.uint8))
    sent = pickle.dumps(cache)
    assert len(sent) < 1000
    assert pickle.loads(sent).take([8, 6])[:, 9, 9].tolist() == [5, 0]
    assert list(tmp_path.iterdir())
    del cache
    gc.collect()
    assert not list(tmp_path.iterdir())


def test_retouched_copies_are_found_among_thousands_and_similar_digits_are_not():
    rng, photo = np.random.default_rng(0), Image.fromarray(load_sample_images().images[0])
    corners = [(x, y) for x in range(0, 560, 80) for y in range(180, 360, 60)]
    originals = [photo.crop((x, y, x + 60, y + 60)) for x, y in corners]

    def recompressed(image):
        image.save(file := io.BytesIO(), "JPEG", quality=70)
        return Image.open(file)

    edits = [
        recompressed,
        ImageOps.mirror,
        lambda i: ImageEnhance.Brightness(i.resize((45, 45))).enhance(0.9),
    ]
    copies = [edits[index % 3](image) for index, image in enumerate(originals)]
    others = [*load_digits().images[..., None] / 16, *hooks(1000)["images"]]
    pairs = copy_pairs(decoded([*originals, *copies, *others], Shape(32, 3)).thumbnails, rng)
    count = len(originals)
    found = {tuple(sorted(pair)) for pair in pairs.tolist()}
    true = {(i, count + i) for i in range(count)}
    assert true <= found
    assert len(found - true) <= 1  # two of the digits do look like one, written twice
