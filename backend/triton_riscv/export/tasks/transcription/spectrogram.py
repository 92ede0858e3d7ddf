"""The arithmetic of Whisper's log-mel spectrogram. backend/runtime/speech pads and scales it."""

import math

import torch
from torch import Tensor
from transformers import WhisperFeatureExtractor

BLOCK = 128
"""The frames of one call."""
_SILENCE = 1e-10


class Spectrogram(torch.nn.Module):  # type: ignore[misc]
    """A frame is so short that one matrix multiplication is its fastest Fourier transform."""

    def __init__(self, extractor: WhisperFeatureExtractor) -> None:
        super().__init__()
        self.frame, self.hop = extractor.n_fft, extractor.hop_length
        times, tones = torch.arange(self.frame)[:, None], torch.arange(self.frame // 2 + 1)
        angles = (times * tones % self.frame).double() * (2 * math.pi / self.frame)
        window = torch.hann_window(self.frame, dtype=torch.float64)[:, None]
        self.register_buffer("waves", (torch.cat([angles.cos(), angles.sin()], 1) * window).float())
        self.register_buffer("filters", torch.from_numpy(extractor.mel_filters).float())

    def example(self) -> Tensor:
        return torch.zeros((BLOCK - 1) * self.hop + self.frame)

    def forward(self, samples: Tensor) -> Tensor:
        real, imaginary = (samples.unfold(0, self.frame, self.hop) @ self.waves).chunk(2, 1)
        return ((real * real + imaginary * imaginary) @ self.filters).clamp(min=_SILENCE).log10()
