"""Both pixel kernels against SciPy, Pillow and slicing."""

import colorsys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from fitgap import augment as a
from fitgap.augment import pipeline as pipeline_module
from fitgap.augment import tensors
from fitgap.augment.draws import draw
from fitgap.augment.filters import displacements

LUMA = np.array([0.299, 0.587, 0.114])


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def with_torch(images, draws, fields, reflect, fill, levels, out):
    given = torch.tensor(images.copy())
    out[:] = tensors.paint(given, draws, fields, reflect, fill, levels, out.shape).numpy()


@pytest.fixture(params=["numba", "torch"])
def apply(request, monkeypatch):
    """Transforms and an image to (H, W, C), through either kernel."""
    if request.param == "torch":
        monkeypatch.setattr(pipeline_module, "paint", with_torch)
    return lambda transforms, image, **options: (
        a.Pipeline(transforms, seed=0, **options)(image).movedim(-3, -1).numpy()
    )


def close(actual, expected, within=2e-5):
    np.testing.assert_allclose(actual, expected, atol=within, rtol=0)


@pytest.mark.parametrize("channels", [1, 3])
def test_zero_strength_returns_a_non_square_image(apply, channels):
    image = noise(13, 22, channels)
    nothing = [a.Rotate(0), a.Zoom(0), a.Shift(0), a.Shear(0), a.Elastic(0), a.ColorJitter()]
    nothing += [a.Noise(0), a.Cutout(0), a.RandomCrop((13, 22)), a.HorizontalFlip(p=0)]
    close(apply(nothing, image), image / 255)


@pytest.mark.parametrize("channels", [1, 3])
def test_flips_shifts_and_crops_equal_slicing(apply, channels):
    image = noise(10, 20, channels)
    close(apply([a.HorizontalFlip(1)], image), image[:, ::-1] / 255)
    close(apply([a.VerticalFlip(1)], image), image[::-1] / 255)
    shift = a.Shift((0.05, 0.05), (-0.2, -0.2))
    for border, mode in (("fill", "constant"), ("reflect", "symmetric")):
        padded = np.pad(image, ((0, 2), (1, 0), (0, 0)), mode)
        close(apply([shift], image, border=border), padded[2:, :-1] / 255)
        both = apply([shift, a.HorizontalFlip(1)], image, border=border)
        close(both, padded[2:, :-1][:, ::-1] / 255)
    close(apply([a.RandomCrop((4, 6), p=0)], image), image[3:7, 7:13] / 255)


def test_a_padded_crop_reaches_every_window(apply):
    image = noise(6, 6, 3)
    padded = np.pad(image, ((2, 2), (2, 2), (0, 0)))
    windows = {padded[y : y + 6, x : x + 6].tobytes() for y in range(5) for x in range(5)}
    crops = apply([a.RandomCrop(6, padding=2)], np.stack([image] * 400))
    assert {(crop * 255).round().astype(np.uint8).tobytes() for crop in crops} == windows


def test_quarter_turns_are_the_four_of_numpy(apply):
    image = noise(8, 8, 3)
    turned = (apply([a.QuarterTurn()], np.stack([image] * 40)) * 255).round().astype(np.uint8)
    assert {each.tobytes() for each in turned} == {np.rot90(image, k).tobytes() for k in range(4)}


def test_rotation_is_scipys(apply):
    image = noise(21, 34, 3)
    expected = ndimage.rotate(image / 255, 25, reshape=False, order=1, mode="reflect")
    close(apply([a.Rotate((25, 25))], image, border="reflect"), expected, 1e-4)


def test_a_chain_of_geometry_is_one_resampling(apply):
    image, (sin, cos) = noise(30, 40, 1), (np.sin(0.3), np.cos(0.3))
    degrees, lean = np.degrees(0.3), np.degrees(np.arctan(0.2))
    chain = [
        a.Zoom((1.3, 1.3)),
        a.Shear((lean, lean)),
        a.HorizontalFlip(1),
        a.Rotate((degrees,) * 2),
    ]
    # Where each step sends a (row, column), counted from the centre.
    steps = [1.3 * np.eye(2), [[1, 0], [-0.2, 1]], [[1, 0], [0, -1]], [[cos, -sin], [sin, cos]]]
    back, centre = np.linalg.inv(np.linalg.multi_dot(steps[::-1])), np.array([14.5, 19.5])
    expected = ndimage.affine_transform(
        image[..., 0] / 255, back, centre - back @ centre, order=1, mode="reflect"
    )
    close(apply(chain, image, border="reflect")[..., 0], expected, 1e-4)


@pytest.mark.parametrize("size", [(90, 170), (11, 13), (60, 9), (1, 1)])
@pytest.mark.parametrize("planar", [False, True])
def test_resizing_is_pillows_and_shrinking_is_anti_aliased(apply, size, planar):
    image = noise(60, 100, 3)
    expected = Image.fromarray(image).resize(size[::-1], Image.Resampling.BILINEAR)
    given = torch.tensor(image).permute(2, 0, 1).contiguous() if planar else image
    close(apply([a.Resize(size)], given), np.asarray(expected) / 255, 1.6 / 255)


@pytest.mark.parametrize("period", [2, 3, 4])
def test_fine_stripes_become_grey(apply, period):
    stripes = np.tile((np.arange(640) % period == 0).astype(np.uint8) * 255, (8, 480, 1))
    shrunk = apply(
        [a.RandomResizedCrop(96, scale=(0.6, 1)), a.Rotate(15)], stripes, border="reflect"
    )
    close(shrunk[:, 15:-15, 15:-15], 1 / period, 0.05)


def test_colour_is_each_change_in_turn(apply):
    image = noise(9, 9, 3) // 4 + 96
    expected = image / 255 * 1.1
    expected = 0.8 * expected + 0.2 * (expected @ LUMA).mean()
    expected = 1.3 * expected - 0.3 * (expected @ LUMA)[..., None]
    y, i, q = colorsys.rgb_to_yiq(*expected.T)
    chroma = (i + 1j * q) * np.exp(-2j * np.pi * 0.1)
    expected = np.array(np.vectorize(colorsys.yiq_to_rgb)(y, chroma.real, chroma.imag)).T
    jitter = a.ColorJitter((1.1, 1.1), (0.8, 0.8), (1.3, 1.3), (0.1, 0.1))
    mean, std = np.array([0.4, 0.5, 0.6]), np.array([0.5, 0.6, 0.7])
    close(apply([jitter, a.Normalize(mean, std)], image), (expected - mean) / std, 0.01)
    close(apply([a.Grayscale(1)], image), np.repeat((image / 255 @ LUMA)[..., None], 3, 2))
    grey = image[..., :1] / 255 * 1.1
    close(apply([jitter], image[..., :1]), 0.8 * grey + 0.2 * grey.mean())


def test_hue_turns_red_towards_green_and_brightness_stops_at_white(apply):
    red = np.tile(np.array([160, 90, 90], np.uint8), (2, 2, 1))
    hue, _, _ = colorsys.rgb_to_hsv(*apply([a.ColorJitter(hue=(0.2, 0.2))], red)[0, 0])
    assert hue == pytest.approx(0.2, abs=0.06)
    assert apply([a.ColorJitter((2, 2))], red).max() == 1


def test_noise_is_gaussian_and_independent(apply):
    added = apply([a.Noise(0.05)], np.full((2, 100, 100, 3), 0.5, np.float32)) - 0.5
    assert added.std() == pytest.approx(0.05, rel=0.02)
    assert np.mean(np.abs(added) > 0.098) == pytest.approx(0.05, abs=0.005)
    for axis in range(4):
        assert abs(np.corrcoef(added.ravel(), np.roll(added, 1, axis).ravel())[0, 1]) < 0.02


def test_cutout_fills_a_box(apply):
    holes = apply([a.Cutout(0.25)], np.full((50, 16, 32, 3), 255, np.uint8), fill=0.5) == 0.5
    high, wide = holes.any((2, 3)).sum(1), holes.any((1, 3)).sum(1)
    assert (high.max(), wide.max()) == (4, 8)
    assert (holes.sum((1, 2, 3)) == 3 * high * wide).all()


@pytest.mark.parametrize(("alpha", "sigma"), [(34, 4), (8, 1.5), (200, 9.5)])
def test_elastic_fields_are_distributed_as_simards(alpha, sigma):
    steps = a.Pipeline([a.Elastic(alpha, sigma)])._steps
    fields = displacements(draw(steps, np.arange(150), 70, 90), 70, 90)
    uniform = np.random.default_rng(0).uniform(-1, 1, fields.shape)
    slow = alpha * ndimage.gaussian_filter(uniform, sigma, axes=(2, 3), mode="wrap")
    assert fields.std() == pytest.approx(slow.std(), rel=0.04)
    for axis in (2, 3):
        assert np.diff(fields, axis=axis).std() == pytest.approx(
            np.diff(slow, axis=axis).std(), rel=0.05
        )
    assert abs(np.corrcoef(fields[:, 0].ravel(), fields[:, 1].ravel())[0, 1]) < 0.06


def test_elastic_moves_pixels_by_its_field(apply):
    ramps = np.stack(
        (*np.meshgrid(*([np.arange(60) / 60] * 2), [0.0])[:2], np.zeros((60, 60, 1))), 2
    )
    moved = apply([a.Elastic(34, 4)], np.stack([ramps[..., 0]] * 40)) - ramps[..., 0]
    assert 60 * moved[:, 10:-10, 10:-10, :2].std() == pytest.approx(1.38, rel=0.06)


TRANSFORMS = [
    a.HorizontalFlip(),
    a.VerticalFlip(),
    a.QuarterTurn(),
    a.RandomCrop((7, 9), 3),
    a.RandomResizedCrop((8, 5)),
    a.Resize((12, 3)),
    a.Zoom(0.7),
    a.Shift(0.9),
    a.Rotate(180, p=0.5),
    a.Shear(30, 20),
    a.Elastic(10, 2, p=0.5),
    a.ColorJitter(0.3, 0.3, 0.3, 0.2),
    a.Grayscale(0.5),
    a.Noise(0.1, p=0.5),
    a.Cutout(0.4),
    a.Normalize([0.2, 0.4, 0.6], [1, 0.9, 0.8]),
]


@pytest.mark.parametrize("layout", ["last", "first", "floats"])
@pytest.mark.parametrize("border", ["fill", "reflect"])
@given(
    st.lists(st.sampled_from(TRANSFORMS), max_size=5, unique_by=type),
    st.tuples(st.just(4), st.integers(1, 70), st.integers(1, 70), st.sampled_from([1, 3])),
)
def test_the_kernels_agree_on_any_pipeline(layout, border, transforms, shape):
    images = noise(*shape) / 255 if layout == "floats" else noise(*shape)
    if layout == "first":
        images = torch.tensor(images).permute(0, 3, 1, 2).contiguous()
    pipeline = a.Pipeline(transforms, seed=1, border=border, fill=0.3)
    fast = pipeline(images, key=(0, 0))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pipeline_module, "paint", with_torch)
        # Bytes are rounded twice while they are anti-aliased.
        close(fast, pipeline(images, key=(0, 0)), 5e-4 if layout == "floats" else 0.012)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_gives_what_the_cpu_does():
    images = torch.tensor(noise(16, 3, 40, 50))
    pipeline = a.Pipeline(TRANSFORMS, seed=1)
    close(pipeline(images.cuda(), key=(0, 0)).cpu(), pipeline(images, key=(0, 0)), 0.012)
