#include "engine/compactor.h"

#include <spdlog/spdlog.h>

#include <chrono>
#include <new>
#include <utility>

namespace engram::engine {

Compactor::Compactor(std::function<bool()> step, int rest_per_work)
    : step_(std::move(step)), rest_per_work_(rest_per_work), thread_([this] { Run(); }) {}

Compactor::~Compactor() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void Compactor::Wake() {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(due_, true)) changed_.notify_all();
}

void Compactor::Hurry() {
  const std::lock_guard lock(mutex_);
  due_ = true;
  if (!std::exchange(hurried_, true)) changed_.notify_all();
}

void Compactor::WaitUntilIdle() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !due_ && !busy_; });
}

void Compactor::Run() {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [&] { return due_ || stopping_; });
    if (stopping_) return;
    due_ = false;
    busy_ = true;
    lock.unlock();
    const auto start = std::chrono::steady_clock::now();
    bool worked = false;
    try {
      worked = step_();
    } catch (const std::bad_alloc&) {
      spdlog::warn("no RAM to merge segments; searches are slower until a later write finds some");
    }
    const auto took = std::chrono::steady_clock::now() - start;
    lock.lock();
    // Resting leaves the cores to calls, and lets a bulk load pile up segments for one merge.
    hurried_ = false;
    if (worked && due_) {
      changed_.wait_for(lock, rest_per_work_ * took, [&] { return stopping_ || hurried_; });
    }
    due_ |= worked;
    busy_ = false;
    changed_.notify_all();
  }
}

}  // namespace engram::engine
