"""The fast path of the text reader: lines of one unspaced word and plain decimal numbers."""

import numpy as np
from numpy.typing import NDArray

from polyseme_server.compute.jit import kernel

_TAB, _NEWLINE, _RETURN, _SPACE = b"\t\n\r "
_PLUS, _MINUS, _POINT, _ZERO, _NINE, _LOWER_E, _UPPER_E = b"+-.09eE"
_LARGEST_EXPONENT = 80
_POWERS = np.array([float(f"1e{e}") for e in range(-_LARGEST_EXPONENT, _LARGEST_EXPONENT + 1)])
_LARGEST_VALUE = 3.4e38
_SLACK = 1e-15  # Bounds the relative error of mantissa * power: a few units in the last place.


@kernel
def parse_lines(
    data: NDArray[np.uint8],
    start: int,
    line: int,
    rows: NDArray[np.float32],
    spans: NDArray[np.int64],
) -> tuple[int, int, int]:
    """Fill `rows` (n, d) from `data[start:]`, which must end with a newline.

    `spans` (n, 3) gets each row's word start, word end and line number. Parsing stops when `rows`
    is full, or before a line that needs a closer look. Returns (rows filled, position, line).
    Values equal `float32(float(text))`: one too near a rounding boundary also stops the parse.
    """
    filled = 0
    while start < len(data) and filled < len(rows):
        at = start
        while data[at] == _SPACE or data[at] == _TAB or data[at] == _RETURN:
            at += 1
        if data[at] == _NEWLINE:
            start, line = at + 1, line + 1
            continue
        at = start
        while data[at] != _SPACE and data[at] != _TAB and data[at] != _NEWLINE:
            at += 1
        if at == start:
            break
        spans[filled, 0], spans[filled, 1], spans[filled, 2] = start, at, line

        for column in range(rows.shape[1]):
            if data[at] != _SPACE and data[at] != _TAB:
                return filled, start, line
            while data[at] == _SPACE or data[at] == _TAB:
                at += 1
            negative = data[at] == _MINUS
            at += negative
            mantissa, exponent, digits, after_point = 0, 0, 0, 0
            while True:
                if _ZERO <= data[at] <= _NINE:
                    digits += 1
                    if mantissa < 10**17:
                        mantissa = 10 * mantissa + (data[at] - _ZERO)
                        exponent -= after_point
                    else:
                        exponent += 1 - after_point
                elif data[at] == _POINT and not after_point:
                    after_point = 1
                else:
                    break
                at += 1
            if data[at] == _LOWER_E or data[at] == _UPPER_E:
                sign = -1 if data[at + 1] == _MINUS else 1
                at += 2 if data[at + 1] == _MINUS or data[at + 1] == _PLUS else 1
                first, written = at, 0
                while _ZERO <= data[at] <= _NINE and written < 1000:
                    written = 10 * written + (data[at] - _ZERO)
                    at += 1
                if at == first:
                    return filled, start, line
                exponent += sign * written
            if digits == 0 or abs(exponent) > _LARGEST_EXPONENT:
                return filled, start, line
            size = mantissa * _POWERS[exponent + _LARGEST_EXPONENT]
            value = np.float32(size * (1 - _SLACK))
            if size > _LARGEST_VALUE or value != np.float32(size * (1 + _SLACK)):
                return filled, start, line
            rows[filled, column] = -value if negative else value

        while data[at] == _SPACE or data[at] == _TAB or data[at] == _RETURN:
            at += 1
        if data[at] != _NEWLINE:
            break
        filled, start, line = filled + 1, at + 1, line + 1
    return filled, start, line
