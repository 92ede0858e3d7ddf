#define MINIAUDIO_IMPLEMENTATION
#include "libraries/miniaudio.h"
