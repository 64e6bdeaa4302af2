// Writes a generated model into a folder that may hold other files.
//
// A kernel that is no longer needed must go, or `cc *.c` would still build it. So NAME.manifest lists each
// file that was written, with its hash. A file is ours only while a manifest lists it with the hash that it
// has.
#include <deque>
#include <set>
#include <sstream>

#include "engine/support/files.hpp"
#include "kernels/c/emit.hpp"

namespace rewrite::c {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExtension = ".manifest";

std::string entry_for(std::string_view name, std::string_view bytes) {
  return fmt::format("{:016x} {}", std::hash<std::string_view>()(bytes), name);
}

std::string entry_for(const fs::path& file) {
  const MappedFile mapped = map_file(file);
  return entry_for(file.filename().string(), {reinterpret_cast<const char*>(mapped.data.get()), mapped.size});
}

struct Survey {
  std::set<std::string> ours;    // The entries of this model's manifest.
  std::set<std::string> others;  // Those of other models in the folder.
};

Survey survey(const fs::path& folder, const fs::path& manifest) {
  Survey found;
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    if (file.path().extension() != kExtension || !file.is_regular_file()) continue;
    std::istringstream lines(read_file(file.path()));
    for (std::string line; std::getline(lines, line);)
      (file.path() == manifest ? found.ours : found.others).insert(line);
  }
  return found;
}

void write_into(const Emitted& emitted, const fs::path& folder) {
  const fs::path manifest = folder / (emitted.name + std::string(kExtension));
  const Survey before = survey(folder, manifest);
  std::deque<OutputFile> outputs;
  std::string entries;
  for (const File& file : emitted.files) {
    const fs::path path = folder / file.name;
    const std::string entry = entry_for(file.name, file.bytes);
    if (file.is_copy && fs::exists(path)) {
      const std::string present = entry_for(path);
      if (!before.ours.contains(present) && !before.others.contains(present)) {
        if (present == entry) continue;  // It may be the very file that was to be copied.
        throw Error("'{}' is in the way of a kernel source of that name: move it, or choose another folder",
                    path.string());
      }
    }
    outputs.emplace_back(path).write(file.bytes);
    entries += entry + "\n";
  }
  outputs.emplace_back(manifest).write(entries);
  for (OutputFile& output : outputs) output.close();
  for (OutputFile& output : outputs) output.commit();

  for (const std::string& entry : before.ours) {
    const fs::path name = fs::path(entry.substr(entry.find(' ') + 1)).filename();
    const bool is_needed =
        before.others.contains(entry) || std::ranges::count(emitted.files, name.string(), &File::name) > 0;
    if (!is_needed && fs::is_regular_file(folder / name) && entry_for(folder / name) == entry)
      fs::remove(folder / name);
  }
}

}  // namespace

void write_folder(const Emitted& emitted, const fs::path& folder) {
  try {
    if (fs::exists(folder) && !fs::is_directory(folder))
      throw Error("C output needs a folder, but '{}' is a file", folder.string());
    fs::create_directories(folder);
    write_into(emitted, folder);
  } catch (const fs::filesystem_error& error) {
    throw Error("cannot write to '{}': {}", folder.string(), error.code().message());
  }
}

}  // namespace rewrite::c
