"""Arrays of any library as the bytes that the decoder reads. NumPy is not needed."""

from array import array
from typing import Any, TypeAlias

# A NumPy array, a tensor, any other buffer, or a list of rows.
Logits: TypeAlias = Any
# The values row by row, the size of each, and the shape.
Clip: TypeAlias = tuple[bytes, int, tuple[int, int]]

_FLOAT_FORMATS = ("e", "f", "d")


def to_clip(logits: Logits, labels: int) -> Clip:
    """Copy `logits`, which should have a column for each of `labels`."""
    if hasattr(logits, "detach"):
        # A PyTorch tensor may track gradients, lie on a GPU, or hold bfloat16.
        logits = logits.detach().cpu().float()
    if hasattr(logits, "__array__"):
        logits = logits.__array__()
    if isinstance(logits, list | tuple):
        return _from_rows(logits, labels)
    try:
        view = memoryview(logits)
    except TypeError:
        kind = type(logits).__name__
        raise TypeError(f"logits must be an array or a list, not {kind}") from None
    shape = view.shape or ()
    if len(shape) != 2:
        raise ValueError(_wrong_shape(f"have shape {shape}", labels))
    if view.format not in _FLOAT_FORMATS:
        return _from_rows(logits.tolist(), labels)
    return view.tobytes(), view.itemsize, (shape[0], shape[1])


def _from_rows(rows: list[Any] | tuple[Any, ...], labels: int) -> Clip:
    values = array("f")
    try:
        lengths = {len(row) for row in rows}
        for row in rows:
            values.extend(iter(row))
    except TypeError:
        raise ValueError(_wrong_shape("are not rows of numbers", labels)) from None
    if len(lengths) > 1:
        raise ValueError(_wrong_shape(f"have rows of {sorted(lengths)}", labels))
    return values.tobytes(), values.itemsize, (len(rows), max(lengths, default=labels))


def _wrong_shape(fault: str, labels: int) -> str:
    return (
        f"the logits {fault}, and must have shape (frames, {labels}): decode takes "
        "one clip, such as logits[0], and decode_batch takes several"
    )
