"""Triton's enumerations. Each value is the word that our Triton dialect has for it."""

from enum import Enum


def _words(name: str, members: str, **spelled_otherwise: str) -> type[Enum]:
    words = {member: member.lower() for member in members.split()} | spelled_otherwise
    return Enum(name, words, module=__name__)  # type: ignore[return-value]


ATOMIC_OP = _words("ATOMIC_OP", "ADD FADD AND OR XOR MAX MIN UMAX UMIN", XCHG="exch")
CACHE_MODIFIER = _words("CACHE_MODIFIER", "NONE CA CG WB CS WT CV")
DESCRIPTOR_REDUCE_KIND = _words("DESCRIPTOR_REDUCE_KIND", "ADD AND OR XOR MAX MIN")
EVICTION_POLICY = _words("EVICTION_POLICY", "NORMAL EVICT_FIRST EVICT_LAST")
INPUT_PRECISION = _words("INPUT_PRECISION", "IEEE TF32 TF32x3 BF16x3 BF16x6")
MEM_SEMANTIC = _words("MEM_SEMANTIC", "ACQUIRE RELEASE RELAXED", ACQUIRE_RELEASE="acq_rel")
MEM_SYNC_SCOPE = _words("MEM_SYNC_SCOPE", "GPU CTA", SYSTEM="sys")
PADDING_OPTION = _words("PADDING_OPTION", "PAD_ZERO PAD_NAN")
PROPAGATE_NAN = _words("PROPAGATE_NAN", "NONE ALL")
ROUNDING_MODE = _words("ROUNDING_MODE", "RTZ RTNE")
ScaleDotElemTypeTY = _words("ScaleDotElemTypeTY", "E4M3 E5M2 E2M3 E3M2 E2M1 BF16 FP16")
