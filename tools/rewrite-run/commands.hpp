// The commands of `rewrite-run`, one to a source file. Each declares its flags and what it does.
#pragma once

#include "tools/rewrite-run/flags.hpp"

namespace rewrite::cli {

void declare_rewrite(Command program);
void declare_test(Command program);
void declare_check(Command program);
void declare_why(Command program);
void declare_explain(Command program);
void declare_fmt(Command program);
void declare_list(Command program);
void declare_eval(Command program);
void declare_simulate(Command program);
void declare_extract(Command program);

}  // namespace rewrite::cli
