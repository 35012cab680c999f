"""Image files and folders to arrays of pixels. No torch, and no idea of training."""
