// Where the engine's errors and threads meet the public interface.
#pragma once

#include <rewrite/rewrite.hpp>

#include "engine/support/error.hpp"

namespace rewrite {

Message public_message(const Diagnostic& diagnostic);

// Runs `work` on so many threads, and turns each error that input can cause into a BadInput.
// It throws Stopped if a watcher stops the work.
void serve(size_t threads, const std::function<void()>& work);

}  // namespace rewrite
