"""Training a buoy's network on absolute error, with AdamW, from a fixed seed.

The settings were chosen by holding out whole development years of the Waimea and Kaneohe buoys.
"""

import numpy as np

from surfcast.programs.features import Features
from surfcast.programs.formulas import mean_direction_deg
from surfcast.programs.inputs import Array, Rows
from surfcast.programs.known import known_mean
from surfcast.programs.network import WEIGHTS, Network, as_targets, layers, standardised

_HIDDEN = 64
_BATCH = 256
_STEPS = 800
_WARM_UP_STEPS = 50
_LEARNING_RATE = 4e-3
# A year holds only some dozens of swells, however many rows it has, so the decay is heavy.
_WEIGHT_DECAY = 3.0
# Within this many standard deviations of the truth, the loss is rounded off.
_SMOOTH_WITHIN = 0.1


def _scales(features: Features, sea: Rows) -> tuple[Network, Array]:
    """How inputs and outputs are standardised, and the standardised outputs."""
    sample = features.values[::7].T.astype(np.float64)
    centre = np.nan_to_num(known_mean(sample))
    spread = np.sqrt(np.nan_to_num(known_mean((sample - centre[:, None]) ** 2)))
    usual_dir_deg = mean_direction_deg(sea["dir_deg"][::7])
    targets = as_targets(sea, usual_dir_deg)
    output_centre = np.nan_to_num(known_mean(targets.T))
    output_spread = np.sqrt(known_mean((targets - output_centre).T ** 2)) + 1e-6
    return {
        "input_centre": centre.astype(np.float32),
        # An input that never varied in training must not sway a run in which it does.
        "input_gain": np.divide(1, spread, np.zeros_like(spread), where=spread > 1e-4).astype("f4"),
        "usual_dir_deg": usual_dir_deg,
        "output_centre": output_centre,
        "output_spread": output_spread,
        # Height may run well past anything seen. Period and direction may not.
        "lowest": np.nanmin(targets, axis=0) - [3, 0, 0],
        "highest": np.nanmax(targets, axis=0) + [0.5, 0, 0],  # noqa: RUF005 (an array)
    }, ((targets - output_centre) / output_spread).astype(np.float32)


def _first_weights(inputs: int, outputs: int, rng: np.random.Generator) -> Network:
    weights: Network = {"direct": np.zeros((inputs, outputs), np.float32)}
    shapes = {"first": (inputs, _HIDDEN), "second": (_HIDDEN, _HIDDEN), "last": (_HIDDEN, outputs)}
    for name, shape in shapes.items():
        weights[name] = rng.standard_normal(shape, np.float32) * shape[0] ** -0.5
        weights[f"{name}_bias"] = np.zeros(shape[1], np.float32)
    return weights


def gradients(weights: Network, inputs: Array, targets: Array) -> Network:
    """Of the mean absolute error. A target that is NaN adds nothing."""
    first, second, output = layers(weights, inputs)
    at_output = ((output - targets) / _SMOOTH_WITHIN).clip(-1, 1) / len(inputs)
    at_output[np.isnan(targets)] = 0
    at_second = at_output @ weights["last"].T * (second > 0)
    at_first = at_second @ weights["second"].T * (first > 0)
    return {
        "first": inputs.T @ at_first,
        "first_bias": at_first.sum(axis=0),
        "second": first.T @ at_second,
        "second_bias": at_second.sum(axis=0),
        "last": second.T @ at_output,
        "last_bias": at_output.sum(axis=0),
        "direct": inputs.T @ at_output,
    }


def train(features: Features, sea: Rows) -> Network:
    scales, targets = _scales(features, sea)
    inputs = standardised(scales, features)
    rng = np.random.default_rng(0)
    weights = _first_weights(inputs.shape[1], targets.shape[1], rng)
    means, squares = ({it: np.zeros_like(weights[it]) for it in WEIGHTS} for _ in range(2))
    for step in range(1, _STEPS + 1):
        batch = rng.integers(0, len(inputs), _BATCH)
        rate = _LEARNING_RATE * min(step / _WARM_UP_STEPS, 1) * (1 - step / _STEPS)
        for name, gradient in gradients(weights, inputs[batch], targets[batch]).items():
            means[name] += 0.1 * (gradient - means[name])
            squares[name] += 0.01 * (gradient**2 - squares[name])
            if gradient.ndim > 1:
                weights[name] *= 1 - rate * _WEIGHT_DECAY
            weights[name] -= rate * means[name] / (np.sqrt(squares[name] / (1 - 0.99**step)) + 1e-8)
    return scales | weights
