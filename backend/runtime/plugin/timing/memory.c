#include "memory.h"

#include "bandwidth.h"
#include "core.h"

#include <stdlib.h>

/* So many lines that are stored one after another make a stream, whose lines are not fetched. */
enum { LINES_OF_STREAM = 3 };
/* Writes that come so soon after a read make the memory turn around. */
enum { MIXED_CYCLES = 2000 };

struct cluster {
  unsigned number;
  struct cache *l2;
  struct channel port;
  struct cluster *next;
};

/* Lines that were missed at a constant distance. */
struct stream {
  uint64_t last, used_at;
  int64_t stride, length;
  int64_t l1_ahead, l2_ahead; /* How many of the next lines have been asked for. */
};

struct memory {
  struct cache *l1;
  struct cluster *cluster;
  double fill_free, write_free, read_free; /* L2 to L1, L1 to L2, and memory to this core. */
  double outstanding[LONGEST_QUEUE];       /* When each buffer for a missed line is free again. */
  struct ring unwritten;
  struct stream streams[LONGEST_QUEUE];
  uint64_t missed, last_stored, stored_in_order;
  struct misses misses;
  double last_from_memory; /* When the last line that had to wait for memory is ready. */
  bool waited_for_memory;
};

static struct cluster *clusters;
static struct channel dram;
static double last_read = -MIXED_CYCLES;

struct memory *new_memory(unsigned core_number) {
  unsigned number = core_number / (unsigned)core.memory.cores_per_l2;
  struct cluster *cluster = clusters;
  while (cluster && cluster->number != number)
    cluster = cluster->next;
  if (!cluster) {
    if (!(cluster = calloc(1, sizeof *cluster)))
      abort();
    cluster->number = number;
    cluster->l2 = new_cache(core.memory.l2_bytes, core.memory.l2_ways);
    cluster->next = clusters;
    clusters = cluster;
  }
  struct memory *memory = calloc(1, sizeof *memory);
  if (!memory)
    abort();
  memory->l1 = new_cache(core.memory.l1_bytes, core.memory.l1_ways);
  memory->cluster = cluster;
  return memory;
}

/* The line is ready once the one that it replaces has been written out. */
static struct line *add_to_l2(struct memory *m, uint64_t number, double now) {
  struct line evicted, *line = add_line(m->cluster->l2, number, &evicted);
  line->ready = now;
  if (evicted.dirty) {
    bool is_mixed = now - last_read < MIXED_CYCLES;
    line->ready += book(&dram, now, core.memory.write + is_mixed * core.memory.turnaround);
  }
  return line;
}

static double fetch_to_l2(struct memory *m, uint64_t number, double now) {
  struct line *line = find_line(m->cluster->l2, number);
  if (line)
    return line->ready;
  m->misses.l2++;
  line = add_to_l2(m, number, now);
  double asked = later(now, m->read_free);
  m->read_free = asked + core.memory.read;
  last_read = now;
  line->ready = asked + book(&dram, asked, core.memory.shared_read) + core.memory.latency -
                core.memory.l2_latency;
  return line->ready;
}

/* A whole line, so that nothing need be read. Returns when the L2 has it. */
static double write_to_l2(struct memory *m, uint64_t number, double now) {
  double begins = later(now, m->write_free);
  begins += book(&m->cluster->port, begins, core.memory.l2_shared);
  m->write_free = begins + core.memory.l2_write;
  struct line *line = find_line(m->cluster->l2, number);
  if (!line) {
    line = add_to_l2(m, number, begins);
    if (line->ready > begins)
      m->last_from_memory = begins = line->ready;
  }
  line->dirty = true;
  return begins + core.memory.l2_write;
}

static struct line *fetch_to_l1(struct memory *m, uint64_t number, double now) {
  m->misses.l1++;
  double in_l2 = fetch_to_l2(m, number, now), begins = later(now, m->fill_free);
  begins += book(&m->cluster->port, begins, core.memory.l2_shared);
  m->fill_free = begins + core.memory.l2_read;
  struct line evicted, *line = add_line(m->l1, number, &evicted);
  line->ready = later(begins, in_l2) + core.memory.l2_latency;
  line->from_memory = in_l2 > begins;
  if (evicted.dirty)
    write_to_l2(m, evicted.number, now);
  return line;
}

/* The stream that `number` continues, or else one that it may begin. */
static struct stream *follow(struct memory *m, uint64_t number) {
  struct stream *end = m->streams + (int)core.memory.streams, *near = NULL, *stale = m->streams;
  for (struct stream *s = m->streams; s < end; s++) {
    int64_t distance = number - s->last;
    if (distance == s->stride && s->stride) {
      s->length++;
      return s;
    }
    if (s->length < 2 && distance && llabs(distance) <= core.memory.longest_stride &&
        (!near || llabs(distance) < llabs((int64_t)(number - near->last))))
      near = s;
    if (s->used_at < stale->used_at)
      stale = s;
  }
  if (near)
    *near = (struct stream){.stride = number - near->last, .length = 1};
  else
    *stale = (struct stream){0};
  return near ? near : stale;
}

/* A stream runs further ahead the longer it has lasted. */
static void prefetch(struct memory *m, uint64_t number, double now) {
  struct stream *s = follow(m, number);
  s->last = number;
  s->used_at = ++m->missed;
  if (s->length < 2)
    return;
  s->l1_ahead -= s->l1_ahead > 0;
  s->l2_ahead -= s->l2_ahead > 0;
  while (s->l2_ahead < core.memory.l2_lines_ahead && s->l2_ahead < 2 * s->length)
    fetch_to_l2(m, number + ++s->l2_ahead * s->stride, now);
  while (s->l1_ahead < core.memory.l1_lines_ahead && s->l1_ahead < s->length) {
    uint64_t ahead = number + ++s->l1_ahead * s->stride;
    if (!find_line(m->l1, ahead))
      fetch_to_l1(m, ahead, now)->unused = true;
  }
}

/* Lines come back in any order, so one from memory does not hold up those from the L2. */
static double *first_free_buffer(struct memory *m) {
  double *first = m->outstanding;
  for (int n = 1; n < core.memory.outstanding_misses; n++)
    if (m->outstanding[n] < *first)
      first = &m->outstanding[n];
  return first;
}

static struct arrival use_line(struct memory *m, uint64_t number, bool stores, double now) {
  struct line *line = find_line(m->l1, number);
  bool is_new = !line || line->unused;
  bool is_behind_memory = false;
  if (!line) {
    double *buffer = first_free_buffer(m);
    is_behind_memory = *buffer > now && m->last_from_memory > now;
    now = later(now, *buffer);
    line = fetch_to_l1(m, number, now);
    if (line->from_memory)
      m->last_from_memory = line->ready;
    *buffer = line->ready;
  }
  line->unused = false;
  line->dirty |= stores;
  struct arrival arrival = {.accepted = now, .ready = later(now, line->ready)};
  if (line->ready > now)
    m->waited_for_memory = line->from_memory || is_behind_memory;
  if (is_new)
    prefetch(m, number, now);
  return arrival;
}

struct arrival read_line(struct memory *memory, uint64_t number, double now) {
  return use_line(memory, number, false, now);
}

struct arrival write_line(struct memory *m, uint64_t number, bool in_order, double now) {
  bool is_streaming = m->stored_in_order >= LINES_OF_STREAM;
  if (is_streaming && number == m->last_stored)
    return (struct arrival){now, now};
  struct line *line = find_line(m->l1, number);
  bool is_new = !line || line->unused;
  if (is_new) {
    m->stored_in_order = in_order && number == m->last_stored + 1 ? m->stored_in_order + 1 : 0;
    m->last_stored = number;
  }
  double done;
  if (is_new && m->stored_in_order >= LINES_OF_STREAM) {
    m->waited_for_memory = m->last_from_memory > now;
    now = later(now, oldest(&m->unwritten));
    done = write_to_l2(m, number, now);
  } else {
    struct arrival arrival = use_line(m, number, true, now);
    if (arrival.ready <= now)
      return arrival;
    now = later(arrival.accepted, oldest(&m->unwritten));
    done = arrival.ready;
  }
  /* A store waits in a buffer, and holds nothing up until that is full. */
  push(&m->unwritten, core.memory.outstanding_misses, done);
  return (struct arrival){now, now};
}

struct misses take_misses(struct memory *memory) {
  struct misses misses = memory->misses;
  memory->misses = (struct misses){0, 0};
  return misses;
}

bool waited_for_memory(const struct memory *memory) { return memory->waited_for_memory; }
