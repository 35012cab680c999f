"""The same work, written for each library as its documentation recommends."""

import os

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

import albumentations as A
import kornia.augmentation as K
import torch
from torchvision.transforms import InterpolationMode, v2

from fitgap import augment as F

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
SCALE, JITTER = (0.5, 1.0), (0.2, 0.2, 0.2, 0.05)
SMOOTH = {"interpolation": InterpolationMode.BILINEAR}
TO_FLOAT = v2.ToDtype(torch.float32, scale=True)


def case(fitgap, albumentations, torchvision, kornia):
    """Each library's transforms, to end in floats where white is 1 or in normalised ones."""
    if not isinstance(albumentations[-1], A.Normalize):
        albumentations = [*albumentations, A.ToFloat()]
    if TO_FLOAT not in torchvision:
        torchvision = [*torchvision, TO_FLOAT]
    return {
        "fitgap": fitgap,
        "albumentations": A.Compose([*albumentations, A.ToTensorV2()]),
        "torchvision": v2.Compose(torchvision),
        "kornia": torch.nn.Sequential(*kornia),
    }


def full(size):
    square = size, size
    return case(
        [
            F.RandomResizedCrop(size, SCALE),
            F.HorizontalFlip(),
            F.Rotate(15),
            F.ColorJitter(*JITTER),
            F.Normalize(MEAN, STD),
        ],
        [
            A.RandomResizedCrop(square, SCALE),
            A.HorizontalFlip(),
            A.Rotate(15, p=1),
            A.ColorJitter(*JITTER, p=1),
            A.Normalize(MEAN, STD),
        ],
        [
            v2.RandomResizedCrop(size, SCALE),
            v2.RandomHorizontalFlip(),
            v2.RandomRotation(15, **SMOOTH),
            v2.ColorJitter(*JITTER),
            TO_FLOAT,
            v2.Normalize(MEAN, STD),
        ],
        [
            K.RandomResizedCrop(square, SCALE, cropping_mode="resample"),
            K.RandomHorizontalFlip(),
            K.RandomRotation(15, p=1),
            K.ColorJitter(*JITTER),
            K.Normalize(MEAN, STD),
        ],
    )


def elastic(alpha=34.0, sigma=4.0):
    reach = 2 * int(3 * sigma) + 1
    return case(
        [F.Elastic(alpha, sigma)],
        [A.ElasticTransform(alpha, sigma, noise_distribution="uniform", approximate=True, p=1)],
        [v2.ElasticTransform(alpha, sigma)],
        [K.RandomElasticTransform((reach, reach), (sigma, sigma), p=1)],
    )


def singles(height, width, size):
    """Every transform alone, always applied. Those that set a size give `size` by `size`."""
    square, pad, cut = (size, size), size // 8, (0.25, 0.25)
    padding = pad if size == height else 0

    def affine(ours, albumentations, **others):
        others = {"degrees": 0} | others
        return (
            ours,
            A.Affine(**albumentations, p=1),
            v2.RandomAffine(**others, **SMOOTH),
            K.RandomAffine(**others, p=1),
        )

    def jitter(name, albumentations, kornia):
        return F.ColorJitter(**{name: 0.2}), albumentations, v2.ColorJitter(**{name: 0.2}), kornia

    each = {
        "horizontal flip": (
            F.HorizontalFlip(1),
            A.HorizontalFlip(p=1),
            v2.RandomHorizontalFlip(1),
            K.RandomHorizontalFlip(p=1),
        ),
        "vertical flip": (
            F.VerticalFlip(1),
            A.VerticalFlip(p=1),
            v2.RandomVerticalFlip(1),
            K.RandomVerticalFlip(p=1),
        ),
        "crop": (
            F.RandomCrop(size, padding),
            [A.Pad(padding), A.RandomCrop(size, size)] if padding else A.RandomCrop(size, size),
            v2.RandomCrop(size, padding or None),
            K.RandomCrop(square, padding or None),
        ),
        "resized crop": (
            F.RandomResizedCrop(size),
            A.RandomResizedCrop(square),
            v2.RandomResizedCrop(size),
            K.RandomResizedCrop(square),
        ),
        "resize": (
            F.Resize(size - pad),
            # Past 2x, fitgap and torchvision anti-alias; INTER_AREA is how OpenCV does.
            A.Resize(size - pad, size - pad, interpolation=3 if width > 2 * (size - pad) else 1),
            v2.Resize((size - pad, size - pad)),
            K.Resize((size - pad, size - pad), antialias=True),
        ),
        "zoom": affine(F.Zoom(0.2), {"scale": (0.8, 1.2), "keep_ratio": True}, scale=(0.8, 1.2)),
        "shift": affine(F.Shift(0.1), {"translate_percent": (-0.1, 0.1)}, translate=(0.1, 0.1)),
        "rotate": affine(F.Rotate(15), {"rotate": (-15, 15)}, degrees=15),
        "shear": affine(F.Shear(10), {"shear": {"x": (-10, 10), "y": (0, 0)}}, shear=10),
        "brightness": jitter(
            "brightness", A.RandomBrightnessContrast(0.2, 0, p=1), K.RandomBrightness((0.8, 1.2))
        ),
        "contrast": jitter(
            "contrast",
            A.RandomBrightnessContrast(0, 0.2, p=1),
            K.RandomContrast((0.8, 1.2)),
        ),
        "saturation": jitter(
            "saturation", A.ColorJitter(0, 0, 0.2, 0, p=1), K.RandomSaturation((0.8, 1.2))
        ),
        "hue": jitter("hue", A.HueSaturationValue(36, 0, 0, p=1), K.RandomHue((-0.2, 0.2))),
        "greyscale": (
            F.Grayscale(1),
            A.ToGray(p=1),
            v2.RandomGrayscale(1),
            K.RandomGrayscale(p=1),
        ),
        "noise": (
            F.Noise(0.05),
            A.GaussNoise((0.05, 0.05), p=1),
            [TO_FLOAT, v2.GaussianNoise(sigma=0.05)],
            K.RandomGaussianNoise(std=0.05, p=1),
        ),
        "cutout": (
            F.Cutout(0.25),
            A.CoarseDropout((1, 1), cut, cut, p=1),
            v2.RandomErasing(1, (1 / 16, 1 / 16), (1, 1)),
            K.RandomErasing((1 / 16, 1 / 16), (1, 1), p=1),
        ),
        "normalise": (
            F.Normalize(MEAN, STD),
            A.Normalize(MEAN, STD),
            [TO_FLOAT, v2.Normalize(MEAN, STD)],
            K.Normalize(MEAN, STD),
        ),
    }
    return {
        name: case(*(steps if isinstance(steps, list) else [steps] for steps in libraries))
        for name, libraries in each.items()
    }
