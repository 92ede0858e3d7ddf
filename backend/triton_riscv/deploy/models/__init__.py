"""Whole models for a board: from lowered programs to one plan, and from that to C."""
