#define FALLTHROUGH __attribute__((fallthrough));
#define INLINE inline __attribute__((always_inline))
#define NO_GETENV
#define NO_PUTENV
#define SIZEOF_SIZE_T __SIZEOF_SIZE_T__
