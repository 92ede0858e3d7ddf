"""What the machine offers: its ISA, its programs, and the C runtime."""
