from .listener import PitchListener as PitchListener
from .listener import likeliest as likeliest
from .prior import QuasiPeriodic as QuasiPeriodic
from .prior import coupled_sigma_ms as coupled_sigma_ms
from .special_cases import Autocorrelator as Autocorrelator
from .special_cases import SpectralMatcher as SpectralMatcher
from .tracker import track_pitch as track_pitch
