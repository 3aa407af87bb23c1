"""What some ops mean, in real numbers. Each function takes the op's options and then its operands."""

from collections.abc import Callable
from typing import Any

import numpy as np

Array = np.ndarray


def tensorflow() -> Any:
    import tensorflow

    return tensorflow


def local_response_normalization(options: Any, x: Array) -> Array:
    channels = np.arange(x.shape[-1])
    window = np.abs(channels[:, None] - channels) <= options.radius
    sums = np.square(x.astype(float)) @ window
    return np.asarray(x / (options.bias + options.alpha * sums) ** options.beta)


def soft_non_max_suppression(_: Any, *operands: Array) -> list[Array]:
    names = "boxes scores max_output_size iou_threshold score_threshold soft_nms_sigma"
    results = tensorflow().raw_ops.NonMaxSuppressionV5(
        **dict(zip(names.split(), operands)), pad_to_max_output_size=True
    )
    return [result.numpy() for result in results]


def random_uniform(options: Any, shape: Array) -> Array:
    values = tensorflow().raw_ops.RandomUniform(
        shape=shape, dtype="float32", seed=options.seed, seed2=options.seed2
    )
    return np.asarray(values)


def skip_gram_of_one_word(options: Any, sentence: Array) -> Array:
    """All the n-grams of one word are that word."""
    (word,) = sentence.item().split()
    return np.array([word] if options.includeAllNgrams else [], object)


def bidirectional_rnn(options: Any, x: Array, *operands: Array) -> list[Array]:
    """With no activation, and time-major."""
    auxiliary, *auxiliary_weights = operands[8:]
    outputs = []
    for direction, order in enumerate([1, -1]):
        weights, recurrent, bias, state = operands[4 * direction : 4 * direction + 4]
        states = []
        for drive in (x @ weights.T + auxiliary @ auxiliary_weights[direction].T)[
            ::order
        ]:
            state = drive + state @ recurrent.T + bias
            states.append(state)
        outputs.append(np.stack(states[::order]))
    return outputs


def lstm_first_step(x: Array, operands: tuple[Array, ...]) -> Array:
    """The states are zero, which leaves three gates. There is no projection."""
    into, forget, cell, out = (
        None if weights is None else x @ weights.T + bias
        for weights, bias in zip(operands[:4], operands[11:15])
    )
    assert cell is not None and out is not None and forget is not None
    state = np.tanh(cell) / (1 + np.exp(forget if into is None else -into))
    peephole = 0 if operands[10] is None else operands[10] * state
    return np.asarray(np.tanh(state) / (1 + np.exp(-out - peephole)))


def merged_lstm_of_one_step(_: Any, x: Array, *operands: Array) -> Array:
    halves = [lstm_first_step(x, half) for half in (operands[:17], operands[17:34])]
    return np.concatenate(halves, -1)


def softmax(options: Any, x: Array) -> Array:
    powers = np.exp(options.beta * x)
    return np.asarray(powers / powers.sum(-1, keepdims=True))


def batch_matmul(options: Any, x: Array, y: Array) -> Array:
    return np.asarray((x.mT if options.adjX else x) @ (y.mT if options.adjY else y))


DEFINITIONS: dict[str, Callable[..., Any]] = {
    "ADD": lambda _, x, y: x + y,
    "BATCH_MATMUL": batch_matmul,
    "BIDIRECTIONAL_SEQUENCE_LSTM": merged_lstm_of_one_step,
    "BIDIRECTIONAL_SEQUENCE_RNN": bidirectional_rnn,
    "EQUAL": lambda _, x, y: x == y,
    "FULLY_CONNECTED": lambda _, x, weights, bias: x @ weights.T + bias,
    "HARD_SWISH": lambda _, x: x * (np.clip(x + 3, 0, 6) / 6),
    "LOCAL_RESPONSE_NORMALIZATION": local_response_normalization,
    "MAXIMUM": lambda _, x, y: np.maximum(x, y),
    "MEAN": lambda _, x, axes: x.mean(tuple(axes)),
    "NON_MAX_SUPPRESSION_V5": soft_non_max_suppression,
    "QUANTIZE": lambda _, x: x.astype(float),
    "RANDOM_UNIFORM": random_uniform,
    "REDUCE_MAX": lambda _, x, axes: x.max(tuple(axes), initial=-np.inf),
    "REVERSE_V2": lambda _, x, axes: np.flip(x, tuple(axes)),
    "SKIP_GRAM": skip_gram_of_one_word,
    "SOFTMAX": softmax,
}
