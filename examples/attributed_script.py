"""A training script that knows nothing of fitgap, nor of PyTorch. To see what its options buy:

fitgap attribute --factor decay=0,0.3 --factor noise=0,0.3 -- \\
    python examples/attributed_script.py --decay {decay} --noise {noise} --seed {seed}
"""

import argparse

import numpy as np

parser = argparse.ArgumentParser()
parser.add_argument("--decay", type=float, default=0)
parser.add_argument("--noise", type=float, default=0, help="added to the training inputs")
parser.add_argument("--seed", type=int, default=0)
options = parser.parse_args()

rng = np.random.default_rng(options.seed)
data = np.random.default_rng(0)
x = data.normal(size=(1060, 50))
y = x @ np.full(50, 0.2) + data.normal(size=1060)
weights = rng.normal(0, 0.1, 50)
for epoch in range(1, 501):
    seen = x[:60] + options.noise * rng.normal(size=(60, 50))
    weights -= 0.1 * (seen.T @ (seen @ weights - y[:60]) / 60 + options.decay * weights)
    if epoch % 100 == 0:
        train, val = (np.mean(part**2) for part in np.split(x @ weights - y, [60]))
        print(f"epoch {epoch}  train loss {train:.4f}  val loss {val:.4f}")
