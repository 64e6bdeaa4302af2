// Reading and writing whole files. Each failure is an Error that names the file and the cause.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace rewrite {

std::string read_file(const std::filesystem::path& path);

// The file holds all of `contents` afterwards, or what it held before.
void write_file(const std::filesystem::path& path, std::string_view contents);

// A regular file's bytes, paged in as they are read. They stay valid if an OutputFile replaces the file.
struct MappedFile {
  std::shared_ptr<const std::byte> data;
  size_t size = 0;
};

MappedFile map_file(const std::filesystem::path& path);

// A file that is written in pieces under a temporary name, and takes its own name only on `commit`.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  uint64_t size() const { return size_; }
  // Ends the writing, so that several files can be known to be whole before any is committed.
  void close();
  void commit();

 private:
  std::filesystem::path path_;
  std::filesystem::path temporary_;  // Empty for a device or a pipe, and once committed.
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_;
  uint64_t size_ = 0;
};

}  // namespace rewrite
