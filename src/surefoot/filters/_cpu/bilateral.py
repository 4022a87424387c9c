"""The bilateral filter. A lane owns a pixel, so the channels are first parted into planes."""

from surefoot.filters._cpu import lanes, rows
from surefoot.filters._cpu.lanes import Pointer
from surefoot.filters._cpu.rows import Job
from surefoot.filters._cpu.stencils import Taps
from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray


@jit.helper
def _mean(taps: Taps, sharpness: float, centre: Pointer, channels: int, plane: int, sums: Pointer) -> None:
    """Averages the differences from the centre, which keeps the accuracy of an image with a large offset."""
    offsets, weights, width = lanes.start_of(taps.offsets), lanes.start_of(taps.weights), lanes.width(centre)
    zero = total = first_sum = lanes.splat(centre, 0)
    for channel in range(1, channels):
        lanes.store(lanes.ahead(sums, channel * width), zero)
    for tap in range(len(taps.offsets)):
        other = lanes.ahead(centre, offsets[tap])
        first_change = lanes.load(other) - lanes.load(centre)
        distance = lanes.absolute(first_change)
        for channel in range(1, channels):
            change = lanes.load(lanes.ahead(other, channel * plane)) - lanes.load(lanes.ahead(centre, channel * plane))
            distance = distance + lanes.absolute(change)
        distance = distance * sharpness
        weight = lanes.exp2(lanes.multiply_add(zero - distance, distance, weights[tap]))
        total = total + weight
        first_sum = lanes.multiply_add(weight, first_change, first_sum)
        for channel in range(1, channels):
            change = lanes.load(lanes.ahead(other, channel * plane)) - lanes.load(lanes.ahead(centre, channel * plane))
            place = lanes.ahead(sums, channel * width)
            lanes.store(place, lanes.multiply_add(weight, change, lanes.load(place)))
    lanes.store(sums, first_sum)
    for channel in range(channels):
        place = lanes.ahead(sums, channel * width)
        lanes.store(place, lanes.load(lanes.ahead(centre, channel * plane)) + lanes.load(place) / total)


@jit.kernel
def bilateral(
    job: Job,
    scratch: HostArray,
    first: int,
    stop: int,
    starts: HostArray,  # of the window, the line, a vector's sums, and the planes
    taps: Taps,  # offsets from the centre, and the weights' logarithms to base 2
    centre: int,  # in the window
    sharpness: float,  # the weight of a distance d is 2 ** -(sharpness * d) ** 2
) -> None:
    window, channels = lanes.start_of(scratch), job.channels
    line, sums = lanes.ahead(window, starts[1]), lanes.ahead(window, starts[2])
    planes, width = lanes.ahead(window, starts[3] if channels > 1 else 0), lanes.width(window)
    for number in range(first, stop):
        image, start, shape = rows.locate(job, number)
        pitch = rows.read_padded(job, image, start, shape, window)
        plane, row = pitch[0] // channels, pitch[1] // channels
        for channel in range(channels if channels > 1 else 0):
            for pixel in range(plane):
                planes[channel * plane + pixel] = window[pixel * channels + channel]
        for y in range(shape[1]):
            for x in range(0, shape[2], width):
                _mean(taps, sharpness, lanes.ahead(planes, centre + y * row + x), channels, plane, sums)
                for channel in range(channels):
                    for lane in range(min(width, shape[2] - x)):
                        line[(x + lane) * channels + channel] = sums[channel * width + lane]
            rows.write_row(job, image, start[0], start[1] + y, start[2], shape[2], line)
