/* What Pillow's Resample.c needs of its main header, which cannot be had without Python's. */
#ifndef TRITON_RISCV_IMAGING_H
#define TRITON_RISCV_IMAGING_H

#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef uint8_t UINT8;
typedef int32_t INT32;
typedef uint32_t UINT32;

typedef struct imaging {
  const char *mode;
  int type, bands, xsize, ysize;
  char **image;   /* The rows. */
  UINT8 **image8; /* NULL, unless a pixel is one byte. */
} *Imaging;

enum { IMAGING_TYPE_UINT8, IMAGING_TYPE_INT32, IMAGING_TYPE_FLOAT32, IMAGING_TYPE_SPECIAL };

#define MAKE_UINT32(r, g, b, a) ((r) + ((g) << 8) + ((b) << 16) + ((UINT32)(a) << 24))

/* There is no interpreter to unlock, or to take an exception. */
typedef int ImagingSectionCookie;
#define ImagingSectionEnter(cookie) (void)(cookie)
#define ImagingSectionLeave(cookie) (void)(cookie)
static inline void *ImagingError_MemoryError(void) { return NULL; }

/* The rest lets the functions compile that pillow.c does not call. */
enum {
  IMAGING_TRANSFORM_BOX,
  IMAGING_TRANSFORM_BILINEAR,
  IMAGING_TRANSFORM_HAMMING,
  IMAGING_TRANSFORM_BICUBIC,
  IMAGING_TRANSFORM_LANCZOS
};
#define CLIP8(value) (abort(), value)
#define IMAGING_PIXEL_I(picture, x, y) ((INT32 *)(picture)->image[y])[x]
#define IMAGING_PIXEL_F(picture, x, y) ((float *)(picture)->image[y])[x]
#define ImagingNewDirty(...) (abort(), NULL)
#define ImagingCopy(...) (abort(), NULL)
#define ImagingError_ModeError() (abort(), NULL)
#define ImagingError_ValueError(...) (abort(), NULL)
#define ImagingDelete(...) abort()

#endif
