/* Requests wait their turn for the model, and their threads watch whether the client is still
 * there. */
#include "serve.h"

#include <poll.h>
#include <pthread.h>
#include <sys/queue.h>
#include <time.h>

enum { NANOSECONDS_BETWEEN_LOOKS = 50000000, NANOSECONDS = 1000000000 };

struct job {
  void (*work)(void *context);
  void *context;
  enum { WAITING, RUNNING, DONE } state;
  pthread_cond_t is_done;
  TAILQ_ENTRY(job) link;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_jobs = PTHREAD_COND_INITIALIZER;
static TAILQ_HEAD(, job) waiting = TAILQ_HEAD_INITIALIZER(waiting);
static int members;

bool join_queue(int most) {
  pthread_mutex_lock(&lock);
  bool has_room = members < most;
  members += has_room;
  pthread_mutex_unlock(&lock);
  return has_room;
}

void leave_queue(void) {
  pthread_mutex_lock(&lock);
  members--;
  pthread_mutex_unlock(&lock);
}

static bool has_left(struct request *request) {
  struct pollfd socket = {.fd = request->socket, .events = POLLRDHUP};
  if (poll(&socket, 1, 0) > 0)
    request->has_left = true;
  return request->has_left;
}

static void wait_briefly(struct job *job) {
  struct timespec until;
  clock_gettime(CLOCK_REALTIME, &until);
  until.tv_nsec += NANOSECONDS_BETWEEN_LOOKS;
  until.tv_sec += until.tv_nsec / NANOSECONDS;
  until.tv_nsec %= NANOSECONDS;
  pthread_cond_timedwait(&job->is_done, &lock, &until);
}

bool run_in_turn(struct request *request, void (*work)(void *context), void *context) {
  struct job job = {.work = work, .context = context, .is_done = PTHREAD_COND_INITIALIZER};
  pthread_mutex_lock(&lock);
  TAILQ_INSERT_TAIL(&waiting, &job, link);
  pthread_cond_signal(&has_jobs);
  while (job.state != DONE) {
    wait_briefly(&job);
    if (job.state == WAITING && has_left(request)) {
      TAILQ_REMOVE(&waiting, &job, link);
      break;
    }
    /* Under the lock, so that it cannot reach the next job. Each time, as it may come too soon. */
    if (job.state == RUNNING && has_left(request) && service.stop)
      service.stop();
  }
  pthread_mutex_unlock(&lock);
  pthread_cond_destroy(&job.is_done);
  return !request->has_left;
}

void work_forever(void) {
  pthread_mutex_lock(&lock);
  for (;;) {
    while (TAILQ_EMPTY(&waiting))
      pthread_cond_wait(&has_jobs, &lock);
    struct job *job = TAILQ_FIRST(&waiting);
    TAILQ_REMOVE(&waiting, job, link);
    job->state = RUNNING;
    pthread_mutex_unlock(&lock);
    job->work(job->context);
    pthread_mutex_lock(&lock);
    job->state = DONE;
    pthread_cond_signal(&job->is_done);
  }
}
