from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fitgap import InputError
from fitgap.data.images import kinship
from fitgap.data.images.inputs import ImageEncoder
from fitgap.data.images.preparing import prepare_images, take_sides
from fitgap.pictures.album import Entry
from fitgap.pictures.decoding import Shape
from fitgap.pictures.sources import labelled_album
from samples import hooks, save_folder


def prepared(data, test=None, group=None):
    sides = take_sides(labelled_album(data), test and labelled_album(test, False))
    return prepare_images(sides, ImageEncoder(16, Shape(32, 3)), group, 0, lambda _: None)


def findings(data):
    return {finding.code: finding for finding in data.findings}


def is_never_divided(data, key):
    train, test = (
        np.array([key(name) for name in each.places]) for each in (data.train, data.test)
    )
    pairs = [(train, test), *((train[f.train], train[f.val]) for f in data.folds.final)]
    return not any(set(one) & set(other) for one, other in pairs)


def test_near_copies_stay_on_one_side(tmp_path):
    save_folder(tmp_path, hooks(90, 32))
    for path in list(tmp_path.glob("*/*")):
        Image.open(path).resize((40, 40)).save(path.with_suffix(".jpg"), quality=95, subsampling=0)
    data = prepared(tmp_path)
    assert is_never_divided(data, lambda name: name[:-4])
    assert "180 images" in findings(data)["near_duplicates"].message


@pytest.mark.parametrize(
    ("name", "group", "together"),
    [
        ("Patient{third}_scan{index}.png", None, True),
        ("Patient{third}_scan{index}.png", "none", False),
        ("x{third}_{index}.png", None, False),
        ("x{third}_{index}.png", "^([^_]+)_", True),
        ("x{third}_/{index}.png", r"x\d+", True),
    ],
)
def test_groups_come_from_file_names(tmp_path, name, group, together):
    data = prepared(save_folder(tmp_path, hooks(), name), group=group)
    assert is_never_divided(data, lambda name: name.split("/")[1].split("_")[0]) == together
    assert ("group_column" in findings(data)) == (together and not group)


@pytest.mark.parametrize(("group", "cause"), [("*_x", "is not one"), ("^0[0-7]", "in 10 names")])
def test_a_pattern_must_fit_every_name(tmp_path, group, cause):
    with pytest.raises(InputError, match=cause):
        prepared(save_folder(tmp_path, hooks()), group=group)


def test_a_users_split_is_kept_and_checked(tmp_path):
    train, test = hooks(60), hooks(30, seed=1)
    test["images"][3:8] = train["images"][3:8]
    test["labels"][0] = "new"
    for side, arrays in {"train": train, "val": hooks(12, seed=2), "test": test}.items():
        save_folder(tmp_path / side, arrays)
    (tmp_path / "train/ring/broken.jpg").write_bytes(b"\xff\xd8\xff")
    (tmp_path / "train/ring/notes.txt").touch()
    found = findings(data := prepared(tmp_path))
    assert (len(data.train.labels), len(data.test.labels)) == (72, 29)
    assert data.target.classes == ("left", "right", "ring")
    assert "5 of the" in found["train_test_overlap"].message
    assert "test/left/003.png" in found["train_test_overlap"].where
    assert "train/ring/broken.jpg" in found["corrupt_image"].message
    assert "1 file" in found["stray_files"].message
    assert found.keys() >= {"unseen_class", "validation_folder"}
    with pytest.raises(InputError, match="already split"):
        prepared(tmp_path, tmp_path / "val")


def test_a_validation_folder_alone_is_the_test_set(tmp_path):
    save_folder(tmp_path / "train", hooks(60))
    save_folder(tmp_path / "val", hooks(12, seed=1))
    assert {name[:4] for name in prepared(tmp_path).test.places} == {"val/"}


def test_numbered_classes_sort_as_numbers_and_a_lone_image_trains():
    arrays = hooks(61) | {"labels": np.array(["10", "9"] * 30 + ["2"])}
    data = prepared(arrays)
    assert data.target.classes == ("2", "9", "10")
    assert "images[60]" in data.train.places
    assert "'2'" in findings(data)["rare_class"].message


@pytest.mark.parametrize("named", [0, 1])
def test_class_numbers_match_if_only_one_side_names_them(named):
    sides = [hooks(30, seed=seed) for seed in (0, 1)]
    for side in sides:
        classes, side["labels"] = np.unique(side["labels"], return_inverse=True)
    sides[named]["classes"] = classes
    data = prepared(*sides)
    assert data.target.classes == ((0, 1, 2) if named else tuple(classes))
    assert data.test.labels.tolist() == sides[1]["labels"].tolist()


def test_a_long_burst_of_copies_stays_on_one_side():
    originals, rng = hooks(12), np.random.default_rng(0)
    burst = {key: np.repeat(values, 20, axis=0) for key, values in originals.items()}
    burst["images"] = burst["images"] + rng.integers(0, 4, burst["images"].shape, np.uint8)
    assert is_never_divided(prepared(burst), lambda name: int(name[7:-1]) // 20)


def test_a_class_whose_images_all_look_alike_is_not_a_set_of_copies():
    originals, rng = hooks(6), np.random.default_rng(0)
    images = np.repeat(originals["images"], 20, axis=0)
    images = images + rng.integers(0, 4, images.shape, np.uint8)
    data = prepared({"images": images, "labels": np.repeat(np.arange(6), 20)})
    assert np.bincount(data.test.labels.astype(int)).tolist() == [5] * 6


def test_a_subject_is_the_outermost_one_named_however_it_is_spelt():
    names = ["patient07/case1.png", "Patient_7/case2.png", "patient8/case1.png", "x.png"]
    entries = [Entry(Path(), f"case9/{name}", "case9") for name in names]
    assert kinship.subject_labels(entries)[:3].tolist() == [0, 0, 1]
    assert kinship.names_subjects(entries)
    faces = [Entry(Path(), f"s{n % 3}/subject{n % 3}_{n}.png", f"s{n % 3}") for n in range(9)]
    assert not kinship.names_subjects(faces)
