/* libjpeg-turbo's own build would write this, jconfigint.h and jversion.h. This is its default
 * decoder, without assembly, which gives the same pixels. */
#define JPEG_LIB_VERSION 62
#define BITS_IN_JSAMPLE 8
#define D_ARITH_CODING_SUPPORTED
#define MEM_SRCDST_SUPPORTED
