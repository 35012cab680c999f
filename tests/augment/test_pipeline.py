import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.data import DataLoader

from fitgap import InputError
from fitgap import augment as a

IMAGE = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
BUSY = [a.RandomResizedCrop(16), a.HorizontalFlip(), a.Rotate(15), a.Elastic(), a.Noise(0.02)]
forks = pytest.mark.filterwarnings("ignore:.*use of fork", "ignore:This DataLoader will create")


def distinct(batch):
    return len({each.numpy().tobytes() for each in batch})


def test_every_kind_of_input_gives_the_same_output():
    pipeline, tensor = a.Pipeline(BUSY, seed=0), torch.tensor(IMAGE).permute(2, 0, 1)
    run = partial(pipeline, key=(3, 7))
    expected = run(IMAGE)
    assert (expected.shape, expected.dtype) == ((3, 16, 16), torch.float32)
    backwards = IMAGE[::-1, :, ::-1].copy()[::-1, :, ::-1]
    alike = [Image.fromarray(IMAGE), Image.fromarray(IMAGE).convert("RGBA"), IMAGE / 255, backwards]
    alike += [IMAGE.astype(np.uint16) * 257, IMAGE.astype(int), tensor, tensor.contiguous() / 255]
    for each in alike:
        torch.testing.assert_close(run(each), expected, atol=5e-3, rtol=0)
    for batch in (IMAGE[None], tensor[None], [IMAGE], (tensor,)):
        torch.testing.assert_close(run(batch), expected[None])


def test_the_input_is_left_as_it_was():
    image = IMAGE.copy()
    a.Pipeline([a.Cutout()])(image)
    assert image.flags.writeable
    assert (image == IMAGE).all()


def test_grey_images_and_lists_of_different_sizes():
    grey, still = IMAGE[..., 0], a.Pipeline([])
    assert still(grey).shape == still(Image.fromarray(grey)).shape == (1, 24, 32)
    assert still(np.stack([grey] * 5)).shape == (5, 1, 24, 32)
    assert a.Pipeline([a.Normalize([0.5] * 3, [1] * 3)])(grey).shape == (3, 24, 32)
    mixed = [IMAGE, grey[:10], Image.fromarray(IMAGE[:, :9])]
    assert a.Pipeline(BUSY, threads=2)(mixed).shape == (3, 3, 16, 16)
    assert [each.shape for each in still(mixed)] == [(3, 24, 32), (3, 10, 32), (3, 24, 9)]
    assert still(Image.fromarray(np.full((4, 4), 40000, np.uint16))).max() == pytest.approx(
        0.61, 0.01
    )


def test_each_image_has_its_own_draw_at_its_probability():
    flipped = a.Pipeline([a.HorizontalFlip(p=0.3)], seed=0)(np.stack([IMAGE] * 1000))
    share = (flipped[:, 0, 0, 0] * 255 - float(IMAGE[0, 0, 0])).abs().gt(0.5).float().mean()
    assert distinct(flipped) == 2
    assert share == pytest.approx(0.3, abs=0.04)


def test_seeds_keys_threads_and_pickles():
    batch = np.stack([IMAGE] * 300)
    first, second = a.Pipeline(BUSY, seed=5), a.Pipeline(BUSY, seed=5, threads=3)
    outputs = [first(batch), first(batch)]
    assert distinct(torch.cat(outputs)) == 600
    assert torch.equal(second(batch), outputs[0])
    assert torch.equal(pickle.loads(pickle.dumps(second))(batch), outputs[1])
    keyed = first(batch[:3], key=(2, [10, 11, 12]))
    assert torch.equal(keyed[1], second(IMAGE, key=(2, 11)))
    assert (
        distinct([*keyed, first(IMAGE, key=(3, 11)), a.Pipeline(BUSY, 6)(IMAGE, key=(2, 11))]) == 5
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        seeds = [a.Pipeline(BUSY).seed for _ in range(2)]
        torch.manual_seed(0)
        assert a.Pipeline(BUSY).seed == seeds[0] != seeds[1]


@forks
@pytest.mark.parametrize("persistent", [False, True])
def test_loader_workers_and_epochs_never_repeat(persistent):
    def two_epochs():
        pipeline = a.Pipeline(BUSY, seed=0)
        pipeline(IMAGE)
        generator = torch.Generator().manual_seed(1)
        options = {"generator": generator, "persistent_workers": persistent, "timeout": 60}
        loader = DataLoader([IMAGE] * 8, 2, num_workers=2, collate_fn=pipeline, **options)
        return torch.cat([*loader, *loader])

    outputs = two_epochs()
    assert distinct(outputs) == 16
    assert torch.equal(outputs, two_epochs())


@forks
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_threaded_pipeline_works_in_a_child_after_the_parent(method):
    run, batch = partial(a.Pipeline(BUSY, threads=2), key=(0, 0)), np.stack([IMAGE] * 300)
    expected = run(batch)
    # As in a loader's worker: torch's own threads would hang after a fork.
    context = multiprocessing.get_context(method)
    with ProcessPoolExecutor(1, context, torch.set_num_threads, (1,)) as pool:
        assert torch.equal(pool.submit(run, batch).result(60), expected)


@pytest.mark.parametrize("border", ["fill", "reflect"])
def test_masks_follow_their_images_and_gain_no_label(border):
    mask = np.zeros((60, 80), np.uint8)
    mask[10:40, 5:35] = 10
    moves = [a.RandomResizedCrop(28, scale=(0.5, 1)), a.Rotate(40), a.HorizontalFlip(), a.Elastic()]
    pipeline = a.Pipeline(moves, seed=0, border=border, mask_fill=255)
    images, masks = pipeline(np.stack([mask * 25] * 20), np.stack([mask] * 20))
    assert set(masks.unique().tolist()) == {0, 10} | ({255} if border == "fill" else set())
    assert ((images[:, 0] > 0.49) != (masks == 10)).float().mean() < 0.01
    image, alone = pipeline(Image.fromarray(mask), Image.fromarray(mask).convert("P"))
    assert (image.shape, alone.shape, alone.dtype) == ((1, 28, 28), (28, 28), torch.int64)
    assert pipeline([mask, mask[:30]], [mask, mask[:30]])[1].shape == (2, 28, 28)


def test_eval_keeps_the_centre_and_the_normalisation():
    pipeline = a.Pipeline([a.RandomResizedCrop(24), *BUSY[1:], a.Normalize(0.5, 0.25)], seed=0)
    expected = (torch.tensor(IMAGE[:, 4:28]).permute(2, 0, 1) / 255 - 0.5) / 0.25
    torch.testing.assert_close(pipeline.eval()(IMAGE), expected)
    assert distinct(pipeline(np.stack([IMAGE] * 4))) == 4


@pytest.mark.parametrize(
    ("name", "corners"), [("digits", {0}), ("photos", {0, 1}), ("overhead", {0, 1, 2, 3})]
)
def test_presets_keep_what_labels_depend_on(name, corners):
    marked = np.zeros((200, 32, 32, 1), np.uint8)
    marked[:, 4:12, 4:12] = 255
    varied = a.Pipeline(a.preset(name, 32), seed=0)(marked)
    assert set(varied.view(-1, 2, 16, 2, 16).sum((2, 4)).flatten(1).argmax(1).tolist()) == corners
    assert distinct(a.Pipeline(a.preset(name, 32, strength=0))(marked)) == 1


@pytest.mark.parametrize("mixer", [a.Mixup, a.CutMix])
def test_labels_mix_as_the_pixels_do(mixer):
    labels = torch.arange(300) % 3
    images = torch.eye(3)[labels][:, :, None, None].expand(-1, -1, 10, 14)
    mix = pickle.loads(pickle.dumps(mixer(3, p=0.5, seed=0)))
    mixed, goals = mix(images, labels)
    torch.testing.assert_close(mixed.mean((2, 3)), goals)
    assert (goals.max(1).values == 1).float().mean() == pytest.approx(0.5, abs=0.08)
    assert len(goals.unique()) > 30
    assert not torch.equal(goals, mix(images, labels)[1])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: a.Rotate(-5), "Rotate's degrees"),
        (lambda: a.HorizontalFlip(p=2), "p must be"),
        (lambda: a.RandomCrop(0), "whole number of pixels"),
        (lambda: a.RandomResizedCrop(8, scale=(1, 0.5)), "scale"),
        (lambda: a.Noise(float("nan")), "std"),
        (lambda: a.Normalize([124, 116, 104], [58, 57, 57]), "white is 1"),
        (lambda: a.Pipeline([torch.relu]), "takes the transforms"),
        (lambda: a.Pipeline([a.Resize(20_000)]), "limit"),
        (lambda: a.Pipeline([])(IMAGE.astype(float)), "from 0 to 1"),
        (lambda: a.Pipeline([])(IMAGE.transpose(2, 0, 1)), "channel axis"),
        (lambda: a.Pipeline([])(torch.tensor(IMAGE)), "channel axis"),
        (lambda: a.Pipeline([])("cat.png"), "not as str"),
        (lambda: a.Pipeline([])(IMAGE, IMAGE[:5, :, 0]), "one label per pixel"),
        (lambda: a.Pipeline([])(IMAGE, key=3), "epoch, index"),
        (lambda: a.preset("cats", 32), "photos, digits"),
        (lambda: a.Mixup(2)(torch.zeros(2, 1, 4, 4), [0, 2]), "from 0 to 1"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
