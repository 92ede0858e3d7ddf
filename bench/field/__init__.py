"""The field set: kernels as model libraries and Inductor write them, each with a floor.

A floor is the number of operations on 32-bit elements that no version avoids. A narrower element
counts for its share, `exp` for 10, and a product of matrices for its multiply-adds alone.
"""

EXP = 10
