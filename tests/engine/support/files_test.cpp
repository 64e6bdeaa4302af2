#include "engine/support/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/support/error.hpp"
#include "tests/catch.hpp"

namespace rewrite {
namespace {

namespace fs = std::filesystem;

struct Folder {
  Folder() { fs::create_directories(path); }
  ~Folder() { fs::remove_all(path); }
  auto size() const { return std::distance(fs::directory_iterator(path), {}); }

  fs::path path = fs::temp_directory_path() / fmt::format("rewrite-files-{}", getpid());
};

TEST_CASE("A file is read back as it was written") {
  const Folder folder;
  const std::string contents = GENERATE(std::string(), std::string("a\0\r\n", 4), std::string(200'000, 'x'));
  write_file(folder.path / "file", contents);
  CHECK(read_file(folder.path / "file") == contents);
  CHECK(map_file(folder.path / "file").size == contents.size());
  CHECK(folder.size() == 1);
}

TEST_CASE("An output that is never committed leaves no trace") {
  const Folder folder;
  write_file(folder.path / "file", "before");
  {
    OutputFile file(folder.path / "file");
    file.write("after");
    CHECK(folder.size() == 1);  // So there is nothing to clean up if the process is killed here.
    file.close();
  }
  CHECK(read_file(folder.path / "file") == "before");
  CHECK(folder.size() == 1);
}

TEST_CASE("Replacing a file keeps its mappings, its permissions and the links to it") {
  const Folder folder;
  write_file(folder.path / "file", "before");
  fs::permissions(folder.path / "file", fs::perms::owner_all);
  fs::create_symlink("file", folder.path / "link");
  const MappedFile mapped = map_file(folder.path / "file");

  write_file(folder.path / "link", "after");
  CHECK(read_file(folder.path / "file") == "after");
  CHECK(std::string(reinterpret_cast<const char*>(mapped.data.get()), mapped.size) == "before");
  CHECK(fs::status(folder.path / "file").permissions() == fs::perms::owner_all);
}

TEST_CASE("A pipe is written to, not replaced") {
  const Folder folder;
  const fs::path pipe = folder.path / "pipe";
  REQUIRE(mkfifo(pipe.c_str(), S_IRWXU) == 0);
  const int reader = open(pipe.c_str(), O_RDONLY | O_NONBLOCK);
  write_file(pipe, "text");
  std::string received(4, ' ');
  CHECK(read(reader, received.data(), received.size()) == 4);
  close(reader);
  CHECK(received == "text");
  CHECK(fs::is_fifo(pipe));
}

TEST_CASE("A failure names the file and the cause") {
  const Folder folder;
  const std::string missing = folder.path / "none/file";
  CHECK_THROWS_WITH(read_file(missing), "cannot read '" + missing + "': No such file or directory");
  CHECK_THROWS_WITH(write_file(missing, ""), "cannot write '" + missing + "': No such file or directory");
  CHECK_THROWS_WITH(read_file(folder.path), "cannot read '" + folder.path.string() + "': Is a directory");
}

}  // namespace
}  // namespace rewrite
