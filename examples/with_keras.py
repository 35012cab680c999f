"""Stop a Keras 3 run, restore its best weights and print the diagnosis."""

import os

os.environ.setdefault("KERAS_BACKEND", "torch")

import keras
from sklearn.datasets import load_digits

from fitgap.integrations.keras import StopAndDiagnose

keras.utils.set_random_seed(0)
pixels, labels = load_digits(return_X_y=True)
x, y = pixels / 16, labels
val = x[1200:], y[1200:]

model = keras.Sequential([keras.layers.Dense(256, "relu"), keras.layers.Dense(10, "softmax")])
model.compile(keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy", metrics=["accuracy"])
stop = StopAndDiagnose(patience=15)
model.fit(x[:300], y[:300], 100, epochs=200, validation_data=val, callbacks=[stop], verbose=0)
