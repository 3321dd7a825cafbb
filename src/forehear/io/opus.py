"""Sound compressed for a web page, as Opus in a WebM file."""

import io

import av
import numpy as np

from forehear.core.sound import SoundSource

_BITS_IN_ALL = 64e6  # so a longer sound is compressed harder
_LEAST_BIT_RATE, _BIT_RATE_PER_CHANNEL = 20_000, 96_000
_LONG_S = 600


def compressed(sound: SoundSource, *, duration_s: float, gain: float = 1) -> bytes:
    """Compress a sound, always to the same bytes. More than two channels are mixed into one."""
    layout, channels = ("stereo", 2) if sound.channels == 2 else ("mono", 1)
    bit_rate = np.clip(_BITS_IN_ALL / duration_s, _LEAST_BIT_RATE, _BIT_RATE_PER_CHANNEL * channels)
    options = {"b": f"{bit_rate:.0f}", "compression_level": "2" if duration_s > _LONG_S else "10"}
    rate_hz, file = 24_000 if sound.rate_hz <= 24_000 else 48_000, io.BytesIO()
    with av.open(file, "w", format="webm", options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream("libopus", rate_hz, options=options, layout=layout)
        length = 0
        for block in filter(len, sound.blocks()):
            samples = gain * (block if channels == 2 else block.mean(axis=1))
            packed = samples.astype(np.float32, order="C").reshape(1, -1)
            frame = av.AudioFrame.from_ndarray(packed, format="flt", layout=layout)
            frame.rate, frame.pts = sound.rate_hz, length
            container.mux(stream.encode(frame))
            length += len(block)
        container.mux(stream.encode(None))
    return file.getvalue()
