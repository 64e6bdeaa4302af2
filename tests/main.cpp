// Catch2 version 3 brings its own main and ignores this macro.
#define CATCH_CONFIG_MAIN
#include "tests/catch.hpp"
