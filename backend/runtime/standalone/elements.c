/* Checks, prints and saves a buffer of any element type. */
#include "elements.h"

#include "npy_writer.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ELEMENTS_AT_ONCE = 1024 };

static const char *contents(const triton_riscv_buffer *buffer) {
  return buffer->region->memory + buffer->offset;
}

static uint64_t bits_at(const triton_riscv_buffer *buffer, const void *data, uint64_t index) {
  switch (buffer->element_bytes) {
  case 1:
    return ((const uint8_t *)data)[index];
  case 2:
    return ((const uint16_t *)data)[index];
  case 4:
    return ((const uint32_t *)data)[index];
  default:
    return ((const uint64_t *)data)[index];
  }
}

static double fp16_value(unsigned bits) {
  int exponent = bits >> 10 & 31, fraction = bits & 1023;
  double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                : exponent     ? 0x1p-25 * ((int64_t)(1024 + fraction) << exponent)
                               : 0x1p-24 * fraction;
  return bits >> 15 ? -size : size;
}

static double float_value(const triton_riscv_buffer *buffer, uint64_t bits) {
  union {
    uint64_t bits;
    float fp32;
    double fp64;
  } view = {buffer->kind == TRITON_RISCV_BFLOAT ? bits << 16 : bits};
  if (buffer->element_bytes == 1)
    return buffer->fp8_values[bits];
  if (buffer->element_bytes == 2 && buffer->kind == TRITON_RISCV_FLOAT)
    return fp16_value(bits);
  return buffer->element_bytes == 8 ? view.fp64 : view.fp32;
}

static void print_element(FILE *out, const triton_riscv_buffer *buffer, uint64_t bits) {
  int unused_bits = 64 - 8 * buffer->element_bytes;
  if (buffer->kind == TRITON_RISCV_UNSIGNED)
    fprintf(out, "%" PRIu64, bits);
  else if (buffer->kind == TRITON_RISCV_SIGNED)
    fprintf(out, "%" PRId64, (int64_t)(bits << unused_bits) >> unused_bits);
  else
    fprintf(out, "%.*g", unused_bits ? 9 : 17, float_value(buffer, bits));
}

static bool agree(const triton_riscv_buffer *buffer, uint64_t index, double atol, double rtol) {
  uint64_t got_bits = bits_at(buffer, contents(buffer), index);
  uint64_t wanted_bits = bits_at(buffer, buffer->expected, index);
  if (got_bits == wanted_bits || buffer->kind < TRITON_RISCV_FLOAT)
    return got_bits == wanted_bits;
  double got = float_value(buffer, got_bits), wanted = float_value(buffer, wanted_bits);
  if (!isfinite(got) || !isfinite(wanted))
    return isnan(got) && isnan(wanted);
  return fabs(got - wanted) <= atol + rtol * fabs(wanted);
}

bool verify_buffer(const triton_riscv_buffer *buffer, double atol, double rtol) {
  const char *got = contents(buffer), *wanted = buffer->expected;
  uint64_t count = wanted ? buffer->count : 0, size = buffer->element_bytes, wrong = 0, first = 0;
  for (uint64_t start = 0, end; start < count; start = end) {
    end = count - start < ELEMENTS_AT_ONCE ? count : start + ELEMENTS_AT_ONCE;
    if (!memcmp(got + start * size, wanted + start * size, (end - start) * size))
      continue;
    for (uint64_t i = start; i < end; i++)
      if (!agree(buffer, i, atol, rtol) && !wrong++)
        first = i;
  }
  if (!wrong)
    return true;
  fprintf(stderr, "verification failed: %s[%" PRIu64 "]\n  got ", buffer->name, first);
  print_element(stderr, buffer, bits_at(buffer, got, first));
  fputs(", expected ", stderr);
  print_element(stderr, buffer, bits_at(buffer, wanted, first));
  fprintf(stderr, "; %" PRIu64 " of %" PRIu64 " elements differ\n", wrong, count);
  return false;
}

void print_buffer(const triton_riscv_buffer *buffer) {
  printf("%s=[", buffer->name);
  for (uint64_t i = 0; i < buffer->count; i++) {
    if (i)
      putchar(',');
    print_element(stdout, buffer, bits_at(buffer, contents(buffer), i));
  }
  puts("]");
}

bool save_buffers(const triton_riscv_buffer *buffers, int count, const char *folder) {
  struct npy_file files[count + 1];
  for (int i = 0; i < count; i++) {
    const triton_riscv_buffer *buffer = &buffers[i];
    files[i] = (struct npy_file){.name = buffer->name,
                                 .dictionary = buffer->npy_dictionary,
                                 .data = contents(buffer),
                                 .bytes = buffer->count * buffer->element_bytes};
  }
  return save_npy_files(folder, files, count);
}
