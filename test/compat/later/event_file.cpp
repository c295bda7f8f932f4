#include <reel/io.hpp>

#include "calls.hpp"

namespace {

COMPAT_CALLS(event_file) {
  reel::io::EventFile events(folder / "run");
  events.add_scalar("reward", 1, 0);
  EXPECT(compat::fs::file_size(events.path()) > 0);
}

}  // namespace
