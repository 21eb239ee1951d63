"""The motion CSV: one row for every frame."""

from vidshake.motion.camera import Motion


def write(motion: Motion) -> str:
    columns = (motion.time, motion.trauma, motion.dx, motion.dy, motion.roll, motion.zoom)
    rows = zip(*(column.tolist() for column in columns), strict=True)
    lines = (f"{frame},{','.join(f'{v:z.6f}' for v in row)}\n" for frame, row in enumerate(rows))
    return "frame,time,trauma,dx,dy,roll,zoom\n" + "".join(lines)
