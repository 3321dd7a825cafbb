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
_EXACT_LENGTH = {"aiff", "au", "caf", "flac", "matroska", "mov", "nistsphere", "wav", "wv"}
_CODEC_DELAY_S = 0.1  # by which a whole file may fall short of its stated length
# These give each piece of sound a time of its own, so that it can keep step with a picture.
_TIMED = {"asf", "avi", "flv", "matroska", "mov", "mpeg", "mpegts"}
_JITTER_S = 0.03  # of those times. Shorter gaps are filled once they add up to this
_LONGEST_GAP_S = 3600
_UNKNOWN_SIZE = 0x7F000000  # a recorder that streams declares this much or more
# FFmpeg searches a WAV file's samples for a disguised codec, which takes longer than reading 30 s.
_PACKETS_TO_PROBE = "2"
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
        """Yield consecutive pieces, each (time, channel) with full scale at 1.

        Times are the container's: there is silence before a track that starts late, and in gaps.
        """
        with self._open() as container:
            waiting, length, first_s = av.AudioFifo(), 0, None
            doubles, block_length = av.AudioResampler("dbl"), 1 + BLOCK_SAMPLES // self.channels
            is_timed = _format(container) in _TIMED
            for frame in container.decode(audio=0):
                if (frame.rate, frame.layout.nb_channels) != (self.rate_hz, self.channels):
                    raise InputError("its sample rate or channel count changes part way through")
                if gap := is_timed and self._gap_before(frame, container, length):
                    yield from self._arrays(waiting, doubles)
                    yield from self._silence(gap)
                first_s = gap / self.rate_hz if first_s is None else first_s
                length += gap + frame.samples
                frame.pts = None  # or the queue would refuse a gap
                waiting.write(frame)
                if waiting.samples >= block_length:
                    yield from self._arrays(waiting, doubles)
            yield from self._arrays(waiting, doubles)
            is_exact = container.streams.audio[0].codec_context.name.startswith("pcm")
        duration_s = length / self.rate_hz - (first_s or 0)
        if duration_s < (self.stated_duration_s or 0) - (0.002 if is_exact else _CODEC_DELAY_S):
            raise InputError(
                f"{_CUT_SHORT}: it holds {duration_s:.2f} s of {self.stated_duration_s:.2f} s"
            )

    def _gap_before(self, frame: av.AudioFrame, container: InputContainer, length: int) -> int:
        """Count the samples missing between the ``length`` so far and this frame's time."""
        if frame.time is None:
            return 0
        late_s = frame.time - max(container.start_time or 0, 0) / av.time_base
        gap_s = late_s - length / self.rate_hz
        if gap_s > _LONGEST_GAP_S:
            raise InputError(f"its time stamps jump by {gap_s:,.0f} s, so it is probably damaged")
        return round(gap_s * self.rate_hz) if gap_s > (_JITTER_S if length else 0.001) else 0

    def _arrays(self, waiting: av.AudioFifo, doubles: av.AudioResampler) -> Iterator[Floats]:
        """Empty the queue. Frames are converted together, as a conversion is slow to start."""
        for frame in doubles.resample(waiting.read()) if waiting.samples else ():
            yield np.asarray(frame.to_ndarray(), np.float64).reshape(frame.samples, self.channels)

    def _silence(self, length: int) -> Iterator[Floats]:
        for start in range(0, length, BLOCK_SAMPLES):
            yield np.zeros((min(BLOCK_SAMPLES, length - start), self.channels))

    @contextmanager
    def _open(self) -> Iterator[InputContainer]:
        # FFmpeg gets an open file and no protocols, so that a playlist cannot make it fetch others.
        options = {"protocol_whitelist": "none"}
        problem = "this is not a sound file that can be read, or it is damaged"
        with self._path.open("rb") as file:
            if not (head := file.peek(12)):
                raise InputError("the file is empty")
            if head[8:12] == b"WAVE":
                options["max_probe_packets"] = _PACKETS_TO_PROBE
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
    """Read a whole audio file into memory.

    Parameters
    ----------
    path
        A file in any format that FFmpeg decodes, such as WAV, FLAC, MP3 or a video.

    Returns
    -------
    Sound
        Its first sound track, at the file's rate, with full scale at 1.

    Raises
    ------
    InputError
        If the file is missing, holds no sound, or is truncated or damaged.

    Examples
    --------
    >>> write_sound(Sound(np.zeros((8000, 2)), 16_000), "silence.flac")
    >>> read_sound("silence.flac").samples.shape
    (8000, 2)
    """
    with concerning(path):
        file = AudioFile(path)
        return Sound(np.concatenate([np.empty((0, file.channels)), *file.blocks()]), file.rate_hz)


def write_sound(sound: Sound, path: PathLike) -> None:
    """Write a sound as a 24-bit WAV or FLAC file.

    Parameters
    ----------
    sound
        The sound. One that would clip is refused.
    path
        The file, ending in .wav or .flac. A file that is already there is replaced.

    Examples
    --------
    >>> write_sound(Sound(0.1 * np.sin(np.arange(8000) / 5), 16_000), "tone.wav")
    >>> read_sound("tone.wav").duration_s
    0.5
    """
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


def _format(container: InputContainer) -> str:
    return container.format.name.split(",")[0]


def _stated_duration_s(container: InputContainer) -> float | None:
    stream, name = container.streams.audio[0], _format(container)
    has_encoder_header = name == "mp3" and bool(stream.start_time)
    if name not in _EXACT_LENGTH and not has_encoder_header:
        return None
    if name == "wav" and not stream.codec_context.name.startswith("pcm"):
        return None
    if name == "caf" and stream.frames:
        return float(stream.frames / stream.codec_context.sample_rate)
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if container.duration and len(container.streams) == 1:
        return (container.duration - (container.start_time or 0)) / av.time_base
    return None


def _ends_early(file: BinaryIO) -> bool:
    """Detect a truncated WAV, Wave64 or Ogg file, which FFmpeg would take to be whole."""
    head, size = file.read(24).ljust(24, b"\0"), file.seek(0, 2)
    if head[:4] == b"RIFF" and head[8:12] == b"WAVE":  # writers often get the outer size wrong
        file.seek(12)
        while len(chunk := file.read(8)) == 8:
            name, declared = struct.unpack("<4sI", chunk)
            if name == b"data":
                return bool(size - file.tell() < declared < _UNKNOWN_SIZE)
            file.seek(declared + declared % 2, 1)
    if head[:4] in (b"RIFF", b"riff"):
        (declared,) = struct.unpack_from("<I", head, 4 if head[:4] == b"RIFF" else 16)
        return bool(size < declared < _UNKNOWN_SIZE)  # some writers count the first 8 bytes too
    if head[:4] == b"OggS":
        file.seek(max(0, size - _LONGEST_OGG_PAGE))
        page = b"OggS\0" + file.read().rpartition(b"OggS\0")[2]
        if len(page) < 27 or not page[5] & 4:  # the flag that marks the last page
            return True
        return len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
    return False
