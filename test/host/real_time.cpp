// Warm inference on a device with one thread and an arena makes no malloc, free, lock or system call, also
// while another thread trains. The trainer is stopped at arbitrary instructions too, so that a hand-written
// lock, or any other wait for it, would show.

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdlib>
#include <iostream>
#include <mutex>
#include <thread>

#include <reel/reel.hpp>

#include "../support/heap_calls.hpp"

namespace {

constinit thread_local long locks_taken = 0;
std::atomic<long> system_calls = 0;

template <class Lock>
int count_and_lock(const char* name, Lock* lock) {
  ++locks_taken;
  return reinterpret_cast<int (*)(Lock*)>(dlsym(RTLD_NEXT, name))(lock);
}

}  // namespace

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {
int pthread_mutex_lock(pthread_mutex_t* lock) noexcept { return count_and_lock(__func__, lock); }
int pthread_mutex_trylock(pthread_mutex_t* lock) noexcept { return count_and_lock(__func__, lock); }
int pthread_rwlock_rdlock(pthread_rwlock_t* lock) noexcept { return count_and_lock(__func__, lock); }
int pthread_rwlock_wrlock(pthread_rwlock_t* lock) noexcept { return count_and_lock(__func__, lock); }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility pop

namespace reel::test {
namespace {

/// What a real-time thread must not do.
struct Offences {
  long allocations = heap_calls().allocations;
  long frees = heap_calls().frees;
  long locks = locks_taken;
  long calls = system_calls;

  Offences since(const Offences& start) const {
    return {allocations - start.allocations, frees - start.frees, locks - start.locks, calls - start.calls};
  }
  bool any() const { return allocations != 0 || frees != 0 || locks != 0 || calls != 0; }
};

std::ostream& operator<<(std::ostream& out, const Offences& o) {
  return out << o.allocations << " allocations, " << o.frees << " frees, " << o.locks << " locks and "
             << o.calls << " system calls";
}

/// The real-time thread's counts when its loop began, and then those since.
Offences offences;
std::atomic<bool> offended = false;

void stop_at_offence() {
  offences = Offences().since(offences);
  offended = true;
  while (offended) {
  }
}

/// From here on, this thread's system calls are counted and not made. False where the system cannot do that.
bool trap_system_calls() {
  struct sigaction action{};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = [](int, siginfo_t* call, void*) {
    ++system_calls;
    if (call->si_syscall != SYS_getppid) stop_at_offence();  // The caller of any other would need its result.
  };
  sigaction(SIGSYS, &action, nullptr);
  std::array<sock_filter, 4> rules{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigreturn, 0, 1),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP)}};
  const sock_fprog filter{rules.size(), rules.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

constexpr int most_frames = 128;

/// Three kinds of model side by side, from `[1, frames, 1]` to the same shape.
struct Effect : nn::Module<Effect> {
  nn::Sequential mlp{nn::Linear(1, 64), nn::Tanh(), nn::Linear(64, 64), nn::Relu(), nn::Linear(64, 1)};
  nn::Sequential convolutions{nn::Conv1d(1, 24, 3, {.padding = Padding::same()}),
                              nn::BatchNorm(24),
                              nn::Relu(),
                              nn::Conv1d(24, 24, 3, {.padding = Padding::same(), .dilations = 4}),
                              nn::Gelu(),
                              nn::Conv1d(24, 1, 1)};
  nn::Gru gru{1, 32, {.layers = 2}};
  nn::Linear head{32, 1};

  Tensor forward(const Tensor& x, nn::RecurrentState& state, nn::Mode mode) const {
    nn::RecurrentResult result = gru(x, state);
    state = std::move(result.state);
    return mlp(x) + convolutions(x, mode) + head(result.y);
  }

  void members(nn::Visitor& visit) override {
    visit("mlp", mlp), visit("convolutions", convolutions), visit("gru", gru), visit("head", head);
  }
};

/// The real-time thread. It can never end, since that takes a system call.
class Player {
 public:
  Player(const Effect& model, const Device& device) {
    std::thread([this, &model, device] { play(model, device); }).detach();
    wait_for_blocks(1);
  }

  /// Returns early after an offence.
  void wait_for_blocks(long count) const {
    for (const long end = blocks_ + count; blocks_ < end && !offended;)
      std::this_thread::sleep_for(std::chrono::microseconds(50));
  }

  /// The output for one fixed input, which changes only with the weights.
  std::atomic<float> probe = 0;
  /// What the counters saw of one deliberate offence of each kind.
  Offences control;
  bool traps = false;

 private:
  void play(const Effect& model, const Device& device) {
    std::array<float, most_frames> input{1, -1, 0.5};
    std::array<float, most_frames> output{};
    nn::RecurrentState state;
    const nn::CausalConv1d causal = [&] {
      const DeviceScope scope(device);
      return nn::CausalConv1d(1, 1, 3, {.dilation = 8});
    }();
    const auto step = compile([&](const Tensor& x, const Tensor& h, const Tensor& history) {
      nn::RecurrentState own{h};
      const auto [y, next] = causal(model(x, own), history);
      return std::array{y, own.h, next};
    });
    std::array<Tensor, 3> carried;
    const auto process_compiled = [&] {
      carried =
          step(borrow(std::span(input).first(2), {1, 2, 1}, {.device = device}), carried[1], carried[2]);
    };
    process_compiled();  // Without a state, which is traced apart.
    const auto process = [&](std::size_t frames) {
      process_compiled();
      const Tensor x = borrow(std::span(input).first(frames), {1, frames, 1}, {.device = device});
      model(x, state).copy_to(std::span(output).first(frames));
      probe = model.mlp(x).data<float>()[0];
    };
    process(most_frames);  // One call warms it up for every size.

    const Offences before_control;
    {
      std::mutex mutex;
      const std::scoped_lock lock(mutex);
      [[maybe_unused]] const std::string text(100, 'x');
    }
    traps = trap_system_calls();
    syscall(SYS_getppid);
    control = Offences().since(before_control);

    for (offences = Offences(); !Offences().since(offences).any(); ++blocks_)
      process(static_cast<std::size_t>(1 + blocks_ * 37 % most_frames));
    stop_at_offence();
  }

  std::atomic<long> blocks_ = 0;
};

std::atomic<bool> hold_trainer = false;
std::atomic<bool> trainer_held = false;

/// Calls `step` over and over on another thread, which is stopped again and again while the player goes on.
template <class Step>
bool plays_beside(const char* name, const Player& player, const Step& step) {
  std::signal(SIGUSR1, [](int) {
    trainer_held = true;
    while (hold_trainer) usleep(50);
    trainer_held = false;
  });
  const auto wait_until_held_is = [](bool held) {
    while (trainer_held != held) std::this_thread::sleep_for(std::chrono::microseconds(50));
  };
  const float before = player.probe;
  std::atomic<bool> done = false;
  std::atomic<int> steps = 0;
  std::thread trainer([&] {
    for (; !done; ++steps) step();
  });
  for (int stops = 0; (stops < 200 || steps < 20) && !offended; ++stops) {
    std::this_thread::sleep_for(std::chrono::microseconds(stops % 13 * 20));
    hold_trainer = true;
    pthread_kill(trainer.native_handle(), SIGUSR1);
    wait_until_held_is(true);
    player.wait_for_blocks(2);
    hold_trainer = false;
    wait_until_held_is(false);
  }
  done = true;
  trainer.join();
  player.wait_for_blocks(2);

  if (offended) {
    std::cout << name << ": " << offences << '\n';
    return false;
  }
  const bool learns = player.probe != before;
  std::cout << name << ": no offence during " << steps << " steps, which the player "
            << (learns ? "saw" : "did not see") << '\n';
  return learns;
}

void train(const Effect& model, nn::Adam& adam, const Device& device) {
  const Tensor x = random_normal({1, 8, 1}, 0, 1, {.device = device});
  nn::RecurrentState state;
  adam.minimize([&] { return nn::mean_squared_error(model(x, state, nn::training), tanh(3 * x)); });
}

/// Ends the process itself, because the player still uses everything.
[[noreturn]] void check_real_time() {
  const Device device = make_cpu_device({.threads = 1, .arena_bytes = 16 << 20});
  const Effect student;
  Effect model = student.clone();
  model.to(device);
  const Player player(model, device);

  const Offences& seen = player.control;
  std::cout << "control: " << seen << '\n';
  bool fine = seen.allocations > 0 && seen.frees > 0 && seen.locks > 0 && (seen.calls > 0 || !player.traps);

  nn::Adam same(model.parameters());
  fine = fine && plays_beside("training the same model", player, [&] { train(model, same, device); });

  nn::Adam other(student.parameters());
  fine = fine && plays_beside("training a copy, and publishing it", player, [&] {
           train(student, other, cpu());
           model.load_state(student.state());
         });

  if (!player.traps) std::cout << "system calls were not checked: this system has no seccomp\n";
  std::cout.flush();
  std::_Exit(!fine ? 1 : player.traps ? 0 : 77);
}

}  // namespace
}  // namespace reel::test

int main() { reel::test::check_real_time(); }
