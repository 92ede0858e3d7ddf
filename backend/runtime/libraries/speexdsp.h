/* SpeexDSP's resampler. miniaudio's own is linear, which lets high tones fold into speech. */
#define FLOATING_POINT
#define OUTSIDE_SPEEX
#define RANDOM_PREFIX speex
#include <speex_resampler.h>
