"""Table pieces that ops share: element types, kinds of quantization and shapes."""

from ..table import F32, I8, I16, I32, I64, U8, Table, grid, row, rows

FLOAT = row(dtype=F32)
INTEGERS = grid(dtype=[I32, I64])
# The converter has no unquantized uint8 form of PAD, SPACE_TO_BATCH_ND or SPACE_TO_DEPTH.
BYTES = row(dtype=U8)
DYNAMIC = FLOAT * row(dynamic_batch=True)
FED = FLOAT * row(constant_arguments=False)

# Quantized inside, with float32 inputs and outputs.
INT8_INSIDE = FLOAT * row(fully_quantize=True)
INT16_INSIDE = INT8_INSIDE * row(quant_16x8=True)

# Quantized throughout. uint8 outputs are compared raw, with no slack near 0,
# so that form suits only the ops that move values without rounding them.
INT8_PORTS = INT8_INSIDE * row(inference_type=I8)
INT16_PORTS = INT16_INSIDE * row(inference_type=I16)
UINT8_PORTS = INT8_INSIDE * row(inference_type=U8)

INT8 = INT8_INSIDE + INT8_PORTS
QUANTIZED = INT8 + INT16_PORTS

# Odd sizes leave a tail after every vector width.
ODD_SHAPES = grid(input_shape=[[67], [2, 3, 5, 7]])
SHAPES = ODD_SHAPES + grid(input_shape=[[], [1], [4, 16], [3, 1, 5], [2, 1, 3, 2, 3]])

_PAIR = "input_shape_1 input_shape_2"
FEW_PAIRS = rows(_PAIR, ([3, 23], [3, 23]), ([2, 3, 1, 5], [4, 5]))
PAIRS = FEW_PAIRS + rows(_PAIR, ([], []), ([2, 3, 7], []), ([5, 1], [1, 7]))
MANY_PAIRS = PAIRS + rows(_PAIR, ([], [19]), ([1, 3, 4, 9], [9]))
PAIR_5D = rows(_PAIR, ([2, 1, 3, 1, 2], [3, 1, 4, 2]))
DYNAMIC_PAIR = DYNAMIC * rows(_PAIR, ([3, 2, 5], [3, 1, 5]))


def moves(table: Table, more_forms: Table) -> Table:
    """Every row as float32, int32 and int8; the first row in the rarer forms too."""
    common = FLOAT + row(dtype=I32) + INT8_PORTS
    rare = row(dtype=I64) + INT8_INSIDE + UINT8_PORTS + more_forms
    return common * table + rare * Table(list(table)[:1])
