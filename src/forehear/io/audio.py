"""Audio files: any format that FFmpeg decodes, read in blocks so that length costs no memory."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
from av.container import InputContainer

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, concerning
from forehear.core.sound import BLOCK_SAMPLES, Sound

from .files import PathLike, written_whole

_CUT_SHORT = "the file is truncated"
# These containers state their length. For the rest, FFmpeg estimates it from the bit rate.
_EXACT_LENGTH = {"aiff", "flac", "matroska", "mov", "wv"}
_CODEC_DELAY_S = 0.1  # by which a whole file may fall short of its stated length
_UNKNOWN_SIZE = 0x7F000000  # a recorder that streams declares this much or more
_LONGEST_OGG_PAGE = 65_307
# PyAV before 19, as on Python 3.11, must be told to accept tags that are not UTF-8.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}


class AudioFile:
    """The first sound track of a file. Like a `Sound`, it has a rate, channels and blocks."""

    def __init__(self, path: PathLike) -> None:
        self._path = Path(path)
        with self._open() as container:
            codec = container.streams.audio[0].codec_context
            self.rate_hz: int = codec.sample_rate
            self.channels: int = codec.channels
            self.stated_duration_s = _stated_duration_s(container)
        with self._path.open("rb") as file:
            if _ends_early(file):
                raise InputError(f"{_CUT_SHORT}: it ends before its header says it does")

    def blocks(self) -> Iterator[Floats]:
        """Consecutive pieces, each (time, channel) with full scale at 1."""
        length = 0
        with self._open() as container:
            for frame in self._decode(container):
                block = frame.to_ndarray().reshape(frame.samples, self.channels)
                length += len(block)
                yield np.asarray(block, dtype=np.float64)
        duration_s = length / self.rate_hz
        if duration_s < (self.stated_duration_s or 0) - _CODEC_DELAY_S:
            raise InputError(
                f"{_CUT_SHORT}: it holds {duration_s:.2f} s of {self.stated_duration_s:.2f} s"
            )

    def _decode(self, container: InputContainer) -> Iterator[av.AudioFrame]:
        doubles = av.AudioResampler("dbl", frame_size=1 + BLOCK_SAMPLES // self.channels)
        for frame in container.decode(audio=0):
            if (frame.rate, frame.layout.nb_channels) != (self.rate_hz, self.channels):
                raise InputError("its sample rate or channel count changes part way through")
            frame.pts = None  # or gaps between time stamps would be filled
            yield from doubles.resample(frame)
        yield from doubles.resample(None)

    @contextmanager
    def _open(self) -> Iterator[InputContainer]:
        # FFmpeg gets an open file and no protocols, so that a playlist cannot make it fetch others.
        options = {"protocol_whitelist": "none"}
        problem = "this is not a sound file that can be read, or it is damaged"
        with self._path.open("rb") as file:
            if not file.peek(1):
                raise InputError("the file is empty")
            try:
                with av.open(file, "r", options=options, **_ANY_TAGS) as container:
                    if not container.streams.audio:
                        raise InputError("the file holds no sound")
                    codec = container.streams.audio[0].codec_context
                    if not (codec and codec.sample_rate and codec.channels):
                        raise InputError(problem)
                    problem = f"{_CUT_SHORT} or damaged: its sound cannot be decoded to the end"
                    yield container
            except av.FFmpegError:
                raise InputError(problem) from None


def read_sound(path: PathLike) -> Sound:
    """A whole audio file, in memory."""
    with concerning(path):
        file = AudioFile(path)
        return Sound(np.concatenate([np.empty((0, file.channels)), *file.blocks()]), file.rate_hz)


def write_sound(sound: Sound, path: PathLike) -> None:
    """Write 24-bit WAV or FLAC, by the extension. A sound that would clip is refused."""
    import soundfile

    with written_whole(path) as scratch:
        if scratch.suffix.lower() not in (".wav", ".flac"):
            raise InputError("sound is written as .wav or .flac")
        if not np.isfinite(peak := np.abs(sound.samples).max(initial=0)):
            raise InputError("a sample of the sound is not a finite number")
        if peak > 1:
            raise InputError(f"the sound would clip; lower it by {20 * np.log10(peak):.1f} dB")
        # Built in memory, because soundfile loses the cause of a failed write, such as a full disk.
        encoded, kind = io.BytesIO(), scratch.suffix[1:].upper()
        try:
            soundfile.write(encoded, sound.samples, sound.rate_hz, "PCM_24", format=kind)
        except soundfile.LibsndfileError:
            raise InputError(
                f"{kind} cannot hold {sound.channels} channel(s) at {sound.rate_hz} Hz"
            ) from None
        scratch.write_bytes(encoded.getbuffer())


def _stated_duration_s(container: InputContainer) -> float | None:
    stream, name = container.streams.audio[0], container.format.name.split(",")[0]
    has_encoder_header = name == "mp3" and bool(stream.start_time)
    if name not in _EXACT_LENGTH and not has_encoder_header:
        return None
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if container.duration and len(container.streams) == 1:
        return (container.duration - (container.start_time or 0)) / av.time_base
    return None


def _ends_early(file: BinaryIO) -> bool:
    """FFmpeg takes the length of WAV and Ogg from what is there, so it misses a cut."""
    head, size = file.read(28).ljust(28, b"\0"), file.seek(0, 2)
    if head[:4] in (b"RIFF", b"FORM"):
        (declared,) = struct.unpack_from("<I" if head[:4] == b"RIFF" else ">I", head, 4)
        return bool(size < declared < _UNKNOWN_SIZE)  # some writers count the first 8 bytes too
    if head[:4] == b"RF64":
        return bool(size < struct.unpack_from("<Q", head, 20)[0])
    if head[:4] == b"OggS":
        file.seek(max(0, size - _LONGEST_OGG_PAGE))
        page = b"OggS\0" + file.read().rpartition(b"OggS\0")[2]
        if len(page) < 27 or not page[5] & 4:  # the flag that marks the last page
            return True
        return len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
    return False
