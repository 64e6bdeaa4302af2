// The headers that most files include. The instrumented builds and clang-tidy parse them once for each layer.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <functional>
#include <map>
#include <numeric>
#include <random>
#include <set>

#include "engine/ir/graph.hpp"
#include "engine/semantics/context.hpp"
