"""Whisper, as a library, `transcribe` and `serve`. Its decoder is one of `generation`."""
