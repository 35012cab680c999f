"""Turn a user's images into training images, folds and test images. Start at `preparing.py`."""
