"""Whole models, exported and run as RISC-V programs."""
