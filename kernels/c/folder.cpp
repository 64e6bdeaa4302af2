// Writes a generated model into a folder that may hold other files.
//
// A kernel that is no longer needed must go, or `cc *.c` would still build it. So NAME.manifest has a line
// for each file that was written, with its hash. A file is ours only while it has the hash that a manifest
// lists. Models in one folder share their copies of kernels, and the last to need one removes it.
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <deque>
#include <set>

#include "engine/support/files.hpp"
#include "engine/support/interrupts.hpp"
#include "kernels/c/emit.hpp"

namespace rewrite::c {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExtension = ".manifest";

using Entries = std::set<std::string>;  // The lines of a manifest: "HASH NAME".

std::string entry_for(std::string_view name, std::string_view bytes) {
  return fmt::format("{:016x} {}", fingerprint(bytes), name);
}

std::string entry_for(const fs::path& file) {
  return entry_for(file.filename().string(), map_file(file).text());
}

Entries read_manifest(const fs::path& path) {
  const std::string text = read_file(path);
  return absl::StrSplit(text, absl::ByAnyChar("\r\n"), absl::SkipEmpty());
}

class FolderWriter {
 public:
  FolderWriter(const Emitted& emitted, const fs::path& folder)
      : emitted_(emitted), folder_(folder), manifest_(folder / (emitted.name + std::string(kExtension))) {
    for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
      if (file.path().extension() != kExtension || !file.is_regular_file()) continue;
      (file.path() == manifest_ ? earlier_ : others_[file.path()]) = read_manifest(file.path());
    }
  }

  // Nothing in the folder changes until every new file is known to be whole.
  void write() && {
    for (const File& file : emitted_.files) stage(file);
    for (const fs::path& manifest : outdated_) stage_manifest(manifest, others_[manifest]);
    stage_manifest(manifest_, written_);
    const HeldInterrupts held;
    for (OutputFile& output : outputs_) output.close();
    // These go first, since only the earlier manifest knows of them.
    for (const std::string& entry : earlier_) remove_if_stale(entry);
    for (OutputFile& output : outputs_) output.commit();
  }

 private:
  bool is_shared(const std::string& entry) const {
    return std::ranges::any_of(others_, [&](const auto& other) { return other.second.contains(entry); });
  }

  void stage(const File& file) {
    const fs::path path = folder_ / file.name;
    const std::string entry = entry_for(file.name, file.bytes);
    const std::string present = fs::is_regular_file(path) ? entry_for(path) : "";
    if (!present.empty() && !earlier_.contains(present)) {
      if (!file.is_copy && is_shared(present)) {
        throw Error("'{}' belongs to another model in that folder: choose another name", path.string());
      }
      if (file.is_copy && !is_shared(present)) {
        if (present == entry) return;  // It may be the very file that was to be copied.
        throw Error("'{}' is in the way of a kernel source of that name: move it, or choose another folder",
                    path.string());
      }
    }
    // The other models that use this copy must know it by its new hash.
    for (auto& [manifest, entries] : others_) {
      if (!file.is_copy || present == entry || entries.erase(present) == 0) continue;
      entries.insert(entry);
      outdated_.insert(manifest);
    }
    outputs_.emplace_back(path).write(file.bytes);
    written_.insert(entry);
  }

  void stage_manifest(const fs::path& path, const Entries& entries) {
    outputs_.emplace_back(path).write(fmt::format("{}\n", fmt::join(entries, "\n")));
  }

  void remove_if_stale(const std::string& entry) const {
    const fs::path path = folder_ / fs::path(entry.substr(entry.find(' ') + 1)).filename();
    if (is_shared(entry) || std::ranges::count(emitted_.files, path.filename().string(), &File::name) > 0) {
      return;
    }
    if (fs::is_regular_file(path) && entry_for(path) == entry) fs::remove(path);
  }

  const Emitted& emitted_;
  const fs::path& folder_;
  fs::path manifest_;
  Entries earlier_;  // This model's, before and after.
  Entries written_;
  std::map<fs::path, Entries> others_;
  std::set<fs::path> outdated_;  // Those of the others that have changed.
  std::deque<OutputFile> outputs_;
};

}  // namespace

void write_folder(const Emitted& emitted, const fs::path& folder) {
  try {
    if (fs::exists(folder) && !fs::is_directory(folder)) {
      throw Error("C output needs a folder, but '{}' is a file", folder.string());
    }
    fs::create_directories(folder);
    FolderWriter(emitted, folder).write();
  } catch (const fs::filesystem_error& error) {
    throw Error("cannot write to '{}': {}", folder.string(), error.code().message());
  }
}

}  // namespace rewrite::c
