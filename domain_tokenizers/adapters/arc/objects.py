"""ViTARC's object ids, which it gets from OpenCV's outer contours.

For each colour but the most frequent one, take the 8-connected components that no component of the same colour
encloses. From the last to the first in raster order, each writes the next id over its whole bounding box.
"""

import numpy as np

from ...engine import Array
from ...engine.runtime import kernel
from .grids import COLOURS

WORK_PER_CELL = 40


def object_ids(cells: Array) -> Array:
    ids = np.zeros(cells.shape, np.int64)
    kernel(_label_objects, cells.size * WORK_PER_CELL)(cells, ids)
    return ids


def _label_objects(cells: Array, ids: Array) -> None:
    height, width = cells.shape
    # Two rings around the grid: the inner one is where the flood starts, and the outer one stops it.
    stride = width + 4
    unseen, seen, outside = 0, 1, 2
    framed = np.full((height + 4) * stride, COLOURS, np.uint8)
    fresh = np.full(len(framed), seen, np.uint8)
    counts = np.zeros(COLOURS, np.int64)
    for y in range(-1, height + 1):
        for x in range(-1, width + 1):
            fresh[(y + 2) * stride + x + 2] = unseen
            if 0 <= y < height and 0 <= x < width:
                framed[(y + 2) * stride + x + 2] = cells[y, x]
                counts[cells[y, x]] += 1
    counts[counts.argmax()] = 0

    steps = (-1, 1, -stride, stride, -stride - 1, -stride + 1, stride - 1, stride + 1)
    stack, boxes = np.empty(len(framed), np.int64), np.empty((cells.size, 4), np.int64)
    last_id = 0
    for colour in range(COLOURS):
        if not counts[colour]:
            continue
        marks, found = fresh.copy(), 0
        # The first seed is on the ring, and floods all other colours in 4 directions. Later ones flood a component.
        for seed in range(stride + 1, len(framed)):
            is_ring = seed == stride + 1
            if not is_ring and (framed[seed] != colour or marks[seed] != unseen):
                continue
            mark = outside if is_ring else seen
            marks[seed], stack[0], depth = mark, seed, 1
            top, bottom, left, right = seed // stride, 0, stride, 0
            while depth:
                depth -= 1
                at = stack[depth]
                if not is_ring:
                    bottom, left, right = max(bottom, at // stride), min(left, at % stride), max(right, at % stride)
                for direction in range(4 if is_ring else 8):
                    neighbour = at + steps[direction]
                    if marks[neighbour] == unseen and (framed[neighbour] == colour) != is_ring:
                        marks[neighbour], stack[depth] = mark, neighbour
                        depth += 1
            # What lies above a component's first cell is what surrounds the component.
            if not is_ring and marks[seed - stride] == outside:
                boxes[found] = top - 2, bottom - 1, left - 2, right - 1
                found += 1
        for box in range(found - 1, -1, -1):
            last_id += 1
            for y in range(boxes[box, 0], boxes[box, 1]):
                for x in range(boxes[box, 2], boxes[box, 3]):
                    ids[y, x] = last_id
