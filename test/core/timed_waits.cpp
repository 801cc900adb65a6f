// Waits for 25 ms in each way that C and C++ offer, and prints how long each took by each clock.
// With an argument, it does only that: "hold" prints the date and sleeps, "count" reads the clock,
// and "notify" wakes a worker in each of two ways.
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <ctime>
#include <functional>
#include <future>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>

using namespace std::chrono;

const milliseconds kWait(25);
const timespec kSpec{0, 25'000'000};

timespec in_25_ms(clockid_t clock) {
  timespec time;
  clock_gettime(clock, &time);
  long ns = time.tv_nsec + kSpec.tv_nsec;
  return {time.tv_sec + ns / 1'000'000'000, ns % 1'000'000'000};
}

long microseconds_of_day() {
  timeval time;
  gettimeofday(&time, nullptr);
  return time.tv_sec * 1'000'000 + time.tv_usec;
}

// `wait` returns whether the call reported what it should after a timeout.
void measure(const char *name, std::function<bool()> wait) {
  auto steady = steady_clock::now();
  auto system = system_clock::now();
  long day = microseconds_of_day();
  bool is_right = wait();
  printf("%s %d %ld %ld %ld\n", name, is_right,
         long(duration_cast<microseconds>(steady_clock::now() - steady).count()),
         long(duration_cast<microseconds>(system_clock::now() - system).count()),
         microseconds_of_day() - day);
}

void wait_in_every_way() {
  measure("sleep_for", [] { std::this_thread::sleep_for(kWait); return true; });
  measure("sleep_until", [] { std::this_thread::sleep_until(system_clock::now() + kWait); return true; });
  measure("usleep", [] { return usleep(25'000) == 0; });
  measure("clock_nanosleep", [] { return clock_nanosleep(CLOCK_MONOTONIC, 0, &kSpec, nullptr) == 0; });
  measure("absolute_sleep", [] {
    timespec end = in_25_ms(CLOCK_MONOTONIC);
    return clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, nullptr) == 0;
  });

  std::mutex mutex;
  std::unique_lock<std::mutex> lock(mutex);
  std::condition_variable condition;
  measure("wait_for", [&] { return condition.wait_for(lock, kWait) == std::cv_status::timeout; });
  measure("wait_until", [&] { return !condition.wait_until(lock, system_clock::now() + kWait, [] { return false; }); });
  std::promise<void> promise;
  auto future = promise.get_future();
  measure("future", [&] { return future.wait_for(kWait) == std::future_status::timeout; });
  measure("future_in_time", [] {
    auto work = std::async(std::launch::async, [] { std::this_thread::sleep_for(kWait); });
    return work.wait_for(1s) == std::future_status::ready;
  });
  measure("semaphore", [] {
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    timespec end = in_25_ms(CLOCK_REALTIME);
    return sem_timedwait(&semaphore, &end) == -1 && errno == ETIMEDOUT;
  });
  std::timed_mutex taken;
  std::shared_timed_mutex shared;
  std::scoped_lock both(taken, shared);
  measure("mutex", [&] { return !std::async(std::launch::async, [&] { return taken.try_lock_for(kWait); }).get(); });
  measure("rwlock", [&] { return !std::async(std::launch::async, [&] { return shared.try_lock_shared_for(kWait); }).get(); });

  int ends[2];
  if (pipe(ends)) return;
  pollfd input{ends[0], POLLIN, 0};
  measure("poll", [&] { return poll(&input, 1, 25) == 0; });
  measure("ppoll", [&] { return ppoll(&input, 1, &kSpec, nullptr) == 0; });
  measure("select", [&] {
    fd_set files;
    FD_ZERO(&files);
    FD_SET(ends[0], &files);
    timeval timeout{0, 25'000};
    return select(ends[0] + 1, &files, nullptr, nullptr, &timeout) == 0 && !FD_ISSET(ends[0], &files) && !timeout.tv_usec;
  });
  measure("select_nothing", [] { timeval timeout{0, 25'000}; return select(0, nullptr, nullptr, nullptr, &timeout) == 0; });
  measure("epoll", [] { epoll_event event; return epoll_wait(epoll_create1(0), &event, 1, 25) == 0; });
  measure("child", [] {
    if (pid_t child = fork()) return waitpid(child, nullptr, 0) == child;
    usleep(25'000);
    _exit(0);
  });
  measure("signals_blocked", [] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    signal(SIGURG, SIG_IGN);
    return usleep(25'000) == 0;
  });
  measure("polling", [] {
    for (auto end = steady_clock::now() + kWait; steady_clock::now() < end;) {}
    return true;
  });
}

// The worker has every chance to print first, since the notifier computes for long before it does.
void notify_workers() {
  for (bool has_timeout : {false, true}) {
    std::mutex mutex;
    std::condition_variable condition;
    bool has_work = false;
    std::thread worker([&] {
      std::unique_lock<std::mutex> lock(mutex);
      if (has_timeout) condition.wait_for(lock, 1s, [&] { return has_work; });
      else condition.wait(lock, [&] { return has_work; });
      puts("worker");
    });
    std::this_thread::sleep_for(kWait);
    {
      std::scoped_lock lock(mutex);
      has_work = true;
    }
    condition.notify_one();
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;) {}
    puts("notifier");
    worker.join();
  }
}

int main(int count, char **words) {
  std::string mode = count > 1 ? words[1] : "";
  setvbuf(stdout, nullptr, _IOLBF, 0);
  if (mode == "hold") {
    printf("%ld\n", long(time(nullptr)));
    return sleep(100);
  }
  if (mode == "count") {
    auto start = steady_clock::now();
    for (int i = 0; i < 5000; i++)
      if (steady_clock::now() != start) return 1;
    return 0;
  }
  if (mode == "notify") notify_workers();
  else wait_in_every_way();
}
