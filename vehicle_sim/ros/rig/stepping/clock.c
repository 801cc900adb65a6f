// The rig preloads this library into the processes that it launches. It reads their clocks from a
// page of shared memory, and enters each timed wait there for the rig to end. page.py mirrors the
// page's layout, and scheduler.py decides who wakes when. It needs no headers of ROS.
#undef _FORTIFY_SOURCE
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <regex.h>
#include <semaphore.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

_Static_assert(sizeof(long) == 8, "only 64-bit systems hand a deadline to the kernel uncopied");

// ---- The page. Times are in nanoseconds. ----

#define SECOND 1000000000L
// Each simulated clock has a range of its own, which no real clock reads. So a deadline shows which
// clock it came from. ROS time lies below STEADY_START, and the date from DATE_START to DATE_END.
#define STEADY_START (500000000L * SECOND)
#define DATE_START (1000000000L * SECOND)
#define DATE_END (1700000000L * SECOND)

enum { PROCESSES = 512, NODES = 64, SLEEPERS = 4096, NAME = 256, LIBRARIES = 16 };
enum wait_kind { OTHER_WAIT, PLAIN_SLEEP, EXECUTOR_WAIT, TURN };

struct process {
  _Atomic int64_t pid, keeps_real_time, has_started, nodes_made;
  // Its wall clocks read the page's `now`, but no later than `limit`, plus `skew`.
  _Atomic int64_t limit, skew;
  // A bit for each node whose ROS time is still that of the last period.
  _Atomic uint64_t held_nodes;
  char node_names[NODES][NAME];
};

struct sleeper {
  _Atomic int64_t tid, deadline;
  int64_t process, kind, node;
  uint64_t lineage, ros_clocks;
  // What the thread really waits for: a far date. To end the wait, the rig zeroes it and sends
  // SIGURG, after which the C library or the kernel reads it again.
  struct timespec until;
};

struct page {
  _Atomic int64_t now, ros_now, ros_before, ros_origin, rewound_from;
  _Atomic int64_t graph_changes, process_changes, processes_used, sleepers_used;
  _Atomic int64_t gives_turns, held_threads;
  // The rig's settings, which page.py explains.
  int64_t date, first_readings, first_cpu_time, later_readings, readings_per_pause;
  char real_time_programs[NAME], real_time_libraries[LIBRARIES][32], helper_nodes[32];
  struct sleeper sleepers[SLEEPERS];
  struct process processes[PROCESSES];
};

static struct page *page;
// Null in a process that keeps real time.
static struct process *self;
// The file with Python's interpreter, if there is one.
static struct link_map *python;
static _Atomic int paused_threads;

static __thread struct {
  // The newest node of this thread or of its ancestors, and an id that is the same in every run.
  int64_t node;
  uint64_t lineage, next_lineage;
  // A bit for each node whose ROS clock it has read: since its last wait, and ever in rcl_wait.
  uint64_t recent_clocks, timer_clocks;
  bool in_rcl_wait, is_polling;
  enum wait_kind kind;
  // Above 0 while it sets up the middleware, and for ever in a thread that was started then.
  int in_middleware;
  // The deadline at which the rig has ended the present rcl_wait.
  int64_t ended_at;
  // How often it has read this one instant, and its CPU time when that began to be many times.
  int64_t instant, readings, cpu_time;
} thread __attribute__((tls_model("initial-exec")));

// ---- Finding the functions that this library stands in for. ----

static void *find(const char *library, const char *name) {
  // Python loads ROS privately, where RTLD_NEXT does not look.
  if (library) return dlsym(dlopen(library, RTLD_LAZY | RTLD_NOLOAD) ?: RTLD_NEXT, name);
  // Before glibc 2.36, dlsym gives x86's obsolete condition variables.
  void *versioned = strstr(name, "pthread_cond") ? dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2") : NULL;
  return versioned ?: dlsym(RTLD_NEXT, name);
}

#define FROM(library, name, type) \
  ({ static void *_Atomic found; if (!found) found = find(library, name); (type)found; })
#define REAL(name) FROM(NULL, #name, __typeof__(&name))
#define RCL(name) FROM("librcl.so", #name, __typeof__(&name))
#define CALLER __builtin_return_address(0)

static struct link_map *file_of(void *address) {
  struct dl_find_object found;
  return _dl_find_object(address, &found) ? NULL : found.dlfo_link_map;
}

static bool starts_with(const char *text, const char *start) {
  return *start && !strncmp(text, start, strlen(start));
}

static const char *library_of(void *address) {
  struct link_map *file = file_of(address);
  return file ? basename(file->l_name) : "";
}

static bool is_middleware(void *caller) {
  const char *name = library_of(caller);
  for (int i = 0; i < LIBRARIES; i++)
    if (starts_with(name, page->real_time_libraries[i])) return true;
  return false;
}

// The middleware keeps real time for its leases and heartbeats, except while it waits for ROS. The
// caller alone would not tell, as the linker may give it another library's copy of a C++ template.
static bool is_simulated(void *caller) {
  return self && !thread.in_middleware && (thread.in_rcl_wait || !is_middleware(caller));
}

// ---- Joining the page. ----

// Takes a table's entry for this id if it is free, and counts it among the `used` ones.
static bool claim(_Atomic int64_t *owner, int64_t id, int64_t index, _Atomic int64_t *used) {
  if (!atomic_compare_exchange_strong(owner, &(int64_t){0}, id)) return false;
  for (int64_t seen = *used; seen <= index;) atomic_compare_exchange_weak(used, &seen, index + 1);
  return true;
}

static void join(bool keeps_real_time, int64_t skew) {
  struct process *entry = NULL;
  // A process that calls exec has an entry already.
  for (int i = 0; i < page->processes_used && !entry; i++)
    if (page->processes[i].pid == getpid()) entry = &page->processes[i];
  for (int i = 0; i < PROCESSES && !entry; i++)
    if (claim(&page->processes[i].pid, getpid(), i, &page->processes_used))
      entry = &page->processes[i];
  if (entry) {
    entry->has_started = entry->nodes_made = entry->held_nodes = 0;
    entry->keeps_real_time = keeps_real_time;
    entry->skew = skew;
    entry->limit = INT64_MAX;
  }
  self = keeps_real_time ? NULL : entry;
  page->process_changes++;
}

static void join_after_fork(void) { join(!self, self ? self->skew : 0); }

static bool is_real_time_program(int count, char **words) {
  char start[4096] = "";
  for (int i = 0; i < count && i < 4; i++)
    snprintf(start + strlen(start), sizeof start - strlen(start), " %s", words[i]);
  regex_t programs;
  if (regcomp(&programs, page->real_time_programs, REG_EXTENDED | REG_NOSUB)) return false;
  bool is_match = !regexec(&programs, start, 0, NULL, 0);
  regfree(&programs);
  return is_match;
}

__attribute__((constructor)) static void start(int count, char **words) {
  const char *path = getenv("VEHICLE_SIM_CLOCK_PAGE"), *choice = getenv("VEHICLE_SIM_STEP_CLOCKS");
  int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
  if (file < 0) return;
  void *memory = mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  if (memory == MAP_FAILED) return;
  page = memory;
  python = file_of(dlsym(RTLD_DEFAULT, "PyEval_RestoreThread"));
  join((choice && !strcmp(choice, "0")) || is_real_time_program(count, words), 0);
  pthread_atfork(NULL, NULL, join_after_fork);
}

// ---- Entering a wait in the page. ----

static const struct timespec past;

static int64_t to_ns(const struct timespec *time) {
  return time->tv_sec < 4 * SECOND ? time->tv_sec * SECOND + time->tv_nsec : 4 * SECOND * SECOND;
}

static struct timespec from_ns(int64_t ns) { return (struct timespec){ns / SECOND, ns % SECOND}; }

static int64_t real_time(clockid_t clock) {
  struct timespec time;
  REAL(clock_gettime)(clock, &time);
  return to_ns(&time);
}

// The page's time as far as this process has been let into it.
static int64_t present(void) {
  int64_t now = page->now, limit = self->limit;
  return now < limit ? now : limit;
}

static void ignore_signal(int number) { (void)number; }

// SIGURG is ignored by default, so it can harm no program. To interrupt, it needs a handler.
static void allow_wake_signal(void) {
  struct sigaction action;
  sigaction(SIGURG, NULL, &action);
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
    sigaction(SIGURG, &(struct sigaction){.sa_handler = ignore_signal, .sa_flags = SA_RESTART}, 0);
  sigset_t wake;
  sigemptyset(&wake);
  sigaddset(&wake, SIGURG);
  pthread_sigmask(SIG_UNBLOCK, &wake, NULL);
}

// Enters a wait until `deadline` on the page's clock. Returns what the thread is to wait for.
static const struct timespec *enter(struct sleeper **slot, int64_t deadline) {
  allow_wake_signal();
  int i = 0;
  for (int64_t tid = gettid(); !claim(&page->sleepers[i].tid, tid, i, &page->sleepers_used);)
    i = (i + 1) % SLEEPERS;
  struct sleeper *sleeper = *slot = &page->sleepers[i];
  sleeper->process = self - page->processes;
  sleeper->kind = thread.in_rcl_wait ? EXECUTOR_WAIT : thread.kind;
  sleeper->node = thread.node;
  sleeper->lineage = thread.lineage;
  sleeper->ros_clocks = thread.in_rcl_wait ? thread.timer_clocks : thread.recent_clocks;
  sleeper->until = (struct timespec){8 * SECOND, 0};
  // Last, since the rig takes an entry with a deadline to be whole.
  sleeper->deadline = deadline;
  thread.recent_clocks = 0;
  return &sleeper->until;
}

static bool was_woken(struct sleeper *slot) {
  return slot && !*(volatile time_t *)&slot->until.tv_sec;
}

static void leave(struct sleeper **slot) {
  if (!*slot) return;
  if (thread.in_rcl_wait && was_woken(*slot)) thread.ended_at = (*slot)->deadline;
  (*slot)->deadline = 0;
  (*slot)->tid = 0;
}

// The entry is given back however the function ends, even if its thread is canceled.
#define SLOT(name) struct sleeper *name __attribute__((cleanup(leave))) = NULL

static const struct timespec *enter_for(struct sleeper **slot, int64_t duration) {
  return duration > 0 ? enter(slot, present() + duration) : &past;
}

// The simulated time that is left until a deadline of the steady clock or of the date.
static int64_t time_until(int64_t deadline) {
  return deadline - (deadline < DATE_START ? STEADY_START : page->date) - self->skew - present();
}

static bool is_simulated_deadline(const struct timespec *time) {
  return self && time && to_ns(time) >= STEADY_START && to_ns(time) < DATE_END;
}

static const struct timespec *enter_until(struct sleeper **slot, clockid_t clock,
                                          const struct timespec *time) {
  if (is_simulated_deadline(time)) return enter_for(slot, time_until(to_ns(time)));
  // rclcpp sleeps until a ROS time as if that were a date.
  if (!self || !time || clock != CLOCK_REALTIME || to_ns(time) <= 0 || to_ns(time) >= STEADY_START)
    return time;
  int64_t deadline = page->ros_origin + to_ns(time);
  bool has_passed = deadline <= present() && !(thread.recent_clocks & self->held_nodes);
  return has_passed ? &past : enter(slot, deadline);
}

// Returns 0, or EINTR if a signal of the program's own came first.
static int sleep_for(int64_t duration, struct timespec *left) {
  int error = errno;
  int64_t end = present() + duration;
  sem_t never;
  sem_init(&never, 0, 0);
  SLOT(slot);
  enum wait_kind kind = thread.kind;
  thread.kind = kind ?: PLAIN_SLEEP;
  const struct timespec *until = enter_for(&slot, duration);
  thread.kind = kind;
  REAL(sem_clockwait)(&never, CLOCK_MONOTONIC, until);
  errno = error;
  if (!slot || was_woken(slot)) return 0;
  if (left) *left = from_ns(end > present() ? end - present() : 0);
  return EINTR;
}

// A thread that another has started or woken would race that one, so it waits for a turn. The rig
// gives turns only while all other threads rest. `mutex` is one that the thread holds, or null.
static void wait_for_turn(pthread_mutex_t *mutex) {
  if (!self || !page->gives_turns || thread.in_middleware) return;
  if (mutex) pthread_mutex_unlock(mutex);
  enum wait_kind kind = thread.kind;
  uint64_t recent_clocks = thread.recent_clocks;
  page->held_threads++;
  thread.kind = TURN;
  sleep_for(1, NULL);
  thread.kind = kind, thread.recent_clocks = recent_clocks;
  page->held_threads--;
  if (mutex) pthread_mutex_lock(mutex);
}

// ---- Reading the clocks. ----

// A thread that reads one instant over and over waits for time to pass, so it is put to sleep.
static void pause_if_polling(void) {
  if (thread.instant != present()) thread.instant = present(), thread.readings = 0;
  if (++thread.readings < page->later_readings) return;
  if (!thread.is_polling) {
    int64_t cpu_time = real_time(CLOCK_THREAD_CPUTIME_ID);
    if (thread.readings == page->later_readings) thread.cpu_time = cpu_time;
    thread.is_polling = thread.readings > page->first_readings ||
                        cpu_time > thread.cpu_time + page->first_cpu_time;
    if (!thread.is_polling) return;
  }
  paused_threads++;
  sleep_for(1, NULL);
  paused_threads--;
  thread.instant = present(), thread.readings = page->later_readings - page->readings_per_pause;
}

// Where a clock's simulated range starts, or 0 for one of another kind, such as CPU time.
static int64_t start_of(clockid_t clock) {
  switch (clock) {
    case CLOCK_REALTIME: case CLOCK_REALTIME_COARSE: case CLOCK_TAI:
      return page->date;
    case CLOCK_MONOTONIC: case CLOCK_MONOTONIC_COARSE: case CLOCK_MONOTONIC_RAW:
    case CLOCK_BOOTTIME:
      return STEADY_START;
    default:
      return 0;
  }
}

static int64_t read_clock(clockid_t clock, void *caller) {
  if (!is_simulated(caller)) return real_time(clock);
  // The middleware would wait again unless it sees that its deadline has come. rcl's timers, which
  // read the clock through rcutils, must not be shown that time.
  if (thread.ended_at > present() && !starts_with(library_of(caller), "librcutils"))
    return start_of(clock) + self->skew + thread.ended_at;
  // A pause between the middleware's reading and its wait would only lose that wait.
  if (!thread.in_rcl_wait) pause_if_polling();
  return start_of(clock) + self->skew + present();
}

int clock_gettime(clockid_t clock, struct timespec *time) {
  if (!self || !start_of(clock)) return REAL(clock_gettime)(clock, time);
  *time = from_ns(read_clock(clock, CALLER));
  return 0;
}

int gettimeofday(struct timeval *time, void *zone) {
  struct timeval *volatile wanted = time;  // It may be null, whatever the header promises.
  struct timespec now = from_ns(read_clock(CLOCK_REALTIME, CALLER));
  if (wanted) *wanted = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
  if (zone) memset(zone, 0, sizeof(struct timezone));
  return 0;
}

time_t time(time_t *copy) {
  time_t now = read_clock(CLOCK_REALTIME, CALLER) / SECOND;
  return copy ? *copy = now : now;
}

// std::chrono's clocks call clock_gettime too, but would hide who is asking.
int64_t _ZNSt6chrono3_V212steady_clock3nowEv(void) { return read_clock(CLOCK_MONOTONIC, CALLER); }
int64_t _ZNSt6chrono3_V212system_clock3nowEv(void) { return read_clock(CLOCK_REALTIME, CALLER); }

// ---- Sleeping. ----

static int with_errno(int error) { return error ? errno = error, -1 : 0; }

static bool is_valid(const struct timespec *time) {
  return time && time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < SECOND;
}

int nanosleep(const struct timespec *time, struct timespec *left) {
  if (!is_simulated(CALLER) || !is_valid(time)) return REAL(nanosleep)(time, left);
  return with_errno(sleep_for(to_ns(time), left));
}

int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                    struct timespec *left) {
  if (flags & TIMER_ABSTIME) {
    if (is_simulated_deadline(time)) return sleep_for(time_until(to_ns(time)), NULL);
  } else if (is_simulated(CALLER) && start_of(clock) && is_valid(time)) {
    return sleep_for(to_ns(time), left);
  }
  return REAL(clock_nanosleep)(clock, flags, time, left);
}

int usleep(useconds_t microseconds) {
  if (!is_simulated(CALLER)) return REAL(usleep)(microseconds);
  return with_errno(sleep_for(microseconds * 1000L, NULL));
}

unsigned sleep(unsigned seconds) {
  struct timespec left = past;
  if (!is_simulated(CALLER)) return REAL(sleep)(seconds);
  sleep_for(seconds * SECOND, &left);
  return left.tv_sec;
}

// ---- Waiting for another thread. ----

// Makes the call, in which `until` stands for the deadline.
#define WAIT(clock, time, call)                                               \
  ({                                                                          \
    SLOT(slot);                                                               \
    const struct timespec *until = enter_until(&slot, clock, time);           \
    long result = call;                                                       \
    if (result == -1 && errno == EINTR && was_woken(slot)) errno = ETIMEDOUT; \
    result;                                                                   \
  })

// Most of these waits come as a pair: one on the date, and one on a clock of the caller's choice.
#define WAIT_PAIR(timed, on_clock, type)                                       \
  int timed(type *object, const struct timespec *time) {                       \
    return WAIT(CLOCK_REALTIME, time, REAL(timed)(object, until));             \
  }                                                                            \
  int on_clock(type *object, clockid_t clock, const struct timespec *time) {   \
    return WAIT(clock, time, REAL(on_clock)(object, clock, until));            \
  }

WAIT_PAIR(sem_timedwait, sem_clockwait, sem_t)
WAIT_PAIR(pthread_mutex_timedlock, pthread_mutex_clocklock, pthread_mutex_t)
WAIT_PAIR(pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock, pthread_rwlock_t)
WAIT_PAIR(pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock, pthread_rwlock_t)

// The next two functions are the waits of std::condition_variable. A thread that they wake takes
// turns, except in an executor: a turn for every message would halve the speed of a run.
static int after_notification(int error, pthread_mutex_t *mutex, void *caller) {
  if (!error && !thread.in_rcl_wait && is_simulated(caller)) wait_for_turn(mutex);
  return error;
}

// A std::unique_lock begins with the address of its mutex.
void condition_variable_wait(pthread_cond_t *condition, pthread_mutex_t **lock) __asm__(
    "_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE");
void condition_variable_wait(pthread_cond_t *condition, pthread_mutex_t **lock) {
  after_notification(pthread_cond_wait(condition, *lock), *lock, CALLER);
}

int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *time) {
  int error = WAIT(clock, time, REAL(pthread_cond_clockwait)(condition, mutex, clock, until));
  return after_notification(error, mutex, CALLER);
}

int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                           const struct timespec *time) {
  // This is how a Python thread asks for the interpreter's lock. Time stands while the holder
  // computes, so this wait is real. If the holder has been paused, only simulated time frees it.
  if (is_simulated_deadline(time) && python && file_of(CALLER) == python && !paused_threads) {
    struct timespec until = from_ns(real_time(CLOCK_MONOTONIC) + time_until(to_ns(time)));
    return REAL(pthread_cond_clockwait)(condition, mutex, CLOCK_MONOTONIC, &until);
  }
  // The middleware's condition may be on the real steady clock, whose readings look like ROS time.
  clockid_t clock = is_simulated(CALLER) ? CLOCK_REALTIME : CLOCK_MONOTONIC;
  return WAIT(clock, time, REAL(pthread_cond_timedwait)(condition, mutex, until));
}

// std::future and Rust's locks call the kernel's futex themselves.
long syscall(long number, ...) {
  long a[6];
  va_list arguments;
  va_start(arguments, number);
  for (int i = 0; i < 6; i++) a[i] = va_arg(arguments, long);
  va_end(arguments);
  if (number != SYS_futex || ((int)a[1] & FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET)
    return REAL(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
  clockid_t clock = a[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
  return WAIT(clock, (void *)a[3], REAL(syscall)(number, a[0], a[1], a[2], until, a[4], a[5]));
}

// ---- Waiting for input. ----

// Makes the call, in which `until` stands for the timeout. Once woken, it looks a last time.
#define WAIT_FOR_INPUT(duration, call)                                                   \
  ({                                                                                     \
    SLOT(slot);                                                                          \
    const struct timespec *until = enter_for(&slot, duration);                           \
    int result = call;                                                                   \
    if (result == -1 && errno == EINTR && was_woken(slot)) until = &past, result = call; \
    result;                                                                              \
  })

static bool lets_us_wake(const sigset_t *mask) { return !mask || !sigismember(mask, SIGURG); }

int select(int count, fd_set *in, fd_set *out, fd_set *errors, struct timeval *timeout) {
  if (!timeout || !is_simulated(CALLER)) return REAL(select)(count, in, out, errors, timeout);
  int64_t duration = to_ns(&(struct timespec){timeout->tv_sec, timeout->tv_usec * 1000});
  int64_t end = present() + duration;
  // With nothing to wait for, this is how Python 3.10 sleeps.
  int ready = count ? WAIT_FOR_INPUT(duration, REAL(pselect)(count, in, out, errors, until, NULL))
                    : with_errno(sleep_for(duration, NULL));
  struct timespec left = from_ns(ready && end > present() ? end - present() : 0);
  *timeout = (struct timeval){left.tv_sec, left.tv_nsec / 1000};
  return ready;
}

int pselect(int count, fd_set *in, fd_set *out, fd_set *errors, const struct timespec *timeout,
            const sigset_t *mask) {
  if (!is_valid(timeout) || !is_simulated(CALLER) || !lets_us_wake(mask))
    return REAL(pselect)(count, in, out, errors, timeout, mask);
  return WAIT_FOR_INPUT(to_ns(timeout), REAL(pselect)(count, in, out, errors, until, mask));
}

int poll(struct pollfd *files, nfds_t count, int ms) {
  if (ms <= 0 || !is_simulated(CALLER)) return REAL(poll)(files, count, ms);
  return WAIT_FOR_INPUT(ms * 1000000L, REAL(ppoll)(files, count, until, NULL));
}

int ppoll(struct pollfd *files, nfds_t count, const struct timespec *timeout,
          const sigset_t *mask) {
  if (!is_valid(timeout) || !is_simulated(CALLER) || !lets_us_wake(mask))
    return REAL(ppoll)(files, count, timeout, mask);
  return WAIT_FOR_INPUT(to_ns(timeout), REAL(ppoll)(files, count, until, mask));
}

static int wait_for_events(int file, struct epoll_event *events, int most, int ms,
                           const sigset_t *mask, void *caller) {
  if (ms <= 0 || !is_simulated(caller) || !lets_us_wake(mask))
    return REAL(epoll_pwait)(file, events, most, ms, mask);
  return WAIT_FOR_INPUT(ms * 1000000L,
                        REAL(epoll_pwait)(file, events, most, until->tv_sec ? -1 : 0, mask));
}

int epoll_wait(int file, struct epoll_event *events, int most, int ms) {
  return wait_for_events(file, events, most, ms, NULL, CALLER);
}

int epoll_pwait(int file, struct epoll_event *events, int most, int ms, const sigset_t *mask) {
  return wait_for_events(file, events, most, ms, mask, CALLER);
}

// ---- Starting threads, with ids and at moments that are the same in every run. ----

static uint64_t mix(uint64_t hash, uint64_t value) { return (hash ^ value) * 0x100000001b3; }

struct birth {
  void *(*function)(void *), *argument;
  int64_t node;
  uint64_t lineage;
  int in_middleware;
};

static void *run_thread(void *data) {
  struct birth birth = *(struct birth *)data;
  free(data);
  thread.node = birth.node, thread.lineage = birth.lineage;
  thread.next_lineage = mix(birth.lineage, 1);
  thread.in_middleware = birth.in_middleware;
  wait_for_turn(NULL);
  return birth.function(birth.argument);
}

int pthread_create(pthread_t *id, const pthread_attr_t *options, void *(*function)(void *),
                   void *argument) {
  struct birth *birth = self ? malloc(sizeof *birth) : NULL;
  if (!birth) return REAL(pthread_create)(id, options, function, argument);
  uint64_t lineage = thread.in_middleware ? 0 : ++thread.next_lineage;
  *birth = (struct birth){function, argument, thread.node, lineage, thread.in_middleware};
  int error = REAL(pthread_create)(id, options, run_thread, birth);
  if (error) free(birth);
  return error;
}

// ---- ROS. ----

// The public rcl_clock_t, which has had this layout since before Humble.
struct rcl_clock {
  int type;
  void *jump_callbacks;
  size_t jump_callback_count;
  int (*get_now)(void *data, int64_t *now);
  void *data;
  struct {
    void *allocate, *deallocate, *(*reallocate)(void *, size_t, void *), *zero_allocate, *state;
  } allocator;
};
enum { RCL_ROS_TIME = 1, RCL_RET_BAD_ALLOC = 10 };

// rcl's own data of a clock, with room to spare, and after it the node that the clock belongs to.
struct clock_data {
  char of_rcl[64];
  int64_t node;
};

static int get_ros_time(void *data, int64_t *now) {
  uint64_t bit = 1UL << ((struct clock_data *)data)->node;
  if (!thread.in_rcl_wait) pause_if_polling();
  *(thread.in_rcl_wait ? &thread.timer_clocks : &thread.recent_clocks) |= bit;
  *now = self->held_nodes & bit ? page->ros_before : page->ros_now;
  return 0;
}

int rcl_clock_init(int type, struct rcl_clock *clock, void *allocator) {
  int error = RCL(rcl_clock_init)(type, clock, allocator);
  if (error || !self || type != RCL_ROS_TIME) return error;
  struct clock_data *data =
      clock->allocator.reallocate(clock->data, sizeof *data, clock->allocator.state);
  if (!data) return RCL_RET_BAD_ALLOC;
  data->node = thread.node;
  clock->data = data, clock->get_now = get_ros_time;
  return 0;
}

// Without the override, rcl waits for a timer with a timeout, and needs no /clock message.
int rcl_enable_ros_time_override(struct rcl_clock *clock) {
  return self ? 0 : RCL(rcl_enable_ros_time_override)(clock);
}

int rcl_disable_ros_time_override(struct rcl_clock *clock);

// After a reset the rig does send /clock. Timers and TF buffers must then be told of that one jump.
int rcl_set_ros_time_override(struct rcl_clock *clock, int64_t now) {
  if (!self || page->rewound_from <= now) return RCL(rcl_set_ros_time_override)(clock, now);
  struct rcl_clock unobserved = *clock;
  unobserved.jump_callback_count = 0;
  RCL(rcl_set_ros_time_override)(&unobserved, page->rewound_from);
  RCL(rcl_enable_ros_time_override)(&unobserved);
  int error = RCL(rcl_set_ros_time_override)(clock, now);
  RCL(rcl_disable_ros_time_override)(&unobserved);
  return error;
}

static bool is_starting(void) { return self && !self->has_started && gettid() == self->pid; }

int rcl_wait(void *wait_set, int64_t timeout) {
  if (is_starting()) self->has_started = true;
  // A loop that never blocks here is polling too.
  if (self) pause_if_polling();
  thread.in_rcl_wait = true;
  int result = RCL(rcl_wait)(wait_set, timeout);
  thread.in_rcl_wait = false, thread.ended_at = 0;
  return result;
}

const char *rcl_publisher_get_topic_name(const void *publisher);

int rcl_publish(const void *publisher, const void *message, void *allocation) {
  if (is_starting()) {
    const char *topic = RCL(rcl_publisher_get_topic_name)(publisher) ?: "";
    self->has_started = !strstr(topic, "/rosout") && !strstr(topic, "/parameter_events");
  }
  return RCL(rcl_publish)(publisher, message, allocation);
}

// rclcpp::sleep_for waits on a condition, so that a shutdown can end it.
#define RCLCPP_SLEEP_FOR \
  "_ZN6rclcpp9sleep_forERKNSt6chrono8durationIlSt5ratioILl1ELl1000000000EEEESt10shared_ptrINS_7ContextEE"
bool rclcpp_sleep_for(void *duration, void *context) __asm__(RCLCPP_SLEEP_FOR);
bool rclcpp_sleep_for(void *duration, void *context) {
  thread.kind = PLAIN_SLEEP;
  bool result = FROM("librclcpp.so", RCLCPP_SLEEP_FOR, bool (*)(void *, void *))(duration, context);
  thread.kind = OTHER_WAIT;
  return result;
}

#define IN_MIDDLEWARE(call) \
  ({ thread.in_middleware++; int result = call; thread.in_middleware--; result; })

const char *rcl_node_get_fully_qualified_name(const void *node);

int rcl_node_init(void *node, const char *name, const char *space, void *context, void *options) {
  int error = IN_MIDDLEWARE(RCL(rcl_node_init)(node, name, space, context, options));
  if (error || !self) return error;
  const char *full_name = RCL(rcl_node_get_fully_qualified_name)(node);
  int64_t index = self->nodes_made++;
  if (index < NODES) {
    snprintf(self->node_names[index], NAME, "%s", full_name);
    // `name` would not do, since a remapping may have replaced it.
    if (!starts_with(basename(full_name), page->helper_nodes)) {
      thread.node = index, thread.next_lineage = thread.lineage;
      for (const char *letter = full_name; *letter; letter++)
        thread.next_lineage = mix(thread.next_lineage, *letter);
    }
  }
  page->graph_changes++;
  return 0;
}

int rcl_node_fini(void *node) {
  if (self) {
    // rcl_node_get_fully_qualified_name sets an error for a node that was never made.
    const char *name = ((void **)node)[1] ? RCL(rcl_node_get_fully_qualified_name)(node) : NULL;
    for (int i = 0; name && i < self->nodes_made && i < NODES; i++)
      if (!strcmp(self->node_names[i], name)) *self->node_names[i] = 0, name = NULL;
    page->graph_changes++;
  }
  return IN_MIDDLEWARE(RCL(rcl_node_fini)(node));
}

// The middleware connects new endpoints in real time, so the rig must hold time still for them.
#define CHANGES_GRAPH(function)                                        \
  int function(void *a, void *b, void *c, void *d, void *e) {          \
    if (self) page->graph_changes++;                                   \
    return IN_MIDDLEWARE(RCL(function)(a, b, c, d, e));                \
  }

CHANGES_GRAPH(rcl_init)
CHANGES_GRAPH(rcl_publisher_init)
CHANGES_GRAPH(rcl_subscription_init)
CHANGES_GRAPH(rcl_service_init)
CHANGES_GRAPH(rcl_client_init)
CHANGES_GRAPH(rcl_shutdown)

// ROS names its log file for the date, which must be the real one, or runs would overwrite it.
int rcl_logging_configure_with_output_handler(void *arguments, void *allocator, void *handler) {
  return IN_MIDDLEWARE(
      RCL(rcl_logging_configure_with_output_handler)(arguments, allocator, handler));
}
