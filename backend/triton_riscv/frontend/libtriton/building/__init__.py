"""The builder: its methods by family, each making one operation of our Triton dialect."""
