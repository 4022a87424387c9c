"""The pass over a picture's pixels."""

import math
from typing import Any, NamedTuple

import numpy as np

from surefoot.primitives import spans
from surefoot.runtime import boxes, pieces
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Call
from surefoot.runtime.pieces import LARGEST_PIECE, Pass, Piece
from surefoot.runtime.sizes import MiB
from surefoot.voxels.rays import cameras, jobs, lighting
from surefoot.voxels.rays.cameras import Camera
from surefoot.voxels.rays.jobs import Aim, Record, Seek
from surefoot.voxels.rays.looks import Look
from surefoot.voxels.rays.scenes import Scene
from surefoot.voxels.rays.tracing import Tracer, as_floats

LIFTS = {Seek.SURFACE: 0.9, Seek.BLOCKS: 0.01}  # voxels. A smooth normal needs room over the facets of its surface.
SEAM_PIXELS = 4, 12  # Blocks of these sides begin to show their seams, and show them in full.
OVERLAPPED_PIXELS = 2**20  # A smaller picture is downloaded sooner than a second piece is started.
CPU_PIECE = 2 * MiB  # for each thread: what the rays found is still in its cache when it is painted


class Shot(NamedTuple):
    camera: Camera
    size: tuple[int, int]
    samples: int
    light: HostArray  # towards it, of unit length
    shadows: bool
    background: Any  # red, green, blue and alpha
    backdrop: Array  # an image in its place, or None
    limits: Array  # that image's depths, or None


def draw(call: Call, look: Look, shot: Shot, pixels: Array, depths: Array) -> None:
    scene, solid, count = look.scene, look.scene.seek in LIFTS, math.prod(shot.size)
    tracer, canvas = Tracer(call, scene, count * shot.samples), _canvas(shot, pixels.shape[2])
    _aim(scene, shot)
    light = None
    if scene.seek == Seek.FOG and shot.shadows:
        light = lighting.lit(call, tracer, look, shot.camera, shot.size)
    found = {"distances": ((), np.float64), "colors": ((3,), np.float32), "passing": ((), np.float32)}
    found |= {"normals": ((3,), np.float32)} if solid else {}
    shadows = solid and shot.shadows
    ray_bytes = shadows + sum(math.prod(row) * np.dtype(dtype).itemsize for row, dtype in found.values())
    images = [image for image in (pixels, depths, shot.backdrop) if image is not None]
    pixel_bytes = sum(image.nbytes for image in images) // count + 12 * (shot.limits is not None)
    tables = sum(array.nbytes for array in (look.table, light) if array is not None and not spans.is_local(call, array))

    def needs(box: Box) -> int:
        rays = boxes.volume(box) * shot.samples
        return boxes.volume(box) * pixel_bytes + rays * ray_bytes + tables + tracer.needs(rays)

    def compute(box: Box, state: None) -> Piece:
        job, (rows, columns), rays = jobs.copied(scene.job), boxes.shape_of(box), boxes.volume(box) * shot.samples
        table, lattice = (None if array is None else call.read(array) for array in (look.table, light))
        limits = None if shot.limits is None else as_floats(call, call.read(shot.limits[box]), (np.float32, np.float64))
        held = {name: call.empty((rays, *row), dtype) for name, (row, dtype) in found.items()}
        shaded = call.empty((rays,), np.uint8) if shadows else None  # Later, it might split the block of a window.
        source = jobs.filled(job["source"], top=box[0].start, left=box[1].start, rows=rows, columns=columns)
        jobs.point(jobs.filled(source, doubles=limits is not None and limits.itemsize == 8), limits=limits)
        jobs.point(job["look"], table=table, light=lattice)
        jobs.point(job["found"], **held)
        tracer.trace(job, rays)

        if shadows:
            second = jobs.filled(jobs.copied(job), found=jobs.record(jobs.FOUND))
            jobs.point(jobs.filled(second["source"], aim=Aim.SHADOW), directions=held["normals"], limits=None)
            jobs.point(second["source"], origins=held["distances"])
            jobs.point(second["found"], flags=shaded)
            tracer.trace(second, rays)
            jobs.point(job["found"], flags=shaded)

        backdrop = None if shot.backdrop is None else call.read(shot.backdrop[box])
        places = [(None, []) if image is None else spans.destination(call, image[box]) for image in (pixels, depths)]
        jobs.point(canvas, pixels=places[0][0], depths=places[1][0], backdrop=backdrop)
        tracer.kernels.paint(call, job, canvas, rows * columns)
        return Piece([write for _, writes in places for write in writes])

    steps, largest = scene.steps * shot.samples, call.if_cpu(CPU_PIECE * call.threads) or LARGEST_PIECE
    work = Pass("rendering", pixels.shape[:2], needs, compute, steps, largest=largest)
    if tracer.whole and not spans.is_local(call, pixels):  # Bands of rows download as they are, each during the next.
        work = work._replace(axis_to_cut=lambda box: int(boxes.shape_of(box)[0] == 1))
        work = work._replace(too_large=lambda box: boxes.volume(box) == count >= OVERLAPPED_PIXELS)
    pieces.run(call, work)


def _aim(scene: Scene, shot: Shot) -> None:
    camera, (width, height), transform = shot.camera, shot.size, scene.grid.transform
    (right, up, forward), pixel, source = camera.axes, camera.pixel(shot.size), scene.job["source"]
    jobs.filled(source, aim=Aim.CAMERA, position=camera.position - transform.origin, perspective=camera.span is None)
    jobs.filled(source, right=pixel * right, down=-pixel * up, forward=forward, centre_x=width / 2, centre_y=height / 2)
    jobs.filled(source, samples=shot.samples, light=shot.light, lift=LIFTS.get(scene.seek, 0))
    if scene.seek == Seek.BLOCKS:
        side = transform.voxel_size.min() / (pixel * (1 if camera.span else math.dist(camera.position, camera.target)))
        scene.job["look"]["seams"] = np.interp(side, SEAM_PIXELS, (0, 1))


def _canvas(shot: Shot, channels: int) -> Record:
    eye = cameras.unit(np.subtract(shot.camera.position, shot.camera.target))
    halfway = (eye + shot.light) / max(math.hypot(*eye + shot.light), 1e-9)
    lights = {"light": shot.light, "sky": shot.camera.up, "eye": eye, "halfway": halfway}
    return jobs.record(jobs.CANVAS, background=shot.background, channels=channels, **lights)
