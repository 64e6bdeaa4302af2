// The command line. Exit status: 0 done, 1 bad input or a failed test, 2 wrong usage.
#include <cstdio>
#include <filesystem>

#include "engine/support/error.hpp"
#include "tools/rewrite-run/commands.hpp"

int main(int argc, char** argv) {
  using namespace rewrite::cli;  // NOLINT(google-build-using-namespace)
  const auto complain = [](const char* prefix, const char* message) {
    std::fprintf(stderr, "%s%s\n", prefix, message);
  };
  try {
    return dispatch(argc, argv, [](Command program) {
      declare_rewrite(program);
      declare_test(program);
      declare_check(program);
      declare_why(program);
      declare_explain(program);
      declare_fmt(program);
      declare_list(program);
      declare_eval(program);
      declare_simulate(program);
      declare_extract(program);
    });
  } catch (const rewrite::SourceError& error) {
    complain("", error.what());
  } catch (const rewrite::Error& error) {
    complain("error: ", error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    complain("error: ", error.what());
  } catch (const std::bad_alloc&) {
    complain("error: ", "out of memory");
  } catch (const std::exception& error) {
    complain("internal error: ", error.what());
  }
  return 1;
}
