#include "tools/api/boundary.hpp"

#include <algorithm>
#include <span>

#include "engine/support/activity.hpp"
#include "engine/support/parallel.hpp"

namespace rewrite {
namespace {

std::vector<Message> public_messages(std::span<const Diagnostic> diagnostics) {
  std::vector<Message> messages;
  std::ranges::transform(diagnostics, std::back_inserter(messages), public_message);
  return messages;
}

}  // namespace

Message public_message(const Diagnostic& diagnostic) {
  const Diagnostic::Place& place = diagnostic.place;
  return {.kind = static_cast<Message::Kind>(diagnostic.severity),
          .path = place.path,
          .line = place.line,
          .column = place.column,
          .begin = place.begin,
          .end = place.end,
          .text = diagnostic.message,
          .hint = diagnostic.hint,
          .notes = public_messages(diagnostic.notes),
          .formatted = diagnostic.text()};
}

void serve(size_t threads, const std::function<void()>& work) {
  try {
    with_threads(threads, work);
  } catch (const StopRequested&) {
    throw Stopped();
  } catch (const SourceError& error) {
    throw BadInput(error.what(), public_messages(error.diagnostics()));
  } catch (const Error& error) {
    throw BadInput(error.what(), {});
  } catch (const std::filesystem::filesystem_error& error) {
    throw BadInput(error.what(), {});
  }
}

}  // namespace rewrite
