"""From a kernel's TTIR to a linked binary, with the switches that show each step."""
