"""Images as addresses that a page can show without a file."""

import base64
import io

import torch
from PIL import Image
from torch import Tensor


def address(image: Tensor) -> str:
    """Of (channels, height, width) in [0, 1]. Digits are dark on white, and lose nothing."""
    is_digit = len(image) == 1
    pixels = (1 - image[0] if is_digit else image.permute(1, 2, 0)).clamp(0, 1)
    picture = Image.fromarray((255 * pixels).round().to(torch.uint8).numpy())
    picture.save(file := io.BytesIO(), "WEBP", lossless=is_digit, quality=70)
    return f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"
