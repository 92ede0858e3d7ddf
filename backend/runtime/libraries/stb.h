/* stb, to decode JPEG and to resize. */
#define STBI_NO_LINEAR
#define STBI_NO_STDIO
#define STBI_ONLY_JPEG
#include <stb_image.h>
#include <stb_image_resize2.h>
