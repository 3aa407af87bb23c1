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


def depthwise_conv(options: Any, x: Array, weights: Array, bias: Array) -> Array:
    filters = weights.reshape(*weights.shape[1:3], x.shape[-1], -1)
    strides = [1, options.strideH, options.strideW, 1]
    padding = ["SAME", "VALID"][options.padding]
    return np.asarray(
        tensorflow().nn.depthwise_conv2d(x, filters, strides, padding) + bias
    )


def random_uniform(options: Any, shape: Array) -> Array:
    values = tensorflow().raw_ops.RandomUniform(
        shape=shape, dtype="float32", seed=options.seed, seed2=options.seed2
    )
    return np.asarray(values)


def single_words(options: Any, sentence: Array) -> Array:
    """SKIP_GRAM, where the sentence or each n-gram has one word."""
    words = sentence.item().split()
    assert len(words) == 1 or options.ngramSize == 1
    is_wanted = options.includeAllNgrams or options.ngramSize == 1
    return np.array(words if is_wanted else [], object)


def activate(options: Any, x: Array) -> Array:
    none, relu, tanh = 0, 1, 4
    results = {none: x, relu: np.maximum(x, 0), tanh: np.tanh(x)}
    return np.asarray(results[options.fusedActivationFunction])


def both_ways(
    options: Any, x: Array, sequence: Callable[[int, Array], Array]
) -> list[Array]:
    """`sequence` computes one direction, from the numbers of its steps, and gives a time-major result."""
    time = 0 if options.timeMajor else 1
    steps = np.arange(x.shape[time])
    halves = [sequence(0, steps), sequence(1, steps[::-1])[::-1]]
    halves = [half.swapaxes(0, time) for half in halves]
    return [np.concatenate(halves, -1)] if options.mergeOutputs else halves


def bidirectional_rnn(options: Any, x: Array, *operands: Array) -> list[Array]:
    auxiliary, *auxiliary_weights = operands[8:]

    def sequence(direction: int, steps: Array) -> Array:
        weights, recurrent, bias, state = operands[4 * direction : 4 * direction + 4]
        if auxiliary_weights[direction] is None:
            drives = [x, auxiliary][direction] @ weights.T + bias
        else:
            drives = x @ weights.T + auxiliary @ auxiliary_weights[direction].T + bias
        states = []
        for step in steps:
            drive = drives[step] if options.timeMajor else drives[:, step]
            state = activate(options, drive + state @ recurrent.T)
            states.append(state)
        return np.stack(states)

    return both_ways(options, x, sequence)


def lstm_steps(options: Any, xs: Array, operands: tuple[Array, ...]) -> Array:
    """The states start at zero. Nothing is clipped or normalized."""
    projection, projection_bias = operands[15:17]
    peepholes = [operands[8], operands[9], None, operands[10]]
    cell = np.zeros((xs.shape[1], len(operands[1])))
    outputs = [np.zeros((xs.shape[1], operands[5].shape[1]))]

    def drive(gate: int, x: Array) -> Array:
        total = (
            x @ operands[gate].T
            + outputs[-1] @ operands[4 + gate].T
            + operands[11 + gate]
        )
        peephole = peepholes[gate]
        return np.asarray(total if peephole is None else total + peephole * cell)

    def opening(gate: int, x: Array) -> Array:
        return np.asarray(1 / (1 + np.exp(-drive(gate, x))))

    for x in xs:
        forget = opening(1, x)
        into = 1 - forget if operands[0] is None else opening(0, x)
        cell = forget * cell + into * activate(options, drive(2, x))
        output = opening(3, x) * activate(options, cell)
        if projection is not None:
            output = output @ projection.T + (
                0 if projection_bias is None else projection_bias
            )
        outputs.append(output)
    return np.stack(outputs[1:])


def bidirectional_lstm(options: Any, x: Array, *operands: Array) -> list[Array]:
    def sequence(direction: int, steps: Array) -> Array:
        xs = x if options.timeMajor else x.swapaxes(0, 1)
        return lstm_steps(options, xs[steps], operands[17 * direction :])

    return both_ways(options, x, sequence)


def softmax(options: Any, x: Array) -> Array:
    powers = np.exp(options.beta * x)
    return np.asarray(powers / powers.sum(-1, keepdims=True))


def batch_matmul(options: Any, x: Array, y: Array) -> Array:
    return np.asarray((x.mT if options.adjX else x) @ (y.mT if options.adjY else y))


def sequence_lstm(options: Any, x: Array, *operands: Array) -> Array:
    time = 0 if options.timeMajor else 1
    return lstm_steps(options, x.swapaxes(0, time), operands).swapaxes(0, time)


def dilate(_: Any, x: Array, factors: Array, value: Array) -> Array:
    shape = [max((n - 1) * factor + 1, 0) for n, factor in zip(x.shape, factors)]
    result = np.full(shape, value)
    result[tuple(slice(None, None, factor) for factor in factors)] = x
    return result


def stablehlo_pad(options: Any, x: Array, value: Array) -> Array:
    spread = dilate(options, x, options.interiorPadding + 1, value)
    ends = np.stack([options.edgePaddingLow, options.edgePaddingHigh], 1)
    return np.pad(spread, ends, constant_values=value)


def stablehlo_gather(options: Any, x: Array, starts: Array) -> Array:
    """Each start is one number, and the slices take their other axes whole."""
    (axis,) = options.startIndexMap
    return np.moveaxis(np.take(x, starts, axis, mode="clip"), axis, 0)


def reverse_sequence(options: Any, x: Array, lengths: Array) -> Array:
    return np.asarray(
        tensorflow().reverse_sequence(x, lengths, options.seqDim, options.batchDim)
    )


def gather(options: Any, x: Array, indices: Array) -> Array:
    return np.asarray(
        tensorflow().gather(
            x, indices.astype(int), axis=options.axis, batch_dims=options.batchDims
        )
    )


DEFINITIONS: dict[str, Callable[..., Any]] = {
    "ADD": lambda _, x, y: x + y,
    "ATAN2": lambda _, y, x: np.arctan2(y, x),
    "BATCH_MATMUL": batch_matmul,
    "BIDIRECTIONAL_SEQUENCE_LSTM": bidirectional_lstm,
    "BIDIRECTIONAL_SEQUENCE_RNN": bidirectional_rnn,
    "BROADCAST_TO": lambda _, x, shape: np.broadcast_to(x, shape),
    "CAST": lambda _, x: x,
    "CONCATENATION": lambda options, *xs: activate(
        options, np.concat(xs, options.axis)
    ),
    "DEPTHWISE_CONV_2D": depthwise_conv,
    "DILATE": dilate,
    "DIV": lambda _, x, y: x // y,
    "EQUAL": lambda _, x, y: x == y,
    "FLOOR_DIV": lambda _, x, y: x // y,
    "FLOOR_MOD": lambda _, x, y: x % y,
    "FULLY_CONNECTED": lambda _, x, weights, bias: x @ weights.T + bias,
    "GATHER": gather,
    "HARD_SWISH": lambda _, x: x * (np.clip(x + 3, 0, 6) / 6),
    "LESS": lambda _, x, y: x < y,
    "LOCAL_RESPONSE_NORMALIZATION": local_response_normalization,
    "LSTM": lambda options, x, *rest: lstm_steps(options, x[None], rest)[0],
    "MATRIX_DIAG": lambda _, x: x[..., None] * np.eye(x.shape[-1]),
    "MAXIMUM": lambda _, x, y: np.maximum(x, y),
    "MEAN": lambda options, x, axes: x.mean(tuple(axes), keepdims=options.keepDims),
    "MUL": lambda _, x, y: x * y,
    "NON_MAX_SUPPRESSION_V5": soft_non_max_suppression,
    "NOT_EQUAL": lambda _, x, y: x != y,
    "QUANTIZE": lambda _, x: x.astype(float),
    "RANDOM_UNIFORM": random_uniform,
    "REDUCE_MAX": lambda _, x, axes: x.max(tuple(axes), initial=-np.inf),
    "REVERSE_SEQUENCE": reverse_sequence,
    "REVERSE_V2": lambda _, x, axes: np.flip(x, tuple(axes)),
    "RFFT2D": lambda _, x, lengths: np.fft.rfft2(x, lengths),
    "SIGN": lambda _, x: np.sign(x),
    "SKIP_GRAM": single_words,
    "SOFTMAX": softmax,
    "STABLEHLO_GATHER": stablehlo_gather,
    "STABLEHLO_PAD": stablehlo_pad,
    "SUM": lambda options, x, axes: x.sum(tuple(axes.flat), keepdims=options.keepDims),
    "TILE": lambda _, x, copies: np.tile(x, copies.astype(int)),
    "TRANSPOSE": lambda _, x, order: x.transpose(order.astype(int)),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": sequence_lstm,
    "WHERE": lambda _, x: np.argwhere(x),
}
