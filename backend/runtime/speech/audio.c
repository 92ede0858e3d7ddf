/* From a WAV, FLAC or MP3 file to one channel at the model's rate. */
#include "libraries/miniaudio.h"
#include "libraries/speexdsp.h"
#include "speech.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

enum { LOWEST_RATE = 1000, HIGHEST_RATE = 384000, MOST_HOURS = 4, CHUNK = 8192 };
/* A recorder that writes to a pipe cannot know its length, and claims this much or more. */
enum { UNKNOWN_LENGTH = 0x7fff0000 };

struct reading {
  triton_riscv_session *session;
  ma_decoder decoder;
  SpeexResamplerState *resampler; /* NULL if the rates are equal. */
  int sample_rate;
  struct audio *audio;
  size_t room;
};

#define BAD_AUDIO(session, ...) session_fail(session, TRITON_RISCV_LLM_BAD_AUDIO, __VA_ARGS__)

static triton_riscv_llm_status check_length(const struct reading *reading, uint64_t frames) {
  if (frames <= (uint64_t)MOST_HOURS * 3600 * reading->decoder.outputSampleRate)
    return TRITON_RISCV_LLM_OK;
  return BAD_AUDIO(reading->session, "the audio is longer than %d hours; split it", MOST_HOURS);
}

static bool add_samples(struct reading *reading, const float *samples, uint32_t count) {
  struct audio *audio = reading->audio;
  while (count) {
    if (audio->count + CHUNK > reading->room) {
      reading->room += reading->room / 2 + CHUNK;
      float *moved = realloc(audio->samples, reading->room * sizeof *moved);
      if (!moved)
        return false;
      audio->samples = moved;
    }
    uint32_t taken = count;
    uint32_t made = reading->resampler ? CHUNK : count;
    float *end = audio->samples + audio->count;
    if (reading->resampler)
      speex_resampler_process_float(reading->resampler, 0, samples, &taken, end, &made);
    else
      memcpy(end, samples, count * sizeof *samples);
    audio->count += made;
    samples += taken;
    count -= taken;
  }
  return true;
}

/* In place. False if a sample is not finite. */
static bool mix_channels(float *samples, size_t frames, size_t channels) {
  float share = 1 / (float)channels;
  for (size_t frame = 0; frame < frames; frame++) {
    float sum = 0;
    for (size_t channel = 0; channel < channels; channel++)
      sum += samples[frame * channels + channel];
    if (!isfinite(sum))
      return false;
    samples[frame] = sum * share;
  }
  return true;
}

static triton_riscv_llm_status read_frames(struct reading *reading, uint64_t *frames) {
  float chunk[CHUNK];
  uint32_t channels = reading->decoder.outputChannels;
  for (ma_uint64 count = 1; count && !reading->session->is_stopped;) {
    ma_decoder_read_pcm_frames(&reading->decoder, chunk, CHUNK / channels, &count);
    *frames += count;
    if (check_length(reading, *frames))
      return TRITON_RISCV_LLM_BAD_AUDIO;
    if (!mix_channels(chunk, count, channels))
      return BAD_AUDIO(reading->session, "the audio has samples that are not finite numbers");
    if (!add_samples(reading, chunk, count))
      return no_memory(reading->session);
  }
  /* Silence brings out what is still in the filter. */
  memset(chunk, 0, sizeof chunk);
  int delay = reading->resampler ? speex_resampler_get_input_latency(reading->resampler) : 0;
  return add_samples(reading, chunk, delay) ? TRITON_RISCV_LLM_OK : no_memory(reading->session);
}

/* Only FLAC's stated length can be relied on, where it has one. */
static triton_riscv_llm_status read_audio(struct reading *reading, bool is_flac) {
  triton_riscv_session *session = reading->session;
  uint32_t rate = reading->decoder.outputSampleRate;
  if (rate < LOWEST_RATE || rate > HIGHEST_RATE)
    return BAD_AUDIO(session, "the audio has %u samples a second, but must have from %d to %d",
                     rate, LOWEST_RATE, HIGHEST_RATE);
  ma_uint64 stated = 0;
  ma_decoder_get_length_in_pcm_frames(&reading->decoder, &stated);
  if (check_length(reading, stated))
    return TRITON_RISCV_LLM_BAD_AUDIO;
  if (rate != (uint32_t)reading->sample_rate) {
    reading->resampler =
        speex_resampler_init(1, rate, reading->sample_rate, SPEEX_RESAMPLER_QUALITY_DEFAULT, NULL);
    if (!reading->resampler)
      return no_memory(session);
    speex_resampler_skip_zeros(reading->resampler);
  }
  uint64_t frames = 0;
  triton_riscv_llm_status status = read_frames(reading, &frames);
  if (status || session->is_stopped)
    return status;
  if (is_flac && frames < stated)
    return BAD_AUDIO(session, "the FLAC file is damaged: it has %.2f s of its %.2f s",
                     (double)frames / rate, (double)stated / rate);
  return reading->audio->count ? TRITON_RISCV_LLM_OK : BAD_AUDIO(session, "the audio is empty");
}

static bool has_at(const char *file, size_t bytes, size_t offset, const char *mark) {
  return offset + strlen(mark) <= bytes && !memcmp(file + offset, mark, strlen(mark));
}

/* miniaudio seeks MP3 frames anywhere in a file, and would find some by chance. */
static bool has_known_start(const char *file, size_t bytes) {
  static const char *const marks[] = {"RIFF", "RIFX", "RF64", "riff", "FORM", "fLaC", "ID3"};
  for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
    if (has_at(file, bytes, 0, marks[i]))
      return true;
  return bytes >= 2 && (unsigned char)file[0] == 0xff && (unsigned char)file[1] >= 0xe0;
}

/* By its header. The margin is for writers that count the header wrongly. */
static bool is_wav_cut_short(const char *file, size_t bytes) {
  enum { MARGIN = 64 };
  if (!has_at(file, bytes, 0, "RIFF") || !has_at(file, bytes, 8, "WAVE"))
    return false;
  uint32_t stated;
  memcpy(&stated, file + 4, sizeof stated);
  return le32toh(stated) < UNKNOWN_LENGTH && le32toh(stated) > bytes + MARGIN;
}

triton_riscv_llm_status decode_audio(triton_riscv_session *session, const void *file, size_t bytes,
                                     int sample_rate, struct audio *audio) {
  if (!bytes)
    return BAD_AUDIO(session, "the file is empty");
  if (!has_known_start(file, bytes))
    return BAD_AUDIO(session, "the file is not WAV, FLAC or MP3; convert it, as with "
                              "`ffmpeg -i FILE audio.wav`");
  if (is_wav_cut_short(file, bytes))
    return BAD_AUDIO(session, "the WAV file is cut short: its header names more than %zu bytes",
                     bytes);
  struct reading reading = {.session = session, .sample_rate = sample_rate, .audio = audio};
  ma_decoder_config config = ma_decoder_config_init(ma_format_f32, 0, 0);
  bool is_flac = has_at(file, bytes, 0, "fLaC");
  if (is_flac)
    config.encodingFormat = ma_encoding_format_flac;
  else if (*(const char *)file != 'I' && *(const unsigned char *)file != 0xff)
    config.encodingFormat = ma_encoding_format_wav;
  if (ma_decoder_init_memory(file, bytes, &config, &reading.decoder) != MA_SUCCESS)
    return BAD_AUDIO(session, "the file is damaged, or its encoding is not supported");
  triton_riscv_llm_status status = read_audio(&reading, is_flac);
  if (reading.resampler)
    speex_resampler_destroy(reading.resampler);
  ma_decoder_uninit(&reading.decoder);
  return status;
}
